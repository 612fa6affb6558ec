//! Searching and running over HTTP, as TPMJS's clients do.

use std::process::Command;

use serde_json::{Value, json};

use crate::isolation::in_isolation;
use crate::server::{Answer, column};
use crate::yard::{TestYard, fixture, node, provided};

#[test]
fn the_published_sdk_finds_and_runs_a_tool() {
    let yard = TestYard::new();
    yard.run(&["add", &fixture("tools/slug")]).ok();
    let script = "const { registrySearchTool: search } = await import('@tpmjs/registry-search');
        const { registryExecuteTool: run } = await import('@tpmjs/registry-execute');
        const [{ toolId }] = (await search.execute({ query: 'make a slug' })).tools;
        const calls = [{ text: 'Hello, World' }, { text: 5 }].map((params) => run.execute({ toolId, params }));
        console.log(JSON.stringify(await Promise.all(calls)));";
    let output = in_isolation(|_| {
        let server = yard.serve();
        let url = format!("{}/k/{}", server.url, yard.shell("key create").line());
        let mut sdk = Command::new(node());
        sdk.args(["--input-type=module", "-e", script]).current_dir(provided("TOOLYARD_TEST_PEERS"));
        sdk.env_clear().env("TPMJS_API_URL", &url).env("TPMJS_EXECUTOR_URL", &url).output().unwrap()
    });
    let results: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    assert_eq!(
        results[0]["output"],
        yard.call("toolyard-fixture-slug::slugify", json!({"text": "Hello, World"})).json()
    );
    assert!(results[1]["message"].as_str().unwrap().starts_with("invalid input"), "{results}");
}

#[test]
fn execute_answers_each_fault_with_its_code() {
    let yard = TestYard::new().with("limits = { time = '2s', input = '1 MiB' }").adding("unruly");
    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    let echoed = agent.call("unruly::echo", json!({"a": "\0"})).ok();
    assert_eq!((&echoed["result"], &echoed["meta"]["version"]), (&json!({"a": "\0"}), &json!("1.0.0")));
    let deep = format!(r#"{{"toolId":"unruly::echo","params":{{"a":{}{}}}}}"#, "[".repeat(50_000), "]".repeat(50_000));
    for (body, status, words) in [
        ("{", 400, "INVALID_JSON"),
        ("[]", 400, "INVALID_BODY"),
        ("{}", 400, "MISSING_TOOL_ID"),
        (r#"{"toolId":5}"#, 400, "INVALID_TOOL_ID"),
        (r#"{"toolId":"unruly"}"#, 400, "INVALID_TOOL_ID"),
        (r#"{"toolId":"unruly::echo","params":[]}"#, 400, "INVALID_PARAMS"),
        (r#"{"toolId":"unruly::echo","parms":{}}"#, 400, "unknown field `parms`"),
        (r#"{"toolId":"unruly::echo","env":{"A":{}}}"#, 400, "INVALID_ENV"),
        (r#"{"toolId":"unruly::absent"}"#, 404, "TOOL_NOT_FOUND"),
        (r#"{"toolId":"/tmp::echo"}"#, 403, "this machine's paths"),
        (r#"{"toolId":"unruly::read","params":{"path":"absent"}}"#, 422, "TOOL_ERROR"),
        (r#"{"toolId":"unruly::hang","params":{"limitMs":2000}}"#, 504, "EXECUTION_TIMEOUT"),
        (&deep, 400, "nesting limit of 127"),
        (&"[".repeat(50_000), 400, "nesting limit of 127"),
        (
            &json!({"toolId": "unruly::echo", "params": {"a": "x".repeat(1_500_000)}}).to_string(),
            413,
            "input size limit of 1.0 MiB",
        ),
        (&" ".repeat(30_000_000), 413, "size limit of 2.0 MiB"),
    ] {
        Answer::from(agent.request("POST /api/registry/execute").body(body.to_owned())).fails(status, words);
    }

    // A value that comes with a call reaches that call alone, and no record.
    let sent = agent
        .ask(
            "POST /api/registry/execute",
            json!({"toolId": "unruly::environment", "params": {"go": 1}, "env": {"API_KEY": "sent-canary", "N": 1}}),
        )
        .result();
    assert_eq!((&sent["API_KEY"], &sent["N"]), (&json!("sent-canary"), &json!("1")));
    assert!(agent.call("unruly::environment", json!({"go": 1})).result()["API_KEY"].is_null());
    assert!(!agent.get("/api/runs").ok().to_string().contains("sent-canary"));
    assert_eq!(server.with_key(&yard.shell("key create").line()).get("/api/runs").data(), json!([]));
}

#[test]
fn binary_output_is_served_to_its_caller_with_its_type() {
    let yard = TestYard::new();
    let draw = "execute: () => ({ picture: { data: Buffer.from([1, 2, 255]), mediaType: 'image/png' } })";
    yard.run(&["add", &yard.package(json!({"name": "painter"}), &[("draw", draw)])]).ok();
    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    let url = agent.call("painter::draw", json!({})).ok()["meta"]["files"][0]["url"].as_str().unwrap().to_owned();
    let file = agent.get(&url);
    assert_eq!((file.headers["content-type"].to_str().unwrap(), &file.bytes[..]), ("image/png", &[1, 2, 255][..]));
    server.user(&yard, "other").get(&url).fails(404, "no run");
}

#[test]
fn search_finds_at_once_pages_filters_and_outlives_its_index() {
    let yard = TestYard::new();
    let server = yard.serve();
    let agent = server.with_key(&yard.shell("key create").line());
    let found = |query: &str| agent.get(&format!("/api/tools/search?{query}")).ok()["results"].take();
    assert_eq!((found("q=zeppelin")["total"].clone(), yard.shell("list --json").json()), (json!(0), json!([])));
    assert_eq!(found("q=@exalabs/ai-sdk")["tools"][0]["installed"], false);

    let names: Vec<String> = (0..25).map(|number| format!("fly{number}")).collect();
    let tools: Vec<_> = names
        .iter()
        .map(|name| (name.as_str(), "description: 'Steers a zeppelin through clouds.', execute: () => 1"))
        .collect();
    let field = json!({"category": "ops", "env": [{"name": "WIND", "description": "d", "required": false}]});
    yard.run(&["publish", &yard.package(json!({"name": "@air/ship", "version": "1.0.0", "tpmjs": field}), &tools)])
        .ok();
    assert_eq!(found("q=zeppelins")["total"], 25);
    assert_eq!(
        [found("q=zeppelin&category=data")["total"].clone(), found("q=zeppelin&offset=20")["returned"].clone()],
        [0, 5]
    );
    let exact = found("q=fly17")["tools"][0].take();
    assert_eq!(
        (&exact["toolId"], &exact["qualityScore"], &exact["executionHealth"]),
        (&json!("@air/ship::fly17"), &json!(0.6), &json!("HEALTHY"))
    );
    agent.get("/api/tools/search?search=zeppelin").fails(400, "unknown parameter `search`");

    let page = agent.get("/api/tools?limit=20&offset=20").ok();
    assert_eq!(page["pagination"], json!({"limit": 20, "offset": 20, "count": 5, "hasMore": false}));
    assert_eq!(agent.get("/api/tools/%40air/ship/fly17").data()["id"], exact["id"]);
    agent.call(exact["id"].as_str().unwrap(), json!({})).ok();
    assert_eq!(column(&agent.get("/api/tools/trending").data(), "name"), ["fly17"]);
    assert_eq!(
        [agent.get("/api/stats").data()["tools"].clone(), agent.get("/api/stats").data()["calls"].clone()],
        [25, 1]
    );
    assert_eq!(agent.ask("POST /api/tools/validate", field).ok()["tier"], "rich");
    agent
        .ask("POST /api/tools/validate", json!({"category": "ops", "tools": [{"name": "a", "description": "short"}]}))
        .fails(400, "tools.0.description");

    drop(server);
    for file in std::fs::read_dir(yard.path("home/index"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|end| end == "term"))
    {
        std::fs::write(file, "damaged").unwrap();
    }
    assert_eq!(yard.shell("search fly3 --json").json()[0]["id"], "@air/ship::fly3");
}
