//! Apps that know nothing of each other, joined by the registry's tools.

use std::process::Command;

use serde_json::json;

use crate::model_mock::{ModelMock, calls, says};
use crate::server::column;
use crate::yard::{TestYard, fixture, node};

#[test]
fn a_chat_with_an_avatar_changes_the_world() {
    let models = ModelMock::start();
    let yard = TestYard::new().with_models(&models).with_world("daily_cost = 0");
    ["avatar", "world"].iter().for_each(|app| _ = yard.run(&["app", "enable", app]).ok());
    let (server, answer) = (yard.serve(), "The inn is built.");
    models.script([
        calls("search_tools", json!({"query": "walk in the world"})),
        calls("world--walk", json!({"x": -9, "y": 9})),
        calls("search_tools", json!({"query": "build a house in the world"})),
        calls("world--build", json!({"what": "house", "x": -9, "y": 11, "label": "Owl Inn"})),
        says(answer),
    ]);
    let mut script = Command::new(node());
    script.args([&fixture("browser/compose.mjs"), &server.sign_in_link, "Build me an inn.", answer]);
    assert!(script.status().unwrap().success());
    server.stop();
    assert!(column(&yard.shell("logs --json").json(), "tool").iter().any(|tool| tool.ends_with("build")));
    let seen = yard.call("world::look", json!({})).json().to_string();
    assert!(seen.contains("Owl Inn"), "{seen}");
}
