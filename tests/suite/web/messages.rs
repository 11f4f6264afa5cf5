//! Who may read upstream's own text, and what is left of it.

use rollout_exporter::systems::fleet::BUNDLES;

use super::*;
use crate::{
    commands::fixtures::{QUOTA, clusters, fleet, rollout},
    fleet::fixtures::bundle,
    harness::{World, edit, exporter_command, run},
};

const STUCK: &str = "/api/v1/rollouts/clusterprofile/stuck";

/// The whole reply to a request from the given loopback address.
pub fn request_from(source: &str, exporter: &Exporter, path: &str, header: &str) -> String {
    let mut stream = connect_from(source, &exporter.address);
    write!(stream, "GET {path} HTTP/1.0\r\n{header}{}\r\n", if header.is_empty() { "" } else { "\r\n" }).unwrap();
    std::io::read_to_string(stream).unwrap()
}

fn serving(dump: &Dump, flags: &[&str]) -> Exporter {
    Exporter::start(&[&dump.flags().split(' ').collect::<Vec<_>>(), flags].concat())
}

#[test]
fn only_local_and_authenticated_clients_read_upstreams_text() {
    let (dump, folder) = (Dump::of(&fleet(World::start_time())), Folder::new());
    let open = serving(&dump, &[]);
    let public = serving(&dump, &["--web.public-messages"]);
    let guarded = serving(&dump, &["--web.config.file", &folder.write("web.yaml", &users("secret"))]);
    let password = format!("authorization: Basic {}", BASE64_STANDARD.encode("alice:secret"));
    for (exporter, source, header, may_read) in [
        (&open, "127.0.0.1", "", true),
        (&open, "127.0.0.6", "", false),
        (&open, "127.0.0.6", &password, false),
        (&open, "127.0.0.6", "x-forwarded-for: 127.0.0.1", false),
        (&open, "127.0.0.1", "x-forwarded-for: 192.0.2.1", false),
        (&public, "127.0.0.6", "", true),
        (&guarded, "127.0.0.6", &password, true),
    ] {
        let reply = request_from(source, exporter, STUCK, header);
        assert_eq!(reply.contains(QUOTA), may_read, "{source} {header}: {reply}");
        assert!(reply.contains("DeploymentFailed") && reply.contains(&format!("\"messagesWithheld\":{}", !may_read)));
    }
}

#[test]
fn a_verified_client_certificate_is_authentication() {
    let (dump, folder) = (Dump::of_fleet(), Folder::new());
    let authority = folder.write("server-ca.crt", &folder.issue("server"));
    folder.write("client-ca.crt", &folder.issue("client"));
    let config = format!("{TLS}  client_auth_type: VerifyClientCertIfGiven\n  client_ca_file: client-ca.crt\n");
    let exporter = serving(&dump, &["--web.config.file", &folder.write("web.yaml", &config)]);
    for (identity, may_read) in [(&["-cert", "client.crt", "-key", "client.key"][..], true), (&[], false)] {
        let mut client = program("openssl");
        client.args(["s_client", "-quiet", "-bind", "127.0.0.6", "-connect", &exporter.address, "-CAfile", &authority]);
        let reply = run(client.args(identity).current_dir(&folder.0), &format!("GET {STUCK} HTTP/1.0\r\n\r\n"));
        assert_eq!((reply.contains("DeploymentFailed"), reply.contains(QUOTA)), (true, may_read), "{reply}");
    }
}

#[test]
fn a_quoted_payload_reaches_no_output_and_its_cause_does() {
    let mut objects = [rollout("web", &[("c1", "Failed")], World::start_time()), clusters(&["c1"])].concat();
    objects[1].1["status"]["featureSummaries"][0]["failureMessage"] =
        r#"error executing template "password: MARKER {{ .x }}": template: t:1:9: CAUSE"#.into();
    let message = "failed to interpret rendered template as helm values: password: MARKER\n a: b, \
                   error converting YAML to JSON: CAUSE";
    let conditions = json!([{"type": "Ready", "status": "False", "reason": "Error", "message": message}]);
    objects.push((&BUNDLES, edit(&bundle("web", 1, json!({}), 0), json!({"status": {"conditions": conditions}}))));
    let dump = Dump::of(&objects);
    let exporter = serving(&dump, &["--log.level=trace"]);
    for subject in ["clusterprofile/web", "bundle/web"] {
        let printed = |command| {
            let output = exporter_command().args([command, subject]).args(dump.flags().split(' ')).output().unwrap();
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
        };
        for output in [exporter.get(&format!("/api/v1/rollouts/{subject}")).text(), printed("status"), printed("wait")]
        {
            assert!(output.contains("CAUSE") && !output.contains("MARKER"), "{output}");
        }
    }
    let elsewhere = [request_from("127.0.0.6", &exporter, "/api/v1/rollouts", ""), exporter.get("/metrics").text()];
    for output in elsewhere.into_iter().chain([exporter.process.log()]) {
        assert!(!output.contains("CAUSE") && !output.contains("MARKER"), "{output}");
    }
}
