//! Tools that need no service.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::Services;
use crate::yard::TestYard;

#[test]
fn code_runs_in_the_sandbox() {
    let (services, yard) = Services::start();
    let run = |language: &str, code: &str| yard.call(&format!("bot-code::run{language}"), json!({"code": code}));
    let printed = |language, code: &str| run(language, code).json()["stdout"].take();
    assert_eq!(printed("JavaScript", "import p from 'node:path'; console.log(await p.extname('é.rs'))"), ".rs\n");
    assert_eq!(
        printed("Python", "import json, sqlite3; print(json.dumps(2 ** 70), 'é')"),
        "1180591620717411303424 é\n"
    );
    let note = yard.write("notes/one.txt", "private");
    let reads = [
        ("JavaScript", format!("console.log(require('fs').readFileSync({note:?}, 'utf8'))")),
        ("Python", format!("print(open({note:?}).read())")),
    ];
    let fetch = "console.log((await fetch('https://site.test/file')).status)";
    for (language, code) in reads.iter().chain([&("JavaScript", fetch.into())]) {
        let ran = run(language, code).json();
        assert!(ran["exitCode"] == 1 && ran["stderr"].as_str().unwrap().contains("Error"), "{ran}");
    }
    assert!(services.lines().is_empty());
    yard.shell("grant bot-code --dir notes --host site.test").ok();
    reads.iter().for_each(|(language, code)| assert_eq!(printed(language, code), "private\n"));
    assert_eq!(printed("JavaScript", fetch), "200\n");
    let yard = yard.with("limits.time = '1s'");
    yard.call("bot-code::runPython", json!({"code": "while True: pass"})).fails_with("time limit");
}

#[test]
fn a_tune_becomes_a_midi_file() {
    let yard = TestYard::new();
    let convert = |abc: &str| yard.call("bot-music::abcToMidi", json!({"abc": abc}));
    let made = convert("X:1\nL:1/4\nQ:1/4=60\nK:G\nF z c'/").json();
    // The header; a second to a quarter; F sharp for 480 ticks; a rest; a high C for 240; the end.
    let expected = b"MThd\0\0\0\x06\0\x01\0\x01\x01\xe0MTrk\0\0\0\x1e\0\xff\x51\x03\x0f\x42\x40\
        \0\x90\x42\x5a\x83\x60\x80\x42\x5a\x83\x60\x90\x54\x5a\x81\x70\x80\x54\x5a\0\xff\x2f\0";
    assert_eq!(made["file"], json!({"mediaType": "audio/midi", "data": BASE64_STANDARD.encode(expected)}));
    convert("K:C\nC\nD & E").fails_with("line 3 of the tune");
    convert("K:C\nz4").fails_with("no notes");
    convert("K:C\nZ65535 Z65535 Z65535 C").fails_with("too long");
}

#[test]
fn each_user_has_a_todo_list() {
    for yard in [TestYard::new(), TestYard::new().on_postgres()] {
        let list = |change| yard.call("bot-todo::todoList", change);
        list(json!({"add": ["Milk", "Tea", "Jam"]})).ok();
        list(json!({"done": [3], "remove": [9]})).fails_with("no item 9");
        list(json!({"ad": ["Salt"]})).fails_with("invalid input");
        list(json!({"done": [1], "remove": [2]})).ok();
        let items =
            json!([{"number": 1, "text": "Milk", "isDone": true}, {"number": 3, "text": "Jam", "isDone": false}]);
        assert_eq!(list(json!({})).json()["items"], items);
        let server = yard.serve();
        assert_eq!(server.user(&yard, "other").call("bot-todo::todoList", json!({})).result()["items"], json!([]));
    }
}
