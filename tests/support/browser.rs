//! Headless Chromium, driven through WebDriver.

use std::process::Command;

use base64::Engine;
use serde_json::{Value, json};

use super::process::Process;
use super::{free_port, http, wait_for, wait_until};

pub struct Browser {
    url: String,
    _driver: Process,
}

impl Browser {
    pub fn start() -> Self {
        let port = free_port();
        let driver = Process::start(Command::new("chromedriver").arg(format!("--port={port}")));
        let url = format!("http://127.0.0.1:{port}");
        wait_until("chromedriver", || http().get(format!("{url}/status")).call().is_ok());
        let args = [
            "--headless=new",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
            "--window-size=1280,900",
            "--no-proxy-server",
            // Keeps the browser itself from calling home.
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
        ];
        let wanted =
            json!({"goog:chromeOptions": {"args": args}, "goog:loggingPrefs": {"browser": "ALL"}});
        let mut browser = Self { url, _driver: driver };
        let session = browser.call("session", json!({"capabilities": {"alwaysMatch": wanted}}));
        browser.url += &format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    /// Posts any WebDriver command, by its path within the session.
    #[track_caller]
    pub fn call(&self, path: &str, body: Value) -> Value {
        self.try_call(path, body).unwrap_or_else(|error| panic!("{path}: {}", error["message"]))
    }

    fn try_call(&self, path: &str, body: Value) -> Result<Value, Value> {
        let mut response =
            http().post(format!("{}/{path}", self.url)).send(body.to_string()).unwrap();
        let mut answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        if response.status().is_success() {
            Ok(answer["value"].take())
        } else {
            Err(answer["value"].take())
        }
    }

    pub fn open(&self, url: &str) {
        self.call("url", json!({"url": url}));
    }

    /// The value of a JavaScript expression, or null while a page is loading.
    pub fn evaluate(&self, expression: &str) -> Value {
        let script = json!({"script": format!("return {expression}"), "args": []});
        self.try_call("execute/sync", script).unwrap_or_default()
    }

    pub fn text(&self) -> String {
        self.evaluate("document.body.innerText").as_str().unwrap_or_default().into()
    }

    #[track_caller]
    pub fn wait_for_text(&self, text: &str) {
        wait_until(text, || self.text().contains(text));
    }

    /// WebDriver's id of the first match, once there is one.
    #[track_caller]
    pub fn element(&self, selector: &str) -> String {
        let query = json!({"using": "css selector", "value": selector});
        let found = wait_for(selector, || self.try_call("element", query.clone()).ok());
        found["element-6066-11e4-a52e-4f735466cecf"].as_str().unwrap().into()
    }

    #[track_caller]
    pub fn click(&self, selector: &str) {
        self.call(&format!("element/{}/click", self.element(selector)), json!({}));
    }

    /// Replaces what the field holds.
    #[track_caller]
    pub fn fill(&self, selector: &str, text: &str) {
        let element = self.element(selector);
        self.call(&format!("element/{element}/clear"), json!({}));
        self.call(&format!("element/{element}/value"), json!({"text": text}));
    }

    pub fn resize(&self, width: u32, height: u32) {
        self.call("window/rect", json!({"width": width, "height": height}));
    }

    /// What the console has shown in red since this was last asked.
    pub fn errors(&self) -> Vec<String> {
        let log = self.call("se/log", json!({"type": "browser"}));
        let errors = log.as_array().unwrap().iter().filter(|entry| entry["level"] == "SEVERE");
        errors.map(|entry| entry["message"].to_string()).collect()
    }

    /// Checks that the page fits a desktop and a tablet, with a [`Self::screenshot`] of all of each.
    #[track_caller]
    pub fn screenshots(&self, name: &str) {
        for (device, width) in [("tablet", 768), ("desktop", 1280)] {
            self.resize(width, 900);
            let fits = "document.documentElement.scrollWidth <= innerWidth";
            assert_ne!(self.evaluate(fits), false, "{name} is too wide for a {device}");
            if std::env::var_os("SCREENSHOTS").is_some() {
                let whole = "document.documentElement.scrollHeight + outerHeight - innerHeight";
                self.resize(width, self.evaluate(whole).as_u64().unwrap_or(900) as u32);
                self.screenshot(&format!("{name}-{device}"));
            }
        }
    }

    /// Saves NAME.png if the variable `SCREENSHOTS` names a directory.
    pub fn screenshot(&self, name: &str) {
        let Ok(dir) = std::env::var("SCREENSHOTS") else { return };
        let mut response = http().get(format!("{}/screenshot", self.url)).call().unwrap();
        let answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        let png = base64::prelude::BASE64_STANDARD.decode(answer["value"].as_str().unwrap());
        std::fs::write(format!("{dir}/{name}.png"), png.unwrap()).unwrap();
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Killing the driver alone would leave Chromium running.
        let _ = http().delete(&self.url).call();
    }
}
