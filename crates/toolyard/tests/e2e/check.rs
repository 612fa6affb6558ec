//! `toolyard check`: its rules, its static validators, its cache and its reports.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Command;

use serde_json::{Value, json};

use crate::server::Running;
use crate::yard::{TestYard, node, provided, repository};

pub const CODE: &str = "export const price = (loaves: number) => loaves * 2.5;\n";

impl TestYard {
    /// Has the blocks `a` and `b`, under these validators.
    pub fn with_blocks(self, validators: &str) -> Self {
        let blocks = "blocks:\n  a: {description: Prices loaves.}\n  b: {description: Prices buns.}\n";
        self.write("blocks.yml", format!("name: Bakery\n{validators}\n{blocks}"));
        ["a", "b"].iter().for_each(|name| _ = self.write(&format!("blocks/{name}/index.ts"), CODE));
        self
    }

    /// The record of `check run`. It must end with 1 exactly if a block has failed.
    #[track_caller]
    pub fn check(&self, arguments: &str) -> Value {
        let output = self.shell(&format!("check run --json {arguments}"));
        let record: Value = serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:#?}"));
        assert_eq!(output.code, i32::from(record["summary"]["failed"] != 0));
        record
    }
}

fn all(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

pub fn issues(record: &Value) -> Vec<&Value> {
    all(&record["blocks"]).flat_map(|block| all(&block["validators"])).flat_map(|it| all(&it["issues"])).collect()
}

/// Each issue, as its type, its code and any place.
pub fn found(record: &Value) -> Vec<String> {
    let spell = |issue: &Value| {
        let place = ["file", "line", "column"].map(|key| issue[key].to_string()).join(":");
        format!("{} {} {}", issue["type"], issue["code"], place)
            .replace('"', "")
            .replace(":null", "")
            .replace(" null", "")
    };
    issues(record).into_iter().map(spell).collect()
}

#[test]
fn a_newcomer_starts_a_project_and_is_told_where_each_fault_is() {
    let (yard, mut log) = (TestYard::new(), String::new());
    let mut run = |line: &str| log += &yard.shell(line).transcript();
    for arguments in ["run --all", "run --all --json", "init", "init", "run", "run exampel"] {
        run(&format!("check {arguments}"));
    }
    for rules in [
        "name: [x\nblocks: {}",
        "name: x\nblocks:\n  a:\n    path: src",
        "name: x\nblocks:\n  a:\n    description: d\n    inputs:\n      - {name: n, type: [t]}",
        "name: x\nblocks:\n  a: {description: d}\n  a: {description: e}",
        "ai:\n  on_failure: ignore",
        "ai: {provider: opneai, model: m}\nblocks: {a: {description: d}}",
        "validators:\n  - name: domain\n    config:\n      rules:\n        - id: a",
        "blocks:\n  a: {description: d, exclude: ['[a']}",
        "sources: [{type: file, path: blocks.yml}]",
        "validators: [{name: domain, rules: []}]",
        "validators: []",
        "validators: [schema, shap]\nPhilosophy: [x]\nblocks:\n  a:\n    description: d\n    inputs: [{name: '', type: t}]",
    ] {
        yard.write("blocks.yml", rules);
        run("check run --all");
    }
    insta::with_settings!({filters => vec![(r"in [\d.]+ m?s", "in [TIME]")]}, { insta::assert_snapshot!(log) });
}

#[test]
fn a_verdict_is_kept_until_something_that_it_rests_on_changes() {
    let yard = TestYard::new().with_blocks("validators: [schema, shape]");
    let decisions = |arguments| {
        let spell = |block: &Value| {
            format!("{} {}", block["cache"]["decision"], block["cache"]["revalidationReason"]).replace('"', "")
        };
        all(&yard.check(arguments)["blocks"]).map(spell).collect::<Vec<_>>()
    };
    assert_eq!(decisions("--all --no-cache"), ["null null"; 2]);
    assert!(!yard.path(".blocks/cache.json").exists());
    assert_eq!(decisions("--all"), ["full no verdict is cached"; 2]);
    yard.write("blocks/a/index.ts", "const a = (;");
    assert_eq!(decisions("a"), ["full its files changed"]);
    assert_eq!(decisions("--all"), ["cached null"; 2]);
    assert_eq!(found(&yard.check("--all")), ["error SYNTAX_ERROR blocks/a/index.ts:1:12"]);
    assert_eq!(decisions("b --force"), ["full it was forced"]);
    yard.write(".blocks/cache.json", "{\"version\": \"1.0\", \"bl");
    assert_eq!(decisions("b"), ["full no verdict is cached"]);

    (0..60).for_each(|number| _ = yard.write(&format!(".blocks/runs/2020-01-01T00-00-{number:02}-000Z.json"), "{}"));
    let record = yard.check("b --output out/run.json");
    assert_eq!(fs::read_dir(yard.path(".blocks/runs")).unwrap().count(), 50);
    for file in ["out/run.json".into(), format!(".blocks/runs/{}.json", record["id"].as_str().unwrap())] {
        assert_eq!(serde_json::from_slice::<Value>(&fs::read(yard.path(&file)).unwrap()).unwrap()["id"], record["id"]);
    }

    let yard = yard.with_blocks("validators: [shape]\ncache: {path: package.json}");
    yard.write("package.json", "{}");
    yard.shell("check run a").fails_with("which is not a cache");
}

#[test]
fn validate_finds_its_project_and_watch_follows_edits() {
    let yard = TestYard::new().with_blocks("validators: [shape]");
    yard.write("loose/a.js", "exports.a = 1");
    yard.write("blocks/stray.js", "exports.a = 1");
    for (folder, names) in [
        (".", json!(["a", "b"])),
        ("blocks/b", json!(["b"])),
        ("loose", json!(["loose"])),
        ("blocks", json!(["a", "b", "blocks"])),
    ] {
        let output = yard
            .command(&["check", "validate", "--json", yard.path(folder).to_str().unwrap()])
            .current_dir("/")
            .output();
        let record: Value = serde_json::from_slice(&output.unwrap().stdout).unwrap();
        assert_eq!(all(&record["blocks"]).map(|block| block["blockName"].clone()).collect::<Value>(), names);
        assert_eq!(record["summary"]["failed"], 0);
    }

    let mut watch = Running(yard.command(&["check", "run", "--all", "--watch", "--json"]).spawn().unwrap());
    let mut records = BufReader::new(watch.0.stdout.take().unwrap()).lines();
    let mut next = || found(&serde_json::from_str(&records.next().unwrap().unwrap()).unwrap());
    assert_eq!(next(), [""; 0]);
    fs::rename(yard.write("new", "const a = 1"), yard.path("blocks/b/index.ts")).unwrap();
    assert_eq!(next(), ["warning NO_EXPORTS blocks/b"]);
}

#[test]
fn rules_are_shared_through_files_and_both_kinds_of_store() {
    let postgres = TestYard::new().on_postgres().command(&[]);
    let postgres =
        postgres.get_envs().find(|(name, _)| *name == "TOOLYARD_DATABASE_URL").and_then(|(_, url)| url?.to_str());
    for url in ["sqlite://./team.db", postgres.unwrap()] {
        let yard = TestYard::new();
        let team = json!({
            "name": "Team",
            "philosophy": ["It's small."],
            "domain": {"entities": {"loaf": {"fields": ["id"], "optional": ["tag"]}}, "semantics": {"cents": {"description": "Whole.", "schema": {"type": "integer"}}}},
            "validators": ["schema", {"name": "domain", "config": {"rules": [{"id": "a", "description": "A"}]}}],
            "blocks": {"shared": {"description": "123", "exclude": ["*.md"], "test_data": {"a": [1]}, "validators": {"domain": {"rules": [{"id": "b", "description": "B"}]}}}},
            "$schema": "blocks/v2",
        });
        yard.write("team.yml", team.to_string());
        yard.write("rules/more.yml", "domain: {entities: {bun: {fields: []}}}");
        let own = "{own: {description: d, inputs: [{name: a, type: entity.loaf}, {name: b, type: entity.bun}, {name: c, type: entity.pie}]}}";
        yard.write(
            "blocks.yml",
            format!(
                "sources:\n- {{type: database, url: '{url}'}}\n- {{type: file, path: rules/more.yml}}\nblocks: {own}"
            ),
        );
        let unready = yard.shell("check run own");
        assert!(unready.code == 1 && (unready.stdout + &unready.stderr).contains("toolyard check store init"));

        yard.shell(&format!("check store init {url}")).ok();
        for _ in 0..2 {
            yard.shell(&format!("check store push {url} --config team.yml")).ok();
        }
        assert_eq!(yard.shell(&format!("check store pull {url} --json")).json(), team);
        yard.write("more.yml", "domain_rules: [{id: z, description: Z}]");
        yard.shell(&format!("check store push {url} --config more.yml")).ok();
        let validators = yard.shell(&format!("check store pull {url} --json")).json()["validators"].take();
        assert_eq!(crate::server::column(&validators[1]["config"]["rules"], "id"), ["a", "z"]);
        let record = yard.check("--all");
        assert_eq!(record["summary"]["totalBlocks"], 2);
        let unknown: Vec<_> = issues(&record).into_iter().filter(|issue| issue["code"] == "UNKNOWN_ENTITY").collect();
        assert!(unknown.len() == 1 && unknown[0]["message"].as_str().unwrap().contains("`pie`"), "{unknown:?}");
    }
}

/// Runs both programs with no model, and returns the blocks on which a static verdict differs.
fn differences_from_blocks(yard: &TestYard, config: &str) -> Vec<String> {
    let cli = provided("TOOLYARD_TEST_CHECK_PEERS") + "/node_modules/@blocksai/cli/dist/index.js";
    let mut peer = Command::new(node());
    peer.env_clear().current_dir(yard.path("")).args([
        &cli,
        "run",
        "--all",
        "--config",
        config,
        "--output",
        "peer.json",
    ]);
    peer.output().unwrap();
    let verdicts = |record: &Value| -> Vec<String> {
        let spell = |block: &Value, validator: &Value| {
            let codes = all(&validator["issues"]).map(|issue| format!("{} {}", issue["type"], issue["code"]));
            let codes: Vec<_> = codes.filter(|code| !code.contains("AI_VALIDATION_FAILED")).collect();
            format!("{} {} {} {}", block["blockName"], validator["id"], validator["label"], codes.join(" "))
                .replace('"', "")
        };
        all(&record["blocks"]).flat_map(|block| all(&block["validators"]).map(move |it| spell(block, it))).collect()
    };
    let theirs = verdicts(&serde_json::from_slice(&fs::read(yard.path("peer.json")).unwrap()).unwrap());
    let ours = verdicts(&yard.check(&format!("--all --config {config}")));
    assert!(!ours.is_empty() && ours.len() == theirs.len());
    theirs
        .iter()
        .zip(&ours)
        .filter(|(theirs, ours)| theirs != ours)
        .map(|(theirs, ours)| format!("{theirs}| {ours}"))
        .collect()
}

#[test]
fn static_verdicts_differ_from_blocks_only_where_it_misreads_code() {
    let yard = TestYard::new();
    let cases = [
        ("same/index.ts", CODE),
        ("bare/index.ts", "const a = 1"),
        ("prose/README.md", "Words"),
        ("listed/index.ts", "const a = 1; export { a }"),
        ("comment/index.ts", "// export const a = 1"),
        ("broken/index.ts", "export const a = ("),
        ("script/index.js", "export const a = 1"),
        ("nested/src/index.ts", CODE),
        ("missing/", ""),
    ];
    cases[..8].iter().for_each(|(path, code)| _ = yard.write(&format!("code/{path}"), code));
    let blocks = cases.map(|(path, _)| format!("  {}: {{description: d}}\n", path.split('/').next().unwrap())).concat();
    yard.write("blocks.yml", format!("name: x\nroot: code\nvalidators: [schema, shape.ts]\nblocks:\n{blocks}"));
    insta::assert_snapshot!(
        differences_from_blocks(&yard, "blocks.yml").join("\n").replace(" shape.exports.ts shape.ts", ":")
    );
}

#[test]
fn real_projects_load_and_get_the_static_verdicts_of_blocks() {
    let Ok(dialects) = fs::read_dir(repository().join("../shared/data/blocks")) else {
        return eprintln!("../shared/data/blocks is absent, so no real project is checked");
    };
    for file in
        dialects.flat_map(|folder| fs::read_dir(folder.unwrap().path()).unwrap()).map(|file| file.unwrap().path())
    {
        let (yard, config) = (TestYard::new().env("OPENAI_API_KEY", ""), file.to_str().unwrap());
        yard.shell(&format!("check store push sqlite://./shared-api-standards.db --config {config}")).ok();
        if file.ends_with("shared-blocks.yml") {
            continue;
        }
        let is_v1 = file.parent().unwrap().ends_with("v1");
        for code in [None, Some("const a = 1"), Some(CODE)] {
            for block in all(&yard.check(&format!("--all --config {config}"))["blocks"]).filter(|_| code.is_some()) {
                let path = block["blockPath"].as_str().unwrap().replace("[YARD]/", "");
                yard.write(&if path.ends_with(".ts") { path } else { path + "/index.ts" }, code.unwrap());
            }
            assert_eq!(if is_v1 { differences_from_blocks(&yard, config) } else { Vec::new() }, [""; 0], "{config}");
        }
    }
}
