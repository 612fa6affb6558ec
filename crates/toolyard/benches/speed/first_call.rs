//! The first call of an installed tool, with none of its code loaded.

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::Arc;
use std::time::{Duration, Instant};

use toolyard_npm::Npm;
use toolyard_registry::{CallRequest, Caller, Registry};
use toolyard_types::{Json, Silent};

use crate::rig::{Fixture, Rig, fixtures, median, milliseconds, print_table, timed};

const ROUNDS: usize = 15;
/// Lets what the last contender left behind finish.
const SETTLE: Duration = Duration::from_millis(50);

pub async fn on_a_pool(rig: &Rig) {
    timed(rig.yard.command().arg("add").arg(fixtures().join("unruly")));
    let mut samples = vec![[const { Vec::new() }; 3]; rig.fixtures.len()];
    // The first round fills Deno's caches, and is not counted.
    for round in 0..=ROUNDS {
        let pools = [running_pool(rig, true).await, running_pool(rig, false).await];
        for (fixture, samples) in rig.fixtures.iter().zip(&mut samples) {
            let (by_deno, expected) = deno(rig, fixture);
            let mut times = vec![by_deno];
            for (registry, npm) in &pools {
                tokio::time::sleep(SETTLE).await;
                let started = Instant::now();
                let result = registry.call(&Caller::owner(), fixture.request(), &Silent).await.result;
                times.push(milliseconds(started));
                assert_eq!(result.unwrap().to_string(), expected.trim_end());
                npm.keep_spares(&Silent).await.unwrap();
                tokio::time::sleep(SETTLE).await;
            }
            samples.iter_mut().zip(times).filter(|_| round > 0).for_each(|(samples, time)| samples.push(time));
        }
    }
    let rows = rig.fixtures.iter().zip(&samples).map(|(fixture, samples)| {
        let [deno, spare, cold] = samples.each_ref().map(|samples| median(samples));
        (fixture.name.as_str(), vec![deno, spare, deno / spare, cold, deno / cold])
    });
    print_table(
        "First call on a running pool",
        &["Deno, ms", "Spare, ms", "Ratio", "No spare, ms", "Ratio"],
        &rows.collect::<Vec<_>>(),
    );
}

/// A pool that has served one call, of a tool that is not measured.
async fn running_pool(rig: &Rig, has_spares: bool) -> (Registry, Arc<Npm>) {
    let mut home = rig.yard.home();
    if !has_spares {
        home.settings.pool.spares = 0;
    }
    let npm = home.npm().unwrap();
    let registry = Registry::open(&home, npm.clone()).await.unwrap();
    registry
        .call(&Caller::owner(), CallRequest::new("unruly::echo".parse().unwrap(), Json::default()), &Silent)
        .await
        .result
        .unwrap();
    npm.keep_spares(&Silent).await.unwrap();
    (registry, npm)
}

/// The clock stops at Deno's result, not at its exit.
fn deno(rig: &Rig, fixture: &Fixture) -> (f64, String) {
    let mut command = rig.peer(&rig.deno);
    command.args(["run", "--allow-all", "--cached-only", "--no-check"]).arg(&fixture.script);
    command.current_dir(fixture.script.parent().unwrap()).stdout(Stdio::piped());
    let (started, mut result) = (Instant::now(), String::new());
    let mut child = command.spawn().unwrap();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut result).unwrap();
    let elapsed = milliseconds(started);
    assert!(child.wait().unwrap().success());
    (elapsed, result)
}

pub fn whole_process(rig: &Rig) {
    let rows = rig.fixtures.iter().map(|fixture| {
        let round = |_| {
            std::thread::sleep(SETTLE);
            let (by_node, expected) = timed(rig.peer(&rig.node).arg(&fixture.script));
            std::thread::sleep(SETTLE);
            let (by_toolyard, result) =
                timed(rig.yard.command().args(["run", &fixture.id.to_string(), &fixture.input.to_string()]));
            assert_eq!(result, expected);
            (by_node, by_toolyard)
        };
        let (by_node, by_toolyard): (Vec<f64>, Vec<f64>) = (0..ROUNDS).map(round).unzip();
        let (node, toolyard) = (median(&by_node), median(&by_toolyard));
        (fixture.name.as_str(), vec![node, toolyard, node / toolyard])
    });
    print_table("The whole process", &["Node script, ms", "toolyard run, ms", "Ratio"], &rows.collect::<Vec<_>>());
}
