//! Adding a package whose `ai` is already on the machine.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::rig::{Rig, Yard, median, npm_install, print_table, timed};

const ROUNDS: usize = 3;

/// Both start each round with empty caches, and get the fixture that has only `ai` first. Both then
/// download the rest of each package's dependencies. npm installs each in a project of its own.
pub fn second_package(rig: &Rig) {
    let first = rig.fixture("slug");
    let others: Vec<_> = rig.fixtures.iter().filter(|fixture| fixture.name != first.name).collect();
    let mut samples = vec![[const { Vec::new() }; 3]; others.len()];
    for _ in 0..ROUNDS {
        let round = TempDir::new_in(&rig.lasting).unwrap();
        let yard = Yard::new(&rig.node, round.path().join("cache"));
        let by_npm = |name: &str, folder: &Path| {
            timed(npm_install(&round.path().join(name), folder).arg("--cache").arg(round.path().join("npm-cache"))).0
        };
        let by_toolyard = |folder: &Path| timed(yard.command().arg("add").arg(folder)).0;
        by_npm(&first.name, &first.folder);
        by_toolyard(&first.folder);
        for (fixture, [npm, toolyard, disk]) in others.iter().zip(&mut samples) {
            let before = megabytes(&yard.cache);
            npm.push(by_npm(&fixture.name, &fixture.folder));
            toolyard.push(by_toolyard(&fixture.folder));
            disk.push(megabytes(&yard.cache) - before);
        }
    }
    let rows = others.iter().zip(&samples).map(|(fixture, samples)| {
        let [npm, toolyard, disk] = samples.each_ref().map(|samples| median(samples));
        (fixture.name.as_str(), vec![npm, toolyard, npm / toolyard, disk])
    });
    print_table(
        "Adding a second package",
        &["npm install, ms", "toolyard add, ms", "Ratio", "New disk, MB"],
        &rows.collect::<Vec<_>>(),
    );
}

fn megabytes(folder: &Path) -> f64 {
    let kib: f64 =
        timed(Command::new("du").arg("-sk").arg(folder)).1.split_whitespace().next().unwrap().parse().unwrap();
    kib * 1024.0 / 1e6
}
