//! Dumps in every form that people save them, and broken ones.

mod archives;
mod broken;
mod dating;
mod folders;
mod forms;
mod limits;
mod pasted;
mod settings;
mod unread;

use std::{
    fs,
    io::Write,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    time::Duration,
};

use flate2::{Compression, write::GzEncoder};
use rollout_exporter::{
    engine::{Engine, Selection, Settings},
    model::Resource,
    source::dump::{self, Limits},
    systems::{
        self,
        sveltos::{CLUSTER_PROFILES, SUMMARIES, SVELTOS_CLUSTERS},
    },
};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{
    harness::{Samples, World, edit, minutes, program, run},
    sveltos::fixtures::{cluster, profile, spec, summary},
};

const CLEAN: &str = "progressing 1/3: 1 updated, 1 updating, 1 failed";
const SECRET: &str = "hunter2";

fn api_version(resource: &Resource) -> String {
    resource.api_version(resource.versions[0])
}

fn typed(resource: &Resource, object: &Value) -> Value {
    edit(object, json!({"apiVersion": api_version(resource), "kind": resource.kind}))
}

fn helm_spec() -> Value {
    let mut spec = spec("2.0.0");
    spec["helmCharts"][0]["values"] = format!("password: {SECRET}\ngreeting: \"grüß 世界 🚀\"\n").into();
    spec
}

fn summary_of(cluster: &str, status: &str) -> Value {
    summary("ingress", cluster, &helm_spec(), status, World::start_time().minus(minutes(5)))
}

/// One rollout's objects by resource, without their kinds.
fn fleet() -> [(&'static Resource, Vec<Value>); 3] {
    let statuses = [("a", "Provisioned"), ("b", "Provisioning"), ("c", "Failed")];
    [
        (&CLUSTER_PROFILES, vec![profile("ingress", &helm_spec(), &["a", "b", "c"])]),
        (&SUMMARIES, statuses.map(|(name, status)| summary_of(name, status)).into()),
        (&SVELTOS_CLUSTERS, statuses.map(|(name, _)| cluster(name)).into()),
    ]
}

fn objects() -> Vec<Value> {
    fleet().iter().flat_map(|(resource, objects)| objects.iter().map(|object| typed(resource, object))).collect()
}

/// With kubectl's order of keys.
fn list(items: &[Value]) -> Value {
    json!({"apiVersion": "v1", "items": items, "kind": "List", "metadata": {"resourceVersion": ""}})
}

/// Each names its kind after its items.
fn typed_lists() -> Vec<Value> {
    let typed_list = |(resource, items): (&Resource, _)| json!({"apiVersion": api_version(resource), "items": items, "kind": format!("{}List", resource.kind)});
    fleet().map(typed_list).into()
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

fn pretty(value: &Value) -> String {
    format!("{value:#}\n")
}

fn joined(values: &[Value], write: fn(&Value) -> String, separator: &str) -> String {
    values.iter().map(write).collect::<Vec<_>>().join(separator)
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn save(folder: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = folder.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

/// Packs all that is in the folder with the usual program for that name's extension.
fn pack(folder: &Path, name: &str) -> Vec<u8> {
    let output = TempDir::new().unwrap();
    let archive = output.path().join(name);
    let (tool, flags) = if name.ends_with(".zip") { ("zip", "-qr") } else { ("tar", "-caf") };
    run(program(tool).current_dir(folder).arg(flags).arg(&archive).arg("."), "");
    fs::read(archive).unwrap()
}

/// An archive of one file.
fn packed(archive: &str, name: &str, content: impl AsRef<[u8]>) -> Vec<u8> {
    let folder = TempDir::new().unwrap();
    save(folder.path(), name, content);
    pack(folder.path(), archive)
}

type Outcome = Result<Samples, String>;

fn load_within(limits: Limits, paths: &[PathBuf]) -> Outcome {
    let mut world = World::new();
    let systems = systems::built_in();
    let (selection, settings) =
        (Selection::everything(&systems), Settings { stale_after: Duration::MAX, ..Settings::default() });
    world.engine = Engine::new(systems, selection, settings, world.now);
    dump::load_within(limits, &mut world.engine, paths, Some(world.now)).map_err(|error| format!("{error:#}"))?;
    let mut samples = world.scrape();
    samples.0.retain(|sample| !sample.name.starts_with("process_"));
    Ok(samples)
}

fn load(paths: &[PathBuf]) -> Outcome {
    load_within(Limits::default(), paths)
}

fn from_file(limits: Limits, content: impl AsRef<[u8]>) -> Outcome {
    let folder = TempDir::new().unwrap();
    load_within(limits, &[save(folder.path(), "dump", content)])
}

/// As a shell's `<(...)` gives it, so that it cannot be read twice.
fn from_pipe(limits: Limits, content: impl AsRef<[u8]>) -> Outcome {
    let (reader, mut writer) = std::io::pipe().unwrap();
    let content = content.as_ref().to_vec();
    std::thread::spawn(move || writer.write_all(&content));
    load_within(limits, &[format!("/dev/fd/{}", reader.as_raw_fd()).into()])
}

fn read(content: impl AsRef<[u8]>) -> Outcome {
    from_file(Limits::default(), content)
}

#[track_caller]
fn assert_standing(outcome: Outcome, expected: &str) {
    assert_eq!(outcome.unwrap().standing("ClusterProfile", "ingress").unwrap(), expected);
}

#[track_caller]
fn assert_refused(outcome: Outcome, expected: &str) {
    let error = outcome.map(|_| ()).expect_err(expected);
    assert!(error.contains(expected) && !error.contains(SECRET), "expected {expected:?}, got {error:?}");
}
