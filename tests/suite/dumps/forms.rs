use std::process::Command;

use super::*;
use crate::harness::{Process, get};

fn layouts() -> Vec<(&'static str, String)> {
    let (objects, typed_lists) = (objects(), typed_lists());
    let lists: Vec<_> = objects.chunks(3).map(list).collect();
    let kind_first = |list: &Value| {
        format!(r#"{{"kind":{},"apiVersion":{},"items":{}}}"#, list["kind"], list["apiVersion"], list["items"])
    };
    let items_first = |list: &Value| {
        format!(r#"{{"items":{},"apiVersion":{},"kind":{}}}"#, list["items"], list["apiVersion"], list["kind"])
    };
    let unrelated = [
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "data": {"items": []}}),
        json!({"apiVersion": "example.com/v1", "kind": "ClusterProfile", "metadata": {"name": "other"}}),
        json!({"apiVersion": "example.com/v1", "kind": "Basket", "items": ["apple", 1, null], "metadata": 7}),
        json!({"apiVersion": "example.com/v1", "kind": "Chest", "items": {"gold": 1}}),
        json!({"apiVersion": "v1", "items": [{"metadata": {"name": "a"}}], "kind": "PodList"}),
        json!({"apiVersion": "v1", "items": null, "kind": "List"}),
    ];
    let mixed = [&unrelated[..], &typed_lists, &unrelated].concat();
    let write = json!({"manager": "helm", "time": "2026-06-01T11:00:00Z", "fieldsV1": {"f:metadata": {".": {}}}});
    let managed: Vec<_> =
        objects.iter().map(|object| edit(object, json!({"metadata": {"managedFields": [write]}}))).collect();
    vec![
        ("a YAML List", yaml(&list(&objects))),
        ("a JSON List", pretty(&list(&objects))),
        ("YAML documents", format!("# Saved on Monday\n---\n{}---\n", joined(&objects, yaml, "---\n---\n"))),
        ("YAML objects appended", joined(&objects, yaml, "")),
        ("YAML Lists appended", joined(&lists, yaml, "")),
        ("JSON documents", joined(&objects, pretty, "")),
        ("JSON documents with ---", joined(&objects, pretty, "---\n")),
        ("JSON lines", joined(&objects, Value::to_string, "\n")),
        ("a JSON array", pretty(&json!(objects))),
        ("a JSON array of typed lists", pretty(&json!(typed_lists))),
        ("a YAML sequence", yaml(&json!(objects))),
        ("flow-style YAML", format!("---\n{}", pretty(&list(&objects)).replace("\"kind\"", "kind"))),
        ("a List of lists", pretty(&list(&typed_lists))),
        ("typed YAML lists", joined(&typed_lists, yaml, "---\n")),
        ("typed JSON lists", joined(&typed_lists, pretty, "")),
        ("typed lists, kind first", joined(&typed_lists, kind_first, "")),
        ("typed lists, items first", joined(&typed_lists, items_first, "")),
        ("YAML among other kinds", joined(&mixed, yaml, "---\n")),
        ("JSON among other kinds", joined(&mixed, pretty, "")),
        ("everything twice", joined(&[&objects[..], &typed_lists].concat(), yaml, "---\n")),
        ("managedFields", yaml(&list(&managed))),
    ]
}

#[test]
fn every_layout_in_every_encoding_gives_the_same_metrics() {
    let clean = read(list(&objects()).to_string());
    assert_standing(clean.clone(), CLEAN);
    for (layout, text) in layouts() {
        let powershell = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let (front, back) = text.as_bytes().split_at(text.len() / 2);
        let encodings = [
            ("UTF-8", text.clone().into_bytes()),
            ("no last line break", text.trim_end().into()),
            ("CRLF and a byte-order mark", powershell.clone().into()),
            ("UTF-16", utf16(&powershell, u16::to_le_bytes)),
            ("big-endian UTF-16", utf16(&powershell, u16::to_be_bytes)),
            ("Latin-1", text.chars().map(|character| u8::try_from(character).unwrap_or(b'?')).collect()),
            ("gzipped UTF-16", gzip(utf16(&powershell, u16::to_le_bytes))),
            ("gzip in two members", [gzip(front), gzip(back)].concat()),
        ];
        for (encoding, bytes) in encodings {
            let outcome = read(&bytes);
            assert!(outcome == clean, "{layout}, {encoding}: {:?}", outcome.map(|_| "other metrics"));
        }
        assert!(from_pipe(Limits::default(), &text) == clean, "{layout}, piped");
    }
}

#[test]
fn text_is_the_same_in_yaml_and_json_across_chunks() {
    // The profile's spec must equal each summary's, and this one's characters straddle every boundary.
    let lengthen = |object: &Value| pretty(object).replace('🚀', &"🚀é世".repeat(20_000));
    let folder = TempDir::new().unwrap();
    let objects = objects();
    save(folder.path(), "profile.yaml", format!("---\n{}", lengthen(&objects[0])));
    save(folder.path(), "rest.json", lengthen(&list(&objects[1..])));
    assert_standing(load(&[folder.path().into()]), CLEAN);
}

#[test]
fn anchors_aliases_and_merges_are_resolved() {
    let objects = objects();
    let clusters = "\
- &first
  apiVersion: lib.projectsveltos.io/v1beta1
  kind: SveltosCluster
  metadata: &place {name: a, namespace: &namespace fleet}
  spec: {}
  status: &ready {ready: !!bool true}
- <<: *first
  metadata: {name: b, <<: *place}
- metadata: {name: !!str c, namespace: *namespace}
  <<: [{status: *ready}, {status: {ready: false}}, *first]
";
    let text = format!("{}---\nitems:\n{clusters}", yaml(&list(&objects[..4])));
    assert!(read(text) == read(yaml(&list(&objects))));
}

#[test]
fn the_newer_copy_wins_in_any_order() {
    let copy =
        |status, metadata: &Value| edit(&typed(&SUMMARIES, &summary_of("c", status)), json!({"metadata": metadata}));
    let created = |time, version| json!({"creationTimestamp": time, "resourceVersion": version});
    let pairs = [
        (json!({"resourceVersion": "9"}), json!({"resourceVersion": "10"})),
        (json!({"generation": 1}), json!({"generation": 2})),
        // Restored into another cluster, whose versions start afresh.
        (created("2026-05-01T00:00:00Z", "900"), created("2026-05-02T00:00:00Z", "5")),
    ];
    let mut others = objects();
    others.remove(3);
    for (older, newer) in pairs {
        let (older, newer) = (copy("Failed", &older), copy("Provisioned", &newer));
        let with = |copies: &[&Value]| {
            read(pretty(&list(&others.iter().chain(copies.iter().copied()).cloned().collect::<Vec<_>>())))
        };
        assert_standing(with(&[&newer]), "progressing 2/3: 2 updated, 1 updating");
        assert!(with(&[&older, &newer]) == with(&[&newer]) && with(&[&newer, &older]) == with(&[&newer]));
    }
}

#[test]
fn a_missing_kind_or_page_makes_the_rollout_unknown() {
    let phase = |text: String| {
        let samples = read(text).unwrap();
        let has_ratio = samples.value("fleet_rollout_up_to_date_ratio", &[]).is_some();
        (samples.active("fleet_rollout_phase", &[], "phase").unwrap().to_owned(), has_ratio)
    };
    let (unknown, progressing) = (("unknown".to_owned(), false), ("progressing".to_owned(), true));
    assert_eq!(phase(yaml(&objects()[0])), unknown);

    let [profiles, summaries, clusters] = typed_lists().try_into().unwrap();
    let with = |lists: &[Value]| joined(&[&[profiles.clone(), clusters.clone()], lists].concat(), pretty, "");
    assert_eq!(phase(with(&[])), unknown);
    let no_summaries = edit(&summaries, json!({"items": []}));
    assert_eq!(phase(with(std::slice::from_ref(&no_summaries))), progressing, "an empty typed list is an answer");
    let first_page = edit(&summaries, json!({"metadata": {"continue": "next"}}));
    assert_eq!(phase(with(std::slice::from_ref(&first_page))), unknown);
    assert_eq!(phase(with(&[no_summaries, first_page])), progressing);
}

#[test]
fn standard_input_is_read() {
    let folder = TempDir::new().unwrap();
    let file = save(folder.path(), "dump.gz", gzip(joined(&typed_lists(), yaml, "---\n")));
    let address = format!("127.0.0.1:{}", crate::harness::free_port());
    let script = r#"exec "$0" --from-file - --at "$1" --web.listen-address "$2" < "$3""#;
    let arguments = [env!("CARGO_BIN_EXE_rollout-exporter"), &World::start_time().to_string(), &address];
    let mut exporter = Process::spawn(Command::new("sh").args(["-c", script]).args(arguments).arg(file));
    let reply = exporter.until("the exporter", |_| get(&format!("http://{address}/metrics"), &[])?.ok());
    assert_standing(Ok(Samples::parse(&reply.text())), CLEAN);
}
