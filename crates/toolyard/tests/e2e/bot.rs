//! The bot in Discord.

use serde_json::json;

use crate::discord_fake::{APPROVER, BOT_TOKEN, Discord, GENERAL, MEMBER, STAFF};
use crate::model_mock::{ModelMock, calls, says};
use crate::writing::when;
use crate::yard::{TestYard, eventually, fixture, node};

#[test]
fn discord_js_takes_the_fake_for_discord() {
    let discord = Discord::start();
    let mut command = std::process::Command::new(node());
    assert!(command.args([&fixture("discord/cross-check.mjs"), &discord.url]).status().unwrap().success());
}

#[test]
fn it_answers_what_is_meant_for_it_once_and_pings_nobody() {
    let (discord, models) = (Discord::start(), ModelMock::start());
    let yard = TestYard::new().with_bot(&discord.url, &models, "");
    assert!(yard.shell("bot doctor").line().contains("It is in Workshop, 500, and listens there"));
    let _server = discord.serve(&yard);

    let route = |respond, reason| {
        when("You route messages", json!({"reason": reason, "respond": respond, "sentiment": "negative", "tools": []}))
    };
    models.script([route(false, "It is a grumble."), route(true, "It is an open question."), says("Try a restart.")]);
    discord.say(GENERAL, MEMBER, "Ugh, rain.");
    discord.say(GENERAL, MEMBER, "Does anyone know why my build hangs?");
    let answer = discord.post_with("Try a restart.");
    let log = yard.shell("agent decisions --of discord.2 --json").line();
    assert!(log.contains("It is a grumble.") && log.contains("negative"), "{log}");

    models.script([says("@everyone <@1> a reply"), says("In private."), says("After the gap.")]);
    let reply = json!({"channel": GENERAL, "from": MEMBER, "text": "Thanks", "replyTo": answer["message"]["id"], "twice": true});
    discord.play("say", reply);
    discord.post_with("a reply");
    discord.say("704", "4", "I am in no server of yours.");
    discord.say("702", MEMBER, "Hello");
    assert_eq!(discord.post_with("In private.")["message"]["channel_id"], "702");
    discord.play("drop", json!({}));
    assert_eq!(discord.ask(GENERAL, MEMBER, "Still there?"), "After the gap.");
    assert_eq!((discord.posts().len(), &discord.state()["sessions"]), (4, &json!(1)));

    let long = format!("```js\n{}```\nThe end.", "const word = 'wörd';\n".repeat(300));
    models.script([says(&long), says(&"word ".repeat(5000))]);
    discord.ask(GENERAL, MEMBER, "Write a lot");
    discord.post_with("The end.");
    let parts: Vec<String> = discord.posts()[4..].iter().map(|post| post["message"]["content"].to_string()).collect();
    assert!(parts.iter().all(|part| part.matches("```").count() % 2 == 0), "each part closes its code");
    assert_eq!(parts.concat().matches("const word = 'wörd';").count(), 300);
    discord.ask(GENERAL, MEMBER, "Write more");
    discord.post_with("answer.md");
    assert!(discord.posts().iter().all(|post| post["pings"] == false));
}

#[test]
fn it_remembers_only_for_those_who_can_read_and_forgets_when_asked() {
    for yard in [TestYard::new(), TestYard::new().on_postgres()] {
        let (discord, models) = (Discord::start(), ModelMock::start());
        let yard = yard.with_bot(&discord.url, &models, "classify = false");
        let _server = discord.serve(&yard);
        let with_tool = |channel, from, tool, input| {
            models.script([calls(tool, input), says("RESULTS")]);
            discord.ask(channel, from, "Look it up")
        };
        let search = |channel, from| with_tool(channel, from, "searchMessages", json!({"words": "LAUNCH"}));
        let secret = discord.play(
            "say",
            json!({"channel": STAFF, "from": APPROVER, "text": "The launch is on Friday", "file": "plan.txt"}),
        );
        discord.say(GENERAL, MEMBER, "A launch party would be fun");
        let gone = discord.say(GENERAL, MEMBER, "A launch typo");
        discord.play("delete", json!({"channel": GENERAL, "id": gone}));
        for (channel, from) in [("702", MEMBER), (GENERAL, APPROVER)] {
            let found = search(channel, from);
            assert!(found.contains("party") && !found.contains("Friday") && !found.contains("typo"), "{found}");
        }
        assert!(search("701", APPROVER).contains("Friday"));
        let file = json!({"message": secret["id"], "name": "plan.txt"});
        assert!(with_tool("702", MEMBER, "readAttachment", file.clone()).contains("no such file"));
        assert!(with_tool(STAFF, APPROVER, "readAttachment", file).contains("blueprint"));

        with_tool("702", MEMBER, "updateProfile", json!({"notes": "Keeps bees."}));
        assert!(discord.press(MEMBER, "/profile").contains("Keeps bees."));
        assert!(!discord.press(APPROVER, "/profile").contains("bees"));
        discord.press(MEMBER, "/forget");
        assert!(discord.press(MEMBER, "/profile").starts_with("I keep 0 messages"));
        models.script([says("Hello again.")]);
        discord.ask("702", MEMBER, "Who am I?");
        assert!(!models.last_request().to_string().contains("bees"), "{}", models.last_request());
    }
}

#[test]
fn each_user_has_a_cap_and_a_public_change_waits_for_an_approver() {
    let (discord, models) = (Discord::start(), ModelMock::start());
    let yard = TestYard::new().with_bot(&discord.url, &models, "classify = false\ndaily_cost = 0.002");
    yard.run_with_stdin(&["secret", "set", "DISCORD_BOT_TOKEN", "--team", "crew"], BOT_TOKEN).ok();
    for line in [
        "collection create mods --team crew",
        "collection add crew/mods bot-discord",
        "grant bot-discord --secret DISCORD_BOT_TOKEN --host discord.com --collection crew/mods",
        "agent change crew/helper --collection crew/mods",
    ] {
        yard.shell(line).ok();
    }
    let _server = discord.serve(&yard);

    models.script([json!({"text": "Hello.", "repeats": true})]);
    eventually("the cap is reached", || discord.ask(GENERAL, "3", "Hi").contains("allowance"));

    models
        .script([calls("setChannelTopic", json!({"channelId": GENERAL, "description": "Bees"})), says("Set: RESULTS")]);
    assert!(discord.ask(GENERAL, MEMBER, "Set the topic").contains("An approver must agree"));
    let button = format!("approve {}", yard.shell("approve --json").json()[0]["id"].as_str().unwrap());
    assert!(discord.press(MEMBER, &button).contains("only an approver"));
    assert!(discord.press(APPROVER, &button).contains("You have approved"));
    assert!(discord.post_with("Set: ").to_string().contains("Bees"));
}
