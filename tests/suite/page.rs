//! The status page in Chromium.

pub mod browser;
mod incident;

use std::path::PathBuf;

use axum::{
    Router,
    http::{StatusCode, Uri},
};
use rollout_exporter::{model::Time, systems::sveltos::SUMMARIES};
use serde_json::json;
use tokio::runtime::Runtime;

use self::browser::Browser;
use crate::{
    commands::fixtures::{Dump, MARKUP, QUOTA, clusters, fleet, hostile, put_all, rollout},
    harness::{ControlPlane, Exporter, World, get},
    sveltos::fixtures::RESOURCES,
};

const ROWS: &str = "tbody tr";
const PREFIX: &str = "/tools/rollouts";

#[test]
fn a_user_filters_opens_a_rollout_and_sees_it_change() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    put_all(&control_plane, &fleet(Time::now()));
    let exporter = Exporter::watching(&control_plane, &[]);
    let browser = Browser::start();
    browser.open(&exporter.url("/"));
    browser.expect(ROWS, &["stuck", "moving", "frozen", "team-a/web", "team-b/web", "done"]);
    browser.expect(".banner", &[]);

    browser.click(".chip[href*=empty]");
    browser.expect(ROWS, &["team-a/web", "team-b/web"]);
    browser.click("tbody tr:last-child a");
    browser.expect(".title", &["team-b/web empty"]);
    browser.click(".back");
    browser.expect(".chip[aria-current=true]", &["empty2"]);
    browser.click(".chip");
    browser.expect(".chip[aria-current=true]", &["all6"]);
    browser.type_into("#filter", "STU sveltos");
    browser.expect(ROWS, &["stuck ClusterProfile · sveltos progressing 1 updated 1 failed 1 cluster"]);

    browser.click("tbody a");
    browser.expect(ROWS, &[QUOTA, "fleet/c1 SveltosCluster updated"]);
    browser.type_into("#filter", "c2");
    put_all(&control_plane, &rollout("stuck", &[("c1", "Provisioned"), ("c2", "Provisioned")], Time::now()));
    browser.expect(ROWS, &["fleet/c2 SveltosCluster updated"]);
    browser.expect(".title", &["stuck complete"]);
    assert_eq!(browser.evaluate("document.activeElement.id"), "filter");
    browser.back();
    browser.expect(ROWS, &["complete 2 updated 2 / 2"]);
    assert_eq!(browser.complaints(), json!([]));

    control_plane.uninstall(&SUMMARIES);
    browser.expect(".banner", &["cannot see everything. The cluster does not serve clustersummaries"]);
    browser.expect(ROWS, &["unknown 2 unknown cannot read clustersummaries.config.projectsveltos.io ? / 2"]);
    drop(exporter);
    browser.expect(".banner", &["The exporter does not answer", "cannot see everything"]);
}

/// Serves the exporter under [`PREFIX`] and nothing else, as an ingress would. Returns its origin.
fn proxy(runtime: &Runtime, exporter: &Exporter) -> String {
    let upstream = exporter.url("");
    let forward = async move |uri: Uri| {
        let url = format!("{upstream}{}", uri.to_string().strip_prefix(PREFIX).ok_or(StatusCode::NOT_FOUND)?);
        let mut reply = tokio::task::block_in_place(|| get(&url, &[])).map_err(|_| StatusCode::BAD_GATEWAY)?;
        reply.headers.remove("transfer-encoding");
        Ok::<_, StatusCode>((StatusCode::from_u16(reply.status).unwrap(), reply.headers, reply.body))
    };
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let origin = format!("http://{}", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, Router::new().fallback(forward)).into_future());
    origin
}

#[test]
fn behind_a_prefix_it_shows_markup_as_text_and_copes_with_5000_targets() {
    let now = World::start_time();
    let names: Vec<_> = (0..5000).map(|number| format!("c{number:04}")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    let statuses: Vec<_> =
        names.iter().map(|name| (*name, if *name == "c4000" { "Failed" } else { "Provisioned" })).collect();
    let dump = Dump::of(&[hostile(now), clusters(&names), rollout("large", &statuses, now)].concat());
    let exporter = Exporter::start(&dump.flags().split(' ').collect::<Vec<_>>());
    let policy = exporter.get("/").headers["content-security-policy"].to_str().unwrap().to_owned();
    assert!(policy.starts_with("default-src 'none';") && !policy.contains("unsafe"), "{policy}");
    let runtime = Runtime::new().unwrap();
    let page = proxy(&runtime, &exporter) + PREFIX;
    let browser = Browser::start();
    let plain = format!("{MARKUP} [2J 31m !");
    for url in [format!("{page}/"), page.clone()] {
        browser.open(&url);
        browser.expect(ROWS, &[&plain, "4,999 / 5,000"]);
        assert_eq!(browser.evaluate("document.getElementById('metrics').href"), format!("{page}/metrics"));
    }
    browser.click("tbody a");
    browser.expect("h1, .targets .name, samp", &[&plain, &plain, &plain]);
    browser.expect("img", &[]);

    browser.open(&format!("{page}#kind=ClusterProfile&name=large"));
    browser.expect(".more", &["The worst 200 of 5,000"]);
    browser.expect("tbody tr:first-child", &["c4000 SveltosCluster failed"]);
    browser.click(".more a");
    browser.expect(ROWS, &["SveltosCluster"; 400]);
    browser.type_into("#filter", "c4999");
    browser.expect(ROWS, &["c4999"]);
    assert_eq!(browser.complaints(), json!([]));

    browser.open(&format!("{page}#kind=ClusterProfile&name=larg"));
    browser.expect(".blank", &["did you mean large?"]);
}

/// Leaves a screenshot of each view in `target/tmp`.
#[test]
fn the_demo_fits_wide_and_narrow_in_light_and_dark() {
    let exporter = Exporter::start(&["--demo"]).ready();
    let browser = Browser::start();
    for (view, fragment, title) in
        [("list", "", "Rollouts"), ("targets", "kind=ClusterProfile&name=cert-manager", "cert-manager")]
    {
        browser.open(&exporter.url(&format!("/#{fragment}")));
        browser.expect("h1", &[title]);
        for width in [1200, 360] {
            let backgrounds = ["light", "dark"].map(|scheme| {
                browser.emulate(width, 800, scheme);
                browser.emulate(width, browser.evaluate("document.body.offsetHeight").as_u64().unwrap(), scheme);
                let overflow = browser.evaluate("document.documentElement.scrollWidth - innerWidth");
                assert!(overflow.as_i64().unwrap() <= 0, "{view} is {overflow} too wide at {width}");
                let file = PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("page-{view}-{width}-{scheme}.png"));
                browser.save_screenshot(&file);
                browser.evaluate("getComputedStyle(document.body).backgroundColor")
            });
            assert_ne!(backgrounds[0], backgrounds[1]);
        }
    }
    browser.open(&exporter.url("/#kind=MachineConfigPool&name=master"));
    browser.expect(".note", &["Only counters are available"]);
    browser.expect(ROWS, &[]);
    assert_eq!(browser.complaints(), json!([]));
}

#[test]
fn the_cause_and_the_whole_of_a_long_message_are_shown() {
    let now = World::start_time();
    let message = format!("{}: no such chart", "wrapped ".repeat(300));
    let mut objects = [clusters(&["c1"]), rollout("web", &[("c1", "Failed")], now)].concat();
    objects.last_mut().unwrap().1["status"]["featureSummaries"][0]["failureMessage"] = message.clone().into();
    let dump = Dump::of(&objects);
    let exporter = Exporter::start(&dump.flags().split(' ').collect::<Vec<_>>());
    let browser = Browser::start();
    browser.open(&exporter.url("/"));
    browser.expect(ROWS, &["1 cluster failed to deploy"]);
    browser.click("tbody a");
    browser.expect(".title", &["web"]);
    let page = browser.evaluate("document.body.textContent");
    assert!(
        [&message, "1 cluster failed to deploy"].iter().all(|text| page.as_str().unwrap().contains(text)),
        "{page}"
    );
}
