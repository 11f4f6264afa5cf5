//! A real etcd and kube-apiserver. No controller runs, so a test writes each status itself.

use std::{fs, path::PathBuf, process::Command};

use rollout_exporter::{engine::Selection, model::Resource, systems};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{Process, Reply, eventually, free_port, http, program, run, upstream_crd};

const CRDS: &str = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions";

pub struct ControlPlane {
    api_server: Option<Process>,
    etcd: Process,
    etcd_arguments: Vec<String>,
    arguments: Vec<String>,
    pub agent: ureq::Agent,
    pub port: u16,
    #[allow(dead_code, reason = "for the benchmarks")]
    pub etcd_url: String,
    /// Holds `server.crt` and `server.key`, and is free for the test's own files.
    pub folder: TempDir,
}

/// A CRD that accepts anything, served at the given versions and stored at the first.
pub fn stub_crd(resource: &Resource, versions: &[&str]) -> Value {
    let version = |name: &&str| {
        json!({
            "name": name, "served": true, "storage": *name == versions[0], "subresources": {"status": {}},
            "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
        })
    };
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": resource.to_string()},
        "spec": {
            "group": resource.group,
            "scope": if resource.namespaced { "Namespaced" } else { "Cluster" },
            "names": {"kind": resource.kind, "plural": resource.plural},
            "versions": versions.iter().map(version).collect::<Value>(),
        },
    })
}

impl ControlPlane {
    pub fn start() -> Self {
        Self::start_with(&[])
    }

    /// The tokens `admin` and `reader` are known. The user `reader` has no role until the test binds one.
    pub fn start_with(extra_arguments: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let file = |name: &str, content: &str| {
            let path = folder.path().join(name);
            fs::write(&path, content).unwrap();
            path.display().to_string()
        };
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let (certificate, key) =
            (file("server.crt", &identity.cert.pem()), file("server.key", &identity.signing_key.serialize_pem()));
        let [etcd_url, peer_url] = [(); 2].map(|()| format!("http://127.0.0.1:{}", free_port()));
        let etcd_arguments = vec![
            format!("--data-dir={}", folder.path().join("etcd").display()),
            format!("--listen-client-urls={etcd_url}"),
            format!("--advertise-client-urls={etcd_url}"),
            format!("--listen-peer-urls={peer_url}"),
            "--quota-backend-bytes=8000000000".to_owned(),
            "--unsafe-no-fsync".to_owned(),
        ];
        let etcd = Process::spawn(program("etcd").args(&etcd_arguments));
        let port = free_port();
        let mut arguments = vec![
            format!("--etcd-servers={etcd_url}"),
            format!("--secure-port={port}"),
            format!("--tls-cert-file={certificate}"),
            format!("--tls-private-key-file={key}"),
            format!("--service-account-key-file={certificate}"),
            format!("--service-account-signing-key-file={key}"),
            format!("--token-auth-file={}", file("tokens", "admin,admin,1,system:masters\nreader,reader,2\n")),
        ];
        let fixed = [
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--service-account-issuer=https://localhost",
            "--service-cluster-ip-range=10.96.0.0/24",
            "--authorization-mode=RBAC",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount,NamespaceLifecycle",
        ];
        arguments.extend(fixed.iter().chain(extra_arguments).map(|argument| (*argument).to_owned()));
        let agent = http::agent(Some(&identity.cert.pem()));
        let mut control_plane =
            Self { api_server: None, etcd, etcd_arguments, arguments, agent, port, etcd_url, folder };
        control_plane.start_api_server();
        control_plane
    }

    pub fn start_api_server(&mut self) {
        let mut api_server = Process::spawn(program("kube-apiserver").args(&self.arguments));
        api_server.until("the API server", |_| self.try_request("GET", "/readyz", None)?.ok());
        self.api_server = Some(api_server);
    }

    pub fn stop_api_server(&mut self) {
        self.api_server = None;
    }

    /// Restarts etcd and the API server.
    pub fn back_up_etcd(&mut self) {
        self.copy_data("etcd", "backup");
    }

    /// Restarts etcd and the API server. The revision goes back to that of the backup.
    pub fn restore_etcd(&mut self) {
        self.copy_data("backup", "etcd");
    }

    fn copy_data(&mut self, from: &str, to: &str) {
        self.stop_api_server();
        self.etcd.signal("TERM");
        self.etcd.wait();
        let [from, to] = [from, to].map(|name| self.folder.path().join(name));
        if to.exists() {
            fs::remove_dir_all(&to).unwrap();
        }
        run(Command::new("cp").arg("-R").args([from, to]), "");
        self.etcd = Process::spawn(program("etcd").args(&self.etcd_arguments));
        self.start_api_server();
    }

    #[allow(dead_code, reason = "for the benchmarks")]
    pub fn api_server(&self) -> &Process {
        self.api_server.as_ref().unwrap()
    }

    pub fn url(&self) -> String {
        format!("https://127.0.0.1:{}", self.port)
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig_for(&self.url(), json!({"token": "admin"}))
    }

    /// `user` is a kubeconfig's user entry, such as `{"token": "reader"}`.
    pub fn kubeconfig_for(&self, url: &str, user: Value) -> PathBuf {
        self.kubeconfig_with(json!({"server": url}), user)
    }

    /// `cluster` has the keys of a cluster entry that differ from the usual.
    pub fn kubeconfig_with(&self, mut cluster: Value, user: Value) -> PathBuf {
        let keys = cluster.as_object_mut().unwrap();
        keys.entry("server").or_insert(self.url().into());
        keys.entry("certificate-authority").or_insert(json!(self.folder.path().join("server.crt")));
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        });
        let path = self.folder.path().join(format!("kubeconfig-{}", fastrand::u64(..)));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    #[track_caller]
    pub fn kubectl(&self, arguments: &[&str], input: &str) -> String {
        let mut kubectl = program("kubectl");
        kubectl.arg("--kubeconfig").arg(self.kubeconfig()).arg("--cache-dir").arg(self.folder.path().join("cache"));
        run(kubectl.args(arguments), input)
    }

    /// As the administrator. A `PATCH` is a merge patch.
    pub fn try_request(&self, method: &str, path: &str, body: Option<&Value>) -> Result<Reply, String> {
        let request = ::http::Request::builder()
            .method(method)
            .uri(self.url() + path)
            .header("authorization", "Bearer admin")
            .header(
                "content-type",
                if method == "PATCH" { "application/merge-patch+json" } else { "application/json" },
            );
        match body {
            Some(body) => http::send(&self.agent, request.body(body.to_string()).unwrap()),
            None => http::send(&self.agent, request.body(()).unwrap()),
        }
    }

    /// A request that must succeed.
    #[track_caller]
    pub fn request(&self, method: &str, path: &str, body: Option<&Value>) -> Value {
        match self.try_request(method, path, body).and_then(Reply::ok) {
            Ok(reply) => reply.json(),
            Err(error) => panic!("{method} {path}: {error}"),
        }
    }

    /// Installs upstream's own CRD where `../shared` has it, so that fixtures are checked against the
    /// real schema, and a stub otherwise.
    pub fn install(&self, resources: &[&Resource]) {
        let crd = |resource: &&Resource| {
            upstream_crd(resource).unwrap_or_else(|| stub_crd(resource, &resource.versions[..1]))
        };
        self.install_crds(&resources.iter().map(crd).collect::<Vec<_>>());
    }

    pub fn install_stubs(&self, resources: &[&Resource]) {
        self.install_crds(
            &resources.iter().map(|resource| stub_crd(resource, &resource.versions[..1])).collect::<Vec<_>>(),
        );
    }

    /// Returns once each is in discovery and can be listed.
    pub fn install_crds(&self, crds: &[Value]) {
        for crd in crds {
            self.request("POST", CRDS, Some(crd));
        }
        for spec in crds.iter().map(|crd| &crd["spec"]) {
            let version =
                spec["versions"].as_array().unwrap().iter().find(|version| version["storage"] == true).unwrap();
            let [group, version, plural] =
                [&spec["group"], &version["name"], &spec["names"]["plural"]].map(|text| text.as_str().unwrap());
            let mentions = |path: &str, word: String| {
                let text = self.try_request("GET", path, None)?.ok()?.text();
                if text.contains(&word) { Ok(()) } else { Err(text) }
            };
            eventually("a CRD to be served", || {
                mentions("/apis", format!("\"{group}/{version}\""))?;
                mentions(&format!("/apis/{group}/{version}"), format!("\"{plural}\""))?;
                mentions(&format!("/apis/{group}/{version}/{plural}?limit=1"), "items".to_owned())
            });
        }
    }

    pub fn uninstall(&self, resource: &Resource) {
        let path = format!("{CRDS}/{resource}");
        self.request("DELETE", &path, None);
        eventually("a CRD to go", || match self.try_request("GET", &path, None)?.status {
            404 => Ok(()),
            status => Err(status.to_string()),
        });
    }

    /// Makes the object what the fixture says, status included, under strict validation. Metadata
    /// that the server owns is left to it, so one fixture serves both here and in a `World`.
    #[track_caller]
    pub fn put(&self, resource: &Resource, fixture: &Value) -> Value {
        let mut object = fixture.clone();
        object["apiVersion"] = api_version(resource, fixture).into();
        object["kind"] = resource.kind.into();
        let metadata = object["metadata"].as_object_mut().unwrap();
        for owned in ["uid", "generation", "managedFields", "creationTimestamp", "deletionTimestamp", "resourceVersion"]
        {
            metadata.remove(owned);
        }
        let path = object_path(resource, fixture);
        let mut stored = match self.try_request("GET", &path, None).unwrap().ok() {
            Ok(existing) => {
                object["metadata"]["resourceVersion"] = existing.json()["metadata"]["resourceVersion"].clone();
                self.request("PUT", &format!("{path}?fieldValidation=Strict"), Some(&object))
            }
            Err(_) => self.request(
                "POST",
                &format!("{}?fieldValidation=Strict", path.rsplit_once('/').unwrap().0),
                Some(&object),
            ),
        };
        if !fixture["status"].is_null() && stored["status"] != fixture["status"] {
            stored["status"] = fixture["status"].clone();
            stored = self.request("PUT", &format!("{path}/status?fieldValidation=Strict"), Some(&stored));
        }
        stored
    }

    #[track_caller]
    pub fn patch(&self, resource: &Resource, fixture: &Value, merge_patch: Value) -> Value {
        self.request("PATCH", &format!("{}?fieldValidation=Strict", object_path(resource, fixture)), Some(&merge_patch))
    }

    /// An object with a finalizer stays, with a deletion timestamp.
    #[track_caller]
    pub fn delete(&self, resource: &Resource, fixture: &Value) {
        self.request("DELETE", &object_path(resource, fixture), None);
    }

    pub fn delete_if_present(&self, resource: &Resource, fixture: &Value) {
        let reply = self.try_request("DELETE", &object_path(resource, fixture), None).unwrap();
        assert!(matches!(reply.status, 200 | 404), "{}", reply.text());
    }
}

fn api_version(resource: &Resource, fixture: &Value) -> String {
    let first = || resource.api_version(resource.versions[0]);
    fixture["apiVersion"].as_str().map_or_else(first, str::to_owned)
}

fn object_path(resource: &Resource, fixture: &Value) -> String {
    let root = if resource.group.is_empty() { "api" } else { "apis" };
    let metadata = &fixture["metadata"];
    let scope = metadata["namespace"].as_str().map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
    format!(
        "/{root}/{}{scope}/{}/{}",
        api_version(resource, fixture),
        resource.plural,
        metadata["name"].as_str().unwrap()
    )
}

/// Every resource that a built-in kind reads and that needs a CRD.
pub fn all_custom_resources() -> Vec<&'static Resource> {
    let kinds = Selection::everything(&systems::built_in()).kinds;
    let mut resources: Vec<_> =
        kinds.iter().flat_map(|kind| kind.resources()).filter(|resource| !resource.group.is_empty()).collect();
    resources.sort_by_key(ToString::to_string);
    resources.dedup();
    resources
}
