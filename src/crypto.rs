//! The one TLS provider in the build, which kube's client uses too, and plain words for what it refuses.

use std::sync::Arc;

use rustls::{AlertDescription, CertificateError, Error, PeerIncompatible, crypto::CryptoProvider};

const USABLE_KEYS: &str = "RSA (2048 to 4096 bits), ECDSA P-256 or P-384, or Ed25519";

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would be a second and larger provider")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

/// What is wrong and what to do about it. Go accepts most of these certificates, so they come as a
/// surprise. The caller says whose certificate it is.
pub fn explain(error: &Error) -> String {
    let unusable_key =
        |what: &str| format!("{what} of a type that is not supported, such as ECDSA P-521; use {USABLE_KEYS}");
    match error {
        // rustls passes these on from webpki, and exports no type to match them by.
        Error::InvalidCertificate(CertificateError::Other(cause)) => match cause.to_string().as_str() {
            "UnsupportedCertVersion" => {
                "the certificate is X.509 version 1, which is not supported; issue it again as \
                version 3, which openssl does when it is given an extension such as subjectAltName"
                    .to_owned()
            }
            "CaUsedAsEndEntity" => "the certificate is that of a CA (CA:TRUE), which is not supported; use one that \
                the CA has signed"
                .to_owned(),
            _ => error.to_string(),
        },
        Error::InvalidCertificate(
            CertificateError::UnsupportedSignatureAlgorithmContext { .. }
            | CertificateError::UnsupportedSignatureAlgorithmForPublicKeyContext { .. },
        ) => format!(
            "the certificate or its CA has a key or signature that is not supported, such as ECDSA P-521 or SHA-1; \
            use {USABLE_KEYS}, with SHA-256 or SHA-384"
        ),
        Error::General(text) if text.starts_with("failed to parse private key") => {
            unusable_key("the private key is damaged or")
        }
        // A peer that cannot sign in any way that we offer sends no certificate, so the cause is not certain.
        Error::AlertReceived(AlertDescription::HandshakeFailure)
        | Error::PeerIncompatible(PeerIncompatible::NoSignatureSchemesInCommon) => {
            unusable_key("the TLS handshake found no algorithm in common, as happens with a key")
        }
        Error::NoCertificatesPresented => {
            unusable_key("no certificate was presented: the peer has none from a trusted CA, or has a key")
        }
        _ => error.to_string(),
    }
}
