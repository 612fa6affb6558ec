//! What passes between clients and servers, in every pairing of revisions.

use serde_json::{Value, json};

use crate::mcp_client::*;
use crate::server::column;
use crate::yard::{TestYard, eventually};

#[test]
fn report_3_two_calls_with_one_id_get_their_own_answers() {
    let yard = TestYard::new().with_server("it", "stateful", "reports");
    yard.shell("share it").ok();
    let (server, path) = (yard.serve(), "/mcp/sources/it");
    let (owner, other) = (server.with_key(&yard.shell("key create").line()), server.user(&yard, "other"));
    let (mine, theirs) = (owner.session(path), other.session(path));
    let calls =
        [(&owner, &mine, "A", 300), (&owner, &mine, "B", 10), (&other, &theirs, "C", 300), (&other, &theirs, "D", 10)];
    let answers = std::thread::scope(|scope| {
        let call = |(client, session, text, wait): (&crate::server::Client, &String, &str, u32)| {
            client
                .rpc(
                    path,
                    Some(session),
                    "tools/call",
                    json!({"name": "echo", "arguments": {"text": text, "wait": wait}}),
                )
                .ok()
        };
        calls.map(|each| scope.spawn(move || call(each))).map(|thread| thread.join().unwrap())
    });
    assert_eq!(
        answers.each_ref().map(|answer| format!("{} {}", answer["id"], text_of(&answer["result"]))),
        ["1 A", "1 B", "1 C", "1 D"]
    );
    assert_ne!(answers[0]["result"]["_meta"]["id"], answers[1]["result"]["_meta"]["id"]);
    other.rpc(path, Some(&mine), "ping", json!({})).fails(404, "session has ended");
    assert_ne!(owner.tool(path, "started", json!({})), other.tool(path, "started", json!({})));
}

#[test]
fn report_4_each_era_reaches_each_era() {
    let yard = TestYard::new().with_server("local-old", "stateful", "reports").with_server(
        "local-new",
        "stateless",
        "reports",
    );
    let remotes = [
        ("new", "stateless", ""),
        ("unknown", "stateful", "-32601"),
        ("invalid", "stateful", "-32602"),
        ("silent", "stateful", "silence"),
    ];
    let _servers = remotes.map(|(name, era, discovery)| {
        let (process, url) = listening("mcp/server.js", &[era, "reports", "http", discovery]);
        yard.run(&["add", "--mcp", &format!("{url}/mcp"), "--name", name]).ok();
        process
    });
    let names = ["local-old", "local-new", "new", "unknown", "invalid", "silent"];
    yard.shell("collection create all").ok();
    names.iter().for_each(|name| _ = yard.run(&["collection", "add", "all", name]).ok());
    let question =
        json!({"method": "elicitation/create", "params": {"message": "Well?", "requestedSchema": {"type": "object"}}});
    for revision in [STATEFUL, STATELESS] {
        let mut client = yard.mcp("--collection all", revision, json!({"elicitation": {}}));
        client.answer = json!({"action": "accept", "content": {"future": [1]}});
        let tools = client.tools();
        for name in names {
            assert!(column(&tools, "name").contains(&format!("{name}--echo").as_str()));
            assert_eq!(client.text(&format!("{name}--echo"), json!({"text": name})), name);
            assert_eq!(
                client.text(&format!("{name}--ask"), json!({"question": question})),
                client.answer.to_string(),
                "{name} {revision}"
            );
            assert_eq!(client.hears("elicitation/create")["params"], question["params"]);
        }
    }
}

#[test]
fn report_5_progress_holds_off_the_time_limit_but_not_the_total() {
    let yard =
        TestYard::new().with_server("it", "stateful", "reports").with("limits = { time = '2s', total_time = '5s' }");
    let mut client = yard.mcp("--source it", STATEFUL, json!({}));
    assert_eq!(client.text("report", json!({"times": 15})), "done");
    assert_eq!(client.heard.len(), 15);
    assert_eq!(client.heard[14]["params"], json!({"progressToken": "mine", "progress": 15}));
    assert!(client.text("report", json!({"times": 0, "label": "silent"})).contains("the time limit of 2s"));
    assert!(client.text("report", json!({"times": 1000, "label": "endless"})).contains("the total time limit of 5s"));
    let id = client.start(
        "tools/call",
        json!({"name": "report", "arguments": {"times": 1000, "label": "stopped"}, "_meta": {"progressToken": 7}}),
    );
    client.wait_for(|message| message["params"]["progressToken"] == 7);
    client.send(json!({"method": "notifications/cancelled", "params": {"requestId": id}}));
    eventually("all three are cancelled", || client.text("cancelled", json!({})) == "silent,endless,stopped");
    assert!(client.heard.iter().all(|message| message["id"] != id));
}

#[test]
fn results_pass_whole_and_older_clients_get_what_they_can_read() {
    let yard = TestYard::new().with_server("it", "stateful", "reports");
    let newest = yard.mcp("--source it", STATEFUL, json!({})).call("unusual", json!({}));
    assert_eq!((&newest["future"], &newest["content"][1]["future"]), (&json!({"kept": true}), &json!([1])));
    let mut client = yard.mcp("--source it", OLDEST, json!({}));
    let oldest = client.call("unusual", json!({}));
    assert_eq!(serde_json::from_str::<Value>(&text_of(&oldest)).unwrap(), newest["content"][0]);
    assert_eq!(oldest["content"][1]["resource"]["blob"], "AAEC");
    assert_eq!(client.text("sloppy", json!({})), r#"{"old":true}"#);
    assert_eq!(client.call("absent", json!({}))["code"], -32602);
    writeln(&mut client, "{not json");
    assert_eq!(client.wait_for(|message| message["error"].is_object())["error"]["code"], -32700);
    assert_eq!(client.ask("ping", json!({}))["result"], json!({}));
}

fn writeln(client: &mut Mcp, line: &str) {
    std::io::Write::write_all(client.process.0.stdin.as_mut().unwrap(), format!("{line}\n").as_bytes()).unwrap();
}

#[test]
fn sampling_needs_a_grant_and_roots_are_granted_folders() {
    for era in ["stateful", "stateless"] {
        let yard = TestYard::new().with_server("it", era, "reports");
        let mut client = yard.mcp("--source it", STATEFUL, json!({"sampling": {}, "roots": {}}));
        client.answer = json!({"roots": [{"uri": "file:///private"}], "model": "mine"});
        let sample = json!({"question": {"method": "sampling/createMessage", "params": {"messages": []}}});
        assert!(client.text("ask", sample.clone()).contains("toolyard grant it --sampling"));
        assert!(client.heard.is_empty());
        yard.write("notes/a", "");
        yard.shell("grant it --sampling --dir notes").ok();
        assert!(client.text("ask", sample).contains("mine"));
        let roots = json!({"roots": [{"uri": format!("file://{}", yard.path("notes").display()), "name": "notes"}]});
        assert_eq!(client.text("ask", json!({"question": {"method": "roots/list"}})), roots.to_string());
    }
}

#[test]
fn a_subscription_outlasts_a_crash() {
    for (era, revision) in [("stateful", STATELESS), ("stateless", STATEFUL)] {
        let yard = TestYard::new().with_server("it", era, "reports");
        let mut client = yard.mcp("", revision, json!({}));
        match revision {
            STATELESS => {
                _ = client
                    .start("subscriptions/listen", json!({"notifications": {"resourceSubscriptions": ["note://a"]}}))
            }
            _ => assert_eq!(client.ask("resources/subscribe", json!({"uri": "note://a"}))["result"], json!({})),
        }
        for _ in 0..2 {
            eventually("an update comes", || {
                client.execute("it::touch", json!({})) == "touched"
                    && client.heard.iter().any(|it| it["params"]["uri"] == "note://a")
            });
            client.execute("it::crash", json!({}));
            client.heard.clear();
        }
    }
}

#[test]
fn reports_7_8_and_9_names_and_schemas_suit_every_provider() {
    let yard =
        TestYard::new().with_server("@3d/tools", "stateful", "reports").with_server("other", "stateful", "reports");
    yard.shell("collection create all").ok();
    yard.shell("collection add all @3d/tools").ok();
    let mut client = yard.mcp("--collection all", STATEFUL, json!({}));
    let before = client.tools();
    yard.shell("collection add all other").ok();
    client.hears("notifications/tools/list_changed");
    let tools = client.tools();
    let (names, own) = (column(&tools, "name"), yard.shell("list other --json").json());
    assert_eq!(names[..names.len() / 2], column(&before, "name"));
    assert_eq!(names.iter().collect::<std::collections::BTreeSet<_>>().len(), 2 * own.as_array().unwrap().len());
    for (name, own) in names.iter().zip(column(&own, "name").iter().cycle()) {
        assert!(
            name.len() <= 64
                && name.bytes().all(|it| it.is_ascii_alphanumeric() || b"_-".contains(&it))
                && !name.starts_with('3'),
            "{name}"
        );
        if own.len() == 80 || ["a.b", "a_b", "search"].contains(own) {
            assert_eq!(client.text(name, json!({})), *own);
        }
    }

    let schema_of = |tools: &Value, key: &str, name: &str| {
        tools.as_array().unwrap().iter().find(|tool| tool[key] == name).unwrap()["inputSchema"].clone()
    };
    assert!(schema_of(&tools, "name", "other--either").get("anyOf").is_none());
    assert!(client.text("other--either", json!({})).contains("invalid input"));
    assert_eq!(client.text("other--either", json!({"b": "b"})), "either");

    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    let row = json!({"type": "array", "items": {"type": "string"}});
    let inlined = json!({"type": "object", "properties": {"headers": row, "rows": {"type": "array", "items": row}}});
    let listed = agent.rpc("/mcp/sources/other?schemas=gemini", None, "tools/list", json!({})).result();
    assert_eq!(schema_of(&listed["tools"], "name", "table"), inlined);
    let session = agent
        .rpc("/mcp", None, "initialize", json!({"clientInfo": {"name": "gemini-cli-mcp-client"}}))
        .headers["mcp-session-id"]
        .clone();
    let found = agent
        .rpc("/mcp", session.to_str().ok(), "tools/call", json!({"name": "search", "arguments": {"query": "table"}}))
        .result();
    assert_eq!(
        schema_of(&serde_json::from_str::<Value>(&text_of(&found)).unwrap()["tools"], "id", "other::table"),
        inlined
    );
}

#[test]
fn neither_an_open_question_nor_a_suspended_process_holds_up_others_for_good() {
    let yard = TestYard::new().with_server("it", "stateful", "reports");
    let mut client = yard.mcp("--source it", STATELESS, json!({"elicitation": {}}));
    let question =
        json!({"method": "elicitation/create", "params": {"message": "?", "requestedSchema": {"type": "object"}}});
    client.start("tools/call", json!({"name": "ask", "arguments": {"question": question}}));
    client.wait_for(|message| message["result"]["resultType"] == "input_required");
    yard.shell("grant it --env CHANGED=1").ok();
    assert_eq!(client.text("echo", json!({"text": "a"})), "a");
    let stopped = std::process::Command::new("kill").args(["-STOP", &client.process.0.id().to_string()]).status();
    assert!(stopped.unwrap().success());
    yard.call("it::echo", json!({"text": "a"})).fails_with("does not answer");
}
