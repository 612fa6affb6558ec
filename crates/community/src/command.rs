//! The commands that every book has.

use clap::Subcommand;
use toolyard_app::{Console, Platform};
use toolyard_registry::Caller;
use toolyard_store::{OWNER_ID, Window};
use toolyard_types::{Json, Result};

use crate::{Book, Library};

#[derive(Subcommand)]
pub enum Curation {
    /// List the changes, the newest first
    History {
        /// Only those to the record of this number
        #[arg(long, value_name = "NUMBER")]
        of: Option<u32>,
        #[arg(long, default_value_t = 50)]
        limit: u32,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Take a change back
    Undo {
        /// Its number, from the history
        change: u32,
    },
    /// Hand it to a team, whose admins then curate it
    Curators {
        /// With none, it goes back to the home's owner
        team: Option<String>,
    },
}

impl Curation {
    pub async fn run(self, library: &Library, platform: &Platform, book: &Book, console: &dyn Console) -> Result<()> {
        match self {
            Self::History { of, limit, json } => {
                let changes = library.history(platform, book, of, Window::first(limit)).await?;
                if json {
                    return console.json(&Json::of(&changes));
                }
                for change in changes {
                    let time = change.created_at.format("%Y-%m-%d %H:%M UTC");
                    let lines: String = change.lines.iter().map(|line| format!("\n    {line}")).collect();
                    console
                        .text(&format!("{}  {time}  {}  {}{lines}", change.number, change.author, change.summary))?;
                }
            }
            Self::Undo { change } => {
                library.undo(platform, book, OWNER_ID, change.into()).await?;
                console.remark(&format!("Undid change {change}"));
            }
            Self::Curators { team: name } => {
                let keeper = platform.owner_for(&Caller::owner(), name.as_deref(), true).await?;
                let team = name.as_ref().map(|_| keeper);
                library
                    .change_settings(platform, book, OWNER_ID, move |settings| settings.team.clone_from(&team))
                    .await?;
                let who = name.map_or("the home's owner".into(), |name| format!("the admins of {name}"));
                console.remark(&format!("{} is curated by {who}", book.name()));
            }
        }
        Ok(())
    }
}
