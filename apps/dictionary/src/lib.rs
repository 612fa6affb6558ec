//! `toolyard dictionary`: the dictionaries that language communities keep. It ships no words.

mod command;
mod dictionary;
mod entry;
mod files;
mod index;
mod recordings;
mod routes;
mod suggestions;
mod tools;
mod translate;

use std::sync::Arc;

use async_trait::async_trait;
use serde_json::Value;
use toolyard_app::assets::{Asset, SCRIPT, STYLE};
use toolyard_app::{App, Console, Page, Platform, Visit};
use toolyard_community::{Library, Tables};
use toolyard_registry::Caller;
use toolyard_registry::approvals::Answered;
use toolyard_store::apps::Migration;
use toolyard_types::{Call, Json, Result, Tool};

const NAME: &str = "dictionary";
const TABLES: Tables = Tables {
    books: "dictionary_languages",
    records: "dictionary_entries",
    versions: "dictionary_versions",
    changes: "dictionary_changes",
};

static LIBRARY: Library = Library::new(NAME, NAME, TABLES, |_| &entry::SHAPE);

pub struct Dictionaries;

#[async_trait]
impl App for Dictionaries {
    fn name(&self) -> &'static str {
        NAME
    }

    fn summary(&self) -> &'static str {
        "Keep a community's dictionaries, and search and translate with them"
    }

    fn migrations(&self) -> Vec<Migration> {
        vec![TABLES.migration(), recordings::migration()]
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
        routes::answer(platform, &visit).await
    }

    fn assets(&self) -> &'static [Asset] {
        &[
            ("dictionary.css", STYLE, include_str!("../assets/dictionary.css")),
            ("record.js", SCRIPT, include_str!("../assets/record.js")),
            ("translate.js", SCRIPT, include_str!("../assets/translate.js")),
        ]
    }

    fn addresses(&self) -> &'static [&'static str] {
        &[
            "GET /api/dictionaries",
            "GET /api/dictionaries/{*path}",
            "POST /api/translate/{*path}",
            "GET /api/v2/public/{*path}",
            "POST /api/v2/words/{*path}",
        ]
    }

    /// Indexes each language before anyone asks for it.
    async fn serve(&self, platform: &Arc<Platform>) -> Result<()> {
        dictionary::Dictionary::all(platform, &Caller::owner(), "").await?;
        std::future::pending().await
    }

    async fn apply(&self, platform: &Platform, approved: Answered<'_>) -> Result<Value> {
        LIBRARY.apply(platform, approved).await
    }

    async fn take_back(&self, platform: &Platform, approved: Answered<'_>, undo: Value) -> Result<()> {
        LIBRARY.take_back(platform, approved, undo).await?;
        recordings::discard(platform, approved).await
    }

    async fn discard(&self, platform: &Platform, rejected: Answered<'_>) -> Result<()> {
        recordings::discard(platform, rejected).await
    }
}
