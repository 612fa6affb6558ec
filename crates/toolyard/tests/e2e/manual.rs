//! The README's commands and the tutorial's, as they are written.

use std::fs;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::isolation::in_isolation;
use crate::model_mock::{ModelMock, calls, says};
use crate::network_mock::NetworkMock;
use crate::repositories::PERSON;
use crate::writing::{COUNTS, script};
use crate::yard::{TestYard, node, repository};

const KEY: &str = "the-service-key";

impl TestYard {
    /// In a shell whose `toolyard` is this build, and whose input is a key. Returns what it printed.
    fn type_in(&self, lines: &str) -> String {
        let (toolyard, mut shell) = (self.command(&[]), Command::new("bash"));
        let script = format!("toolyard() {{ {:?} \"$@\"; }}\n{lines}", toolyard.get_program());
        for (name, value) in toolyard.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        shell.args(["-euc", &script]).current_dir(self.path(""));
        let mut shell = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let _ = shell.stdin.take().unwrap().write_all(KEY.as_bytes());
        let output = shell.wait_with_output().unwrap();
        assert!(
            output.status.success(),
            "{lines}\n{}",
            String::from_utf8_lossy(&[output.stdout, output.stderr].concat())
        );
        String::from_utf8(output.stdout).unwrap()
    }
}

#[test]
fn the_readmes_commands_work() {
    let (page, models) = (fs::read_to_string(repository().join("README.md")).unwrap(), ModelMock::start());
    let yard = TestYard::new().with_models(&models);
    let first = page.lines().find_map(|line| line.strip_prefix("    cargo run --release -- ")).unwrap();
    assert!(yard.type_in(&format!("toolyard {first}")).contains("# Hi"));

    let files = json!({"command": "npx", "args": ["-y", "@modelcontextprotocol/server-filesystem", yard.path("code")]});
    yard.write("mcp.json", json!({"mcpServers": {"files": files}}).to_string());
    yard.commit("code", PERSON, &chrono::Utc::now().to_rfc3339(), "Add a retry", &[("a.ts", crate::weave::RETRY)]);
    yard.write("src/a.ts", crate::weave::RETRY);
    models.script([json!({"text": r#"{"findings": []}"#, "repeats": true})]);
    let table = page.split("| To | Run |").nth(1).unwrap().split("\n\n").next().unwrap();
    let commands = Vec::from_iter(table.split('`').skip(1).step_by(2));
    assert!(commands.len() > 10);
    let examples = [("~/.cursor/", ""), (" NAME", " @exalabs/ai-sdk"), ("TEXT", "hello"), ("PATH..", "code")];
    for command in commands {
        match command {
            "toolyard serve" => assert_eq!(yard.serve().nobody().get("/livez").status, 200),
            _ => _ = yard.type_in(&examples.iter().fold(command.to_owned(), |line, (word, it)| line.replace(word, it))),
        }
    }
}

#[test]
fn the_tutorial_works() {
    let page = fs::read_to_string(repository().join("docs/tutorial.md")).unwrap();
    let blocks = Vec::from_iter(page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()));
    let [import, grant, make, ask, approve, work, record, replay] = blocks[..] else { panic!("{blocks:?}") };
    let yard = TestYard::new();
    [import, grant, make].iter().for_each(|block| _ = yard.type_in(block));
    in_isolation(|_| {
        let (models, web) = (ModelMock::start(), NetworkMock::start(node()));
        fs::write(web.folder.path().join("service-key"), KEY).unwrap();
        let yard = yard.with_models(&models).with(&web.settings());
        models.script(script(&[COUNTS]));
        yard.type_in(ask);
        yard.type_in(
            &approve.replace("ID", "$(toolyard approve --json | node -p 'JSON.parse(fs.readFileSync(0))[0].id')"),
        );

        let steps = [
            calls("webSearch", json!({"query": "owls"})),
            calls("search_tools", json!({"query": "convert html to markdown"})),
            calls("htmlToMarkdownTool", json!({"html": "<h1>Owls</h1>"})),
            calls("search_tools", json!({"query": "count words"})),
            calls("wordCount", json!({"text": "# Owls"})),
            calls("write_file", json!({"path": yard.path("notes/owls.md"), "content": "# Owls"})),
            says("Saved."),
        ];
        models.script(steps.clone());
        assert_eq!(yard.type_in(work), "Saved.\n# Owls");
        let told = models.last_request().to_string();
        assert!(told.contains("About owls") && told.contains(r#"\"words\":2"#) && !told.contains(KEY), "{told}");

        models.script(steps.into_iter().chain([says(r#"{"reason": "It did.", "verdict": "pass"}"#)]));
        yard.type_in(record);
        drop((models, web));
        fs::remove_file(yard.path("notes/owls.md")).unwrap();
        yard.type_in(replay);
        assert!(!yard.path("notes/owls.md").exists());
    });
}
