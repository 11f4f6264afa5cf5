//! Client certificates that are renewed, and certificates that Go accepts and rustls does not.

use std::{fs, path::PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    COMPLETE, KIND, add_rollout,
    kubectl::{assert_kubectl_reads, complaint_about},
};
use crate::{
    harness::{ControlPlane, Exporter, eventually, program, run},
    sveltos::fixtures::RESOURCES,
};

/// A folder of certificates and keys. rcgen makes neither version 1 nor, with ring, P-521.
struct Certificates(TempDir);

impl Certificates {
    /// With the authority `ca`.
    fn new() -> Self {
        let certificates = Self(TempDir::new().unwrap());
        certificates.make("ca", "P-256", "-addext basicConstraints=critical,CA:TRUE -addext subjectAltName=DNS:ca");
        certificates
    }

    fn make(&self, name: &str, curve: &str, options: &str) {
        let arguments = format!(
            "req -x509 -config /dev/null -nodes -newkey ec -pkeyopt ec_paramgen_curve:{curve} \
            -subj /O=system:masters/CN={name} -keyout {name}.key -out {name}.crt {options}"
        );
        run(program("openssl").current_dir(&self.0).args(arguments.split_whitespace()), "");
    }

    fn issue(&self, name: &str, curve: &str, issuer: &str) {
        self.make(name, curve, &format!("-CA {issuer}.crt -CAkey {issuer}.key -addext subjectAltName=DNS:{name}"));
    }

    fn issue_version_1(&self, name: &str) {
        // Before 3.2 this is what openssl makes when it is given no extension, and there is no flag.
        let help = program("openssl").args(["req", "-help"]).output().unwrap();
        let has_flag = String::from_utf8_lossy(&[help.stdout, help.stderr].concat()).contains("-x509v1");
        self.make(name, "P-256", &format!("-CA ca.crt -CAkey ca.key {}", if has_flag { "-x509v1" } else { "" }));
    }

    fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    fn user(&self, name: &str) -> Value {
        json!({"client-certificate": self.path(&format!("{name}.crt")), "client-key": self.path(&format!("{name}.key"))})
    }

    /// Trusts `ca` for clients, and presents each of these certificates to those who ask for its name.
    fn control_plane(&self, names: &[&str]) -> ControlPlane {
        let folder = self.0.path().display();
        let served =
            names.iter().map(|name| format!("--tls-sni-cert-key={folder}/{name}.crt,{folder}/{name}.key:{name}"));
        let arguments: Vec<_> = served.chain([format!("--client-ca-file={folder}/ca.crt")]).collect();
        let control_plane = ControlPlane::start_with(&arguments.iter().map(String::as_str).collect::<Vec<_>>());
        control_plane.install_stubs(&RESOURCES);
        add_rollout(&control_plane, "web");
        control_plane
    }
}

#[test]
fn a_client_certificate_is_read_again_after_a_401() {
    let certificates = Certificates::new();
    certificates.make("client", "P-256", "-addext subjectAltName=DNS:client");
    let control_plane = certificates.control_plane(&[]);
    let kubeconfig = control_plane.kubeconfig_with(json!({}), certificates.user("client"));
    let exporter = Exporter::with_kubeconfig(&kubeconfig, &[]);
    eventually("a refusal", || exporter.process.logged("401 Unauthorized"));

    certificates.issue("client", "P-256", "ca");
    assert_kubectl_reads(&kubeconfig, &[]);
    exporter.expect(KIND, "web", COMPLETE);
}

#[test]
fn a_certificate_that_only_go_accepts_is_refused_with_the_cause() {
    let certificates = Certificates::new();
    certificates.issue_version_1("old");
    certificates.issue("large", "P-521", "ca");
    certificates.make("large-ca", "P-521", "-addext basicConstraints=critical,CA:TRUE");
    certificates.issue("under-large", "P-256", "large-ca");
    let authorities = ["ca.crt", "large-ca.crt"].map(|file| fs::read(certificates.path(file)).unwrap());
    fs::write(certificates.path("both.crt"), authorities.concat()).unwrap();
    let control_plane = certificates.control_plane(&["old", "large", "under-large", "ca"]);

    for (name, cause) in [("old", "X.509 version 1"), ("large", "P-521")] {
        let kubeconfig = control_plane.kubeconfig_with(json!({}), certificates.user(name));
        assert_kubectl_reads(&kubeconfig, &[]);
        let complaint = complaint_about(&kubeconfig);
        assert!(complaint.contains("cannot use the client certificate") && complaint.contains(cause), "{complaint}");
    }

    for (name, cause) in [("old", "X.509 version 1"), ("large", "P-521"), ("under-large", "P-521"), ("ca", "CA:TRUE")] {
        let cluster = json!({"tls-server-name": name, "certificate-authority": certificates.path("both.crt")});
        let kubeconfig = control_plane.kubeconfig_with(cluster, json!({"token": "admin"}));
        // A version 1 certificate can hold no server name that Go would accept.
        if name != "old" {
            assert_kubectl_reads(&kubeconfig, &[]);
        }
        let exporter = Exporter::with_kubeconfig(&kubeconfig, &[]);
        eventually("a failure", || exporter.process.logged("discovery failed"));
        assert!(exporter.process.log().contains(cause), "{name}: {}", exporter.process.log());
    }
}
