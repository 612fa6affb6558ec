//! `toolyard dictionary`.

use std::path::PathBuf;

use clap::{ArgMatches, Args, FromArgMatches, Subcommand, ValueEnum};
use serde_json::json;
use toolyard_app::{Console, Platform};
use toolyard_community::command::Curation;
use toolyard_community::curate::restrict;
use toolyard_community::files::{Format, put};
use toolyard_community::{Audience, Body, Book, Reader, Record, Settings};
use toolyard_registry::Caller;
use toolyard_store::OWNER_ID;
use toolyard_types::{Context, ErrorKind, Json, Result, text};

use crate::dictionary::{self, Dictionary, split_id};
use crate::files;
use crate::index::search::Side;
use crate::translate::{Direction, translate};
use crate::{LIBRARY, recordings};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Add or update a language's entries from YAML, JSON or CSV
    Import {
        file: PathBuf,
        /// The language's code
        #[arg(long, value_name = "CODE")]
        lang: String,
        /// Remove imported entries that this file lacks
        #[arg(long)]
        prune: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Write a language out, with its licence and attribution
    Export {
        #[command(flatten)]
        language: Language,
        /// Write this file, and its recordings to a folder beside it
        #[arg(long, short, value_name = "FILE")]
        output: Option<PathBuf>,
        /// By default that of the file's name, or else YAML
        #[arg(long, ignore_case = true)]
        format: Option<Format>,
        /// Include the entries that are for members or curators only
        #[arg(long)]
        restricted: bool,
    },
    /// Find entries by a word of the language, or by English
    Search {
        #[arg(required = true, value_name = "WORD")]
        words: Vec<String>,
        /// Only this language
        #[arg(long, value_name = "CODE")]
        lang: Option<String>,
        /// Where to look
        #[arg(long = "in", default_value = "all")]
        side: Side,
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// Include the entries that are for members or curators only
        #[arg(long)]
        restricted: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Translate from English, using only the dictionary's words
    Translate {
        #[arg(required = true)]
        text: Vec<String>,
        #[command(flatten)]
        language: Language,
        /// Translate the other way
        #[arg(long)]
        to_english: bool,
        /// Go word by word, even if a model may be used
        #[arg(long)]
        gloss: bool,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List the languages
    List {
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Say who sees a language, whether a model may, and its alphabet
    Set {
        #[command(flatten)]
        language: Language,
        #[command(flatten)]
        choices: Choices,
        /// The letters in order, such as "a b d i k l m n ng ny"
        #[arg(long, value_name = "LETTERS")]
        alphabet: Option<String>,
        /// Set one of its details, such as license or attribution
        #[arg(long, value_name = "NAME=VALUE")]
        meta: Vec<String>,
    },
    /// Say who sees one entry, and whether a model may
    Restrict {
        /// Its id, from a search
        id: String,
        #[command(flatten)]
        choices: Choices,
    },
    /// Read a language's history, undo a change, or name its curators
    Curate {
        #[command(flatten)]
        language: Language,
        #[command(subcommand)]
        curation: Curation,
    },
    /// Delete a language for good, with its history and recordings
    Delete {
        #[arg(long, value_name = "CODE")]
        lang: String,
        /// Confirm it
        #[arg(long, required = true)]
        yes: bool,
    },
}

#[derive(Args)]
pub(crate) struct Language {
    /// The language's code, if there are several
    #[arg(long, global = true, value_name = "CODE")]
    lang: Option<String>,
}

#[derive(Args, Clone, Copy)]
pub(crate) struct Choices {
    /// Who sees it
    #[arg(long, ignore_case = true)]
    access: Option<Audience>,
    /// Whether it may be sent to a model
    #[arg(long, ignore_case = true)]
    model: Option<Consent>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Consent {
    Allow,
    Deny,
}

impl Choices {
    fn allows_model(self) -> Option<bool> {
        self.model.map(|consent| consent == Consent::Allow)
    }
}

async fn books(platform: &Platform, code: Option<&str>) -> Result<Vec<Book>> {
    let found = match code {
        Some(code) => Vec::from_iter(LIBRARY.find(platform, code).await?),
        None => LIBRARY.open_all(platform, &Caller::owner()).await?.into_iter().map(|(book, _)| book).collect(),
    };
    match code {
        _ if !found.is_empty() => Ok(found),
        Some(code) => Err(ErrorKind::NotFound
            .error(format!("there is no dictionary `{}`", text::head(code, 100)))
            .hint("toolyard dictionary list")),
        None => Err(ErrorKind::NotFound
            .error("there is no dictionary yet")
            .hint("toolyard dictionary import FILE --lang CODE")),
    }
}

async fn one(platform: &Platform, code: Option<&str>) -> Result<Book> {
    match &books(platform, code).await?[..] {
        [book] => Ok(book.clone()),
        all => {
            let codes = all.iter().map(|book| book.code.as_str()).collect::<Vec<_>>().join(", ");
            Err(ErrorKind::Usage.error(format!("there are several languages: {codes}")).hint("add --lang CODE"))
        }
    }
}

/// Output is often piped onward, so restricted entries have to be asked for.
fn reader(restricted: bool) -> Reader {
    if restricted { Reader { standing: Audience::Curators, ..Reader::ANYONE } } else { Reader::ANYONE }
}

fn terms_of(Settings { audience, allows_model, .. }: &Settings) -> String {
    let seen = ["open to all", "open to members only", "open to curators only"][*audience as usize];
    format!("{seen}, and {} to models", if *allows_model { "open" } else { "closed" })
}

pub(crate) async fn dispatch(platform: &Platform, arguments: &ArgMatches, console: &dyn Console) -> Result<()> {
    match Command::from_arg_matches(arguments).cannot("read the arguments")? {
        Command::Import { file, lang, prune, json } => {
            let (book, imported) = files::import(platform, &file, &lang, prune).await?;
            console.remark(&format!("Imported {}: {imported}. It is {}.", book.code, terms_of(&book.settings)));
            if json { console.json(&Json::of(&imported)) } else { Ok(()) }
        }
        Command::Export { language, output, format, restricted } => {
            let book = one(platform, language.lang.as_deref()).await?;
            export(platform, &Dictionary::of(platform, &book, reader(restricted)).await?, output, format, console).await
        }
        Command::Search { words, lang, side, limit, restricted, json } => {
            let mut all = Vec::new();
            for book in books(platform, lang.as_deref()).await? {
                all.push(Dictionary::of(platform, &book, reader(restricted)).await?);
            }
            let found = dictionary::search(&all, &words.join(" "), side, 0, limit)?;
            if json {
                return console.json(&Json::of(&found.json()));
            }
            for (dictionary, _, entry) in &found.hits {
                let cells =
                    [entry.word(), entry.text("type"), entry.equivalents().join("; "), dictionary.id_of(entry.number)];
                console.text(&cells.map(|cell| cell.replace(char::is_whitespace, " ")).join("\t"))?;
            }
            match found.total {
                0 => console.remark("Nothing matches."),
                total if total > limit => console.remark(&format!("{} more match; raise --limit", total - limit)),
                _ => {}
            }
            Ok(())
        }
        Command::Translate { text, language, to_english, gloss, json } => {
            let book = one(platform, language.lang.as_deref()).await?;
            let dictionary = Dictionary::of(platform, &book, Reader::ANYONE).await?;
            let direction = if to_english { Direction::ToEnglish } else { Direction::ToLanguage };
            let done =
                translate(platform, &dictionary, (!gloss).then_some(OWNER_ID), &text.join(" "), direction).await?;
            if done.method == "gloss" {
                console.remark("This is a word-by-word gloss, with no grammar.");
            }
            if json { console.json(&Json::of(&done)) } else { console.text(&done.explained()) }
        }
        Command::List { json } => {
            let all = Dictionary::all(platform, &Caller::owner(), "").await?;
            let describe = |it: &Dictionary| {
                let (code, Settings { meta, audience, allows_model, .. }) = (&it.book().code, &it.book().settings);
                json!({"code": code, "entries": it.numbers().count(), "access": audience, "model": allows_model, "meta": meta})
            };
            if json {
                return console.json(&Json::of(&all.iter().map(describe).collect::<Vec<_>>()));
            }
            if all.is_empty() {
                console.remark("There is no dictionary yet. To add one: toolyard dictionary import FILE --lang CODE");
            }
            all.iter().try_for_each(|it| {
                let (book, count) = (it.book(), it.numbers().count());
                console.text(&format!("{}\t{}\t{count}\t{}", book.code, book.name(), terms_of(&book.settings)))
            })
        }
        Command::Set { language, choices, alphabet, meta } => {
            let (book, mut details) = (one(platform, language.lang.as_deref()).await?, Body::new());
            for pair in &meta {
                let (name, value) =
                    pair.split_once('=').ok_or_else(|| ErrorKind::Usage.error("--meta takes NAME=VALUE"))?;
                details.insert(name.trim().into(), value.into());
            }
            details.extend(alphabet.map(|letters| ("alphabet".to_owned(), letters.into())));
            let change =
                move |settings: &mut Settings| settings.choose(choices.access, choices.allows_model(), &details);
            LIBRARY.change_settings(platform, &book, OWNER_ID, change).await?;
            let book = one(platform, Some(&book.code)).await?;
            console.remark(&format!("{} is {}", book.name(), terms_of(&book.settings)));
            Ok(())
        }
        Command::Restrict { id, choices } => {
            if choices.access.is_none() && choices.model.is_none() {
                return Err(ErrorKind::Usage.error("nothing says how to restrict it").hint("add --access or --model"));
            }
            let (code, number) = split_id(&id)?;
            let amend = move |_: &Record, body: &mut Body| {
                restrict(body, choices.access, choices.allows_model());
                Ok(())
            };
            let book = one(platform, Some(code)).await?;
            let change = LIBRARY.amend(platform, &book, OWNER_ID, ("Say who may see", number), amend).await?;
            console.remark(&format!("{id} {}", if change.is_some() { "has been changed" } else { "was so already" }));
            Ok(())
        }
        Command::Curate { language, curation } => {
            curation.run(&LIBRARY, platform, &one(platform, language.lang.as_deref()).await?, console).await
        }
        Command::Delete { lang, .. } => {
            let book = one(platform, Some(&lang)).await?;
            LIBRARY.delete(platform, &book).await.map(|()| console.remark(&format!("Deleted {}", book.code)))
        }
    }
}

async fn export(
    platform: &Platform,
    dictionary: &Dictionary,
    output: Option<PathBuf>,
    format: Option<Format>,
    console: &dyn Console,
) -> Result<()> {
    let format = Format::chosen(format, output.as_deref());
    let rows = files::rows(dictionary);
    let (text, hidden) = (files::export(dictionary, &rows, format)?, dictionary.index.order.len() - rows.len());
    if hidden > 0 {
        console.remark(&format!("note: restricted entries are left out ({hidden}); --restricted includes them"));
    }
    let sounds = recordings::beside(output.as_deref().unwrap_or("".as_ref()), &rows);
    put(&text, output.as_deref(), console)?;
    if output.is_some() {
        recordings::write_out(platform, dictionary.book(), sounds).await?;
    } else if !sounds.is_empty() {
        console.remark("note: the recordings' sound is written only with --output FILE");
    }
    Ok(())
}
