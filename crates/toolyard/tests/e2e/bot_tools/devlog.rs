//! `devlog` on GitHub and X.

use serde_json::json;

use super::posting::on_x;
use crate::repositories::PERSON;
use crate::yard::eventually;

#[test]
fn a_post_outlasts_faults_and_its_thread_waits_for_a_person() {
    let (services, yard) = on_x();
    let time = (chrono::Utc::now() - chrono::TimeDelta::days(2)).to_rfc3339();
    yard.commit("shop", PERSON, &time, &format!("feat: thank @someone {}", "界".repeat(200)), &[("a", "a")]);
    yard.set_secret("GITHUB_TOKEN", "github_token");
    let yard =
        yard.with("[apps.devlog]\nrepositories = ['shop']\nissue = 'o/r'\nblog = 'o/r'\nmerge = true\nthread = true");
    // The issue is made, but its answer is lost.
    services.fail(json!([{"when": "POST /repos/o/r/issues", "isDone": true}]));
    yard.shell("devlog --publish").fails_with("may have gone out already");
    let state = yard.shell("devlog --publish --json").json();
    assert_eq!([&state["issue"], &state["isMerged"]], [&json!("https://github.com/o/r/issues/61"), &json!(true)]);
    assert_eq!(yard.shell("devlog --publish --json").json(), state);
    let lines = services.lines();
    let count = |start: &str| lines.iter().filter(|line| line.starts_with(start)).count();
    assert_eq!(
        ["POST /repos/o/r/issues 201", "POST /repos/o/r/pulls", "PUT /repos/o/r/pulls", "POST /2/"].map(count),
        [1, 1, 1, 0]
    );

    yard.shell("app enable devlog").ok();
    let (_server, mut sent) = (yard.serve(), Vec::new());
    yard.shell(&format!("approve {}", state["approval"].as_str().unwrap())).ok();
    eventually("the thread goes out", || {
        sent.extend(services.bodies());
        sent.len() == 3
    });
    assert!(sent[1]["text"].as_str().unwrap().contains("thank @\u{200b}someone"));
    assert!(
        sent[2]["text"].as_str().unwrap().ends_with("https://site.test")
            && sent[2]["reply"]["in_reply_to_tweet_id"] == "2"
    );
}
