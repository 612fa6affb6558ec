//! Prices, the ledger and posts, through the API.

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, says};
use crate::server::{Client, TestServer, column};
use crate::yard::{TestYard, eventually};

const SHOUT: &str = "tool:kit::shout";

/// The owner shares `kit`. Also returns the owner, and another user.
fn open(yard: &TestYard) -> (TestServer, Client, Client) {
    yard.shell("share kit").ok();
    let server = yard.serve();
    let owner =
        server.with_key(&yard.shell("key create --scope search,run,collections,usage,publish,approve,admin").line());
    let buyer = server.user(yard, "buyer");
    (server, owner, buyer)
}

fn balance(client: &Client) -> Value {
    client.get("/api/credit").data()
}

#[test]
fn nobody_pays_without_consent_for_a_failure_or_past_their_credit() {
    for on_postgres in [false, true] {
        let yard = if on_postgres { TestYard::new().on_postgres() } else { TestYard::new() }.with_kit("1.0.0");
        let (_server, owner, buyer) = open(&yard);
        let price = |client: &Client, subject, price| {
            client.ask("PUT /api/market/price", json!({"subject": subject, "price": price}))
        };
        let accept = |subject, price| {
            buyer.ask("PUT /api/market/accepted-price", json!({"subject": subject, "price": price})).ok()
        };
        let issue =
            |amount, note| owner.ask("POST /api/credit", json!({"user": "buyer", "amount": amount, "note": note}));
        let shout = || buyer.call("kit::shout", json!({"text": "a"}));
        shout().ok();
        price(&buyer, SHOUT, "1").fails(403, "only its publisher");
        price(&owner, SHOUT, "0,1").fails(400, "no commas");
        for subject in [SHOUT, "tool:kit::fail", "tool:kit::hang"] {
            price(&owner, subject, "0.1").ok();
        }

        let asked = shout().fails(403, "pay owner 0.10 of your credit");
        let approve = format!("POST /api/approvals/{}/approve", asked.json["error"]["approval"].as_str().unwrap());
        assert_eq!([&owner, &buyer].map(|user| user.get("/api/approvals").data().as_array().unwrap().len()), [0, 1]);
        owner.ask(&approve, json!({})).fails(403, "only the user who would pay");
        buyer.new_key(json!({})).ask(&approve, json!({})).fails(403, "scope `approve`");
        buyer.ask(&approve, json!({})).ok();
        shout().fails(403, "too little credit");

        issue("0.75", "=HYPERLINK(\"x\");@y").ok();
        accept("tool:kit::fail", "0.1");
        accept("tool:kit::hang", "0.1");
        buyer.call("kit::fail", json!({})).fails(422, "out of order");
        let body = json!({"toolId": "kit::hang", "params": {"hang": true}}).to_string();
        let given_up =
            buyer.request("POST /api/registry/execute").body(body).timeout(std::time::Duration::from_secs(2));
        assert!(given_up.send().is_err());
        eventually("the abandoned call holds no credit", || issue("-0.75", "").status == 200);
        issue("0.75", "").ok();

        let statuses =
            std::thread::scope(|scope| [(); 12].map(|()| scope.spawn(|| shout().status)).map(|it| it.join().unwrap()));
        assert_eq!(statuses.iter().filter(|status| **status == 200).count(), 7, "{statuses:?}");
        owner.call("kit::shout", json!({"text": "a"})).ok();
        assert_eq!([balance(&buyer), balance(&owner)], ["0.05", "0.70"]);
        issue("-0.06", "").fails(409, "has 0.05");

        issue("1", "").ok();
        price(&owner, SHOUT, "0.2").ok();
        shout().fails(403, "pay owner 0.20");
        price(&owner, SHOUT, "0.000001").ok();
        shout().ok();
        assert_eq!(balance(&buyer), "1.049999");
        price(&owner, SHOUT, "0.1").ok();
        let asked = shout().fails(403, "pay owner 0.10");
        accept(SHOUT, "0.1");
        let request = buyer.get(&format!("/api/approvals/{}", asked.json["error"]["approval"].as_str().unwrap()));
        assert_eq!(request.data()["state"], "approved");

        let csv = String::from_utf8(buyer.get("/api/credit/statement.csv").bytes).unwrap();
        let lines: Vec<&str> = csv.lines().collect();
        assert!(lines[1].ends_with(r#""issue",0.75,0.75,"owner","'=HYPERLINK(""x"");'@y","""#), "{csv}");
        assert!(lines.len() == 13 && lines[4].contains(r#""charge",-0.10,0.65,"owner","kit::shout""#), "{csv}");
    }
}

#[test]
fn an_agent_is_paid_for_each_answer_and_its_fork_trusts_nothing() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_kit("1.0.0");
    let (_server, owner, buyer) = open(&yard);
    let rules = json!({"default": "allow", "rules": [{"pattern": "kit", "permission": "allow"}]});
    let new =
        json!({"name": "Guide", "isPublic": true, "toolIds": ["kit::shout"], "toolPermissions": rules, "maxCost": 500});
    let id = owner.ask("POST /api/agents", new).data()["id"].as_str().unwrap().to_owned();
    let price = json!({"subject": format!("agent:{id}"), "price": "2"});
    owner.ask("PUT /api/market/price", price.clone()).ok();
    owner.ask("POST /api/credit", json!({"user": "buyer", "amount": "5"})).ok();
    buyer
        .ask("POST /api/user/api-keys", json!({"keyName": "OPENAI_API_KEY", "keyValue": crate::model_mock::MODEL_KEY}))
        .ok();
    let chat = || buyer.ask(&format!("POST /api/agents/{id}/chat"), json!({"message": "Hello"}));
    chat().fails(403, "each use of the agent guide");
    buyer.ask("PUT /api/market/accepted-price", price).ok();
    mock.script([json!({"status": 400}), says("Hello")]);
    assert_ne!(chat().status, 200);
    assert_eq!(balance(&buyer), "5.00");
    chat().ok();
    assert_eq!([balance(&buyer), balance(&owner)], ["3.00", "2.00"]);

    let fork = buyer.ask(&format!("POST /api/agents/{id}/fork"), json!({})).data();
    assert_eq!(
        json!([fork["owner"], fork["isPublic"], fork["toolIds"], fork["maxCost"], fork["toolPermissions"]]),
        json!(["buyer", false, ["kit::shout"], null, {"default": null, "rules": [{"pattern": "kit", "permission": "ask"}]}])
    );
}

#[test]
fn reviews_count_once_and_what_an_admin_hides_stays_hidden() {
    for on_postgres in [false, true] {
        let yard = if on_postgres { TestYard::new().on_postgres() } else { TestYard::new() }.with_kit("1.0.0");
        let (_server, owner, buyer) = open(&yard);
        let post = |client: &Client, post: Value| client.ask("POST /api/market/posts", post);
        let review = |client, rating| post(client, json!({"kind": "review", "subject": SHOUT, "rating": rating}));
        let standing = || {
            let standing = owner.get(&format!("/api/market/standing?subject={SHOUT}")).data();
            json!([standing["reviews"], standing["rating"], standing["stars"]])
        };
        review(&owner, 5).fails(403, "your own");
        review(&buyer, 6).fails(400, "from 1 to 5");
        review(&buyer, 5).ok();
        let route = format!("/api/market/posts/{}", review(&buyer, 2).data()["id"].as_str().unwrap());
        for _ in 0..2 {
            buyer.ask("PUT /api/market/star", json!({"subject": SHOUT, "isStarred": true})).ok();
        }
        assert_eq!(standing(), json!([1, 2.0, 1]));

        owner.ask(&format!("POST {route}/report"), json!({"reason": "Spam"})).ok();
        assert_eq!(owner.get("/api/market/reports").data()[0]["reports"], json!(["owner: Spam"]));
        owner.ask(&format!("PATCH {route}"), json!({"isHidden": true})).ok();
        buyer.ask(&format!("DELETE {route}"), json!({})).fails(403, "only an admin");
        assert_eq!(review(&buyer, 1).data()["isHidden"], true);
        assert_eq!(standing(), json!([0, null, 1]));
        assert_eq!(owner.get(&format!("/api/market/posts?kind=review&subject={SHOUT}")).data(), json!([]));

        let question = post(&buyer, json!({"kind": "question", "subject": SHOUT, "text": "Why?"})).data();
        let answer = |subject| {
            post(&owner, json!({"kind": "answer", "subject": subject, "questionId": question["id"], "text": "So."}))
        };
        answer("tool:kit::fail").fails(404, "no question");
        answer(SHOUT).ok();
        let questions = buyer.get(&format!("/api/market/posts?kind=question&subject={SHOUT}")).data();
        assert_eq!(column(&questions[0]["answers"], "text"), ["So."]);

        let [first, _] = ["Maps", "Tides"].map(|text| post(&buyer, json!({"kind": "idea", "text": text})).data());
        let vote = json!({"subject": format!("idea:{}", first["id"].as_str().unwrap()), "isStarred": true});
        owner.ask("PUT /api/market/star", vote).ok();
        assert_eq!(column(&buyer.get("/api/market/posts?kind=idea").data(), "text"), ["Maps", "Tides"]);
    }
}
