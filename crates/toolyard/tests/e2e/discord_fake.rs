//! The Discord in `fixtures/discord`, and a home whose bot lives there.

use serde_json::{Value, json};

use crate::mcp_client::listening;
use crate::model_mock::{MODEL_KEY, ModelMock};
use crate::server::{Answer, Running, TestServer, http};
use crate::yard::{TestYard, eventually};

pub const APPROVER: &str = "1";
pub const MEMBER: &str = "2";
pub const GENERAL: &str = "100";
pub const STAFF: &str = "101";
pub const BOT_TOKEN: &str = "the-bot-token";

pub struct Discord {
    pub url: String,
    _process: Running,
}

impl Discord {
    pub fn start() -> Self {
        let (_process, url) = listening("discord/server.mjs", &[]);
        Self { url, _process }
    }

    pub fn play(&self, name: &str, body: Value) -> Value {
        Answer::from(http().post(format!("{}/play/{name}", self.url)).body(body.to_string())).ok()
    }

    /// There has been no fault so far.
    #[track_caller]
    pub fn state(&self) -> Value {
        let state = self.play("state", json!({}));
        assert_eq!(state["faults"], json!([]));
        state
    }

    pub fn posts(&self) -> Vec<Value> {
        serde_json::from_value(self.state()["posts"].take()).unwrap()
    }

    /// Waits for a post that has these words anywhere in it.
    pub fn post_with(&self, words: &str) -> Value {
        let find = || self.posts().into_iter().find(|post| post.to_string().contains(words));
        eventually(&format!("a post with `{words}`"), || find().is_some());
        find().unwrap()
    }

    /// Returns the message's id.
    pub fn say(&self, channel: &str, from: &str, text: &str) -> String {
        self.play("say", json!({"channel": channel, "from": from, "text": text}))["id"].as_str().unwrap().into()
    }

    /// Mentions the bot, and returns the start of its reply.
    pub fn ask(&self, channel: &str, from: &str, text: &str) -> String {
        let id = self.say(channel, from, &format!("<@900> {text}"));
        self.post_with(&format!(r#""replyTo":"{id}""#))["message"]["content"].as_str().unwrap().into()
    }

    /// Presses a button or, with a slash, gives a command. Returns the answer, which nobody else sees.
    pub fn press(&self, from: &str, what: &str) -> String {
        let wish = match what.strip_prefix('/') {
            Some(command) => json!({"from": from, "command": command}),
            None => {
                self.post_with(what);
                json!({"from": from, "button": what})
            }
        };
        let answer = self.play("use", wish);
        assert_eq!(answer["isPrivate"], true, "{answer} {}", self.state()["faults"]);
        answer["content"].as_str().unwrap().into()
    }

    pub fn serve(&self, yard: &TestYard) -> TestServer {
        let server = yard.serve();
        eventually("the bot connects", || self.state()["connected"] == 1);
        server
    }
}

impl TestYard {
    /// As docs/bot.md says. `more` are further lines of `[apps.bot]`.
    pub fn with_bot(self, api: &str, models: &ModelMock, more: &str) -> Self {
        let yard = self.with_models(models).with(&format!(
            "[apps.bot]\nagent = 'crew/helper'\nguilds = ['500']\napprovers = {{ {APPROVER} = 'owner' }}\napi = '{api}'\n{more}\n\
             [network.hosts]\n'cdn.discordapp.com:80' = '{}'",
            api.trim_start_matches("http://")
        ));
        yard.shell("team create crew").ok();
        yard.set_secret("DISCORD_BOT_TOKEN", BOT_TOKEN);
        yard.run_with_stdin(&["secret", "set", "OPENAI_API_KEY", "--team", "crew"], MODEL_KEY).ok();
        yard.shell("agent create helper --team crew --search --write-tools").ok();
        yard.shell("app enable bot").ok();
        yard
    }
}
