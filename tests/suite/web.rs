//! `--web.config.file`, and clients that misbehave.

mod messages;
mod refusals;

use std::{
    fs,
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use rollout_exporter::systems::sveltos::CLUSTER_PROFILES;
use rustls::pki_types::{CertificateDer, pem::PemObject};
use serde_json::json;
use socket2::{Domain, Socket, Type};
use tempfile::TempDir;

use crate::{
    commands::fixtures::Dump,
    harness::{ControlPlane, Exporter, Prometheus, agent, eventually, failure_of, get, program, send},
    sveltos::fixtures::{RESOURCES, profile, spec},
};

struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    fn write(&self, name: &str, content: &str) -> String {
        let path = self.0.path().join(name);
        fs::write(&path, content).unwrap();
        path.display().to_string()
    }

    /// Writes `NAME.crt` and `NAME.key` under a new authority, and returns that authority's certificate.
    fn issue(&self, name: &str) -> String {
        let mut parameters = CertificateParams::default();
        parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        parameters.distinguished_name.push(rcgen::DnType::CommonName, format!("{name} authority"));
        let authority = CertifiedIssuer::self_signed(parameters, KeyPair::generate().unwrap()).unwrap();
        let key = KeyPair::generate().unwrap();
        let certificate =
            CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &authority).unwrap();
        self.write(&format!("{name}.crt"), &certificate.pem());
        self.write(&format!("{name}.key"), &key.serialize_pem());
        authority.pem()
    }

    fn serve(&self, config: &str) -> Exporter {
        Exporter::start(&["--demo", "--web.config.file", &self.write("web.yaml", config)])
    }
}

/// Linux takes all of 127.0.0.0/8 for loopback, and the exporter only 127.0.0.1.
fn connect_from(source: &str, address: &str) -> TcpStream {
    let [source, address] = [&format!("{source}:0"), address].map(|text| text.parse::<SocketAddr>().unwrap().into());
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&source).unwrap();
    socket.connect(&address).unwrap();
    socket.into()
}

const TLS: &str = "tls_server_config:\n  cert_file: server.crt\n  key_file: server.key\n";

fn users(password: &str) -> String {
    format!("basic_auth_users:\n  alice: {}\n", bcrypt::hash(password, 4).unwrap())
}

#[test]
fn prometheus_needs_both_the_client_certificate_and_the_password() {
    let folder = Folder::new();
    let authority = folder.write("server-ca.crt", &folder.issue("server"));
    folder.write("client-ca.crt", &folder.issue("client"));
    folder.issue("stranger");
    let client_auth =
        "  client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: client-ca.crt\n  min_version: TLS13\n";
    let exporter = folder.serve(&format!("{TLS}{client_auth}{}", users("secret")));

    let job = |name: &str, identity: Option<&str>, password: &str| {
        let file = |extension| identity.map(|identity| folder.0.path().join(format!("{identity}.{extension}")));
        json!({
            "job_name": name, "scheme": "https", "static_configs": [{"targets": [exporter.address]}],
            "tls_config": {"ca_file": authority, "cert_file": file("crt"), "key_file": file("key")},
            "basic_auth": {"username": "alice", "password": password},
        })
    };
    let mut config = Prometheus::config(&[]);
    config["scrape_configs"] = json!([
        job("good", Some("client"), "secret"),
        job("wrong-password", Some("client"), "guess"),
        job("no-certificate", None, "secret"),
        job("wrong-certificate", Some("stranger"), "secret"),
    ]);
    let prometheus = Prometheus::start(&config);
    prometheus.expect("up{job='good'}", &[1.0]);
    prometheus.expect("max_over_time(up{job!='good'}[1h])", &[0.0; 3]);
}

#[test]
fn passwords_guard_everything_but_the_probes_and_can_be_changed() {
    let folder = Folder::new();
    let headers = "http_server_config:\n  http2: false\n  headers:\n    X-Frame-Options: deny\n";
    let exporter = folder.serve(&(users("first") + headers));
    let status = |credentials: &str| {
        let authorization = format!("Basic {}", BASE64_STANDARD.encode(credentials));
        get(&exporter.url("/metrics"), &[("authorization", &authorization)]).unwrap().status
    };
    assert_eq!(
        ["alice:first", "alice:first", "alice:guess", "bob:first", "alice"].map(status),
        [200, 200, 401, 401, 401]
    );
    assert_eq!(
        ["/", "/metrics", "/api/v1/rollouts", "/livez"].map(|path| exporter.get(path).status),
        [401, 401, 401, 200]
    );
    assert_eq!(exporter.get("/livez").headers["x-frame-options"], "deny");

    folder.write("web.yaml", &users("second"));
    eventually("the new password", || Some(status("alice:second")).filter(|status| *status == 200).ok_or(()));
    assert_eq!(status("alice:first"), 401);

    folder.write("web.yaml", "");
    eventually("the refusal", || {
        assert_eq!(exporter.get("/metrics").status, 401);
        exporter.process.logged("removing the last user needs a restart")
    });
}

#[test]
fn a_renewed_certificate_is_served_and_a_broken_one_is_not() {
    let folder = Folder::new();
    let first = folder.issue("server");
    let exporter = folder.serve(TLS);
    let trusting = |authority: &str| {
        let request = http::Request::get(format!("https://{}/livez", exporter.address)).body(()).unwrap();
        send(&agent(Some(authority)), request)?.ok()
    };
    trusting(&first).unwrap();

    let second = folder.issue("server");
    eventually("the renewed certificate", || trusting(&second));
    trusting(&first).unwrap_err();

    folder.write("server.key", "not a key");
    eventually("the refusal", || {
        trusting(&second).unwrap();
        exporter.process.logged("key holds no PEM private key")
    });
}

#[test]
fn a_bad_file_is_refused_by_name_and_never_quoted() {
    let folder = Folder::new();
    folder.issue("server");
    folder.issue("other");
    for (config, named) in [
        (format!("{TLS}  cipher_suites: [TLS_AES_128_GCM_SHA256]"), "cipher_suites"),
        (format!("{TLS}  client_allowed_sans: [a]"), "client_allowed_sans"),
        (format!("{TLS}  client_auth_type: RequireAnyClientCert"), "RequireAnyClientCert"),
        (format!("{TLS}  client_auth_type: RequireAndVerifyClientCert"), "client_ca_file"),
        (format!("{TLS}  client_ca_file: other.crt"), "client_auth_type"),
        (format!("{TLS}  min_version: TLS10"), "TLS10"),
        (format!("{TLS}  key: MARKER"), "not both"),
        (TLS.replace("server.key", "other.key"), "pair"),
        (TLS.replace("server.key", "missing.key"), "missing.key"),
        ("rate_limit: {burst: 1}".to_owned(), "rate_limit"),
        ("http_server_config: {http2: true}".to_owned(), "http2"),
        ("http_server_config: {headers: {Server: x}}".to_owned(), "Server"),
        ("basic_auth_users: {alice: MARKER}".to_owned(), "bcrypt"),
        ("basic_auth_users:\n  alice: MARKER\n bob: [".to_owned(), "line 3"),
    ] {
        let (code, error) = failure_of(&[
            "--demo",
            "--web.listen-address=127.0.0.1:0",
            "--web.config.file",
            &folder.write("web.yaml", &config),
        ]);
        assert_eq!(code, 1, "{error}");
        assert!(error.contains(named) && error.contains("web.yaml") && !error.contains("MARKER"), "{error}");
    }
}

#[test]
fn a_hundred_scrapers_that_never_read_cost_little_and_are_cut_off() {
    let control_plane = ControlPlane::start();
    control_plane.install_stubs(&RESOURCES);
    // Long names make a scrape of some megabytes, far more than the sockets can buffer.
    for number in 0..400 {
        control_plane.put(&CLUSTER_PROFILES, &profile(&format!("{number:0>250}"), &spec("1.0.0"), &[]));
    }
    let exporter = Exporter::watching(&control_plane, &[]);
    let reply_bytes = exporter.get("/metrics").body.len() as f64;
    let process = |metric: &str| exporter.scrape().value(metric, &[]).unwrap();
    let (memory_before, files_before) = (process("process_resident_memory_bytes"), process("process_open_fds"));

    let connect = |request: &&str| {
        let mut stream = TcpStream::connect(&exporter.address).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    };
    let requests = ["GET /metrics HTTP/1.1\r\nhost: test\r\n\r\n"; 100].iter().chain(&["GET /metr", ""]);
    let mut clients: Vec<_> = requests.map(connect).collect();

    control_plane.put(&CLUSTER_PROFILES, &profile("meanwhile", &spec("1.0.0"), &[]));
    exporter.expect("ClusterProfile", "meanwhile", "empty 0/0");
    let growth = process("process_resident_memory_bytes") - memory_before;
    assert!(growth < 100.0 * reply_bytes / 5.0, "grew by {growth} bytes with replies of {reply_bytes}");

    eventually("the clients to be cut off", || {
        Some(process("process_open_fds")).filter(|files| *files <= files_before + 2.0).ok_or(())
    });
    let mut received = Vec::new();
    let _ = clients[0].read_to_end(&mut received);
    assert!(!received.ends_with(b"0\r\n\r\n"), "a reply that was cut off must not look whole");
}

#[test]
fn clients_that_never_read_a_list_of_two_thousand_rollouts_cost_little() {
    let rollout = |number| (&CLUSTER_PROFILES, profile(&format!("{number:0>250}"), &spec("1.0.0"), &["c1"]));
    let dump = Dump::of(&(0..2000).map(rollout).collect());
    let exporter = Exporter::start(&["--from-file", dump.path()]);
    let connect = |_| {
        let mut stream = TcpStream::connect(&exporter.address).unwrap();
        stream.write_all(b"GET /api/v1/rollouts HTTP/1.1\r\nhost: test\r\n\r\n").unwrap();
        stream
    };
    let clients: Vec<_> = (0..127).map(connect).collect();
    for client in &clients {
        client.peek(&mut [0]).unwrap();
    }
    exporter.get("/api/v1/rollouts").ok().unwrap();
    // Of the 48 MiB that are allowed, a release build needs 10 for its own pages.
    let anonymous = exporter.process.mebibytes("VmHWM") - exporter.process.mebibytes("RssFile");
    assert!(anonymous < 38.0, "{anonymous} MiB");
}

#[test]
fn idle_connections_cannot_keep_out_a_probe() {
    let exporter = Exporter::start(&["--demo"]);
    let _idle: Vec<_> = (0..400).map(|_| TcpStream::connect(&exporter.address).unwrap()).collect();
    assert_eq!(exporter.get("/livez").status, 200);
    assert!(exporter.scrape().value("process_open_fds", &[]).unwrap() < 160.0);
}
