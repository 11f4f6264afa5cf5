use std::{collections::BTreeSet, fs};

use tempfile::NamedTempFile;

use super::*;
use crate::{
    alerts::generate,
    custom_kinds::fixtures::{TOOL_EXAMPLES, example},
    harness::edit,
};

fn render(values: Value) -> Manifests {
    Manifests::render("monitoring", &values)
}

fn saved(value: &Value) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, value.to_string()).unwrap();
    file
}

/// As kubectl names resources.
fn granted(role: &Value) -> BTreeSet<String> {
    let mut resources = BTreeSet::new();
    for rule in role["rules"].as_array().unwrap() {
        assert_eq!(rule["verbs"], json!(["list", "watch"]));
        let [group] = strings(&rule["apiGroups"])[..] else { panic!("{rule}") };
        let qualify = |plural| format!("{plural}.{group}").trim_end_matches('.').to_owned();
        resources.extend(strings(&rule["resources"]).into_iter().map(qualify));
    }
    resources
}

/// What the exporter would watch with the chart's arguments.
fn watched(manifests: &Manifests) -> BTreeSet<String> {
    let flag = |name: &str| -> Vec<String> {
        let values = manifests.arguments().into_iter().filter_map(|argument| argument.strip_prefix(name));
        values.flat_map(|list| list.split(',')).map(str::to_owned).collect()
    };
    let selection = Selection::of(&systems::built_in(), &flag("--systems="), &flag("--kinds="), &flag("--namespace="))
        .unwrap()
        .unless_named(&flag("--kinds="));
    let inputs = selection.kinds.iter().flat_map(|kind| kind.inputs);
    inputs
        .filter(|input| !input.is_sensitive && input.query.namespace.is_none())
        .map(|input| input.resource)
        .filter(|resource| resource.namespaced || selection.namespaces.is_empty())
        .map(ToString::to_string)
        .collect()
}

#[test]
fn the_role_grants_exactly_what_is_watched() {
    let choices = [
        (json!({}), "nodepools.karpenter.sh", "clusters.management.cattle.io"),
        (
            json!({"systems": {"rancher": true, "karpenter": false}}),
            "clusters.management.cattle.io",
            "nodepools.karpenter.sh",
        ),
        (json!({"kinds": ["NodePool", "Profile"]}), "nodes", "bundles.fleet.cattle.io"),
    ];
    for (values, included, excluded) in choices {
        let manifests = render(values);
        let granted = granted(manifests.one("ClusterRole"));
        assert_eq!(granted, watched(&manifests));
        assert!(granted.contains(included) && !granted.contains(excluded), "{granted:?}");
    }
    let manifests = render(json!({"namespaces": ["blue", "green"]}));
    assert!(manifests.all("ClusterRole").is_empty() && manifests.all("ClusterRoleBinding").is_empty());
    let roles = manifests.all("Role");
    assert_eq!(roles.iter().map(|role| &role["metadata"]["namespace"]).collect::<Vec<_>>(), ["blue", "green"]);
    assert!(roles.iter().all(|role| granted(role) == watched(&manifests)));

    let plan = json!({"system": "rancher", "group": "upgrade.cattle.io", "kind": "Plan", "name": "UpgradePlan"});
    let manifests = render(json!({"customKinds": [plan]}));
    let kinds = manifests.arguments().into_iter().find(|argument| argument.starts_with("--kinds=")).unwrap();
    assert!(kinds.ends_with(",UpgradePlan") && !kinds.contains("ClusterAgent"), "{kinds}");

    let manifests = render(json!({"customKinds": custom_kinds(), "kinds": ["Release", "Policy"]}));
    let expected = ["ingresses.sites.example.com", "policies.example.com", "releases.example.com"];
    assert_eq!(Vec::from_iter(granted(manifests.one("ClusterRole"))), expected);
}

#[test]
fn the_role_follows_from_the_examples_for_other_tools() {
    let kinds = |name| {
        let text = fs::read_to_string(example(name)).unwrap();
        serde_saphyr::from_str::<Value>(&text).unwrap()["kinds"].as_array().unwrap().clone()
    };
    let custom = TOOL_EXAMPLES.map(kinds).concat();
    let names = Vec::from_iter(custom.iter().map(|entry| &entry["kind"]));
    let manifests = render(json!({"customKinds": custom, "kinds": names}));
    let granted = granted(manifests.one("ClusterRole"));
    let expected = [
        "clusterresourceplacements.placement.kubernetes-fleet.io",
        "deployments.apps",
        "helmcharts.source.toolkit.fluxcd.io",
        "manifestworkreplicasets.work.open-cluster-management.io",
        "manifestworks.work.open-cluster-management.io",
        "nodes",
        "plans.upgrade.cattle.io",
        "policies.policy.open-cluster-management.io",
        "resourcebindings.work.karmada.io",
    ];
    assert_eq!(Vec::from_iter(granted), expected);
}

#[test]
fn events_are_granted_in_one_namespace_and_pods_only_on_request() {
    let manifests = render(json!({}));
    let role = manifests.one("Role");
    assert_eq!((&role["metadata"]["namespace"], granted(role)), (&json!("default"), ["events".to_owned()].into()));
    assert!(!manifests.text.contains("\"pods\"") && !manifests.text.contains("\"machineconfigs\""));
    assert!(render(json!({"systems": {"karpenter": false}})).all("Role").is_empty());

    let manifests = render(json!({"explainDrains": true}));
    let rules = manifests.one("ClusterRole")["rules"].as_array().unwrap();
    assert!(rules.contains(&json!({"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]})));
    assert!(manifests.arguments().contains(&"--explain-drains"));
}

#[test]
fn mistakes_in_the_values_are_refused() {
    let mistakes = [
        (json!({"replicas": 2}), "replicas"),
        (json!({"systems": {"karpentr": true}}), "karpentr"),
        (json!({"kinds": ["ClusterAgent"]}), "belongs to a system that is off"),
        (json!({"kinds": ["NodePool"], "namespaces": ["blue"]}), "needs a cluster-wide read"),
        (json!({"customKinds": [{"system": "acme", "group": "*", "kind": "Release"}]}), "group"),
        (json!({"webConfig": {"tls": true}}), "needs webConfig.existingSecret"),
        (json!({"serviceAccount": {"create": false}}), "set serviceAccount.name"),
        (json!({"prometheusRule": {"enabled": true, "alerts": {"Stalled": {}}}}), "there is no alert Stalled"),
        (json!({"prometheusRule": {"alerts": {"RolloutStalled": {"for": "5 min"}}}}), "5 min"),
    ];
    for (values, expected) in mistakes {
        let file = saved(&values);
        let output = helm_template(NAME).stdin(file.reopen().unwrap()).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && error.contains(expected), "{values}: {error}");
    }
}

#[test]
fn probes_and_scrapes_follow_the_web_configuration() {
    let with = |web| render(json!({"webConfig": web, "serviceMonitor": {"enabled": true}}));
    let tls = with(json!({"existingSecret": "web", "tls": true}));
    assert_eq!(
        tls.container()["readinessProbe"]["httpGet"],
        json!({"path": "/readyz", "port": "metrics", "scheme": "HTTPS"})
    );
    assert_eq!(tls.one("ServiceMonitor")["spec"]["endpoints"][0]["scheme"], "https");
    assert_eq!(tls.pod()["spec"]["volumes"][0]["secret"]["secretName"], "web");
    let folder = tls.container()["volumeMounts"][0]["mountPath"].as_str().unwrap();
    assert!(tls.arguments().contains(&&*format!("--web.config.file={folder}/web-config.yaml")));

    let mutual = with(json!({"existingSecret": "web", "tls": true, "clientCertificates": true}));
    for probe in ["livenessProbe", "readinessProbe"].map(|name| &mutual.container()[name]) {
        assert!(probe["tcpSocket"]["port"] == "metrics" && probe["httpGet"].is_null(), "{probe}");
    }
}

#[track_caller]
fn checked_rules(manifests: &Manifests) -> Value {
    let spec = &manifests.one("PrometheusRule")["spec"];
    run(program("promtool").args(["check", "rules"]).arg(saved(spec).path()), "");
    spec.clone()
}

#[test]
fn alerts_and_dashboards_are_those_that_people_without_helm_get() {
    let chosen = json!({
        "clusterLabel": "k8s_cluster", "labelAllowlist": ["example.com/onCall"],
        "grafanaUrl": "https://example.com/grafana/", "externalUrl": "https://rollouts.{cluster}.example.com",
    });
    let flags = [
        "--cluster-label=k8s_cluster",
        "--label-allowlist=example.com/onCall",
        "--grafana-url=https://example.com/grafana/",
        "--external-url=https://rollouts.{cluster}.example.com",
    ];
    for (values, flags) in [(json!({}), &[][..]), (chosen, &flags)] {
        let manifests =
            render(edit(&values, json!({"prometheusRule": {"enabled": true}, "dashboards": {"enabled": true}})));
        let folder = generate(flags);
        let read = |path| serde_saphyr::from_str::<Value>(&fs::read_to_string(path).unwrap()).unwrap();
        assert_eq!(checked_rules(&manifests), read(folder.path().join("alerts/rollouts.yaml")));
        assert!(!manifests.text.contains("_URL__") && !manifests.text.contains("_LABEL"));

        let files = fs::read_dir(folder.path().join("dashboards")).unwrap();
        let dashboards = BTreeSet::from_iter(files.map(|entry| read(entry.unwrap().path()).to_string()));
        let mut shipped = BTreeSet::new();
        for map in manifests.all("ConfigMap") {
            assert_eq!(map["metadata"]["labels"]["grafana_dashboard"], "1");
            let texts = map["data"].as_object().unwrap().values().map(|json| json.as_str().unwrap());
            shipped.extend(texts.map(|json| serde_json::from_str::<Value>(json).unwrap().to_string()));
        }
        assert!(shipped.len() == 4 && shipped == dashboards);
    }
}

#[test]
fn the_usual_values_of_prometheus_communitys_charts_work() {
    let manifests = render(json!({
        "namespaceOverride": "rollouts",
        "image": {"registry": "registry.example.com"},
        "global": {"imagePullSecrets": ["mirror"]},
        "revisionHistoryLimit": 0,
        "serviceMonitor": {"enabled": true, "namespace": "monitors", "honorLabels": true, "sampleLimit": 5000},
        "prometheusRule": {"enabled": true, "namespace": "rules"},
    }));
    let namespace = |kind| &manifests.one(kind)["metadata"]["namespace"];
    assert_eq!(["Deployment", "ServiceMonitor", "PrometheusRule"].map(namespace), ["rollouts", "monitors", "rules"]);
    assert_eq!(manifests.one("ClusterRoleBinding")["subjects"][0]["namespace"], "rollouts");
    assert!(!manifests.text.contains("\"monitoring\""), "{}", manifests.text);
    let monitor = &manifests.one("ServiceMonitor")["spec"];
    assert_eq!(monitor["namespaceSelector"]["matchNames"], json!(["rollouts"]));
    assert_eq!((&monitor["sampleLimit"], &monitor["endpoints"][0]["honorLabels"]), (&json!(5000), &json!(true)));
    assert_eq!(manifests.one("Deployment")["spec"]["revisionHistoryLimit"], 0);
    assert_eq!(manifests.pod()["spec"]["imagePullSecrets"], json!([{"name": "mirror"}]));
    assert_eq!(manifests.container()["image"], "registry.example.com/rollout-exporter:0.1.0");

    for (repository, expected) in [("ghcr.io/acme/exporter", "acme/exporter"), ("acme/exporter", "acme/exporter")] {
        let image = json!({"registry": "ignored.example.com", "repository": repository, "tag": "1"});
        let manifests = render(json!({"global": {"imageRegistry": "mirror:5000"}, "image": image}));
        assert_eq!(manifests.container()["image"], format!("mirror:5000/{expected}:1"));
    }
}

#[test]
fn each_alert_can_be_changed() {
    let alerts = json!({
        "RolloutHeldTooLong": {"enabled": false},
        "RolloutStalled": {"severity": "warning", "for": "10m"},
        "RolloutFailing": {"for": "5m", "labels": {"team": "apps"}, "annotations": {"owner": "apps"}},
        "RolloutTargetsNotReady": {"for": "1d2h"},
    });
    let settings = json!({
        "enabled": true, "alerts": alerts, "alertLabels": {"team": "sre"}, "runbookBaseUrl": "https://example.com/runbooks/",
    });
    let spec =
        checked_rules(&render(json!({"prometheusRule": settings, "labelAllowlist": ["example.com/onCall", "tier"]})));
    let rules = spec["groups"][0]["rules"].as_array().unwrap();
    let alert = |name: &str| rules.iter().find(|rule| rule["alert"] == name);
    assert_eq!(alert("RolloutHeldTooLong"), None);
    let stalled = alert("RolloutStalled").unwrap();
    assert_eq!((&stalled["for"], &stalled["labels"]), (&json!("10m"), &json!({"severity": "warning", "team": "sre"})));
    assert_eq!(stalled["annotations"]["runbook_url"], "https://example.com/runbooks/RolloutStalled.md");
    let failing = alert("RolloutFailing").unwrap();
    assert_eq!([&failing["labels"]["team"], &failing["annotations"]["owner"]], ["apps"; 2]);
    for (name, threshold) in [("RolloutFailing", ">= 300"), ("RolloutTargetsNotReady", ">= 93600")] {
        let rule = alert(name).unwrap();
        assert!(rule["for"].is_null() && rule["expr"].as_str().unwrap().contains(threshold), "{rule}");
    }
    assert!(spec.to_string().contains("label_example_com_on_call, label_tier"));
}
