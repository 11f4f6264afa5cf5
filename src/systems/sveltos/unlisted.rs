//! The clusters that a profile's selector matches and that Sveltos has not taken on. Its own list leaves out
//! a cluster that was never ready, and stands still while the controller is down.

use kube::core::{Selector, SelectorExt};

use super::{Sveltos, cluster::Cluster, profile::Profile, summaries::Summaries, target::Reason};
use crate::{
    model::{Id, IdSet, Rollout, State, Target},
    store::{Reader, Table},
    systems::labels,
};

pub fn targets(sveltos: &Sveltos, profile: &Profile, summaries: &Summaries<'_>, rollout: &mut Rollout) -> Vec<Target> {
    let is_unlisted = |cluster: &&Cluster| {
        let name = &cluster.name;
        !profile.matching.contains(name)
            && summaries.get(name).is_none()
            && !summaries.unreadable.contains_key(&name.id())
            && profile.selector.as_ref().is_some_and(|selector| selector.matches(&cluster.labels.to_map()))
    };
    let (namespace, selector) =
        (profile.header.name.namespace(), profile.selector.as_ref().filter(|_| !profile.header.deleting));
    // A profile need not have either kind of cluster among its inputs.
    let own = sveltos
        .sveltos_clusters
        .available()
        .map(|it| candidates(it, namespace, selector, &mut rollout.depends_on))
        .unwrap_or_default();
    let mut targets = Vec::from_iter(own.into_iter().filter(is_unlisted).map(|cluster| target(profile, cluster)));

    // With --capi-onboard-annotation, Sveltos ignores the Cluster API clusters that lack that annotation.
    let capi = sveltos
        .capi_clusters
        .available()
        .map(|it| candidates(it, namespace, selector, &mut rollout.depends_on))
        .unwrap_or_default();
    let mut listed = capi.iter().filter(|cluster| profile.matching.contains(&cluster.name));
    let shared: Option<Vec<Id>> = listed.next().map(|first| {
        let is_shared = |key: &&Id| listed.clone().all(|cluster| cluster.annotation_keys.contains(key));
        first.annotation_keys.iter().filter(is_shared).copied().collect()
    });
    let last_deployment = summaries.last_activity();
    for cluster in capi.iter().copied().filter(is_unlisted) {
        let may_be_ignored =
            shared.as_ref().is_none_or(|keys| keys.iter().any(|key| !cluster.annotation_keys.contains(key)));
        let joined = cluster.joined();
        if !may_be_ignored || !cluster.ready.value {
            targets.push(target(profile, cluster));
        } else if joined.is_some() && last_deployment > joined {
            *rollout.skipped.get_or_insert(0) += 1;
        } else {
            targets.push(Target::new(&cluster.name, State::Paused, Reason::NotOnboarded).since(joined));
        }
    }
    targets
}

/// Those that the selector may match.
pub fn candidates<'a, R: Reader<Facts = Cluster>>(
    table: &'a Table<R>,
    namespace: &str,
    selector: Option<&Selector>,
    depends_on: &mut Vec<Id>,
) -> Vec<&'a Cluster> {
    let Some(selector) = selector else { return Vec::new() };
    let keys = labels::keys_to_search(namespace, selector, table.index());
    let ids = IdSet::from_iter(keys.iter().flat_map(|key| table.index().get(*key)).copied());
    depends_on.extend(keys);
    let clusters = ids.into_iter().filter_map(|id| table.get(id)?.ok());
    clusters.filter(|cluster| !cluster.deleting).collect()
}

fn target(profile: &Profile, cluster: &Cluster) -> Target {
    let is = |state, reason| Target::new(&cluster.name, state, reason);
    if !cluster.ready.value {
        is(State::NotReady, Reason::ClusterNotReady).since(cluster.ready.changed).saying(cluster.failure.as_ref())
    } else if cluster.paused.value {
        is(State::Paused, Reason::ClusterPaused).since(cluster.paused.changed)
    } else if profile.paused {
        is(State::Paused, Reason::ProfilePaused)
    } else {
        let since = cluster.joined().zip(profile.spec_written.filter(|_| !profile.suspended));
        let since = since.and_then(|(joined, edited)| Some(joined.max(edited)).max(profile.metadata_written));
        is(State::Waiting, Reason::AwaitingController).since(since)
    }
}
