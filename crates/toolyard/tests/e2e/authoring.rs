//! An author's loop: `new`, `run ./folder::tool` and `test`.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use crate::installing::tool_that_returns;
use crate::yard::TestYard;

#[test]
fn a_new_package_runs_passes_and_follows_edits() {
    let yard = TestYard::new();
    let count = || yard.run(&["run", "./words::countWords", r#"{"text":"one two"}"#]);
    let mut transcript =
        [yard.run(&["new", "words"]), count(), yard.run(&["test", "./words"]), yard.run(&["new", "words"])]
            .map(|output| output.transcript())
            .concat();

    // What an earlier `npm publish` left behind must not hide the edit.
    yard.write(
        "words/dist/index.js",
        "export const countWords = { description: 'Old.', inputSchema: {}, execute: () => 0 };",
    );
    std::thread::sleep(std::time::Duration::from_millis(50));
    let source = fs::read_to_string(yard.path("words/src/index.ts")).unwrap();
    yard.write("words/src/index.ts", source.replace("words:", "edited:"));
    transcript += &count().transcript();
    insta::assert_snapshot!(transcript);

    yard.write("words/src/index.ts", "export const = ;");
    count().fails_with("src/index.ts:1");
}

#[test]
fn a_folder_shows_no_secrets_or_history() {
    let yard = TestYard::new();
    yard.write("look/package.json", "\u{feff}{\r\n\"name\": \"look\"\r\n}\r\n");
    yard.write("look/index.js", tool_that_returns("require('fs').readdirSync(__dirname, { recursive: true }).sort()"));
    for file in [
        ".env",
        ".env.local",
        "prod.env",
        ".git/config",
        ".npmrc",
        "data/.env",
        "data/kept.txt",
        "keys.json",
        "node_modules/x/index.js",
    ] {
        yard.write(&format!("look/{file}"), "x");
    }
    yard.write("look/.gitignore", "keys.json\n");
    symlink(yard.write("outside.txt", "x"), yard.path("look/outside.txt")).unwrap();
    symlink(".env", yard.path("look/settings.txt")).unwrap();
    assert_eq!(
        yard.call("./look::get", json!({})).json(),
        json!(["data", "data/kept.txt", "index.js", "package.json"])
    );
}

#[test]
fn running_a_folder_leaves_its_added_version_alone() {
    let yard = TestYard::new().with_own_cache();
    yard.write("edited/package.json", r#"{"name":"edited","version":"1.0.0"}"#);
    yard.write("edited/index.js", tool_that_returns("0"));
    yard.run(&["add", "./edited"]).ok();
    for edit in 1..4 {
        yard.write("edited/index.js", tool_that_returns(&edit.to_string()));
        assert_eq!(yard.call("./edited::get", json!({})).json(), edit);
    }
    assert_eq!(yard.call("edited::get", json!({})).json(), 0);
    assert_eq!(fs::read_dir(yard.cache.join("packages")).unwrap().count(), 2, "old edits are cleared away");
}

#[test]
fn test_names_each_fault() {
    let yard = TestYard::new();
    let tools = json!([{"name": "get", "description": "Short", "healthCheck": {"testParams": {}}}]);
    yard.write(
        "faulty/package.json",
        json!({"name": "faulty", "version": "1.0.0", "tpmjs": {"category": "misc", "tools": tools}}).to_string(),
    );
    yard.write("faulty/index.js", tool_that_returns("{ throw new Error('not yet') }"));
    insta::assert_snapshot!(yard.run(&["test", "./faulty"]).transcript());
    assert_eq!(yard.run(&["list", "--json"]).json(), json!([]));
}

#[test]
fn a_folder_shows_what_npm_would_pack_and_never_the_home() {
    let yard = TestYard::new();
    let seen = |manifest: serde_json::Value| {
        yard.write("package.json", manifest.to_string());
        yard.call(".::get", json!({})).json()
    };
    yard.write("index.js", tool_that_returns("require('fs').readdirSync(__dirname, { recursive: true }).sort()"));
    ["notes.txt", "lib/a.js", "lib/a.test.js", "lib/key.pem"].iter().for_each(|file| drop(yard.write(file, "")));
    yard.write("lib/.gitignore", "*.pem");
    assert_eq!(
        seen(json!({"name": "here"})),
        json!(["index.js", "lib", "lib/a.js", "lib/a.test.js", "notes.txt", "package.json"])
    );
    assert_eq!(
        seen(json!({"name": "here", "main": "index.js", "files": ["./lib/", "!*.test.js"]})),
        json!(["index.js", "lib", "lib/a.js", "package.json"])
    );
}

#[test]
fn a_plain_tar_of_a_folder_installs_without_its_secrets() {
    let yard = TestYard::new();
    yard.write("plain/package.json", r#"{"name":"plain"}"#);
    yard.write("plain/index.js", tool_that_returns("require('fs').readdirSync(__dirname).sort()"));
    yard.write("plain/.env", "KEY=value");
    assert!(
        std::process::Command::new("tar")
            .args(["czf", "plain.tar.gz", "./plain"])
            .current_dir(yard.path(""))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(yard.call("plain.tar.gz::get", json!({})).json(), json!(["index.js", "package.json"]));
}
