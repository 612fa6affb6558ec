//! Each app's features through each interface, on a usual input and on one ten times the size.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::load::Server;
use crate::rig::{Rig, Yard, fixtures, median, timed};
use crate::server::serve;
use crate::{check, devlog, dictionary, gateway, weave};

const ROUNDS: usize = 5;
const TIME: Duration = Duration::from_millis(500);

/// A command, the tool and input that do the same, and the page that shows it, if there is one.
struct Feature(String, &'static str, Value, &'static str);

/// Fills a home, and `folder`, with `scale` times what one person usually has.
fn features(rig: &Rig, yard: &Yard, folder: &Path, scale: usize) -> Vec<Feature> {
    let run = |line: &str| timed(yard.command().args(line.split(' ')).current_dir(folder));
    let write = |name: &str, text: String| fs::write(folder.join(name), text).unwrap();
    let lines =
        |count: usize, line: &dyn Fn(usize) -> Value| (0..count * scale).map(|at| format!("{}\n", line(at))).collect();
    let words = |at: usize| (0..12).map(|place| dictionary::english(at * 12 + place)).collect::<Vec<_>>().join(" ");

    let shop = check::project(rig, 20 * scale, "[schema, shape.ts]");
    for name in ["blocks", "blocks.yml"] {
        fs::rename(shop.path().join(name), folder.join(name)).unwrap();
    }
    weave::plant(&folder.join("code"), 20_000 * scale, &mut fastrand::Rng::with_seed(7));
    devlog::make_history(&folder.join("history"), 100 * scale);
    let [(_, entries), ..] = dictionary::files(2000 * scale);
    write("words.json", entries);
    write("quotes.jsonl", lines(100, &|at| json!({"text": words(at), "author": format!("Author {}", at % 9)})));
    write(
        "jobs.jsonl",
        lines(100, &|at| json!({"id": at, "title": "Engineer", "description": words(at), "skills": ["Rust"]})),
    );
    let mut resume: Value = serde_json::from_slice(&fs::read(fixtures().join("resume/resume.json")).unwrap()).unwrap();
    let job = |at: usize| json!({"name": format!("Company {at}"), "position": "Engineer", "summary": words(at)});
    resume["work"] = (0..5 * scale).map(job).collect();
    write("resume.json", resume.to_string());
    let phase = |at: usize| json!({"duration": 500, "body": {"head": {"y": 0.3 - 0.6 * (at % 2) as f64}}});
    let motion = json!({"name": "look", "phases": Value::from_iter((0..4 * scale).map(phase))});
    write("motion.json", motion.to_string());
    let reply = "Well-done,-that-worked!-".repeat(5 * scale);
    for line in [
        "weave add code/a code/b",
        "weave run",
        "dictionary import words.json --lang bn",
        "dictionary set --lang bn --access public --model allow",
        "quotes import quotes.jsonl",
        "resume import resume.json",
        "resume import jobs.jsonl",
    ] {
        run(line);
    }
    ["check", "weave", "devlog"].iter().for_each(|app| _ = run(&format!("grant {app} --dir .")));
    ["avatar", "check", "dictionary", "motion", "quotes", "resume", "weave", "world"]
        .iter()
        .for_each(|app| _ = run(&format!("app enable {app}")));

    let (word, patch) = (dictionary::english(55), json!({"basics": {"label": "Baker"}}));
    let feature = |command: &str, tool, input, page| Feature(command.replace("WORD", &word), tool, input, page);
    vec![
        feature("check run --all", "check::run", json!({"folder": folder}), "check"),
        feature("weave run", "weave::run", json!({}), "weave/default"),
        feature("weave search parse a number", "weave::search", json!({"query": "parse a number"}), ""),
        feature(
            "devlog history --since 2020-01-01",
            "devlog::write",
            json!({"repositories": [folder.join("history")], "since": "2020-01-01"}),
            "",
        ),
        feature("dictionary search WORD", "dictionary::search", json!({"query": word}), "dictionary/bn?q=WORD"),
        feature(
            "dictionary translate --gloss WORD",
            "dictionary::translate",
            json!({"text": word, "language": "bn"}),
            "",
        ),
        feature("quotes search WORD", "quotes::search", json!({"query": word}), "quotes?q=WORD"),
        feature("quotes today", "quotes::today", json!({}), "quotes"),
        feature("resume validate resume.json", "resume::validate", json!({"resume": resume}), ""),
        feature("resume render resume.json", "resume::render", json!({"resume": resume}), "resume/owner"),
        feature(
            &format!("resume edit resume.json {patch}"),
            "resume::edit",
            json!({"resume": resume, "patch": patch}),
            "",
        ),
        feature("resume match resume.json", "resume::match", json!({"resume": resume}), "resume/owner/jobs"),
        feature("motion check motion.json", "motion::check", json!({"motion": motion}), "motion"),
        feature("motion render motion.json", "motion::render", json!({"motion": motion}), ""),
        feature("motion export motion.json -o motion.vrma", "motion::export", json!({"motion": motion}), ""),
        feature(&format!("avatar judge {reply}"), "avatar::judge", json!({"reply": reply}), "avatar"),
        feature("run world::look", "world::look", json!({}), "world"),
    ]
}

async fn latency(server: &Server, request: Vec<u8>) -> f64 {
    let answer = server.exchange(&request).await;
    assert!(!answer.contains(r#""isError":true"#) && !answer.contains(r#""success":false"#), "{answer}");
    median(&server.load(&[request].into(), 1, TIME).await)
}

pub async fn all(rig: &Rig) {
    let mut rows: Vec<(&str, [Vec<String>; 4])> = Vec::new();
    for scale in [1, 10] {
        let (yard, folder) =
            (Yard::new(&rig.node, rig.yard.cache.clone()), tempfile::tempdir_in(&rig.lasting).unwrap());
        yard.configure(&rig.node, "apps.world.listen = '127.0.0.1:0'");
        let features = features(rig, &yard, folder.path(), scale);
        let key = timed(yard.command().args(["key", "create", "--scope", "search,run,usage"])).1.trim().to_owned();
        let (server, _) = serve(&yard);
        let in_session = gateway::session(&server, "POST /mcp", &key).await;
        rows.resize_with(features.len(), Default::default);
        for (Feature(line, tool, input, page), row) in features.into_iter().zip(&mut rows) {
            let once = || timed(yard.command().args(line.split(' ')).current_dir(folder.path())).0;
            let rest = json!({"toolId": tool, "params": input}).to_string();
            let params = json!({"name": "execute", "arguments": {"id": tool, "input": input}});
            let mcp = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}).to_string();
            let shown = format!("GET /apps/{}", page.replace("WORD", line.rsplit(' ').next().unwrap()));
            let times = [
                Some(median(&[(); ROUNDS].map(|()| once()))),
                Some(latency(&server, server.request("POST /api/registry/execute", &key, &rest)).await),
                Some(latency(&server, server.request("POST /mcp", &in_session, &mcp)).await),
                if page.is_empty() { None } else { Some(latency(&server, server.request(&shown, &key, "")).await) },
            ];
            row.0 = tool;
            row.1.iter_mut().zip(times).for_each(|(cell, time)| cell.extend(time.map(|time| format!("{time:.1}"))));
        }
    }
    println!("\nMilliseconds, at the usual size and at ten times that\n");
    println!("| Feature | Command | REST | MCP | Page |\n| --- | --- | --- | --- | --- |");
    rows.iter()
        .for_each(|(tool, cells)| println!("| `{tool}` | {} |", cells.each_ref().map(|it| it.join(", ")).join(" | ")));
}
