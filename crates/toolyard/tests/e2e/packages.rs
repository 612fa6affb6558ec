//! Real packages, and fixtures on real dependencies.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::yard::{TestYard, fixture, node};

fn fixtures_in(group: &str) -> impl Iterator<Item = (String, Value)> {
    fs::read_dir(fixture(group)).unwrap().map(|entry| {
        let folder = entry.unwrap().path();
        (folder.display().to_string(), serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap())
    })
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn strings(list: &Value) -> Vec<&str> {
    let mut strings: Vec<&str> = items(list).map(|item| item.as_str().unwrap()).collect();
    strings.sort_unstable();
    strings
}

fn includes(whole: &Value, part: &Value) -> bool {
    part.as_object().map_or(whole == part, |part| part.iter().all(|(key, member)| includes(&whole[key], member)))
}

fn required_env(tool: &Value) -> Value {
    items(&tool["env"])
        .filter(|need| need["required"] == true && need["default"].is_null())
        .map(|need| need["name"].clone())
        .collect()
}

#[test]
fn tools_match_plain_node() {
    let yard = TestYard::new();
    for (folder, cases) in fixtures_in("tools") {
        let added = yard.run(&["add", &folder]).ok();
        assert!(!added.stderr.contains("warning"), "{added:?}");
        let name = added.stdout.split_once("::").unwrap().0;
        // The same files, imported from node_modules with no bundle and no sandbox.
        let mut projects = fs::read_dir(yard.cache.join("packages")).unwrap().map(|entry| entry.unwrap().path());
        let source = fs::read(format!("{folder}/index.js")).unwrap();
        let has_it = |project: &std::path::PathBuf| {
            fs::read(project.join("node_modules").join(name).join("index.js")).is_ok_and(|file| file == source)
        };
        let project = projects.find(has_it).unwrap();
        for call in items(&cases["calls"]) {
            let (tool, input) = (call["tool"].as_str().unwrap(), &call["input"]);
            let script = format!(
                "import('{name}').then((m) => m.{tool}.execute({input}, {{}})).then((r) => console.log(JSON.stringify(r)))"
            );
            let plain = Command::new(node()).args(["-e", &script]).current_dir(&project).output().unwrap();
            let sandboxed = yard.call(&format!("{name}::{tool}"), input.clone()).ok();
            assert_eq!(sandboxed.stdout, String::from_utf8(plain.stdout).unwrap(), "{name}::{tool} {input}");
        }
    }
}

#[test]
fn every_shape_is_found_and_runs() {
    let yard = TestYard::new();
    for (folder, cases) in fixtures_in("shapes") {
        let added = yard.run(&["add", &folder]).ok();
        let name = added.stdout.split_once("::").unwrap().0;
        let tools = yard.run(&["show", name, "--json"]).json();
        let found: Value = items(&tools).map(|tool| tool["name"].clone()).collect();
        let expected: Value = cases["tools"].as_object().unwrap().keys().cloned().collect();
        assert_eq!(strings(&found), strings(&expected), "{folder}");
        for tool in items(&tools) {
            let expected = &cases["tools"][tool["name"].as_str().unwrap()];
            assert!(
                expected.get("inputSchema").is_none_or(|schema| includes(&tool["inputSchema"], schema)),
                "{folder}: {tool}"
            );
            assert_eq!(strings(&required_env(tool)), strings(&expected["env"]), "{folder}: {tool}");
            let is_optional =
                |name: &&str| items(&tool["env"]).any(|need| need["name"] == *name && need["required"] == false);
            assert!(strings(&expected["optionalEnv"]).iter().all(is_optional), "{folder}: {tool}");
        }
        let warnings: Vec<&str> = added.stderr.lines().filter_map(|line| line.strip_prefix("warning: ")).collect();
        let problems: Value = warnings.iter().map(|warning| warning.split_once(": ").unwrap().0).collect();
        assert_eq!(strings(&problems), strings(&cases["problems"]), "{folder}: {warnings:?}");

        for call in items(&cases["calls"]) {
            let id = format!("{name}::{}", call["tool"].as_str().unwrap());
            let output = yard.call(&id, call["input"].clone());
            match call.get("error") {
                Some(messages) => {
                    drop(strings(messages).into_iter().fold(output, |output, message| output.fails_with(message)))
                }
                None => assert_eq!(output.json(), call["output"], "{id}"),
            }
            for printed in strings(&call["log"]) {
                assert!(
                    yard.run(&["logs", &id, "-n1", "--json"]).json()[0]["log"].as_str().unwrap().contains(printed),
                    "{id}"
                );
            }
        }
    }
}

#[test]
fn published_tools_install_on_first_run() {
    for (_, yard) in TestYard::in_each_sandbox() {
        let markdown =
            yard.call("@tpmjs/tools-html-to-markdown@0.1.0::htmlToMarkdownTool", json!({"html": "<h1>Hi</h1>"}));
        assert_eq!(markdown.json()["markdown"], "# Hi");
        let hash = |name: &str| {
            yard.call(&format!("@tpmjs/tools-recipe-hash@0.2.0::{name}"), json!({"recipe": {"a": 1}})).json()
        };
        assert_eq!(hash("recipeHashTool")["hash"].as_str().unwrap().len(), 64);
        assert_eq!(hash("recipeHash")["hash"], hash("recipeHashTool")["hash"]);
    }
}

#[test]
fn published_packages_list_their_tools() {
    let yard = TestYard::new();
    let mut lines = Vec::new();
    for package in [
        "@exalabs/ai-sdk@2.1.0",
        "@tavily/ai-sdk@0.5.0",
        "@parallel-web/ai-sdk-tools@0.2.1",
        "firecrawl-aisdk@0.12.0",
        "ai-sdk-tool-code-execution@0.0.2",
        "bash-tool@1.3.19",
    ] {
        yard.run(&["add", package]).ok();
        for tool in items(&yard.run(&["show", package, "--json"]).json()) {
            let schema = &tool["inputSchema"];
            assert_eq!(schema["type"], "object", "{tool}");
            let fields = schema["properties"].as_object().unwrap().len();
            lines.push(format!(
                "{}: {fields} fields, requires {:?}, needs {}",
                tool["id"],
                strings(&schema["required"]),
                required_env(tool)
            ));
        }
    }
    insta::assert_snapshot!(lines.join("\n"));
}
