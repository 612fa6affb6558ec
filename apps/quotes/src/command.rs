//! `toolyard quotes`.

use std::path::PathBuf;

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};
use toolyard_app::off_the_runtime;
use toolyard_app::{Console, Platform};
use toolyard_community::command::Curation;
use toolyard_community::files::{self, Document, Format};
use toolyard_store::Window;
use toolyard_types::{Context, Json, Result};

use crate::collection::{Collection, DIRECTORY, Item, PASSAGES};
use crate::{LIBRARY, today};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Find quotes by their words or their meaning
    Search {
        #[command(flatten)]
        search: Search,
        /// Only this author's
        #[arg(long)]
        author: Option<String>,
    },
    /// Print the quote of the day
    Today {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    #[command(flatten)]
    Keep(Keeping),
    /// Keep the business directory
    #[command(subcommand)]
    Directory(Directory),
}

#[derive(Subcommand)]
pub(crate) enum Directory {
    /// Find businesses by name, or list them
    Search {
        #[command(flatten)]
        search: Search,
        /// Only those in this category
        #[arg(long)]
        category: Option<String>,
    },
    #[command(flatten)]
    Keep(Keeping),
}

#[derive(Args)]
#[group(skip)]
pub(crate) struct Search {
    words: Vec<String>,
    #[arg(long, default_value_t = 10)]
    limit: u32,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Keeping {
    /// Add or update records from JSON Lines, JSON, YAML or CSV
    Import {
        #[arg(value_name = "FILE|URL")]
        source: String,
        /// Remove imported records that this file lacks
        #[arg(long)]
        prune: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write all the records out
    Export {
        /// Write this file
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// By default that of the file's name, or else YAML
        #[arg(long, ignore_case = true)]
        format: Option<Format>,
    },
    /// Read the history, undo a change, or name the moderators
    #[command(subcommand)]
    Curate(Curation),
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<()> {
    match Command::from_arg_matches(arguments).cannot("read the arguments")? {
        Command::Search { search, author } => find(platform, &PASSAGES, search, author, console).await,
        Command::Keep(keeping) => keep(platform, &PASSAGES, keeping, console).await,
        Command::Directory(Directory::Search { search, category }) => {
            find(platform, &DIRECTORY, search, category, console).await
        }
        Command::Directory(Directory::Keep(keeping)) => keep(platform, &DIRECTORY, keeping, console).await,
        Command::Today { json } => {
            let daily = today::quote(platform).await?.ok_or_else(today::none_yet)?;
            if json { console.json(&Json::of(&daily)) } else { console.text(&printed(&daily.quote)) }
        }
    }
}

fn printed(item: &Item) -> String {
    match item.is_quote() {
        true => format!("{}\n  — {}", item.text("text"), item.full_citation()),
        false => format!("{}\n  {}", item.title(), item.summary()),
    }
}

async fn find(
    platform: &Platform,
    collection: &'static Collection,
    Search { words, limit, json }: Search,
    group: Option<String>,
    console: &dyn Console,
) -> Result<()> {
    // With no server running, nothing else embeds what has been approved since the last import.
    if !words.is_empty() && !platform.meanings().needs_download() {
        let _ = collection.embed(platform, console).await;
    }
    let found = collection.search(platform, &words.join(" "), &group.unwrap_or_default(), Window::first(limit)).await?;
    found.shortfall.iter().for_each(|shortfall| console.remark(&format!("note: {shortfall}")));
    match &found.items[..] {
        items if json => return console.json(&Json::of(items)),
        [] => console.remark("Nothing matches."),
        items => console.text(&items.iter().map(printed).collect::<Vec<_>>().join("\n\n"))?,
    }
    Ok(())
}

async fn keep(
    platform: &Platform,
    collection: &'static Collection,
    keeping: Keeping,
    console: &dyn Console,
) -> Result<()> {
    let (book, shape) = (collection.book(platform).await?, &collection.shape);
    match keeping {
        Keeping::Curate(curation) => curation.run(&LIBRARY, platform, &book, console).await,
        Keeping::Export { output, format } => {
            let rows: Vec<_> =
                LIBRARY.shelf(platform, &book).await?.records.iter().filter_map(|it| it.body()).collect();
            let format = Format::chosen(format, output.as_deref());
            files::put(
                &files::write(format, shape, &book.settings.meta, collection.code, &rows)?,
                output.as_deref(),
                console,
            )
        }
        Keeping::Import { source, prune, json } => {
            // A URL's query may hold a key, so only the last part of its path is kept in the history.
            let (path, bytes) =
                match url::Url::parse(&source).ok().filter(|url| ["http", "https"].contains(&url.scheme())) {
                    Some(url) => {
                        (url.path().to_owned(), platform.fetch_trusted(url.as_str(), files::MAX_BYTES).await?.into())
                    }
                    None => (source.clone(), files::load(source.as_ref())?),
                };
            let name = path.rsplit('/').find(|part| !part.is_empty()).unwrap_or("the document").to_owned();
            let document = off_the_runtime(move || Document::read(&name, &bytes, shape)?.tidy(shape)).await?;
            let imported = LIBRARY.import(platform, &book, document, prune).await?;
            if let Err(error) = collection.embed(platform, console).await {
                console.remark(&format!("note: search goes by words alone for now: {error}"));
            }
            console.remark(&format!("Imported the {}: {imported}", collection.code));
            if json { console.json(&Json::of(&imported)) } else { Ok(()) }
        }
    }
}
