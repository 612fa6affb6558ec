//! What an operator sees and bounds: metrics, traces, logs, stopping, overload, the cache, the audit trail and sign-on.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::server::{Answer, PASSWORD, Running, column, free_port, http};
use crate::yard::{TestYard, eventually, fixture, node, provided};

const CALLBACK: &str = "GET /sso/callback";
const SLOW: (&str, &str) = ("wait", "execute: ({ ms }) => new Promise((done) => setTimeout(done, ms, 'done'))");

fn with_slow(yard: TestYard) -> TestYard {
    yard.run(&["add", &yard.package(json!({"name": "slow", "version": "1.0.0"}), &[SLOW])]).ok();
    yard
}

#[test]
fn metrics_traces_and_logs_are_read_by_their_own_libraries() {
    let mut reader = Command::new(format!("{}/python", provided("TOOLYARD_TEST_PYTHON")));
    let mut reader = Running(reader.arg(fixture("telemetry.py")).stdout(Stdio::piped()).spawn().unwrap());
    let port = BufReader::new(reader.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let collector = format!("http://127.0.0.1:{port}");
    let yard = with_slow(TestYard::new());
    let key = yard.shell("key create").line();
    let yard = yard
        .env("OTEL_EXPORTER_OTLP_ENDPOINT", &collector)
        .env("TOOLYARD_LOG_FORMAT", "json")
        .env("TOOLYARD_LOG", "info");
    let [address, metrics] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
    let mut server = Running(yard.command(&["serve", "--listen", &address, "--metrics", &metrics]).spawn().unwrap());
    let log = server.0.stderr.take().unwrap();
    eventually("it is ready", || {
        http().get(format!("http://{address}/readyz")).send().is_ok_and(|it| it.status() == 200)
    });

    let (trace, parent) = ("ab".repeat(16), "cd".repeat(8));
    let call = http()
        .post(format!("http://{address}/k/{key}/execute-tool"))
        .header("traceparent", format!("00-{trace}-{parent}-01"));
    Answer::from(
        call.body(json!({"packageName": "slow", "name": "wait", "params": {"ms": 1, "word": "hush"}}).to_string()),
    )
    .ok();
    assert_eq!(http().get(format!("http://{address}/metrics")).send().unwrap().status(), 404);
    let scraped = http().get(format!("http://{metrics}/metrics")).send().unwrap().text().unwrap();
    let samples = Answer::from(http().post(format!("{collector}/parse")).body(scraped.clone())).ok();
    for name in ["toolyard_requests_total /execute-tool 200", "toolyard_call_seconds_count ok", "toolyard_database_up"]
    {
        assert_eq!(samples[name], 1.0, "{name} in {samples}");
    }

    server.stop();
    let spans = Answer::from(http().get(&collector)).ok();
    let [call, request] = ["call", "request"]
        .map(|name| spans.as_array().unwrap().iter().find(|it| it["name"] == name && it["trace"] == trace).unwrap());
    assert_eq!([&request["parent"], &call["parent"]], [&json!(parent), &request["id"]]);
    assert_eq!([&request["attributes"]["http.route"], &call["attributes"]["tool"]], ["/execute-tool", "wait"]);
    let log: Vec<Value> =
        BufReader::new(log).lines().map(|line| serde_json::from_str(&line.unwrap()).unwrap()).collect();
    assert!(log.iter().any(|line| line["route"] == "/execute-tool" && line["status"] == 200), "{log:#?}");
    let all = format!("{}{spans}{scraped}", json!(log));
    assert!([&key, "hush", "sign-in"].iter().all(|private| !all.contains(private)), "{all}");
}

#[test]
fn sigterm_lets_calls_finish_and_overload_is_shared_out() {
    let yard = with_slow(TestYard::new()).with("server = { max_requests = 8, drain_delay = '3s' }");
    yard.shell("share slow").ok();
    let mut server = yard.serve();
    let (greedy, other) = (server.with_key(&yard.shell("key create").line()), server.user(&yard, "other"));
    std::thread::scope(|scope| {
        let calls = [(); 7].map(|()| scope.spawn(|| greedy.call("slow::wait", json!({"ms": 8000}))));
        eventually("the rest are refused", || calls.iter().filter(|call| call.is_finished()).count() == 3);
        assert_eq!(greedy.rpc("/mcp", None, "ping", json!({})).status, 429);
        assert_eq!(other.call("slow::wait", json!({"ms": 1})).result(), "done");

        server.process.terminate();
        eventually("it is not ready", || other.get("/readyz").status == 503);
        assert_eq!(other.get("/livez").status, 200);
        let answers = calls.map(|call| call.join().unwrap());
        assert_eq!(answers.iter().filter(|answer| answer.json["result"] == "done").count(), 4);
        assert!(answers.iter().all(|answer| answer.status == 200 || answer.headers["retry-after"] == "1"));
    });
    assert!(server.process.0.wait().unwrap().success());
    assert_eq!(column(&yard.shell("logs --json").json(), "status"), ["ok"; 4]);
}

#[test]
fn the_cache_loses_what_is_idle_and_keeps_what_is_in_use() {
    let yard = with_slow(TestYard::new().with_own_cache()).with_kit("1.0.0");
    let server = yard.serve();
    let client = server.with_key(&yard.shell("key create").line());
    client.call("slow::wait", json!({"ms": 1})).result();
    let packages =
        || std::fs::read_dir(yard.cache.join("packages")).unwrap().map(|it| it.unwrap().path()).collect::<Vec<_>>();
    let age = || {
        packages().iter().for_each(|it| {
            std::fs::File::open(it).unwrap().set_modified(SystemTime::now() - Duration::from_hours(1)).unwrap()
        })
    };
    age();
    yard.shell("prune").ok();
    assert_eq!(packages().len(), 2);
    yard.shell("prune --to 1KB").ok();
    let [kept] = packages().try_into().unwrap();
    assert!(kept.join("node_modules/slow").exists() && !yard.cache.join("npm/store").exists());
    drop(server);

    // An install collects by itself.
    eventually("its worker has gone", || std::fs::File::open(&kept).unwrap().try_lock().is_ok());
    age();
    std::fs::remove_file(yard.cache.join("collected")).unwrap();
    let yard = yard.with("cache.max_size = '1 KB'");
    assert_eq!(yard.call("kit::shout", json!({"text": "a"})).json(), json!({"loud": "A"}));
    assert!(!kept.exists());
    assert_eq!(yard.call("slow::wait", json!({"ms": 1})).json(), "done");
}

#[test]
fn the_audit_trail_has_who_did_what_and_no_secret() {
    let yard = TestYard::new();
    let server = yard.serve();
    let user = server.user(&yard, "clerk");
    yard.shell("user admin clerk").ok();
    user.ask("POST /api/user/api-keys", json!({"keyName": "API_KEY", "keyValue": "hush"})).ok();
    user.ask("POST /api/user/api-keys", json!({"keyName": "hush-hush", "keyValue": "x"})).fails(400, "a name has");
    user.get("/api/users").ok();
    server
        .nobody()
        .ask("POST /api/auth/sign-in", json!({"email": "clerk", "password": "hush, wrong"}))
        .fails(401, "wrong");
    yard.shell("user remove clerk").ok();
    yard.shell("user reset").ok();
    let trail = yard.shell("audit --json").json();
    let line = |it: &Value| {
        format!(
            "{}@{} {} {} {}",
            it["actor"].as_str().unwrap(),
            it["address"].as_str().unwrap(),
            it["status"],
            it["action"].as_str().unwrap(),
            it["details"]
        )
    };
    insta::assert_snapshot!(trail.as_array().unwrap().iter().rev().map(line).collect::<Vec<_>>().join("\n"));
    assert!(!trail.to_string().contains("hush") && !trail.to_string().contains(PASSWORD));
    assert_eq!(yard.shell("audit --user clerk --json").json().as_array().unwrap().len(), 3);
}

#[test]
fn single_sign_on_with_a_certified_provider() {
    let port = free_port();
    let sso = format!(
        "[sso]\nissuer = 'http://127.0.0.1:{port}'\nclient_id = 'yard'\ndomains = ['example.com']\nadmin_groups = ['operators']"
    );
    let yard = TestYard::new().with(&sso).env("OIDC_CLIENT_SECRET", "a secret: with & in it");
    let server = yard.serve();
    server.user(&yard, "taken");
    let mut script = Command::new(node());
    assert!(script.args([&fixture("browser/sso.mjs"), &server.url, &port.to_string()]).status().unwrap().success());
    assert_eq!(column(&yard.shell("user list --json").json(), "name"), ["clerk", "owner", "taken", "taken-2"]);
    assert_eq!(
        column(&yard.shell("audit --user clerk --json").json(), "action"),
        ["POST /api/auth/sign-in", "PATCH /api/user/profile", CALLBACK, CALLBACK, CALLBACK]
    );
}
