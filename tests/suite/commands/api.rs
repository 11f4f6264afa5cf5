use std::collections::BTreeSet;

use rollout_exporter::model::{State, Time};
use serde_json::{Value, json};

use super::{
    fixtures::{Dump, fleet, put_all},
    invoke,
};
use crate::{
    harness::{ControlPlane, Exporter, Samples, agent, assert_current, free_port, send},
    sveltos::fixtures::RESOURCES,
};

const LIST: &str = "/api/v1/rollouts";

/// An exporter whose every reply is held against its own description.
struct Described {
    exporter: Exporter,
    description: Value,
}

impl Described {
    fn new(exporter: Exporter) -> Self {
        Self { description: exporter.get("/api/v1/openapi.json").json(), exporter }
    }

    fn of(dump: &Dump) -> Self {
        Self::new(Exporter::start(&dump.flags().split(' ').collect::<Vec<_>>()))
    }

    fn validate(&self, route: &str, status: u16, body: &Value) -> Result<(), String> {
        let mut document = self.description.clone();
        // Clients are told to expect new fields, but none may be served without being described.
        for schema in document["components"]["schemas"].as_object_mut().unwrap().values_mut() {
            schema["additionalProperties"] = false.into();
        }
        let reply = &document["paths"][route]["get"]["responses"][status.to_string()];
        let reference = reply["content"]["application/json"]["schema"]["$ref"].as_str().ok_or("no such reply")?;
        let location = format!("urn:openapi{reference}");
        let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
        compiler.enable_format_assertions();
        compiler.add_resource("urn:openapi", document).unwrap();
        let schema = compiler.compile(&location, &mut schemas).unwrap();
        schemas.validate(body, schema).map_err(|error| format!("{error:#}"))
    }

    /// `rest` follows the route of the list.
    #[track_caller]
    fn get(&self, rest: &str, status: u16) -> Value {
        let reply = self.exporter.get(&format!("{LIST}{rest}"));
        assert_eq!(reply.status, status, "{rest}: {}", reply.text());
        assert_eq!(reply.headers["content-type"], "application/json");
        let route = if rest.starts_with('/') { format!("{LIST}/{{kind}}/{{name}}") } else { LIST.to_owned() };
        assert_eq!(self.validate(&route, status, &reply.json()), Ok(()), "{rest}");
        reply.json()
    }

    fn detail(&self, rollout: &Value) -> Value {
        let [kind, name, namespace] = ["kind", "name", "namespace"].map(|field| text(&rollout[field]));
        self.get(&format!("/{kind}/{name}?namespace={namespace}"), 200)
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn rollouts(list: &Value) -> &[Value] {
    list["rollouts"].as_array().unwrap()
}

#[test]
fn the_description_holds_for_every_kind_in_the_demo() {
    let api = Described::new(Exporter::start(&["--demo"]).ready());
    assert_current("docs/openapi.json", &format!("{:#}\n", api.description));
    let list = api.get("", 200);
    assert!(rollouts(&list).len() >= 3);
    for rollout in rollouts(&list) {
        api.detail(rollout);
    }
    for (field, wrong) in
        [("phase", json!("done")), ("total", json!(null)), ("startedAt", json!("now")), ("new", json!(1))]
    {
        let mut spoilt = list.clone();
        spoilt["rollouts"][0][field] = wrong;
        assert!(api.validate(LIST, 200, &spoilt).is_err(), "{field}");
    }
}

#[test]
fn filters_narrow_the_list() {
    let dump = Dump::of_fleet();
    let api = Described::of(&dump);
    for (query, expected) in [
        ("?system=sveltos&phase=", "stuck moving frozen web web done"),
        ("?phase=stalled", "stuck"),
        ("?phase=held,stalled&phase=complete", "stuck frozen done"),
        ("?namespace=team-a", "web"),
        ("?kind=profiles", "web web"),
        ("?namespace=team-a&phase=stalled", ""),
    ] {
        let list = api.get(query, 200);
        let names: Vec<_> = rollouts(&list).iter().map(|rollout| text(&rollout["name"])).collect();
        assert_eq!(names.join(" "), expected, "{query}");
    }
}

#[test]
fn errors_are_json() {
    let dump = Dump::of_fleet();
    let api = Described::of(&dump);
    for (rest, status, reason, words) in [
        ("?phase=staled", 400, "BadRequest", "did you mean stalled?"),
        ("?system=svelto", 400, "BadRequest", "did you mean sveltos?"),
        ("?kind=pod", 400, "BadRequest", "unknown kind"),
        ("?phases=held", 400, "BadRequest", "did you mean phase?"),
        ("/profile/web", 400, "Ambiguous", "team-a, team-b"),
        ("/profile/web?namespace=team-a,team-b", 400, "BadRequest", "at most one"),
        ("/profile/%ff", 400, "BadRequest", "UTF-8"),
        ("/profile/web?namespace=other", 404, "NotFound", "did you mean Profile/team-a/web?"),
        ("/clusterprofile/stuk", 404, "NotFound", "did you mean stuck?"),
        ("/pod/web", 404, "NotFound", "unknown kind"),
        ("/profile", 404, "NotFound", "no such route"),
    ] {
        let error = api.get(rest, status);
        assert!(error["reason"] == reason && text(&error["message"]).contains(words), "{rest}: {error}");
    }
    let refused = send(&agent(None), http::Request::post(api.exporter.url(LIST)).body("").unwrap()).unwrap();
    assert_eq!((refused.status, &refused.json()["reason"]), (405, &json!("MethodNotAllowed")));
}

#[track_caller]
fn assert_metrics_agree(list: &Value, samples: &Samples) {
    assert_eq!(samples.matching("fleet_rollout_phase", &[("phase", "held")]).len(), rollouts(list).len());
    for rollout in rollouts(list) {
        let names = [("system", "system"), ("kind", "kind"), ("rollout_namespace", "namespace"), ("rollout", "name")];
        let labels = names.map(|(label, field)| (label, text(&rollout[field])));
        assert_eq!(samples.active("fleet_rollout_phase", &labels, "phase"), rollout["phase"].as_str());
        for state in State::ALL.map(State::as_str) {
            let count = samples.value("fleet_rollout_targets", &[&labels[..], &[("state", state)]].concat());
            assert_eq!(count, rollout["states"][state].as_f64(), "{state} of {rollout}");
        }
        for (metric, field) in [
            ("targets_up_to_date", "upToDate"),
            ("generation", "generation"),
            ("observed_generation", "observedGeneration"),
            ("generation_lag", "generationLag"),
            ("max_concurrent", "maxConcurrent"),
            ("progress_deadline_seconds", "progressDeadlineSeconds"),
            ("start_timestamp_seconds", "startedAt"),
            ("last_progress_timestamp_seconds", "lastProgressAt"),
        ] {
            let time = rollout[field].as_str().map(|time| time.parse::<Time>().unwrap().unix() as f64);
            let value = samples.value(&format!("fleet_rollout_{metric}"), &labels);
            assert_eq!(value, time.or(rollout[field].as_f64()), "{field} of {rollout}");
        }
    }
}

#[test]
fn status_the_api_and_the_metrics_agree_on_a_dump() {
    let dump = Dump::of_fleet();
    let api = Described::of(&dump);
    let list = api.get("", 200);
    assert_eq!(invoke(&format!("status -o json {}", dump.flags())).json(), list);
    assert_metrics_agree(&list, &api.exporter.scrape());
    for rollout in rollouts(&list) {
        let subject = ["kind", "namespace", "name"].map(|field| text(&rollout[field])).join("/").replace("//", "/");
        let detail = api.detail(rollout);
        assert_eq!(invoke(&format!("status {subject} -o json {}", dump.flags())).json(), detail);
        assert_eq!(detail["rollout"], *rollout);
        assert_eq!(detail["targets"].as_array().unwrap().len(), rollout["total"]);
    }
}

#[test]
fn status_the_api_and_the_metrics_agree_on_a_cluster_and_on_what_they_cannot_see() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    put_all(&control_plane, &fleet(Time::now()));
    let api = Described::new(Exporter::watching(&control_plane, &[]));
    let list = api.get("", 200);
    assert_eq!((rollouts(&list).len(), &list["blindSpots"]), (6, &json!([])));
    assert_metrics_agree(&list, &api.exporter.scrape());
    let status = invoke(&format!("status -o json --kubeconfig {}", control_plane.kubeconfig().display())).json();
    assert_eq!(status["rollouts"], list["rollouts"]);

    let refused = control_plane.kubeconfig_for(&control_plane.url(), json!({"token": "reader"}));
    let unreachable = control_plane.kubeconfig_for(&format!("https://127.0.0.1:{}", free_port()), json!({}));
    let refused = Exporter::with_kubeconfig(&refused, &[]).ready();
    for (exporter, status) in [(refused, "forbidden"), (Exporter::with_kubeconfig(&unreachable, &[]), "syncing")] {
        let api = Described::new(exporter);
        let list = api.get("", 200);
        let statuses: BTreeSet<_> =
            list["blindSpots"].as_array().unwrap().iter().map(|spot| text(&spot["status"])).collect();
        assert_eq!(statuses, [status].into());
        assert_eq!(api.get("/clusterprofile/done", 503)["reason"], "Unavailable");
    }
}
