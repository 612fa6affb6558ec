//! The everyday commands, and what they say when they are called wrongly.

use serde_json::json;

use crate::yard::{TestYard, fixture};

fn session(yard: &TestYard) -> String {
    let steps: &[&[&str]] = &[
        &["list"],
        &["add", &fixture("tools/slug")],
        &["list"],
        &["list", "--json"],
        &["show", "toolyard-fixture-slug::slugify"],
        &["run", "toolyard-fixture-slug::slugify", r#"{"text":"Hello, World"}"#],
        &["run", "toolyard-fixture-slug::slugify", r#"{"text":5}"#],
        &["run", "toolyard-fixture-slug::slugify", "{text:5}"],
        &["run", "toolyard-fixture-slug::slugfy"],
        &["run", "toolyard-fixture-slug"],
        &["show", "toolyard-fixture-slog"],
        &["logs", "toolyard-fixture-slug::slugify"],
        &["remove", "toolyard-fixture-slug"],
        &["remove", "toolyard-fixture-slug"],
        &["add", "./absent"],
    ];
    steps
        .iter()
        .map(|args| yard.run(args).transcript())
        .collect::<Vec<_>>()
        .join("\n")
        .replace(&fixture(""), "fixtures/")
}

#[test]
fn a_session_reads_the_same_on_both_databases() {
    let on_postgres = TestYard::new().with_own_cache().on_postgres();
    let filters = vec![(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", "[TIME]"), (r"[\d.]+ ms  [0-9a-f-]{36}", "[MS] [ID]")];
    insta::with_settings!({filters => filters}, {
        insta::allow_duplicates! {
            for yard in [TestYard::new().with_own_cache(), on_postgres] {
                insta::assert_snapshot!("session", session(&yard));
            }
        }
    });
}

#[test]
fn input_comes_from_standard_input_as_editors_save_it() {
    let yard = TestYard::new().adding("unruly");
    let json = "\u{feff}{\r\n  \"text\": \"żółw\"\r\n}\r\n";
    let utf16: Vec<u8> = json.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [json.as_bytes(), &utf16] {
        assert_eq!(yard.run_with_stdin(&["run", "unruly::echo", "-"], bytes).json(), json!({"text": "żółw"}));
    }
    let large = json!({"text": "é\n".repeat(2_000_000)});
    assert!(yard.run_with_stdin(&["run", "unruly::echo", "-"], large.to_string()).json() == large);
    yard.run_with_stdin(&["run", "unruly::echo", "-"], "[".repeat(100_000) + &"]".repeat(100_000))
        .fails_with("nesting limit");
}

#[test]
fn a_misspelt_setting_is_named() {
    let output = TestYard::new().with("limits.memroy = '1 GB'").run(&["list"]).fails_with("unknown field `memroy`");
    assert_eq!(output.code, 2);
}

#[test]
fn a_database_password_is_never_printed() {
    for url in ["postgres://user:hunter2@127.0.0.1:1/db", "postgres://user:hunter2@[bad/db"] {
        let output =
            TestYard::new().env("TOOLYARD_DATABASE_URL", url).run(&["list"]).fails_with("cannot open PostgreSQL");
        assert!(!output.stderr.contains("hunter2"), "{output:?}");
    }
}
