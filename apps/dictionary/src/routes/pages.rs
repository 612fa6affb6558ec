//! The pages.

use askama::Template;
use toolyard_app::{Html, Page, Platform, Visit, assets, ui};
use toolyard_community::web::{Asked, Place as _, SubmitForm};
use toolyard_community::{Guard, curate};
use toolyard_types::Result;

use super::place::Place;
use crate::Dictionaries;
use crate::dictionary::{self, Dictionary};
use crate::entry::{Entry, REFERENCES, SHAPE, label_of};
use crate::index::search::Side;

const DETAILS: [&str; 7] = ["name", "description", "region", "alphabet", "attribution", "license", "license_url"];

type Row<'a> = (&'a Dictionary, Entry);

fn asset(name: &str) -> String {
    format!("{}/{name}", assets::folder_of(&Dictionaries))
}

fn word_path(dictionary: &Dictionary, word: &str) -> String {
    Place::Word(dictionary, word.into()).path()
}

fn base(dictionary: &Dictionary) -> String {
    Place::Language(dictionary).path()
}

fn badges(entry: &Entry) -> Vec<Html> {
    let audience = Guard::of(&entry.body).audience;
    let restriction = (audience > toolyard_community::Audience::Public).then(|| format!("{} only", audience.as_str()));
    restriction
        .into_iter()
        .chain((!entry.is_verified()).then(|| "needs review".into()))
        .map(|it| ui::badge("warn", it))
        .collect()
}

/// The rows in the window, and how many there are in all.
fn found<'a>(visit: &Visit<'_>, all: &'a [Dictionary], text: &str) -> Result<(Vec<Row<'a>>, usize)> {
    let found = dictionary::search(all, text, Side::All, visit.window.offset as usize, visit.window.limit as usize)?;
    Ok((found.hits.into_iter().map(|(dictionary, _, entry)| (dictionary, entry)).collect(), found.total))
}

fn has_more(visit: &Visit<'_>, total: usize) -> bool {
    total > visit.window.end()
}

pub(super) async fn home(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "home.html")]
    struct Home<'a> {
        all: &'a [Dictionary],
        text: &'a str,
        rows: Vec<Row<'a>>,
        total: usize,
    }
    let (all, asked) = (Dictionary::all(platform, visit.caller, "").await?, Asked::of(visit));
    let (rows, total) = found(visit, &all, asked.text("q"))?;
    Ok(Place::Home.show(&Home { all: &all, text: asked.text("q"), rows, total }, has_more(visit, total)))
}

pub(super) fn language(visit: &Visit<'_>, dictionary: &Dictionary, letter: Option<&str>) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "language.html")]
    struct Language<'a> {
        dictionary: &'a Dictionary,
        links: Vec<(String, String)>,
        letters: Vec<(String, String)>,
        letter: &'a str,
        text: &'a str,
        rows: Vec<Row<'a>>,
        total: usize,
    }
    let asked = Asked::of(visit);
    let (rows, total) = match asked.text("q") {
        "" => {
            let numbers = letter.map_or_else(|| dictionary.numbers().collect(), |letter| dictionary.under(letter));
            let (shown, _) = visit.window.over(numbers.iter().copied());
            (dictionary.entries(shown).into_iter().map(|entry| (dictionary, entry)).collect(), numbers.len())
        }
        text => found(visit, std::slice::from_ref(dictionary), text)?,
    };
    let mut links = vec![Place::Translate(dictionary).link(), Place::Suggest(dictionary).link()];
    if dictionary.reader.is_curator() {
        links.extend([Place::History(dictionary).link(), Place::Settings(dictionary).link()]);
    }
    let letters =
        dictionary.letters().into_iter().map(|(letter, _)| Place::Letter(dictionary, letter).link()).collect();
    let page =
        Language { dictionary, links, letters, letter: letter.unwrap_or_default(), text: asked.text("q"), rows, total };
    let place = letter.map_or(Place::Language(dictionary), |letter| Place::Letter(dictionary, letter.into()));
    Ok(place.show(&page, has_more(visit, total)))
}

pub(super) fn word(dictionary: &Dictionary, word: &str) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "word.html")]
    struct Word<'a> {
        dictionary: &'a Dictionary,
        entries: &'a [Entry],
        rows: Vec<Row<'a>>,
    }
    let entries = dictionary.entries(dictionary.look_up(word).0);
    let first = entries.first().ok_or_else(|| dictionary.index.shelf.no_such_record())?;
    let others =
        dictionary.related(first).into_iter().filter(|other| entries.iter().all(|it| it.number != other.number));
    let rows = others.map(|entry| (dictionary, entry)).collect();
    Ok(Place::Word(dictionary, first.word()).show(&Word { dictionary, entries: &entries, rows }, false))
}

pub(super) fn entry(visit: &Visit<'_>, dictionary: &Dictionary, number: u32) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "entry.html")]
    struct Improve<'a> {
        dictionary: &'a Dictionary,
        entry: &'a Entry,
        is_signed_in: bool,
        tools: Option<Html>,
    }
    let shelf = &dictionary.index.shelf;
    let entry = &dictionary.entry(number).ok_or_else(|| shelf.no_such_record())?;
    let record = shelf.record(number).filter(|_| dictionary.reader.is_curator());
    let tools = record.map(|record| curate::tools(&base(dictionary), &SHAPE, record, &entry.body, true));
    let page = Improve { dictionary, entry, is_signed_in: !visit.caller.user.is_empty(), tools };
    Ok(Place::Entry(dictionary, entry.word(), number).show(&page, false))
}

pub(super) fn translate(dictionary: &Dictionary) -> Page {
    #[derive(Template)]
    #[template(path = "translate.html")]
    struct Translate<'a> {
        dictionary: &'a Dictionary,
    }
    Place::Translate(dictionary).show(&Translate { dictionary }, false)
}

pub(super) fn suggest(dictionary: &Dictionary) -> Page {
    let place = Place::Suggest(dictionary);
    place.show(&SubmitForm { route: place.path(), shape: &SHAPE }, false)
}

pub(super) async fn settings(platform: &Platform, dictionary: &Dictionary) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "settings.html")]
    struct Settings<'a> {
        dictionary: &'a Dictionary,
        team: Option<String>,
    }
    dictionary.reader.need_curator()?;
    let team = match &dictionary.book().settings.team {
        Some(team) => Some(platform.name_of(team).await?),
        None => None,
    };
    Ok(Place::Settings(dictionary).show(&Settings { dictionary, team }, false))
}
