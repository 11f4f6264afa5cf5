//! Fleets in which one change could reach every rollout. What it costs must grow no faster than the fleet.

use rollout_exporter::{
    engine::{Engine, Selection, Settings},
    model::{Resource, Time},
    systems::{self, caaph, capi_cluster::CAPI_CLUSTERS, sveltos},
    wire::Raw,
};
use serde_json::{Value, json};

/// Its name, the smaller of its two sizes, and how to build it.
pub type Shape = (&'static str, usize, fn(usize) -> Join);

pub const SHAPES: [Shape; 2] = [
    ("A label edit, with 5 HelmChartProxies a cluster", 200, charts),
    ("An edit at the root of a dependsOn chain", 50, chain),
];

pub struct Join {
    pub engine: Engine,
    /// Two states of one object.
    edits: (&'static Resource, [Value; 2]),
}

impl Join {
    fn new(objects: impl Iterator<Item = (&'static Resource, Value)>, edits: (&'static Resource, [Value; 2])) -> Self {
        let systems = systems::built_in();
        let selection = Selection::everything(&systems);
        let engine = Engine::new(systems, selection, Settings::default(), Time::MIN);
        let mut join = Self { engine, edits };
        objects.for_each(|(resource, object)| join.put(resource, &object));
        for feed in join.engine.feeds() {
            join.engine.set_health(feed.id, rollout_exporter::engine::Health::Synced, Time::MIN);
        }
        join.edit();
        join
    }

    fn put(&mut self, resource: &Resource, object: &Value) {
        let feed = self.engine.feeds().iter().find(|feed| feed.resource == resource).unwrap().id;
        self.engine.apply(feed, Raw { json: object.to_string().as_bytes(), version: "" }, Time::MIN);
    }

    /// Makes one change, and judges all that it reaches.
    pub fn edit(&mut self) {
        self.edits.1.reverse();
        self.put(self.edits.0, &self.edits.1[0].clone());
        self.engine.refresh(Time::MIN);
    }
}

fn charts(clusters: usize) -> Join {
    let cluster = |index, team| {
        let labels = json!({"env": "prod", "site": format!("c{index}"), "team": team});
        json!({"metadata": {"name": format!("c{index}"), "namespace": "fleet", "labels": labels}})
    };
    let chart = |index: usize| {
        let selector = json!({"matchLabels": {"env": "prod", "site": format!("c{}", index / 5)}});
        json!({"metadata": {"name": format!("h{index}"), "namespace": "fleet"}, "spec": {"clusterSelector": selector}})
    };
    let charts = (0..clusters * 5).map(|index| (&caaph::CHART_PROXIES, chart(index)));
    let objects = (0..clusters).map(|index| (&CAPI_CLUSTERS, cluster(index, "a"))).chain(charts);
    Join::new(objects, (&CAPI_CLUSTERS, [cluster(0, "a"), cluster(0, "b")]))
}

/// Each profile waits for the one before it, on ten clusters.
fn chain(profiles: usize) -> Join {
    let clusters = || (0..10).map(|index| format!("c{index}"));
    let spec =
        |index: usize| json!({"dependsOn": [format!("p{}", index.wrapping_sub(1))], "policyRefs": [{"name": "a"}]});
    let profile = |index, generation| {
        let matching: Value =
            clusters().map(|it| json!({"kind": "SveltosCluster", "namespace": "fleet", "name": it})).collect();
        let metadata = json!({"name": format!("p{index}"), "generation": generation});
        json!({"metadata": metadata, "spec": spec(index), "status": {"matchingClusters": matching}})
    };
    let summary = |index, cluster: String| {
        let owner = json!({"kind": "ClusterProfile", "name": format!("p{index}")});
        json!({
            "metadata": {"name": format!("p{index}-{cluster}"), "namespace": "fleet", "ownerReferences": [owner]},
            "spec": {"clusterType": "Sveltos", "clusterNamespace": "fleet", "clusterName": cluster, "clusterProfileSpec": spec(index)},
            "status": {"dependencies": "it is not fully deployed yet"},
        })
    };
    let ready = |name| json!({"metadata": {"name": name, "namespace": "fleet"}, "status": {"ready": true}});
    let objects = (clusters().map(|name| (&sveltos::SVELTOS_CLUSTERS, ready(name))))
        .chain((0..profiles).map(|index| (&sveltos::CLUSTER_PROFILES, profile(index, 1))))
        .chain((0..profiles).flat_map(|index| clusters().map(move |it| (&sveltos::SUMMARIES, summary(index, it)))));
    Join::new(objects, (&sveltos::CLUSTER_PROFILES, [profile(0, 1), profile(0, 2)]))
}
