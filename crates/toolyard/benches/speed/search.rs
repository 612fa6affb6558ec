//! Search over HTTP and from the command line, as a catalogue grows.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use toolyard_registry::Caller;
use toolyard_store::{Acceptance, NewTool, NewVersion, SourceIdentity, SourceKind, Verdict};
use toolyard_types::{ContentHash, Health};

use crate::rig::{Rig, Yard, median, timed};
use crate::server::serve;

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];
const TOOLS_PER_PACKAGE: usize = 20;
const LOAD_TIME: Duration = Duration::from_secs(5);
const COMMAND_RUNS: usize = 21;

/// `TOOLYARD_BENCH_SETS` is a folder of sets in the format of `toolyard score-search`.
pub fn tools_and_queries() -> Option<(Vec<Value>, Vec<Value>)> {
    let sets = std::env::var_os("TOOLYARD_BENCH_SETS").map(PathBuf::from).filter(|sets| sets.is_dir());
    if sets.is_none() {
        println!("\nA part is left out, as TOOLYARD_BENCH_SETS names no folder");
    }
    sets.map(|sets| (lines_of(&sets, "tools.jsonl"), lines_of(&sets, "queries.jsonl")))
}

pub async fn as_it_grows(rig: &Rig) {
    let Some((tools, labelled)) = tools_and_queries() else { return };
    // A stride that shares no factor with the count mixes the sets.
    let queries: Vec<&str> =
        (0..labelled.len()).map(|place| labelled[place * 7919 % labelled.len()]["query"].as_str().unwrap()).collect();
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    let _ = fs::remove_dir_all(yard.cache.join("vectors"));
    timed(yard.command().arg("index"));
    println!("\nSearch\n\n| Tools | Model | Indexing, tools/s | Median, ms | p99, ms | Server, MB | Command, ms |");
    println!("|{}", " --- |".repeat(7));
    let mut present = 0;
    for size in SIZES {
        grow(&yard, &tools, present..size).await;
        for (label, settings) in [("none", "search.model = 'none'"), ("default", "")] {
            yard.configure(&rig.node, settings);
            let rate = (size - present) as f64 * 1000.0 / timed(yard.command().arg("index")).0;
            let commands = queries.iter().take(COMMAND_RUNS);
            let commands: Vec<f64> =
                commands.map(|query| timed(yard.command().args(["search", "--", query])).0).collect();
            let (server, key) = serve(&yard);
            let request = |query: &&str| {
                let query = serde_urlencoded::to_string([("q", *query), ("limit", "10")]).unwrap();
                server.request(&format!("GET /api/tools/search?{query}"), &key, "")
            };
            let requests: Arc<[_]> = queries.iter().map(request).collect();
            server.load(&requests, 1, Duration::from_secs(1)).await;
            let mut latencies = server.load(&requests, 1, LOAD_TIME).await;
            latencies.sort_by(f64::total_cmp);
            println!(
                "| {size} | {label} | {rate:.0} | {:.2} | {:.2} | {:.0} | {:.0} |",
                median(&latencies),
                latencies[latencies.len() * 99 / 100],
                server.resident_megabytes(),
                median(&commands)
            );
        }
        present = size;
    }
}

fn lines_of(sets: &Path, file: &str) -> Vec<Value> {
    let mut files: Vec<PathBuf> = fs::read_dir(sets).unwrap().map(|set| set.unwrap().path().join(file)).collect();
    files.sort();
    let text: String = files.iter().filter_map(|file| fs::read_to_string(file).ok()).collect();
    serde_json::Deserializer::from_str(&text).into_iter().map(Result::unwrap).collect()
}

pub async fn grow(yard: &Yard, real: &[Value], numbers: std::ops::Range<usize>) {
    let registry = yard.registry().await;
    for first in numbers.step_by(TOOLS_PER_PACKAGE) {
        let name = format!("generated-{first}");
        let version = NewVersion {
            hash: ContentHash::of(&name),
            label: "1.0.0".into(),
            about: Default::default(),
            executor: None,
            launch: None,
            fingerprint: None,
            files: Default::default(),
            warnings: Vec::new(),
            tools: (first..first + TOOLS_PER_PACKAGE).map(|number| crossbreed(real, number)).collect(),
            needs_new_label: false,
        };
        let identity =
            SourceIdentity { owner: Caller::owner().user, kind: SourceKind::Npm, origin: "bench".into(), name };
        registry.store().add_version(&identity, version, Acceptance::Added).await.unwrap();
    }
}

/// One real tool's description, with another's name and first parameter.
fn crossbreed(real: &[Value], number: usize) -> NewTool {
    let (first, second) = (&real[number % real.len()], &real[(number + number / real.len()) % real.len()]);
    let parameters = second["inputSchema"]["properties"].as_object().into_iter().flatten().take(1);
    let parameters: Value = parameters.map(|(name, schema)| (name.clone(), schema.clone())).collect();
    let tool = json!({
        "name": format!("{}_{}", second["name"].as_str().unwrap(), number % TOOLS_PER_PACKAGE),
        "description": first["description"],
        "inputSchema": {"type": "object", "properties": parameters},
    });
    NewTool {
        tool: serde_json::from_value(tool).unwrap(),
        declared: Default::default(),
        verdict: Verdict::now(Health::Working, None),
    }
}
