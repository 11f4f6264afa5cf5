//! Turns a kubeconfig's context into kube's `Config`. `Config::from_custom_kubeconfig` would do this,
//! but it fails on a `NO_PROXY` that kubectl accepts, and cannot be told to leave the proxy to us.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use kube::{
    Config,
    config::{ExecAuthCluster, Kubeconfig, KubeconfigError},
};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::proxy;

pub fn load(path: Option<&Path>, context: Option<&str>) -> Result<Config> {
    let Kubeconfig { contexts, clusters, auth_infos, current_context, .. } =
        path.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?;
    let name = context.or(current_context.as_deref()).context("it has no current context")?;
    let context = contexts.into_iter().find(|named| named.name == name).and_then(|named| named.context);
    let context = context.with_context(|| format!("it has no context {name:?}"))?;
    let cluster = clusters.into_iter().find(|named| named.name == context.cluster).and_then(|named| named.cluster);
    let cluster = cluster.with_context(|| format!("it has no cluster {:?}", context.cluster))?;
    let user = auth_infos.into_iter().find(|named| Some(&named.name) == context.user.as_ref());

    // This form of the cluster has its CA loaded, from the file or the inline data.
    let cluster = ExecAuthCluster::try_from(&cluster)?;
    let server = cluster.server.as_ref().ok_or(KubeconfigError::MissingClusterUrl)?;
    let mut config = Config::new(server.parse().map_err(KubeconfigError::ParseClusterUrl)?);
    config.default_namespace =
        context.namespace.filter(|name| !name.is_empty()).unwrap_or_else(|| "default".to_owned());
    config.root_cert = cluster.certificate_authority_data.as_deref().map(certificates).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.tls_server_name = cluster.tls_server_name.clone();
    config.proxy_url =
        proxy::choose(&config.cluster_url, cluster.proxy_url.as_deref(), |name| std::env::var(name).ok())
            .map_err(KubeconfigError::ParseProxyUrl)?;
    config.auth_info = user.and_then(|named| named.auth_info).unwrap_or_default();
    if let Some(exec) = &mut config.auth_info.exec {
        exec.cluster = exec.provide_cluster_info.then_some(cluster);
    }
    Ok(config)
}

fn certificates(pem: &[u8]) -> Result<Vec<Vec<u8>>> {
    let certificates = CertificateDer::pem_slice_iter(pem).map(|der| der.map(|der| der.to_vec()));
    certificates.collect::<Result<_, _>>().map_err(|_| anyhow!("the certificate authority is not valid PEM"))
}
