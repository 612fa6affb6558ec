//! Publishing, versions, pins and updates, from a colleague's machine.

use serde_json::json;

use crate::installing::{publish, yard_with_registry};
use crate::server::PASSWORD;
use crate::yard::TestYard;

#[test]
fn a_publish_never_changes_what_is_pinned_or_granted() {
    let (yard, laptop) = (TestYard::new(), TestYard::new());
    let server = yard.serve();
    server.user(&yard, "author");
    laptop.run_with_stdin(&["login", &server.url, "--email", "author"], PASSWORD).ok();
    let release = |laptop: &TestYard, version: &str, schema: &str| {
        let tool = format!("inputSchema: {{ type: 'object', {schema} }}, execute: () => '{version}'");
        laptop
            .run(&[
                "publish",
                &laptop.package(
                    json!({"name": "greeter", "version": version, "keywords": ["tpmjs"]}),
                    &[("greet", &tool)],
                ),
            ])
            .transcript()
    };
    let mut transcript = release(&laptop, "1.0.0", "properties: { name: { type: 'string' } }");
    let laptop = laptop.env("TOOLYARD_URL", &server.url);
    for line in ["collection create set", "collection add set greeter", "grant greeter --env MOOD=glad"] {
        laptop.shell(line).ok();
    }
    transcript += &release(&laptop, "1.0.0", "");
    transcript += &release(&laptop, "1.1.0", "properties: { name: { type: 'string' }, loud: { type: 'boolean' } }");
    transcript += &release(
        &laptop,
        "2.0.0",
        "properties: { name: { type: 'string' }, loud: { type: 'boolean' } }, required: ['name']",
    );
    transcript += &release(&laptop, "3.0.0", "properties: 5");
    for line in [
        "run greeter::greet",
        "run greeter::greet --collection set",
        "run greeter@^1.1::greet",
        "outdated",
        "update greeter@^1",
        "run greeter::greet --collection set",
        "collection create late",
        "collection add late greeter@1.0.0",
        "run greeter::greet --collection late",
        "update greeter --collection set",
        r#"run greeter::greet {"name":"a"} --collection set"#,
        "revoke greeter",
        r#"run greeter::greet {"name":"a"}"#,
        "withdraw greeter@2.0.0",
        r#"run greeter@2.0.0::greet {"name":"a"}"#,
        "run greeter::greet",
        "remove greeter",
        "add ./greeter",
    ] {
        let output = laptop.shell(line);
        // A new collection's id differs each time.
        transcript += &if line.contains("create") { String::new() } else { output.transcript() };
    }
    transcript += &(release(&laptop, "2.0.0", "") + &release(&laptop, "1.0.0+b", ""));
    insta::assert_snapshot!(transcript);
    assert_eq!(yard.shell("list --json").json(), json!([]), "it is private");
}

#[test]
fn outdated_asks_npm_and_update_keeps_the_grants() {
    let (yard, npm) = yard_with_registry();
    publish(&npm, json!({"name": "counter", "version": "1.0.0"}), &[]);
    yard.shell("grant counter --host a.test").ok();
    assert_eq!(yard.shell("outdated --json").json(), json!([]));
    publish(&npm, json!({"name": "counter", "version": "1.1.0"}), &[]);
    assert_eq!(yard.shell("outdated --json").json()[0]["to"], "1.1.0");
    assert_eq!(yard.call("counter::get", json!({})).json(), "1.0.0");
    yard.shell(yard.call("counter@1.1.0::get", json!({})).fails_with("the version that you accepted").advice()).ok();
    assert_eq!(yard.call("counter::get", json!({})).json(), "1.1.0");
    assert_eq!(yard.shell("grant --json").json()[0]["hosts"], json!(["a.test"]));
}
