//! `toolyard avatar`.

use std::path::PathBuf;

use clap::{ArgMatches, FromArgMatches, Subcommand};
use toolyard_app::{Console, Platform};
use toolyard_community::files;
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, Json, Result};

use crate::judge::{self, Case, Method};
use crate::repertoire::{self, Item, Repertoire};
use crate::uploads::{self, Label};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Pick the motion and the expression for a reply
    Judge {
        reply: String,
        /// The user's message that it answers
        #[arg(long, default_value = "", hide_default_value = true)]
        message: String,
        /// A motion that was just played. The last one given is not picked
        #[arg(long, value_name = "MOTION")]
        recent: Vec<String>,
        #[arg(long, default_value = "embeddings", ignore_case = true)]
        by: Method,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the characters and the motions
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Keep a VRM model or a VRMA clip, and print its id
    Add {
        file: PathBuf,
        /// By default the model's own, or else the file's
        #[arg(long)]
        name: Option<String>,
        /// Let the judge pick the clip for this, such as `greeting`
        #[arg(long)]
        reaction: Option<String>,
    },
    /// Delete a model or a clip that was added
    Remove { id: String },
    /// Write a character as VRM, or a motion as VRMA
    Export {
        id: String,
        #[arg(long, short, value_name = "FILE")]
        output: PathBuf,
    },
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<()> {
    match Command::from_arg_matches(arguments).cannot("read the arguments")? {
        Command::Judge { reply, message, recent, by, json } => {
            let verdict = judge::judge(platform, OWNER_ID, Case { reply, message, recent, by }).await?;
            verdict.shortfall.iter().for_each(|shortfall| console.remark(&format!("note: {shortfall}")));
            if json {
                return console.json(&Json::of(&verdict));
            }
            let judge::Verdict { motion, expression, intensity, reaction, .. } = verdict;
            console.text(&format!("{motion}, looking {expression} ({reaction}, intensity {intensity})"))
        }
        Command::List { json } => {
            let all = Repertoire::of(platform, OWNER_ID).await?;
            if json {
                return console.json(&Json::of(&all));
            }
            let line = |kind: &str, Item { id, name, about, .. }: &Item| {
                format!("{kind:9}  {id:24}  {name}{}{about}", if about.is_empty() { "" } else { ": " })
            };
            let characters = all.characters.iter().map(|it| line("character", &it.item));
            let lines: Vec<String> = characters.chain(all.motions.iter().map(|it| line("motion", &it.item))).collect();
            console.text(&lines.join("\n"))
        }
        Command::Add { file, name, reaction } => {
            let file_name = file.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let label = Label { file_name, name: name.unwrap_or_default(), reaction: reaction.unwrap_or_default() };
            let upload = uploads::add(platform, OWNER_ID, files::load(&file)?, label).await?;
            console.remark(&format!("Added {}", upload.name));
            console.text(&upload.id)
        }
        Command::Remove { id } => uploads::remove(platform, OWNER_ID, &id).await,
        Command::Export { id, output } => toolyard_files::replace(
            &output,
            repertoire::file(platform, OWNER_ID, &id).await?,
            toolyard_files::Keep::Document,
        ),
    }
}
