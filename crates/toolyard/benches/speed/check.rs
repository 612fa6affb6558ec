//! `toolyard check` beside Blocks's command line, each as a whole process.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::rig::{Rig, Yard, fixtures, median, print_table, timed};

const ROUNDS: usize = 9;
const RULES: &str = "domain:
  entities:
    order: {fields: [id, items, total]}
blocks:
  domain_rules:
    - {id: cents, description: Prices are whole cents.}
";

/// Each block has a v1 definition of ten lines, and three files with 110 lines of TypeScript in all.
pub fn project(rig: &Rig, blocks: usize, validators: &str) -> TempDir {
    let (folder, mut rules) =
        (TempDir::new_in(&rig.lasting).unwrap(), format!("name: Shop\nvalidators: {validators}\n{RULES}"));
    for block in 0..blocks {
        rules += &format!(
            "  price_{block}:\n    description: Prices the orders of shop {block}.\n    inputs:\n      - name: order\n        type: entity.order\n    \
             outputs:\n      - name: total\n        type: number\n        constraints:\n          - It is never negative.\n"
        );
        let function = |number| {
            format!(
                "/** Adds up an order. */\nexport function total{number}(order: Order, rate = {block}): number {{\n  let sum = 0;\n  \
                 for (const {{ cents, count }} of order.items) {{\n    if (count < 0) throw new Error(`bad count in ${{order.id}}`);\n    \
                 sum += cents * count;\n  }}\n  return Math.round(sum * (1 + rate / 100));\n}}\n\n"
            )
        };
        let types = "export interface Order {\n  id: string;\n  items: { cents: number; count: number }[];\n}\n";
        let code = format!("import type {{ Order }} from './types';\n\n{}", (0..10).map(function).collect::<String>());
        let path = folder.path().join(format!("blocks/price_{block}"));
        fs::create_dir_all(&path).unwrap();
        for (name, text) in [
            ("index.ts", "export * from './block';\nexport * from './types';\n"),
            ("types.ts", types),
            ("block.ts", &code),
        ] {
            fs::write(path.join(name), text).unwrap();
        }
    }
    fs::write(folder.path().join("blocks.yml"), rules).unwrap();
    folder
}

/// Milliseconds. Every block must pass.
fn run(command: &mut Command, folder: &Path, blocks: usize) -> f64 {
    let (time, printed) = timed(command.args(["run", "--all", "--json"]).current_dir(folder));
    assert_eq!(serde_json::from_str::<Value>(&printed).unwrap()["summary"]["passed"], blocks);
    time
}

pub fn beside_blocks(rig: &Rig) {
    let (yard, mut rows) = (Yard::new(&rig.node, rig.yard.cache.clone()), Vec::new());
    let cli = std::env::var("TOOLYARD_BENCH_BLOCKS").expect("run this with scripts/bench");
    for (name, blocks) in [("10 blocks", 10), ("1,000 blocks", 1000), ("10,000 blocks", 10_000)] {
        let (folder, mut samples) = (project(rig, blocks, "[schema, shape.ts]"), [const { Vec::new() }; 3]);
        for _ in 0..ROUNDS {
            samples[0].push(run(
                rig.peer(&rig.node).env("DOTENV_CONFIG_QUIET", "true").arg(&cli),
                folder.path(),
                blocks,
            ));
            fs::remove_dir_all(folder.path().join(".blocks")).unwrap();
            let _ = fs::remove_dir_all(yard.home.path().join("check"));
            samples[1].push(run(yard.command().arg("check"), folder.path(), blocks));
            samples[2].push(run(yard.command().arg("check"), folder.path(), blocks));
        }
        let [peer, first, again] = samples.map(|samples| median(&samples));
        rows.push((name, vec![peer, first, peer / first, again, peer / again]));
    }
    print_table("Static validators", &["Blocks, ms", "With no cache, ms", "Ratio", "Unchanged, ms", "Ratio"], &rows);
    with_a_model(rig, &yard);
}

fn with_a_model(rig: &Rig, yard: &Yard) {
    let mut mock =
        rig.peer(&rig.node).arg(fixtures().join("model-mock/server.mjs")).stdout(Stdio::piped()).spawn().unwrap();
    let url =
        format!("http://127.0.0.1:{}", BufReader::new(mock.stdout.take().unwrap()).lines().next().unwrap().unwrap());
    let client = reqwest::blocking::Client::builder().no_proxy().tls_certs_only([]).build().unwrap();
    // Returns how many requests came since the last time.
    let script = |delay: u32| {
        let replies = json!([{"text": r#"{"findings": []}"#, "delay": delay, "repeats": true}]).to_string();
        let asked = client.post(format!("{url}/script")).body(replies).send().unwrap().text().unwrap();
        serde_json::from_str::<Vec<Value>>(&asked).unwrap().len() as f64
    };
    let mut rows = Vec::new();
    for (name, blocks, delay) in
        [("32 blocks, a model that takes 1 s", 32, 1000), ("1,000 blocks, an instant model", 1000, 0)]
    {
        let folder = project(rig, blocks, "[schema, shape.ts, domain]");
        let once = || {
            let variables =
                [("OPENAI_BASE_URL", format!("{url}/openai/v1")), ("OPENAI_API_KEY", "the-model-key".into())];
            run(yard.command().envs(variables).env_remove("TOOLYARD_MODEL").arg("check"), folder.path(), blocks)
        };
        script(delay);
        let (first, requests) = (once(), script(delay));
        rows.push((name, vec![first, requests, median(&[(); ROUNDS].map(|()| once())), script(delay)]));
    }
    print_table("With the domain validator", &["First run, ms", "Requests", "Unchanged, ms", "Requests"], &rows);
    mock.kill().and_then(|()| mock.wait()).unwrap();
}
