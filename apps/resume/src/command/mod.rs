//! `toolyard resume`.

mod grammar;
mod report;

use std::io::Read;
use std::path::Path;

use clap::{ArgMatches, FromArgMatches};
use serde::Serialize;
use serde_json::{Value, json};
use toolyard_app::Console;
use toolyard_store::Window;
use toolyard_types::{Context, ErrorKind, Json, Result};

pub(crate) use self::grammar::Command;
use self::grammar::{Listing, Report, Source, Stored};
use crate::advice::{coach, critique, pathways, skill_tree, trends, writing};
use crate::document::{self, edit, invalid, pretty, schema};
use crate::import::{Content, read_file};
use crate::jobs::board;
use crate::jobs::skills::Skills;
use crate::library::USUAL_NAME;
use crate::render::{Format, Options, render};
use crate::subject::Subject;
use crate::tables::version;
use crate::tools::{find_matches, job_if_any};
use crate::{Cx, library};

const USUAL_FILE: &str = "resume.json";

fn bytes_of(file: &str) -> Result<Vec<u8>> {
    if file != "-" {
        return read_file(Path::new(file));
    }
    let mut bytes = Vec::new();
    std::io::stdin().read_to_end(&mut bytes).cannot("read standard input").map(|_| bytes)
}

fn subject(written: &str) -> Result<Subject> {
    let (stored, gist) = (written.strip_prefix('@').map(String::from), written.strip_prefix("gist:").map(String::from));
    if stored.is_some() || gist.is_some() {
        return Ok(Subject { resume: None, stored, gist });
    }
    let resume = document::parse(&bytes_of(written)?, if written == "-" { "standard input" } else { written })?;
    Ok(Subject { resume: serde_json::from_value(resume).ok(), stored, gist })
}

impl Source {
    fn subject(&self) -> Result<Subject> {
        self.resume
            .as_deref()
            .or(Path::new(USUAL_FILE).is_file().then_some(USUAL_FILE))
            .map_or(Ok(Subject::default()), subject)
    }

    async fn read(&self, cx: &Cx<'_>) -> Result<Value> {
        self.subject()?.read(cx).await
    }
}

impl Listing {
    fn print<T: Serialize + ?Sized>(
        &self,
        console: &dyn Console,
        found: &T,
        describe: impl Fn(&T) -> String,
    ) -> Result<()> {
        if self.json { console.json(&Json::of(found)) } else { console.text(describe(found).trim_end()) }
    }
}

pub(crate) async fn dispatch(cx: &Cx<'_>, arguments: &ArgMatches, console: &dyn Console) -> Result<u8> {
    match Command::from_arg_matches(arguments).cannot("read the arguments")? {
        Command::Validate(Report { source, listing }) => {
            let faults = schema::RESUME.faults(&source.read(cx).await?);
            let describe =
                |_: &Value| if faults.is_empty() { "The resume is valid.".into() } else { faults.join("\n") };
            listing.print(console, &json!({"valid": faults.is_empty(), "faults": faults}), describe)?;
            return Ok(u8::from(!faults.is_empty()));
        }
        Command::Render { source, theme, format, output } => {
            let extension = output.as_ref().and_then(|file| file.extension()?.to_str()).filter(|_| format.is_none());
            let format = format.or(extension.map(Format::of_extension).transpose()?).unwrap_or_default();
            if output.is_none() && !format.is_text() {
                return Err(ErrorKind::Usage
                    .error("that format is not text, so it needs a file")
                    .hint("add --output FILE"));
            }
            let real = |file: &Path| file.canonicalize().ok();
            if output
                .as_deref()
                .and_then(real)
                .is_some_and(|it| Some(it) == real(source.resume.as_deref().unwrap_or(USUAL_FILE).as_ref()))
            {
                return Err(ErrorKind::Usage
                    .error("the output would replace the resume itself")
                    .hint("name another file"));
            }
            let content =
                render(cx, &source.read(cx).await?, Options { format, theme: theme.as_deref(), url: None }).await?;
            match output {
                Some(file) => toolyard_files::replace(&file, content, toolyard_files::Keep::Document)?,
                None => console.text(String::from_utf8_lossy(&content).trim_end())?,
            }
        }
        Command::Edit { resume, patch } => {
            let patch = match patch.trim_start().starts_with('{') {
                true => document::parse(patch.as_bytes(), "the patch")?,
                false => document::parse(&bytes_of(&patch)?, &patch)?,
            };
            let (before, last) = to_change(cx, &subject(&resume)?).await?;
            print_and_keep(cx, console, edit::apply(&before, &patch)?, last, "Edited").await?;
        }
        Command::Transform { resume, instruction, save } => {
            let (subject, note) = (subject(&resume)?, format!("Rewritten: {instruction}"));
            if save && subject.name().is_none() {
                return Err(invalid("only a stored resume can be saved").hint("name it as @NAME"));
            }
            let (before, last) = to_change(cx, &subject).await?;
            let (after, _) = subject.rewrite(cx, &before, &instruction).await?;
            print_and_keep(cx, console, after, last.filter(|_| save), &note).await?;
        }
        Command::Match { report: Report { source, listing }, wish } => {
            let found = find_matches(cx, &source.subject()?, &wish).await?;
            found.note.iter().for_each(|note| console.remark(note));
            listing.print(console, &found.matches[..], report::matches)?;
        }
        Command::Import { file, name } => {
            let content = match file.as_str() {
                "-" => Content::of(&bytes_of(&file)?, "standard input")?,
                gist if gist.starts_with("gist:") => Content::Resume(subject(gist)?.read(cx).await?),
                path => Content::at(Path::new(path), read_file)?,
            };
            console.json(&Json::of(&content.keep(cx, name.trim_start_matches('@')).await?))?;
        }
        Command::Critique { report: Report { source, listing }, job } => {
            let found = critique::of(&source.read(cx).await?, job_if_any(cx, job.as_deref()).await?.as_ref());
            listing.print(console, &found, report::critique)?;
        }
        Command::Pathways(Report { source, listing }) => {
            listing.print(console, &pathways::of(cx, &source.read(cx).await?).await?[..], report::pathways)?;
        }
        Command::Trends(Report { source, listing }) => {
            let own = Skills::of_resume(&source.subject()?.read_if_any(cx).await?).with_implied();
            listing.print(console, &trends::of(cx, &own).await?, report::trends)?;
        }
        Command::Skills(Report { source, listing }) => {
            listing.print(console, &skill_tree::of(cx, &source.read(cx).await?).await?[..], report::skills)?;
        }
        Command::Write { kind, report: Report { source, listing }, job } => {
            let (resume, job) = (source.read(cx).await?, job_if_any(cx, job.as_deref()).await?);
            listing.print(console, &writing::write(cx, kind, &resume, job.as_ref()).await?, report::writing)?;
        }
        Command::Coach { message, stored } => {
            let answer = coach::talk(cx, &stored.name, &message).await?;
            console.text(answer["reply"].as_str().unwrap_or_default())?;
            document::Loose::texts(&answer, "approvals")
                .for_each(|id| console.remark(&format!("An edit waits: toolyard approve {id}")));
        }
        Command::List(listing) => {
            listing.print(console, &report::resumes(library::list(cx).await?)[..], report::rows)?
        }
        Command::History { stored, listing } => {
            let versions = library::history(cx, &stored.name, Window::first(u32::MAX)).await?;
            listing.print(console, &report::versions(versions)[..], report::rows)?;
        }
        Command::Undo { stored, to } => {
            console.remark(&format!("Undone, as version {}", library::undo(cx, &stored.name, to).await?));
        }
        Command::Publish { stored: Stored { name }, allow_rewrites } => {
            library::publish(cx, &name, true, allow_rewrites).await?;
            let query = if name == USUAL_NAME { String::new() } else { format!("?gistname={name}") };
            console.remark(&format!("Published at /apps/resume/{}{query}", cx.name_of(cx.user()).await?));
            if !cx.settings().server.public_listing {
                console.remark("Only users who are signed in see it, until `public_listing` is set under [server].");
            }
        }
        Command::Unpublish(stored) => library::publish(cx, &stored.name, false, false).await?,
        Command::Remove { name } => library::remove(cx, name.trim_start_matches('@')).await?,
        Command::ForgetJobs { before, .. } => {
            console.remark(&format!(
                "Removed {}",
                toolyard_app::ui::count(board::remove(cx, before.as_deref()).await?, "job")
            ));
        }
    }
    Ok(0)
}

/// A resume, and its version if it is a stored one.
async fn to_change(cx: &Cx<'_>, subject: &Subject) -> Result<(Value, Option<version::Model>)> {
    match subject.name() {
        Some(name) => library::current(cx, name).await.map(|last| (last.content.0.clone(), Some(last))),
        None => Ok((subject.read(cx).await?, None)),
    }
}

async fn print_and_keep(
    cx: &Cx<'_>,
    console: &dyn Console,
    after: Value,
    last: Option<version::Model>,
    note: &str,
) -> Result<()> {
    let text = pretty(&after);
    if let Some(last) = last {
        let number = library::save(cx, &last.name, Some(&last), after, note).await?;
        console.remark(&format!("{} is at version {number}", last.name));
    }
    console.text(&text)
}
