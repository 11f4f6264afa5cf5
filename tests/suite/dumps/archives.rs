//! Archives as support teams receive them.

use rollout_exporter::systems::openshift::{CLUSTER_VERSIONS, POOLS};

use super::*;
use crate::{commands::invoke, openshift::fixtures as openshift};

/// A finished control plane and a pool at 1 of 3, without their kinds.
fn cluster_in_mid_update() -> [Value; 3] {
    let then = World::start_time().minus(minutes(5));
    let version = openshift::cluster_version(&[openshift::entry("Completed", "4.19.1", then)]);
    [version, openshift::operator("etcd", "4.19.1", then), openshift::pool("b", [3, 1, 1, 1, 0], then)]
}

/// <https://github.com/openshift/oc/blob/6b8e30c5b39a/pkg/cli/admin/inspect/util.go>
fn must_gather(root: &Path) {
    let [version, operator, pool] = cluster_in_mid_update();
    let began = World::start_time().timestamp().strftime("%F %T.123456789 +0000 UTC m=+0.5\n").to_string();
    let root = root.join("must-gather.local.42");
    save(&root, "timestamp", began);
    let root = root.join("quay-io-image-sha256-0/cluster-scoped-resources");
    save(&root, "config.openshift.io/clusterversions/version.yaml", yaml(&typed(&CLUSTER_VERSIONS, &version)));
    let operators = json!({"apiVersion": "config.openshift.io/v1", "items": [operator], "kind": "ClusterOperatorList"});
    save(&root, "config.openshift.io/clusteroperators.yaml", format!("---\n{}", yaml(&operators)));
    save(&root, "machineconfiguration.openshift.io/machineconfigpools/worker.yaml", yaml(&typed(&POOLS, &pool)));
    save(
        &root,
        "../audit_logs/kube-apiserver/audit.log.gz",
        gzip(r#"{"kind":"Event","apiVersion":"audit.k8s.io/v1"}"#),
    );
}

/// <https://github.com/openshift/insights-operator/blob/8494b69b8075/docs/gathered-data.md>
fn insights(root: &Path) {
    let names = ["version", "clusteroperator/etcd", "machineconfigpools/worker"];
    for (name, object) in names.into_iter().zip(cluster_in_mid_update()) {
        let file = save(root, &format!("config/{name}.json"), object.to_string());
        fs::File::open(file).unwrap().set_modified(World::start_time().timestamp().into()).unwrap();
    }
    save(root, "config/clusteroperator/operator.openshift.io/etcd/cluster.json", r#"{"metadata":{"name":"cluster"}}"#);
    save(root, "insights-operator/gathers.json", r#"{"status_reports":[]}"#);
}

/// <https://github.com/rancher/support-bundle-kit/blob/1efdd22c2251/pkg/manager/cluster.go>
fn support_bundle(root: &Path) {
    let root = root.join("supportbundle_0a1b_2026-06-01T12-00-00Z");
    save(&root, "metadata.yaml", format!("bundleversion: 0.1.0\nbundlecreatedat: \"{}\"\n", World::start_time()));
    for (resource, objects) in fleet() {
        let scope = if resource.namespaced { "namespaced/fleet" } else { "cluster" };
        let items = Vec::from_iter(objects.iter().map(|object| typed(resource, object)));
        save(&root, &format!("yamls/{scope}/{}/{}.yaml", api_version(resource), resource.plural), yaml(&list(&items)));
    }
    save(&root, "nodes/node-1.zip", packed("a.zip", "logs/kernel.log.xz", b"\xfd7zXZ\0"));
}

#[test]
fn each_collectors_layout_gives_the_same_verdicts_packed_as_unpacked() {
    let mid_update = ["MachineConfigPool worker progressing 1/3", "ClusterVersion version complete 1/1"];
    let layouts = [
        (must_gather as fn(&Path), &mid_update[..]),
        (insights, &mid_update),
        (support_bundle, &["ingress progressing 1/3"]),
    ];
    for (lay_out, verdicts) in layouts {
        let (unpacked, received) = (TempDir::new().unwrap(), TempDir::new().unwrap());
        lay_out(unpacked.path());
        let status = |path: &Path| invoke(&format!("status --from-file {}", path.display()));
        let expected = status(unpacked.path());
        verdicts.iter().for_each(|words| expected.assert_prints(0, words));
        assert!(expected.stderr.contains(&format!("judged as of {}", World::start_time())), "{expected:#?}");
        assert!(!expected.stderr.contains("warn"), "{expected:#?}");
        for name in ["a.tar", "a.tar.gz", "a.tgz", "a.zip"] {
            let bytes = pack(unpacked.path(), name);
            let folder = received.path().join(format!("with-{name}"));
            let twice = save(received.path(), "twice.tgz", packed("twice.tgz", name, &bytes));
            for path in [save(&folder, name, bytes), folder, twice] {
                let ran = status(&path);
                assert_eq!((ran.stdout, ran.stderr), (expected.stdout.clone(), expected.stderr.clone()), "{path:?}");
            }
        }
    }
}

#[test]
fn an_archive_may_come_through_a_pipe() {
    for name in ["a.tgz", "a.zip"] {
        assert_standing(
            from_pipe(Limits::default(), packed(name, "a.yaml", joined(&typed_lists(), yaml, "---\n"))),
            CLEAN,
        );
    }
    let zip = packed("a.zip", "a.yaml", yaml(&list(&objects())));
    assert_refused(from_pipe(Limits { zip_bytes: 100, ..Limits::default() }, zip), "must be a file of its own");
}

#[test]
fn an_archive_that_is_cut_short_is_refused() {
    let folder = TempDir::new().unwrap();
    objects()
        .iter()
        .zip(0..)
        .for_each(|(object, index)| drop(save(folder.path(), &format!("{index}.yaml"), yaml(object))));
    for name in ["a.tar", "a.tgz", "a.zip"] {
        let bytes = pack(folder.path(), name);
        // tar ends in blocks of zeros, and a cut between two of its files leaves no other trace.
        let end = bytes.iter().rposition(|byte| *byte != 0).unwrap();
        for length in (512..end).step_by(256) {
            assert_refused(read(&bytes[..length]), "cut short");
        }
    }
}

#[test]
fn archive_bombs_are_refused() {
    let limits = Limits { object_bytes: 1 << 20, ..Limits::default() };
    let zeros = vec![0; 8 << 20];
    for name in ["a.tgz", "a.zip"] {
        assert_refused(from_file(limits, packed(name, "a.bin", &zeros)), "unpacks to more than 500 times");
    }
    // Each is within the limit, and together they are not.
    let folder = TempDir::new().unwrap();
    let part = packed("a.zip", "a.bin", &zeros[..900_000]);
    (0..50).for_each(|index| drop(save(folder.path(), &format!("{index}.zip"), &part)));
    assert_refused(from_file(limits, pack(folder.path(), "a.tgz")), "unpacks to more than 500 times");
    assert_refused(read(gzip("---\na: b\n".repeat(60_000))), "more than one file or object for every 8");
    assert_refused(read((0..9).fold(Vec::new(), |inner, _| gzip(inner))), "packed more than 8 times");

    let mut long_name = tar::Header::new_gnu();
    long_name.set_entry_type(tar::EntryType::GNULongName);
    long_name.set_size(1 << 32);
    long_name.set_cksum();
    assert_refused(read([long_name.as_bytes(), &zeros[..]].concat()), "the tar data is damaged");
}
