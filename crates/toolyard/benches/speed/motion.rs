//! `toolyard motion`: how long a check takes, and how many planted faults it catches. TOOLYARD_BENCH_SEED repeats a run.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use toolyard_kinetics::{faults, library};

use crate::rig::{Rig, Yard, median, print_table, timed};
use crate::server::serve;

const ROUNDS: usize = 21;
const FAULTS_OF_A_KIND: usize = 1000;

/// Library motions in a random order, played at the speed that makes them last that long.
fn medley(seconds: f32, random: &mut fastrand::Rng) -> Value {
    let (mut ids, mut length) = (Vec::new(), 0.0);
    while length < seconds {
        ids.push(library::all()[random.usize(..library::all().len())].id);
        length = toolyard_kinetics::Motion::from_value(&json!(ids)).unwrap().duration();
    }
    json!({"sequence": ids, "speed": length / seconds})
}

async fn timings(rig: &Rig, random: &mut fastrand::Rng) {
    let yard = Yard::new(&rig.node, rig.yard.cache.clone());
    let (server, key) = serve(&yard);
    let mut rows = Vec::new();
    for (name, seconds) in [("10 s", 10.0), ("100 s", 100.0)] {
        let motions: Vec<Value> = (0..ROUNDS).map(|_| medley(seconds, random)).collect();
        let mut times = [const { Vec::new() }; 3];
        for motion in &motions {
            let file = yard.home.path().join("motion.json");
            std::fs::write(&file, motion.to_string()).unwrap();
            // A medley may have findings, and then ends with 1.
            let started = std::time::Instant::now();
            let checked = yard.command().args(["motion", "check", "--json"]).arg(&file).output().unwrap();
            times[0].push(crate::rig::milliseconds(started));
            let report: Value = serde_json::from_slice(&checked.stdout).unwrap();
            assert_eq!(report["stats"]["framesChecked"], seconds as u64 * 60 + 1);
            for (slot, (command, ending)) in [("render", "png"), ("export", "vrma")].into_iter().enumerate() {
                let mut run = yard.command();
                times[slot + 1]
                    .push(timed(run.args(["motion", command]).arg(&file).arg("-o").arg(file.with_extension(ending))).0);
            }
        }
        let request = |motion: &Value| {
            let body = json!({"toolId": "motion::check", "params": {"motion": motion}});
            server.request("POST /api/registry/execute", &key, &body.to_string())
        };
        let requests: Arc<[Vec<u8>]> = motions.iter().map(request).collect();
        assert!(server.exchange(&requests[0]).await.contains("framesChecked"));
        let over_http = server.load(&requests, 1, Duration::from_secs(4)).await;
        rows.push((name, [&times[0], &over_http, &times[1], &times[2]].map(|it| median(it)).to_vec()));
    }
    let columns = ["`motion check`", "`motion::check` over HTTP", "`motion render`", "`motion export`"];
    print_table("A motion at 60 Hz, in ms. Commands are timed from start to exit", &columns, &rows);
}

pub async fn all(rig: &Rig) {
    let seed = std::env::var("TOOLYARD_BENCH_SEED").map_or_else(|_| fastrand::u64(..), |seed| seed.parse().unwrap());
    timings(rig, &mut fastrand::Rng::with_seed(seed)).await;
    let planted = faults::trial(seed, FAULTS_OF_A_KIND).unwrap();
    println!("\nPlanted faults, with the seed {seed}\n\n| Kind | Planted | Caught |\n| --- | --- | --- |");
    for kind in faults::KINDS {
        let caught = planted.iter().filter(|it| it.fault == kind && it.is_caught).count();
        println!("| {kind:?} | {FAULTS_OF_A_KIND} | {caught} |");
    }
    let flagged = library::all().iter().filter(|it| !it.motion().unwrap().clip().check().violations.is_empty());
    println!("\n{} of the library's {} motions are flagged.", flagged.count(), library::all().len());
}
