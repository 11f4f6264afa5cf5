//! No file that may hold a wanted object is passed over in silence, or lets `wait` pass.

use super::*;
use crate::harness::exporter_command;

/// The one object that shows that the rollout is not complete.
fn newer_failure() -> Value {
    edit(&typed(&SUMMARIES, &summary_of("c", "Failed")), json!({"metadata": {"resourceVersion": "999999"}}))
}

fn finished() -> String {
    let mut objects = objects();
    objects.splice(1..4, ["a", "b", "c"].map(|name| typed(&SUMMARIES, &summary_of(name, "Provisioned"))));
    yaml(&list(&objects))
}

struct Verdict {
    wait_passes: bool,
    status: String,
    log: String,
}

/// Of a finished rollout, with one more file in its folder.
fn with_file(name: &str, content: impl AsRef<[u8]>) -> Verdict {
    let folder = TempDir::new().unwrap();
    save(folder.path(), "finished.yaml", finished());
    save(folder.path(), name, content);
    let [wait, status] = ["wait", "status"].map(|command| {
        let at = World::start_time().to_string();
        let arguments = [command, "clusterprofile/ingress", "--at", &at, "--from-file"];
        exporter_command().args(arguments).arg(folder.path()).output().unwrap()
    });
    let [text, log] = [status.stdout, status.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(status.status.success() && !log.contains(SECRET), "{name}: {log}");
    Verdict { wait_passes: wait.status.success(), status: text, log }
}

#[test]
fn a_pasted_dump_in_a_folder_is_read() {
    for above in ["$ kubectl get clustersummaries -A -o yaml", "Warning: deprecated", "From the second region"] {
        for write in [yaml, pretty] {
            let Verdict { wait_passes, status, log } =
                with_file("more.txt", format!("{above}\n{}", write(&newer_failure())));
            assert!(!wait_passes && status.contains("2/3") && log.is_empty(), "{above}: {status}{log}");
        }
    }
}

#[test]
fn a_file_that_may_hold_an_object_keeps_wait_from_passing() {
    let object = newer_failure();
    let (text, forbidden) = (yaml(&object), "clustersummaries.config.projectsveltos.io is forbidden: hunter2");
    let others = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\n---\n".repeat(2000);
    let files: [(&str, Vec<u8>); 25] = [
        ("notes.md", format!("Look:\n```yaml\n{text}```\n").into()),
        ("mail.txt", text.lines().map(|line| format!("> {line}\n")).collect::<String>().into()),
        ("session.log", text.clone().into()),
        ("list.log", pretty(&list(std::slice::from_ref(&object))).into()),
        ("typed.log", yaml(&typed_lists()[1]).into()),
        ("line.log.gz", gzip(format!("started\n{object}"))),
        ("events.json", json!({"type": "MODIFIED", "object": object}).to_string().into()),
        ("unmarked.txt", utf16(&text, u16::to_le_bytes)),
        ("unmarked.yaml", utf16(&text, u16::to_be_bytes)),
        ("late.yaml", format!("{others}a: b: c\n---\n{text}").into()),
        ("nameless.yaml", yaml(&edit(&object, json!({"metadata": {"name": null}}))).into()),
        ("cut.tar", packed("a.tar", "more.yaml", others.repeat(2))[..2048].into()),
        ("nested.zip", packed("a.zip", "more.yaml.gz", &gzip(&text)[..100])),
        ("cut.yaml", yaml(&typed_lists()[1])[..300].replace("name:", "name: [").into()),
        ("cut.txt", pretty(&list(std::slice::from_ref(&object)))[..400].into()),
        (
            "preamble.yaml",
            format!("{}{text}broken: [", "# A long preamble\n".repeat(5000)).replace("Failed", "Provisioned").into(),
        ),
        ("cut.gz", gzip(&text)[..100].into()),
        ("more.zip", b"PK\x03\x04".into()),
        ("more.yaml.xz", b"\xfd7zXZ\0".into()),
        ("more.yaml.bz2", b"BZh91AY&SY".into()),
        ("more.yaml.zst", b"\x28\xb5\x2f\xfd".into()),
        ("more.7z", b"7z\xbc\xaf\x27\x1c".into()),
        ("refused.txt", format!("$ kubectl get\nError from server (Forbidden): {forbidden}\n").into()),
        ("partly.yaml", format!("{}Error from server (Forbidden): {forbidden}\n", finished()).into()),
        ("timeout.json", b"Error from server (Timeout): the server was unable to return a response\n".into()),
    ];
    for (name, content) in files {
        let Verdict { wait_passes, status, log } = with_file(name, content);
        assert!(!wait_passes && status.contains("unknown"), "{name}: {status}{log}");
        assert!(status.contains(name) && log.contains(name), "{name}: {status}{log}");
    }
}

#[test]
fn a_file_that_only_mentions_a_kind_is_passed_over_quietly() {
    let object = newer_failure();
    let reference = json!({"apiVersion": object["apiVersion"], "kind": object["kind"], "name": "a"});
    let owned = json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"ownerReferences": [reference]},
        "spec": {"template": {"metadata": {}}}});
    let audit = format!(r#"{{"kind":"Event","apiVersion":"audit.k8s.io/v1","requestObject":{object}}}"#);
    let embedded = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {}, "data": {"a": yaml(&object)}});
    let files: [(&str, Vec<u8>); 8] = [
        ("owned.log", [yaml(&owned), pretty(&owned), owned.to_string()].concat().into()),
        ("controller.log", format!("2026-06-01T12:00:00Z saw {object}\n{}\n", json!({"object": reference})).into()),
        ("audit.log.gz", gzip(audit)),
        ("configmap.yaml", yaml(&embedded).into()),
        ("pods.tar.gz", packed("a.tgz", "owned.yaml", yaml(&owned))),
        ("secrets.yaml", b"Error from server (Forbidden): secrets is forbidden\n".into()),
        ("gather.txt", b"error: unable to upgrade connection\n".into()),
        ("snapshot.db", (0..=255).cycle().take(10_000).collect()),
    ];
    for (name, content) in files {
        let Verdict { wait_passes, status, log } = with_file(name, content);
        assert!(wait_passes && log.is_empty(), "{name}: {status}{log}");
    }
}

#[test]
fn an_unread_object_of_another_system_does_not_hold_back_a_rollout() {
    let folder = TempDir::new().unwrap();
    save(folder.path(), "finished.yaml", finished());
    save(folder.path(), "a.log", "apiVersion: karpenter.sh/v1\nkind: NodeClaim\nmetadata:\n");
    assert_standing(load(&[folder.path().into()]), "complete 3/3: 3 updated");
}

#[test]
fn another_format_that_is_named_directly_is_refused() {
    for archive in [&b"\xfd7zXZ\0"[..], b"BZh91AY&SY", b"\x28\xb5\x2f\xfd"] {
        assert_refused(read(archive), "unpack it");
    }
}

#[test]
fn a_broken_file_of_another_kind_costs_nothing_but_a_warning() {
    let longhorn = "apiVersion: v1\nitems:\n- apiVersion: longhorn.io/v1beta2\n  kind: Engine\n  metadata:\n    \
        ownerReferences:\n    - apiVersion: v1\n      kind: Node\n      name: a\n  spec:\n    key: ***HIDDEN***\nkind: List\n";
    for (name, content) in [("engines.yaml", longhorn.into()), ("more.zip", packed("a.zip", "engines.yaml", longhorn))]
    {
        let Verdict { wait_passes, status, log } = with_file(name, content);
        assert!(wait_passes && log.contains("engines.yaml") && log.contains("line 11"), "{status}{log}");
        assert!(!log.contains("kinds="), "{log}");
    }
    assert_refused(read(longhorn), "line 11");
}
