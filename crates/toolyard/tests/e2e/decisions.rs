//! The decision log, and the router that learns from it.

use std::process::Command;

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, calls, says};
use crate::server::column;
use crate::yard::{TestYard, eventually, provided};

fn routes(respond: bool, tools: &[&str]) -> Value {
    says(&format!("```json\n{}\n```", json!({"reason": "Because.", "respond": respond, "tools": tools})))
}

#[test]
fn a_router_picks_tools_is_corrected_and_gets_rated_examples() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.shell("agent create picky --tool kit --router groq:llama-3.1-8b-instant").ok();
    mock.script([
        says("Sure!"),
        routes(true, &["invented"]),
        routes(true, &["kit--shout"]),
        calls("shout", json!({"text": "a"})),
        says("Done"),
    ]);
    yard.shell("agent ask --agent picky Shout").ok();
    let requests = mock.requests();
    assert!(
        requests[2]["model"] == "llama-3.1-8b-instant" && requests[2].to_string().contains("there is no tool invented")
    );
    assert_eq!(column(&requests[3]["tools"], "name"), ["kit--shout"]);
    let log = yard.shell("agent decisions picky --json").json();
    assert_eq!(column(&log, "decisionType"), ["RESPOND", "CALL_TOOL", "ROUTE"]);
    assert_eq!(
        (&log[2]["reasoning"], &log[1]["context"]["tool"], &log[1]["context"]["message"]),
        (&json!("Because."), &json!("kit::shout"), &json!("Shout"))
    );
    yard.shell(&format!("agent rate {} bad --note Whisper", log[2]["id"].as_str().unwrap())).ok();

    let server = yard.serve();
    let client = server.with_key(&yard.shell("key create --scope run,usage").line());
    mock.script([routes(false, &[])]);
    let ignored =
        client.ask("POST /api/conversations", json!({"agent": "picky", "message": "lol", "mayIgnore": true})).ok();
    assert!(ignored["ignored"] == true && mock.last_request().to_string().contains("Whisper"));
    let exported = String::from_utf8(client.get("/api/decisions/export").bytes).unwrap();
    assert_eq!((exported.lines().count(), &exported), (4, &yard.shell("agent decisions --jsonl").ok().stdout));
    assert!(exported.lines().next().unwrap().contains("IGNORE"));
    mock.script([json!({"text": "{}", "repeats": true})]);
    yard.shell("agent ask --agent picky Shout").fails_with("no usable answer in 3 tries");
}

/// Returns what the database said, if it refused.
fn try_sql(yard: &TestYard, statement: &str) -> String {
    let url = yard
        .command(&[])
        .get_envs()
        .find(|(name, _)| *name == "TOOLYARD_DATABASE_URL")
        .and_then(|(_, url)| url.map(ToOwned::to_owned));
    let output = match url {
        Some(url) => {
            let initdb = std::path::Path::new(&provided("TOOLYARD_TEST_POSTGRES_PROGRAMS"))
                .join("initdb")
                .canonicalize()
                .unwrap();
            Command::new(initdb.with_file_name("psql")).arg(url).args(["-qc", statement]).output()
        }
        None => {
            let script =
                "new (require('node:sqlite').DatabaseSync)(process.argv[1], { timeout: 9000 }).exec(process.argv[2])";
            Command::new(crate::yard::node())
                .args(["-e", script])
                .arg(yard.path("home/toolyard.db"))
                .arg(statement)
                .output()
        }
    };
    String::from_utf8(output.unwrap().stderr).unwrap()
}

#[test]
fn entries_leave_only_by_archiving_or_erasing() {
    let replace = "INSERT OR REPLACE INTO decisions SELECT * FROM decisions";
    for (yard, own_way) in [(TestYard::new(), replace), (TestYard::new().on_postgres(), "TRUNCATE decisions CASCADE")] {
        let mock = ModelMock::start();
        let yard = yard.with_models(&mock).with("models.share_keys = true");
        mock.script([json!({"text": "Hello", "repeats": true})]);
        let server = yard.serve();
        let other = server.user(&yard, "other").laptop();
        [&yard, &other].iter().for_each(|yard| _ = yard.shell("agent ask private-words").ok());
        for statement in ["UPDATE decisions SET reasoning = 'x'", "DELETE FROM decisions", own_way] {
            assert!(try_sql(&yard, statement).contains("append-only"), "{statement}");
        }
        other.shell("agent erase owner").fails_with("only an admin");
        yard.shell("user remove other").ok();
        assert_eq!(yard.shell("agent decisions --json").json().as_array().unwrap().len(), 1);

        let (yard, archive) = (yard.with("decisions.keep = '1ms'"), |yard: &TestYard| {
            std::fs::read_dir(yard.path("home/decisions")).unwrap().count()
        });
        let _archiving = yard.serve();
        eventually("it is archived", || yard.shell("agent decisions --json").json() == json!([]));
        let found =
            || Command::new("grep").args(["-rl", "private-words"]).arg(yard.path("home")).output().unwrap().stdout;
        assert!(archive(&yard) == 1 && String::from_utf8(found()).unwrap().contains(".jsonl"));
        yard.shell("agent ask private-words").ok();
        yard.shell("agent erase owner").ok();
        assert_eq!(
            (archive(&yard), yard.shell("agent decisions --json").json(), yard.shell("agent history --json").json()),
            (0, json!([]), json!([]))
        );
        assert_eq!(String::from_utf8(found()).unwrap(), "");
    }
}
