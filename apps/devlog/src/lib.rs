//! `toolyard devlog`: writes up what changed in some repositories, and publishes that on a schedule.

mod checking;
mod command;
mod digest;
mod entry;
mod markdown;
mod page;
mod period;
mod prose;
mod publish;
mod request;
mod schedule;
mod settings;
mod themes;
mod tool;

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Tool};

const NAME: &str = "devlog";

pub struct Devlog;

#[async_trait]
impl App for Devlog {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Write up what changed in git repositories"
    }

    fn migrations(&self) -> Vec<Migration> {
        publish::posts::migrations()
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        vec![(NAME.into(), vec![tool::definition()])]
    }

    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
        tool::call(platform, call).await
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        <command::Arguments as clap::Args>::augment_args(command)
            .subcommand_required(false)
            .arg_required_else_help(false)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        command::dispatch(platform, arguments, console).await.map(|()| 0)
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        page::show(platform, visit).await
    }

    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        schedule::keep(platform).await
    }
}
