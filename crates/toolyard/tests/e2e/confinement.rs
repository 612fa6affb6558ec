//! What a tool cannot do, in each sandbox, for root and for an ordinary user.

use std::fs;
use std::process::Command;

use serde_json::json;
use toolyard_sandbox::Method;

use crate::yard::{TestYard, eventually};

fn yards() -> impl Iterator<Item = (Method, TestYard)> {
    let ordinary = TestYard::in_each_sandbox().map(|(method, yard)| (method, yard.for_ordinary_user()));
    TestYard::in_each_sandbox().chain(ordinary).map(|(method, yard)| (method, yard.adding("unruly")))
}

/// Whether a `sleep` of exactly this length runs anywhere on the machine.
pub fn is_sleeping(seconds: &str) -> bool {
    let processes = Command::new("ps").args(["-A", "-o", "args="]).output().unwrap().stdout;
    String::from_utf8_lossy(&processes).lines().any(|line| line == format!("sleep {seconds}"))
}

/// A length of sleep that no other test uses.
pub fn unique_seconds() -> String {
    format!("60.{}", std::time::UNIX_EPOCH.elapsed().unwrap().subsec_nanos())
}

#[test]
fn a_tool_reaches_nothing_of_the_host() {
    for (method, yard) in yards() {
        let yard = yard.env("HOST_CANARY", "canary-value");
        let refusal = if method == Method::Namespaces { "ENOENT" } else { "not permitted|permission denied" };
        let is_refused = |tool: &str, path: &str| {
            let output = yard.call(tool, json!({"path": path}));
            assert!(
                output.code == 1 && refusal.split('|').any(|word| output.stderr.contains(word)),
                "{method:?} {output:?}"
            );
        };
        let private = yard.write("private.txt", "mine");
        is_refused("unruly::read", &private);
        is_refused("unruly::read", yard.path("home/toolyard.db").to_str().unwrap());
        is_refused("unruly::list", yard.cache.join("npm").to_str().unwrap());
        yard.call("unruly::write", json!({"path": private}));
        let mode = fs::metadata(&private).unwrap().permissions();
        yard.call("unruly::chmod", json!({"path": private}));
        assert_eq!(
            (fs::read_to_string(&private).unwrap().as_str(), fs::metadata(&private).unwrap().permissions()),
            ("mine", mode)
        );

        let mut names: Vec<String> =
            yard.call("unruly::environment", json!({"go": 1})).json().as_object().unwrap().keys().cloned().collect();
        names.retain(|name| !["OPENSSL_CONF", "TOOLYARD_EGRESS", "__CF_USER_TEXT_ENCODING"].contains(&name.as_str()));
        names.sort();
        assert_eq!(
            names,
            ["HOME", "NODE_OPTIONS", "PATH", "SSL_CERT_DIR", "SSL_CERT_FILE", "TMPDIR", "XDG_RUNTIME_DIR"]
        );
        let everyone =
            yard.call("unruly::shell", json!({"line": "cat /proc/*/environ /proc/*/cmdline 2>&1; :"})).ok().stdout;
        assert!(!everyone.contains("canary-value") && !everyone.contains("toolyard-sandbox"), "{everyone}");

        let mut bystander = yard.command(&["run", "unruly::hang", r#"{"limitMs":15000}"#]).spawn().unwrap();
        yard.call("unruly::signal", json!({"pid": bystander.id()})).fails_with("kill E");
        assert!(bystander.try_wait().unwrap().is_none());
        bystander.kill().and_then(|()| bystander.wait()).unwrap();

        let own_file = yard
            .call("unruly::ownFile", json!({"go": 1}))
            .json()
            .as_str()
            .unwrap()
            .replace("[YARD]", yard.path("").to_str().unwrap());
        yard.call("unruly::read", json!({"path": own_file})).ok();
        yard.call("unruly::write", json!({"path": own_file})).fails_with("error: E");
        yard.call("unruly::write", json!({"path": format!("{own_file}.new")})).fails_with("error: E");
        assert_ne!(yard.call("unruly::identify", json!({"go": 1})).json()["uid"], 0);
        let everyday = yard.call("unruly::everyday", json!({"go": 1})).json();
        assert_eq!(
            everyday,
            json!({"copy": "kept", "hasCpus": true, "hasMemory": true, "user": "tool", "loopback": "127.0.0.1", "child": "42\n"})
        );
    }
}

#[test]
fn each_limit_is_named_and_the_next_call_works() {
    for (_, mut yard) in yards() {
        for (limit, tool, input, message) in [
            ("time = '1s'", "spin", json!({"limitMs": 1000}), "time limit of 1s"),
            ("time = '1s'", "hang", json!({"limitMs": 1000}), "time limit of 1s"),
            ("memory = '256 MiB'", "fillBuffers", json!({"limitMib": 256}), "memory limit of 256.0 MiB"),
            ("memory = '256 MiB'", "fillHeap", json!({"limitMib": 256}), "memory limit of 256.0 MiB"),
            ("memory = '256 MiB'", "fillChildren", json!({"limitMib": 256}), "memory limit of 256.0 MiB"),
            ("scratch = '8 MiB'", "fillScratch", json!({"limitMib": 8}), "scratch space limit of 8.0 MiB"),
            ("processes = 32", "fork", json!({"limit": 32}), "process limit of 32"),
            ("output = '64 KiB'", "flood", json!({"limitBytes": 65536}), "output size limit of 64.0 KiB"),
            ("input = '1 KiB'", "echo", json!({"text": "x".repeat(4096)}), "input size limit of 1.0 KiB"),
        ] {
            yard = yard.with(&format!("limits.{limit}"));
            yard.call(&format!("unruly::{tool}"), input).fails_with(message).fails_with("toolyard.toml");
            yard = yard.with("limits = {}");
            assert_eq!(yard.call("unruly::echo", json!({"next": true})).json(), json!({"next": true}));
        }
    }
}

#[test]
fn no_process_outlives_toolyard_even_after_sigkill() {
    for (_, yard) in yards() {
        let seconds = unique_seconds();
        let input = json!({"seconds": seconds, "waitMs": 60_000}).to_string();
        let mut toolyard = yard.command(&["run", "unruly::daemonise", &input]).spawn().unwrap();
        eventually("the grandchild starts", || is_sleeping(&seconds));
        toolyard.kill().and_then(|()| toolyard.wait()).unwrap();
        let killed = std::time::Instant::now();
        eventually("the grandchild ends", || !is_sleeping(&seconds));
        assert!(killed.elapsed().as_secs() < 30, "it ended by itself");
    }
}

#[test]
fn a_long_log_keeps_its_ends_and_cannot_drive_the_terminal() {
    let yard = TestYard::new().adding("unruly");
    let failed = yard
        .call("unruly::chatter", json!({"lines": 50_000}))
        .fails_with("done talking")
        .fails_with(r"line 50000 \u001b[31m");
    assert!(failed.stderr.contains("index.js:") && failed.stderr.len() < 2000, "{}", failed.stderr);
    let log = yard.run(&["logs"]).ok().stdout;
    assert!(
        log.contains("| line 1 ") && log.contains("bytes left out") && log.len() < 150_000 && !log.contains('\x1b')
    );
}

#[test]
fn a_stopped_call_is_recorded_and_a_tools_own_words_name_no_limit() {
    let (yard, seconds) = (TestYard::new().adding("unruly"), unique_seconds());
    let input = json!({"seconds": seconds, "waitMs": 60_000}).to_string();
    let mut toolyard = yard.command(&["run", "unruly::daemonise", &input]).spawn().unwrap();
    eventually("the call starts", || is_sleeping(&seconds));
    rustix::process::kill_process(rustix::process::Pid::from_child(&toolyard), rustix::process::Signal::INT).unwrap();
    assert_eq!(toolyard.wait().unwrap().code(), Some(130));
    assert_eq!(yard.run(&["logs", "--json"]).json()[0]["error"]["kind"], "cancelled");
    assert!(!yard.call("unruly::read", json!({"path": "heap out of memory"})).stderr.contains("limit"));
}
