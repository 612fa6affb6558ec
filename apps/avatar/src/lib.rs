//! `toolyard avatar`: chat with an agent through a figure that speaks and moves.

mod command;
mod judge;
mod repertoire;
mod routes;
mod speech;
mod uploads;

use std::sync::Arc;

use async_trait::async_trait;
use schemars::JsonSchema;
use toolyard_app::assets::{Asset, SCRIPT, STYLE};
use toolyard_app::{App, Console, Page, Platform, Visit, input, tool};
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Tool};

use self::repertoire::Repertoire;

pub struct Avatar;

#[derive(JsonSchema)]
struct Nothing {}

#[async_trait]
impl App for Avatar {
    fn name(&self) -> &'static str {
        "avatar"
    }

    fn summary(&self) -> &'static str {
        "Chat with an agent through a figure that speaks and moves"
    }

    fn migrations(&self) -> Vec<Migration> {
        vec![uploads::migration()]
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        let tools = vec![
            tool::<judge::Case>(
                "judge",
                "Picks the gesture and the facial expression that an avatar says a reply with.",
            ),
            tool::<Nothing>("list", "Lists the characters and the motions that the caller's avatars can use."),
        ];
        vec![(self.name().into(), tools)]
    }

    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
        Ok(match call.tool {
            "judge" => Json::of(&judge::judge(platform, call.caller, input(&call)?).await?),
            _ => Json::of(&Repertoire::of(platform, call.caller).await?),
        })
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        <command::Command as clap::Subcommand>::augment_subcommands(command)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        command::dispatch(platform, arguments, console).await.map(|()| 0)
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        routes::answer(platform, &visit).await
    }

    fn assets(&self) -> &'static [Asset] {
        &[
            ("avatar.css", STYLE, include_str!("../assets/avatar.css")),
            ("avatar.js", SCRIPT, include_str!("../assets/avatar.js")),
            ("cast.js", SCRIPT, include_str!("../assets/cast.js")),
            ("director.js", SCRIPT, include_str!("../assets/director.js")),
            ("lips.js", SCRIPT, include_str!("../assets/lips.js")),
            ("performer.js", SCRIPT, include_str!("../assets/performer.js")),
            ("repertoire.js", SCRIPT, include_str!("../assets/repertoire.js")),
            ("settings.js", SCRIPT, include_str!("../assets/settings.js")),
            ("typeahead.js", SCRIPT, include_str!("../assets/typeahead.js")),
            ("uploads.js", SCRIPT, include_str!("../assets/uploads.js")),
            ("voice.js", SCRIPT, include_str!("../assets/voice.js")),
        ]
    }

    /// Trains the judge before the first reply.
    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        judge::prepare(platform).await;
        std::future::pending().await
    }
}
