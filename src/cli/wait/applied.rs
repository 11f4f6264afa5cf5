//! Whether the live object has the change that a file describes. A GitOps tool can apply it long after the push.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use http::StatusCode;

use crate::{cli::choice::Manifest, engine::Report, model::Name, source::cluster::Cluster};

/// Short, since other clusters wait meanwhile.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY_GAP: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Applied {
    asked: Option<Instant>,
    /// The uid and generation that were compared, and the path that differed.
    compared: Option<(u64, Option<i64>, Option<String>)>,
    failed: Option<(Instant, String)>,
}

impl Applied {
    /// Gets the object once for each generation. Returns what is still awaited.
    pub async fn check(&mut self, cluster: &Cluster, manifest: &Manifest, report: &Report) -> Result<Option<String>> {
        // Where the generation says nothing, an object that differs is got again and again.
        let is_due = report.generation.is_none() && self.asked.is_none_or(|at| at.elapsed() > RETRY_GAP);
        let is_known = self.compared.as_ref().is_some_and(|(uid, of, difference)| {
            *uid == report.uid && *of >= report.generation && !(is_due && difference.is_some())
        });
        let may_retry = self.failed.as_ref().is_none_or(|(at, _)| at.elapsed() > RETRY_GAP);
        if !is_known && may_retry && !report.interrupted {
            (self.compared, self.failed, self.asked) = (None, None, Some(Instant::now()));
            match self.compare(cluster, manifest, &report.name).await? {
                Ok((generation, difference)) => {
                    self.compared = Some((report.uid, report.generation.and(generation), difference))
                }
                Err(why) => self.failed = Some((Instant::now(), why)),
            }
        }
        Ok(match (&self.compared, &self.failed) {
            (Some((_, _, Some(path))), _) => Some(format!("{path} is not yet as in the file")),
            (Some((uid, generation, None)), _) if (*uid, *generation) == (report.uid, report.generation) => None,
            (_, Some((_, why))) => Some(format!("cannot compare it with the file: {why}")),
            _ => Some("the change has not been seen yet".to_owned()),
        })
    }

    /// The inner error is one that may pass.
    async fn compare(
        &self,
        cluster: &Cluster,
        manifest: &Manifest,
        name: &Name,
    ) -> Result<Result<(Option<i64>, Option<String>), String>> {
        Ok(match tokio::time::timeout(PATIENCE, cluster.get(manifest.resource, &manifest.version, name)).await {
            Ok(Ok(live)) => Ok((live["metadata"]["generation"].as_i64(), manifest.difference(&live))),
            Ok(Err(failure)) if failure.code() == Some(StatusCode::FORBIDDEN) => {
                bail!("--filename needs permission to get {}", manifest.resource)
            }
            Ok(Err(failure)) => Err(failure.to_string()),
            Err(_) => Err("no answer".to_owned()),
        })
    }
}
