//! The one TLS provider in the build, which kube's client uses too.

use std::sync::Arc;

use rustls::crypto::CryptoProvider;

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc would be a second and larger provider")]
pub fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
