//! What must stall and what must stay quiet: while watching and after a restart, with and without managedFields.

use rollout_exporter::{model::Phase, systems::sveltos::SUMMARIES};
use serde_json::{Value, json};

use super::{
    fixtures::cluster,
    scene::{CLUSTERS, KIND, QUOTA, Scene, UNHEALTHY},
};
use crate::harness::minutes;

const MONTH: u64 = 30 * 24 * 60;
/// How many minutes a new exporter may take to see a stall.
const AT_ONCE: u64 = 0;
const ONE_DEADLINE: u64 = 31;

fn both(options: Value, story: impl Fn(&mut Scene)) {
    for has_managed_fields in [true, false] {
        story(&mut Scene::settled(has_managed_fields, options.clone()));
    }
}

/// Quiet up to the deadline and stalled just after it. So says a new exporter too, after the delay.
/// Without managedFields it may always take a deadline.
#[track_caller]
fn stalls(scene: &mut Scene, delay: u64, mut each_minute: impl FnMut(&mut Scene)) {
    scene.quiet_for(29, &mut each_minute);
    let mut pass = |scene: &mut Scene, count| {
        for _ in 0..count {
            scene.pass(minutes(1));
            each_minute(scene);
        }
    };
    pass(scene, 2);
    assert_eq!(scene.watching.report(KIND, "ingress").phase, Phase::Stalled, "while watching");
    scene.restarted.restart();
    pass(scene, if scene.has_managed_fields { delay } else { delay.max(ONE_DEADLINE) });
    assert_eq!(scene.restarted.report(KIND, "ingress").phase, Phase::Stalled, "after a restart");
}

fn only_the_last_is_left(scene: &mut Scene) {
    scene.release("2");
    scene.deploy(&["c1", "c2"]);
    scene.start(&["c3"]);
}

#[test]
fn the_last_wave_fails() {
    both(json!({"maxUpdate": 2}), |scene| {
        only_the_last_is_left(scene);
        stalls(scene, AT_ONCE, |scene| scene.fail("c3", QUOTA));
        scene.report(&["c3"], "Provisioned");
        scene.expect("complete 3/3: 3 updated");
    });
}

#[test]
fn a_failure_blocks_a_queue_that_the_controller_keeps_rewriting() {
    both(json!({"maxUpdate": 1}), |scene| {
        scene.release("2");
        scene.lists(&[], &["c1"]);
        scene.start(&["c1"]);
        let mut order = CLUSTERS;
        stalls(scene, AT_ONCE, |scene| {
            scene.fail("c1", QUOTA);
            order.rotate_left(1);
            scene.matching(&order);
        });
    });
}

#[test]
fn each_attempt_runs_into_helms_timeout() {
    both(json!({}), |scene| {
        only_the_last_is_left(scene);
        let mut minute = 0;
        stalls(scene, AT_ONCE, |scene| {
            minute += 1;
            if minute % 6 == 0 {
                scene.fail("c3", "upgrade failed: context deadline exceeded");
                scene.report(&["c3"], "Provisioning");
            }
        });
    });
}

#[test]
fn a_target_flips_between_failed_and_updating() {
    both(json!({}), |scene| {
        only_the_last_is_left(scene);
        let mut messages = [QUOTA, UNHEALTHY];
        stalls(scene, AT_ONCE, |scene| {
            messages.reverse();
            scene.fail("c3", messages[0]);
        });
    });
}

#[test]
fn a_deployment_hangs() {
    both(json!({}), |scene| {
        only_the_last_is_left(scene);
        stalls(scene, ONE_DEADLINE, |scene| scene.report(&["c3"], "Provisioning"));
    });
}

#[test]
fn a_broken_template_is_retried_for_ever() {
    both(json!({}), |scene| {
        scene.release("{{ broken");
        scene.hand(&CLUSTERS);
        stalls(scene, AT_ONCE, |scene| {
            let next = scene.watching.now;
            CLUSTERS.into_iter().for_each(|name| scene.summary(name, json!({"status": {"nextReconcileTime": next}})));
        });
    });
}

#[test]
fn the_controller_is_down_after_an_edit() {
    both(json!({}), |scene| {
        scene.release("2");
        stalls(scene, AT_ONCE, |_| {});
    });
}

#[test]
fn the_controller_is_down_after_an_edit_that_no_timestamp_shows() {
    both(json!({"reloader": true}), |scene| {
        scene.profile(json!({"spec": {"reloader": null}}));
        stalls(scene, ONE_DEADLINE, |_| {});
    });
}

#[test]
fn clusters_keep_joining_a_stuck_rollout() {
    both(json!({}), |scene| {
        only_the_last_is_left(scene);
        let mut names = CLUSTERS.map(str::to_owned).to_vec();
        let mut minute = 0;
        stalls(scene, ONE_DEADLINE, |scene| {
            minute += 1;
            scene.fail("c3", QUOTA);
            if minute % 5 == 0 {
                let name = format!("new-{minute}");
                scene.cluster(&name, cluster(&name));
                scene.start(&[&name]);
                names.push(name);
                scene.matching(&names.iter().map(String::as_str).collect::<Vec<_>>());
            } else if minute % 5 == 1 && minute > 5 {
                scene.report(&[&names[names.len() - 1]], "Provisioned");
            }
        });
    });
}

#[test]
fn the_limit_of_a_stuck_rollout_keeps_being_edited() {
    both(json!({}), |scene| {
        only_the_last_is_left(scene);
        let mut limit = 3;
        // A new exporter first takes two minutes to trust the clusters that the last edit did not touch.
        stalls(scene, ONE_DEADLINE + 2, |scene| {
            limit += 1;
            scene.profile(json!({"spec": {"maxUpdate": limit}}));
            // The exporter may look before the controller does.
            scene.pass(minutes(0));
            scene.hand(&CLUSTERS);
            scene.fail("c3", QUOTA);
        });
    });
}

#[test]
fn one_cluster_finishes_within_each_deadline() {
    both(json!({"maxUpdate": 1}), |scene| {
        scene.release("2");
        for (index, name) in CLUSTERS.into_iter().enumerate() {
            scene.lists(&CLUSTERS[..index], &[name]);
            scene.start(&[name]);
            scene.quiet_for(29, |scene| scene.fail(name, UNHEALTHY));
            scene.report(&[name], "Provisioned");
        }
        scene.expect("complete 3/3: 3 updated");
    });
}

#[test]
fn the_counts_stay_level_while_different_clusters_move() {
    both(json!({}), |scene| {
        let mut leaving = "c3".to_owned();
        for round in 0..4 {
            let name = format!("new-{round}");
            scene.cluster(&name, cluster(&name));
            scene.remove(&SUMMARIES, &scene.summary_name(&leaving));
            scene.matching(&["c1", "c2", &name]);
            scene.start(&[&name]);
            scene.quiet_for(25, |_| {});
            scene.expect("progressing 2/3: 2 updated, 1 updating");
            scene.report(&[&name], "Provisioned");
            scene.pass(minutes(0));
            leaving = name;
        }
    });
}

#[test]
fn a_paused_profile_and_the_minutes_after() {
    both(json!({}), |scene| {
        let annotations = json!({"profile.projectsveltos.io/paused": "true"});
        scene.profile(json!({"metadata": {"annotations": annotations}, "status": {"reconciliationSuspended": true}}));
        scene.release("2");
        scene.pass(minutes(MONTH));
        scene.expect("held 0/3: 3 paused");
        scene.profile(json!({"metadata": {"annotations": null}}));
        scene.quiet_for(1, |_| {});
        scene.profile(json!({"status": {"reconciliationSuspended": null}}));
        scene.start(&CLUSTERS);
        scene.quiet_for(28, |scene| scene.fail("c3", QUOTA));
    });
}

#[test]
fn a_paused_cluster_and_the_minutes_after() {
    for held_for in [120, MONTH] {
        both(json!({}), |scene| {
            scene.cluster("c3", json!({"spec": {"paused": true}}));
            scene.summary("c3", json!({"status": {"reconciliationSuspended": true}}));
            scene.release("2");
            scene.hand(&["c3"]);
            scene.deploy(&["c1", "c2"]);
            scene.pass(minutes(held_for));
            scene.expect("held 2/3: 2 updated, 1 paused");
            scene.cluster("c3", json!({"spec": {"paused": null}}));
            scene.quiet_for(1, |_| {});
            scene.summary("c3", json!({"status": {"reconciliationSuspended": null}}));
            scene.report(&["c3"], "Provisioning");
            scene.quiet_for(28, |scene| scene.fail("c3", UNHEALTHY));
        });
    }
}

#[test]
fn a_dry_run_and_the_minutes_after() {
    both(json!({}), |scene| {
        scene.profile(json!({"spec": {"syncMode": "DryRun"}}));
        only_the_last_is_left(scene);
        scene.report(&CLUSTERS, "Provisioning");
        scene.pass(minutes(MONTH));
        scene.expect("held 0/3: 3 paused");
        scene.profile(json!({"spec": {"syncMode": "Continuous"}}));
        scene.quiet_for(1, |_| {});
        scene.hand(&CLUSTERS);
        scene.quiet_for(28, |_| {});
    });
}

#[test]
fn a_cluster_that_was_offline_for_a_month_and_the_minutes_after() {
    both(json!({}), |scene| {
        scene.cluster("c3", json!({"status": {"connectionStatus": "Down"}}));
        only_the_last_is_left(scene);
        scene.pass(minutes(MONTH));
        scene.fail("c3", "failed to get server groups: Get \"https://c3.example.com/api\": EOF");
        scene.feature("c3", json!({"consecutiveFailures": 60_000}));
        scene.expect("held 2/3: 2 updated, 1 notReady");
        scene.cluster("c3", json!({"status": {"connectionStatus": "Healthy"}}));
        scene.quiet_for(5, |scene| scene.report(&["c3"], "Provisioning"));
    });
}

#[test]
fn the_first_minutes_of_a_new_cluster() {
    both(json!({}), |scene| {
        scene.cluster("c4", cluster("c4"));
        scene.pass(minutes(600));
        scene.matching(&["c1", "c2", "c3", "c4"]);
        scene.quiet_for(2, |_| {});
        scene.start(&["c4"]);
        scene.quiet_for(27, |scene| scene.fail("c4", QUOTA));
    });
}

#[test]
fn the_first_minutes_of_a_redeployment_with_no_new_spec() {
    for since_the_edit in [120, MONTH] {
        both(json!({}), |scene| {
            scene.release("2");
            scene.deploy(&CLUSTERS);
            scene.pass(minutes(since_the_edit));
            scene.report(&CLUSTERS, "Provisioning");
            scene.quiet_for(2, |_| {});
            scene.quiet_for(27, |scene| CLUSTERS.into_iter().for_each(|name| scene.fail(name, UNHEALTHY)));
        });
    }
}

#[test]
fn a_profile_with_no_targets_or_being_deleted() {
    both(json!({}), |scene| {
        scene.profile(json!({"metadata": {"deletionTimestamp": scene.watching.now}}));
        scene.matching(&[]);
        scene.pass(minutes(MONTH));
        scene.expect("held 0/3: 3 updating");

        scene.name = "idle";
        scene.create(json!({}));
        scene.matching(&[]);
        scene.release("2");
        scene.pass(minutes(MONTH));
        scene.expect("empty 0/0");
    });
}
