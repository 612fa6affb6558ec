//! The agent loop, with a model that takes no time: beside the AI SDK's, with many at once, and as a conversation grows.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::gateway::installed;
use crate::instant_model::{self, LAST_REQUEST_BYTES, MOST_AT_ONCE, WORD_TIME};
use crate::load::Server;
use crate::rig::{Rig, Yard, fixtures, median, milliseconds, print_table, timed};

const STEPS: usize = 10;
const WARM_UP: usize = 100;
const ROUNDS: usize = 200;
const STREAMS: usize = 200;
const WORDS: usize = 100;
const TURNS: usize = 1100;

struct Bench {
    server: Server,
    key: String,
}

impl Bench {
    fn request(&self, conversation: &str, message: &str) -> Vec<u8> {
        let body = json!({"agent": "bench", "message": message, "conversationId": Some(conversation).filter(|name| !name.is_empty()), "stream": true});
        self.server.request("POST /api/conversations", &self.key, &body.to_string())
    }

    async fn time(&self, conversation: &str, message: &str, calls: usize) -> f64 {
        let (request, started) = (self.request(conversation, message), Instant::now());
        let answer = self.server.exchange(&request).await;
        let elapsed = milliseconds(started);
        assert!(answer.contains("event: complete") && answer.matches("Echo: hello").count() == calls, "{answer}");
        elapsed
    }
}

pub async fn all(rig: &Rig) {
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    let env = [
        ("OPENAI_BASE_URL", instant_model::start()),
        ("OPENAI_API_KEY", "none".into()),
        ("TOOLYARD_MODEL", "openai:gpt-4o".into()),
    ];
    timed(yard.command().args([
        "add",
        "--mcp",
        "@modelcontextprotocol/server-everything@2026.8.31",
        "--name",
        "everything",
    ]));
    timed(yard.command().args(["agent", "create", "bench", "--tool", "everything::echo"]));
    let key = timed(yard.command().args(["key", "create"])).1.trim().to_owned();
    let bench = Bench {
        server: Server::start(yard.command().args(["serve", "--listen", "127.0.0.1:0"]).envs(env.clone())),
        key,
    };
    beside_the_ai_sdk(rig, &bench, &env).await;
    let commands: Vec<f64> = (0..11)
        .map(|_| timed(yard.command().args(["agent", "ask", "--agent", "bench", "@1"]).envs(env.clone())).0)
        .collect();
    println!("\nThe whole of `toolyard agent ask`, with one call: {:.0} ms", median(&commands));
    many_at_once(&bench).await;
    as_it_grows(&bench).await;
}

async fn beside_the_ai_sdk(rig: &Rig, bench: &Bench, env: &[(&str, String)]) {
    let script = installed("../ai-sdk-loop.mjs");
    std::fs::copy(fixtures().join("mcp-peers/ai-sdk-loop.mjs"), &script).unwrap();
    let mut command = rig.peer(&rig.node);
    command
        .arg(script)
        .arg(installed("@modelcontextprotocol/server-everything/dist/index.js"))
        .envs(env.iter().cloned());
    let mut peer = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut lines, mut samples) = (BufReader::new(peer.stdout.take().unwrap()).lines(), [const { Vec::new() }; 4]);
    for round in 0..WARM_UP + ROUNDS {
        for (column, steps) in [0, STEPS].into_iter().enumerate() {
            writeln!(peer.stdin.as_mut().unwrap(), "@{steps}").unwrap();
            let theirs = lines.next().unwrap().unwrap().strip_prefix(&format!("{steps} ")).unwrap().parse().unwrap();
            let ours = bench.time("", &format!("@{steps}"), steps).await;
            if round >= WARM_UP {
                samples[column].push(theirs);
                samples[2 + column].push(ours);
            }
        }
    }
    peer.wait().unwrap();
    let medians = samples.map(|samples| median(&samples) * 1000.0);
    let row = |[none, many]: [f64; 2]| vec![none, many, (many - none) / STEPS as f64];
    let rows = [("AI SDK", row([medians[0], medians[1]])), ("Toolyard", row([medians[2], medians[3]]))];
    print_table("A turn of an agent", &["No call, µs", "10 calls, µs", "Each step adds, µs"], &rows);
}

async fn many_at_once(bench: &Bench) {
    for streams in [STREAMS, 2 * STREAMS] {
        let request = bench.request("", &format!("~{WORDS}"));
        let mut times = bench
            .server
            .load_with(Arc::new(move |_| request.clone()), "event: complete", streams, Duration::ZERO)
            .await;
        times.sort_by(f64::total_cmp);
        println!(
            "\n{streams} conversations, {} streaming at once, each of {WORDS} words over {} ms: median {:.0} ms, slowest {:.0} ms; {:.0} MB resident",
            MOST_AT_ONCE.load(Relaxed),
            (WORD_TIME * (WORDS as u32 - 1)).as_millis(),
            median(&times),
            times[streams - 1],
            bench.server.resident_megabytes()
        );
    }
}

/// Once one conversation has passed its thousandth turn and another has just filled the context, they take turns.
async fn as_it_grows(bench: &Bench) {
    let (message, mut full_at, mut largest) = (format!("@1 {}", "Some words of a message. ".repeat(120)), None, 0);
    for turn in 1..TURNS - 100 {
        bench.time("old", &message, 1).await;
        let bytes = LAST_REQUEST_BYTES.load(Relaxed);
        full_at = full_at.or((bytes <= largest).then_some(turn));
        largest = largest.max(bytes);
    }
    let (full_at, mut samples) = (full_at.unwrap(), [const { Vec::new() }; 2]);
    for _ in 0..full_at {
        bench.time("young", &message, 1).await;
    }
    for _ in 0..100 {
        samples[0].push(bench.time("young", &message, 1).await);
        samples[1].push(bench.time("old", &message, 1).await);
    }
    let [young, old] = samples.map(|samples| median(&samples));
    println!(
        "\nWith a full context of {} KB: {young:.2} ms for each turn from number {full_at}, and {old:.2} ms from number 1,000",
        largest / 1000
    );
}
