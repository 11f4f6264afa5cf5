//! Kinds and web configuration files as people save them, and the command that installs the exporter.

use super::*;
use crate::harness::{Exporter, exporter_command, failure_of, project_path};

const KINDS: &str =
    "version: 1 # grüß\nkinds:\n- {system: acme, group: a.io, kind: App, counters: {total: a, upToDate: b}}\n";
const WEB: &str = "http_server_config: # grüß\n  headers:\n    X-Frame-Options: deny\n";

fn refusal(flag: &str, content: impl AsRef<[u8]>) -> String {
    let folder = TempDir::new().unwrap();
    let file = save(folder.path(), "settings.yaml", content);
    let (_, error) = failure_of(&["--demo", "--web.listen-address=127.0.0.1:0", flag, file.to_str().unwrap()]);
    error.split_once("settings.yaml").unwrap().1.to_owned()
}

#[test]
fn they_are_read_as_powershell_writes_them() {
    let encodings: [fn(&str) -> Vec<u8>; 3] =
        [|text| text.into(), |text| utf16(text, u16::to_le_bytes), |text| utf16(text, u16::to_be_bytes)];
    for encode in encodings {
        let folder = TempDir::new().unwrap();
        let app = "apiVersion: a.io/v1\nkind: App\nmetadata: {name: web, namespace: ns}\na: 3\nb: 2\n";
        let [kinds, web, dump] = [("kinds", KINDS), ("web", WEB), ("dump", app)].map(|(name, text)| {
            let file = save(folder.path(), name, encode(&format!("\u{feff}{}", text.replace('\n', "\r\n"))));
            file.to_str().unwrap().to_owned()
        });
        let status = exporter_command().args(["status", "--config", &kinds, "--from-file", &dump]).output().unwrap();
        assert!(String::from_utf8_lossy(&status.stdout).contains("2/3"), "{status:?}");
        let exporter = Exporter::start(&["--demo", "--web.config.file", &web]);
        assert_eq!(exporter.get("/metrics").headers["x-frame-options"], "deny");
    }
}

#[test]
fn another_encoding_is_refused_with_its_cause() {
    for (flag, text) in [("--config", KINDS), ("--web.config.file", WEB)] {
        assert!(refusal(flag, utf16(text, u16::to_le_bytes)).contains("UTF-16 without a byte-order mark"));
        let latin1: Vec<_> = text.chars().map(|character| character as u8).collect();
        assert!(refusal(flag, latin1).contains("line 1 is not UTF-8"));
    }
}

#[test]
fn a_mistake_in_the_yaml_shows_neither_rust_nor_a_secret() {
    let level = |level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9));
    let laughs = format!("a0: &a0 laugh\n{}", (1..30).map(level).collect::<String>());
    let (kinds, web) = ("--config", "--web.config.file");
    for (flag, text, expected) in [
        (kinds, &*laughs, "too many values, anchors or aliases"),
        (kinds, &"- ".repeat(1000), "nested too deeply"),
        (kinds, "version: &a [*a]", "1: an alias holds itself"),
        (web, &WEB.replace("deny", ""), "line 3: a key or a value is empty"),
        (web, "basic_auth_users:\n  a: hunter2\n  a: hunter2", "line 3: duplicate key `a`"),
        (web, "basic_auth_users:\n  a:hunter2", "line 2: expected a map"),
        (web, "basic_auth_users:\n  a: [hunter2]", "line 2: expected a single value"),
        (web, "basic_auth_users:\n  a: *hunter2", "line 2: this alias has no anchor"),
        (web, "tls_server_config: {key:hunter2}", "line 1: unknown key, expected one of cert,"),
        (web, "tls_server_config: hunter2", "line 1: expected a map"),
        (web, "http_server_config: {http2: hunter2}", "line 1: expected true or false"),
        (web, &format!("{WEB}---\n{WEB}"), "a second YAML document"),
    ] {
        let error = refusal(flag, text);
        assert!(error.contains(expected) && !error.contains(SECRET), "expected {expected:?}, got {error:?}");
        assert!(!error.contains(['<', '{']) && !error.contains("Option"), "{error}");
    }
}

/// Cargo finds the fuzz targets too, and will not choose between two packages that have binaries.
#[test]
fn the_command_to_install_from_git_names_the_package() {
    let readme = fs::read_to_string(project_path("README.md")).unwrap();
    let commands: Vec<_> =
        readme.lines().filter(|line| line.contains("cargo install") && line.contains("--git")).collect();
    assert!(!commands.is_empty() && commands.iter().all(|line| line.ends_with(concat!(" ", env!("CARGO_PKG_NAME")))));
}
