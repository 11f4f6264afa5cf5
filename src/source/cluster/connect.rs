//! Finds the cluster as kubectl does, and keeps its credentials current.

use std::{path::Path, sync::Arc, time::Duration};

use anyhow::{Result, anyhow};
use http::{Request, Response, StatusCode, header};
use kube::{Client, Config, client::Body};
use parking_lot::Mutex;

use super::{cause::describe, kubeconfig, token::Token};

/// The least time between two renewals, each of which can run an exec plugin.
const RENEWAL_GAP: Duration = Duration::from_secs(10);

pub struct Connection {
    client: Arc<Mutex<Client>>,
    token: Option<Token>,
    /// `None` where a new client would have the same credentials. Locked for a renewal and the gap after it.
    renewal: Option<Arc<tokio::sync::Mutex<Renewal>>>,
    /// Without any credentials that the URL may hold.
    pub(super) server: String,
}

struct Renewal {
    /// The kubeconfig is not read again, since its current context may by now be another cluster.
    config: Config,
    logged_error: Option<String>,
}

pub fn configure(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let default_file = std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
    let has_kubeconfig = default_file || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
    if kubeconfig.is_some() || context.is_some() || has_kubeconfig {
        kubeconfig::load(kubeconfig, context).map_err(|error| {
            anyhow!("cannot use the kubeconfig: {}; check --kubeconfig and --context, or try --demo", describe(&*error))
        })
    } else {
        Config::incluster().map_err(|_| {
            anyhow!("no cluster is configured: there is no kubeconfig and this is not a pod; pass --kubeconfig or --from-file, or try --demo")
        })
    }
}

pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Connection> {
    let mut config = configure(kubeconfig, context)?;
    // Hidden retries would hide an outage, and the watchers pace their own.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(10));
    let authority = config.cluster_url.authority().map_or("", http::uri::Authority::as_str);
    let server = authority.rsplit('@').next().unwrap_or_default().to_owned();
    let cannot_set_up = |cause: String| anyhow!("cannot set up a client for {server}: {cause}");
    let token = Token::take_from(&mut config.auth_info).map_err(cannot_set_up)?;
    let client = build(config.clone()).await.map_err(cannot_set_up)?;
    let user = &config.auth_info;
    // An OIDC client holds the only copy of a rotated refresh token, so it must not be replaced.
    let is_renewable = user.auth_provider.is_none() && (user.exec.is_some() || user.client_certificate.is_some());
    let renewal = is_renewable.then(|| Arc::new(Renewal { config, logged_error: None }.into()));
    Ok(Connection { client: Arc::new(client.into()), token, renewal, server })
}

/// kube runs the exec plugin and reads the certificate files here, which blocks.
async fn build(config: Config) -> Result<Client, String> {
    let built = tokio::task::spawn_blocking(|| Client::try_from(config)).await;
    built.map_err(|error| error.to_string())?.map_err(|error| describe(&error))
}

impl Connection {
    pub(super) async fn send(&self, mut request: Request<Body>) -> kube::Result<Response<Body>> {
        if let Some(token) = &self.token {
            request.headers_mut().insert(header::AUTHORIZATION, token.header());
        }
        let client = self.client.lock().clone();
        let response = client.send(request).await?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.renew();
        }
        Ok(response)
    }

    /// client-go runs the plugin again after a 401, whatever expiry it gave. kube does so only in a new client.
    /// <https://github.com/kubernetes/client-go/blob/32ce75a7d6bc6960fd048d3d1e3b34185418d8c8/plugin/pkg/client/auth/exec/exec.go>
    fn renew(&self) {
        let Some(Ok(mut renewal)) = self.renewal.clone().map(tokio::sync::Mutex::try_lock_owned) else { return };
        let client = self.client.clone();
        tokio::spawn(async move {
            let error = build(renewal.config.clone()).await.map(|renewed| *client.lock() = renewed).err();
            if error.is_some() && error != renewal.logged_error {
                tracing::warn!(error, "cannot renew the credentials");
            }
            renewal.logged_error = error;
            tokio::time::sleep(RENEWAL_GAP).await;
        });
    }
}
