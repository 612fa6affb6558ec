//! Setting a home up and looking after it, at a usual size and at ten times that.

use std::fs;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use toolyard_types::Scope;

use crate::instant_model;
use crate::load::Server;
use crate::rig::{Rig, Yard, median, timed};

const ROUNDS: usize = 3;
const TIME: Duration = Duration::from_millis(500);

/// In order, as each needs the last. With each is the route that does the same, if it can be asked again and again.
const STEPS: [(&str, &str); 12] = [
    ("secret import keys.env", ""),
    ("secret list", "/api/user/api-keys"),
    ("import --dry-run mcp.json", ""),
    ("add --openapi api.json --name shop", ""),
    ("list", "/api/tools"),
    ("collection create desk", ""),
    ("collection add desk shop", ""),
    ("collection show desk", "/api/collections/desk"),
    ("scenario run talk.json --record", ""),
    ("scenario run talk.json --replay", ""),
    ("backup home.tar.gz", ""),
    ("restore home.tar.gz", ""),
];

fn write_files(folder: &Path, scale: usize) {
    let write = |name: &str, text: String| fs::write(folder.join(name), text).unwrap();
    let key = |at: usize| format!("k{at:031}");
    write("keys.env", (0..30 * scale).map(|at| format!("SERVICE_{at}_KEY={}\n", key(at))).collect());
    let server = |at: usize| {
        let entry = json!({"command": "npx", "args": ["-y", format!("server-{at}")], "env": {"API_KEY": key(at)}});
        (format!("server-{at}"), entry)
    };
    write("mcp.json", json!({"mcpServers": Value::from_iter((0..10 * scale).map(server))}).to_string());
    let path = |at: usize| {
        let id = json!({"name": "id", "in": "path", "required": true, "schema": {"type": "string"}});
        let summary = format!("Gets the {} of an order", crate::dictionary::english(at));
        let get = json!({"operationId": format!("get{at}"), "summary": summary, "parameters": [id], "responses": {}});
        (format!("/things{at}/{{id}}"), json!({"get": get}))
    };
    let (info, paths) = (json!({"title": "Shop", "version": "1"}), Value::from_iter((0..50 * scale).map(path)));
    let servers = json!([{"url": "http://127.0.0.1:9"}]);
    write("api.json", json!({"openapi": "3.1.0", "info": info, "servers": servers, "paths": paths}).to_string());
    let scenario = |at: usize| json!({"name": at.to_string(), "prompt": "@0", "assertions": {"regex": ["done"]}});
    write("talk.json", Value::from_iter((0..10 * scale).map(scenario)).to_string());
}

/// The time of each step as a command, and then over REST.
async fn round(rig: &Rig, scale: usize, model: &str) -> Vec<(f64, Option<f64>)> {
    let (yard, folder) = (Yard::new(&rig.node, rig.yard.cache.clone()), tempfile::tempdir().unwrap());
    write_files(folder.path(), scale);
    let run = |line: &str| {
        let mut command = yard.command();
        command.envs([("TOOLYARD_MODEL", "openai:m"), ("OPENAI_BASE_URL", model), ("OPENAI_API_KEY", "any")]);
        command.envs(line.starts_with("restore").then(|| ("TOOLYARD_HOME", folder.path().join("restored"))));
        timed(command.args(line.split(' ')).current_dir(folder.path()))
    };
    let key = run(&format!("key create --scope {}", Scope::ALL.map(|it| it.to_string()).join(","))).1;
    let commands = STEPS.map(|(line, _)| run(line).0);
    let (server, mut times) = (Server::start(yard.command().args(["serve", "--listen", "127.0.0.1:0"])), Vec::new());
    for (command, (_, path)) in commands.into_iter().zip(STEPS) {
        let request = [server.request(&format!("GET {path}"), key.trim(), "")].into();
        times.push((command, if path.is_empty() { None } else { Some(median(&server.load(&request, 1, TIME).await)) }));
    }
    times
}

pub async fn all(rig: &Rig) {
    let (model, mut cells) = (instant_model::start(), STEPS.map(|_| [const { Vec::new() }; 2]));
    for scale in [1, 10] {
        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            rounds.push(round(rig, scale, &model).await);
        }
        for (step, [command, rest]) in cells.iter_mut().enumerate() {
            let (commands, requests): (Vec<_>, Vec<_>) = rounds.iter().map(|round| round[step]).unzip();
            command.push(format!("{:.0}", median(&commands)));
            rest.extend(requests.into_iter().collect::<Option<Vec<_>>>().map(|it| format!("{:.1}", median(&it))));
        }
    }
    println!(
        "\nMilliseconds, at the usual size and at ten times that\n\n| Step | Command | REST |\n| --- | --- | --- |"
    );
    for ((line, _), [command, rest]) in STEPS.iter().zip(cells) {
        println!("| `{line}` | {} | {} |", command.join(", "), rest.join(", "));
    }
}
