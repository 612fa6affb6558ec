//! `toolyard check` with a project's own scripts, commands and tools.

use serde_json::{Value, json};

use crate::check::{found, issues};
use crate::yard::TestYard;

const SCRIPT: &str = r#"
import fs from "node:fs";
import { limit } from "./limit.js";
export class OutputValidator {
  id = "output.length";
  async validate({ blockName, blockPath, config }) {
    const code = fs.readFileSync(`${blockPath}/index.ts`, "utf8");
    const attempt = (deed) => { try { return deed() && "can"; } catch { return "cannot"; } };
    console.log(config.blocks[blockName].description, process.env.SHOP_KEY);
    console.error(attempt(() => fs.readdirSync("home").length || fs.readFileSync("home/toolyard.db")), attempt(() => fs.openSync("new", "w")));
    if (code.includes("throw")) throw new Error("it gave up");
    if (code.includes("exit")) process.exit(0);
    const issues = code.length > limit ? [{ type: "error", code: "TOO_LONG", message: "Too long", file: "index.ts", line: 1 }] : [];
    return { valid: issues.length === 0, issues, context: { summary: `${code.length}` } };
  }
}"#;

fn output(record: &Value, block: usize) -> &str {
    record["blocks"][block]["validators"][0]["output"].as_str().unwrap_or_else(|| panic!("{record}"))
}

#[test]
fn a_custom_validator_runs_unchanged_in_the_sandbox() {
    for (_, yard) in TestYard::in_each_sandbox() {
        let yard = yard.with_blocks("validators: [{name: output, run: validators/output}]");
        assert_eq!(found(&yard.check("a")), ["error UNKNOWN_VALIDATOR blocks.yml:2:14"]);
        yard.write(".gitignore", "dist");
        yard.write(".env", "SHOP_KEY=a8f3k29dj38fkw93jf82");
        yard.write("dist/validators/output/index.js", SCRIPT);
        yard.write("dist/validators/output/limit.js", "export const limit = 30;");
        yard.write("blocks/b/index.ts", "short");
        let record = yard.check("--all");
        assert_eq!(found(&record), ["error TOO_LONG blocks/a/index.ts:1"]);
        assert!(
            output(&record, 1).starts_with("Prices buns. [secret SHOP_KEY]\n")
                && output(&record, 1).ends_with(" cannot"),
            "{record}"
        );
        assert_eq!(yard.check("--all")["summary"]["cached"]["validatorsRun"], 0);
        yard.write("dist/validators/output/limit.js", "export const limit = 99;");
        assert_eq!(found(&yard.check("--all")), [""; 0]);

        yard.write("blocks/a/.env.test", "");
        assert_eq!(yard.check("--all")["summary"]["cached"]["validatorsRun"], 1);

        yard.write("blocks/a/index.ts", "exit");
        yard.write("blocks/b/index.ts", "throw");
        let record = yard.check("--all -c 1");
        assert_eq!(found(&record), ["error VALIDATOR_ERROR"; 2]);
        assert_eq!(issues(&record)[1]["message"], "it gave up");
        assert_eq!(yard.check("--all")["summary"]["cached"]["validatorsRun"], 2);
    }
}

#[test]
fn commands_run_at_once_and_their_output_becomes_issues() {
    let yard = TestYard::new();
    let with = |command: &str| {
        let blocks = json!({"a": {"description": "d"}, "$(b)": {"description": "d", "path": "-b c"}});
        yard.write(
            "blocks.yml",
            json!({"validators": [{"name": "own", "command": command}], "blocks": blocks}).to_string(),
        );
        yard.check("--all")
    };
    yard.write("blocks/a/index.ts", "fine\n// TODO\n");
    yard.write("-b c/index.ts", "fine\n");
    assert_eq!(found(&with(r#"! grep -rn TODO "$BLOCK_PATH""#)), ["error VALIDATOR_FAILED blocks/a/index.ts:2"]);
    let record = with(r#"echo "$BLOCK_NAME" >&2; touch new"#);
    assert!(output(&record, 1).starts_with("$(b)\n") && found(&record).len() == 2 && !yard.path("new").exists());
    assert_eq!(found(&with(r#"echo '{"issues": [{"type": "warning", "code": "W"}]}'"#)), ["warning W"; 2]);
    assert_eq!(found(&with("no-such-program")), ["error VALIDATOR_ERROR"; 2]);

    // A grant for one project gives another's validators nothing.
    let other = tempfile::tempdir().unwrap();
    std::fs::write(other.path().join("private"), "mine").unwrap();
    yard.run(&["grant", "check", "--dir", other.path().to_str().unwrap()]).ok();
    let peek = format!("cat {}/private", other.path().display());
    assert_eq!(found(&with(&peek)), ["error VALIDATOR_FAILED"; 2]);

    // Each waits for the other, in a folder that a grant lets them write.
    yard.write("meet/.keep", "");
    yard.shell("grant check --dir meet:rw").ok();
    assert_eq!(found(&with(&peek)), [""; 0]);
    assert_eq!(
        found(&with(r#"touch "meet/$BLOCK_NAME"; until [ $(ls meet | wc -l) = 2 ]; do sleep 0.05; done"#)),
        [""; 0]
    );
}

#[test]
fn a_tool_is_a_validator_and_keeps_its_grants_from_the_rules() {
    let yard = TestYard::new();
    let add = |version: &str, word: &str| {
        let scan = format!(
            "execute: ({{ text }}) => ({{ valid: !text.includes('{word}'), errors: text.includes('{word}') ? ['no {word}'] : [] }})"
        );
        let tools = [("scan", &*scan), ("count", "execute: ({ files }) => ({ count: Object.keys(files) })")];
        yard.run(&["add", &yard.package(json!({"name": "lint", "version": version}), &tools)]).ok();
    };
    let with = |validator: &str| {
        yard.write("blocks.yml", format!("validators: [{validator}]\nblocks: {{a: {{description: d}}}}"))
    };
    yard.write("blocks/a/one.ts", "eval");
    yard.write("blocks/a/two.ts", "debugger");
    with("{name: lint, tool: 'lint::scan', input: {text: $content}}");
    add("1.0.0", "eval");
    assert_eq!(found(&yard.check("a")), ["error VALIDATOR_FAILED blocks/a/one.ts"]);
    add("2.0.0", "debugger");
    assert_eq!(found(&yard.check("a")), ["error VALIDATOR_FAILED blocks/a/two.ts"]);

    yard.shell("grant lint --host example.test").ok();
    assert!(issues(&yard.check("a --force"))[0]["message"].as_str().unwrap().contains("--allow lint::scan"));
    with("{name: lint, run: 'lint::count'}");
    let record = yard.check("a --allow lint::count");
    assert_eq!(
        issues(&record)[0]["message"],
        "its answer has neither `valid` nor `issues`\n{\"count\":[\"blocks/a/one.ts\",\"blocks/a/two.ts\"]}"
    );
}

#[test]
fn in_a_monorepo_a_command_finds_its_program_and_notices_any_change() {
    let yard = TestYard::new();
    yard.write(".git/config", "token");
    yard.write("shared/limit", "fine");
    let lint = "#!/bin/sh\ncat .env.local; grep -q fine ../shared/limit || { printf '%s/(a)/x.ts\\n  1:2  warning  w\\n  3:4  error  e\\n' $PWD; exit 1; }";
    let program = yard.write("node_modules/.bin/lint", lint);
    std::fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    let key = "sk-proj-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKL";
    for (path, text) in [("(a)/x.ts", "a"), ("b/x.ts", "b"), (".env.local", &format!("KEY={key}\n"))] {
        yard.write(&format!("shop/{path}"), text);
    }
    let blocks = "{a: {description: d, path: (a)}, b: {description: d, path: b}, c: {description: d, path: ../.git}}";
    yard.write(
        "shop/blocks.yml",
        format!("validators: [{{name: lint, command: lint, once: true}}]\ncache: {{path: .cache}}\nblocks: {blocks}"),
    );
    let check =
        || serde_json::from_str::<Value>(&yard.shell("check validate shop --output shop/b/run.json").stdout).unwrap();
    assert_eq!(found(&check()), ["error INVALID_PATH blocks.yml:3:92"]);
    assert_eq!(check()["summary"]["cached"]["validatorsRun"], 0);
    yard.write("shared/limit", "over");
    let record = check();
    assert_eq!(found(&record)[..2], ["error VALIDATOR_FAILED (a)/x.ts:3:4", "error VALIDATOR_FAILED"]);
    assert!(!record.to_string().contains(key));
}
