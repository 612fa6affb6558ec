//! `toolyard world`: a lasting world over SSH, whose characters are agents.

mod command;
mod host;
mod meter;
mod minds;
mod relay;
mod requests;
mod serving;
mod settings;
mod ssh;
mod storage;
mod tables;
mod tools;
mod viewer;

use std::sync::Arc;

use async_trait::async_trait;
use toolyard_app::assets::{Asset, SCRIPT, STYLE};
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Error, Json, Result, Tool};

const NAME: &str = "world";

pub struct WorldApp;

#[async_trait]
impl App for WorldApp {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Run a lasting world over SSH, whose characters are agents"
    }

    fn migrations(&self) -> Vec<Migration> {
        tables::migrations()
    }

    fn sources(&self) -> Vec<(String, Vec<Tool>)> {
        vec![(NAME.into(), tools::definitions())]
    }

    async fn call(&self, platform: &Arc<Platform>, call: Call<'_>) -> Result<Json> {
        tools::call(platform, call).await
    }

    fn grammar(&self, command: clap::Command) -> clap::Command {
        <command::Command as clap::Subcommand>::augment_subcommands(command)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        command::dispatch(platform, arguments, console).await.map(|()| 0)
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        viewer::page(platform, &visit).await
    }

    fn assets(&self) -> &'static [Asset] {
        &[
            ("world.css", STYLE, include_str!("../assets/world.css")),
            ("viewer.js", SCRIPT, include_str!("../assets/viewer.js")),
            ("land.js", SCRIPT, include_str!("../assets/land.js")),
            ("shapes.js", SCRIPT, include_str!("../assets/shapes.js")),
            ("people.js", SCRIPT, include_str!("../assets/people.js")),
            ("minimap.js", SCRIPT, include_str!("../assets/minimap.js")),
            ("sky.js", SCRIPT, include_str!("../assets/sky.js")),
        ]
    }

    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        serving::serve(platform, None, &|news| tracing::info!("{news}")).await
    }

    async fn close(&self) {
        serving::wait_until_stopped().await;
    }
}

fn warn(error: &Error) {
    tracing::warn!("the world: {}", error.in_full().escape_debug());
}
