//! The official conformance suite and the official SDKs' clients, against the real binary.

use std::process::Command;

use crate::mcp_client::{STATEFUL, STATELESS, listening};
use crate::yard::{TestYard, fixture, node, provided};

#[track_caller]
fn passes(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stderr).into_owned() + &String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{}", toolyard_types::text::tail(&printed, 90));
    printed
}

fn suite(yard: &TestYard, revision: &str, args: &[&str]) {
    let program =
        format!("{}/node_modules/@modelcontextprotocol/conformance/dist/index.js", provided("TOOLYARD_TEST_MCP_PEERS"));
    let mut command = Command::new(node());
    command
        .arg(program)
        .args(args)
        .args(["--requirements", revision])
        .current_dir(yard.path(""))
        .env("TOOLYARD_CACHE", &yard.cache);
    let printed = passes(&mut command);
    // Its exit code leaves out the scenarios that came after a revision. Only its extensions may fail.
    let failed: Vec<&str> =
        printed.lines().filter(|line| line.starts_with("  ✗") && !line.ends_with("(extension)")).collect();
    assert!(failed.is_empty() && printed.matches('✓').count() >= 18, "{failed:?}");
}

#[test]
fn passes_as_a_server_in_front_of_either_era() {
    let yard = TestYard::new()
        .with("mcp.schemas = 'original'")
        .with_server("old", "stateful", "conformance")
        .with_server("new", "stateless", "conformance");
    ["old", "new"].iter().for_each(|name| _ = yard.run(&["grant", name, "--sampling"]).ok());
    let server = yard.serve();
    let (_proxy, url) = listening("mcp-peers/keyed-proxy.mjs", &[&server.url, &yard.shell("key create").line()]);
    for (revision, source) in [(STATEFUL, "old"), (STATEFUL, "new"), (STATELESS, "new")] {
        suite(&yard, revision, &["server", "--url", &format!("{url}/mcp/sources/{source}")]);
    }
}

#[test]
fn passes_as_a_client() {
    let command =
        format!("{} {} {}", node(), fixture("mcp-peers/conformance-client.mjs"), env!("CARGO_BIN_EXE_toolyard"));
    for revision in [STATEFUL, STATELESS] {
        // It runs all of its scenarios at once, each under this limit.
        suite(&TestYard::new(), revision, &["client", "--command", &command, "--timeout", "240000"]);
    }
}

#[test]
fn the_official_clients_work_on_every_transport() {
    let yard = TestYard::new().with_server("fixture", "stateful", "reports");
    let (server, key) = (yard.serve(), yard.shell("key create").line());
    let run = |program: String, script: &str| {
        let mut command = Command::new(program);
        command.args([&fixture(script), env!("CARGO_BIN_EXE_toolyard"), &server.url, &key, &server.sign_in_link]);
        passes(command.env("TOOLYARD_HOME", yard.path("home")).env("TOOLYARD_CACHE", &yard.cache).env("NO_PROXY", "*"))
    };
    insta::assert_snapshot!(
        run(node(), "mcp-peers/clients.mjs")
            + &run(provided("TOOLYARD_TEST_PYTHON") + "/python", "mcp-peers/clients.py")
    );
}
