//! A local clock that is wrong or steps, and a process that is frozen.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    thread,
    time::Duration,
};

use rollout_exporter::{model::Time, systems::sveltos::SUMMARIES};

use super::{KIND, ONE_FAILED, last_summary, small_fleet};
use crate::harness::{Exporter, Process, eventually, exporter_command, project_path};

const SKEW: &str = "rollout_exporter_clock_skew_seconds";

fn libfaketime() -> PathBuf {
    let relative = format!("usr/lib/{}-linux-gnu/faketime/libfaketimeMT.so.1", std::env::consts::ARCH);
    let mut candidates = [project_path(".tools/debian"), "/".into()].into_iter().map(|root| root.join(&relative));
    candidates.find(|path| path.is_file()).expect("libfaketime is missing; run the tests with tests/run")
}

/// Its wall clock is off by the seconds in the file, such as `+3600`.
fn with_wrong_clock(offset: &Path) -> Command {
    let mut command = exporter_command();
    command.env("LD_PRELOAD", libfaketime()).env("FAKETIME_TIMESTAMP_FILE", offset);
    command.env("FAKETIME_NO_CACHE", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    command
}

#[test]
fn the_local_clock_and_its_steps_change_no_verdict() {
    let control_plane = small_fleet();
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    let offset = control_plane.folder.path().join("offset");
    let set_clock = |seconds: i32| {
        let draft = offset.with_extension("new");
        fs::write(&draft, format!("{seconds:+}")).unwrap();
        fs::rename(draft, &offset).unwrap();
    };
    set_clock(7200);
    let kubeconfig = format!("--kubeconfig={}", control_plane.kubeconfig().display());
    let start = |deadline| Exporter::start_as(with_wrong_clock(&offset), &[&kubeconfig, deadline]).ready();
    let (patient, hasty) = (start("--progress-deadline=30m"), start("--progress-deadline=1s"));
    let stalled = ONE_FAILED.replace("progressing", "stalled");
    hasty.expect(KIND, "web", &stalled);

    for seconds in [7200, 86_400, -7200] {
        set_clock(seconds);
        for (exporter, standing) in [(&patient, ONE_FAILED), (&hasty, &stalled)] {
            let samples = exporter.scrape();
            assert_eq!(samples.standing(KIND, "web").unwrap(), standing, "{seconds} seconds ahead");
            let progress = samples.value("fleet_rollout_last_progress_timestamp_seconds", &[]).unwrap();
            assert!((progress - Time::now().unix() as f64).abs() < 1800.0, "{progress}");
            // It cannot be told from the time that a reply took.
            let skew = samples.value(SKEW, &[]).unwrap();
            assert!((skew - f64::from(seconds)).abs() < 180.0, "{skew}");
        }
    }
}

#[test]
fn a_rollout_that_finishes_while_the_process_is_frozen_has_not_stalled() {
    const DEADLINE: Duration = Duration::from_secs(40);
    let control_plane = small_fleet();
    control_plane.put(&SUMMARIES, &last_summary("Provisioning"));
    let mut wait = exporter_command();
    wait.args(["wait", "clusterprofile/web", "--settle=1s", "--kubeconfig"]).arg(control_plane.kubeconfig());
    let mut wait = Process::spawn(wait.arg(format!("--progress-deadline={}s", DEADLINE.as_secs())));
    eventually("the first look", || wait.logged("is progressing"));

    wait.signal("STOP");
    control_plane.put(&SUMMARIES, &last_summary("Provisioned"));
    thread::sleep(DEADLINE + Duration::from_secs(2));
    wait.signal("CONT");
    assert_eq!(wait.wait().code(), Some(0), "{}", wait.log());
    wait.logged("contact with the API server is lost").unwrap();
}
