use super::*;
use crate::harness::Exporter;

const MIB: usize = 1 << 20;

/// So that a test need not write gigabytes to pass them.
fn small() -> Limits {
    Limits { object_bytes: MIB, file_bytes: 3 << 20, held_bytes: MIB, ..Limits::default() }
}

fn noise(length: usize, random: &mut fastrand::Rng) -> String {
    std::iter::repeat_with(|| random.alphabetic()).take(length).collect()
}

#[test]
fn an_object_past_the_limit_is_refused_before_it_ends() {
    let endless = "x".repeat(2 * MIB);
    let fields = format!("{{{}", format!("\"a\": \"{}\",", &endless[..1000]).repeat(2000));
    for text in
        [format!("{{\"items\": [{{\"a\": \"{endless}"), format!("a: \"{endless}"), format!("# {endless}"), fields]
    {
        assert_refused(from_file(small(), text), "line 1: an object is larger than 1 MiB");
    }
}

#[test]
fn an_object_as_large_as_etcd_allows_is_read() {
    let mut objects = objects();
    objects[4]["spec"]["notes"] = "x".repeat(3 * MIB / 2).into();
    assert_standing(read(pretty(&list(&objects))), CLEAN);
    assert_standing(read(yaml(&list(&objects))), CLEAN);
}

#[test]
fn deep_nesting_is_read_up_to_the_limit() {
    let nested = |depth| format!("{}{}", "[".repeat(depth), "]".repeat(depth));
    let mut objects = objects();
    objects[4]["spec"] = json!({"brackets": "\\\"[".repeat(2000), "deep": "HERE"});
    let (json, yaml) = (pretty(&list(&objects)), yaml(&list(&objects)));
    assert_standing(read(json.replace("\"HERE\"", &nested(900))), CLEAN);
    assert_standing(read(yaml.replace("HERE", &nested(900))), CLEAN);
    let too_deep =
        [json.replace("\"HERE\"", &nested(100_000)), yaml.replace("HERE", &nested(100_000)), "- ".repeat(100_000)];
    for text in too_deep {
        assert_refused(read(text), "nested more than 1000 deep");
    }
    assert_refused(read("[".repeat(100_000)), "line 1: recursion limit exceeded");
    let lists = (0..20).fold(list(&[]), |inner, _| list(&[inner]));
    assert_refused(read(lists.to_string()), "lists are nested more than 8 deep");
}

#[test]
fn a_file_past_the_limit_is_refused() {
    let folder = TempDir::new().unwrap();
    let sparse = save(folder.path(), "huge.yaml", "");
    fs::File::options().write(true).open(&sparse).unwrap().set_len(65 << 30).unwrap();
    assert_refused(load(&[sparse]), "huge.yaml: it is larger than 64 GiB");
    let text = format!("{{\"a\": \"{}\"}}\n", "x".repeat(10_000)).repeat(400);
    assert_refused(from_pipe(small(), text), "it is larger than 3 MiB");
}

#[test]
fn bombs_are_refused() {
    let limits = Limits { file_bytes: u64::MAX, ..small() };
    // Members can be appended, so each of these unpacks to 4 GiB.
    let bomb = |text: String| gzip(text).repeat(4096);
    let document = format!("{{\"a\": \"{}\"}}", "x".repeat(MIB / 2));
    assert_refused(from_file(limits, bomb(document.repeat(2))), "unpacks to more than 500 times its size");
    assert_refused(from_file(limits, bomb(" ".repeat(MIB))), "larger than 1 MiB");
    assert_refused(read(bomb("\0".repeat(MIB))), "it is not text");

    let level = |level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    let laughs = format!("a0: &a0 laugh\n{}", (1..30).map(level).collect::<String>());
    assert_refused(read(laughs), "line 8: aliases expand it");
    let repeats = format!("items:\n- &a [{}]\n{}", "x".repeat(100_000), "- *a\n".repeat(10_000));
    assert_refused(from_file(limits, repeats), "aliases expand it to more than 500 times its size");
    let anchors: String = (0..20_000).map(|index| format!("- &a{index} x\n")).collect();
    assert_refused(from_file(limits, anchors), "the anchors hold more than 1 MiB");
}

#[test]
fn only_a_pipe_limits_the_items_that_wait_for_their_kind() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut lists = typed_lists();
    for cluster in lists[2]["items"].as_array_mut().unwrap() {
        cluster["spec"]["notes"] = noise(700_000, &mut random).into();
    }
    let text = joined(&lists, pretty, "");
    assert_standing(from_file(small(), &text), CLEAN);
    assert_refused(from_pipe(small(), &text), "save it to a file");
    let unwanted = text.replace("SveltosClusterList", "OtherList") + &pretty(&typed_lists()[2]);
    assert_standing(from_pipe(small(), unwanted), CLEAN);
}

#[cfg(target_os = "linux")]
#[test]
fn memory_does_not_grow_with_the_size_of_a_list() {
    let folder = TempDir::new().unwrap();
    let peak_bytes = |text: &str| {
        let exporter = Exporter::start(&["--from-file", save(folder.path(), "dump", text).to_str().unwrap()]);
        let status = fs::read_to_string(format!("/proc/{}/status", exporter.process.id())).unwrap();
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB")).unwrap();
        let held = exporter.scrape().value("rollout_exporter_resource_objects", &[("resource", "sveltosclusters")]);
        (peak.trim().parse::<usize>().unwrap() << 10, held)
    };
    let (baseline, _) = peak_bytes(&yaml(&list(&objects())));
    let notes = noise(40_000, &mut fastrand::Rng::with_seed(1));
    let large = |index| edit(&cluster(&format!("c{index}")), json!({"spec": {"notes": notes}}));
    let clusters: Vec<_> = (0..150).map(large).collect();
    let kind_last = edit(&typed_lists()[2], json!({"items": clusters}));
    let with_kinds: Vec<_> = clusters.iter().map(|cluster| typed(&SVELTOS_CLUSTERS, cluster)).collect();
    for text in [kind_last.to_string(), format!("---\n{}", list(&with_kinds))] {
        let (peak, held) = peak_bytes(&text);
        assert_eq!(held, Some(150.0));
        assert!(peak < baseline + text.len() / 2, "{peak} bytes at the peak, against {baseline} for a small dump");
    }
}
