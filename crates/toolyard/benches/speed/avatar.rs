//! The avatar's local judge, on replies that it was not tuned on: how often it is right, and how long it takes over HTTP.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::rig::{Rig, Yard, fixtures, median, milliseconds, timed};
use crate::server::serve;

pub async fn judge(rig: &Rig) {
    let read = |path: &str| std::fs::read_to_string(fixtures().join(path)).unwrap().parse::<toml::Table>().unwrap();
    let (labelled, reactions) = (read("avatar/held-out.toml"), read("../apps/avatar/src/judge/reactions.toml"));
    let mood_of = |name: &str| {
        let reaction = reactions["reaction"].as_array().unwrap().iter().find(|it| it["name"].as_str() == Some(name));
        reaction.unwrap()["mood"].as_str().unwrap()
    };
    let mut cases = Vec::new();
    for (reaction, lines) in &labelled {
        let lines = lines.as_array().unwrap().iter().map(|line| line.as_str().unwrap());
        cases.extend(lines.map(|line| (reaction.as_str(), line.split_once(" => ").unwrap_or(("", line)))));
    }

    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    timed(yard.command().arg("index"));
    timed(yard.command().args(["app", "enable", "avatar"]));
    let (server, key) = serve(&yard);
    let request = |message: &str, reply: &str, by: &str| {
        let case = json!({"message": message, "reply": reply, "by": by, "recent": ["nod", "explain"]});
        server.request("POST /apps/avatar/api/judge", &key, &case.to_string())
    };
    let started = Instant::now();
    server.exchange(&request("", "Hello", "embeddings")).await;
    println!("\nThe avatar's judge. Its first verdict after a start took {:.0} ms.", milliseconds(started));

    println!("\n| Of {} replies, by | Reaction right | Expression right |\n| --- | --- | --- |", cases.len());
    for by in ["embeddings", "words"] {
        let mut right = [0.0; 2];
        for (reaction, (message, reply)) in &cases {
            let answer = server.exchange(&request(message, reply, by)).await;
            let verdict = &serde_json::from_str::<Value>(answer.split_once("\r\n\r\n").unwrap().1).unwrap()["data"];
            assert_eq!(verdict["by"], by, "{answer}");
            right[0] += f64::from(verdict["reaction"] == *reaction);
            right[1] += f64::from(verdict["expression"] == mood_of(reaction));
        }
        let [reactions, expressions] = right.map(|count| 100.0 * count / cases.len() as f64);
        println!("| {by} | {reactions:.1}% | {expressions:.1}% |");
    }

    // Runs of the same replies, which fill all of the message and the reply that the model reads.
    let run = |start: usize, count: usize| {
        cases.iter().cycle().skip(start).take(count).map(|(_, (_, reply))| *reply).collect::<Vec<_>>().join(" ")
    };
    let long =
        |count: usize| (0..cases.len()).map(|at| request(&run(at + 7, 8), &run(at, count), "embeddings")).collect();
    let labelled = |by: &str| cases.iter().map(|(_, (message, reply))| request(message, reply, by)).collect();
    let kinds: [(&str, Arc<[Vec<u8>]>); 4] = [
        ("those replies", labelled("embeddings")),
        ("those replies, by words", labelled("words")),
        ("a long message, and 40 replies as one", long(40)),
        ("a long message, and 400 replies as one", long(400)),
    ];
    println!("\n| A verdict on | Median, ms | p99, ms |\n| --- | --- | --- |");
    for (name, requests) in kinds {
        let mut latencies = server.load(&requests, 1, Duration::from_secs(5)).await;
        latencies.sort_by(f64::total_cmp);
        println!("| {name} | {:.2} | {:.2} |", median(&latencies), latencies[latencies.len() * 99 / 100]);
    }
    let commands: Vec<f64> = (0..9).map(|at| timed(yard.command().args(["avatar", "judge", &run(at, 1)])).0).collect();
    println!("\n`toolyard avatar judge` takes {:.0} ms, with loading the model and training.", median(&commands));
}
