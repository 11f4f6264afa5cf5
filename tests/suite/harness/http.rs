use std::time::Duration;

use serde_json::Value;
use ureq::{
    Agent,
    tls::{Certificate, RootCerts, TlsConfig},
};

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: http::HeaderMap,
    pub body: Vec<u8>,
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8(self.body.clone()).unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_else(|_| panic!("not JSON: {}", self.text()))
    }

    /// For [`super::eventually`].
    pub fn ok(self) -> Result<Self, String> {
        if (200..300).contains(&self.status) { Ok(self) } else { Err(format!("{}: {}", self.status, self.text())) }
    }
}

/// A client that uses no proxy and trusts only the given certificate.
pub fn agent(trusted_pem: Option<&str>) -> Agent {
    let roots = trusted_pem.map(|pem| Certificate::from_pem(pem.as_bytes()).unwrap());
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::from(roots))
        .unversioned_rustls_crypto_provider(rollout_exporter::crypto::provider());
    let config = Agent::config_builder().proxy(None).http_status_as_error(false).tls_config(tls.build());
    config.timeout_global(Some(Duration::from_secs(120))).build().into()
}

pub fn send(agent: &Agent, request: http::Request<impl ureq::AsSendBody>) -> Result<Reply, String> {
    let (head, body) = agent.run(request).map_err(|error| error.to_string())?.into_parts();
    let body = body.into_with_config().read_to_vec().map_err(|error| error.to_string())?;
    Ok(Reply { status: head.status.as_u16(), headers: head.headers, body })
}

pub fn get(url: &str, headers: &[(&str, &str)]) -> Result<Reply, String> {
    let request = headers.iter().fold(http::Request::get(url), |request, (name, value)| request.header(*name, *value));
    send(&agent(None), request.body(()).unwrap())
}
