use super::redact;

/// Each message is built from an upstream format string, and comes with words of its cause.
#[rustfmt::skip]
const QUOTING: &[(&str, &str)] = &[
    (r#"chart=a/b: error executing template "pw: \"SECRET\"\n{{ .x }}": template: t:2:3: executing "t" at <.x>: map has no entry for key "x": error executing template "SECRET": again"#, r#"at <.x>: map has no entry for key "x""#),
    ("processing Secret a/b: failed to instantiate policy from Data pw: SECRET: error executing template \"a: yaml: SECRET\": template: t:1: no entry", "template: t:1: no entry"),
    ("failed to instantiate policy from Data spec: template: SECRET {{ f }}: template: t:1: function \"f\" not defined", "function \"f\" not defined"),
    ("failed to split Data pw: SECRET\n a: b: yaml: line 2: mapping values are not allowed", "line 2: mapping values"),
    ("failed to get policy from Data SECRET", "failed to get policy"),
    ("failed to get policy from Data - SECRET: failed to decode k8s resource - SECRET. Err: yaml: bad", "Err: yaml: bad"),
    ("failed to instantiate policy from Data p = \"SECRET: <string> line:1(column:9) near 'SECRET':   unterminated string", "unterminated string"),
    ("metric source returned HTTP 401: bad token SECRET", "HTTP 401"),
    ("cluster a: failed to interpret rendered template as helm values: pw: SECRET\n x, error converting YAML to JSON: yaml: line 2: oops", "line 2: oops"),
    ("configmap.v1 a/b modified {\"data\":{\"pw\":\"SECRET\"}}", "a/b modified"),
    ("error executing template string 'pw: 'SECRET'' on cluster 'a': template: t:2: no entry", "on cluster 'a': template: t:2: no entry"),
    ("failed to unmarshal rendered template: \"pw: SECRET\": error converting YAML", "error converting YAML"),
    ("cannot parse variable \"db\": {\"pw\":\"SECRET\"", "cannot parse variable"),
    (r#"couldn't compact pullsecret "{\"auth\":\"SECRET\"": unexpected end of JSON input"#, "unexpected end"),
    (r#"Node w is reporting: "could not unmarshal kubeconfig into struct. Data: token: SECRET"#, "Node w is reporting"),
    (r#"Node w is reporting: "x: Invalid value: \"a\\\": SECRET\": too long""#, "Invalid value"),
    (r#"Job "j" is invalid: spec.template: Invalid value: {"env":[{"value":"}: SECRET"}]}: field is immutable"#, "field is immutable"),
    (r#"spec.template: Invalid value: core.PodSpec{Env:[]core.EnvVar{core.EnvVar{Value:"SECRET"}}}: field is immutable"#, "field is immutable"),
    (r#"[a: Invalid value: map[string]interface {}{"pw":"SECRET"}: too big, b: Invalid value: -1: negative]"#, "too big, b: Invalid value: -1: negative"),
    (r#"patch: Invalid value: "{\"pw\":\"SECRET\"}": json: cannot unmarshal number"#, "cannot unmarshal number"),
    ("error when applying patch:\n{\"token\":\"SECRET\"}\nto:\nResource: x\nfor: \"agent.yaml\": forbidden", "forbidden"),
    ("unable to decode \"\": Object 'Kind' is missing in '{\"pw\":\"it's SECRET\"}'", "'Kind' is missing"),
    ("failed to create patch: map: map[value:SECRET] does not contain declared merge key: name", "merge key: name"),
    (".stringData: expected map, got &{[map[pw:SECRET]]}", ".stringData: expected map"),
    ("yaml: invalid map key: map[interface {}]interface {}{\"SECRET\":nil}", "invalid map key"),
    ("yaml: unknown anchor 'SECRET' referenced", "unknown anchor"),
    ("line 1: cannot unmarshal !!str `SECRET` into map[string]string", "into map[string]string"),
    ("configuring builtin P with config: `\npatch: SECRET\n`: unable to parse SM or JSON patch from [patch: \"SECRET\"]", "SM or JSON patch"),
    ("loading KV pairs: literal sources [pw=SECRET a]: invalid", "loading KV pairs"),
    ("- at '/auth/pw': 'it\\'s SECRET' does not match pattern '^.{12,}$'", "does not match pattern"),
    ("executing \"t\" at <b64enc \"SECRET\" 1>: wrong number of args", "wrong number of args"),
    ("executing \"t\" at <.Values.pw>: range can't iterate over SECRET", "<.Values.pw>"),
    ("parse \"https://bob:SECRET x/y@example.com\": invalid port \":SECRET x\" after host", "after host"),
    ("running rpm-ostree kargs --append=rd.iscsi.password=SECRET failed", "failed"),
];

#[test]
fn a_payload_goes_and_the_cause_stays() {
    for (message, cause) in QUOTING {
        let kept = redact(message);
        assert!(!kept.contains("SECRET") && kept.contains(cause), "{message}\nbecame {kept}");
    }
}

#[test]
fn a_payload_goes_wherever_upstream_cut_the_message_short() {
    // Only the words after Sveltos's excerpt show where it ends, and this one holds such words itself.
    for (message, _) in QUOTING.iter().filter(|(message, _)| !message.contains("spec: template: ")) {
        for (end, _) in message.char_indices() {
            assert!(!redact(&message[..end]).contains("SEC"), "{}", &message[..end]);
        }
    }
}

#[test]
fn a_url_keeps_its_host_and_path() {
    for (url, kept) in [
        ("https://robot:abc/DEF123@registry.example.com/chart", "https://registry.example.com/chart"),
        ("https://robot:123/DEF@registry:5000/chart", "https://registry:5000/chart"),
        ("https://robot:a?b#c@registry/chart", "https://registry/chart"),
        ("https://abc/DEF@github.com/a.git", "https://github.com/a.git"),
        ("oci://u:p/q@example.com/chart@sha256:12ab", "oci://example.com/chart@sha256:12ab"),
        ("https://robot:abc", "https://[…]"),
        ("https://example.com/a.tgz?access_token=abc&by=me@example.org", "https://example.com/a.tgz?[…]"),
        ("Get \"https://[::1]:6443/api?sig=abc\": EOF", "Get \"https://[::1]:6443/api?[…]\": EOF"),
        ("https://example.com/v3/import/abc_c-1.yaml failed", "https://example.com/v3/import/[…] failed"),
    ] {
        assert_eq!(redact(url), kept);
    }
}

#[test]
fn an_ordinary_message_is_left_alone() {
    for message in [
        "pods \"web\" is forbidden: exceeded quota: compute, requested: cpu=2",
        "the object has been modified; please apply your changes",
        "Get \"https://10.0.0.1:6443/version\": dial tcp 10.0.0.1:6443: i/o timeout",
        "health check 'ready': 0 of 2 replicas; failed to parse the chart",
        "https://example.com/mod@v1.2.3 is not at file:///tmp/a",
    ] {
        assert_eq!(redact(message), message);
    }
}

#[test]
fn no_text_causes_a_panic() {
    let mut rng = fastrand::Rng::with_seed(1);
    let pieces = ["\"", "'", "\\", "{", "}", "[", "]", "é", "@", ":", "/", "?", " ", ": template: "];
    for _ in 0..5000 {
        let mut piece = || match rng.bool() {
            true => rng.choice(super::FORMATS).unwrap().0,
            false => rng.choice(pieces).unwrap(),
        };
        let text: String = (0..8).map(|_| piece()).collect();
        assert!(redact(&text).len() <= 8 * text.len(), "{text}");
    }
}
