//! Lending a key through a team's collection.

use serde_json::json;

use crate::egress::KEY;
use crate::network_mock::NetworkMock;
use crate::server::{Client, column};
use crate::yard::{TestYard, fixture, node};

#[test]
fn ten_colleagues_use_one_key_that_none_can_read() {
    for yard in [TestYard::new(), TestYard::new().on_postgres()] {
        let mock = NetworkMock::start(node());
        let yard = yard.with(&mock.settings());
        yard.shell("team create lab").ok();
        yard.run(&["publish", &fixture("caller"), "--team", "lab"]).ok();
        yard.run_with_stdin(&["secret", "set", "FOO", "--team", "lab"], KEY).ok();
        yard.shell("collection create web --team lab --public").ok();
        for line in [
            "collection add web caller::request",
            "grant caller --collection web --secret FOO --host a.test",
            "team quota lab 2 --member *",
            "team quota lab 12 --secret FOO",
        ] {
            yard.shell(line).ok();
        }
        yard.shell("grant caller --collection web --secret FOO --raw").fails_with("cannot be granted raw");
        let server = yard.serve();
        let members: Vec<Client> = (0..10).map(|number| server.user(&yard, &format!("member{number}"))).collect();
        (0..10).for_each(|number| drop(yard.shell(&format!("team add lab member{number}")).ok()));
        let agents: Vec<Client> =
            members.iter().map(|member| member.new_key(json!({"collection": "lab/web"}))).collect();
        let fetch = |client: &Client| {
            client.call("caller::request", json!({"url": "https://a.test/", "headers": {"x-key": "$FOO"}}))
        };
        for agent in agents.iter().chain(&agents[..1]) {
            assert!(!fetch(agent).ok().to_string().contains("yranac"));
        }
        assert_eq!(mock.take_requests().iter().filter(|request| request["headers"]["x-key"] == KEY).count(), 11);
        assert!(fetch(&agents[0]).fails(429, "2 calls a day").headers.contains_key("retry-after"));
        fetch(&agents[1]).ok();
        fetch(&agents[2]).fails(429, "12 calls a day");

        // A record shows a guess at the key's start the same way, right or wrong.
        for guess in ["canary", "carrot"] {
            agents[4].call("caller::request", json!({"a": format!("{} {guess}-and-more", "x".repeat(4083))}));
            assert!(agents[4].get("/api/runs").data()[0]["input"].as_str().unwrap().ends_with(&format!("{guess}…")));
        }
        assert_eq!(agents[4].get("/api/sources").data()[0]["tools"].as_array().unwrap().len(), 1);
        yard.shell("team quota lab 1 --tool caller::absent").fails_with("none of the team's collections");
        let rival = yard.path(&yard.package(json!({"name": "rival", "version": "1.0.0"}), &[]));
        members[4]
            .laptop()
            .run(&["publish", rival.to_str().unwrap(), "--team", "lab"])
            .fails_with("only an admin of lab");
        server
            .with_key(&yard.shell("key create").line())
            .ask("DELETE /api/collections/web/tools/caller", json!({}))
            .fails(403, "scope `grants`");

        // A member can neither widen the loan nor take it along.
        let member = &members[3];
        agents[3].call("caller::blurt", json!({})).fails(404, "in the collection web");
        agents[3]
            .ask("POST /api/registry/execute", json!({"toolId": "caller::request", "env": {"A": "b"}}))
            .fails(403, "cannot send variables");
        member.ask("POST /api/grants", json!({"source": "caller", "collection": "lab/web", "grant": {"secrets": ["FOO"], "hosts": ["b.test"]}})).fails(403, "only its owner");
        member.ask("POST /api/collections/lab%2Fweb/fork", json!({})).ok();
        mock.take_requests();
        fetch(member).ok();
        fetch(&member.new_key(json!({"collection": "member3/web"}))).ok();
        assert_eq!(
            column(&mock.take_requests().iter().map(|request| request["headers"].clone()).collect(), "x-key"),
            ["undefined"; 2]
        );
        yard.shell("team remove lab member3").ok();
        fetch(&agents[3]).fails(404, "has no tool of caller");

        let admin = server.with_key(&yard.shell("key create --scope usage").line());
        let usage = |by: &str| admin.get(&format!("/api/usage?team=lab&by={by}")).data();
        assert_eq!(usage("member").as_array().unwrap().len(), 10);
        for (by, name) in [("tool", "caller::request"), ("secret", "FOO")] {
            let row = &usage(by)[0];
            assert_eq!(
                (&row["name"], row["calls"].as_i64().unwrap() - row["failures"].as_i64().unwrap()),
                (&json!(name), 12)
            );
        }
    }
}

#[test]
fn a_collections_own_variables_serve_its_owner_alone() {
    let yard = TestYard::new();
    let manifest =
        json!({"name": "keyed", "tpmjs": {"category": "web", "env": [{"name": "EXA_API_KEY", "description": "d"}]}});
    yard.run(&["add", &yard.package(manifest, &[("length", "execute: () => process.env.EXA_API_KEY.length")])]).ok();
    yard.shell("share keyed").ok();
    let server = yard.serve();
    let (author, reader) = (server.user(&yard, "author"), server.user(&yard, "reader"));
    let id = author.ask("POST /api/collections", json!({"name": "My Tools", "isPublic": true})).data()["id"].take();
    assert_eq!(
        author.ask("POST /api/collections/my-tools/tools/from-package", json!({"npmPackageName": "keyed"})).data()["added"],
        1
    );
    let variables = json!({"envVars": {"EXA_API_KEY": "12345678"}});
    author.new_key(json!({})).ask("PATCH /api/collections/my-tools", variables.clone()).fails(403, "scope `secrets`");
    assert_eq!(author.ask("PATCH /api/collections/my-tools", variables).data()["variables"], json!(["EXA_API_KEY"]));
    let call = json!({"toolId": "keyed::length", "collection": id});
    assert_eq!(author.ask("POST /api/registry/execute", call.clone()).result(), 40, "a placeholder");
    reader.ask("POST /api/registry/execute", call).fails(422, "needs EXA_API_KEY");
    assert_eq!(reader.get("/api/collections?public=true").data()[0]["variables"], json!([]));
}
