//! Small MCP clients that show exactly what is on the wire, and the fixture server.

use std::io::{BufRead, BufReader, Lines, Write};
use std::process::{ChildStdout, Command, Stdio};

use serde_json::{Value, json};

use crate::server::{Answer, Client, Running};
use crate::yard::{TestYard, fixture, node};

pub const OLDEST: &str = "2024-11-05";
pub const STATEFUL: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

/// A Node script that prints its port, and ends with the test.
pub fn listening(script: &str, args: &[&str]) -> (Running, String) {
    let mut command = Command::new(node());
    let mut process =
        command.arg(fixture(script)).args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let port = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    (Running(process), format!("http://127.0.0.1:{port}"))
}

impl TestYard {
    /// Adds `fixtures/mcp` as an npm package.
    pub fn with_server(self, name: &str, era: &str, set: &str) -> Self {
        self.run(&["add", "--mcp", &fixture("mcp"), "--name", name, "--", era, set]).ok();
        self
    }

    pub fn mcp(&self, options: &str, revision: &'static str, capabilities: Value) -> Mcp {
        let args: Vec<&str> = ["mcp"].into_iter().chain(options.split_whitespace()).collect();
        let mut process = Running(self.command(&args).stderr(Stdio::inherit()).spawn().unwrap());
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let mut client =
            Mcp { process, lines, revision, capabilities, last_id: 0, heard: Vec::new(), answer: json!({}) };
        if revision != STATELESS {
            let hello = json!({"protocolVersion": revision, "capabilities": client.capabilities, "clientInfo": {"name": "test"}});
            assert_eq!(client.ask("initialize", hello)["result"]["protocolVersion"], revision);
        }
        client
    }
}

/// On standard input and output.
pub struct Mcp {
    pub process: Running,
    lines: Lines<BufReader<ChildStdout>>,
    revision: &'static str,
    capabilities: Value,
    last_id: u64,
    /// The notifications and questions so far.
    pub heard: Vec<Value>,
    /// What it says to any question.
    pub answer: Value,
}

impl Mcp {
    pub fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        writeln!(self.process.0.stdin.as_mut().unwrap(), "{message}").unwrap();
    }

    pub fn start(&mut self, method: &str, mut params: Value) -> u64 {
        if self.revision == STATELESS {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = self.capabilities.clone();
        }
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        self.last_id
    }

    pub fn wait_for(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            let message: Value = serde_json::from_str(&self.lines.next().unwrap().unwrap()).unwrap();
            if is_it(&message) {
                return message;
            }
            if message["method"].is_string() && !message["id"].is_null() {
                self.send(json!({"id": message["id"], "result": self.answer}));
            }
            self.heard.push(message);
        }
    }

    pub fn hears(&mut self, method: &str) -> Value {
        let earlier = self.heard.iter().position(|message| message["method"] == method);
        earlier
            .map(|place| self.heard.remove(place))
            .unwrap_or_else(|| self.wait_for(|message| message["method"] == method))
    }

    /// Returns the whole response.
    pub fn ask(&mut self, method: &str, mut params: Value) -> Value {
        let id = self.start(method, params.clone());
        let response = self.wait_for(|message| message["id"] == id && message["method"].is_null());
        let Some(questions) = response["result"]["inputRequests"].as_object() else { return response };
        self.heard.extend(questions.values().cloned());
        params["inputResponses"] = questions.keys().map(|key| (key, self.answer.clone())).collect();
        params["requestState"] = response["result"]["requestState"].clone();
        self.ask(method, params)
    }

    pub fn call(&mut self, tool: &str, input: Value) -> Value {
        let mut response =
            self.ask("tools/call", json!({"name": tool, "arguments": input, "_meta": {"progressToken": "mine"}}));
        if response["error"].is_object() { response["error"].take() } else { response["result"].take() }
    }

    /// The first block of a result, or an error's message.
    pub fn text(&mut self, tool: &str, input: Value) -> String {
        text_of(&self.call(tool, input))
    }

    pub fn execute(&mut self, id: &str, input: Value) -> String {
        self.text("execute", json!({"id": id, "input": input}))
    }

    pub fn tools(&mut self) -> Value {
        self.ask("tools/list", json!({}))["result"]["tools"].take()
    }
}

pub fn text_of(result: &Value) -> String {
    result["content"][0]["text"]
        .as_str()
        .or(result["message"].as_str())
        .unwrap_or_else(|| panic!("no text in {result}"))
        .into()
}

/// The `toolyard approve` command in a message.
#[track_caller]
pub fn approval_in(text: &str) -> &str {
    &text[text.rfind("toolyard approve ").unwrap_or_else(|| panic!("no approval in {text}")) + 9..][..20]
}

impl Client {
    pub fn rpc(&self, path: &str, session: Option<&str>, method: &str, params: Value) -> Answer {
        let request = session
            .into_iter()
            .fold(self.request(&format!("POST {path}")), |request, id| request.header("mcp-session-id", id));
        request.body(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string()).into()
    }

    pub fn session(&self, path: &str) -> String {
        self.rpc(path, None, "initialize", json!({"protocolVersion": STATEFUL})).headers["mcp-session-id"]
            .to_str()
            .unwrap()
            .into()
    }

    pub fn tool(&self, path: &str, name: &str, input: Value) -> Value {
        self.rpc(path, None, "tools/call", json!({"name": name, "arguments": input})).result()
    }
}
