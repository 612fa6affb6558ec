//! Tools that post in public.

use serde_json::{Value, json};

use super::Services;
use crate::server::{Running, column};
use crate::yard::{TestYard, eventually};

const POST: &str = "bot-x::postToX";
const SENT: &str = "POST /2/tweets 201";

pub(super) fn on_x() -> (Services, TestYard) {
    let (services, yard) = Services::start();
    for key in ["API_KEY", "API_SECRET", "ACCESS_TOKEN", "ACCESS_SECRET"] {
        yard.grant_key("bot-x", &format!("TWITTER_{key}"), "api.x.com");
    }
    (services, yard)
}

#[test]
fn a_tweet_asks_first_and_only_a_person_repeats_it() {
    let (x, yard) = on_x();
    let post = |text: &str| yard.call(POST, json!({"text": text}));
    let asked = post("Hello, 世界!").fails_with("Hello, 世界!");
    assert!(x.lines().is_empty());
    yard.shell(asked.advice()).ok();
    let posted = post("Hello, 世界!").json();
    assert_eq!(posted, json!({"id": "1", "url": "https://x.com/i/status/1"}));
    assert_eq!(yard.call_approved(POST, json!({"text": "Hello, 世界!"})).json(), posted);
    yard.shell(&format!("rule allow {POST}")).ok();
    post(&"界".repeat(141)).fails_with("282 characters");
    assert_eq!(x.lines(), [SENT]);

    x.fail(json!([{"when": "POST", "isDone": true}, {"when": "POST", "status": 503}]));
    let [arrived, lost] = ["arrived", "lost"].map(|text| post(text).fails_with("may have gone out already"));
    assert_eq!(post("arrived").advice(), arrived.advice());
    yard.shell(&format!("{} --reject", arrived.advice())).ok();
    post("arrived").fails_with("not to send it again");
    assert_eq!(x.lines(), [SENT, "POST /2/tweets 503"]);
    yard.shell(lost.advice()).ok();
    assert_eq!(post("lost").json(), post("lost").json());
    assert_eq!(x.lines(), [SENT]);

    x.fail(json!([{"when": "POST", "isDone": true, "isHeld": true}]));
    let killed = Running(yard.command(&["run", POST, r#"{"text": "killed"}"#]).spawn().unwrap());
    eventually("the post arrives", || x.lines() == [SENT]);
    drop(killed);
    post("killed").fails_with("may have gone out already");
    assert!(x.lines().is_empty());

    // A refusal is a known outcome, so it needs no decision.
    yard.set_secret("TWITTER_API_SECRET", "a-wrong-secret");
    post("refused").fails_with("X answered 401");
    yard.set_secret("TWITTER_API_SECRET", "twitter_api_secret");
    assert_eq!(post("refused").json()["id"], "5");
}

#[test]
fn tweets_keep_to_the_rate_limit() {
    let (x, yard) = on_x();
    yard.shell(&format!("rule allow {POST}")).ok();
    let (key, server) = (yard.shell("key create").line(), yard.serve());
    let client = server.with_key(&key);
    let post = |number: u32| client.call(POST, json!({"text": format!("Number {number}")}));
    let spent = json!({"x-rate-limit-remaining": 0, "x-rate-limit-reset": u32::MAX});
    x.fail(json!([{"when": "POST", "status": 429, "headers": spent}]));
    post(0).fails(429, "X answered 429");
    // Refused after its signature was read, so the next try needs a new nonce.
    x.fail(json!([{"when": "POST", "status": 429, "headers": {"retry-after": 1}, "isAdmitted": true}]));
    (0..96).for_each(|number| drop(post(number).result()));
    assert_eq!(x.lines()[..3], ["POST /2/tweets 429", "POST /2/tweets 429", SENT]);

    std::thread::scope(|scope| (96..108).for_each(|number| drop(scope.spawn(move || post(number)))));
    (108..112).for_each(|number| drop(post(number)));
    let refused = post(112).fails(429, "100 posts in 15 minutes");
    assert!(refused.headers.contains_key("retry-after"));
    assert_eq!(x.lines(), [SENT; 4]);
}

#[test]
fn issues_and_pull_requests_on_github() {
    let (github, yard) = Services::start();
    let in_repository = |mut input: Value| {
        input["repository"] = json!("o/r");
        input
    };
    let read = |tool: &str, input| yard.call(&format!("bot-forge::{tool}"), in_repository(input));
    let change = |tool: &str, input| yard.call_approved(&format!("bot-forge::{tool}"), in_repository(input));
    assert!(read("readDiff", json!({"number": 1})).json()["diff"].as_str().unwrap().contains("+let life = 60;"));
    read("readIssue", json!({"number": 99})).fails_with("GitHub answered 404");
    change("createIssue", json!({"title": "Slow"})).fails_with("toolyard grant");
    yard.grant_key("bot-forge", "GITHUB_TOKEN", "api.github.com");

    // A post whose answer is lost is found by its mark.
    github.fail(json!([{"when": "POST", "isDone": true}]));
    change("createIssue", json!({"title": "Slow"})).fails_with("may have gone out already");
    assert_eq!(change("createIssue", json!({"title": "Slow"})).json()["number"], 61);
    change("commentOnIssue", json!({"number": 61, "body": "Seen"})).ok();
    change("commentOnIssue", json!({"number": 61, "body": "x".repeat(65_536)})).fails_with("at most");
    change("closeIssue", json!({"number": 61})).ok();
    let issue = read("readIssue", json!({"number": 61})).json();
    assert!(issue["issue"]["state"] == "closed" && column(&issue["comments"], "body")[0].starts_with("Seen\n"));

    github.lines();
    let files = json!({"README.md": "New", "src/a b.rs": "é"});
    let pull = change("createPullRequest", json!({"title": "Mend", "files": files})).json();
    assert_eq!(pull["url"], "https://github.com/o/r/pull/62");
    let [branch, readme, code, pull] = github.bodies().try_into().unwrap();
    assert_eq!([&readme["content"], &code["content"], &pull["base"]], ["TmV3", "w6k=", "trunk"]);
    assert_eq!(branch["ref"], format!("refs/heads/{}", code["branch"].as_str().unwrap()));
    let open = read("listIssues", json!({"limit": 500})).json();
    let titles = column(&open["issues"], "title");
    assert_eq!((titles.len(), &titles[..2]), (61, &["Mend", "Fault 60"][..]));
}

#[test]
fn a_forges_limits_are_kept_and_a_read_that_hangs_is_tried_again() {
    let (github, yard) = Services::start();
    yard.grant_key("bot-forge", "GITHUB_TOKEN", "api.github.com");
    yard.shell("rule allow bot-forge::commentOnIssue").ok();
    let (key, server) = (yard.shell("key create").line(), yard.serve());
    let client = server.with_key(&key);
    let read = || client.call("bot-forge::readDiff", json!({"repository": "o/r", "number": 1}));
    let slow_down = json!({"when": "GET", "status": 403, "headers": {"retry-after": 1}});
    github.fail(json!([{"when": "GET", "isHeld": true}, slow_down]));
    read().result();
    assert_eq!(github.lines(), ["0", "403", "200"].map(|status| format!("GET /repos/o/r/pulls/1 {status}")));
    let spent = json!({"x-ratelimit-remaining": 0, "x-ratelimit-reset": u32::MAX});
    github.fail(json!([{"when": "GET", "status": 403, "headers": spent}]));
    assert!(read().fails(429, "GitHub answered 403").headers.contains_key("retry-after"));
    assert_eq!(github.lines().len(), 1);

    let comment = |count: u32| {
        client.call("bot-forge::commentOnIssue", json!({"repository": "o/r", "number": 1, "body": count.to_string()}))
    };
    (0..80).for_each(|count| drop(comment(count).result()));
    comment(80).fails(429, "80 posts in 1 minutes");
}

#[test]
fn a_val_is_made_read_changed_and_deleted() {
    let (town, yard) = Services::start();
    let read = |input| yard.call("bot-valtown::readVal", input);
    let change = |tool: &str, input| yard.call_approved(&format!("bot-valtown::{tool}"), input);
    read(json!({"val": "me/hi"})).fails_with("needs VAL_TOWN_API_KEY");
    yard.grant_key("bot-valtown", "VAL_TOWN_API_KEY", "api.val.town");
    let made = change("createVal", json!({"name": "hi", "code": "one", "type": "http"})).json();
    assert_eq!(made["val"]["privacy"], "private");
    assert_eq!(change("updateVal", json!({"val": made["val"]["id"], "code": "twö"})).json()["type"], "http");
    change("updateVal", json!({"val": "me/hi", "code": "three", "path": "lib/a&b.ts"})).ok();
    assert_eq!(read(json!({"val": "me/hi"})).json()["code"], "twö");
    assert_eq!(read(json!({"val": "me/hi", "path": "lib/a&b.ts"})).json()["code"], "three");
    change("deleteVal", json!({"val": "me/hi"})).ok();
    read(json!({"val": "me/hi"})).fails_with("Val Town answered 404");

    town.lines();
    town.fail(json!([{"when": "POST", "status": 502, "isDone": true}]));
    change("createVal", json!({"name": "hi", "code": ""})).fails_with("may have taken effect");
    assert_eq!(town.lines(), ["POST /v2/vals 201"]);
}
