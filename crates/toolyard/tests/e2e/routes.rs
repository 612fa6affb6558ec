//! Every route in the OpenAPI document: as nobody, with a key that lacks its scope, and as another user.

use serde_json::{Value, json};
use toolyard_types::Scope;

use crate::installing::yard_with_registry;
use crate::model_mock::{ModelMock, calls, says};
use crate::server::{Answer, Client};

/// In the name or content of all that the owner keeps private.
const MARK: &str = "classified";

/// Fills a route's path, query and body with the owner's things.
fn aim(client: &Client, route: &str, operation: &Value, owners: &Value) -> Answer {
    let (mut route, mut query) =
        (route.replace("{key}", if client.key.is_empty() { "none" } else { &client.key }), Vec::new());
    let id = owners["ids"]
        .as_object()
        .unwrap()
        .iter()
        .find(|(part, _)| route.contains(*part))
        .map(|(_, id)| id.as_str().unwrap());
    route = route.replace("{id}", id.unwrap_or_default());
    for parameter in operation["parameters"].as_array().unwrap() {
        let name = parameter["name"].as_str().unwrap();
        let value = owners[name].as_str().unwrap_or_default();
        match parameter["in"].as_str() {
            Some("path") => route = route.replace(&format!("{{{name}}}"), value),
            _ => query.extend((!value.is_empty()).then(|| format!("{name}={value}"))),
        }
    }
    let schema = &operation["requestBody"]["content"]["application/json"]["schema"];
    let body: Value = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .filter_map(|(name, _)| Some((name, owners.get(name)?.clone())))
        .collect();
    client.ask(&format!("{route}?{}", query.join("&")), body)
}

#[test]
fn no_route_gives_one_user_what_is_anothers() {
    let mut tables = Vec::new();
    for on_postgres in [false, true] {
        // What a name means to someone else is asked of npm, which here has nothing.
        let (yard, _npm) = yard_with_registry();
        let yard = if on_postgres { yard.on_postgres() } else { yard };
        let mock = ModelMock::start();
        let idea = json!({"name": "tell", "description": MARK, "useCase": MARK, "inputSchema": {"type": "object"}, "outputSchema": {}, "examples": [{"input": {}, "output": 1}]});
        let screening = json!({"reason": MARK, "confidence": 1}).to_string();
        mock.script([
            calls("remember", json!({"text": MARK})),
            calls("propose_tool", idea),
            says(&screening),
            says(MARK),
        ]);
        let yard = yard.with("server.rate.sign_in = 1000").with_models(&mock);
        yard.run(&[
            "add",
            &yard.package(
                json!({"name": "hush", "version": "1.0.0", "description": MARK}),
                &[("get", "execute: () => 'classified'")],
            ),
        ])
        .ok();
        yard.set_secret("hush", MARK);
        let collection = yard.shell("collection create box --description classified").line();
        for line in [
            "collection add box hush",
            "grant hush --env MODE=classified",
            "run hush::get",
            "team create crew",
            "agent create spy --prompt classified --tool hush --write-tools",
            "agent schedule spy 1year classified",
            "agent ask --agent spy -c talk --memory classified",
            "team quota crew 5 --secret classified",
        ] {
            yard.shell(line).ok();
        }
        yard.run(&["scenario", "add", &yard.write("one.yaml", "{ collection: box, prompt: It is classified }")]).ok();
        let server = yard.serve();
        let agent = server.with_key(&yard.shell("key create --name classified").line());
        agent
            .ask("POST /api/grants", json!({"source": "hush", "grant": {"hosts": ["classified.test"]}}))
            .fails(403, "APPROVAL_REQUIRED");
        let first_id = |line: &str| yard.shell(line).json()[0]["id"].clone();
        let owners = json!({
            "ids": {"/agents": first_id("agent list --json"), "/conversations": first_id("agent history --json"), "/memories": first_id("agent memory --json"),
                "/decisions": first_id("agent decisions --json"), "/schedules": first_id("agent schedules --json"), "api/scenarios": first_id("scenario list --json"),
                "/proposals": first_id("proposal list --json"), "/posts": "none", "/collections": collection, "/runs": first_id("logs --json"), "/approvals": first_id("approve --json"), "api-keys": first_id("key list --json"), "/quotas": yard.shell("team show crew --json").json()["quotas"][0]["id"]},
            "source": "hush", "packageName": "hush", "npmPackageName": "hush", "name": "hush", "toolId": "hush::get", "q": "hush", "about": "hush",
            "uid": "spy", "conversation": "talk", "agent": "owner/spy", "message": "hello", "when": "1h", "isGood": true, "isFor": true, "share": 50, "collectionId": collection,
            "subject": "tool:hush::get", "kind": "question", "text": "Why?", "price": "1", "amount": "1", "isStarred": true, "reason": "None",
            "team": "crew", "user": "owner", "number": "0", "code": "none", "secret": "hush", "isPublic": true, "calls": 1, "per": "day",
        });
        let state = || {
            [
                "list",
                "grant",
                "collection list",
                "secret list",
                "team list",
                "logs",
                "agent list",
                "agent history",
                "agent memory",
                "agent decisions",
                "agent schedules",
                "scenario list",
                "proposal list",
            ]
            .map(|line| yard.shell(&format!("{line} --json")).json())
        };
        let (before, other, document) =
            (state(), server.user(&yard, "other"), server.nobody().get("/api/openapi.json").ok());
        let mut table = String::new();
        for (path, operations) in document["paths"].as_object().unwrap() {
            for (method, operation) in operations.as_object().unwrap() {
                let (route, scope) =
                    (format!("{} {path}", method.to_uppercase()), operation["security"][0]["key"][0].as_str());
                let lacking = scope.map(|scope| {
                    // Those two routes file an approval for a key that can run tools.
                    let rest = Scope::ALL.map(|scope| scope.to_string()).into_iter().filter(|other| {
                        other != scope && (other != "run" || !operation["x-access"].to_string().contains("approval"))
                    });
                    let key = yard.shell(&format!("key create --scope {}", rest.collect::<Vec<_>>().join(","))).line();
                    aim(&server.with_key(&key), &route, operation, &owners)
                        .fails(403, &format!("scope `{scope}`"))
                        .status
                });
                let answers = [server.nobody(), other.new_key(json!({"scopes": Scope::ALL[..11]}))]
                    .map(|client| aim(&client, &route, operation, &owners));
                for answer in &answers {
                    assert!(!String::from_utf8_lossy(&answer.bytes).contains(MARK), "{route}: {}", answer.json);
                }
                table += &format!(
                    "{} {} {}  {route}\n",
                    answers[0].status,
                    lacking.map_or("---".into(), |status| status.to_string()),
                    answers[1].status
                );
            }
        }
        let ids = |part: &str| owners["ids"][part].as_str().unwrap();
        let pages = [
            "/tools?q=hush /tools/hush /tools/hush::get /cards/hush::get /collections/owner/box /agents/owner/spy /users/owner".into(),
            "/market /market?tab=agents /admin/users /dashboard/approvals?tab=all /dashboard/credit?team=crew".into(),
            format!("/dashboard/runs/{} /dashboard/approvals/{}", ids("/runs"), ids("/approvals")),
format!("/dashboard/proposals /dashboard/proposals/{}", ids("/proposals")),
            format!("/playground?conversation={} /dashboard/scenarios/{}", ids("/conversations"), ids("api/scenarios")),
        ];
        for path in pages.join(" ").split(' ') {
            let answers = [&server.nobody(), &other].map(|client| client.get(path));
            assert!(answers.iter().all(|answer| !String::from_utf8_lossy(&answer.bytes).contains(MARK)), "{path}");
            let path = Some(path).filter(|path| !path.contains(char::is_numeric) && !path.contains("/proposals/"));
            table +=
                &format!("{} --- {}  {}\n", answers[0].status, answers[1].status, path.unwrap_or("a page with an id"));
        }
        assert_eq!(state(), before);
        assert_eq!(
            agent.get(&format!("/api/approvals/{}", owners["ids"]["/approvals"].as_str().unwrap())).data()["state"],
            "pending"
        );
        assert_eq!(agent.call("hush::get", json!({})).result(), MARK);
        tables.push(table);
    }
    assert_eq!(tables[0], tables[1]);
    insta::assert_snapshot!(format!("nobody, a key without the scope, another user\n{}", tables[0]));
}
