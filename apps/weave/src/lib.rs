//! `toolyard weave`: finds what repositories share, from their words down to their functions.

mod clones;
mod command;
mod facts;
mod files;
mod graph;
mod group;
mod pages;
mod printing;
mod report;
mod run;
mod search;
mod split;
mod sync;
mod tables;
mod tools;
mod weaves;

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use toolyard_app::assets::{Asset, STYLE};
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_git::Opener;
use toolyard_store::OWNER_ID;
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Silent, Tool};

use crate::group::Group;

const NAME: &str = "weave";
const SYNC_EVERY: Duration = Duration::from_secs(3600);

pub struct Weave;

#[async_trait]
impl App for Weave {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Find what repositories share, down to the function"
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
        <command::Arguments as clap::Args>::augment_args(command)
    }

    async fn command(&self, platform: &Platform, arguments: &clap::ArgMatches, console: &dyn Console) -> Result<u8> {
        command::dispatch(platform, arguments, console).await.map(|()| 0)
    }

    async fn page(&self, platform: &Platform, visit: Visit<'_>) -> Result<Page> {
        pages::show(platform, visit).await
    }

    fn assets(&self) -> &'static [Asset] {
        &[("weave.css", STYLE, include_str!("../assets/weave.css"))]
    }

    /// Keeps the owner's groups current. Anyone else's are synced by their own calls, with their own grants.
    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        let opener = Opener::of_owner(platform, NAME, OWNER_ID);
        loop {
            tokio::time::sleep(SYNC_EVERY).await;
            for name in group::names(platform, OWNER_ID).await? {
                let group = Group::named(&opener, Some(&name))?;
                let refresh = async { group.sync(&Silent).await.and(group.run(false).await) };
                if let Err(error) = platform.alone(&format!("weave {name}"), refresh).await {
                    tracing::warn!("weave could not refresh {name}: {}", error.in_full().escape_debug());
                }
            }
        }
    }
}
