use super::*;

/// The text with its first line that holds `marker` replaced, and that line's number.
fn spoil(text: &str, marker: &str, replacement: &str) -> (String, usize) {
    let mut lines: Vec<_> = text.lines().collect();
    let index = lines.iter().position(|line| line.contains(marker)).unwrap();
    lines[index] = replacement;
    (lines.join("\n"), index + 1)
}

#[test]
fn a_fault_is_named_with_its_file_and_line_and_never_quoted() {
    let (json, yaml) = (pretty(&list(&objects())), yaml(&list(&objects())));
    let faults = [
        spoil(&json, "Provisioning", r#""status": hunter2"#),
        spoil(&json, "Provisioning", r#""status": "hunter2"#),
        spoil(&json, "Provisioning", r#""status" "hunter2""#),
        spoil(&json, "Provisioning", r#""status": "hunter2\q""#),
        spoil(&json, "\"List\"", r#""items": "hunter2","#),
        spoil(&format!("{json}\nTHE END"), "THE END", "hunter2"),
        spoil(&yaml, "Provisioning", "      status: hunter2: hunter2"),
        spoil(&yaml, "Provisioning", "      status: *hunter2"),
        spoil(&yaml, "Provisioning", "      status: \"hunter2\\q\""),
        spoil(&yaml, "Provisioning", "      status: hunter2\0"),
        spoil(&yaml, "kind: List", "kind: @hunter2"),
        spoil(&yaml, "kind: List", "kind: &hunter2 [*hunter2]"),
        spoil(&yaml, "kind: List", "kind: {<<: hunter2}"),
        spoil(&yaml, "kind: List", "[hunter2]: 1"),
    ];
    for (text, line) in faults {
        assert_refused(read(&text), &format!("/dump: line {line}: "));
        assert_refused(read(gzip(text.replace('\n', "\r\n"))), &format!("/dump: line {line}: "));
    }
}

#[test]
fn a_list_cut_anywhere_is_refused() {
    let list = list(&objects());
    let (json, yaml) = (pretty(&list), yaml(&list));
    let before_kind = yaml.find("\nkind: List").unwrap();
    let compressed = gzip(&yaml);
    for bytes in [json.trim_end().as_bytes(), &yaml.as_bytes()[..before_kind], &compressed] {
        for length in (0..bytes.len()).rev().step_by(23) {
            assert_refused(read(&bytes[..length]), "/dump");
        }
    }
    assert_refused(read(&yaml[..before_kind]), "cut short");
    assert_refused(read(&compressed[..compressed.len() - 4]), "gzip data is damaged or cut short");
}

#[test]
fn an_input_with_nothing_to_judge_says_so() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: hunter2}\n";
    for text in ["", "\n", "{}", "[]", "No resources found", "NAME  AGE\nhunter2  1d\n", pod, &yaml(&list(&[]))] {
        assert_refused(read(text), "found no object to judge in /");
    }
    let folder = TempDir::new().unwrap();
    assert_refused(load(&[folder.path().into()]), "found no object to judge in /");
    assert_refused(load(&[folder.path().join("typo.yaml")]), "typo.yaml: No such file");
    assert_refused(read(gzip([&[b'a'; 257][..], b"ustar  \0"].concat())), "the tar data is damaged");
    assert_refused(read(format!("```yaml\n{}```\n", yaml(&list(&objects())))), "code fence");
    for text in [yaml(&list(&objects())), pretty(&list(&objects()))] {
        assert_refused(read(utf16(&text, u16::to_le_bytes)), "UTF-16 without a byte-order mark");
        assert_refused(read(utf16(&text, u16::to_be_bytes)), "UTF-16 without a byte-order mark");
    }
}

#[test]
fn an_object_of_no_known_type_is_not_guessed_at() {
    let [_, (_, summaries), _] = fleet();
    assert_refused(read(pretty(&list(&summaries))), "line 4: neither this item nor its list");
    assert_refused(
        read(yaml(&edit(&objects()[0], json!({"apiVersion": null})))),
        "line 1: this object has no apiVersion",
    );
    assert_refused(read(yaml(&edit(&objects()[0], json!({"kind": null})))), "line 1: this object has no kind");
}

#[test]
fn an_undecodable_object_costs_only_itself() {
    for patch in [json!({"status": SECRET}), json!({"metadata": {"generation": SECRET}})] {
        let mut objects = objects();
        objects[3] = edit(&objects[3], patch);
        objects.push(edit(&objects[2], json!({"metadata": {"name": 7}})));
        for write in [yaml, pretty] {
            assert_standing(read(write(&list(&objects))), "progressing 1/3: 1 updated, 1 updating, 1 unknown");
        }
    }
}

#[test]
fn no_damage_causes_a_panic_or_a_leak() {
    let mut random = fastrand::Rng::with_seed(7);
    let texts = [joined(&typed_lists(), yaml, "---\n"), pretty(&list(&objects()))];
    let fragments =
        ["&a ", "*a", "<<: ", "? ", "- ", "{", "}", "[", "]", "\"", "\n", "\t", ",", ":", "!", "items:", "---\n"];
    let mut refusals = 0;
    for text in texts.iter().cycle().take(400) {
        let mut bytes = text.clone().into_bytes();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..bytes.len());
            let end = bytes.len().min(start + random.usize(..20));
            bytes.splice(start..end, random.choice(fragments).unwrap().bytes());
        }
        if let Err(error) = read(bytes) {
            assert!(error.contains("line ") && !error.contains(SECRET), "{error}");
            refusals += 1;
        }
    }
    assert!(refusals > 100, "only {refusals} were refused");
}

#[test]
fn an_object_that_cannot_be_decoded_is_named_with_its_field_and_a_kind_may_be_in_any_case() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let object =
        "apiVersion: config.projectsveltos.io/v1beta1\nkind: clusterprofile\nmetadata: {name: a, generation: '1'}";
    std::fs::write(&file, object).unwrap();
    let ran = crate::commands::invoke(&format!("status --from-file {}", file.path().display()));
    assert!(ran.stderr.contains("ClusterProfile/a") && ran.stderr.contains(".metadata.generation"), "{ran:#?}");
}
