//! The server: calls over HTTP beside a bare Node forwarder, its start, and health checks.

use std::fs;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::load::Server;
use crate::rig::{Rig, Yard, fixtures, median, milliseconds, print_table, timed};

const ROUNDS: usize = 5;
const ROUND_TIME: Duration = Duration::from_secs(2);
const CHECKED_TOOLS: usize = 200;

pub fn serve(yard: &Yard) -> (Server, String) {
    let key = timed(yard.command().args(["key", "create"])).1.trim().to_owned();
    (Server::start(yard.command().args(["serve", "--listen", "127.0.0.1:0"])), key)
}

pub async fn throughput(rig: &Rig) {
    let (fixture, (toolyard, key)) = (rig.fixture("slug"), serve(&rig.yard));
    let module = fixture.script.with_file_name(format!("node_modules/{}/index.js", fixture.id.source));
    let forwarder =
        Server::start(rig.peer(&rig.node).arg(fixtures().join("forwarder.mjs")).arg(module).arg(&fixture.id.tool));
    let body = format!(r#"{{"toolId":"{}","params":{}}}"#, fixture.id, fixture.input);
    let mut rows = Vec::new();
    for (name, clients) in [("1 client", 1), ("16 clients", 16), ("64 clients", 64)] {
        let mut samples = [const { Vec::new() }; 4];
        // The first round warms both, and is not counted.
        for round in 0..=ROUNDS {
            for (place, server) in [&forwarder, &toolyard].into_iter().enumerate() {
                let latencies = server
                    .load(&Arc::from([server.request("POST /api/registry/execute", &key, &body)]), clients, ROUND_TIME)
                    .await;
                if round > 0 {
                    samples[place].push(latencies.len() as f64 / ROUND_TIME.as_secs_f64());
                    samples[place + 2].push(median(&latencies) * 1000.0);
                }
                // Lets the last records be written.
                tokio::time::sleep(Duration::from_millis(400)).await;
            }
        }
        let [bare, ours, bare_latency, our_latency] = samples.each_ref().map(|samples| median(samples));
        rows.push((name, vec![bare, ours, ours / bare, bare_latency, our_latency]));
    }
    print_table(
        "Warm calls over HTTP",
        &["Forwarder, calls/s", "Toolyard, calls/s", "Ratio", "Forwarder, µs", "Toolyard, µs"],
        &rows,
    );
}

pub async fn start_and_idle(rig: &Rig) {
    let (mut starts, mut idle) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        let (yard, started) = (Yard::new(&rig.node, rig.yard.cache.clone()), Instant::now());
        let server = Server::start(yard.command().args(["serve", "--listen", "127.0.0.1:0"]));
        server.load(&Arc::from([server.request("GET /api/health", "", "")]), 1, Duration::ZERO).await;
        starts.push(milliseconds(started));
        tokio::time::sleep(Duration::from_secs(3)).await;
        idle.push(server.resident_megabytes());
    }
    println!(
        "\nOn an empty home: first answer after {:.0} ms; idle at {:.0} MB resident",
        median(&starts),
        median(&idle)
    );
}

/// Each tool is a package of its own, so each probe needs a new worker.
pub fn health(rig: &Rig) {
    let (yard, packages) = (Yard::new(&rig.node, rig.yard.cache.clone()), rig.lasting.join("checked"));
    for number in 0..CHECKED_TOOLS {
        let (folder, model) = (packages.join(number.to_string()), &rig.fixture("slug").folder);
        fs::create_dir_all(&folder).unwrap();
        fs::copy(model.join("index.js"), folder.join("index.js")).unwrap();
        fs::write(
            folder.join("package.json"),
            fs::read_to_string(model.join("package.json"))
                .unwrap()
                .replace("fixture-slug", &format!("checked-{number}")),
        )
        .unwrap();
        timed(yard.command().arg("add").arg(folder));
    }
    let (elapsed, report) = timed(yard.command().args(["health", "--check"]));
    assert_eq!(report.matches(" working ").count(), CHECKED_TOOLS);
    println!("\n{CHECKED_TOOLS} tools, each in a package of its own, were health-checked in {:.1} s", elapsed / 1000.0);
}
