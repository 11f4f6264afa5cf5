//! What the deletion of a Machine waits for. Its pods are in another cluster, so its conditions are all that there is.
//! <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/machine/machine_controller_status.go>

use super::target::Reason;
use crate::{
    model::{Message, is_object_name},
    systems::mentions::{named, namespaced_names, words},
    wire::Conditions,
};

const OLD_STYLE_STAGES: [&str; 4] =
    ["PreDrainDeleteHookSucceeded", "DrainingSucceeded", "VolumeDetachSucceeded", "PreTerminateDeleteHookSucceeded"];

#[derive(PartialEq)]
pub struct Deletion {
    /// `None` while nothing is known to be in its way.
    pub reason: Option<Reason>,
    pub blocked_by: Option<Message>,
    pub message: Option<Message>,
}

impl Deletion {
    pub fn of(conditions: &Conditions) -> Option<Self> {
        let old_style = || OLD_STYLE_STAGES.iter().find_map(|stage| conditions.find(stage).filter(|it| it.is_false()));
        let condition = conditions.find("Deleting").filter(|deleting| deleting.is_true()).or_else(old_style)?;
        let is_stage = |word| condition.reason.contains(word) || condition.r#type.contains(word);
        let text = condition.raw_message();
        let (reason, blocked_by) = if is_stage("Hook") {
            let hooks =
                words(text).filter_map(|word| Some(word.split_once(".delete.hook.machine.cluster.x-k8s.io/")?.1));
            (Some(Reason::AwaitingHook), named("hook", hooks.filter(|name| is_object_name(name))))
        } else if is_stage("VolumeDetach") {
            (Some(Reason::AwaitingVolumeDetachment), named("PersistentVolumeClaim", namespaced_names(text)))
        } else {
            let blocked_by = drain_blocker(text).filter(|_| is_stage("Draining"));
            (blocked_by.is_some().then_some(Reason::DrainBlocked), blocked_by)
        };
        Some(Self { reason, blocked_by, message: condition.message() })
    }
}

/// From lines such as `* Pod shop/db-0: … The disruption budget db needs 1 healthy pods …`.
fn drain_blocker(text: &str) -> Option<Message> {
    let lines = || text.lines().filter(|line| line.starts_with("* Pod"));
    let budgets = lines().filter_map(|line| {
        let (namespace, _) = namespaced_names(line).next()?.split_once('/')?;
        let name = line.rsplit_once("disruption budget ")?.1.split(' ').next().filter(|name| is_object_name(name))?;
        Some(format!("{namespace}/{name}"))
    });
    let pods = lines().filter_map(|line| line.split(':').next()).flat_map(namespaced_names);
    named("PodDisruptionBudget", budgets).or_else(|| named("pod", pods))
}
