//! `toolyard weave` beside jscpd, on real crates with planted clones. TOOLYARD_BENCH_SEED repeats a run.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::process::Command;

use fastrand::Rng;
use serde_json::Value;

use crate::crate_sources::sources;
use crate::planting::{self, solid_words};
use crate::rig::{Rig, Yard, median, print_table, timed};

const ROUNDS: usize = 3;
/// Of each kind, for each so many lines.
const LINES_A_CLONE: usize = 1000;

/// What each planted file is a clone of, as a file and a line, and whether it was edited.
type Planted = HashMap<String, (String, u64, bool)>;

fn write(folder: &Path, name: &str, text: &str) {
    fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
    fs::write(folder.join(name), text).unwrap();
}

/// Two repositories, `a` and `b`, with no family of crates in common. Functions of `a` are planted in `b`.
pub fn plant(folder: &Path, lines: usize, random: &mut Rng) -> Planted {
    let _ = fs::remove_dir_all(folder);
    let (sources, mut sides, mut sizes) = (sources(lines, random), HashMap::new(), [0, 0]);
    let mut functions = Vec::new();
    for source in &sources {
        let side = *sides.entry(&source.family).or_insert(usize::from(sizes[1] < sizes[0]));
        sizes[side] += source.text.len();
        write(&folder.join(["a", "b"][side]), &source.name, &source.text);
        functions
            .extend(planting::functions(&source.text).into_iter().filter(|_| side == 0).map(|it| (&source.name, it)));
    }
    random.shuffle(&mut functions);
    let (others, mut planted) = (Vec::from_iter(functions.iter().map(|(_, function)| function)), Planted::new());
    for (file, function) in &functions {
        let (place, is_edited) = (planted.len(), planted.len() % 2 == 1);
        let clone = match is_edited {
            _ if place == 2 * lines / LINES_A_CLONE => break,
            true => planting::edited(function, &others, random),
            false => Some(planting::renamed(&function.lines.join("\n"), place % 4 == 0, random)),
        };
        if let Some(clone) = clone {
            write(&folder.join("b"), &format!("planted/{place}.rs"), &clone);
            planted.insert(format!("planted/{place}.rs"), (file.to_string(), function.first_line as u64, is_edited));
        }
    }
    planted
}

/// Whether 70% of their tokens are the same, to the letter and in order.
fn are_plainly_alike(one: &str, other: &str) -> bool {
    let (one, other) = (solid_words(one), solid_words(other));
    let mut row = vec![0; other.len() + 1];
    for word in &one {
        let above = row.clone();
        for (place, own) in other.iter().enumerate() {
            row[place + 1] = if word == own { above[place] + 1 } else { above[place + 1].max(row[place]) };
        }
    }
    row[other.len()] * 20 >= (one.len() + other.len()) * 7
}

/// Recall of renamed and of edited clones, precision, and how many matches were not planted.
fn judge(folder: &Path, planted: &Planted, matches: &[Value]) -> Vec<f64> {
    let code = |side: &str, file: &str, first: u64, last: Option<u64>| {
        let text = fs::read_to_string(folder.join(side).join(file)).unwrap();
        let whole = || planting::functions(&text).iter().find(|it| it.first_line as u64 == first).unwrap().lines.len();
        let length = last.map_or_else(whole, |last| (last - first) as usize + 1);
        text.lines().skip(first as usize - 1).take(length).collect::<Vec<_>>().join("\n")
    };
    let (mut found, mut right) = (HashSet::new(), 0);
    for pair in matches {
        let [a, b] = ["source", "target"].map(|side| {
            (
                pair[side]["file"].as_str().unwrap(),
                pair[side]["startLine"].as_u64().unwrap(),
                pair[side]["endLine"].as_u64(),
            )
        });
        let theirs = match planted.get(b.0) {
            Some((file, line, _)) if (&**file, *line) == (a.0, a.1) => {
                found.insert(b.0);
                continue;
            }
            // A clone also matches whatever its original is a copy of.
            Some((file, line, _)) => code("a", file, *line, None),
            None => code("b", b.0, b.1, b.2),
        };
        right += usize::from(are_plainly_alike(&code("a", a.0, a.1, a.2), &theirs));
    }
    let recall = |is_edited: bool| {
        let own = || planted.iter().filter(|(_, (.., own))| *own == is_edited);
        100.0 * own().filter(|(file, _)| found.contains(file.as_str())).count() as f64 / own().count() as f64
    };
    let precision = 100.0 * (found.len() + right) as f64 / matches.len() as f64;
    vec![recall(false), recall(true), precision, planted.len() as f64, (matches.len() - found.len()) as f64]
}

pub fn beside_jscpd(rig: &Rig) {
    let seed =
        std::env::var("TOOLYARD_BENCH_SEED").map_or_else(|_| fastrand::u64(..1_000_000), |it| it.parse().unwrap());
    let jscpd = std::env::var("TOOLYARD_BENCH_JSCPD").expect("run this with scripts/bench");
    let (mut quality, mut speed) = (Vec::new(), Vec::new());
    for (name, lines) in [("100,000 lines", 100_000), ("1,000,000 lines", 1_000_000)] {
        let folder = rig.lasting.join(format!("weave-{lines}"));
        let (planted, mut samples) = (plant(&folder, lines, &mut Rng::with_seed(seed)), [const { Vec::new() }; 4]);
        for round in 0..ROUNDS {
            let yard = Yard::new(&rig.node, rig.yard.cache.clone());
            let weave = |line: &str| timed(yard.command().arg("weave").args(line.split(' ')).current_dir(&folder));
            weave("list");
            let scan = ["--no-gitignore", "--silent", "--reporters", "json", "--output", "jscpd", "a", "b"];
            samples[0].push(timed(Command::new(&jscpd).args(scan).current_dir(&folder)).0);
            samples[1].push(weave("add a b").0);
            let (time, report) = weave("run --json");
            samples[2].push(time);
            if round == 0 {
                let report: Value = serde_json::from_str(&report).unwrap();
                quality.push((name, judge(&folder, &planted, report["matches"].as_array().unwrap())));
            }
            write(&folder, "a/changed.rs", &format!("fn changed() -> usize {{ {round} }}"));
            let (time, printed) = weave("sync");
            assert!(printed.contains(" 1 parsed"), "{printed}");
            samples[3].push(time);
        }
        let [peer, add, run, sync] = samples.map(|samples| median(&samples));
        speed.push((name, vec![peer, run, peer / run, add + run, peer / (add + run), sync]));
    }
    let columns = ["Renamed, % found", "Edited, % found", "Precision, %", "Planted", "Other matches"];
    print_table(&format!("Clones, with the seed {seed}"), &columns, &quality);
    let columns = ["jscpd, ms", "run, ms", "Ratio", "add and run, ms", "Ratio", "sync of one file, ms"];
    print_table("Weave's speed", &columns, &speed);
}
