//! The page as someone on call uses it, on a desktop and on a phone.

use std::{
    fs,
    sync::{Arc, Mutex},
};

use axum::response::{Html, IntoResponse, Redirect};
use rollout_exporter::systems::openshift::{CLUSTER_OPERATORS, CLUSTER_VERSIONS};

use super::*;
use crate::openshift::fixtures as openshift;

const WIDTHS: [u32; 2] = [1200, 360];
const ENTER: &str = "\u{e007}";
const FOCUSED: &str = "document.activeElement.innerText";

fn serve(dump: &Dump) -> Exporter {
    Exporter::start(&dump.flags().split(' ').collect::<Vec<_>>())
}

/// Each width gets a browser of its own, so that no history carries over.
fn at_each_width(steps: impl Fn(&Browser)) {
    for width in WIDTHS {
        let browser = Browser::start();
        browser.emulate(width, 700, "light");
        steps(&browser);
    }
}

/// Complete rollouts, named `r000` and so on.
fn many(count: usize) -> Dump {
    let each = (0..count).flat_map(|it| rollout(&format!("r{it:03}"), &[("c1", "Provisioned")], World::start_time()));
    Dump::of(&each.chain(clusters(&["c1"])).collect())
}

#[test]
fn focus_and_selected_text_stay_with_their_rollout() {
    let control_plane = ControlPlane::start();
    control_plane.install(&RESOURCES);
    put_all(&control_plane, &clusters(&["c1"]));
    let set = |name, status| put_all(&control_plane, &rollout(name, &[("c1", status)], Time::now()));
    let exporter = Exporter::watching(&control_plane, &[]);
    at_each_width(|browser| {
        ["alpha", "beta", "gamma"].into_iter().for_each(|name| set(name, "Provisioned"));
        browser.open(&exporter.url("/"));
        browser.expect(".name", &["alpha", "beta", "gamma"]);
        browser.expect(".badge", &["complete"; 3]);
        browser.evaluate("document.querySelectorAll('.name')[1].focus()");
        browser.evaluate("getSelection().selectAllChildren(document.querySelectorAll('.name')[1])");
        // First the others move past it, and then it moves past them.
        for (name, order) in [("gamma", ["gamma", "alpha", "beta"]), ("beta", ["beta", "gamma", "alpha"])] {
            set(name, "Failed");
            browser.expect(".name", &order);
            assert_eq!([browser.evaluate(FOCUSED), browser.evaluate("getSelection().toString()")], ["beta", "beta"]);
        }
    });
}

#[test]
fn the_place_the_filter_and_the_focus_are_kept() {
    let dump = many(230);
    let exporter = serve(&dump);
    at_each_width(|browser| {
        browser.open(&exporter.url("/"));
        browser.type_into("#filter", "sveltos");
        browser.type_into(".more a", ENTER);
        browser.expect_value(FOCUSED, "r200");

        browser.evaluate("document.querySelector('[href$=r100]').scrollIntoView({block: 'center'})");
        let place = browser.evaluate("scrollY");
        assert!(place.as_f64().unwrap() > 2000.0);
        let ways_back: [&dyn Fn(); 2] = [&|| browser.back(), &|| browser.click(".back")];
        for go_back in ways_back {
            browser.type_into("[href$=r100]", ENTER);
            browser.expect_value("document.activeElement.matches('h1') && document.activeElement.innerText", "r100");
            go_back();
            browser.expect_value("document.activeElement.matches('.name') && document.activeElement.innerText", "r100");
            assert_eq!(
                browser.evaluate("[scrollY, document.getElementById('filter').value]"),
                json!([place, "sveltos"])
            );
        }
        browser.evaluate("scrollTo(0, 1500)");
        browser.reload();
        browser.expect_value("scrollY", 1500);
        assert_eq!(browser.complaints(), json!([]));
    });
}

#[test]
fn scrolling_that_ends_just_after_a_click_does_not_misplace_the_focus() {
    let dump = many(230);
    let exporter = serve(&dump);
    at_each_width(|browser| {
        browser.open(&exporter.url("/"));
        browser.expect(".more a", &["Show more"]);
        browser.evaluate("[document.querySelector('.more a').click(), dispatchEvent(new Event('scrollend'))]");
        browser.expect_value(FOCUSED, "r200");
    });
}

#[test]
fn an_outage_is_in_view_with_the_age_of_the_data() {
    let dump = many(40);
    at_each_width(|browser| {
        for (fragment, title) in [("", "Rollouts"), ("kind=clusterprofile&name=r001", "r001")] {
            let exporter = serve(&dump);
            browser.open(&exporter.url(&format!("/#{fragment}")));
            browser.expect("h1", &[title]);
            browser.evaluate("scrollTo(0, 99999)");
            drop(exporter);
            browser.expect("#notice p", &["s old."]);
            let is_in_view = "(({top, bottom}) => top >= 0 && bottom <= innerHeight)(notice.getBoundingClientRect())";
            assert_eq!(
                browser.evaluate(&format!("[{is_in_view}, document.title]")),
                json!([true, "No answer · Rollouts"])
            );
        }
    });
}

#[test]
fn words_and_addresses_are_found_as_they_are_typed() {
    let dump = Dump::of_fleet();
    let exporter = serve(&dump);
    at_each_width(|browser| {
        let open = |fragment: &str| browser.open(&exporter.url(&format!("/#{fragment}")));
        for (word, row, chips) in [("failed", "stuck", ["all1", "stalled1"]), ("Paused", "frozen", ["all1", "held1"])] {
            open("");
            browser.expect(".chip:first-child", &["all6"]);
            browser.type_into("#filter", word);
            browser.expect(".name", &[row]);
            browser.expect(".chip", &chips);
        }
        open("only=Stalled");
        browser.expect(".name, .chip[aria-current=true]", &["stalled1", "stuck"]);
        open("name=frozen");
        browser.expect(".title", &["frozen held"]);
        open("name=web");
        browser.expect(".name", &["team-a/web", "team-b/web"]);
        open("name=nothing");
        browser.expect(".blank", &["No rollout is called nothing."]);
    });
}

#[test]
fn a_dump_says_what_it_is_and_what_it_lacks() {
    let at = World::start_time();
    let version = openshift::cluster_version(&[openshift::entry("Completed", "4.19.1", at)]);
    let dump =
        Dump::of(&vec![(&CLUSTER_VERSIONS, version), (&CLUSTER_OPERATORS, openshift::operator("etcd", "4.19.1", at))]);
    fs::File::open(dump.path()).unwrap().set_modified(at.timestamp().into()).unwrap();
    let exporter = Exporter::start(&["--from-file", dump.path()]);
    let lack = "The dump lacks machineconfigpools";
    at_each_width(|browser| {
        for (fragment, title) in [("", "Rollouts"), ("name=version", "version")] {
            browser.open(&exporter.url(&format!("/#{fragment}")));
            browser.expect("h1", &[title]);
            browser.expect(".banner", &[&format!("This is a dump, judged as of {at}"), lack]);
        }
    });
    for subject in ["", "clusterversion/version"] {
        let ran = crate::commands::invoke(&format!("status {subject} {}", dump.flags()));
        assert!(ran.stderr.contains(&format!("warning: {lack}")), "{ran:#?}");
    }
}

#[test]
fn a_proxy_that_wants_a_sign_in_is_recognised() {
    let dump = Dump::of_fleet();
    let (exporter, runtime) = (serve(&dump), Runtime::new().unwrap());
    let (upstream, answer) = (exporter.url(""), Arc::new(Mutex::new("pass")));
    let chosen = answer.clone();
    let proxy = async move |uri: Uri| match *chosen.lock().unwrap() {
        "401" => StatusCode::UNAUTHORIZED.into_response(),
        "page" => Html("<h1>Sign in</h1>").into_response(),
        "redirect" => Redirect::to("/sign-in").into_response(),
        "502" => (StatusCode::BAD_GATEWAY, Html("<h1>Bad gateway</h1>")).into_response(),
        _ => {
            let mut reply = tokio::task::block_in_place(|| get(&format!("{upstream}{uri}"), &[])).unwrap();
            reply.headers.remove("transfer-encoding");
            (reply.headers, reply.body).into_response()
        }
    };
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let page = format!("http://{}/", listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, Router::new().fallback(proxy)).into_future());
    at_each_width(|browser| {
        *answer.lock().unwrap() = "pass";
        browser.open(&page);
        browser.expect("h1", &["Rollouts"]);
        for wall in ["401", "page", "redirect"] {
            for (reply, words) in [("502", "does not answer"), (wall, "Sign in again")] {
                *answer.lock().unwrap() = reply;
                browser.expect("#notice p", &[words]);
            }
        }
    });
}

#[test]
fn one_clusters_rollouts_are_a_click_away() {
    let statuses = [("c1", "Provisioned"), ("edge", "Failed")];
    let [first, second] = ["first", "second"].map(|name| rollout(name, &statuses, World::start_time()));
    let dump = Dump::of(&[first, second, clusters(&["c1", "edge"])].concat());
    let exporter = serve(&dump);
    at_each_width(|browser| {
        browser.open(&exporter.url("/"));
        browser.expect("#summary .note", &["fleet/edge blocks 2 rollouts"]);
        browser.click("#clusters");
        browser.expect(ROWS, &["fleet/edge blocks 2 2 failed 0 / 2", "fleet/c1 2 updated 2 / 2"]);
        browser.click("tbody a");
        browser.expect("h1, .name, samp", &["fleet/edge", "first", QUOTA, "second", QUOTA]);
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth > innerWidth"), false);
        assert_eq!(browser.complaints(), json!([]));
    });
}
