use std::os::unix::fs::symlink;

use super::*;
use crate::harness::Exporter;

fn must_gather() -> TempDir {
    let folder = TempDir::new().unwrap();
    let root = folder.path();
    let [profiles, summaries, clusters] = typed_lists().try_into().unwrap();
    save(root, "cluster-scoped-resources/config.projectsveltos.io/clusterprofiles.yaml", yaml(&profiles));
    save(root, "namespaces/fleet/summaries.JSON.gz", gzip(pretty(&summaries)));
    save(root, "namespaces/fleet/clusters.txt", yaml(&clusters));
    let unrelated: [(&str, &[u8]); 10] = [
        ("timestamp", b"2026-06-01 12:00:00 +0000 UTC m=+0.1: [\n"),
        ("event-filter.html", b"<html>{{ apiVersion: config.projectsveltos.io/v1beta1 }}"),
        ("README.md", b"Apply this:\n```\napiVersion: config.projectsveltos.io/v1beta1\nkind: ClusterProfile\n```"),
        ("audit/audit.log", br#"{"kind":"Event","objectRef":{"apiVersion":"config.projectsveltos.io/v1beta1"#),
        ("etcd/members.json", br#"[1, 2, {"items": [{"id": 1}]}"#),
        ("etcd/snapshot.db", b"\0\0\xff\xfe\x01"),
        ("settings.yaml", b"key: [unclosed"),
        ("empty.yaml", b""),
        ("pods.yaml", b"apiVersion: v1\nitems:\n- metadata: {name: a}\nkind: PodList\n"),
        ("nodes/kubelet.gz", &gzip("Jun 01 12:00:00 started: {")),
    ];
    for (name, content) in unrelated {
        save(root, name, content);
    }
    folder
}

#[test]
fn unrelated_files_and_links_that_lead_nowhere_new_are_skipped() {
    let folder = must_gather();
    let root = folder.path();
    symlink("..", root.join("namespaces/up")).unwrap();
    symlink("itself", root.join("itself")).unwrap();
    symlink("gone", root.join("latest")).unwrap();
    // 2^30 paths to the last of these folders.
    for level in 0..30 {
        fs::create_dir(root.join(format!("level{level}"))).unwrap();
        for name in ["left", "right"] {
            symlink(format!("../level{}", level + 1), root.join(format!("level{level}/{name}"))).unwrap();
        }
    }
    assert!(load(&[root.into()]) == read(yaml(&list(&objects()))), "{:?}", load(&[root.into()]).err());
    assert_standing(load(&[root.join("namespaces/fleet"), root.join("cluster-scoped-resources")]), CLEAN);
}

#[test]
fn a_broken_dump_in_a_folder_leaves_the_rest_to_be_read() {
    let folder = must_gather();
    save(folder.path(), "a-cut.yaml.gz", &gzip(yaml(&list(&objects())))[..100]);
    save(folder.path(), "a-fenced.json", format!("```json\n{}```\n", pretty(&list(&objects()))));
    symlink("gone", folder.path().join("a-moved.yaml")).unwrap();
    assert_standing(load(&[folder.path().into()]), CLEAN);
}

#[test]
fn what_is_skipped_but_might_have_mattered_is_logged() {
    let (folder, other) = (must_gather(), TempDir::new().unwrap());
    save(folder.path(), "secrets.yaml", "apiVersion: v1\nitems:\n- data: hunter2: hunter2\n");
    save(folder.path(), "more.zip", "PK\x03\x04");
    save(folder.path(), "nameless.yaml", yaml(&edit(&objects()[1], json!({"metadata": {"name": null}}))));
    let paths = [folder.path().to_str().unwrap(), other.path().to_str().unwrap()];
    let exporter = Exporter::start(&["--from-file", paths[0], "--from-file", paths[1], "--log.level=trace"]);
    let log = exporter.process.log();
    let warnings: Vec<_> = log.lines().filter(|line| line.contains("level=warn")).collect();
    let expected =
        [("more.zip", "damaged"), ("nameless.yaml", "line=1"), ("secrets.yaml", "line 3"), (paths[1], "no object")];
    assert_eq!(warnings.len(), expected.len(), "{log}");
    for (warning, (file, words)) in warnings.iter().zip(expected) {
        assert!(warning.contains(file) && warning.contains(words), "{warning}");
    }
    assert!(!log.contains(SECRET), "{log}");
}
