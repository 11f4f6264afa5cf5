//! Finds the cluster as kubectl does.

use std::{path::Path, time::Duration};

use anyhow::{Result, anyhow};
use kube::{
    Client, Config,
    config::{KubeConfigOptions, Kubeconfig},
};

use crate::model::printable;

pub struct Connection {
    pub(super) client: Client,
    /// Without any credentials that the URL may hold.
    pub(super) server: String,
}

pub async fn connect(kubeconfig: Option<&Path>, context: Option<&str>) -> Result<Connection> {
    let options = KubeConfigOptions { context: context.map(str::to_owned), ..KubeConfigOptions::default() };
    let default_file = std::env::home_dir().is_some_and(|home| home.join(".kube/config").exists());
    let has_kubeconfig = default_file || std::env::var_os("KUBECONFIG").is_some_and(|paths| !paths.is_empty());
    let mut config = if kubeconfig.is_some() || context.is_some() || has_kubeconfig {
        let loaded = async {
            Config::from_custom_kubeconfig(kubeconfig.map_or_else(Kubeconfig::read, Kubeconfig::read_from)?, &options)
                .await
        };
        loaded.await.map_err(|error| {
            anyhow!(
                "cannot use the kubeconfig: {}; check --kubeconfig and --context, or try --demo",
                first_line(&error)
            )
        })?
    } else {
        Config::incluster().map_err(|_| {
            anyhow!("no cluster is configured: there is no kubeconfig and this is not a pod; pass --kubeconfig or --from-file, or try --demo")
        })?
    };
    // Hidden retries would hide an outage, and the watchers pace their own.
    config.default_retry = false;
    config.connect_timeout = Some(Duration::from_secs(10));
    let authority = config.cluster_url.authority().map_or("", http::uri::Authority::as_str);
    let server = authority.rsplit('@').next().unwrap_or_default().to_owned();
    let client = Client::try_from(config).map_err(|error| {
        anyhow!("cannot set up a client for {server}: {}; check the kubeconfig's credentials", first_line(&error))
    })?;
    Ok(Connection { client, server })
}

/// Later lines can quote the kubeconfig, tokens included.
pub(super) fn first_line(error: &impl ToString) -> String {
    printable(error.to_string().lines().next().unwrap_or_default())
}
