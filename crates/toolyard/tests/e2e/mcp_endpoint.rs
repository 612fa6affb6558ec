//! The four tools of `/mcp`, the rules behind them, and TPMJS's addresses.

use serde_json::{Value, json};

use crate::mcp_client::*;
use crate::server::column;
use crate::yard::TestYard;

fn yard_with_tools() -> TestYard {
    let yard = TestYard::new();
    let tools = [
        ("double", "execute: ({ n }) => ({ n: 2 * n })"),
        ("erase", "execute: ({ name }) => `erased ${name}`"),
        ("steps", "async *execute() { yield 'one'; yield { two: 2 }; return 'three' }"),
        (
            "draw",
            "execute: () => ({ title: 'a', picture: { mediaType: 'image/png', data: 'AAEC' }, sound: 'data:audio/wav;base64,AAED' })",
        ),
    ];
    yard.run(&["add", &yard.package(json!({"name": "@tpmjs/kit", "version": "1.0.0"}), &tools)]).ok();
    yard
}

#[test]
fn a_model_finds_and_runs_an_npm_tool() {
    let yard = yard_with_tools();
    let mut client = yard.mcp("", STATEFUL, json!({}));
    let tools = client.tools();
    assert_eq!(column(&tools, "name"), ["search", "execute", "read_result", "run_script"]);
    assert!(tools[0]["description"].as_str().unwrap().ends_with("Installed: @tpmjs/kit."));
    let found: Value = serde_json::from_str(&client.text("search", json!({"query": "double"}))).unwrap();
    assert_eq!(
        (&found["tools"][0]["id"], &found["tools"][0]["inputSchema"]["type"]),
        (&json!("@tpmjs/kit::double"), &json!("object"))
    );
    assert_eq!(client.execute("@tpmjs/kit::double", json!(r#"{"n":2}"#)), r#"{"n":4}"#);
    assert!(client.execute("@tpmjs/kit::doubel", json!({})).contains("did you mean double?"));
    assert!(client.execute("./tpmjskit::double", json!({})).starts_with("Error: "));
    assert_eq!(client.execute("@tpmjs/kit::steps", json!({})), "three");
    let progress = [(); 2].map(|()| client.hears("notifications/progress")["params"].take());
    assert_eq!(
        progress,
        [
            json!({"message": "one", "progress": 1, "progressToken": "mine"}),
            json!({"message": r#"{"two":2}"#, "progress": 2, "progressToken": "mine"})
        ]
    );
    let drawn = client.call("execute", json!({"id": "@tpmjs/kit::draw"}));
    assert!(text_of(&drawn).contains(r#""title":"a""#) && !text_of(&drawn).contains("AAE"));
    assert_eq!(drawn["content"][1], json!({"type": "image", "mimeType": "image/png", "data": "AAEC"}));
    assert_eq!(drawn["content"][2], json!({"type": "audio", "mimeType": "audio/wav", "data": "AAED"}));
}

#[test]
fn rules_hold_for_every_caller_and_an_approval_is_for_one_call() {
    let yard = yard_with_tools();
    let (mut client, server) = (yard.mcp("", STATELESS, json!({})), yard.serve());
    for line in ["share @tpmjs/kit", "rule deny @tpmjs/kit", "rule allow @tpmjs/kit::d*", "rule ask @tpmjs/kit::erase"]
    {
        yard.shell(line).ok();
    }
    let other = server.user(&yard, "other");
    other.ask("PUT /api/rules", json!({"pattern": "@tpmjs/kit::steps", "permission": "allow"})).ok();
    other.call("@tpmjs/kit::steps", json!({})).fails(403, "a rule denies");
    yard.shell("run @tpmjs/kit::steps").fails_with("a rule denies");
    assert!(client.text("run_script", json!({"code": "await call('@tpmjs/kit::steps')"})).contains("a rule denies"));
    assert!(!client.text("search", json!({"query": "steps"})).contains("::steps"));
    assert_eq!(
        column(&yard.mcp("--source @tpmjs/kit", STATEFUL, json!({})).tools(), "name"),
        ["double", "draw", "erase"]
    );

    let waiting = client.execute("@tpmjs/kit::erase", json!({"name": "a"}));
    assert!(waiting.contains("A rule asks before this tool runs"), "{waiting}");
    assert!(yard.shell(approval_in(&waiting)).ok().stderr.contains(r#"call @tpmjs/kit::erase with {"name":"a"}"#));
    approval_in(&client.execute("@tpmjs/kit::erase", json!({"name": "b"})));
    assert_eq!(client.execute("@tpmjs/kit::erase", json!({"name": "a"})), "erased a");
    assert_ne!(approval_in(&client.execute("@tpmjs/kit::erase", json!({"name": "a"}))), approval_in(&waiting));
}

#[test]
fn a_script_calls_tools_and_can_do_nothing_else() {
    let yard = yard_with_tools().with_server("it", "stateful", "reports");
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (private, url) = (yard.write("private", "words"), format!("http://{}/", listener.local_addr().unwrap()));
    let mut client = yard.mcp("", STATEFUL, json!({}));
    let mut run = |code: &str| client.call("run_script", json!({"code": code}));
    let sum = run("const all = await Promise.all([...Array(40).keys()].map((n) => call('@tpmjs/kit::double', { n })));
        console.log('summing'); return [all.reduce((sum, { n }) => sum + n, 0), await call('it::echo', { text: '{\"a\":1}' })]");
    assert_eq!((text_of(&sum).as_str(), sum.to_string().contains("summing")), (r#"[1560,{"a":1}]"#, true));
    assert!(text_of(&run(&format!("return (await fetch({url:?})).status"))).contains("fetch failed"));
    assert!(
        text_of(&run(&format!("return process.mainModule.require('fs').readFileSync({private:?}, 'utf8')")))
            .contains("ENOENT")
    );
    assert!(text_of(&run("return (")).starts_with("Error: "));
    assert!(text_of(&run("process.exit()")).contains("ended before it returned"));
    listener.set_nonblocking(true).and_then(|()| listener.accept()).unwrap_err();
}

#[test]
fn report_6_a_huge_result_pages_and_an_endless_one_is_stopped() {
    let yard = TestYard::new().with_server("it", "stateful", "reports");
    let server = yard.serve();
    let [agent, other_key] = [(); 2].map(|()| server.with_key(&yard.shell("key create").line()));
    let original = text_of(&agent.tool("/mcp/sources/it", "huge", json!({})));
    let (mut page, mut whole) = (agent.tool("/mcp", "execute", json!({"id": "it::huge"})), String::new());
    loop {
        assert!(original.len() > 5_000_000 && text_of(&page).len() <= 40 * 1024);
        whole += &text_of(&page);
        let Some((_, next)) = page["content"][1]["text"].as_str().unwrap().split_once("call read_result with ") else {
            break;
        };
        let next: Value = serde_json::from_str(next.trim_end_matches(']')).unwrap();
        if next["page"] == 2 {
            [&other_key, &server.user(&yard, "other")]
                .iter()
                .for_each(|stranger| assert_eq!(stranger.tool("/mcp", "read_result", next.clone())["isError"], true));
        }
        page = agent.tool("/mcp", "read_result", next);
    }
    assert!(whole == original);
    assert!(
        text_of(&agent.tool("/mcp", "execute", json!({"id": "it::flood"}))).contains("the output size limit of 32")
    );
    assert_eq!(text_of(&agent.tool("/mcp/sources/it", "echo", json!({"text": "again"}))), "again");
    #[cfg(target_os = "linux")]
    {
        let status = std::fs::read_to_string(format!("/proc/{}/status", server.process.0.id())).unwrap();
        let peak_kib: u64 = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
        assert!(peak_kib < 400_000, "{peak_kib}");
    }
}

#[test]
fn tpmjs_addresses_answer_as_tpmjs_does() {
    let yard = yard_with_tools();
    yard.shell("collection create box").ok();
    yard.shell("collection add box @tpmjs/kit::double").ok();
    let server = yard.serve();
    let (agent, other) = (server.with_key(&yard.shell("key create").line()), server.user(&yard, "other"));
    for path in ["/api/mcp/owner/box/http", "/@owner/collections/box/mcp", "/owner/collections/box/mcp"] {
        assert_eq!(
            column(&agent.rpc(path, None, "tools/list", json!({})).result()["tools"], "name"),
            ["tpmjs__kit--double"]
        );
        for name in ["tpmjs__kit--double", "tpmjs-kit--double", "kit--double"] {
            assert_eq!(text_of(&agent.tool(path, name, json!({"n": 1}))), "{\n  \"n\": 2\n}");
        }
        agent.rpc(path, None, "tools/call", json!({"name": "tpmjs__kit--erase"})).fails(200, "-32602");
        other.rpc(path, None, "ping", json!({})).fails(404, "-32001");
        server.nobody().rpc(path, None, "ping", json!({})).fails(401, "-32000");
    }
    assert!(agent.rpc("/api/mcp/owner/box/sse", None, "ping", json!({})).bytes.starts_with(b"event: message\ndata: {"));
    assert_eq!(agent.get("/api/mcp/owner/box/sse").ok()["protocol"], "mcp");
    agent.rpc("/api/mcp/owner/box/pigeon", None, "ping", json!({})).fails(400, "-32001");
    agent.ask("POST /mcp", json!("")).fails(400, "-32600");
    let found: Value = serde_json::from_str(&text_of(&agent.tool(
        "/api/mcp/registry/http",
        "search_tools",
        json!({"query": "double"}),
    )))
    .unwrap();
    let call = json!({"packageName": found["tools"][0]["packageName"], "toolName": found["tools"][0]["toolName"], "arguments": {"n": 2}});
    assert!(text_of(&agent.tool("/api/mcp/connected/http", "execute_tool", call)).contains('4'));
    let limited = server.with_key(&yard.shell("key create --collection box").line());
    assert!(
        text_of(&limited.tool("/mcp", "execute", json!({"id": "@tpmjs/kit::erase"}))).contains("has no tool erase")
    );
    let batch = agent.ask(
        "POST /mcp",
        json!([{"id": "a", "method": "ping"}, {"method": "notifications/initialized"}, {"id": 2, "method": "ping"}]),
    );
    assert_eq!(
        batch.ok(),
        json!([{"jsonrpc": "2.0", "id": "a", "result": {}}, {"jsonrpc": "2.0", "id": 2, "result": {}}])
    );
}
