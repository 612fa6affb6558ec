//! Scenarios, as files and as stored records.

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, calls, says};
use crate::server::column;
use crate::yard::{TestYard, eventually};

const FILE: &str = "\u{feff}scenarios:\r
  - name: Shouts <loudly>\r
    tools: [../kit::shout, ../kit::fail]\r
    prompt: Shout a\r
    assertions:\r
      regex: [LOUD]\r
      notRegex: [42]\r
      calls: [{ tool: kit::shout, input: { text: a }, output: A, times: 1 }]\r
      notCalls: [fail]\r
    expectedSchema: { required: [loud] }\r
    evaluator: { prompt: It is loud. }\r
";

fn rules(verdict: &str) -> Value {
    says(&json!({"reason": "So it seems.", "verdict": verdict}).to_string())
}

#[test]
fn a_file_cannot_spend_grants_on_its_own_word() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.write("private/notes.txt", "mine");
    yard.shell("grant kit --dir private").ok();
    let run = |more: &str, options: &str| {
        yard.write("it.yaml", format!("tools: [kit]\nprompt: Shout a\nassertions: {{ calls: [shout] }}\n{more}"));
        mock.script([calls("shout", json!({"text": "a"})), says("Done")]);
        yard.shell(&format!("scenario run it.yaml{options}"))
    };
    assert!(run("", "").fails_with("did not pass").stdout.contains("--allow"));
    assert!(run("allow: ['*']", "").fails_with("did not pass").stdout.contains("cannot have `allow`"));
    run("", " --allow kit::shout").ok();
}

#[test]
fn a_recorded_file_replays_with_no_model_and_no_tools() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.write("scenarios/loud.yaml", FILE);
    let run = |text: &str, verdict: Value, options: &str| {
        mock.script([calls("shout", json!({"text": text})), says("RESULTS"), verdict]);
        yard.shell(&format!("scenario run {options}"))
    };
    let failed = run("b", rules("fail"), "--junit out/report.xml");
    insta::assert_snapshot!(failed.transcript());
    let xml = std::fs::read_to_string(yard.path("out/report.xml")).unwrap();
    assert!(
        xml.contains(r#"tests="1" failures="1" errors="0""#)
            && xml.contains("Shouts &#60;loudly&#62;")
            && xml.contains("<failure"),
        "{xml}"
    );
    // A judge that is down is no pass.
    assert!(run("a", json!({"status": 401}), "--record").fails_with("was not written").stdout.starts_with("error"));
    assert_eq!(run("a", rules("pass"), "--record").line(), "pass  Shouts <loudly>");
    assert_eq!(yard.shell("agent history --json").json(), json!([]));

    let elsewhere = TestYard::new().env("TOOLYARD_MODEL", "");
    elsewhere.write("scenarios/loud.yaml", FILE);
    elsewhere.shell("scenario run --replay").fails_with("loud.yaml --record");
    elsewhere
        .write("scenarios/loud.recording.json", std::fs::read(yard.path("scenarios/loud.recording.json")).unwrap());
    assert_eq!(
        elsewhere.shell("scenario run --replay --json").json()[0]["runs"][0]["toolCalls"][0]["result"],
        json!({"loud": "A"})
    );
    for (from, to, words) in [("[LOUD]", "[QUIET]", "regex: QUIET"), ("Shout a", "Shout b", "record it again")] {
        elsewhere.write("scenarios/loud.yaml", FILE.replace(from, to));
        assert!(elsewhere.shell("scenario run --replay").fails_with("did not pass").stdout.contains(words));
    }
    for (from, to, words) in [("notCalls", "notCals", "line 9"), ("[LOUD]", "['(']", "regular expression")] {
        elsewhere.write("scenarios/loud.yaml", FILE.replace(from, to));
        assert_eq!(elsewhere.shell("scenario run --replay").fails_with(words).code, 2);
    }
}

#[test]
fn the_majority_decides_and_a_conversation_becomes_a_scenario() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.write("flaky.json", json!({"prompt": "Say yes", "assertions": {"regex": ["yes"]}, "runs": 5}).to_string());
    mock.script(["yes", "no", "yes", "no", "YES"].map(says));
    assert_eq!(yard.shell("scenario run flaky.json").line(), "pass  Say yes (3 of 5 runs passed; flakiness 0.40)");
    mock.script(["yes", "no"].map(says));
    yard.shell("scenario run flaky.json --runs 2").fails_with("did not pass");

    let searches = [
        calls("search_tools", json!({"query": "capital letters"})),
        calls("shout", json!({"text": "a"})),
        says("It is: A"),
    ];
    mock.script([says("Hello")].into_iter().chain(searches.clone()));
    yard.run_with_stdin(&["agent", "chat", "-c", "talk"], "Hi\nShout a\n").ok();
    let saved = yard.shell("scenario save talk").ok().stdout;
    insta::assert_snapshot!(saved);
    yard.write("saved.yaml", saved);
    mock.script(searches.into_iter().chain([rules("pass")]));
    yard.shell("scenario run saved.yaml --record").ok();
    yard.shell("scenario run saved.yaml --replay").ok();
}

#[test]
fn a_stored_scenario_runs_again_on_a_new_version_and_moves_its_score() {
    for on_postgres in [false, true] {
        let (mock, yard) =
            (ModelMock::start(), if on_postgres { TestYard::new().on_postgres() } else { TestYard::new() });
        let yard = yard.with_models(&mock).with_kit("1.0.0");
        let collection = yard.shell("collection create box").line();
        yard.shell("collection add box kit::version").ok();
        let server = yard.serve();
        let client = server.with_key(&yard.shell("key create").line());
        let quality = || {
            client.get("/api/tools/search?q=kit::version").ok()["results"]["tools"][0]["qualityScore"].as_f64().unwrap()
        };
        let usual = quality();
        client
            .ask("POST /api/scenarios", json!({"collectionId": collection, "prompt": "Short"}))
            .fails(400, "10 characters");
        let new = json!({"collectionId": collection, "prompt": "Which version is it?", "tags": ["smoke"], "assertions": {"regex": ["^1"]}});
        let made = client.ask("POST /api/scenarios", new);
        assert_eq!(made.status, 201);
        let path = format!("/api/scenarios/{}", made.json["data"]["id"].as_str().unwrap());
        let script = [calls("version", json!({})), says("RESULTS"), rules("pass")];
        mock.script(script.clone());
        let run = client.ask(&format!("POST {path}/run"), json!({})).data();
        assert_eq!(
            (&run["success"], &run["evaluator"]["verdict"], &run["usage"]["totalTokens"]),
            (&json!(true), &json!("pass"), &json!(330))
        );
        assert_eq!(client.get("/api/scenarios?tags=smoke&sortBy=qualityScore").data()[0]["qualityScore"], 0.06);
        let scores = |change: f64| eventually("search has the score", || (quality() - usual - change).abs() < 1e-9);
        scores(0.1);

        mock.script(script);
        let yard = yard.with_kit("2.0.0");
        eventually("it runs again", || client.get(&path).data()["totalRuns"] == 2);
        let again = client.get(&format!("{path}/runs")).data()[0].take();
        assert_eq!((&again["status"], &again["tools"]), (&json!("fail"), &json!(["kit@2.0.0::version"])));
        scores(-0.1);
        server.user(&yard, "other").get(&path).fails(404, "no scenario");
        client.ask(&format!("DELETE {path}"), json!({})).ok();
        scores(0.0);

        let draft = |prompt: &str| json!({"name": "Draft", "prompt": prompt, "tools": ["kit::version"]});
        mock.script([says(&json!({"scenarios": [draft("Tell me the version"), draft("Tell me the version!"), draft("Is it out of date?")]}).to_string())]);
        yard.shell("scenario draft box").ok();
        assert_eq!(
            column(&client.get(&format!("/api/collections/{collection}/scenarios")).data(), "prompt"),
            ["Is it out of date?", "Tell me the version"]
        );
    }
}
