//! `toolyard quotes`: cited passages, a quote of the day, and a business directory.

mod collection;
mod command;
mod pages;
mod today;
mod tools;

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_trait::async_trait;
use serde_json::Value;
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_community::{Library, Tables};
use toolyard_registry::approvals::Answered;
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Silent, Tool};

use self::collection::{DIRECTORY, PASSAGES};

const NAME: &str = "quotes";
const TABLES: Tables =
    Tables { books: "quotes_books", records: "quotes_records", versions: "quotes_versions", changes: "quotes_changes" };
const TICK: Duration = Duration::from_secs(3);
const PAUSE_WITHOUT_MODEL: Duration = Duration::from_secs(10 * 60);

static LIBRARY: Library =
    Library::new(
        NAME,
        "collection",
        TABLES,
        |code| if code == DIRECTORY.code { &DIRECTORY.shape } else { &PASSAGES.shape },
    );

pub struct Quotes;

#[async_trait]
impl App for Quotes {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Keep cited passages, a quote of the day and a business directory"
    }

    fn migrations(&self) -> Vec<Migration> {
        vec![TABLES.migration(), today::migration()]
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
        pages::answer(platform, &visit).await
    }

    /// Chooses each day's quote, so that the feed has no gaps, and embeds what is new. Each node has its own index.
    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        let mut embed_at = Instant::now();
        loop {
            today::quote(platform).await?;
            for collection in [&PASSAGES, &DIRECTORY] {
                if Instant::now() >= embed_at && collection.embed(platform, &Silent).await.is_err() {
                    embed_at = Instant::now() + PAUSE_WITHOUT_MODEL;
                }
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn apply(&self, platform: &Platform, approved: Answered<'_>) -> Result<Value> {
        LIBRARY.apply(platform, approved).await
    }

    async fn take_back(&self, platform: &Platform, approved: Answered<'_>, undo: Value) -> Result<()> {
        LIBRARY.take_back(platform, approved, undo).await
    }
}
