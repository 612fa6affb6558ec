//! `toolyard motion`: writes, checks, draws and exports human motions.

mod command;
mod pages;
mod picture;
mod shelf;
mod subject;
mod tools;
mod writing;

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_app::assets::Asset;
use toolyard_app::{App, Console, Page, Platform, Reach, Visit};
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Tool};

use crate::shelf::Shelf;

const NAME: &str = "motion";

pub struct Motions;

#[async_trait]
impl App for Motions {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Write, check, draw and export motions for VRM avatars"
    }

    fn migrations(&self) -> Vec<Migration> {
        shelf::migrations()
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        vec![(NAME.into(), tools::definitions())]
    }

    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
        let (shelf, reach) = (Shelf { platform, owner: call.caller }, Reach::granted(platform, NAME, call.access));
        Ok(Json::of(&tools::run(&shelf, &reach, &call).await?))
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        <command::Command as clap::Subcommand>::augment_subcommands(command)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        command::dispatch(&Shelf { platform, owner: toolyard_store::OWNER_ID }, arguments, console).await
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        pages::answer(platform, visit).await
    }

    fn assets(&self) -> &'static [Asset] {
        pages::ASSETS
    }
}
