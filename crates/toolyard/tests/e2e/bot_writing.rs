//! A tool's whole life, across Discord and a forge.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::discord_fake::{APPROVER, Discord, GENERAL, MEMBER};
use crate::gitea::Gitea;
use crate::mcp_client::listening;
use crate::model_mock::{ModelMock, calls, says};
use crate::server::{Answer, column, http};
use crate::writing::{BREAKS, COUNTS, TOOL, script};
use crate::yard::{TestYard, eventually};

/// Waits for its `issue` or `pull` on the forge.
fn number(yard: &TestYard, purpose: &str, stage: &str, of: &str) -> Value {
    eventually(&format!("its {of} is there"), || !yard.proposal(purpose, stage)[of].is_null());
    yard.proposal(purpose, stage)[of].take()
}

fn button(verb: &str, proposal: &Value) -> String {
    format!("{verb} {}", proposal[if verb == "vote" { "id" } else { "approvalId" }].as_str().unwrap())
}

#[test]
fn request_to_rollback() {
    let (discord, models, gitea) = (Discord::start(), ModelMock::start(), Gitea::start());
    let yard = TestYard::new().with_bot(&discord.url, &models, "classify = false").with_forge(&gitea, &gitea.url);
    let _server = discord.serve(&yard);

    models.script(script(&[]));
    assert!(discord.ask(GENERAL, MEMBER, "Make a tool that counts words").contains("It is proposal"));
    let (idea, issue) = (yard.proposal("new", "proposed"), number(&yard, "new", "proposed", "issue"));
    assert_eq!(discord.press("3", &button("vote", &idea)), "It has 2 votes.");

    // No text approves it, whoever writes it. Nor does a button or a label from someone else.
    discord.say(GENERAL, APPROVER, &button("approve", &idea));
    gitea.ask("approver", &format!("POST /issues/{issue}/comments"), json!({"body": "/approve claude-approved"}));
    assert!(discord.press(MEMBER, &button("approve", &idea)).contains("only an approver"));
    gitea.label("member", &issue, "approved");

    // A label starts an agent too, which shows that the forge has been read since.
    let question = gitea.ask("member", "POST /issues", json!({"title": "Why?", "body": button("approve", &idea)}));
    models.script(
        [
            vec![json!({"when": "Answer this issue", "text": "Because, @member."})],
            script(&["return { words: 0 };", COUNTS]),
        ]
        .concat(),
    );
    gitea.label("approver", &question["number"], "triage");
    gitea.comment_with("Because, @\u{200b}member.");
    yard.proposal("new", "proposed");

    gitea.label("approver", &issue, "approved");
    let pull = number(&yard, "new", "review", "pull");
    assert!(
        column(&json!(gitea.list(&format!("/pulls/{pull}/files"))), "filename")
            .contains(&"tools/written-word-count/tool.js")
    );

    // A label holds only for the code that was posted.
    let branch = gitea.ask("robot", &format!("GET /pulls/{pull}"), json!({}))["head"]["ref"].take();
    gitea.ask("member", "POST /contents/more.js", json!({"branch": branch, "content": "MQ=="}));
    gitea.label("approver", &pull, "approved");
    gitea.comment_with("its label approves nothing");
    assert!(discord.press(APPROVER, &button("approve", &yard.proposal("new", "review"))).contains("You have approved"));
    discord.post_with("is live");

    yard.shell("agent change crew/helper --tool written-word-count").ok();
    let count = || {
        models.script([calls("wordCount", json!({"text": "one two three"})), says("RESULTS")]);
        discord.ask(GENERAL, MEMBER, "Count: one two three")
    };
    assert_eq!(count(), r#"{"words":3}"#);

    models.script(script(&[BREAKS]));
    discord.ask(GENERAL, MEMBER, "Change wordCount, so that it is quicker");
    discord.press(APPROVER, &button("approve", &yard.proposal("change", "proposed")));
    gitea.label("approver", &number(&yard, "change", "review", "pull"), "approved");
    let second = yard.proposal("change", "live");
    for _ in 0..3 {
        let answer = count();
        assert!(answer.contains("too long"), "{answer}");
    }
    assert_eq!(count(), r#"{"words":3}"#);
    yard.call(&TOOL.replace("::", "@2.0.0::"), json!({"text": "a"})).fails_with("2.0.0");
    discord.post_with("has been rolled back");
    gitea.comment_with("is now: rolled back");
    assert_eq!(yard.proposal("fix", "proposed")["reason"], "Version 2.0.0 has failed 3 of its 3 calls.");

    let log = yard.shell("agent decisions --of crew -n 100 --json").json();
    let own = log.as_array().unwrap().iter().rev().filter(|step| step["context"]["proposal"] == second["id"]);
    let steps = ["PROPOSE_TOOL", "APPROVE_TOOL", "BUILD_TOOL", "RELEASE_TOOL", "ROLL_BACK_TOOL"];
    assert_eq!(column(&own.cloned().collect(), "decisionType"), steps);
}

/// The server dies each time that a post has arrived and its answer has not, and once while the code is being written.
#[test]
fn a_kill_at_any_step_loses_no_proposal_and_repeats_no_post() {
    let (discord, models, gitea) = (Discord::start(), ModelMock::start(), Gitea::start());
    let proxies = [&discord.url, &gitea.url].map(|url| listening("stalling-proxy.mjs", &[url]));
    let yard = TestYard::new().with_bot(&proxies[0].1, &models, "classify = false").with_forge(&gitea, &proxies[1].1);
    let stalled = || {
        proxies.iter().map(|(_, url)| Answer::from(http().get(format!("{url}/stalled"))).json.as_u64().unwrap()).sum()
    };
    let (mut server, mut kills) = (Some(discord.serve(&yard)), 0_u64);
    let mut until = |what: &str, holds: &dyn Fn() -> bool| {
        eventually(what, || {
            // A kill can also fall between the note of a post and its sending. A person then says to send it.
            for request in yard.shell("approve --json").json().as_array().unwrap() {
                if request["summary"].as_str().unwrap().starts_with("send a post again") {
                    yard.run(&["approve", request["id"].as_str().unwrap()]).ok();
                }
            }
            let holds = holds();
            if holds || std::mem::replace(&mut kills, stalled()) != kills {
                drop(server.take());
                server = Some(yard.serve());
            }
            holds
        })
    };
    let has = |field: &str| yard.shell("proposal list --json").json()[0][field].is_number();
    let has_posted = |words: &str| discord.posts().iter().any(|post| post.to_string().contains(words));

    models.script([vec![json!({"when": "You write one tool", "ending": "never"})], script(&[COUNTS])].concat());
    discord.say(GENERAL, MEMBER, "<@900> Make a tool that counts words");
    until("the idea is posted", &|| has("issue") && has_posted("write the tool"));
    gitea.label("approver", &json!(1), "approved");
    until("the code is being written", &|| json!(models.requests()).to_string().contains("You write one tool"));
    until("the code is posted", &|| has("pull") && has_posted("request.txt") && has_posted("1.0.0"));
    gitea.label("approver", &json!(2), "approved");
    until("the news is posted", &|| has_posted("is live") && gitea.list("/issues?state=closed").len() == 1);

    assert_eq!(yard.call(TOOL, json!({"text": "a b"})).json(), json!({"words": 2}));
    assert_eq!(column(&yard.shell("proposal list --json").json(), "stage"), ["live"]);
    assert_eq!([gitea.list("/issues?state=all").len(), gitea.list("/issues/comments").len()], [2, 1]);
    let texts: Vec<String> = discord.posts().iter().map(|post| post["message"]["content"].to_string()).collect();
    assert_eq!(texts.iter().collect::<HashSet<_>>().len(), texts.len(), "{texts:#?}");
}
