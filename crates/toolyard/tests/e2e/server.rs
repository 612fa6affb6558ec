//! `toolyard serve` on a free port, and a client for it.

use std::io::{BufRead, BufReader};
use std::process::Child;

use reqwest::blocking::RequestBuilder;
use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use crate::yard::TestYard;

pub const PASSWORD: &str = "correct horse";

/// A process that ends with the test.
pub struct Running(pub Child);

impl Running {
    pub fn terminate(&self) {
        rustix::process::kill_process(rustix::process::Pid::from_child(&self.0), rustix::process::Signal::TERM)
            .unwrap();
    }

    pub fn stop(&mut self) {
        self.terminate();
        assert!(self.0.wait().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

pub struct TestServer {
    pub url: String,
    pub sign_in_link: String,
    http: reqwest::blocking::Client,
    pub process: Running,
}

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub key: String,
    pub http: reqwest::blocking::Client,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Vec<u8>,
    pub json: Value,
}

pub fn http() -> reqwest::blocking::Client {
    let builder = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]);
    builder.redirect(reqwest::redirect::Policy::none()).timeout(None).build().unwrap()
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

impl TestYard {
    pub fn serve(&self) -> TestServer {
        let mut process = Running(self.command(&["serve", "--listen", "127.0.0.1:0"]).spawn().unwrap());
        let mut lines = BufReader::new(process.0.stderr.take().unwrap()).lines().map(Result::unwrap);
        let mut link = || lines.next().map(|line| line[line.find("http").expect(&line)..].to_owned()).unwrap();
        let (url, sign_in_link) = (link(), link());
        std::thread::spawn(move || lines.for_each(|line| eprintln!("server: {line}")));
        TestServer { url, sign_in_link, http: http(), process }
    }
}

impl TestServer {
    pub fn stop(mut self) {
        self.process.stop();
    }

    pub fn nobody(&self) -> Client {
        self.with_key("")
    }

    pub fn with_key(&self, key: &str) -> Client {
        Client { url: self.url.clone(), key: key.into(), http: self.http.clone() }
    }

    /// Invites a user, who signs up and is signed in.
    pub fn user(&self, yard: &TestYard, name: &str) -> Client {
        let account = json!({"name": name, "email": format!("{name}@example.com"), "password": PASSWORD, "invitation": yard.shell("user invite").line()});
        self.with_key(self.nobody().ask("POST /api/auth/sign-up", account).data()["token"].as_str().unwrap())
    }
}

impl Client {
    pub fn request(&self, route: &str) -> RequestBuilder {
        let (method, path) = route.split_once(' ').unwrap();
        let request = self.http.request(method.parse().unwrap(), format!("{}{path}", self.url));
        if self.key.is_empty() { request } else { request.bearer_auth(&self.key) }
    }

    pub fn ask(&self, route: &str, body: Value) -> Answer {
        self.request(route).body(body.to_string()).into()
    }

    /// `None` unless it was acknowledged.
    pub fn try_ask(&self, route: &str, body: Value) -> Option<Value> {
        let answer = self.request(route).body(body.to_string()).send().ok()?.error_for_status().ok()?;
        serde_json::from_slice(&answer.bytes().ok()?).ok()
    }

    pub fn get(&self, path: &str) -> Answer {
        self.request(&format!("GET {path}")).into()
    }

    pub fn call(&self, tool: &str, params: Value) -> Answer {
        self.ask("POST /api/registry/execute", json!({"toolId": tool, "params": params}))
    }

    pub fn new_key(&self, terms: Value) -> Self {
        Self {
            key: self.ask("POST /api/user/tpmjs-api-keys", terms).data()["key"].as_str().unwrap().into(),
            ..self.clone()
        }
    }

    /// Another machine, whose commands act on the server with this key.
    pub fn laptop(&self) -> TestYard {
        TestYard::new().env("TOOLYARD_URL", &self.url).env("TOOLYARD_KEY", &self.key)
    }
}

impl From<RequestBuilder> for Answer {
    fn from(request: RequestBuilder) -> Self {
        let response = request.send().unwrap();
        let (status, headers, bytes) =
            (response.status().as_u16(), response.headers().clone(), response.bytes().unwrap().to_vec());
        Self { status, headers, json: serde_json::from_slice(&bytes).unwrap_or_default(), bytes }
    }
}

impl Answer {
    #[track_caller]
    pub fn ok(self) -> Value {
        assert_eq!(self.status, 200, "{}", self.json);
        self.json
    }

    #[track_caller]
    pub fn data(self) -> Value {
        self.ok()["data"].take()
    }

    #[track_caller]
    pub fn result(self) -> Value {
        self.ok()["result"].take()
    }

    #[track_caller]
    pub fn fails(self, status: u16, words: &str) -> Self {
        assert!(
            self.status == status && self.json.to_string().contains(words),
            "expected {status} with `{words}`, got {} {}",
            self.status,
            self.json
        );
        self
    }

    /// The command in its hint, without the program's name.
    pub fn advice(&self) -> &str {
        self.json["error"]["hint"].as_str().unwrap().strip_prefix("toolyard ").unwrap()
    }
}

/// One field of each item.
pub fn column<'a>(items: &'a Value, field: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap()).collect()
}
