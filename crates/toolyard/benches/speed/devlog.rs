//! `toolyard devlog` beside git-cliff and `git log --numstat`, on one history of edits to real code.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::crate_sources::sources;
use crate::rig::{Rig, median, print_table, timed};

const ROUNDS: usize = 3;
const TYPES: [&str; 6] = ["feat: add", "fix(core): mend", "docs: explain", "refactor: move", "Add", "Rework"];

/// Each commit changes one to four files of 100,000 lines of crates. It is packed as a clone would be.
pub fn make_history(folder: &Path, commits: usize) {
    let (mut random, git) = (fastrand::Rng::with_seed(1), |line: &str| {
        timed(Command::new("git").args(line.split(' ')).current_dir(folder))
    });
    let sources = sources(100_000, &mut random);
    let mut files: Vec<Vec<&str>> = sources.iter().map(|source| source.text.split('\n').collect()).collect();
    let _ = fs::remove_dir_all(folder);
    fs::create_dir_all(folder).unwrap();
    git("init --quiet --initial-branch main");
    let mut import =
        Command::new("git").args(["fast-import", "--quiet"]).current_dir(folder).stdin(Stdio::piped()).spawn().unwrap();
    let mut stream = BufWriter::new(import.stdin.take().unwrap());
    for number in 0..commits {
        let changed = Vec::from_iter((0..random.usize(1..=4)).map(|_| random.usize(..files.len())));
        let message = format!("{} {}\n\nStep {number}.", TYPES[random.usize(..TYPES.len())], sources[changed[0]].name);
        let (person, time) = (random.usize(..20), 1_700_000_000 + number * 600);
        writeln!(stream, "commit refs/heads/main\ncommitter Author {person} <{person}@example.com> {time} +0000")
            .unwrap();
        writeln!(stream, "data {}\n{message}", message.len()).unwrap();
        for file in changed {
            let (from, length) = (&files[random.usize(..files.len())], files[file].len());
            let added = Vec::from_iter(from.iter().copied().skip(random.usize(..from.len())).take(random.usize(1..12)));
            let start = random.usize(..length);
            files[file].splice(start..length.min(start + random.usize(..10)), added);
            let text = files[file].join("\n");
            writeln!(stream, "M 644 inline {}\ndata {}\n{text}", sources[file].name, text.len()).unwrap();
        }
    }
    drop(stream);
    assert!(import.wait().unwrap().success());
    git("repack -adfq");
    git("reset --quiet --hard");
}

pub fn beside_git_cliff(rig: &Rig) {
    let (cliff, mut rows) =
        (std::env::var("TOOLYARD_BENCH_GIT_CLIFF").expect("run this with scripts/bench"), [vec![], vec![]]);
    for (name, commits) in [("100 commits", 100), ("10,000 commits", 10_000)] {
        let (folder, mut samples) = (rig.lasting.join(format!("devlog-{commits}")), [const { Vec::new() }; 5]);
        if !folder.join(".git/index").exists() {
            make_history(&folder, commits);
        }
        let run = |mut command: Command, line: &str| timed(command.args(line.split(' ')).current_dir(&folder));
        for _ in 0..ROUNDS {
            let runs = [
                run(Command::new(&cliff), "--offline --context"),
                run(rig.yard.command(), "devlog --since 2000-01-01 --json"),
                run(Command::new("git"), "log --numstat"),
                run(Command::new(&cliff), "--offline"),
                run(rig.yard.command(), "devlog --since 2000-01-01 --no-lines"),
            ];
            let totals = serde_json::from_str::<Value>(&runs[1].1).unwrap()["totals"].take();
            let added: u64 = runs[2].1.lines().filter_map(|line| line.split_once('\t')?.0.parse::<u64>().ok()).sum();
            assert!(totals["commits"] == commits && totals["linesAdded"] == added, "{totals}");
            samples.iter_mut().zip(runs).for_each(|(samples, (time, _))| samples.push(time));
        }
        let [context, data, numstat, changelog, post] = samples.map(|samples| median(&samples));
        rows[0].push((name, vec![data, context, context / data, numstat, numstat / data]));
        rows[1].push((name, vec![post, changelog, changelog / post]));
    }
    let columns = ["devlog --json, ms", "git-cliff --context, ms", "Ratio", "git log --numstat, ms", "Ratio"];
    print_table("Every commit, with its lines", &columns, &rows[0]);
    print_table("Markdown, with no lines", &["devlog --no-lines, ms", "git-cliff, ms", "Ratio"], &rows[1]);
}
