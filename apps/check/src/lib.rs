//! `toolyard check`: holds code to the domain and rules in a project's `blocks.yml`.

mod cache;
mod checker;
mod command;
mod config;
mod files;
mod fix;
mod history;
mod pages;
mod plan;
mod project;
mod record;
mod report;
mod run;
mod tool;
mod validators;

use async_trait::async_trait;
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Tool};

const NAME: &str = "check";

pub struct Check;

#[async_trait]
impl App for Check {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Hold code to the rules in a project's blocks.yml"
    }

    fn migrations(&self) -> Vec<Migration> {
        history::migrations()
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        vec![(NAME.into(), vec![tool::definition()])]
    }

    async fn call(&self, platform: &std::sync::Arc<Platform>, call: Call<'_>) -> Result<Json> {
        tool::call(platform, call).await
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        <command::Command as clap::Subcommand>::augment_subcommands(command)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        command::dispatch(platform, arguments, console).await
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        pages::show(platform, visit).await
    }
}
