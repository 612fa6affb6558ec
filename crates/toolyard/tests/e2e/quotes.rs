//! `toolyard quotes`, and its directory.

use std::fs;

use serde_json::{Value, json};

use crate::file_server::FileServer;
use crate::server::column;
use crate::yard::{TestYard, fixture, provided};

impl TestYard {
    pub fn with_quotes(self) -> Self {
        self.run(&["quotes", "import", &fixture("words/passages.jsonl")]).ok();
        self.run(&["quotes", "directory", "import", &fixture("words/businesses.csv")]).ok();
        self.shell("app enable quotes").ok();
        self
    }
}

#[test]
fn quotes_and_businesses_are_found_by_word_and_by_meaning() {
    let yard = TestYard::new().with(&format!("search.model = {:?}", provided("TOOLYARD_TEST_MODEL"))).with_quotes();
    let first = |line: &str| yard.shell(&format!("quotes {line} --json")).json()[0].take();
    assert_eq!(first("search anger")["citation"], "The First Test, Notes 1, ¶ 1, translated by The Second Test");
    assert_eq!([&first("search death")["number"], &first("search money and wealth")["number"]], [2, 3]);
    assert_eq!(first("search graves")["permalink"], "/apps/quotes/passages/2");
    assert_eq!(first("directory search bread")["name"], "Rye & Shine");
    assert_eq!(first("directory search spoke wroks")["number"], 3);
    assert_eq!(first("directory search --category CYCLING")["number"], 3);
    let all = yard.shell("quotes directory search --json").json();
    assert_eq!(column(&all, "name"), ["Acorn Books", "Rye & Shine", "Rye & Shine", "Spoke Works"]);
    let found = yard.call("quotes::search", json!({"query": "a good life", "author": "the third test"})).json();
    assert_eq!(column(&found["results"], "work"), ["Letters"]);
    assert_eq!(yard.call("quotes::findBusiness", json!({"category": "bakery"})).json()["total"], 2);
}

#[test]
fn an_import_from_a_url_updates_in_place() {
    let (yard, files) = (TestYard::new().with_quotes(), FileServer::start(None));
    let today = yard.shell("quotes today --json").json();
    let passages = fs::read_to_string(fixture("words/passages.jsonl")).unwrap();
    let more: String = (0..50)
        .map(|number| json!({"Quote": format!("Count to {number}."), "Author": "A"}).to_string() + "\n")
        .collect();
    files.put("/latest", passages.replace("wait before", "pause before") + &more);
    let imported = yard.shell(&format!("quotes import {}/latest --json", files.url)).json();
    assert_eq!([&imported["added"], &imported["updated"], &imported["unchanged"]], [50, 1, 2]);
    assert_eq!(yard.shell("quotes search pause --json").json()[0]["number"], 1);
    assert_eq!(yard.shell("quotes search wait --json").json(), json!([]));
    let later = yard.call("quotes::today", json!({})).json();
    assert!(later["number"] == today["number"] || later["date"] != today["date"]);
    yard.shell(&format!("quotes import {}/gone", files.url)).fails_with("404");
    yard.shell("quotes directory export -o copy.csv").ok();
    assert_eq!(yard.shell("quotes directory import copy.csv --json").json()["unchanged"], 4);
    TestYard::new().shell("quotes today").fails_with("there are no quotes yet");
}

#[test]
fn submissions_are_moderated_on_postgres() {
    let yard = TestYard::new().on_postgres().with("server.public_listing = true").with_quotes();
    let server = yard.serve();
    let (anyone, moderator) =
        (server.nobody(), server.with_key(&yard.shell("key create --scope search,approve").line()));
    let submit = |fields: Value| anyone.ask("POST /apps/quotes/directory/submit", json!({"fields": fields}));
    let listed = || anyone.get("/apps/quotes/api/directory?category=florist").ok()["total"].take();
    submit(json!({"name": "Petals"})).fails(400, "needs its `category`");
    let asked = submit(json!({"name": "Petals", "category": "Florist"})).data();
    assert_eq!(submit(json!({"name": "Petals", "category": "Florist"})).data(), asked);
    assert_eq!(listed(), 0);
    yard.run(&["approve", asked["id"].as_str().unwrap()]).ok();
    assert_eq!(listed(), 1);
    yard.run(&["approve", asked["id"].as_str().unwrap(), "--roll-back"]).ok();
    assert_eq!(listed(), 0);

    let today = || anyone.get("/apps/quotes/api/today").data();
    let feed = || String::from_utf8(anyone.get("/apps/quotes/feed.xml").bytes).unwrap();
    let (number, permalink) = (today()["number"].take(), today()["permalink"].as_str().unwrap().to_owned());
    assert_eq!(yard.shell("quotes today --json").json()["number"], number);
    assert!(feed().contains(&format!("<link href=\"{}{permalink}\"/>", server.url)), "{}", feed());
    anyone.ask("POST /apps/quotes/passages/remove", json!({"number": number})).fails(403, "only a curator");
    moderator.ask("POST /apps/quotes/passages/remove", json!({"number": number})).ok();
    assert_ne!(today()["number"], number);
    assert!(anyone.get(&permalink).status == 404 && !feed().contains(&permalink));
}

#[test]
fn strangers_cannot_fill_the_owners_queue() {
    let yard = TestYard::new().with("server.public_listing = true").with_quotes().adding("unruly");
    let server = yard.serve();
    let user = server.user(&yard, "keen");
    let submit = |client: &crate::server::Client, number: usize| {
        client.ask("POST /apps/quotes/passages/submit", json!({"fields": {"text": number.to_string(), "author": "A"}}))
    };
    (0..100).for_each(|number| drop(submit(&user, number).ok()));
    submit(&user, 100).fails(409, "100 of your requests are already waiting");
    submit(&server.nobody(), 100).ok();
    let laptop = server.with_key(&yard.shell("key create").line()).laptop();
    laptop.shell("grant unruly --host example.test").fails_with("must approve this first");
}
