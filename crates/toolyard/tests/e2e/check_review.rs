//! `toolyard check` with a model: its findings, its failures and its fixes.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::check::{CODE, found, issues};
use crate::mcp_client::STATEFUL;
use crate::model_mock::{MODEL_KEY, ModelMock, says};
use crate::yard::TestYard;

pub const RULES: &str =
    "validators: [shape, {name: domain, config: {rules: [{id: cents, description: Prices are whole cents.}]}}]";
const FAILED: &str = "AI_VALIDATION_FAILED";

pub fn finds(quotes: &[&str]) -> Value {
    let finding = |quote| json!({"rule": "cents", "file": "index.ts", "quote": quote, "message": "It is not [in](x) cents.", "severity": "error"});
    says(&json!({"findings": quotes.iter().map(finding).collect::<Value>()}).to_string())
}

pub fn edits(find: &str, replace: &str) -> Value {
    says(
        &json!({"explanation": "It uses cents.", "edits": [{"file": "index.ts", "find": find, "replace": replace}]})
            .to_string(),
    )
}

pub fn always(mut reply: Value) -> [Value; 1] {
    reply["repeats"] = true.into();
    [reply]
}

/// What each request asked the model to look at.
fn inputs(mock: &ModelMock) -> Vec<Value> {
    let input = |request: &Value| {
        let asked = request["messages"].as_array().unwrap().iter().find(|message| message["role"] == "user");
        serde_json::from_str(asked.unwrap()["text"].as_str().unwrap()).unwrap()
    };
    mock.requests().iter().map(input).collect()
}

#[test]
fn a_finding_counts_only_with_a_quote_that_is_in_the_code() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_blocks(RULES);
    yard.write("blocks/a/index.ts", format!("\u{feff}// Préis\r\n/* é */ {CODE}"));
    mock.script([finds(&["loaves  *\n2.5", "loaves * 9.9"]), finds(&[])]);
    let record = yard.check("a");
    assert_eq!(found(&record), ["error DOMAIN_SEMANTIC_ISSUE blocks/a/index.ts:2:50"]);
    assert!(mock.last_request().to_string().contains(r#"index.ts has no code \"loaves * 9.9\""#));
    let spent =
        json!({"model": "openai:gpt-4o", "inputTokens": 200, "outputTokens": 20, "totalTokens": 220, "cost": 0.0007});
    assert_eq!(record["summary"]["ai"], spent);
    assert_eq!(record["blocks"][0]["validators"][1]["ai"]["tokensUsed"], json!({"input": 200, "output": 20}));

    mock.script([]);
    let (text, sarif) = (yard.shell("check run a"), yard.shell("check run a --sarif"));
    assert!(mock.requests().is_empty());
    let sarif = serde_json::to_string_pretty(&serde_json::from_str::<Value>(&sarif.stdout).unwrap()).unwrap();
    insta::with_settings!({filters => vec![(r"in [\d.]+ m?s", "in [TIME]")]}, { insta::assert_snapshot!(text.transcript() + &sarif) });

    // Each of these asks again, and the last never gives a true quote.
    mock.script(always(finds(&[])));
    assert_eq!(found(&yard.check("a --model anthropic:claude-haiku-4-5")), [""; 0]);
    let yard = yard.with_blocks(&RULES.replace("whole", "round"));
    mock.script(always(finds(&["made up"])));
    assert_eq!((found(&yard.check("a")), mock.requests().len()), (vec![format!("error {FAILED}")], 3));
}

#[test]
fn a_model_that_fails_fails_the_run_unless_the_rules_say_otherwise() {
    let mock = ModelMock::start();
    for (setting, severity) in
        [("", "error"), ("ai: {on_failure: warn}", "warning"), ("ai: {on_failure: skip}", "info")]
    {
        let yard = TestYard::new().with("models.retries = 0").with_models(&mock).with_blocks(setting);
        for reply in [
            json!({"status": 500}),
            says("Looks fine to me!"),
            says("{}"),
            json!({"text": "{\"findings\": []}", "ending": "length"}),
        ] {
            mock.script(always(reply));
            assert_eq!(found(&yard.check("a")), [format!("{severity} {FAILED}")]);
        }
        mock.script([finds(&[])]);
        assert_eq!(found(&yard.check("a")), [""; 0]);
    }
}

#[test]
fn each_dialect_gives_the_model_its_own_rules() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    yard.write("code/a/index.ts", CODE);
    let (shared, own) = ("[{id: x, description: X}, {id: y, description: Y}]", "[{id: y, description: Own}]");
    let early = "project: {name: p}\ntargets: {discover: {root: code}}\nvalidators:\n  domain: [{id: fits, run: domain.validation.v1}]\n  lint: [{id: off, run: lint.v1}]";
    for (rules, wanted) in [
        (format!("root: code\nblocks: {{domain_rules: {shared}, a: {{description: d}}}}"), "X Y"),
        (format!("root: code\nblocks: {{domain_rules: {shared}, a: {{description: d, domain_rules: {own}}}}}"), "Own"),
        (
            format!(
                "validators: [{{name: domain, config: {{rules: {shared}}}}}]\nblocks: {{a: {{description: d, path: code/a, validators: {{domain: {{rules: {own}}}}}}}}}"
            ),
            "X Own",
        ),
        (
            format!(
                "{early}\npipeline: {{steps: [{{id: s, run: domain.fits}}]}}\ndomain_rules: {shared}\nblocks: {{a: {{description: d}}}}"
            ),
            "X Y",
        ),
    ] {
        yard.write("blocks.yml", &rules);
        mock.script([finds(&[])]);
        assert_eq!(found(&yard.check("a")), [""; 0], "{rules}");
        assert_eq!(crate::server::column(&inputs(&mock)[0]["rules"], "description").join(" "), wanted);
    }
}

#[test]
fn the_model_gets_all_of_a_large_block_and_no_key() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).env("OPENAI_BASE_URL", "");
    yard.write(
        "project/blocks.yml",
        "blocks: {a: {description: d, exclude: ['**/*.test.ts', docs/]}, b: {description: d, path: ../outside}}",
    );
    yard.write(
        "project/blocks/a/index.ts",
        (1..=9000).map(|line| format!("export const a{line} = {line}.5;\n")).collect::<String>(),
    );
    for unread in [".env.local", "node_modules/x.js", "x.test.ts", "docs/x.md", "id.pem", "../../../outside/x.ts"] {
        yard.write(&format!("project/blocks/a/{unread}"), "UNREAD");
    }
    std::os::unix::fs::symlink(yard.path("outside"), yard.path("project/blocks/a/link")).unwrap();
    let check = || serde_json::from_str::<Value>(&yard.shell("check validate project --json").stdout).unwrap();

    // The key in the environment never goes to an address from a project's file.
    yard.write("project/.env", format!("OPENAI_BASE_URL={}/openai/v1", mock.url));
    assert!(issues(&check())[0]["message"].as_str().unwrap().contains("none"));
    yard.write("project/.env", format!("OPENAI_BASE_URL={}/openai/v1\nOPENAI_API_KEY={MODEL_KEY}", mock.url));
    let mut last = finds(&["a9000 = 9000.5"]);
    last["when"] = "a9000 =".into();
    mock.script([last].into_iter().chain(always(finds(&[]))));
    assert_eq!(
        found(&check()),
        ["error DOMAIN_SEMANTIC_ISSUE blocks/a/index.ts:9000:14", "error INVALID_PATH blocks.yml:1:85"]
    );
    let sent = inputs(&mock);
    let lines: std::collections::HashSet<&str> =
        sent.iter().flat_map(|input| input["files"][0]["text"].as_str().unwrap().lines()).collect();
    assert!(sent.len() > 4 && lines.len() == 9000 && !json!(sent).to_string().contains("UNREAD"));
}

#[test]
fn a_fix_is_checked_again_and_changes_no_file() {
    let mock = ModelMock::start();
    let rules = RULES.replace("shape,", "shape, {name: grep, command: '! grep -rq 2.5 $BLOCK_PATH'},");
    let yard = TestYard::new().with_models(&mock).with_blocks(&rules);
    let code = format!("\u{feff}{}", CODE.replace('\n', "\r\n"));
    yard.write("blocks/a/index.ts", &code);
    let (wrong, broken, right) = (edits("loaves", "x"), edits("* 2.5", "* (250"), edits("(250;", "250;\n// Cents."));
    mock.script([finds(&["2.5"]), wrong, broken, finds(&[]), right, finds(&[])]);
    let record = yard.check("a --fix");
    assert_eq!((&record["fixes"][0]["passed"], &record["summary"]["failed"]), (&json!(true), &json!(1)), "{record}");
    assert_eq!(fs::read_to_string(yard.path("blocks/a/index.ts")).unwrap(), code);

    assert!(
        Command::new("git").args(["apply", ".blocks/fix.patch"]).current_dir(yard.path("")).status().unwrap().success()
    );
    assert_eq!(fs::read_to_string(yard.path("blocks/a/index.ts")).unwrap(), code.replace("2.5;", "250;\r\n// Cents."));
    mock.script([]);
    assert_eq!(found(&yard.check("a")), [""; 0]);
}

#[test]
fn an_agent_checks_its_work_over_mcp_within_its_grants() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    let rules = format!("{RULES}\nblocks: {{a: {{description: d}}}}");
    let files = [("blocks.yml", &*rules), ("blocks/a/index.ts", CODE)];
    files.iter().for_each(|(path, text)| _ = yard.write(&format!("project/{path}"), text));
    let (mut client, folder) = (yard.mcp("", STATEFUL, json!({})), yard.path("project"));
    assert!(
        client.text("search", json!({"query": "check my code against the project's rules"})).contains("check::run")
    );
    let mut run = |input: Value| client.execute("check::run", input);
    assert!(run(json!({"folder": folder})).contains("toolyard grant check --dir"));
    assert!(run(json!({"files": {"../x": ""}})).contains("inside the project"));

    yard.shell("grant check --dir project").ok();
    mock.script(always(finds(&["2.5"])));
    for input in [json!({}), json!({"files": files.into_iter().collect::<Value>()}), json!({"folder": folder})] {
        let answer: Value = serde_json::from_str(&run(input)).unwrap();
        assert_eq!((&answer["passed"], &answer["issues"]["a"][0]["column"]), (&json!(false), &json!(51)), "{answer}");
    }
    assert!(mock.requests().len() == 2 && !folder.join(".blocks").exists());
    for (source, refusal) in [
        ("file, path: ../x.yml", "outside the folders"),
        ("database, url: 'postgres://127.0.0.1:1/x'", "is not granted"),
    ] {
        yard.write("project/blocks.yml", format!("sources: [{{type: {source}}}]\n{rules}"));
        assert!(run(json!({})).contains(refusal));
    }
    assert_eq!(yard.shell("list --json").json(), json!([]));
    yard.shell("remove check").fails_with("comes with Toolyard");
}
