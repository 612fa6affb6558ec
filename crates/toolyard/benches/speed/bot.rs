//! The bot's replies as its memory grows, and a written tool's way to its first call. The model takes no time.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::{Rig, Yard, fixtures, median, milliseconds, print_table, timed};

const REPLIES: usize = 200;
const TOOLS: usize = 9;
/// It keeps the bot under Discord's rate limits.
const PAUSE: Duration = Duration::from_millis(30);
const FILL: &str = "const [file, count] = process.argv.slice(1);
    new (require('node:sqlite').DatabaseSync)(file).exec(`
      WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
      INSERT INTO bot_messages (id, owner_id, guild, channel, author, text, folded, is_addressed, state, created_at)
      SELECT i, (SELECT min(id) FROM users), 500, 1000 + i % 20, 'user', hex(randomblob(40)), lower(hex(randomblob(40))),
        0, 'done', '2026-01-01T00:00:00Z' FROM n`)";

struct Running(Child, String);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Bench {
    server: Running,
    discord: Running,
    model: Running,
    key: String,
    http: reqwest::blocking::Client,
    _yard: Yard,
}

impl Bench {
    fn start(rig: &Rig, messages: usize) -> Self {
        let mock = |script: &str| {
            let mut command = std::process::Command::new(&rig.node);
            let mut child = command.arg(fixtures().join(script)).arg("--quick").stdout(Stdio::piped()).spawn().unwrap();
            let port = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
            Running(child, format!("http://127.0.0.1:{port}"))
        };
        let (discord, model) = (mock("discord/server.mjs"), mock("model-mock/server.mjs"));
        let yard = Yard::new(&rig.node, rig.yard.cache.clone());
        let settings = "models.share_keys = true\n[apps.bot]\nagent = 'crew/helper'\nguilds = ['500']";
        yard.configure(&rig.node, &format!("{settings}\napi = '{}'", discord.1));
        let command = |line: &str| {
            let mut command = yard.command();
            command.env("OPENAI_BASE_URL", format!("{}/openai/v1", model.1)).env("OPENAI_API_KEY", "the-model-key");
            command.env("TOOLYARD_MODEL", "openai:gpt-4o").env("DISCORD_BOT_TOKEN", "the-bot-token");
            command.args(line.split(' '));
            command
        };
        for line in ["team create crew", "agent create helper --team crew --search --write-tools", "app enable bot"] {
            timed(&mut command(line));
        }
        let key = timed(&mut command("key create --scope admin --scope approve --scope run --scope search")).1;
        let database = yard.home.path().join("toolyard.db");
        timed(rig.peer(&rig.node).args(["-e", FILL]).arg(database).arg(messages.to_string()));
        let mut child = command("serve --listen 127.0.0.1:0").stderr(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        let url = lines.next().map(|line| line[line.find("http").unwrap()..].to_owned()).unwrap();
        std::thread::spawn(move || lines.skip(1).for_each(|line| eprintln!("{line}")));
        let http = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
        let bench = Self { server: Running(child, url), discord, model, key: key.trim().into(), http, _yard: yard };
        while bench.post(&bench.discord, "/play/state", json!({}))["connected"] != 1 {
            sleep(PAUSE);
        }
        bench
    }

    fn post(&self, to: &Running, path: &str, body: Value) -> Value {
        self.send(self.http.post(format!("{}{path}", to.1)).body(body.to_string()))
    }

    fn send(&self, request: reqwest::blocking::RequestBuilder) -> Value {
        serde_json::from_slice(&request.bearer_auth(&self.key).send().unwrap().bytes().unwrap()).unwrap()
    }

    /// Milliseconds from the gateway's event to the arrival of the reply.
    fn ask(&self, round: usize, text: &str) -> f64 {
        let (channel, from) = ((1000 + round % 20).to_string(), (10 + round % 50).to_string());
        let message = json!({"channel": channel, "from": from, "text": format!("<@900> {text}"), "waits": true});
        sleep(PAUSE);
        self.post(&self.discord, "/play/say", message)["ms"].as_f64().unwrap()
    }

    fn replies(&self) -> Vec<f64> {
        self.post(&self.model, "/script", json!([{"text": "Hello.", "repeats": true}]));
        let mut times: Vec<f64> = (0..REPLIES).map(|round| self.ask(round, "How are you?")).collect();
        assert_eq!(self.post(&self.model, "/script", json!([])).as_array().unwrap().len(), REPLIES);
        times.sort_by(f64::total_cmp);
        vec![median(&times), times[REPLIES * 99 / 100]]
    }

    fn approve_next(&self) {
        let waiting = || self.send(self.http.get(format!("{}/api/approvals?state=pending", self.server.1)));
        loop {
            if let Some(id) = waiting()["data"][0]["id"].as_str() {
                return drop(self.post(&self.server, &format!("/api/approvals/{id}/approve"), json!({})));
            }
            sleep(Duration::from_millis(10));
        }
    }

    /// From before the code is asked for, through its tests, `check` and its approval, to a call's result.
    fn write_tool(&self, number: usize) -> f64 {
        let (name, any) = (format!("times{number}"), json!({"type": "object"}));
        let spec = json!({"name": name, "description": format!("Multiplies by {number}."), "useCase": "Sums.",
            "inputSchema": any, "outputSchema": any, "examples": [{"input": {"x": 1}, "output": {"y": number}}]});
        let code = format!("export const execute = async ({{ x }}) => ({{ y: x * {number} }});");
        let tests = "import assert from 'node:assert/strict'; import test from 'node:test'; import { execute } from './tool.js';\n\
                     test('zero', async () => assert.equal((await execute({ x: 0 })).y, 0));";
        let when = |words: &str, answer: Value| json!({"when": words, "text": answer.to_string()});
        let script = json!([
            when("wants to propose a tool", json!({"reason": "They asked.", "confidence": 1})),
            when("You write one tool", json!({"code": code, "tests": tests})),
            when("does_its_job", json!({"findings": []})),
            {"calls": [["propose_tool", spec]]},
            {"text": "RESULTS"},
        ]);
        self.post(&self.model, "/script", script);
        self.ask(number, "Make a tool");
        let started = Instant::now();
        self.approve_next();
        self.approve_next();
        let call = json!({"toolId": format!("written-{name}::{name}"), "params": {"x": 2}});
        let answer = self.post(&self.server, "/api/registry/execute", call);
        assert_eq!(answer["result"]["y"], 2 * number, "{answer}");
        milliseconds(started)
    }
}

pub fn all(rig: &Rig) {
    let (few, many) = (Bench::start(rig, 1000).replies(), Bench::start(rig, 1_000_000));
    let rows = [("1,000 messages", few), ("A million messages", many.replies())];
    print_table("From a mention to its reply", &["Median, ms", "p99, ms"], &rows);
    let times: Vec<f64> = (1..=TOOLS).map(|number| many.write_tool(number)).collect();
    let row = ("A new tool", vec![median(&times), times.iter().copied().fold(0.0, f64::max)]);
    print_table("From an approved idea to its first result", &["Median, ms", "Worst, ms"], &[row]);
}
