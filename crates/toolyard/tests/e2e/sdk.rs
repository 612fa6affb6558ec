//! The TypeScript client, installed from a server outside the checkout, with the real `ai` package.

use std::process::Command;

use serde_json::{Value, json};

use crate::model_mock::{MODEL_KEY, ModelMock, calls, says};
use crate::yard::{TestYard, fixture, node, provided};

#[test]
fn it_installs_from_the_server_type_checks_and_works_with_stream_text() {
    let (mock, yard) = (ModelMock::start(), TestYard::new());
    for line in
        [&format!("add {}", fixture("tools/slug")), "collection create box", "collection add box toolyard-fixture-slug"]
    {
        yard.shell(line).ok();
    }
    let (server, peers) = (yard.serve(), format!("{}/node_modules", provided("TOOLYARD_TEST_PEERS")));
    yard.write("app/package.json", "{}");
    yard.write("app/main.mts", std::fs::read(fixture("sdk-user.mts")).unwrap());
    std::os::unix::fs::symlink(&peers, yard.path("node_modules")).unwrap();
    let run = |command: &mut Command| {
        let output = command.current_dir(yard.path("app")).output().unwrap();
        assert!(
            output.status.success(),
            "{}{}",
            String::from_utf8_lossy(&output.stdout),
            String::from_utf8_lossy(&output.stderr)
        );
        output.stdout
    };
    let tarball = format!("{}/sdk/toolyard.tgz", server.url);
    run(Command::new("npm").args(["install", "--no-audit", "--no-update-notifier", "--noproxy=127.0.0.1", &tarball]));
    run(Command::new(format!("{peers}/.bin/tsc"))
        .args("--noEmit --strict --skipLibCheck --types node --module nodenext --target esnext main.mts".split(' ')));

    let slug = json!({"text": "C D"});
    let all_ways = json!({"calls": [["slugify", slug], ["--slugify", slug], ["executeTool", {"id": "toolyard-fixture-slug::slugify", "input": slug}], ["slugify", {}]]});
    mock.script([calls("searchTools", json!({"query": "slug"})), all_ways, says("RESULTS")]);
    let (key, models) = (yard.shell("key create").line(), format!("{}/openai/v1", mock.url));
    let env = [
        ("TOOLYARD_URL", server.url.as_str()),
        ("TOOLYARD_KEY", &key),
        ("OPENAI_BASE_URL", &models),
        ("OPENAI_API_KEY", MODEL_KEY),
    ];
    let printed: Value = serde_json::from_slice(&run(Command::new(node()).arg("main.mts").envs(env))).unwrap();
    assert_eq!(
        (&printed["id"], &printed["direct"], &printed["refusal"]),
        (&json!("toolyard-fixture-slug::slugify"), &json!("a-b"), &json!("INVALID_PARAMS"))
    );
    let text = printed["text"].as_str().unwrap();
    assert!(text.matches("c-d").count() == 3 && text.contains("is a required property"), "{text}");
    assert_eq!(mock.requests()[0]["tools"][0]["schema"]["required"], json!(["text"]));
}
