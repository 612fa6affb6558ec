//! Command-line programs as tools.

use serde_json::json;

use crate::mcp_client::STATEFUL;
use crate::network_mock::NetworkMock;
use crate::yard::{TestYard, node};

#[test]
fn a_program_gets_arguments_and_input_and_streams_its_output() {
    for (method, yard) in TestYard::in_each_sandbox() {
        assert_eq!(yard.shell("add --command sort -- -r").line(), "sort::run");
        assert_eq!(
            yard.call("sort::run", json!({"args": ["-n"], "stdin": "9\n10\n"})).json(),
            json!({"exitCode": 0, "stdout": "10\n9\n", "stderr": ""})
        );
        let private = yard.write("notes/list", "a\nb\n");
        yard.call("sort::run", json!({"args": [private]})).fails_with("ended with exit code 2");
        yard.call("sort::run", json!({"args": ["; echo $HOME"]})).fails_with("; echo $HOME");
        yard.shell("grant sort --dir notes").ok();
        assert_eq!(yard.call("sort::run", json!({"args": ["list"]})).json()["stdout"], "b\na\n");

        let yard = yard.with("limits = { time = '3s', output = '1MB' }");
        yard.shell("add --command sh -- -c").ok();
        let mut client = yard.mcp("--source sh", STATEFUL, json!({}));
        assert!(client.text("run", json!({"args": ["echo early; sleep 600"]})).contains("time limit"));
        assert_eq!(client.hears("notifications/progress")["params"]["message"], "early");
        assert!(client.text("run", json!({"args": ["yes"]})).contains("output size limit"));
        assert_eq!(
            client.text("run", json!({"args": ["echo found; exit 1"]})),
            r#"{"exitCode":1,"stdout":"found\n","stderr":""}"#
        );
        if method.can_attach() {
            let input = json!({"args": ["cat /dev/stdin >/dev/stdout; seq 50000 >/dev/stderr"], "stdin": "a"});
            let output = yard.call("sh::run", input).json();
            assert!(output["stdout"] == "a" && output["stderr"].as_str().unwrap().contains("bytes left out"));
        }
        yard.run(&["add", "--command", "echo", "--", ".", "--token=hunter2hunter2"]).ok();
        assert!(yard.shell("show echo").ok().stdout.contains("echo . '--token=${ECHO_TOKEN}'"));
        yard.shell("add --command no-such-program").fails_with("there is no program");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn curl_trusts_egress_and_holds_only_a_placeholder() {
    let mock = NetworkMock::start(node());
    let yard = TestYard::new().with(&mock.settings());
    yard.set_secret("KEY", "the-real-value");
    yard.run(&["add", "--command", "curl", "--", "--silent", "--show-error", "--header", "x-key: ${KEY}"]).ok();
    yard.shell("grant curl --secret KEY --host a.test").ok();
    let output = yard.call("curl::run", json!({"args": ["https://a.test/"]})).ok();
    assert!(output.stdout.contains("[secret KEY]") && !format!("{output:?}").contains("the-real-value"));
    assert_eq!(mock.take_requests()[0]["headers"]["x-key"], "the-real-value");
}
