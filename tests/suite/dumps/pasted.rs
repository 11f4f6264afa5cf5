//! Dumps copied from a terminal, or joined by `cat`.

use super::*;

const SURROUNDINGS: [&str; 14] = [
    "$ kubectl get clusterprofiles -A -o yaml",
    "$",
    "ana@bastion:~/cases$ kubectl get clusterprofiles -o json | jq '.items[] | {a: .b}'",
    "[root@bastion ~]# oc get clusterprofiles",
    "(venv) ana@laptop cases % kubectl get clusterprofiles",
    "❯ kubectl get clusterprofiles",
    "PS C:\\>",
    "PS C:\\Users\\ana> kubectl get clusterprofiles `\n>> -o yaml",
    "C:\\Users\\ana>kubectl get clusterprofiles",
    "$ kubectl get clusterprofiles \\\n    -A \\\n-o yaml",
    "$ kubectl get nodes\nNAME   STATUS\na      Ready\n",
    "Warning: v1alpha1 ClusterProfile is deprecated: use v1beta1",
    "I0601 12:00:00.000000   71 request.go:697] Waited for 1s due to client-side throttling, request: GET",
    "No resources found in default namespace.",
];

#[test]
fn what_a_terminal_shows_around_a_dump_changes_nothing() {
    let clean = read(yaml(&list(&objects())));
    assert_standing(clean.clone(), CLEAN);
    let lists: Vec<_> = objects().chunks(3).map(list).collect();
    for write in [yaml, pretty] {
        for documents in [&lists, &objects(), &typed_lists()] {
            for shown in SURROUNDINGS {
                let between = joined(documents, write, &format!("{shown}\n"));
                let text = format!("Case 4711: the fleet on Monday\n=====\n\n{shown}\n{between}{shown}");
                for outcome in [read(&text), from_pipe(Limits::default(), text.replace('\n', "\r\n"))] {
                    assert!(outcome == clean, "{shown}: {:?}", outcome.map(|_| "other metrics"));
                }
            }
            let with_marks = format!("\u{feff}{}", joined(documents, write, "\u{feff}"));
            assert!(read(&with_marks) == clean && read(utf16(&with_marks, u16::to_le_bytes)) == clean);
        }
    }
}

#[test]
fn a_value_that_looks_like_a_prompt_or_ends_just_before_one_is_kept() {
    // The profile's spec must equal each summary's, or no cluster is up to date.
    let notes = "Warning: a\n$ b\nNo resources found\n";
    let mut objects = objects();
    for summary in &mut objects[1..4] {
        summary["spec"]["clusterProfileSpec"]["helmCharts"][0]["values"] = notes.into();
    }
    let mut spec = objects[0].as_object_mut().unwrap().remove("spec").unwrap();
    let mut chart = spec.as_object_mut().unwrap().remove("helmCharts").unwrap()[0].take();
    chart.as_object_mut().unwrap().remove("values");
    let fields = |value: &Value, indent| -> String {
        value.as_object().unwrap().iter().map(|(key, value)| format!("{indent}{key}: {value}\n")).collect()
    };
    let block: String = notes.lines().map(|line| format!("      {line}\n")).collect();
    let (top, spec, chart) = (fields(&objects[0], ""), fields(&spec, "  "), fields(&chart, "    "));
    let profile = format!("{top}spec:\n{spec}  helmCharts:\n  -\n{chart}    values: |+\n{block}");
    assert_standing(read(format!("{profile}{}\n\n{}", SURROUNDINGS[0], yaml(&list(&objects[1..])))), CLEAN);
}

#[test]
fn a_prompt_within_an_object_never_changes_the_result() {
    let clean = read(yaml(&list(&objects())));
    for text in [yaml(&list(&objects())), pretty(&list(&objects()))] {
        let lines: Vec<_> = text.lines().collect();
        for index in 1..lines.len() {
            let outcome = read([&lines[..index], &["$ hunter2"], &lines[index..]].concat().join("\n"));
            if outcome != clean {
                assert_refused(outcome, "line ");
            }
        }
    }
}

#[test]
fn what_cannot_be_left_out_is_refused_on_its_own_line() {
    let (yaml, json) = (yaml(&list(&objects())), list(&objects()).to_string());
    let wrapped = "$ kubectl get\napiVersion: v1\nmetadata:\n  name: a\nWarning: hunter2\n  namespace: b\n";
    assert_refused(read(wrapped), "line 5: a prompt or a message is followed on line 6");
    assert_refused(read(format!("Here it is\n\n```yaml\n{yaml}```\n")), "line 3: remove the Markdown code fence");
    assert_refused(read(format!("$ kubectl get\n\n{json}\nhunter2\n")), "line 4: expected a JSON object");
    assert_refused(read(yaml.replace(": ", ":\u{a0}")), "line 1: replace the no-break spaces");
    assert_refused(read(yaml.replace("\n ", "\n\u{a0}")), "line 4: replace the no-break spaces");
    let lacks_its_top = &yaml[yaml.find("  spec:").unwrap()..];
    assert_refused(read(format!("$ kubectl get\n{lacks_its_top}")), "line ");
    assert_refused(read(format!("12:00:00 {json}\n{yaml}")), "line 1: ");
}
