//! Storing secrets, and keeping them out of everything else.

use std::fs;

use serde_json::json;

use crate::egress::KEY;
use crate::yard::{TestYard, fixture};

/// A yard whose tool is handed the real value of FOO.
fn with_raw_key() -> TestYard {
    let yard = TestYard::new().adding("caller");
    yard.set_secret("FOO", KEY);
    yard.shell("grant caller --secret FOO --host a.test --raw").ok();
    yard
}

fn held_value(yard: &TestYard) -> String {
    yard.call("caller::blurt", json!({"fail": false})).json()["reversed"].as_str().unwrap().chars().rev().collect()
}

#[test]
fn a_value_that_is_printed_thrown_and_returned_shows_nowhere() {
    let yard = with_raw_key().env("TOOLYARD_LOG", "trace");
    let mut outputs = Vec::new();
    for is_raw in [true, false] {
        assert_eq!(held_value(&yard) == KEY, is_raw);
        outputs.push(yard.call("caller::blurt", json!({"fail": false, "pasted": KEY})).ok());
        outputs.push(
            yard.call("caller::blurt", json!({"fail": true}))
                .fails_with("thrown [secret FOO]")
                .fails_with("printed [secret FOO]"),
        );
        outputs.push(yard.shell("revoke caller --secret FOO --raw").ok());
    }
    outputs.extend(["logs --json", "secret list", "grant --json"].map(|line| yard.shell(line).ok()));
    outputs.push(yard.run(&["secret", "set", "FOO", KEY]).fails_with("shell history"));
    for output in outputs {
        assert!(!output.stdout.contains("canary") && !output.stderr.contains("canary"), "{output:?}");
    }
    let files = ["home", "home/index"].into_iter().flat_map(|folder| fs::read_dir(yard.path(folder)).unwrap());
    for file in files.map(|entry| entry.unwrap().path()).filter(|file| *file != yard.path("home/index")) {
        assert!(!String::from_utf8_lossy(&fs::read(&file).unwrap()).contains("canary"), "{file:?}");
    }
}

#[test]
fn a_missing_secret_stops_the_call_and_its_hint_is_enough() {
    let yard = TestYard::new();
    yard.run(&["add", &fixture("shapes/keys")]).ok();
    let id = yard
        .shell("list --json")
        .json()
        .as_array()
        .unwrap()
        .iter()
        .find(|tool| tool["name"] == "fromEnv")
        .unwrap()["id"]
        .clone();
    let (source, _) = id.as_str().unwrap().split_once("::").unwrap();
    let call = || yard.call(id.as_str().unwrap(), json!({}));
    call()
        .fails_with("fromEnv needs FIXTURE_SEARCH_KEY\nhint: toolyard secret set FIXTURE_SEARCH_KEY && toolyard grant");
    yard.set_secret("FIXTURE_SEARCH_KEY", KEY);
    yard.shell(&format!("grant {source} --secret FIXTURE_SEARCH_KEY --host a.test")).ok();
    call().ok();
    yard.shell("secret remove FIXTURE_SEARCH_KEY").ok();
    assert_eq!(call().advice(), "secret set FIXTURE_SEARCH_KEY");
}

#[test]
fn the_key_can_be_rotated_and_its_loss_is_explained() {
    let yard = with_raw_key();
    let key_file = yard.path("home/secret.key");
    let old_key = fs::read_to_string(&key_file).unwrap();
    yard.shell("secret rotate").ok();
    assert_eq!(held_value(&yard), KEY);
    let new_key = fs::read_to_string(&key_file).unwrap();

    fs::write(&key_file, old_key).unwrap();
    yard.call("caller::blurt", json!({})).fails_with("is not the key that the secret FOO was stored with");
    fs::remove_file(&key_file).unwrap();
    yard.shell("doctor").fails_with("1 check failed");
    yard.run_with_stdin(&["secret", "set", "BAR"], "value").fails_with("secret.key is missing");
    assert_eq!(held_value(&yard.env("TOOLYARD_SECRET_KEY", &new_key)), KEY);
}

#[test]
fn an_import_stores_all_of_a_file_or_none() {
    let yard = with_raw_key();
    yard.write("bad.env", "FOO=new\nBAR=\"never closed\n");
    yard.shell("secret import bad.env").fails_with("line 2");
    assert_eq!(held_value(&yard), KEY);
    yard.write(".env", "\u{feff}# keys\r\nexport FOO = 'a #b' # why\r\n\r\nBLANK=\r\nBAR=2\r\n");
    assert_eq!(
        yard.shell("secret import .env").ok().stderr,
        "Skipped, as they are blank: BLANK\nStored BAR\nReplaced FOO\n"
    );
    assert_eq!(held_value(&yard), "a #b");

    // Plain settings come along with the keys, and must not eat the same words in results.
    yard.write(
        ".env",
        r#"NODE_ENV=production
FOO="\${x}${NODE_ENV}""#,
    );
    yard.shell("secret import .env").ok();
    assert_eq!(held_value(&yard), "${x}production");
    assert_eq!(
        yard.adding("unruly").call("unruly::echo", json!({"oil": "production"})).json(),
        json!({"oil": "production"})
    );
}
