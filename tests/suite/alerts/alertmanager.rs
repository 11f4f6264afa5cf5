//! A real Alertmanager with the example configuration, and a webhook in place of its receivers.

use std::{fs, path::Path, sync::Arc};

use axum::{Json, Router, routing::post};
use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use crate::harness::{Process, StandIn, free_port, get, program, project_path};

pub const EXAMPLE: &str = "alerts/alertmanager.example.yaml";

pub struct Alertmanager {
    _process: Process,
    pub address: String,
    received: Arc<Mutex<Vec<Value>>>,
    _webhook: StandIn,
    _folder: TempDir,
}

impl Alertmanager {
    pub fn start() -> Self {
        Self::start_with(&project_path(EXAMPLE))
    }

    pub fn start_with(config: &Path) -> Self {
        let received = Arc::new(Mutex::new(Vec::new()));
        let inbox = received.clone();
        let router = Router::new().route("/", post(async move |Json(body): Json<Value>| inbox.lock().push(body)));
        let webhook = StandIn::serve(router);

        let mut config: Value = serde_saphyr::from_str(&fs::read_to_string(config).unwrap()).unwrap();
        config["route"]["group_wait"] = "1s".into();
        config["route"]["group_interval"] = "1s".into();
        let hooks = serde_json::json!([{"url": format!("http://{}/", webhook.address)}]);
        for receiver in config["receivers"].as_array_mut().unwrap() {
            *receiver = serde_json::json!({"name": receiver["name"], "webhook_configs": hooks});
        }

        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("config.yml"), config.to_string()).unwrap();
        let address = format!("127.0.0.1:{}", free_port());
        let mut process = Process::spawn(program("alertmanager").args([
            &format!("--config.file={}", folder.path().join("config.yml").display()),
            &format!("--storage.path={}", folder.path().join("data").display()),
            &format!("--web.listen-address={address}"),
            "--cluster.listen-address=",
        ]));
        process.until("Alertmanager", |_| get(&format!("http://{address}/-/ready"), &[])?.ok());
        Self { _process: process, address, received, _webhook: webhook, _folder: folder }
    }

    pub fn notifications(&self) -> Vec<Value> {
        self.received.lock().clone()
    }

    /// The alerts that it holds, muted ones included.
    pub fn alerts(&self) -> Vec<Value> {
        let reply = get(&format!("http://{}/api/v2/alerts", self.address), &[]).unwrap();
        serde_json::from_value(reply.json()).unwrap()
    }
}
