//! What a running Karpenter wrote, read by the real binary.

use crate::harness::{Exporter, Samples, recording_path};

const RECORDED: &str = "2026-12-25T06:25:00Z";
const NEXT_DAY: &str = "2026-12-26T06:25:00Z";

fn scrape(recording: &str, at: &str) -> Samples {
    let path = recording_path(&format!("karpenter/{recording}.yaml"));
    Exporter::start(&["--from-file", path.to_str().unwrap(), "--at", at]).ready().scrape()
}

#[test]
#[ignore = "needs ../shared"]
fn each_recording_reads_as_what_had_happened() {
    for (recording, standing, lag, outdated, budget, error, next_day) in [
        ("1-settled", "complete 4/4: 4 updated", 0, 0, 0, None, "complete"),
        ("2-edited-controller-down", "progressing 4/4: 4 updated", 1, 0, 0, None, "stalled"),
        ("3-drifted-budget-zero", "held 0/4: 4 paused", 0, 4, 0, None, "held"),
        (
            "4-replacement-not-ready",
            "progressing 1/5: 1 updating, 2 waiting, 1 paused, 1 notReady",
            0,
            4,
            1,
            None,
            "stalled",
        ),
        ("5-only-do-not-disrupt-left", "held 3/4: 3 updated, 1 paused", 0, 1, 1, None, "held"),
        ("6-unparsable-budget", "progressing 0/4: 4 waiting", 0, 4, 0, Some("InvalidBudget"), "stalled"),
    ] {
        let samples = scrape(recording, RECORDED);
        assert_eq!(samples.standing("NodePool", "general").unwrap(), standing, "{recording}");
        let figures = [
            samples.value("fleet_rollout_generation_lag", &[]),
            samples.value("fleet_rollout_targets_outdated", &[("cause", "spec")]),
            samples.value("fleet_rollout_max_concurrent", &[]),
        ];
        assert_eq!(figures, [lag, outdated, budget].map(|figure| Some(f64::from(figure))), "{recording}");
        assert_eq!(samples.active("fleet_rollout_error", &[], "reason"), error, "{recording}");

        let later = scrape(recording, NEXT_DAY);
        assert_eq!(later.active("fleet_rollout_phase", &[], "phase"), Some(next_day), "{recording}");
    }
}
