//! One language, as one reader may see it. Every page, route, tool, export and prompt gets its entries here.

use std::sync::Arc;

use serde_json::{Value, json};
use toolyard_app::Platform;
use toolyard_community::web::check_search;
use toolyard_community::{Body, Book, Reader, text_of};
use toolyard_registry::Caller;
use toolyard_types::Result;

use crate::LIBRARY;
use crate::entry::{Entry, REDUPLICATION, REFERENCES};
use crate::index::search::{Match, Side};
use crate::index::{Index, List, spelling};

const MAX_RELATED: usize = 12;

#[derive(Clone)]
pub(crate) struct Dictionary {
    pub index: Arc<Index>,
    pub reader: Reader,
}

/// Some of the hits, and how many there are in all.
pub(crate) struct Found<'a> {
    pub total: usize,
    pub hits: Vec<(&'a Dictionary, Match, Entry)>,
}

/// Over several languages.
pub(crate) fn search<'a>(all: &'a [Dictionary], text: &str, side: Side, skip: usize, take: usize) -> Result<Found<'a>> {
    let mut hits = Vec::new();
    for dictionary in all {
        hits.extend(dictionary.search(text, side)?.into_iter().map(|(kind, number)| (dictionary, kind, number)));
    }
    hits.sort_by_key(|(_, kind, _)| *kind);
    let page =
        hits.iter().skip(skip).take(take).filter_map(|(own, kind, number)| Some((*own, *kind, own.entry(*number)?)));
    Ok(Found { total: hits.len(), hits: page.collect() })
}

impl Found<'_> {
    pub fn json(&self) -> Vec<Value> {
        let describe = |(dictionary, kind, entry): &(&Dictionary, Match, Entry)| {
            let mut body = dictionary.json(entry);
            body.insert("match".into(), json!(kind));
            body.insert("attribution".into(), dictionary.book().credit().into());
            body.into()
        };
        self.hits.iter().map(describe).collect()
    }
}

impl Dictionary {
    pub async fn of(platform: &Platform, book: &Book, reader: Reader) -> Result<Self> {
        Ok(Self { index: Index::of(platform, book).await?, reader })
    }

    pub async fn open(platform: &Platform, caller: &Caller, code: &str) -> Result<Self> {
        let (book, reader) = LIBRARY.open(platform, caller, code).await?;
        Self::of(platform, &book, reader).await
    }

    /// That one or, if `code` is empty, all that are open to the caller.
    pub async fn all(platform: &Platform, caller: &Caller, code: &str) -> Result<Vec<Self>> {
        if !code.is_empty() {
            return Ok(vec![Self::open(platform, caller, code).await?]);
        }
        let mut all = Vec::new();
        for (book, reader) in LIBRARY.open_all(platform, caller).await? {
            all.push(Self::of(platform, &book, reader).await?);
        }
        Ok(all)
    }

    /// None unless the community lets a model see this language.
    pub fn for_model(&self) -> Option<Self> {
        self.book().settings.allows_model.then(|| Self { index: self.index.clone(), reader: self.reader.for_model() })
    }

    pub fn book(&self) -> &Book {
        &self.index.shelf.book
    }

    pub fn sees(&self, number: u32) -> bool {
        self.index.slots.get(number as usize).copied().flatten().is_some_and(|(guard, _)| self.reader.sees(guard))
    }

    /// In the alphabet's order.
    pub fn numbers(&self) -> impl Iterator<Item = u32> {
        self.index.order.iter().copied().filter(|number| self.sees(*number))
    }

    /// It names no entry that is hidden from this reader.
    pub fn entry(&self, number: u32) -> Option<Entry> {
        let mut entry = Entry { number, body: self.index.shelf.seen(self.reader, number).ok()?.1 };
        for field in REFERENCES {
            let (hidden, shown): (Vec<_>, Vec<_>) =
                entry.references(field).into_iter().partition(|name| self.hides(name));
            if !hidden.is_empty() {
                entry.body.insert(field.into(), shown.into());
            }
        }
        if entry.body.get(REDUPLICATION).is_some_and(|it| self.hides(&text_of(it.get("base").or(Some(it))))) {
            entry.body.shift_remove(REDUPLICATION);
        }
        Some(entry)
    }

    /// Whether that name is only of entries that this reader may not see.
    fn hides(&self, name: &str) -> bool {
        let (namesakes, _) = self.namesakes(name, |_| true);
        !namesakes.is_empty() && !namesakes.into_iter().any(|number| self.sees(number))
    }

    pub fn entries(&self, numbers: impl IntoIterator<Item = u32>) -> Vec<Entry> {
        numbers.into_iter().filter_map(|number| self.entry(number)).collect()
    }

    pub fn search(&self, text: &str, side: Side) -> Result<Vec<(Match, u32)>> {
        check_search(text).map(|()| self.index.search(text, side, &|number| self.sees(number)))
    }

    /// The entries that are spelt so or, if there are none, that differ only in diacritics. Says which.
    pub fn look_up(&self, word: &str) -> (Vec<u32>, bool) {
        self.namesakes(word, |number| self.sees(*number))
    }

    fn namesakes(&self, word: &str, is_wanted: impl Fn(&u32) -> bool) -> (Vec<u32>, bool) {
        let (exact, all) = (spelling::exact(word), self.index.having(List::Headwords, &spelling::key(word)));
        let (same, near): (Vec<u32>, _) =
            all.filter(is_wanted).partition(|number| self.index.cards[*number as usize].word == exact);
        if same.is_empty() { (near, false) } else { (same, true) }
    }

    /// Its namesakes, those that it names, and those that mean the same.
    pub fn related(&self, entry: &Entry) -> Vec<Entry> {
        let names = [entry.word()].into_iter().chain(REFERENCES.iter().flat_map(|field| entry.references(field)));
        let phrases = entry.equivalents().into_iter().flat_map(|text| spelling::phrases(&text));
        let alike = phrases.flat_map(|phrase| self.index.having(List::Equivalents, &phrase));
        let mut seen = std::collections::HashSet::from([entry.number]);
        let all = names.flat_map(|name| self.look_up(&name).0).chain(alike);
        self.entries(all.filter(|number| self.sees(*number) && seen.insert(*number)).take(MAX_RELATED))
    }

    /// Each letter that starts a word, with how many it starts.
    pub fn letters(&self) -> Vec<(String, usize)> {
        let mut counts: Vec<(u32, usize)> = Vec::new();
        for initial in self.numbers().map(|number| self.initial(number)) {
            match counts.last_mut() {
                Some((last, count)) if *last == initial => *count += 1,
                _ => counts.push((initial, 1)),
            }
        }
        counts.into_iter().map(|(place, count)| (self.index.alphabet.letter(place), count)).collect()
    }

    fn initial(&self, number: u32) -> u32 {
        self.index.slots[number as usize].map_or(0, |(_, initial)| initial)
    }

    /// The words that start with those letters of the alphabet, so `n` leaves out `ng` if that is a letter.
    pub fn under(&self, letters: &str) -> Vec<u32> {
        let places = self.index.alphabet.places(letters);
        let starts = |number: &u32| {
            self.initial(*number) == places[0]
                && (places.len() == 1 || self.index.cards[*number as usize].places.starts_with(&places))
        };
        self.numbers().filter(starts).collect()
    }

    pub fn id_of(&self, number: u32) -> String {
        format!("{}-{number}", self.book().code)
    }

    pub fn json(&self, entry: &Entry) -> Body {
        let mut body = entry.regular();
        body.insert("id".into(), self.id_of(entry.number).into());
        body.insert("language".into(), self.book().code.clone().into());
        body
    }
}

/// The code and the number in an entry's id.
pub(crate) fn split_id(id: &str) -> Result<(&str, u32)> {
    let parts = id.rsplit_once('-').and_then(|(code, number)| Some((code, number.parse().ok()?)));
    parts
        .ok_or_else(|| toolyard_types::ErrorKind::NotFound.error("there is no such entry").hint("an id is CODE-NUMBER"))
}
