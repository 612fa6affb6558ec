//! A soak, and what a node can do on PostgreSQL.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::load::Server;
use crate::rig::{Rig, Yard, median, timed};

const PACKAGES: usize = 50;
const TOOLS_EACH: usize = 10;
const CALLS: usize = 1_000_000;
/// Calls go to three packages at a time, and after this many the oldest gives way to another.
const CALLS_PER_SHIFT: usize = 1000;
const EXECUTE: &str = "POST /api/registry/execute";

/// The descriptors of a process, and how many processes are under it.
fn held_by(process: u32) -> (usize, usize) {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: Vec<String> =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let under = children.join(" ").split_whitespace().map(|child| 1 + held_by(child.parse().unwrap()).1).sum();
    (fs::read_dir(format!("/proc/{process}/fd")).map_or(0, Iterator::count), under)
}

pub async fn soak(rig: &Rig) {
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    yard.configure(&rig.node, "pool.max_workers = 32");
    let mut add = yard.command();
    add.arg("add");
    for package in 0..PACKAGES {
        let folder = rig.lasting.join(format!("soak/{package}"));
        let tool = |tool| {
            format!(
                "exports.echo{tool} = {{ description: 'Gives back its text.', inputSchema: {{ type: 'object' }}, execute: ({{ text }}) => text }};\n"
            )
        };
        fs::create_dir_all(&folder).unwrap();
        fs::write(folder.join("package.json"), format!(r#"{{"name": "soak-{package}", "version": "1.0.0"}}"#)).unwrap();
        fs::write(folder.join("index.js"), (0..TOOLS_EACH).map(tool).collect::<String>()).unwrap();
        add.arg(folder);
    }
    timed(&mut add);
    let (server, key) = crate::server::serve(&yard);
    let body = |tool: usize| {
        format!(r#"{{"toolId":"soak-{}::echo{}","params":{{"text":"again"}}}}"#, tool / TOOLS_EACH, tool % TOOLS_EACH)
    };
    let all: Vec<_> = (0..PACKAGES * TOOLS_EACH).map(|tool| server.request(EXECUTE, &key, &body(tool))).collect();
    let (count, began) = (Arc::new(AtomicUsize::new(0)), Instant::now());
    let counted = count.clone();
    let next = Arc::new(move |_| {
        let number = counted.fetch_add(1, Ordering::Relaxed);
        all[(number / CALLS_PER_SHIFT * TOOLS_EACH + number % (3 * TOOLS_EACH)) % all.len()].clone()
    });
    println!("\n| Calls | Seconds | Resident, MB | Descriptors | Processes |\n| --- | --- | --- | --- | --- |");
    for tenth in 1..=10 {
        while count.load(Ordering::Relaxed) < CALLS / 10 * tenth {
            server.load_with(next.clone(), "again", 8, Duration::from_secs(1)).await;
        }
        let ((descriptors, processes), calls) = (held_by(server.process.id()), count.load(Ordering::Relaxed));
        println!(
            "| {calls} | {} | {:.0} | {descriptors} | {processes} |",
            began.elapsed().as_secs(),
            server.resident_megabytes()
        );
    }
}

/// Seconds of CPU that these processes and their ended children have used.
fn cpu_of(processes: impl Iterator<Item = String>) -> f64 {
    let ticks = |stat: String| {
        stat.rsplit(')').next().unwrap().split(' ').skip(12).take(4).map(|it| it.parse::<f64>().unwrap()).sum::<f64>()
    };
    processes.filter_map(|id| fs::read_to_string(format!("/proc/{id}/stat")).ok()).map(ticks).sum::<f64>() / 100.0
}

pub async fn on_postgres(rig: &Rig) {
    let url = format!("{}/postgres", std::env::var("TOOLYARD_TEST_POSTGRES").unwrap());
    let psql = std::path::Path::new(&std::env::var("TOOLYARD_TEST_POSTGRES_PROGRAMS").unwrap()).join("initdb");
    let psql = psql.canonicalize().unwrap().with_file_name("psql");
    let ask = |query: &str| timed(Command::new(&psql).args([&url, "-tAc", query])).1.trim().to_owned();
    let (fixture, yard) = (rig.fixture("slug"), Yard::new(&rig.node, rig.yard.cache.clone()));
    let run = |args: &[&str]| {
        let mut command = yard.command();
        command.env("TOOLYARD_DATABASE_URL", &url).args(args);
        command
    };
    timed(run(&["add"]).arg(&fixture.folder));
    let key = timed(&mut run(&["key", "create"])).1.trim().to_owned();
    let server = Server::start(&mut run(&["serve", "--listen", "127.0.0.1:0"]));
    let body = format!(r#"{{"toolId":"{}","params":{}}}"#, fixture.id, fixture.input);
    let requests = Arc::from([server.request(EXECUTE, &key, &body)]);
    let database_cpu = || cpu_of(ask("SELECT pid FROM pg_stat_activity").lines().map(String::from));
    println!("\n| Clients | Calls/s | Median, µs | PostgreSQL's CPU, µs a call |\n| --- | --- | --- | --- |");
    for clients in [1, 16, 64] {
        server.load(&requests, clients, Duration::from_secs(2)).await;
        let (before, latencies) = (database_cpu(), server.load(&requests, clients, Duration::from_secs(8)).await);
        let (calls, spent) = (latencies.len() as f64, database_cpu() - before);
        println!(
            "| {clients} | {:.0} | {:.0} | {:.0} |",
            calls / 8.0,
            median(&latencies) * 1000.0,
            spent * 1e6 / calls
        );
    }
    println!("\nA run's record takes {} bytes", ask("SELECT pg_total_relation_size('runs') / count(*) FROM runs"));
}
