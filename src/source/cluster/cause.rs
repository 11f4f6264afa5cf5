//! One line for an error of kube's. Its own words can quote a plugin's output, a key or the
//! kubeconfig, and this line is logged and served.

use std::{error::Error, io};

use kube::{
    client::{AuthError, RustlsTlsError},
    config::KubeconfigError,
};

use crate::{crypto, model::printable};

pub fn describe(error: &(dyn Error + 'static)) -> String {
    let text = in_our_words(error).or_else(|| source(error).map(describe)).unwrap_or_else(|| error.to_string());
    printable(text.lines().next().unwrap_or_default())
}

pub fn is_about_credentials(error: &(dyn Error + 'static)) -> bool {
    error.is::<AuthError>()
        || matches!(error.downcast_ref(), Some(rustls::Error::InvalidCertificate(_)))
        || source(error).is_some_and(is_about_credentials)
}

/// `io::Error::source` skips the error that it wraps.
fn source<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|inner| inner as _),
        None => error.source(),
    }
}

/// `None` leaves it to the error's source.
fn in_our_words(error: &(dyn Error + 'static)) -> Option<String> {
    if let Some(error) = error.downcast_ref() {
        return Some(credentials(error));
    }
    if let Some(error) = error.downcast_ref() {
        return Some(kubeconfig(error));
    }
    if let Some(error) = error.downcast_ref() {
        return Some(tls_settings(error));
    }
    if let Some(error) = error.downcast_ref() {
        let is_the_servers = matches!(error, &rustls::Error::InvalidCertificate(_));
        let subject = if is_the_servers { "cannot accept the server's certificate" } else { "TLS failed" };
        return Some(format!("{subject}: {}", crypto::explain(error)));
    }
    if let Some(kube::Error::ProxyProtocolUnsupported { .. }) = error.downcast_ref() {
        return Some("the proxy's URL must start with http://, https:// or socks5://".to_owned());
    }
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::UnexpectedEof) {
        return Some("the connection was closed".to_owned());
    }
    error.is::<serde_json::Error>().then(|| "unexpected JSON".to_owned())
}

fn credentials(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => {
            format!("the exec plugin {cmd} failed ({}); run it by hand to see why", out.status)
        }
        AuthError::AuthExecStart(cause) => format!("cannot start the exec plugin: {cause}"),
        AuthError::AuthExecParse(_) | AuthError::ParseTokenKey(_) => {
            "the exec plugin did not print a valid ExecCredential".to_owned()
        }
        AuthError::MalformedTokenExpirationDate(_) => "the exec plugin's expiry is not an RFC 3339 time".to_owned(),
        AuthError::Oidc(cause) => format!("cannot get an OIDC token: {}", describe(cause)),
        _ => error.to_string(),
    }
}

fn kubeconfig(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::Parse(cause) => {
            let place = cause.location().map(|place| format!(" at line {}, column {}", place.line(), place.column()));
            format!("invalid YAML or a value of the wrong type{}", place.unwrap_or_default())
        }
        _ => error.to_string(),
    }
}

fn tls_settings(error: &RustlsTlsError) -> String {
    match error {
        RustlsTlsError::InvalidPrivateKey(cause) => {
            format!("cannot use the client certificate: {}", crypto::explain(cause))
        }
        RustlsTlsError::InvalidIdentityPem(_) => "the client certificate or its key is not valid PEM".to_owned(),
        _ => error.to_string(),
    }
}
