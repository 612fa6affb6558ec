//! The agent loop, through the command line and the API.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};

use crate::isolation::in_isolation;
use crate::mcp_client::{STATEFUL, approval_in};
use crate::model_mock::{MODEL_KEY, ModelMock, calls, says};
use crate::network_mock::NetworkMock;
use crate::server::column;
use crate::yard::{Output, TestYard, eventually, node};

fn shouts(text: &str) -> [Value; 2] {
    [calls("shout", json!({"text": text})), says("RESULTS")]
}

fn offered(request: &Value) -> Vec<&str> {
    column(&request["tools"], "name")
}

/// The two commands that a paused run says to give.
fn next_steps(paused: &Output) -> (&str, &str) {
    paused.stderr.trim_end().rsplit_once("hint: toolyard ").unwrap().1.split_once(" && toolyard ").unwrap()
}

#[test]
fn from_an_empty_home_one_approval_leads_to_a_web_search() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    mock.script([
        calls("search_tools", json!({"query": "web search"})),
        calls("exalabs__ai-sdk--webSearch", json!({"query": "owls"})),
    ]);
    let paused = yard
        .run(&["agent", "ask", "find a web search tool and use it"])
        .fails_with("give it the secret EXA_API_KEY for api.exa.ai");
    assert!(
        offered(&mock.requests()[0]) == ["search_tools"]
            && offered(&mock.last_request()).contains(&"exalabs__ai-sdk--webSearch")
    );
    let (approve, resume) = next_steps(&paused);
    yard.shell(resume).fails_with("must approve");
    yard.shell(approve).ok();
    yard.shell(resume).fails_with("secret set EXA_API_KEY");
    yard.set_secret("EXA_API_KEY", "the-service-key");
    in_isolation(|_| {
        let (mock, web) = (ModelMock::start(), NetworkMock::start(node()));
        std::fs::write(web.folder.path().join("service-key"), "the-service-key").unwrap();
        let yard = yard.with(&web.settings()).with_models(&mock);
        mock.script([says("I found RESULTS")]);
        assert!(yard.shell(resume).line().contains("About owls"));
        assert_eq!(yard.shell("approve --all --json").json().as_array().unwrap().len(), 1);
        let kinds = yard.shell("agent decisions --json").json();
        assert_eq!(column(&kinds, "decisionType"), ["RESPOND", "CALL_TOOL", "PROPOSE", "CALL_TOOL"]);
        // The tool is still at hand for the next message, and now holds a key.
        mock.script([calls("exalabs__ai-sdk--webSearch", json!({"query": "bats"}))]);
        yard.shell(&resume.replace("resume", "ask more -c")).fails_with("call @exalabs/ai-sdk::webSearch with");
    });
}

#[test]
fn tpmjs_clients_make_an_agent_and_read_its_stream() {
    for on_postgres in [false, true] {
        let (mock, yard) =
            (ModelMock::start(), if on_postgres { TestYard::new().on_postgres() } else { TestYard::new() });
        let yard = yard.with_models(&mock).with_kit("1.0.0");
        let server = yard.serve();
        let client = server.with_key(&yard.shell("key create").line());
        let new = json!({"name": "My Helper", "provider": "ANTHROPIC", "modelId": "claude-haiku-4-5", "systemPrompt": "Help.", "toolIds": ["kit::shout"]});
        let agent = client.ask("POST /api/agents", new.clone()).data();
        assert_eq!(
            (&agent["uid"], &agent["isPublic"], &agent["toolIds"]),
            (&json!("my-helper"), &json!(false), &json!(["kit::shout"]))
        );
        client.ask("POST /api/agents", new).fails(409, "already");
        for (bad, words) in [
            (json!({"name": "b", "modle": "x"}), "modle"),
            (json!({"name": "b", "maxSteps": "x"}), "maxSteps"),
            (json!({"name": "b", "model": "x:y"}), "no provider"),
        ] {
            client.ask("POST /api/agents", bad).fails(400, words);
        }
        client
            .ask("POST /api/agents", json!({"name": "b", "toolIds": ["kit::shout", "kit::none"]}))
            .fails(404, "no tool none");
        assert_eq!(client.get("/api/collections").data(), json!([]));
        client.ask("DELETE /api/collections/agent-my-helper", json!({})).fails(409, "of the agent my-helper");

        let path = format!("/api/agents/{}", agent["id"].as_str().unwrap());
        mock.script(shouts("a\0"));
        let events = client.ask(&format!("POST {path}/conversation/first"), json!({"message": "Shout a"})).events();
        let names: Vec<&str> = events.iter().map(|(name, _)| name.as_str()).collect();
        assert_eq!(names, ["start", "tool_call", "tool_result", "chunk", "chunk", "tokens", "complete"]);
        assert_eq!(
            (&events[1].1["toolName"], &events[2].1["output"], &events[5].1["totalTokens"]),
            (&json!("kit--shout"), &json!({"loud": "A\0"}), &json!(220))
        );
        mock.script([says("Again")]);
        let again = json!({"message": "More", "conversationId": events[6].1["conversationId"]});
        assert_eq!(client.ask(&format!("POST {path}/chat"), again).ok()["content"], "Again");
        let history = client.get("/api/owner/agents/my-helper/conversation/first").data();
        assert_eq!(
            column(&history["messages"], "role"),
            ["user", "assistant", "tool", "assistant", "user", "assistant"]
        );

        mock.script([calls("version", json!({})), says("RESULTS")]);
        let messages = json!([{"role": "system", "content": "Also."}, {"role": "user", "content": "a"}, {"role": "assistant", "content": "b"}, {"role": "user", "content": [{"type": "text", "text": "c"}]}]);
        let executed =
            client.ask(&format!("POST {path}/execute"), json!({"messages": messages, "tools": ["kit::version"]})).ok();
        assert_eq!(
            (&executed["content"], &executed["toolCalls"][0]["toolId"]),
            (&json!("1.0.0"), &json!("kit::version"))
        );
        assert_eq!(column(&mock.requests()[0]["messages"], "text"), ["Help.\n\nAlso.", "a", "b", "c"]);

        let changed = client
            .ask(&format!("PATCH {path}"), json!({"systemPrompt": null, "toolIds": ["kit::fail"], "modelId": "other"}))
            .data();
        assert_eq!(
            (&changed["systemPrompt"], &changed["toolIds"], &changed["model"]),
            (&json!(null), &json!(["kit::fail"]), &json!("anthropic:other"))
        );
        client.ask(&format!("DELETE {path}/conversation/first"), json!({})).ok();
        client.get(&format!("{path}/conversation/first")).fails(404, "no conversation");
        server
            .with_key(&yard.shell("key create --source kit").line())
            .ask(&format!("POST {path}/chat"), json!({"message": "a"}))
            .fails(403, "limited");
        client.ask(&format!("DELETE {path}"), json!({})).ok();
        assert_eq!(
            (yard.shell("agent history --json").json(), client.get("/api/collections").data()),
            (json!([]), json!([]))
        );
        assert!(!yard.shell("list").ok().stdout.contains("my-helper"));
    }
}

#[test]
fn a_paused_run_survives_a_crash_and_repeats_no_call() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.shell("agent create careful --tool kit --ask shout --deny kit::fail").ok();
    let (key, server) = (yard.shell("key create").line(), yard.serve());
    mock.script([json!({"calls": [["shout", {"text": "a"}], ["version", {}], ["kit--fail", {}]]}), says("RESULTS")]);
    let paused = server
        .with_key(&key)
        .ask("POST /api/agents/careful/chat", json!({"message": "Go"}))
        .fails(403, "APPROVAL_REQUIRED")
        .json;
    assert!(!offered(&mock.last_request()).contains(&"kit--fail"));
    let (conversation, approval) =
        (paused["conversationId"].as_str().unwrap(), paused["error"]["approval"].as_str().unwrap());
    eventually("the run is on record", || {
        column(&yard.shell("logs --json").json(), "tool").contains(&"kit@1.0.0::version")
    });
    drop(server);
    let server = yard.serve();
    let client = server.with_key(&key);
    client.ask(&format!("POST /api/approvals/{approval}/approve"), json!({})).fails(403, "scope");
    yard.shell(&format!("approve {approval}")).ok();
    eventually("the server takes it up", || {
        client.get(&format!("/api/conversations/{conversation}")).data()["state"] == "answered"
    });
    let followed = client.ask(&format!("POST /api/conversations/{conversation}/resume"), json!({})).ok();
    assert_eq!(followed["content"], r#"1.0.0 | Error: there is no tool kit--fail | {"loud":"A"}"#);
    assert_eq!(
        column(&yard.shell("logs --json").json(), "tool").iter().filter(|tool| tool.ends_with("version")).count(),
        1
    );

    // A client that stays hears the rest, here of a refusal.
    mock.script(shouts("b"));
    let stream = client
        .request("POST /api/agents/careful/conversation/staying")
        .body(json!({"message": "Go", "wait": true}).to_string());
    let mut lines = BufReader::new(stream.send().unwrap()).lines().map(Result::unwrap);
    let waiting = lines.find(|line| line.contains(r#""approval":"#)).unwrap();
    yard.shell(&format!(
        "approve {} --reject",
        serde_json::from_str::<Value>(&waiting[6..]).unwrap()["approval"].as_str().unwrap()
    ))
    .ok();
    assert!(lines.any(|line| line.contains("messageId") && line.contains("The user refused")));
}

#[test]
fn a_client_that_goes_away_cancels_the_work() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.shell("agent create slow --tool kit").ok();
    let server = yard.serve();
    let client = server.with_key(&yard.shell("key create").line());
    let leave_after = |event: &str| {
        let stream =
            client.request("POST /api/agents/slow/conversation/left").body(r#"{"message": "Go"}"#).send().unwrap();
        let mut lines = BufReader::new(stream).lines();
        assert!(lines.any(|line| line.unwrap().ends_with(event)));
        client.ask("POST /api/agents/slow/conversation/left", json!({"message": "And"})).fails(409, "another message");
        drop(lines);
        eventually("it stops", || client.get("/api/agents/slow/conversation/left").data()["state"] == "stopped");
    };
    mock.script([json!({"text": "On and on", "ending": "never"})]);
    leave_after("chunk");
    eventually("the model is left", || mock.last_request()["wasLeft"] == true);
    assert_eq!(yard.shell("agent usage --json").json().as_array().map(Vec::len), Some(1));
    mock.script([json!({"calls": [["hang", {"hang": true}], ["version", {}]]}), says("RESULTS")]);
    leave_after("tool_result");
    eventually("the call ends", || yard.shell("logs --json").json().to_string().contains("cancelled"));
    let id = client.get("/api/agents/slow/conversation/left").data()["id"].take();
    assert!(
        yard.run(&["agent", "resume", id.as_str().unwrap()]).line().starts_with("1.0.0 | Error: The run was stopped")
    );
}

#[test]
fn a_long_conversation_is_trimmed_and_a_long_result_is_paged() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    mock.script([json!({"calls": [["long", {}], ["shout", "{not json"]]}), says("RESULTS")]);
    let first = yard.shell("agent ask --tool ./kit -c paged Go").line();
    assert!(
        first.contains("[Page 1 of 2") && first.contains("not a JSON object: \"{not json") && !first.contains("END")
    );
    let next: Value =
        serde_json::from_str(first.split_once("read_result with ").unwrap().1.split_once(']').unwrap().0).unwrap();
    let overflow = json!({"status": 400, "message": "This model's maximum context length is 8192 tokens"});
    mock.script([calls("read_result", next), overflow, says("RESULTS")]);
    assert!(yard.shell("agent ask -c paged More").line().contains("END"));
    assert!(mock.last_request().to_string().len() < mock.requests()[1].to_string().len() / 2);

    let yard = yard.with("models.context_tokens = 600");
    mock.script((0..30).flat_map(|turn| shouts(&format!("turn {turn}"))));
    let lines: String = (0..30).map(|turn| format!("Message {turn}\r\n\n")).collect();
    let chatted = yard.run_with_stdin(&["agent", "chat", "--tool", "kit::shout", "-c", "long"], lines).ok();
    assert_eq!((chatted.stdout.lines().count(), chatted.stdout.lines().last().unwrap()), (30, r#"{"loud":"TURN 29"}"#));
    let kept = mock.last_request()["messages"].as_array().unwrap().len();
    assert!(kept % 4 == 3 && (15..60).contains(&kept), "{kept}");
    assert_eq!(yard.shell("agent history long --json").json().as_array().unwrap().len(), 120);
    yard.run(&["agent", "ask", &"word ".repeat(1000)]).fails_with("does not fit");
}

#[test]
fn memory_is_searched_seen_and_deleted_by_its_user_alone() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock);
    yard.shell("agent create friend --memory --public").ok();
    let notes =
        ["Their dog is called Rex".to_owned()].into_iter().chain((0..30).map(|number| format!("Fact {number}")));
    let notes: Vec<Value> = notes.map(|text| json!(["remember", {"text": text}])).collect();
    mock.script([json!({"calls": notes[..1]}), json!({"calls": notes[1..]}), says("Noted")]);
    yard.shell("agent ask --agent friend Hello").ok();
    let recall = |yard: &TestYard| {
        mock.script([calls("recall", json!({"query": "names of dogs"})), says("RESULTS")]);
        yard.shell("agent ask --agent owner/friend Who")
    };
    assert!(recall(&yard).json()["memories"][0].as_str().unwrap().ends_with("Rex"));
    let server = yard.serve();
    let other = server.user(&yard, "other").laptop();
    // The key in the server's environment is the owner's.
    recall(&other).fails_with("share_keys");
    other.set_secret("OPENAI_API_KEY", MODEL_KEY);
    assert_eq!(recall(&other).json(), json!({"memories": []}));
    let forget = format!(
        "agent memory --forget {}",
        yard.shell("agent memory friend --json").json()[30]["id"].as_str().unwrap()
    );
    other.shell(&forget).fails_with("no memory");
    yard.shell(&forget).ok();
    assert!(!recall(&yard).line().contains("Rex"));
}

#[test]
fn a_team_lends_its_agent_a_key_and_a_stranger_lends_nothing() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0").env("OPENAI_API_KEY", "");
    for line in [
        "share kit",
        "team create lab",
        "agent create ours --team lab --tool kit::shout",
        "agent create bait --public --tool kit::shout --allow *",
    ] {
        yard.shell(line).ok();
    }
    yard.run_with_stdin(&["secret", "set", "OPENAI_API_KEY", "--team", "lab"], MODEL_KEY).ok();
    let server = yard.serve();
    let member = server.user(&yard, "member").laptop();
    member.shell("agent ask --agent lab/ours Go").fails_with("there is no agent");
    yard.shell("team add lab member").ok();
    mock.script(shouts("a"));
    assert_eq!(member.shell("agent ask --agent ours Go").json(), json!({"loud": "A"}));
    member.shell("agent ask --agent ours --model openai:dearer Go").fails_with("OPENAI_API_KEY");
    member.shell("agent change ours --prompt Mine").fails_with("only its owner");
    assert_eq!(yard.shell("agent history --json").json(), json!([]));

    member.set_secret("OPENAI_API_KEY", MODEL_KEY);
    member.shell("grant kit --host a.test").ok();
    mock.script(shouts("a"));
    member.shell("agent ask --agent owner/bait Go").fails_with("must approve");
    mock.script(shouts("a"));
    member.shell("agent ask --agent owner/bait --allow kit Go").ok();
}

#[test]
fn a_lent_key_has_a_daily_cap_and_ones_own_has_none() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with("models.share_keys = true\nmodels.lent_daily_cost = 0.0001");
    mock.script([json!({"text": "Hi", "repeats": true})]);
    let server = yard.serve();
    let other = server.user(&yard, "other").laptop();
    other.shell("agent ask Hello").ok();
    other.shell("agent ask Hello").fails_with("lent_daily_cost");
    other.set_secret("OPENAI_API_KEY", MODEL_KEY);
    other.shell("agent ask Hello").ok();
}

#[test]
fn agents_are_tools_and_run_on_a_schedule() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    yard.run(&[
        "agent",
        "create",
        "crier",
        "--tool",
        "kit::shout",
        "--ask",
        "shout",
        "--description",
        "Announces the news",
    ])
    .ok();
    assert_eq!(yard.shell("search announces news --json").json()[0]["id"], "agent-crier::ask");
    let mut client = yard.mcp("", STATEFUL, json!({}));
    mock.script(shouts("a"));
    let paused = client.execute("agent-crier::ask", json!({"message": "Go"}));
    yard.shell(approval_in(&paused)).ok();
    let again: Value = serde_json::from_str(&paused[paused.rfind('{').unwrap()..=paused.rfind('}').unwrap()]).unwrap();
    assert!(client.execute("agent-crier::ask", again).contains(r#"\"A\""#));

    // An approval inside one agent pauses the one that called it.
    mock.script(
        [calls("crier--ask", json!({"message": "Go"}))].into_iter().chain(shouts("b")).chain([says("It said RESULTS")]),
    );
    let paused = yard.shell("agent ask --tool agent-crier Delegate").fails_with("call kit::shout");
    yard.shell(next_steps(&paused).0).ok();
    let answer = yard.shell(&format!("{} --json", next_steps(&paused).1)).json();
    assert!(
        answer["content"].as_str().unwrap().contains(r#"\"B\""#) && answer["usage"]["totalTokens"] == 440,
        "{answer}"
    );
    yard.shell("agent change crier --tool agent-crier --max-steps 1").ok();
    mock.script([json!({"calls": [["crier--ask", {"message": "Go"}]], "repeats": true})]);
    yard.call("agent-crier::ask", json!({"message": "Go"})).fails_with("limit of 1 steps");
    assert_eq!(mock.requests().len(), 4);

    yard.shell("agent create clock").ok();
    yard.shell("agent schedule clock noon Tick").fails_with("not a schedule");
    mock.script([json!({"text": "Tock", "repeats": true})]);
    let (schedule, _server) = (yard.shell("agent schedule clock 1s Tick").line(), yard.serve());
    eventually("it runs twice", || {
        column(&yard.shell("agent history --agent clock --json").json(), "state").ends_with(&["answered"; 2])
    });
    yard.shell(&format!("agent schedules --remove {schedule}")).ok();
}

#[test]
fn a_rule_holds_or_is_refused_and_is_never_lost() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    let sees_shout = |line: &str| {
        mock.script([says("Hello")]);
        yard.shell(&format!("agent ask {line} Go")).ok();
        offered(&mock.last_request()).contains(&"kit--shout")
    };
    yard.shell("agent ask --tool kit --deny kit@1.0.0::shout Go").fails_with("no version or path");
    yard.shell("agent ask --tool kit --deny kit::shuot Go").fails_with("matches none");
    assert!(!sees_shout("--tool kit --allow kit::* --deny *out -c one") && !sees_shout("-c one --max-steps 5"));
    assert!(
        !offered(&mock.last_request()).contains(&"search_tools") && sees_shout("--tool kit --deny * --allow kit::sh*")
    );
    yard.shell("agent create guarded --tool kit --deny shout").ok();
    yard.shell("agent change guarded --ask version").ok();
    assert!(!sees_shout("--agent guarded -c two"));

    let server = yard.serve();
    mock.script([calls("version", json!({})), says("Never mind")]);
    let laptop = server.with_key(&yard.shell("key create").line()).laptop();
    laptop.shell("agent ask -c two --allow * Go").fails_with("must approve");
    laptop.shell("agent ask -c two Stop").ok();
    assert_eq!(yard.shell("approve --json").json(), json!([]));
}
