//! `status --server`: the answer of a running exporter, through its JSON API.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use http::{Request, StatusCode, Uri};
use http_body_util::{BodyExt, Limited};
use kube::{Client, Config, client::Body};
use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Answer, Question};
use crate::{
    cli::{
        BadUsage,
        choice::{Choice, Subject},
        inputs::Inputs,
    },
    model::{Phase, printable},
    source::cluster::describe,
};

const WITHHELD: &str =
    "note: The exporter shows upstream's messages only after a password, or through kubectl port-forward.";
const PATIENCE: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 256 << 20;

pub struct Server {
    /// Without the credentials, so that it can be shown.
    url: String,
    credentials: Option<(String, String)>,
}

impl Server {
    /// Not a value parser, since clap would quote a password in its complaint. The url crate would add a megabyte of
    /// Unicode tables to the binary.
    pub fn at(address: &str) -> Result<Self, BadUsage> {
        let whole = if address.contains("://") { address.to_owned() } else { format!("http://{address}") };
        let uri = whole.parse::<Uri>().unwrap_or_default();
        let (Some(scheme @ ("http" | "https")), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
            return Err(BadUsage("--server takes HOST:PORT, or an http or https URL".to_owned()));
        };
        let (user, host) = authority.as_str().rsplit_once('@').unwrap_or(("", authority.as_str()));
        let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
        Ok(Self {
            url: format!("{scheme}://{host}{}", uri.path().trim_end_matches('/')),
            credentials: user.split_once(':').map(|(user, password)| (decoded(user), decoded(password))),
        })
    }

    /// Also returns the lines for standard error.
    pub(super) async fn answer(
        &self,
        question: &Question<'_>,
        inputs: &Inputs,
        choice: &Choice,
        phases: &[Phase],
    ) -> Result<(Answer, Vec<String>)> {
        let (subjects, kind) = choice.subjects()?;
        if let Some(flag) = inputs.judging_flag() {
            bail!(BadUsage(format!("with --server the exporter's own flags apply; leave out {flag}")));
        }
        if choice.needs_a_cluster() || (!subjects.is_empty() && !matches!(question, Question::OneRollout)) {
            bail!(BadUsage("--server takes one rollout's name by itself, and no --filename or --selector".to_owned()));
        }
        let mut query = vec![
            ("namespace", inputs.namespace.join(",")),
            ("system", inputs.systems.join(",")),
            ("kind", kind.map_or_else(|| inputs.kinds.join(","), str::to_owned)),
            ("phase", Vec::from_iter(phases.iter().map(|phase| phase.as_str())).join(",")),
        ];
        let answer = match (question, subjects.first()) {
            (Question::OneRollout, Some(Subject { kind, namespace, name })) => {
                let namespace = namespace.clone().unwrap_or_else(|| inputs.namespace.join(","));
                Answer::OneRollout(self.get(&["rollouts", kind, name], &[("namespace", namespace)]).await?)
            }
            (Question::Clusters, _) => Answer::Clusters(self.get(&["clusters"], &query).await?),
            (Question::Target(name), _) => {
                query.push(("name", (*name).to_owned()));
                Answer::Target(self.get(&["targets"], &query).await?)
            }
            _ => Answer::Rollouts(self.get(&["rollouts"], &query).await?),
        };
        let note = match &answer {
            Answer::OneRollout(detail) if detail.messages_withheld => Some(WITHHELD),
            Answer::Target(search) if search.messages_withheld => Some(WITHHELD),
            _ => answer.is_empty().then_some("The exporter reports none."),
        };
        Ok((answer, note.map(str::to_owned).into_iter().collect()))
    }

    async fn get<View: DeserializeOwned>(&self, route: &[&str], query: &[(&str, String)]) -> Result<View> {
        let route =
            String::from_iter(route.iter().map(|part| format!("/{}", utf8_percent_encode(part, NON_ALPHANUMERIC))));
        let given = query.iter().filter(|(_, value)| !value.is_empty());
        let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish();
        let fetched = tokio::time::timeout(PATIENCE, self.fetch(format!("/api/v1{route}?{query}"))).await;
        let fetched = fetched.unwrap_or_else(|_| Err(anyhow!("no answer within {}s", PATIENCE.as_secs())));
        let (status, mut reply) = fetched.with_context(|| format!("cannot ask {}", self.url))?;
        make_printable(&mut reply);
        match (status, reply["reason"].as_str().and(reply["message"].as_str())) {
            (StatusCode::UNAUTHORIZED, _) => bail!("{} asks to sign in; give http://USER:PASSWORD@HOST", self.url),
            (StatusCode::BAD_REQUEST, Some(message)) => bail!(BadUsage(message.replace("?namespace=", "--namespace"))),
            (_, Some(message)) => bail!("{message}"),
            _ => serde_json::from_value(reply).map_err(|_| {
                anyhow!("{} does not answer as this version of rollout-exporter does (HTTP {status})", self.url)
            }),
        }
    }

    /// With kube's client, which is there already and has TLS and basic auth. The reply is null unless it is JSON.
    async fn fetch(&self, path: String) -> Result<(StatusCode, Value)> {
        let mut config = Config::new(self.url.parse()?);
        config.default_retry = false;
        if let Some((user, password)) = self.credentials.clone() {
            (config.auth_info.username, config.auth_info.password) = (Some(user), Some(password.into()));
        }
        let request = Request::get(path).body(Body::empty())?;
        let explained = |error: kube::Error| anyhow!(describe(&error));
        let response = Client::try_from(config).map_err(explained)?.send(request).await.map_err(explained)?;
        let (head, body) = response.into_parts();
        let body = Limited::new(body, MAX_REPLY_BYTES).collect().await.map_err(|error| anyhow!(error))?;
        Ok((head.status, serde_json::from_slice(&body.to_bytes()).unwrap_or_default()))
    }
}

/// An exporter sends only printable text, but anything can be listening at the address.
fn make_printable(value: &mut Value) {
    match value {
        Value::String(text) => *text = printable(text),
        Value::Array(items) => items.iter_mut().for_each(make_printable),
        Value::Object(fields) => fields.values_mut().for_each(make_printable),
        _ => {}
    }
}
