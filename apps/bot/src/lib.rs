//! An agent that lives in Discord, and built-in tools that any agent can use.

mod abc;
mod comics;
mod discord;
mod memory;
mod settings;
mod tables;
mod tools;

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Tool};

const NAME: &str = "bot";

pub struct Bot;

#[async_trait]
impl App for Bot {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Put an agent in Discord, with tools for forges, SQL, posts and comics"
    }

    fn migrations(&self) -> Vec<Migration> {
        tables::migrations()
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        tools::sources()
    }

    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
        tools::call(platform, call).await
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        command.subcommand(
            clap::Command::new("doctor")
                .about("Check the bot's token and settings, and print the link that invites it"),
        )
    }

    async fn command(&self, platform: &Platform, _: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        discord::doctor(platform, console).await.map(|()| 0)
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        comics::page(platform, visit).await
    }

    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        discord::serve(platform).await
    }
}
