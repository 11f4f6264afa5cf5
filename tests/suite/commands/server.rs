//! `status --server`.

use super::{fixtures::Dump, invoke};
use crate::harness::{Exporter, free_port};

#[test]
fn it_prints_what_one_look_at_the_same_objects_does() {
    let dump = Dump::of_fleet();
    let exporter = Exporter::start(&dump.flags().split(' ').collect::<Vec<_>>());
    for question in ["", "clusterprofile/stuck", "profile/team-a/web", "--phase held", "--by-cluster", "--target c2"] {
        for format in ["table", "json"] {
            let [direct, asked] = [dump.flags(), format!("--server {}", exporter.url("/"))]
                .map(|source| invoke(&format!("status {question} -o {format} {source}")));
            assert!(!direct.stdout.is_empty(), "{direct:#?}");
            assert_eq!((asked.code, asked.stdout), (0, direct.stdout), "{question}");
        }
    }
    for (question, code, words) in [
        ("clusterprofile/stuc", 1, "did you mean stuck?"),
        ("profile/web", 2, "--namespace"),
        ("--target nowhere", 1, "no rollout has a target or a cluster called nowhere"),
        ("--progress-deadline 1h", 2, "leave out --progress-deadline"),
        ("-l team=a", 2, "no --filename or --selector"),
    ] {
        invoke(&format!("status {question} --server {}", exporter.url(""))).assert_fails(code, words);
    }
    invoke(&format!("status --server 127.0.0.1:{}", free_port())).assert_fails(1, "cannot ask http://127.0.0.1");
    invoke(&format!("status --server {}", exporter.url("/metrics"))).assert_fails(1, "does not answer as");
}

#[test]
fn a_password_is_sent_and_never_shown() {
    let config = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&config, format!("basic_auth_users:\n  alice: {}\n", bcrypt::hash("hunter@2", 4).unwrap())).unwrap();
    let exporter = Exporter::start(&["--demo", "--web.config.file", config.path().to_str().unwrap()]);
    let ask =
        |user: &str| invoke(&format!("status --server {}", exporter.url("").replace("://", &format!("://{user}"))));
    assert_eq!(ask("alice:hunter%402@").code, 0);
    for refused in ["", "alice:hunter3@"].map(ask) {
        refused.assert_fails(1, "asks to sign in");
        assert!(!refused.stderr.contains("hunter"), "{refused:#?}");
    }
}
