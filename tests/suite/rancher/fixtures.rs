//! Objects of Rancher and Rancher Turtles.

use rollout_exporter::{
    model::{State, Time},
    systems::rancher::MANAGEMENT_CLUSTERS,
};
use serde_json::{Value, json};

use crate::harness::{World, edit};

pub const IMPORT_LABEL: &str = "cluster-api.cattle.io/rancher-auto-import";
pub const OLD_AGENT: &str = "rancher/rancher-agent:v2.14.3";
pub const NEW_AGENT: &str = "rancher/rancher-agent:v2.15.0";

pub const HEALTHY: &str = "Ready=True Connected=True AgentDeployed=True Provisioned=True";
pub const JOINING: &str = "Ready=False/Disconnected Connected=False Pending=Unknown Waiting=Unknown";
pub const OFFLINE: &str = "Ready=False/Disconnected Connected=False AgentDeployed=True";
pub const APPLY_FAILED: &str = "Ready=True Connected=True AgentDeployed=False/Error";

pub fn setting(default: &str) -> Value {
    json!({"metadata": {"name": "agent-image"}, "value": "", "default": default})
}

pub fn namespace(name: &str, mark: Option<&str>) -> Value {
    edit(&json!({"metadata": {"name": name}}), json!({"metadata": {"labels": {IMPORT_LABEL: mark}}}))
}

/// A Cluster API cluster in the namespace `team`, whose control plane came up at that time.
pub fn capi_cluster(name: &str, mark: Option<&str>, at: Time) -> Value {
    let available = json!({"type": "ControlPlaneAvailable", "status": "True", "reason": "Available", "message": "", "lastTransitionTime": at});
    let rest =
        json!({"metadata": {"namespace": "team"}, "spec": {"paused": false}, "status": {"conditions": [available]}});
    edit(&namespace(name, mark), rest)
}

/// The management cluster `c-<name>`, which Turtles made for [`capi_cluster`]. Each condition is written
/// `Type=Status` or `Type=Status/Reason`, and an empty image is that of a cluster that never joined.
pub fn downstream(name: &str, conditions: &str, image: &str, at: Time) -> Value {
    let condition = |text: &str| {
        let (kind, rest) = text.split_once('=').unwrap();
        let (status, reason) = rest.split_once('/').unwrap_or((rest, ""));
        json!({"type": kind, "status": status, "reason": reason, "lastUpdateTime": at})
    };
    let labels = json!({
        "cluster-api.cattle.io/owned": "",
        "cluster-api.cattle.io/capi-cluster-owner": name,
        "cluster-api.cattle.io/capi-cluster-owner-ns": "team",
    });
    json!({
        "metadata": {"name": format!("c-{name}"), "creationTimestamp": at, "generation": 812, "labels": labels},
        "spec": {"displayName": name, "fleetWorkspaceName": "fleet-default"},
        "status": {"agentImage": image, "conditions": conditions.split_whitespace().map(condition).collect::<Value>()},
    })
}

pub fn report(world: &mut World, name: &str, conditions: &str, image: &str) {
    world.put(&MANAGEMENT_CLUSTERS, &downstream(name, conditions, image, world.now));
}

/// One kind of Rancher's rollouts, with the name that these fixtures give it.
pub struct Subject(pub &'static str, pub &'static str);

pub const IMPORT: Subject = Subject("ClusterImport", "team");
pub const AGENT: Subject = Subject("ClusterAgent", "fleet-default");

impl Subject {
    /// The state, the reason, and whether it is up to date.
    #[track_caller]
    pub fn verdict(&self, world: &mut World, name: &str) -> (State, &'static str, bool) {
        let target = world.target(self.0, self.1, name);
        (target.state, target.reason, target.is_up_to_date())
    }

    pub fn exists(&self, world: &mut World) -> bool {
        world.find(self.0, self.1).is_some()
    }

    #[track_caller]
    pub fn expect_now(&self, world: &mut World, standing: &str) {
        assert_eq!(world.standing(self.0, self.1), standing);
    }

    /// Both as watched and to an exporter that has just started.
    #[track_caller]
    pub fn expect(&self, world: &mut World, standing: &str) {
        self.expect_now(world, standing);
        world.restart();
        self.expect_now(world, standing);
    }
}
