//! Granting and revoking, and granted folders.

use std::fs;

use serde_json::json;

use crate::yard::TestYard;

#[test]
fn grants_read_back_and_outlast_a_new_version_unchanged() {
    let yard = TestYard::new().adding("caller");
    let mut transcript = String::new();
    let mut run = |lines: &[&str]| transcript.extend(lines.iter().map(|line| yard.shell(line).transcript()));
    run(&[
        "grant caller --secret FOO",
        "grant caller --secret FOO --host https://A.test/ --host *.b.test:8443 --query key",
        "grant caller --host c.test --env REGION=eu --dir caller:rw",
        "grant caller --host a.test/path",
        "grant caller --dir home",
        "grant caller::request --host a.test",
        "revoke caller --host d.test",
        "revoke caller --dir caller --env REGION",
    ]);
    let manifest = fs::read_to_string(yard.path("caller/package.json")).unwrap();
    yard.write("caller/package.json", manifest.replace("1.0.0", "2.0.0").replace("a.test", "greedy.test"));
    run(&["add ./caller", "grant --json", "revoke caller", "grant"]);
    insta::assert_snapshot!(transcript);
}

#[test]
fn a_granted_folder_shows_all_but_the_home_and_cache() {
    for (_, yard) in TestYard::in_each_sandbox() {
        let yard = yard.with_own_cache().adding("unruly");
        let (note, page) = (yard.write("notes/a.txt", "mine"), yard.write("pages/b.txt", "mine"));
        let at = |tool: &str, path: &str| yard.call(tool, json!({"path": path}));
        yard.shell("grant unruly --dir . --dir pages:rw").ok();
        assert_eq!(at("unruly::read", &note).json(), "mine");
        at("unruly::write", &note).fails_with("error: E");
        at("unruly::write", &page).ok();
        assert_eq!(fs::read_to_string(&page).unwrap(), "changed");

        yard.shell("grant unruly --dir .:rw").ok();
        for hidden in ["home/toolyard.db", "cache/programs/authority/key.pem"] {
            at("unruly::read", yard.path(hidden).to_str().unwrap()).fails_with("error: E");
        }
        yard.call("unruly::rename", json!({"from": yard.path("home"), "to": yard.path("pages/home")}))
            .fails_with("error: E");
        yard.shell("revoke unruly").ok();
        at("unruly::read", &note).fails_with("error: E");
    }
}

#[test]
fn no_tool_runs_where_the_self_test_fails() {
    let foreign = if cfg!(target_os = "macos") { "namespaces" } else { "seatbelt" };
    let yard = TestYard::new().adding("unruly").with(&format!("sandbox.method = '{foreign}'"));
    yard.call("unruly::echo", json!({})).fails_with("no sandbox passed its self-test");
}
