//! Every `fleet_rollout_*` series at every step, against the files in `golden/`.

use std::{collections::BTreeMap, fmt::Write};

use super::{
    SYSTEMS,
    player::Player,
    scripts,
    timeline::{Script, Step, Subject},
};
use crate::harness::{Samples, assert_current, program, run};

const INTRODUCTION: &str = "\
# Generated. Rewrite it with: UPDATE_GENERATED=1 tests/run timelines
# Each step lists the series that came (+), went (-) or changed (~) since the step before.
# `fresh` is how an exporter that starts at that step differs, and `bare` how it differs again without managedFields.
# Left out are the prefix fleet_rollout_ and the labels in the heading. Timestamps are shown as month-day and time.
";

/// The whole of `/metrics` at one expectation, from each exporter.
struct Scrape {
    title: &'static str,
    standing: &'static str,
    time: String,
    running: String,
    fresh: String,
    bare: String,
}

fn scrapes(script: &Script) -> Vec<Scrape> {
    let timeline = script.timeline(None);
    let (mut running, steps) = Player::start(&timeline, true);
    let mut others = [true, false].map(|has_managed_fields| Player::start(&timeline, has_managed_fields).0);
    let mut scrapes = Vec::new();
    for step in steps {
        running.play(step);
        others.iter_mut().for_each(|other| other.follow(step));
        if let Step::Expect { title, standing } = *step {
            let [fresh, bare] = others.each_mut().map(|other| {
                other.world.restart();
                other.world.metrics_text()
            });
            let time = shown_time(&running.world.now.to_string());
            scrapes.push(Scrape { title, standing, time, running: running.world.metrics_text(), fresh, bare });
        }
    }
    scrapes
}

fn shown_time(rfc3339: &str) -> String {
    rfc3339.trim_start_matches("2026-").to_owned()
}

fn own_labels(subject: Subject, text: &str) -> String {
    let (namespace, name) = subject.rollout.split_once('/').unwrap_or(("", subject.rollout));
    let labels = format!("kind=\"{}\",rollout_namespace=\"{namespace}\",rollout=\"{name}\"", subject.kind);
    let through_labels = &text[..text.find(&labels).expect("the rollout has series") + labels.len()];
    through_labels.rsplit('{').next().unwrap().to_owned()
}

fn series(text: &str, own_labels: &str) -> BTreeMap<String, String> {
    let shortened = |line: &str| {
        let (series, value) = line.rsplit_once(' ').unwrap();
        let value = match series.contains("_timestamp_seconds{") {
            true => shown_time(&jiff::Timestamp::from_second(value.parse().unwrap()).unwrap().to_string()),
            false => value.to_owned(),
        };
        (series.replace(own_labels, "").replace("{,", "{").replace("{}", "").replace(",}", "}"), value)
    };
    text.lines().filter_map(|line| line.strip_prefix("fleet_rollout_")).map(shortened).collect()
}

fn write_changes(page: &mut String, prefix: &str, old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) {
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        writeln!(page, "{prefix}- {name}").unwrap();
    }
    for (name, value) in new.iter().filter(|(name, value)| old.get(*name) != Some(value)) {
        writeln!(page, "{prefix}{} {name} {value}", if old.contains_key(name) { '~' } else { '+' }).unwrap();
    }
}

#[test]
fn each_step_has_the_standing_that_its_timeline_states() {
    let mut wrong = Vec::new();
    for script in scripts() {
        for Scrape { title, standing, running, .. } in scrapes(script) {
            let found = Samples::parse(&running).standing(script.0.kind, script.0.rollout);
            if found.as_ref().is_none_or(|found| *found != standing) {
                wrong.push(format!("{}, at {title:?}: expected {standing:?}, found {found:?}", script.name()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_step_has_its_golden_series() {
    for (system, scripts) in SYSTEMS {
        let mut page = INTRODUCTION.to_owned();
        for script in scripts {
            let scrapes = scrapes(script);
            let labels = own_labels(script.0, &scrapes[0].running);
            writeln!(page, "\n\n==== {}\n==== {{{labels}}}", script.name()).unwrap();
            let mut previous = BTreeMap::new();
            for Scrape { title, standing, time, running, fresh, bare } in scrapes {
                let [running, fresh, bare] = [running, fresh, bare].map(|text| series(&text, &labels));
                writeln!(page, "\n{time} {title} => {standing}").unwrap();
                write_changes(&mut page, "  ", &previous, &running);
                // No exporter can start during an outage.
                if !standing.starts_with("unknown ?") {
                    write_changes(&mut page, "      fresh ", &running, &fresh);
                    write_changes(&mut page, "      bare  ", &fresh, &bare);
                }
                previous = running;
            }
        }
        assert_current(&format!("tests/suite/timelines/golden/{system}.txt"), &page);
    }
}

#[test]
fn promtool_accepts_each_step() {
    for scrape in scripts().flat_map(scrapes) {
        run(program("promtool").args(["check", "metrics"]), &scrape.running);
    }
}
