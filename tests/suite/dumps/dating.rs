//! As of when a dump is judged.

use rollout_exporter::model::Time;

use super::*;
use crate::commands::{
    Ran, command,
    fixtures::{clusters, rollout},
    invoke,
};

/// Its work was last seen to move five minutes before the start time.
fn saved_at(folder: &Path, time: Time) -> PathBuf {
    let objects =
        [clusters(&["a"]), rollout("ingress", &[("a", "Provisioning")], World::start_time().minus(minutes(5)))];
    let objects = Vec::from_iter(objects.concat().iter().map(|(resource, object)| typed(resource, object)));
    let file = save(folder, "dump.yaml", yaml(&list(&objects)));
    fs::File::open(&file).unwrap().set_modified(time.timestamp().into()).unwrap();
    file
}

#[track_caller]
fn assert_judged(ran: &Ran, phase: &str, note: &str) {
    ran.assert_prints(0, &format!("ingress {phase}"));
    assert!(ran.stderr.contains(note), "{ran:#?}");
}

#[test]
fn a_file_is_judged_as_of_when_it_was_modified() {
    let (folder, start) = (TempDir::new().unwrap(), World::start_time());
    let status =
        |time, flags| invoke(&format!("status {flags} --from-file {}", saved_at(folder.path(), time).display()));
    assert_judged(&status(start, ""), "progressing", &format!("as of {start}, when it was last modified.\n"));

    let copied = status(start.plus(minutes(600)), "");
    assert_judged(&copied, "stalled", "a phase differs; see --at ");
    let advice = copied.stderr.lines().find_map(|line| line.split_once("see ")).unwrap().1;
    let advised = status(start.plus(minutes(600)), advice);
    advised.assert_prints(0, "ingress progressing");
    assert!(!advised.stderr.contains("dump"), "{advised:#?}");
}

#[test]
fn standard_input_is_as_of_now() {
    let folder = TempDir::new().unwrap();
    let file = fs::File::open(saved_at(folder.path(), World::start_time())).unwrap();
    assert_judged(&Ran::of(command("status --from-file -").stdin(file)), "stalled", "when it was read");
}

#[test]
fn the_collectors_time_counts_before_the_files() {
    let start = World::start_time();
    let in_berlin = start.plus(minutes(120)).timestamp().strftime("%F %T.5 +0200 CEST m=+0.1").to_string();
    for (name, content) in [
        ("timestamp", format!("{in_berlin}\r\n2031-01-01 00:00:00.5 +0000 UTC m=+9.1\r\n")),
        ("metadata.yaml", format!("issueurl: \"\"\r\nbundleCreatedAt: {start}\r\n")),
    ] {
        let folder = TempDir::new().unwrap();
        saved_at(folder.path(), start.plus(minutes(600)));
        save(folder.path(), name, content);
        let ran = invoke(&format!("status --from-file {}", folder.path().display()));
        assert_judged(&ran, "progressing", &format!("as of {start}, when its collector began"));
    }
}
