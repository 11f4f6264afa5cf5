//! Tokens and exec plugins work as they do with kubectl, and no error quotes them.

use std::{fs, path::Path};

use rollout_exporter::systems::sveltos::SUMMARIES;
use serde_json::{Value, json};

use super::{
    COMPLETE, KIND, ONE_FAILED,
    kubectl::{assert_kubectl_reads, assert_status_reads, complaint_about, kubectl},
    last_summary, small_fleet,
};
use crate::harness::{ControlPlane, Exporter, eventually};

const SECRET: &str = "MARKER";
const EXEC_API: &str = "client.authentication.k8s.io/v1";

/// A user whose exec plugin is this shell script.
fn plugin_user(script: &Path) -> Value {
    json!({"exec": {"apiVersion": EXEC_API, "command": "/bin/sh", "args": [script], "interactiveMode": "Never"}})
}

/// Replaces the script at once, since it may be running.
fn write_plugin(script: &Path, status: Value, exit_code: u8) {
    let credential = json!({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status});
    let draft = script.with_extension("new");
    fs::write(&draft, format!("echo '{credential}'; echo {SECRET} >&2; exit {exit_code}")).unwrap();
    fs::rename(draft, script).unwrap();
}

#[test]
fn the_token_is_the_one_that_kubectl_sends() {
    let control_plane = small_fleet();
    let file = |name: &str, content: &str| {
        let path = control_plane.folder.path().join(name);
        fs::write(&path, content).unwrap();
        path
    };
    let script = control_plane.folder.path().join("plugin");
    write_plugin(&script, json!({"token": "admin"}), 0);
    let told_of_the_cluster =
        file("told", &format!("case $KUBERNETES_EXEC_INFO in *{}*) . {script:?};; esac", control_plane.url()));
    let mut informed = plugin_user(&told_of_the_cluster);
    informed["exec"]["provideClusterInfo"] = true.into();
    for user in [
        json!({"tokenFile": file("unix", "admin\n")}),
        json!({"tokenFile": file("windows", " admin\r\n")}),
        json!({"tokenFile": "unix", "token": "wrong"}),
        json!({"tokenFile": file("empty", "\n"), "token": "admin"}),
        json!({"tokenFile": "missing", "token": "admin"}),
        json!({"tokenFile": "unix", "exec": plugin_user(&file("broken", "exit 1"))["exec"]}),
        json!({"token": "", "exec": plugin_user(&script)["exec"]}),
        informed,
    ] {
        println!("{user}");
        let kubeconfig = control_plane.kubeconfig_with(json!({}), user);
        assert_kubectl_reads(&kubeconfig, &[]);
        assert_status_reads(&kubeconfig, &[]);
    }
}

#[test]
fn a_token_outlives_its_file() {
    let control_plane = small_fleet();
    let file = control_plane.folder.path().join("token");
    fs::write(&file, "admin\n").unwrap();
    let kubeconfig = control_plane.kubeconfig_with(json!({}), json!({"tokenFile": file}));
    let exporter = Exporter::with_kubeconfig(&kubeconfig, &["--stale-after=5s"]);
    exporter.expect(KIND, "web", COMPLETE);

    fs::remove_file(file).unwrap();
    let labels = [("resource", "clustersummaries"), ("verb", "watch"), ("code", "200")];
    let watches = || exporter.scrape().value("rollout_exporter_api_requests_total", &labels).unwrap_or(0.0);
    let before = watches();
    eventually("new watches", || Some(watches()).filter(|count| *count > before + 1.0).ok_or(()));
    control_plane.put(&SUMMARIES, &last_summary("Failed"));
    exporter.expect(KIND, "web", ONE_FAILED);
}

#[test]
fn a_plugin_is_run_again_after_a_401_whatever_expiry_it_gave() {
    let control_plane = small_fleet();
    let runs = [None, Some("2999-01-01T00:00:00Z")].map(|expiry| {
        let script = control_plane.folder.path().join(format!("plugin-{}", expiry.is_some()));
        write_plugin(&script, json!({"token": "revoked", "expirationTimestamp": expiry}), 0);
        let kubeconfig = control_plane.kubeconfig_with(json!({}), plugin_user(&script));
        let exporter = Exporter::with_kubeconfig(&kubeconfig, &[]);
        eventually("a refusal", || exporter.process.logged("401 Unauthorized"));
        write_plugin(&script, json!({"token": "admin", "expirationTimestamp": expiry}), 0);
        assert_kubectl_reads(&kubeconfig, &[]);
        exporter
    });
    for exporter in runs {
        exporter.expect(KIND, "web", COMPLETE);
    }
}

#[test]
fn no_error_at_the_start_quotes_a_secret() {
    let control_plane = ControlPlane::start();
    let script = control_plane.folder.path().join("plugin");
    let check = |cluster: Value, user: Value, cause: &str| {
        let kubeconfig = control_plane.kubeconfig_with(cluster, user);
        assert!(!kubectl(&kubeconfig, &[]).output().unwrap().status.success(), "kubectl takes it: {cause}");
        let complaint = complaint_about(&kubeconfig);
        // Rust prints bytes as a list of numbers.
        let is_quoted = complaint.contains(SECRET) || complaint.contains("77, 65, 82");
        assert!(complaint.contains(cause) && !is_quoted, "{complaint}");
    };
    for (status, exit_code, cause) in [
        (json!({"token": SECRET}), 3, "the exec plugin /bin/sh failed (exit status: 3)"),
        (json!(SECRET), 0, "did not print a valid ExecCredential"),
        (json!({"token": "admin", "expirationTimestamp": SECRET}), 0, "not an RFC 3339 time"),
    ] {
        write_plugin(&script, status, exit_code);
        check(json!({}), plugin_user(&script), cause);
    }
    let key = control_plane.folder.path().join("key");
    fs::write(&key, format!("-----BEGIN PRIVATE KEY----- {SECRET}\n")).unwrap();
    check(json!({}), json!({"client-certificate": "server.crt", "client-key": key}), "not valid PEM");
    check(json!({}), json!({"token": format!("{SECRET}\n")}), "the token has a line break");
    check(json!({}), json!({"tokenFile": "missing"}), "cannot read the token file");
    check(json!({}), json!({"exec": {"interactiveMode": SECRET}}), "wrong type at line 1");
    let proxy_url = format!("ftp://robot:{SECRET}@127.0.0.1:{}", control_plane.port);
    check(json!({"proxy-url": proxy_url}), json!({"token": "admin"}), "must start with http://");
}

#[test]
fn a_plugin_that_fails_later_is_not_quoted_in_the_log_or_the_api() {
    let control_plane = small_fleet();
    // kube runs the first again because its token has expired, and we run the second again after a 401.
    let statuses =
        [json!({"token": "admin", "expirationTimestamp": "2001-01-01T00:00:00Z"}), json!({"token": "revoked"})];
    let exporters = statuses.map(|status| {
        let script = control_plane.folder.path().join(format!("plugin-{}", status["token"].as_str().unwrap()));
        write_plugin(&script, status, 0);
        let kubeconfig = control_plane.kubeconfig_with(json!({}), plugin_user(&script));
        let exporter = Exporter::with_kubeconfig(&kubeconfig, &["--stale-after=2s", "--systems=sveltos"]);
        eventually("a first request", || {
            exporter.scrape().matching("rollout_exporter_api_requests_total", &[]).first().map(|_| ()).ok_or(())
        });
        write_plugin(&script, json!({"token": SECRET}), 3);
        exporter
    });
    let cause = "the exec plugin /bin/sh failed";
    let served = eventually("the API to give the cause", || {
        let text = exporters[0].get("/api/v1/rollouts").text();
        if text.contains(cause) { Ok(text) } else { Err(text) }
    });
    assert!(!served.contains(SECRET), "{served}");
    for exporter in exporters {
        eventually("the log to give the cause", || exporter.process.logged(cause));
        assert!(!exporter.process.log().contains(SECRET), "{}", exporter.process.log());
    }
}
