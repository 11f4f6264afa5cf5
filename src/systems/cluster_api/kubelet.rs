//! From v1.14, Cluster API compares a kubelet's version with its Machine's as strings. Distributions
//! add a suffix, as in `v1.36.3-eks-cb19647`, so their Machines are called outdated for ever.
//!
//! <https://github.com/kubernetes-sigs/cluster-api/blob/ae7ff047db49/core/reconcilers/machine/machine_controller_status.go#L726>
//! <https://github.com/kubernetes-sigs/cluster-api/issues/14086>

/// Whether the kubelet has the wanted major, minor and patch version, or none is wanted.
pub fn runs(kubelet: &str, wanted: &str) -> bool {
    wanted.is_empty() || release(kubelet) == release(wanted)
}

fn release(version: &str) -> Option<&str> {
    version.trim_start_matches('v').split(['-', '+']).next()
}

/// The number of Machines in the message of a pool's `RollingOut`, if a suffix is all that ails them.
pub fn wrongly_outdated(message: &str) -> Option<u32> {
    let (heading, reasons) = message.split_once('\n')?;
    let count = heading.strip_prefix("Rolling out ")?.split(' ').next()?.parse().ok()?;
    let is_about_a_suffix = |reason: &str| {
        let versions = reason.strip_prefix("* Node.status.nodeInfo.kubeletVersion ");
        let versions = versions.and_then(|versions| versions.strip_suffix(" required")?.split_once(", "));
        versions.is_some_and(|(kubelet, wanted)| runs(kubelet, wanted))
    };
    reasons.split('\n').all(is_about_a_suffix).then_some(count)
}
