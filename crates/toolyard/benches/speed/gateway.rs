//! The MCP gateway: beside other bridges, beside `npx`, and what it costs in context.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::isolation::in_isolation;
use crate::load::Server;
use crate::rig::{Rig, Yard, median, milliseconds, print_table, timed};

const ROUNDS: usize = 5;
const ROUND_TIME: Duration = Duration::from_secs(2);
const STARTS: usize = 11;
const MEMORY: &str = "@modelcontextprotocol/server-memory@2026.8.31";

pub fn installed(path: &str) -> PathBuf {
    Path::new(&std::env::var("TOOLYARD_BENCH_BRIDGES").unwrap()).join(path)
}

fn hello() -> Value {
    json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}})
}

/// Each bridge has one session, and so one process of the server.
pub fn beside_bridges(rig: &Rig) {
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    timed(yard.command().args([
        "add",
        "--mcp",
        "@modelcontextprotocol/server-everything@2026.8.31",
        "--name",
        "everything",
    ]));
    let (node, script) = (
        rig.node.display().to_string(),
        installed("@modelcontextprotocol/server-everything/dist/index.js").display().to_string(),
    );
    // supergateway listens on every interface.
    let rows = in_isolation(|is_isolated| {
        assert!(is_isolated, "this part needs root, for a network namespace");
        let mut supergateway = rig.peer(&rig.node);
        supergateway.arg(installed("supergateway/dist/index.js")).args(["--stdio", &format!("{node} {script}")]);
        supergateway.args([
            "--outputTransport",
            "streamableHttp",
            "--stateful",
            "--logLevel",
            "none",
            "--port",
            "7001",
        ]);
        let mut proxy = rig.peer(&Path::new(&std::env::var("TOOLYARD_BENCH_PYTHON").unwrap()).join("mcp-proxy"));
        proxy.args(["--port", "7002", "--log-level", "ERROR", &node, &script]);
        let mut bare = rig.peer(&std::env::current_exe().unwrap());
        bare.env(crate::bare_bridge::VARIABLE, "1").args(["7003", &node, &script]);
        let peers = [(supergateway, 7001), (proxy, 7002), (bare, 7003)]
            .map(|(mut command, port)| Server::start_on(&mut command, port));
        let (toolyard, key) = crate::server::serve(&yard);
        let echo = json!({"name": "echo", "arguments": {"message": "hello"}});
        let execute = json!({"name": "execute", "arguments": {"id": "everything::echo", "input": echo["arguments"]}});
        let contenders = [
            ("supergateway", &peers[0], "/mcp", &echo),
            ("mcp-proxy", &peers[1], "/mcp", &echo),
            ("Do-nothing Rust forwarder", &peers[2], "/mcp", &echo),
            ("Toolyard, /mcp/sources/everything", &toolyard, "/mcp/sources/everything", &echo),
            ("Toolyard, execute at /mcp", &toolyard, "/mcp", &execute),
        ];
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(compare(&contenders, &key))
    });
    print_table(
        "server-everything's echo",
        &["16 clients, calls/s", "16 clients, median µs", "1 client, calls/s", "1 client, median µs"],
        &rows,
    );
}

/// What to send in place of the key: that, and the session's headers.
pub async fn session(server: &Server, route: &str, key: &str) -> String {
    let opened = server
        .exchange(&server.request(
            route,
            key,
            &json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello()}).to_string(),
        ))
        .await;
    let session =
        opened.lines().find(|line| line.to_lowercase().starts_with("mcp-session-id:")).unwrap_or("x-no-session: 1");
    let key = format!("{key}\r\n{session}\r\nMCP-Protocol-Version: 2025-11-25");
    server.exchange(&server.request(route, &key, r#"{"jsonrpc":"2.0","method":"notifications/initialized"}"#)).await;
    key
}

async fn compare<'a>(contenders: &[(&'a str, &Server, &str, &Value)], key: &str) -> Vec<(&'a str, Vec<f64>)> {
    let mut makers = Vec::new();
    for (_, server, path, call) in contenders {
        let route = format!("POST {path}");
        let key = session(server, &route, key).await;
        // Ids are all of one length, so that one request is the model for all.
        let model = server.request(
            &route,
            &key,
            &format!(r#"{{"jsonrpc":"2.0","method":"tools/call","params":{call},"id":100000000}}"#),
        );
        let last_id = AtomicU64::new(100_000_000);
        makers.push(Arc::new(move |_| {
            [&model[..model.len() - 10], format!("{}}}", last_id.fetch_add(1, Relaxed)).as_bytes()].concat()
        }));
    }
    let mut samples = vec![[const { Vec::new() }; 4]; contenders.len()];
    for round in 0..=ROUNDS {
        for (place, (_, server, ..)) in contenders.iter().enumerate() {
            for (column, clients) in [(0, 16), (2, 1)] {
                let latencies = server.load_with(makers[place].clone(), "Echo: hello", clients, ROUND_TIME).await;
                if round > 0 {
                    samples[place][column].push(latencies.len() as f64 / ROUND_TIME.as_secs_f64());
                    samples[place][column + 1].push(median(&latencies) * 1000.0);
                }
                tokio::time::sleep(Duration::from_millis(300)).await;
            }
        }
    }
    contenders
        .iter()
        .zip(samples)
        .map(|((name, ..), columns)| (*name, columns.iter().map(|column| median(column)).collect()))
        .collect()
}

struct Piped(Child, BufReader<ChildStdout>);

impl Piped {
    fn start(command: &mut Command) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let output = BufReader::new(process.stdout.take().unwrap());
        let mut client = Self(process, output);
        client.ask("initialize", hello());
        writeln!(client.0.stdin.as_mut().unwrap(), r#"{{"jsonrpc":"2.0","method":"notifications/initialized"}}"#)
            .unwrap();
        client
    }

    fn ask(&mut self, method: &str, params: Value) -> Value {
        let line = format!("{}\n", json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
        self.0.stdin.as_mut().unwrap().write_all(line.as_bytes()).unwrap();
        let mut messages = (&mut self.1).lines().map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
        let result = messages.find(|message| message["id"] == 1).unwrap()["result"].take();
        assert!(result.is_object() && result["isError"] != true, "{result}");
        result
    }
}

impl Drop for Piped {
    fn drop(&mut self) {
        self.0.wait().unwrap();
    }
}

pub fn first_call(rig: &Rig) {
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    timed(yard.command().args(["add", "--mcp", MEMORY, "--name", "memory"]));
    let (call, mut samples) = (json!({"name": "read_graph", "arguments": {}}), [const { Vec::new() }; 3]);
    let mut npx = Command::new(rig.node.with_file_name("npx"));
    npx.args(["-y", "--prefer-offline", MEMORY]).current_dir(&rig.lasting).env_remove("NODE_EXTRA_CA_CERTS");
    let search_path = format!("{}:/usr/bin:/bin", rig.node.parent().unwrap().display());
    for round in 0..=STARTS {
        for (place, samples) in samples.iter_mut().enumerate() {
            let mut started = Instant::now();
            let mut client = match place {
                0 if round == 0 => {
                    Piped::start(Command::new(npx.get_program()).args(npx.get_args()).current_dir(&rig.lasting))
                }
                0 => Piped::start(npx.env("PATH", &search_path)),
                _ => Piped::start(yard.command().args(["mcp", "--source", "memory"])),
            };
            if place == 1 {
                std::thread::sleep(Duration::from_secs(1));
                started = Instant::now();
            }
            client.ask("tools/call", call.clone());
            samples.extend((round > 0).then(|| milliseconds(started)));
        }
    }
    let [npx, running, cold] = samples.map(|samples| median(&samples));
    println!(
        "\nserver-memory's first call: {npx:.0} ms by a cached npx; {running:.1} ms through a running Toolyard ({:.1}x); {cold:.0} ms with Toolyard's own start ({:.1}x)",
        npx / running,
        npx / cold
    );
}

pub fn context_cost(rig: &Rig) {
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    let document = installed("@octokit/openapi/generated/api.github.com.json");
    let (elapsed, tools) = timed(yard.command().args(["add", "--name", "github", "--openapi"]).arg(document));
    println!("\nGitHub's {} operations were added in {:.1} s", tools.lines().count(), elapsed / 1000.0);
    let tokens = |value: &Value| {
        let file = rig.lasting.join("counted.json");
        std::fs::write(&file, value.to_string()).unwrap();
        let count = "require(process.argv[1]).countTokens(fs.readFileSync(process.argv[2], 'utf8'))";
        timed(rig.peer(&rig.node).args(["-p", count]).arg(installed("gpt-tokenizer/cjs/main.js")).arg(file))
            .1
            .trim()
            .to_owned()
    };
    let listed = Piped::start(yard.command().args(["mcp", "--source", "github"])).ask("tools/list", json!({}));
    let mut client = Piped::start(yard.command().arg("mcp"));
    let search = json!({"name": "search", "arguments": {"query": "open a pull request"}});
    let (fixed, found) = (client.ask("tools/list", json!({})), client.ask("tools/call", search.clone()));
    let all = tokens(&listed["tools"].as_array().unwrap()[..500].into());
    println!(
        "Tokens (o200k): {} for /mcp's tools and {} for one search, against {all} for the first 500 listed",
        tokens(&fixed["tools"]),
        tokens(&found["content"][0]["text"])
    );
    let latencies: Vec<f64> =
        (0..200).map(|_| (Instant::now(), client.ask("tools/call", search.clone())).0).map(milliseconds).collect();
    println!("A search of those over standard input takes {:.1} ms", median(&latencies));
}
