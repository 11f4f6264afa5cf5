//! A GitRepo, which alone shows a commit that has not become a Bundle.
//! <https://github.com/rancher/fleet/blob/3b2c622/internal/cmd/controller/gitops/reconciler/gitjob_controller.go>

use serde::{Deserialize, de::IgnoredAny};

use super::{Error, GIT_REPOS};
use crate::{
    model::{Fault, Name, Time, digest},
    store::Reader,
    wire::{Condition, Conditions, Meta, Object, Raw, Text, Undecodable},
};

#[derive(PartialEq)]
pub struct GitRepo {
    pub name: Name,
    commit: Option<u64>,
    lags: bool,
    /// It cannot poll, or its last job failed. `Stalled` can outlast a fault, so that only explains.
    pub failure: Option<(Fault, Option<Time>)>,
}

impl GitRepo {
    /// Whether it has a commit or an edit that the Bundle made from this commit lacks.
    pub fn is_ahead_of(&self, commit: Option<u64>) -> bool {
        self.lags || self.commit.zip(commit).is_some_and(|(latest, bundled)| latest != bundled)
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    commit: Text,
    git_job_status: Text,
    observed_generation: Option<i64>,
    conditions: Conditions,
}

pub struct GitRepoReader;

impl Reader for GitRepoReader {
    type Facts = GitRepo;

    fn read(&self, raw: Raw<'_>) -> Result<(Meta, GitRepo), Undecodable> {
        let Object::<IgnoredAny, Status> { metadata, status, .. } = raw.decode()?;
        let name = metadata.name(GIT_REPOS.kind);
        let refused =
            ["GitPolling", "Accepted"].iter().find_map(|it| status.conditions.find(it).filter(|it| it.is_false()));
        let cause = refused.or(status.conditions.find("Stalled").filter(|stalled| stalled.is_true()));
        let fault = Fault::new(Error::GitRepoFailed, cause.and_then(Condition::message)).blocked_by(&name.in_words());
        let repo = GitRepo {
            name,
            commit: (!status.commit.is_empty()).then(|| digest(&*status.commit)),
            lags: status.observed_generation.is_some_and(|observed| metadata.generation > Some(observed)),
            failure: (refused.is_some() || status.git_job_status == "Failed")
                .then(|| (fault, cause.and_then(Condition::since))),
        };
        Ok((metadata, repo))
    }
}
