//! The executor protocol, served and spoken.

use serde_json::{Value, json};

use crate::file_server::FileServer;
use crate::installing::yard_with_registry;
use crate::server::Answer;
use crate::yard::TestYard;

#[test]
fn the_compliance_checks_pass() {
    let (yard, _npm) = yard_with_registry();
    let yard = yard.adding("unruly");
    let server = yard.serve();
    let (nobody, agent) = (server.nobody(), server.with_key(&yard.shell("key create").line()));
    let health = nobody.get("/health");
    assert_eq!(health.headers["access-control-allow-origin"], "*");
    assert!(
        health.json["status"] == "ok"
            && health.json["protocolVersion"] == "1.1"
            && health.ok()["implementationVersion"].is_string()
    );
    let info = nobody.get("/info").ok();
    let capabilities = &info["capabilities"];
    assert!(
        info["protocolVersion"] == "1.1"
            && capabilities["isolation"] == "process"
            && capabilities["executionModes"] == json!(["sync"])
    );
    assert!(
        capabilities["maxExecutionTimeMs"].as_u64() >= Some(60_000) && capabilities["maxRequestBodyBytes"].is_u64()
    );

    let request = |package: &str, name: &str| json!({"packageName": package, "name": name, "version": "1.0.0", "importUrl": "http://127.0.0.1:1/", "params": {"path": "a"}, "env": []});
    let ran = agent.ask("POST /execute-tool", request("unruly", "echo")).ok();
    assert!(ran["success"] == true && ran["output"] == json!({"path": "a"}) && ran["executionTimeMs"].is_number());
    for (client, package, name, status, stage, code) in [
        (&agent, "absent", "echo", 404, "load", "TOOL_NOT_FOUND"),
        (&agent, "unruly", "read", 200, "execute", "TOOL_EXECUTION_FAILED"),
        (&nobody, "unruly", "echo", 401, "request", "AUTHENTICATION_REQUIRED"),
    ] {
        let failure = client.ask("POST /execute-tool", request(package, name)).fails(status, code).json;
        assert!(
            failure["success"] == false
                && failure["error"].is_string()
                && failure["errorStage"] == stage
                && failure["retryable"] == false,
            "{failure}"
        );
    }
    let preflight = Answer::from(nobody.request("OPTIONS /execute-tool").header("origin", "https://elsewhere.test"));
    assert_eq!(
        (preflight.status, &preflight.headers["access-control-allow-methods"]),
        (204, &"GET, POST, OPTIONS".parse().unwrap())
    );
    assert!(preflight.headers["access-control-allow-headers"].to_str().unwrap().contains("Authorization"));
    assert!(agent.ask("POST /load-and-describe", request("unruly", "absent")).fails(404, "availableExports").json["availableExports"].is_array());
}

#[test]
fn another_executor_serves_as_a_source_and_for_a_collection() {
    let far = TestYard::new().adding("unruly");
    let (executor, key) = (far.serve(), far.shell("key create").line());
    let yard = TestYard::new();
    yard.shell(&format!("add unruly --executor {}", executor.url)).fails_with("this needs a key");
    yard.set_secret("FAR_KEY", &key);
    yard.shell(&format!("add unruly --executor {} --executor-secret FAR_KEY", executor.url)).ok();
    assert_eq!(yard.call("unruly::echo", json!({"a": 1})).json(), json!({"a": 1}));
    yard.set_secret("FOO", "a-real-value");
    yard.shell("grant unruly --secret FOO --host a.test").ok();
    yard.call("unruly::echo", json!({})).fails_with("would hold the real value of FOO");

    let near = TestYard::new().adding("unruly");
    let server = near.serve();
    let (owner, other) = (
        server.with_key(&near.shell("key create --scope run,collections,secrets,grants,admin").line()),
        server.user(&near, "other"),
    );
    near.shell("share unruly").ok();
    let odd = FileServer::start(None);
    let through = |client: &crate::server::Client, url: &str| {
        client.ask("POST /api/collections", json!({"name": "far"}));
        client.ask("POST /api/collections/far/tools", json!({"toolId": "unruly::echo"})).ok();
        client
            .ask(
                "PATCH /api/collections/far",
                json!({"executorType": "custom_url", "executorConfig": {"url": url, "apiKey": key}}),
            )
            .ok();
        client.ask(
            "POST /api/registry/execute",
            json!({"toolId": "unruly::echo", "params": {"via": "collection"}, "collection": "far"}),
        )
    };
    through(&owner, &executor.url).ok();
    crate::yard::eventually("the far side records it", || far.shell("logs --json").ok().stdout.contains("collection"));
    through(&other, &odd.url).fails(403, "not on the public web");
    assert_eq!(odd.requests(), [""; 0]);
    for (reply, status) in [
        (json!({"success": false, "error": "oldest"}), 422),
        (json!({"success": false, "error": {"code": "EXECUTION_TIMEOUT", "message": "oldest but one"}}), 504),
        (Value::from("oldest nonsense"), 502),
    ] {
        odd.put("/execute-tool", reply.to_string());
        through(&owner, &odd.url).fails(status, if status == 502 { "not as an executor" } else { "oldest" });
    }
}
