//! What Grafana makes of the queries' results, by its own library. `tests/grafana/open.mjs` drives that.

use std::fs;

use axum::{Router, routing::get};
use rollout_exporter::{model::Time, systems::sveltos::PROFILES};
use serde_json::{Value, json};

use super::{NAMES, items, queries::scraping, text};
use crate::{
    alerts::generate,
    commands::fixtures::{fleet, rollout},
    harness::{StandIn, World, edit, minutes, program, project_path, run},
    sveltos::fixtures::{profile, spec},
};

const FLEET: &str = "/d/rollout-exporter-fleet";

/// Rollouts with and without a namespace that share tables, and names that look like numbers.
fn metrics() -> String {
    let mut world = World::new();
    world.now = Time::now().minus(minutes(2));
    let long_ago = world.ago(minutes(90));
    let finished = |status| rollout("1e3", &[("c1", status)], Time::now().minus(minutes(3)));
    let objects = [fleet(world.now), rollout("007", &[("c2", "Failed")], long_ago)].concat();
    world.engine.refresh(world.now);
    objects.iter().chain(&finished("Provisioning")).for_each(|(resource, object)| world.put(resource, object));
    let unserved = edit(&profile("0.10", &spec("1"), &["c1"]), json!({"metadata": {"namespace": "fleet"}}));
    world.put(&PROFILES, &unserved);
    world.advance(minutes(1));
    finished("Provisioned").iter().for_each(|(resource, object)| world.put(resource, object));
    world.metrics_text()
}

/// Each row of a table, as the cells under these headings.
fn rows(table: &Value, headings: &[&str]) -> Vec<String> {
    let column = |heading: &&str| items(&table["headings"]).position(|it| it == heading).expect(heading);
    let row = |row: &Value| Vec::from_iter(headings.iter().map(|it| text(&row["cells"][column(it)]))).join("|");
    let mut rows = Vec::from_iter(items(&table["rows"]).map(row));
    rows.sort();
    rows
}

#[test]
fn tables_say_what_is_so_and_every_link_leads_to_its_rollout() {
    let exporter = StandIn::serve(Router::new().route("/metrics", get(metrics())));
    let hubs = [
        json!({"k8s_cluster": "01", "job": "monitoring/exporter"}),
        json!({"k8s_cluster": "eu", "job": "monitoring/exporter"}),
    ];
    let prometheus = scraping(&hubs.map(|labels| (exporter.address.as_str(), labels)));
    let files = generate(&["--cluster-label=k8s_cluster"]);
    let read = |name| serde_json::from_slice(&fs::read(files.path().join(format!("dashboards/{name}.json"))).unwrap());
    let dashboards: [Value; 3] = NAMES.map(|name| read(name).unwrap());
    let one_hub = format!("{FLEET}?var-cluster=01");
    let addresses = [FLEET, &one_hub, "/d/rollout-exporter-exporter"];
    let input = json!({"prometheus": prometheus.url, "dashboards": dashboards, "addresses": addresses});
    let output = run(program("node").arg(project_path("tests/grafana/open.mjs")), &input.to_string());
    let pages: Value = serde_json::from_str(&output).unwrap();

    let page = &pages[&one_hub];
    assert_eq!(
        rows(&page["Needs attention"], &["rollout", "reason", "Phase", "Up to date", "k8s_cluster"]),
        ["007|DeploymentFailed|stalled|0.0%|01", "stuck|DeploymentFailed|stalled|50.0%|01"]
    );
    assert_eq!(
        rows(&page["Progress"], &["rollout", "rollout_namespace", "Phase"]),
        ["0.10|fleet|progressing", "007||stalled", "frozen||held", "moving||progressing", "stuck||stalled"]
    );
    assert_eq!(rows(&page["Complete"], &["rollout", "Targets", "Took"]), ["1e3|1|1 min", "done|2|-"]);
    assert_eq!(items(&page["Clusters"]["rows"]).next().unwrap()["cells"][0], "c2");
    assert!(rows(&page["Clusters"], &["target_cluster", "Blocks rollouts", "Failed"]).contains(&"c2|2|2".to_owned()));
    assert_eq!([&page["Starts"]["answers"], &page["Completions"]["answers"]], [1, 1]);

    let mut followed = 0;
    for (title, table) in pages[FLEET].as_object().unwrap() {
        for row in items(&table["rows"]) {
            for link in items(&row["links"]) {
                assert_eq!(table["headings"][0], "rollout", "{title}");
                assert!(text(link).ends_with(&format!("&var-rollout={}", text(&row["cells"][0]))), "{link}");
                assert_eq!(pages[text(link)]["Phase"]["answers"], 1, "{link} from {title} leads to nothing");
                followed += 1;
            }
        }
    }
    assert!(followed >= 18, "{followed}");
}
