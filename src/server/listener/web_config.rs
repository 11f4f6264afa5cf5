//! `--web.config.file`, in the format of Prometheus's exporter-toolkit. A key that is not implemented
//! is refused, since ignoring it could leave the server more open than its owner believes.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use http::{HeaderMap, HeaderName};
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
    server::WebPkiClientVerifier,
    version::{TLS12, TLS13},
};
use serde::Deserialize;
use tokio_rustls::TlsAcceptor;

use super::basic_auth::Users;
use crate::{crypto, model::digest, settings_file, wire::or_default};

const RELOAD_INTERVAL: Duration = Duration::from_secs(1);
const MAX_FILE_MEBIBYTES: u64 = 4;
const ALLOWED_HEADERS: [&str; 5] = [
    "content-security-policy",
    "strict-transport-security",
    "x-content-type-options",
    "x-frame-options",
    "x-xss-protection",
];

#[derive(Default)]
pub struct WebConfig {
    pub tls: Option<TlsAcceptor>,
    pub users: Users,
    pub headers: HeaderMap,
}

/// Keeps the last good configuration.
pub struct WebConfigFile {
    path: Option<PathBuf>,
    current: Arc<WebConfig>,
    /// Of the last attempt, good or bad, so that each change is logged once.
    content_digest: u64,
    checked: Instant,
}

impl WebConfigFile {
    pub fn load(path: Option<PathBuf>) -> Result<Self> {
        let document = path.as_deref().map(Document::read).transpose().map(Option::unwrap_or_default);
        let built = document.and_then(|document| Ok((digest(&document), document.build()?)));
        let (content_digest, config) = built.with_context(|| {
            format!("cannot use the web configuration {}", path.clone().unwrap_or_default().display())
        })?;
        Ok(Self { path, current: Arc::new(config), content_digest, checked: Instant::now() })
    }

    pub fn current(&self) -> Arc<WebConfig> {
        self.current.clone()
    }

    /// Returns whether the configuration changed.
    pub fn reload(&mut self) -> bool {
        let Some(path) = self.path.as_deref().filter(|_| self.checked.elapsed() >= RELOAD_INTERVAL) else {
            return false;
        };
        self.checked = Instant::now();
        let document = Document::read(path);
        let content_digest = document.as_ref().map_or_else(|error| digest(error.to_string()), digest);
        if std::mem::replace(&mut self.content_digest, content_digest) == content_digest {
            return false;
        }
        let built = document.and_then(Document::build).and_then(|config| {
            // A file that is caught half written must not open the server to everyone.
            ensure!(config.tls.is_some() == self.current.tls.is_some(), "turning TLS on or off needs a restart");
            ensure!(
                self.current.users.is_empty() || !config.users.is_empty(),
                "removing the last user needs a restart"
            );
            Ok(config)
        });
        match built {
            Ok(config) => {
                tracing::info!("reloaded the web configuration");
                self.current = Arc::new(config);
                true
            }
            Err(error) => {
                tracing::error!(
                    error = format!("{error:#}"),
                    "cannot reload the web configuration; keeping the old one"
                );
                false
            }
        }
    }
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, deny_unknown_fields)]
struct Document {
    tls_server_config: Option<Tls>,
    #[serde(deserialize_with = "or_default")]
    http_server_config: Http,
    #[serde(deserialize_with = "or_default")]
    basic_auth_users: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, Hash)]
#[serde(default, deny_unknown_fields)]
struct Http {
    http2: bool,
    #[serde(deserialize_with = "or_default")]
    headers: BTreeMap<String, String>,
}

#[derive(Default, Deserialize, Hash, PartialEq)]
#[serde(default, deny_unknown_fields)]
struct Tls {
    cert: Option<String>,
    cert_file: Option<PathBuf>,
    key: Option<String>,
    key_file: Option<PathBuf>,
    client_ca: Option<String>,
    client_ca_file: Option<PathBuf>,
    client_auth_type: ClientAuth,
    min_version: Option<TlsVersion>,
    max_version: Option<TlsVersion>,
}

/// The toolkit's other two accept a certificate without verifying it.
#[derive(Default, Deserialize, Hash, PartialEq)]
enum ClientAuth {
    #[default]
    #[serde(alias = "")]
    NoClientCert,
    VerifyClientCertIfGiven,
    RequireAndVerifyClientCert,
}

#[derive(Clone, Copy, Deserialize, Hash, PartialEq, PartialOrd)]
#[serde(rename_all = "UPPERCASE")]
enum TlsVersion {
    Tls12,
    Tls13,
}

impl Document {
    /// With the files that it names read in, so that its digest covers them.
    fn read(path: &Path) -> Result<Self> {
        let text = settings_file::read(path, MAX_FILE_MEBIBYTES)?;
        let document: Option<Self> = settings_file::parse_yaml(&text, Default::default()).map_err(|(line, text)| {
            anyhow!("{}{text}", line.map(|line| format!("line {line}: ")).unwrap_or_default())
        })?;
        let mut document = document.unwrap_or_default();
        document.tls_server_config.take_if(|tls| *tls == Tls::default());
        if let Some(tls) = &mut document.tls_server_config {
            let folder = path.parent().unwrap_or(Path::new(""));
            let sources = [
                ("cert", &mut tls.cert, &tls.cert_file),
                ("key", &mut tls.key, &tls.key_file),
                ("client_ca", &mut tls.client_ca, &tls.client_ca_file),
            ];
            for (key, inline, file) in sources {
                let Some(file) = file else { continue };
                ensure!(inline.is_none(), "give {key} or {key}_file, not both");
                *inline = Some(
                    settings_file::read(&folder.join(file), MAX_FILE_MEBIBYTES)
                        .with_context(|| format!("{key}_file {}", file.display()))?,
                );
            }
        }
        Ok(document)
    }

    fn build(self) -> Result<WebConfig> {
        ensure!(!self.http_server_config.http2, "http2 is not implemented; leave it out or set it to false");
        let mut headers = HeaderMap::new();
        for (name, value) in &self.http_server_config.headers {
            let allowed = ALLOWED_HEADERS.into_iter().find(|allowed| name.eq_ignore_ascii_case(allowed));
            let allowed = allowed.ok_or_else(|| {
                anyhow!("the header {name:?} cannot be set; choose from {}", ALLOWED_HEADERS.join(", "))
            })?;
            headers
                .insert(HeaderName::from_static(allowed), value.parse().with_context(|| format!("the header {name}"))?);
        }
        let tls = self.tls_server_config.map(Tls::acceptor).transpose()?;
        Ok(WebConfig { tls, users: Users::new(self.basic_auth_users)?, headers })
    }
}

impl Tls {
    fn acceptor(self) -> Result<TlsAcceptor> {
        let (Some(cert), Some(key)) = (&self.cert, &self.key) else {
            bail!("tls_server_config needs both cert_file and key_file")
        };
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).map_err(|_| anyhow!("key holds no PEM private key"))?;
        let allowed = self.min_version.unwrap_or(TlsVersion::Tls12)..=self.max_version.unwrap_or(TlsVersion::Tls13);
        ensure!(!allowed.is_empty(), "min_version is above max_version");
        let versions = [(TlsVersion::Tls12, &TLS12), (TlsVersion::Tls13, &TLS13)];
        let versions: Vec<_> =
            versions.into_iter().filter(|(name, _)| allowed.contains(name)).map(|(_, version)| version).collect();
        let verifier = match (&self.client_auth_type, &self.client_ca) {
            (ClientAuth::NoClientCert, None) => WebPkiClientVerifier::no_client_auth(),
            (ClientAuth::NoClientCert, Some(_)) => bail!("client_ca_file has no effect without a client_auth_type"),
            (_, None) => bail!("this client_auth_type needs a client_ca_file"),
            (policy, Some(authorities)) => {
                let mut roots = RootCertStore::empty();
                certificates(authorities, "client_ca")?
                    .into_iter()
                    .try_for_each(|root| roots.add(root))
                    .context("client_ca")?;
                let builder = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto::provider());
                if *policy == ClientAuth::VerifyClientCertIfGiven { builder.allow_unauthenticated() } else { builder }
                    .build()?
            }
        };
        let builder = ServerConfig::builder_with_provider(crypto::provider()).with_protocol_versions(&versions)?;
        let config = builder.with_client_cert_verifier(verifier).with_single_cert(certificates(cert, "cert")?, key);
        let unusable = |error| anyhow!("cert and key do not make a usable pair: {}", crypto::explain(&error));
        Ok(Arc::new(config.map_err(unusable)?).into())
    }
}

fn certificates(pem: &str, key: &str) -> Result<Vec<CertificateDer<'static>>> {
    let parsed = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().ok();
    parsed.filter(|certificates| !certificates.is_empty()).ok_or_else(|| anyhow!("{key} holds no PEM certificate"))
}
