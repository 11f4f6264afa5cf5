//! What holds for any objects, in any order.

use rollout_exporter::systems::{
    caaph::{self, CHART_PROXIES, RELEASE_PROXIES},
    capi_cluster::CAPI_CLUSTERS,
};
use serde_json::json;

use super::fixtures::*;
use crate::harness::{World, edit, withstands_damage};

#[test]
fn damaged_objects_in_any_order_give_one_consistent_answer() {
    let now = World::start_time();
    let names = ["a", "b", "c", "d"];
    let chart = passed(&edit(&chart(now), json!({"spec": {"rolloutStepSize": "50%"}})), &names, "UpToDate", now);
    let [a, b, c, d] = names.map(|name| annotated(&deployed(&release(&chart, name, now), now), GENERATED_NAME));
    let twin = edit(&d, json!({"metadata": {"name": "twin"}}));
    let releases = [a, helm_says(&b, HELM_FAILED, "no", now), respecified(&c, json!({}), now), deleting(&d, now), twin];
    let mut objects = vec![(&CHART_PROXIES, chart)];
    objects.extend(names.map(|name| (&CAPI_CLUSTERS, cluster(name, now))));
    objects.extend(releases.map(|release| (&RELEASE_PROXIES, release)));
    withstands_damage(caaph::systems, &objects);
}
