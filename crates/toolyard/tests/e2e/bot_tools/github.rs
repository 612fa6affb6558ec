//! Proposals and agents that are answered and started on GitHub.

use serde_json::{Value, json};

use super::Services;
use crate::model_mock::ModelMock;
use crate::writing::{COUNTS, TOOL, maker, script};
use crate::yard::eventually;

#[test]
fn labels_approve_and_start_agents_and_closing_rejects() {
    let ((github, yard), models) = (Services::start(), ModelMock::start());
    let forge =
        "[forge]\nrepository = 'o/r'\nevery = '500ms'\napprovers = { ada = 'owner' }\nagents = { triage = 'maker' }";
    let yard = maker(yard, &models).with(forge);
    yard.set_secret("GITHUB_TOKEN", "github_token");
    let _server = yard.serve();
    let play = |deed: Value| github.tell("github", deed);
    let has_comment = |number: &Value, words: &str| {
        eventually(words, || play(json!({"number": number}))["comments"].to_string().contains(words))
    };
    let number = |purpose: &str, stage: &str, of: &str| {
        eventually("it is on the forge", || yard.proposal(purpose, stage)[of].is_number());
        yard.proposal(purpose, stage)[of].take()
    };

    yard.request(&models, script(&[COUNTS]));
    let issue = number("new", "proposed", "issue");
    play(json!({"login": "brook", "number": issue, "label": "approved"}));

    models.script([vec![json!({"when": "Answer this issue", "text": "It is slow."})], script(&[COUNTS])].concat());
    play(json!({"login": "Ada", "number": 2, "label": "triage"}));
    has_comment(&json!(2), "It is slow.");
    // Another's issue that changes after its label is not the one that the approver read.
    play(json!({"login": "ada", "number": 3, "label": "triage", "editsAfterSeconds": 60}));
    has_comment(&json!(3), "has changed since its label was set");
    yard.proposal("new", "proposed");

    play(json!({"login": "ada", "number": issue, "label": "approved"}));
    play(json!({"login": "ada", "number": number("new", "review", "pull"), "label": "approved"}));
    has_comment(&issue, "is now: live");
    assert_eq!(yard.call(TOOL, json!({"text": "a b"})).json(), json!({"words": 2}));

    yard.request(&models, script(&[]));
    let issue = number("change", "proposed", "issue");
    play(json!({"login": "ada", "number": issue, "closes": true}));
    has_comment(&issue, "is now: rejected");
}
