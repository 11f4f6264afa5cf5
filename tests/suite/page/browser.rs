//! Chromium, driven over WebDriver. The few calls needed are less code than an async client's setup.

use std::{fs, os::unix::fs::MetadataExt, path::Path};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::harness::{Process, Reply, agent, eventually, free_port, get, program, send};

pub struct Browser {
    session: String,
    _driver: Process,
    _profile: TempDir,
}

fn call(method: &str, url: &str, body: &Value) -> Result<Value, String> {
    let request = http::Request::builder().method(method).uri(url).header("content-type", "application/json");
    Ok(send(&agent(None), request.body(body.to_string()).unwrap()).and_then(Reply::ok)?.json()["value"].take())
}

impl Browser {
    pub fn start() -> Self {
        let (profile, port) = (TempDir::new().unwrap(), free_port());
        let mut driver =
            Process::spawn(program("chromedriver").arg(format!("--port={port}")).env("HOME", profile.path()));
        let url = format!("http://127.0.0.1:{port}");
        driver.until("chromedriver", |_| get(&format!("{url}/status"), &[])?.ok());
        let data_dir = format!("--user-data-dir={}", profile.path().join("data").display());
        let mut arguments = vec![
            "--headless",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            &data_dir,
        ];
        // Chromium's sandbox refuses to start as root.
        if profile.path().metadata().unwrap().uid() == 0 {
            arguments.push("--no-sandbox");
        }
        let wanted = json!({"goog:chromeOptions": {"args": arguments}, "goog:loggingPrefs": {"browser": "WARNING"}});
        let session =
            call("POST", &format!("{url}/session"), &json!({"capabilities": {"alwaysMatch": wanted}})).unwrap();
        let session = format!("{url}/session/{}", session["sessionId"].as_str().unwrap());
        let browser = Self { session, _driver: driver, _profile: profile };
        browser.emulate(1200, 800, "light");
        browser
    }

    fn post(&self, path: &str, body: Value) -> Result<Value, String> {
        call("POST", &format!("{}{path}", self.session), &body)
    }

    fn devtools(&self, command: &str, parameters: Value) -> Value {
        self.post("/goog/cdp/execute", json!({"cmd": command, "params": parameters})).unwrap()
    }

    pub fn emulate(&self, width: u32, height: u64, colour_scheme: &str) {
        let metrics = json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.devtools("Emulation.setDeviceMetricsOverride", metrics);
        let features = json!([{"name": "prefers-color-scheme", "value": colour_scheme}]);
        self.devtools("Emulation.setEmulatedMedia", json!({"features": features}));
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url})).unwrap();
    }

    pub fn back(&self) {
        self.post("/back", json!({})).unwrap();
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({})).unwrap();
    }

    /// Waits until a JavaScript expression has this value.
    #[track_caller]
    pub fn expect_value(&self, expression: &str, expected: impl Into<Value>) {
        let expected = expected.into();
        eventually(&format!("{expression} to be {expected}"), || {
            Some(self.evaluate(expression)).filter(|found| *found != expected).map_or(Ok(()), Err)
        });
    }

    pub fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).unwrap()
    }

    /// What each matching element shows, with single spaces.
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let expression = format!(
            "[...document.querySelectorAll({selector:?})].map(element => element.innerText.replace(/\\s+/g, ' ').trim())"
        );
        serde_json::from_value(self.evaluate(&expression)).unwrap()
    }

    /// Waits until the matching elements are as many as expected, and each shows its words.
    #[track_caller]
    pub fn expect(&self, selector: &str, expected: &[&str]) {
        eventually(&format!("{selector} to show {expected:?}"), || {
            let found = self.texts(selector);
            let fits =
                found.len() == expected.len() && found.iter().zip(expected).all(|(text, words)| text.contains(words));
            if fits { Ok(()) } else { Err(found) }
        });
    }

    #[track_caller]
    fn act(&self, selector: &str, action: &str, body: &Value) {
        eventually(selector, || {
            let element = self.post("/element", json!({"using": "css selector", "value": selector}))?;
            let id = element.as_object().unwrap().values().next().unwrap().as_str().unwrap();
            self.post(&format!("/element/{id}/{action}"), body.clone())
        });
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.act(selector, "click", &json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, selector: &str, text: &str) {
        self.act(selector, "value", &json!({"text": text}));
    }

    /// Script errors, failed loads and policy violations since the last call.
    pub fn complaints(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"})).unwrap()
    }

    pub fn save_screenshot(&self, path: &Path) {
        let image = self.devtools("Page.captureScreenshot", json!({}));
        fs::write(path, BASE64_STANDARD.decode(image["data"].as_str().unwrap()).unwrap()).unwrap();
    }
}

/// Killing the driver alone would leave Chromium running.
impl Drop for Browser {
    fn drop(&mut self) {
        let _ = send(&agent(None), http::Request::delete(&self.session).body(()).unwrap());
    }
}
