//! Three hubs that `k8s_cluster` tells apart, through a stall, restarts, outages and a recovery, on each ruler.
//! The exporters are engines whose clocks the test moves, so that the stall is one that no object dates.

use std::sync::Arc;

use axum::{Router, http::StatusCode, routing::get};
use parking_lot::Mutex;
use rollout_exporter::{engine::Health, model::Time, systems::fleet::BUNDLES};
use serde_json::{Value, json};

use super::{
    alertmanager::Alertmanager,
    generate, hurried,
    rulers::{Ruler, Stack},
};
use crate::{
    fleet::fixtures::bundle,
    harness::{Prometheus, StandIn, World, eventually, minutes},
};

struct Replica {
    world: World,
    served: Arc<Mutex<Option<String>>>,
    server: StandIn,
}

impl Replica {
    fn new(ready: u32, total: u32) -> Self {
        let served = Arc::new(Mutex::new(None));
        let text = served.clone();
        let metrics = get(async move || text.lock().clone().ok_or(StatusCode::SERVICE_UNAVAILABLE));
        let server = StandIn::serve(Router::new().route("/metrics", metrics));
        let mut replica = Self { world: World::new(), served, server };
        replica.then(|world| reach(world, ready, total));
        replica
    }

    fn then(&mut self, change: impl FnOnce(&mut World)) {
        change(&mut self.world);
        *self.served.lock() = Some(self.world.metrics_text());
    }

    fn stop(&self) {
        *self.served.lock() = None;
    }
}

fn reach(world: &mut World, ready: u32, total: u32) {
    let behind = total - ready;
    world.put(&BUNDLES, &bundle("shop", 2, json!({"ready": ready, "waitApplied": behind}), behind.into()));
}

/// What the webhook has been told of one alert.
fn told(alertmanager: &Alertmanager, alert: &str, hub: &str) -> Vec<Value> {
    let alerts = alertmanager.notifications().into_iter().flat_map(|it| it["alerts"].as_array().unwrap().clone());
    alerts.filter(|it| it["labels"]["alertname"] == alert && it["labels"]["k8s_cluster"] == hub).collect()
}

fn a_page_lasts_exactly_as_long_as_the_stall(ruler: Ruler) {
    let files = generate(&["--cluster-label=k8s_cluster", "--grafana-url=https://grafana.example.com/"]);
    let alertmanager = Alertmanager::start_with(&files.path().join("alerts/alertmanager.example.yaml"));
    let [mut a, mut b, us, ap] = [(10, 12), (10, 12), (200, 200), (5, 5)].map(|(ready, all)| Replica::new(ready, all));
    let targets = [(&a, "eu"), (&b, "eu"), (&us, "us"), (&ap, "ap")]
        .map(|(replica, hub)| json!({"targets": [replica.server.address], "labels": {"k8s_cluster": hub}}));
    let mut config = Prometheus::config(&[]);
    config["scrape_configs"][0]["static_configs"] = json!(targets);
    let rules = hurried(&std::fs::read_to_string(files.path().join("alerts/rollouts.yaml")).unwrap());
    let stack = Stack::start(ruler, config, rules.path(), &alertmanager);
    let store = &stack.store;
    let first = |alert, hub| eventually(alert, || told(&alertmanager, alert, hub).first().cloned().ok_or("nothing"));
    let still_pages_with = |series: &str, count: f64| {
        store.expect(&format!("count({series}) or vector(0)"), &[count]);
        let later = Time::now().unix() + 6;
        let firing = "ALERTS{alertname='RolloutStalled', alertstate='firing'}";
        store.expect(&format!("count(timestamp({firing}) > {later})"), &[1.0]);
        assert_eq!(told(&alertmanager, "RolloutStalled", "eu").len(), 1, "{:#?}", alertmanager.notifications());
    };
    store.expect("count(rollout_exporter_build_info)", &[4.0]);

    ap.stop();
    [&mut a, &mut b].into_iter().for_each(|replica| replica.then(|world| world.advance(minutes(31))));
    let page = first("RolloutStalled", "eu");
    let text = |name: &str| page["annotations"][name].as_str().unwrap();
    assert_eq!(text("summary"), "Bundle fleet-default/shop in eu has stalled.");
    assert!(text("description").starts_with("10 of 12 targets up to date, 2 updating. No progress for"), "{page}");
    assert!(text("description").contains("Cause: TargetsUpdating. First, "), "{page}");
    assert_eq!(text("runbook_url"), "https://grafana.example.com/d/rollout-exporter-runbooks?viewPanel=1");
    assert!(text("dashboard_url").contains("-rollout?var-cluster=eu&var-job=rollout-exporter&"), "{page}");
    assert_eq!(first("RolloutExporterDown", "ap")["annotations"]["summary"], "rollout-exporter in ap is down.");

    let progressing = "fleet_rollout_phase{phase='progressing'} == 1";
    a.then(World::restart);
    still_pages_with(progressing, 1.0);
    b.then(World::restart);
    still_pages_with(progressing, 2.0);

    b.then(|world| world.set_health(&BUNDLES, Health::Stale));
    still_pages_with(progressing, 1.0);
    b.then(|world| {
        world.advance(minutes(10));
        world.relist();
    });
    still_pages_with(progressing, 2.0);

    [&a, &b].into_iter().for_each(Replica::stop);
    first("RolloutExporterDown", "eu");
    still_pages_with(progressing, 0.0);
    a.then(World::restart);
    still_pages_with(progressing, 1.0);

    a.then(|world| reach(world, 11, 12));
    store.expect("count(ALERTS{k8s_cluster='eu'}) or vector(0)", &[0.0]);
    let statuses = || Vec::from_iter(told(&alertmanager, "RolloutStalled", "eu").iter().map(|it| it["status"].clone()));
    eventually("the page to end", || if statuses() == ["firing", "resolved"] { Ok(()) } else { Err(statuses()) });
    assert_eq!(["us", "ap"].map(|hub| told(&alertmanager, "RolloutStalled", hub).len()), [0, 0]);
}

#[test]
fn on_prometheus() {
    a_page_lasts_exactly_as_long_as_the_stall(Ruler::Prometheus);
}

#[test]
fn on_vmalert_over_victoria_metrics() {
    a_page_lasts_exactly_as_long_as_the_stall(Ruler::VmalertOverVictoriaMetrics);
}

#[test]
fn on_vmalert_writing_to_prometheus() {
    a_page_lasts_exactly_as_long_as_the_stall(Ruler::VmalertWritingToPrometheus);
}
