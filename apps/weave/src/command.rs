//! `toolyard weave`.

use clap::{ArgMatches, Args, FromArgMatches, Subcommand};
use serde::Serialize;
use serde_json::json;
use toolyard_app::{Console, Platform};
use toolyard_git::Opener;
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, ErrorKind, Json, Result, text};

use crate::group::{self, Group};
use crate::printing;
use crate::search::USUAL_LIMIT;
use crate::sync::Synced;

#[derive(Args)]
pub(crate) struct Arguments {
    /// A named set of repositories
    #[arg(long, short, global = true, value_name = "NAME", default_value = group::USUAL)]
    group: String,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Add repositories to a group, and read them
    Add {
        /// A folder, a folder of repositories, or the URL of a repository or an account on GitHub or Gitea
        #[arg(required = true, value_name = "PATH|URL")]
        places: Vec<String>,
        /// The stored secret that is the token for these URLs
        #[arg(long, value_name = "NAME")]
        secret: Option<String>,
    },
    /// Take a repository out of a group, and forget its files
    Remove { name: String },
    /// List every group's repositories
    List,
    /// Read what has changed
    Sync,
    /// Compare each pair of repositories, as they were at the last sync
    Run {
        /// Have a model describe the closest pairs
        #[arg(long)]
        prose: bool,
    },
    /// Find functions by words, or copies of those in a file
    Search {
        #[arg(required_unless_present = "like")]
        words: Vec<String>,
        #[arg(long, value_name = "FILE", conflicts_with = "words")]
        like: Option<String>,
        #[arg(long, value_name = "N", default_value_t = USUAL_LIMIT)]
        limit: usize,
    },
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<()> {
    let Arguments { group, json, command } = Arguments::from_arg_matches(arguments).cannot("read the arguments")?;
    let opener = Opener::of_owner(platform, crate::NAME, OWNER_ID);
    let (group, out) = (Group::named(&opener, Some(&group))?, Out { console, is_json: json });
    match command {
        Command::Add { places, secret } => out.synced(&group.add(&places, secret.as_deref(), console).await?),
        Command::Sync => out.synced(&group.sync(console).await?),
        Command::Remove { name } => group.remove(&name).await.map(|name| console.remark(&format!("Removed {name}"))),
        Command::List => {
            let members = group::all_members(platform, OWNER_ID).await?;
            let rows = members.iter().map(
                |it| json!({"group": it.group_name, "name": it.name, "origin": it.origin, "syncedAt": it.synced_at}),
            );
            let lines = members.iter().map(|it| vec![it.group_name.clone(), it.name.clone(), it.origin.clone()]);
            out.print(
                &rows.collect::<Vec<_>>(),
                || printing::table(lines),
                "There are none yet: toolyard weave add PATH",
            )
        }
        Command::Run { prose } => {
            let report = group.run(prose).await?;
            if report.repositories.len() == 1 {
                console
                    .remark(&format!("There is nothing to compare it with: toolyard weave add PATH{}", group.flag()));
            }
            out.print(&report, || printing::report(&report), "")
        }
        Command::Search { words, like, limit } => {
            let hits = match like {
                None => group.search(&words.join(" "), limit).await?,
                Some(file) => {
                    let bytes = std::fs::read(&file).cannot(format_args!("read {file}"))?;
                    let code = text::decode(&bytes).ok_or_else(|| {
                        ErrorKind::InvalidInput.error(format!("{file} is not text in UTF-8 or UTF-16"))
                    })?;
                    group.search_like(&file, code.into(), limit).await?
                }
            };
            out.print(&hits, || printing::hits(&hits), "Nothing matches.")
        }
    }
}

struct Out<'a> {
    console: &'a dyn Console,
    is_json: bool,
}

impl Out<'_> {
    fn print(&self, data: &impl Serialize, for_people: impl FnOnce() -> String, if_empty: &str) -> Result<()> {
        match (!self.is_json).then(for_people) {
            None => return self.console.json(&Json::of(data)),
            Some(text) if text.is_empty() => self.console.remark(if_empty),
            Some(text) => self.console.text(&text)?,
        }
        Ok(())
    }

    fn synced(&self, all: &[Synced]) -> Result<()> {
        for synced in all {
            synced.notes.iter().for_each(|note| self.console.remark(&format!("{}: {note}", synced.repository)));
        }
        self.print(&all, || printing::synced(all), "There is no repository there.")
    }
}
