//! Health, from probes and from real calls.

use serde_json::json;

use crate::server::column;
use crate::yard::{TestYard, eventually};

#[test]
fn probes_tell_working_from_unconfigured_broken_and_unknown() {
    let yard = TestYard::new();
    let declared = json!([
        {"name": "checked", "healthCheck": {"testParams": {"at": "{{timestamp}}"}}},
        {"name": "failsItsCheck", "healthCheck": {"testParams": {"at": "1"}}},
        {"name": "shy", "healthCheck": {"skipExecution": true}},
    ]);
    let takes_text = "inputSchema: { type: 'object', properties: { at: { type: 'string' } }, required: ['at'] }";
    let tools = [
        ("checked", format!("{takes_text}, execute: ({{ at }}) => BigInt(at)")),
        ("failsItsCheck", format!("{takes_text}, execute: () => {{ throw new Error('no good') }}")),
        ("online", "execute: () => fetch('https://a.test/')".into()),
        ("picky", format!("{takes_text}, execute: ({{ at }}) => JSON.parse(at)")),
        ("shy", "execute: () => process.abort()".into()),
    ];
    let tools: Vec<_> = tools.iter().map(|(name, tool)| (*name, tool.as_str())).collect();
    yard.run(&[
        "add",
        &yard.package(json!({"name": "mixed", "tpmjs": {"category": "ops", "tools": declared}}), &tools),
    ])
    .ok();
    let keyed =
        json!({"name": "keyed", "tpmjs": {"category": "ops", "env": [{"name": "API_KEY", "description": "d"}]}});
    yard.run(&["add", &yard.package(keyed, &[("get", "execute: () => 1")])]).ok();
    let thrower =
        yard.package(json!({"name": "thrower", "version": "1.0.0", "tpmjs": {"tools": [{"name": "get"}]}}), &[]);
    yard.write("thrower/index.js", "throw new Error('fails on import')");
    yard.run(&["add", &thrower]).fails_with("fails on import");

    let table = |line: &str| yard.shell(line).ok().stdout;
    insta::with_settings!({filters => vec![(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "[TIME]")]}, {
        insta::allow_duplicates! {
            for line in ["health", "health --check"] {
                insta::assert_snapshot!("health", table(line));
            }
        }
    });
    assert_eq!(table("health keyed").lines().count(), 2, "a history");
    assert_eq!(column(&yard.shell("search get -n 2 --json").json(), "health"), ["needs_config", "broken"]);
}

#[test]
fn a_real_call_marks_a_tool_working_and_never_broken() {
    let yard = TestYard::new();
    let picky = "inputSchema: { type: 'object', properties: { at: { type: 'string' } }, required: ['at'] }, execute: ({ at }) => JSON.parse(at)";
    yard.run(&["add", &yard.package(json!({"name": "picky"}), &[("parse", picky)])]).ok();
    let server = yard.serve();
    let admin = server.with_key(&yard.shell("key create --scope run,search,admin").line());
    let health = || admin.get("/api/tools/picky/parse").data()["health"].take();
    for (at, expected) in [("{", "unknown"), ("1", "working"), ("{", "working")] {
        (0..5).for_each(|_| drop(admin.call("picky::parse", json!({"at": at}))));
        assert_eq!(health(), expected);
    }
    assert!(
        column(&admin.get("/api/jobs").data(), "id").iter().any(|id| id.starts_with("health/")),
        "a probe is queued"
    );
    eventually("the day's snapshot is taken", || admin.get("/api/stats/snapshots").data()[0]["tools"] == 1);
}
