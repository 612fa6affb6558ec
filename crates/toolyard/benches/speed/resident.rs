//! Tools that are already loaded: the cost of a call, and of staying.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use toolyard_registry::Caller;
use toolyard_store::User;
use toolyard_types::{Silent, SourceRef};

use crate::rig::{Rig, median, milliseconds, print_table};

const BLOCKS: usize = 20;
const CALLS_PER_BLOCK: usize = 500;
const RESIDENTS: usize = 100;

/// The tool's own work counts against Toolyard: the bare pipe only echoes.
pub async fn warm_call(rig: &Rig) {
    let (registry, caller, fixture) = (rig.yard.registry().await, Caller::owner(), rig.fixture("slug"));
    let mut echo = rig.peer(&rig.node);
    echo.args(["-e", "process.stdin.pipe(process.stdout)"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut echo = echo.spawn().unwrap();
    let (mut to_echo, mut from_echo) = (echo.stdin.take().unwrap(), BufReader::new(echo.stdout.take().unwrap()));
    let line = format!("{}\n", fixture.input);
    let (mut bare, mut called) = (Vec::new(), Vec::new());
    for _ in 0..BLOCKS {
        for _ in 0..CALLS_PER_BLOCK {
            let started = Instant::now();
            to_echo.write_all(line.as_bytes()).and_then(|()| from_echo.read_line(&mut String::new())).unwrap();
            bare.push(milliseconds(started) * 1000.0);
        }
        for _ in 0..CALLS_PER_BLOCK {
            let started = Instant::now();
            registry.call(&caller, fixture.request(), &Silent).await.result.unwrap();
            called.push(milliseconds(started) * 1000.0);
        }
    }
    drop(to_echo);
    echo.wait().unwrap();
    let mean = |samples: &[f64]| samples.iter().sum::<f64>() / samples.len() as f64;
    println!("\nWarm call: bare pipe {:.0} µs, Toolyard {:.0} µs at the median", median(&bare), median(&called));
    println!("Means, which include writing the records: {:.0} µs and {:.0} µs", mean(&bare), mean(&called));
}

pub async fn memory(rig: &Rig) {
    let mut rows = Vec::new();
    for name in ["slug", "csv", "yaml", "marked"] {
        let (registry, fixture) = (rig.yard.registry().await, rig.fixture(name));
        for number in 0..RESIDENTS {
            let caller = Caller {
                user: registry.store().add_user(User::named(&format!("{name}-{number}"))).await.unwrap().id,
                ..Caller::owner()
            };
            registry.add(&caller, &SourceRef::Path(fixture.folder.clone()), &Silent).await.unwrap();
            registry.call(&caller, fixture.request(), &Silent).await.result.unwrap();
        }
        let (workers, bytes) = below(std::process::id());
        assert!(workers >= RESIDENTS, "only {workers} workers are resident");
        rows.push((name, vec![bytes as f64 / 1e6 / workers as f64]));
    }
    print_table("Memory of a worker and its launcher, with 100 resident", &["PSS, MB"], &rows);
}

/// How many Node processes descend from `parent`, and the proportional set size of all descendants.
fn below(parent: u32) -> (usize, u64) {
    let read = |path: String| fs::read_to_string(path).unwrap_or_default();
    let threads = fs::read_dir(format!("/proc/{parent}/task")).into_iter().flatten().flatten();
    let children: String = threads.map(|thread| read(format!("{}/children", thread.path().display()))).collect();
    children.split_whitespace().fold((0, 0), |(workers, bytes), child| {
        let rollup = read(format!("/proc/{child}/smaps_rollup"));
        let kib =
            rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse::<u64>().ok());
        let is_worker = read(format!("/proc/{child}/cmdline")).contains("worker.cjs");
        let (more_workers, more_bytes) = below(child.parse().unwrap());
        (workers + usize::from(is_worker) + more_workers, bytes + kib.unwrap_or(0) * 1024 + more_bytes)
    })
}
