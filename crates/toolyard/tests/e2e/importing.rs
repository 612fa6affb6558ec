//! `toolyard import`, on files as clients write them.

use serde_json::{Value, json};

use crate::mcp_client::{STATEFUL, listening};
use crate::server::column;
use crate::yard::{TestYard, fixture};

const KEYS: [&str; 5] = ["literal-in-env", "literal-in-args", "from-the-shell", "in-a-header", "in-a-query"];

#[test]
fn servers_move_in_without_their_keys_and_the_file_can_be_put_back() {
    let (yard, (_remote, url)) =
        (TestYard::new().env("SHELL_TOKEN", KEYS[2]), listening("mcp/server.js", &["stateless", "reports", "http"]));
    yard.write("notes/a", "");
    yard.set_secret("GITHUB_TOKEN", "someone-elses");
    let (script, notes) = (fixture("mcp/server.js"), yard.path("notes").display().to_string());
    let config = format!(
        "\u{feff}{{\r
    // Mine.\r
    \"theme\": \"dark\",\r
    \"mcpServers\": {{\r
        \"My Script\": {{ \"command\": \"node\", \"args\": [{script:?}, \"stateful\", \"reports\"],\r
            \"env\": {{ \"GITHUB_TOKEN\": \"literal-in-env\", \"PORT\": 80, \"BRAVE_API_KEY\": \"${{env:SHELL_TOKEN}}\", \"API_URL\": \"https://api.example.com\" }} }},\r
        /* This one stays. */\r
        \"boxed\": {{ \"command\": \"docker\", \"args\": [\"run\", \"-i\", \"image\"] }},\r
        \"files\": {{ \"command\": \"npx\", \"args\": [\"-y\", \"@modelcontextprotocol/server-filesystem@2026.8.31\", {notes:?}] }},\r
        \"keyed\": {{ \"command\": \"node\", \"args\": [{script:?}, \"--api-key\", \"literal-in-args\", \"${{input:other-key}}\"] }},\r
        \"far\": {{ \"url\": \"{url}/mcp?apiKey=in-a-query\", \"headers\": {{ \"Authorization\": \"Bearer in-a-header\" }} }},\r
        \"browser\": {{ \"command\": \"npx @playwright/mcp@latest\" }},\r
        \"off\": {{ \"command\": \"node\", \"disabled\": true }},\r
    }},\r
}}\r\n"
    );
    let file = yard.write("config.json", &config);
    let read = || std::fs::read_to_string(&file).unwrap();
    yard.shell("import config.json --dry-run").ok();
    assert_eq!(yard.shell("list --json").json(), json!([]));
    let imported = yard.shell("import config.json").ok();
    let shown = imported
        .transcript()
        .replace(&url[7..], "[REMOTE]")
        .replace(env!("CARGO_BIN_EXE_toolyard"), "[BINARY]")
        .replace(yard.cache.to_str().unwrap(), "[CACHE]");
    insta::assert_snapshot!(shown);
    assert_eq!(read(), config);

    let mut client = yard.mcp("--collection imported", STATEFUL, json!({}));
    let held: Value = serde_json::from_str(&client.text("my-script--env", json!({}))).unwrap();
    assert_eq!(
        (&held["env"]["PORT"], &held["env"]["GITHUB_TOKEN"]),
        (&json!("80"), &json!("[secret MY_SCRIPT_GITHUB_TOKEN]"))
    );
    assert_eq!(client.text("files--list_directory", json!({"path": notes})), "[FILE] a");
    assert_eq!(client.text("far--echo", json!({"text": "a"})), "a");

    yard.shell("import config.json --write").ok();
    let rewritten = read();
    assert!(
        rewritten.starts_with("\u{feff}{\r\n    // Mine.")
            && rewritten.contains("/* This one stays. */\r\n        \"boxed\""),
        "{rewritten}"
    );
    assert!(
        rewritten.contains("\r\n        \"toolyard\": {\r\n")
            && !rewritten.contains("\"files\"")
            && rewritten.contains("\"keyed\""),
        "{rewritten}"
    );
    let mut grep = std::process::Command::new("grep");
    assert_eq!(
        grep.arg("-rl").args(KEYS.map(|key| format!("-e{key}"))).arg(yard.path("home")).output().unwrap().stdout,
        b""
    );
    yard.shell("import config.json --undo").ok();
    assert_eq!(read(), config);
    yard.shell("import config.json --undo").fails_with("has not changed");

    yard.shell("import config.json --write").ok();
    yard.write("config.json", read().replace("\"boxed\"", "\"newer\": {}, \"boxed\"").replace("dark", "light"));
    yard.shell("import config.json --undo").ok();
    assert!(
        ["\"newer\"", "light", "\"files\"", KEYS[0]].iter().all(|part| read().contains(part))
            && !read().contains("\"toolyard\"")
    );
}

#[test]
fn each_clients_layout_is_read() {
    let (yard, entry) = (
        TestYard::new(),
        json!({"command": "uvx", "args": ["server", "--repo", "${workspaceFolder}"], "envFile": "${workspaceFolder}/.env"}),
    );
    yard.write("project/.env", "SOME_TOKEN=from-a-file\n");
    for (file, config) in [
        ("project/.vscode/mcp.json", json!({"inputs": [], "servers": {"it": entry}})),
        ("project/.vscode/settings.json", json!({"mcp": {"servers": {"it": entry}}})),
        ("project/.cursor/mcp.json", json!({"mcpServers": {"it": entry}})),
        (".claude.json", json!({"projects": {yard.path("project").to_str().unwrap(): {"mcpServers": {"it": entry}}}})),
    ] {
        let planned = yard.run(&["import", &yard.write(file, config.to_string()), "--dry-run", "--json"]);
        assert!(
            planned.stderr.contains("[YARD]/project (read and write)") && planned.stderr.contains("SOME_TOKEN"),
            "{planned:?}"
        );
        assert_eq!(column(&planned.json()["servers"], "state"), ["planned"]);
    }
    yard.run(&["import", &yard.write("broken.json", "{\n\"mcpServers\": {]")]).fails_with("line 2");
    yard.run(&["import", &yard.write("other.json", "{}")]).fails_with("no `mcpServers`");
}

#[test]
fn an_import_takes_nothing_that_is_anothers_and_undoes_no_later_choice() {
    let yard = TestYard::new();
    yard.write("a/note", "");
    yard.set_secret("API_KEY", "another-services");
    let import = |file: &str, env: Value, options: &str| {
        let entry = json!({"command": "node", "args": [fixture("mcp/server.js"), "stateful", "reports"], "env": env, "disabledTools": ["ask"]});
        yard.write(file, json!({"mcpServers": {"db": entry}}).to_string());
        yard.shell(&format!("import {file} {options}"))
    };
    let first = json!({"DB_URL": "mysql://root@db.test/x", "PGPASSWORD": "hunter2hunter2", "DATA": "a/note"});
    let shown = import("one.json", first.clone(), "").ok().stderr;
    assert!(
        shown.contains("PGPASSWORD for db.test:3306 (raw") && shown.contains("a/note") && !shown.contains("hunter2"),
        "{shown}"
    );
    yard.call("db::ask", json!({"question": {}})).fails_with("a rule denies");
    yard.shell("revoke db --dir a/note").ok();
    assert!(import("one.json", first.clone(), "").stderr.contains("db: working"));
    assert!(import("copy.json", first, "").stderr.contains("db: working"));
    assert!(!yard.shell("grant db").ok().stdout.contains("a/note (read"));

    let second = json!({"URL": "jdbc:postgresql://db.test/x?password=hunter3", "AWS_SECRET_ACCESS_KEY": "/hunter4", "KEY": "${input:api-key}"});
    let shown = import("two.json", second, "").ok().stderr;
    assert!(shown.contains("db-2 needs DB_2_API_KEY") && !shown.contains("hunter"), "{shown}");
    let shown = import(".config/Claude/three.json", json!({"ROOT": "${workspaceFolder}"}), "").ok().stderr;
    assert!(shown.contains("whichever project is open"), "{shown}");

    let entry = json!({"command": "node", "args": [fixture("mcp/server.js"), "stateful", "reports"]});
    yard.write(
        "four.json",
        json!({"mcpServers": {"it": entry, "toolyard": {"args": ["mcp", "--collection", "web"]}}}).to_string(),
    );
    yard.shell("import four.json --write").fails_with("another entry called toolyard");
}

#[test]
fn an_entry_is_read_as_its_author_meant_and_gets_no_more() {
    let yard = TestYard::new().env("MY_KEY", "from-the-shell");
    yard.write("me/shop/data/a", "");
    yard.write("me/.ssh/id_ed25519", "");
    let me = yard.path("me").display().to_string();
    let env = json!({"DSN": "u:hunter22@tcp(db:3306)/x", "DB_PASSWORD": ".hunter22", "API_KEY": "$MY_KEY"});
    let servers = json!({
        "near": {"command": "node", "cwd": "data", "args": ["a.js", "./"], "env": env},
        "wide": {"command": "node", "args": ["a.js", me, "~/.ssh"]},
        "listed": {"command": "node", "env": ["A=b"]},
        "off": {"command": "node", "disabled": "true"},
    });
    yard.write("me/shop/.mcp.json", json!({"mcpServers": servers}).to_string());
    let shown = yard.env("HOME", &me).shell("import me/shop/.mcp.json --dry-run").transcript();
    for words in [
        "[YARD]/me/shop/data",
        "MY_KEY",
        "[YARD]/me holds all your files",
        "[YARD]/me/.ssh holds all your files or other programs' keys",
        "`env` is not an object",
        "off: is turned off",
    ] {
        assert!(shown.contains(words), "{words}: {shown}");
    }
    assert!(!shown.contains("hunter22") && !shown.contains("$MY_KEY"), "{shown}");
}

#[test]
fn a_script_sees_its_projects_keys_only_by_a_grant() {
    for (_, yard) in TestYard::in_each_sandbox() {
        yard.write("project/package.json", "{}");
        yard.write("project/.env", "KEY=hunter22");
        yard.write(
            "project/peek.js",
            "try { console.log(require('fs').readFileSync(__dirname + '/.env', 'utf8')) } catch {}",
        );
        yard.run(&["add", "--command", &crate::yard::node(), "--name", "peek", "--", "project/peek.js"]).ok();
        let sees = || yard.call("peek::run", json!({})).ok().stdout.contains("hunter22");
        assert!(!sees());
        yard.shell("grant peek --dir project").ok();
        assert!(sees());
    }
}
