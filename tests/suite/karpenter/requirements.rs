//! A pool's requirements against a claim's labels.

use serde_json::{Value, json};

use super::fixtures::*;
use crate::harness::edit;

/// Each requirement is written `key operator value...`.
fn is_outdated(requirements: &[&str], machine: &Machine) -> bool {
    let requirement = |text: &&str| {
        let words: Vec<_> = text.split(' ').collect();
        json!({"key": words[0], "operator": words[1], "values": words[2..], "minValues": 2})
    };
    let spec = json!({"template": {"spec": {"requirements": requirements.iter().map(requirement).collect::<Value>()}}});
    let mut world = world_with(&edit(&pool("v1", long_ago()), json!({"spec": spec})), std::slice::from_ref(machine));
    report(&mut world).outdated.unwrap().spec == 1
}

fn labelled(labels: Value) -> Machine {
    Machine::ready("a", "v1", long_ago()).claim(json!({"metadata": {"labels": labels}}))
}

#[test]
fn requirements_on_one_key_are_merged_as_karpenter_merges_them() {
    // Whether they are met by the label `k=4`, by `k=x`, and by no label.
    let rows: &[(&[&str], [bool; 3])] = &[
        (&["k In 4 5"], [true, false, false]),
        (&["k NotIn 4"], [false, true, true]),
        (&["k NotIn"], [true, true, false]),
        (&["k Exists"], [true, true, false]),
        (&["k DoesNotExist"], [false, false, true]),
        (&["k Gt 3"], [true, false, false]),
        (&["k Gt 4"], [false, false, false]),
        (&["k Gte 4"], [true, false, false]),
        (&["k Lt 5"], [true, false, false]),
        (&["k Lt 4"], [false, false, false]),
        (&["k Lte 4"], [true, false, false]),
        (&["k Gt 9223372036854775807"], [false, false, true]),
        (&["k Gt 1", "k Lt 9"], [true, false, false]),
        (&["k In 4 x", "k NotIn x"], [true, false, false]),
        (&["k Exists", "k NotIn x"], [true, false, true]),
        (&["k Gt 1", "k NotIn 7"], [true, false, true]),
        (&["k Gt 1", "k NotIn 0"], [true, false, false]),
        (&["k In 4", "k In x"], [false, false, true]),
        (&["k Gt 5", "k Lt 3"], [false, false, true]),
        (&["k Exists", "other Exists"], [false, false, false]),
        (&["k Resembles 9"], [true, true, true]),
    ];
    let machines = [json!({"k": "4"}), json!({"k": "x"}), json!({})].map(labelled);
    for (requirements, met) in rows {
        assert_eq!(machines.each_ref().map(|machine| !is_outdated(requirements, machine)), *met, "{requirements:?}");
    }
}

#[test]
fn old_keys_are_read_as_their_successors_on_both_sides() {
    for (old, new) in [
        ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
        ("beta.kubernetes.io/os", "kubernetes.io/os"),
        ("beta.kubernetes.io/instance-type", "node.kubernetes.io/instance-type"),
        ("failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"),
        ("failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone"),
        ("topology.ebs.csi.aws.com/zone", "topology.kubernetes.io/zone"),
    ] {
        let [by_old, by_new] = [old, new].map(|key| format!("{key} In a"));
        assert!(!is_outdated(&[&by_old], &labelled(json!({new: "a"}))), "{old}");
        assert!(!is_outdated(&[&by_new], &labelled(json!({old: "a"}))), "{old}");
        assert!(!is_outdated(&[&by_new], &labelled(json!({old: "a", new: "a"}))), "{old}");
        assert!(is_outdated(&[&by_new], &labelled(json!({old: "b", new: "a"}))), "{old}");
        assert!(is_outdated(&[&by_new], &labelled(json!({}))), "{new} gets no exemption");
    }
}

#[test]
fn a_claim_is_not_tested_before_its_launch() {
    assert!(!is_outdated(&["kubernetes.io/arch In arm64"], &Machine::requested("a", "v1", long_ago())));
}
