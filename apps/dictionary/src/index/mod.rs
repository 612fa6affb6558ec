//! One language's entries, indexed in memory.
//!
//! The platform's search stems English and drops its small words, either of which would spoil another language's
//! headwords, and it hands its documents to a model.

pub(crate) mod alphabet;
pub(crate) mod search;
pub(crate) mod spelling;
mod terms;

use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;
use tokio::sync::Mutex;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_community::{Book, Guard, Record, Shelf};
use toolyard_types::Result;

use self::alphabet::Alphabet;
use self::terms::{Postings, Terms};
use crate::LIBRARY;
use crate::entry::Entry;

/// The lists of terms.
#[derive(Clone, Copy)]
pub(crate) enum List {
    Headwords,
    Sounds,
    /// The words of a headword that has several.
    Parts,
    /// Whole English equivalents, and then their words.
    Equivalents,
    InEquivalents,
    InDefinitions,
}

const LISTS: usize = List::InDefinitions as usize + 1;

pub(crate) struct Index {
    pub shelf: Arc<Shelf>,
    pub alphabet: Alphabet,
    /// By number, as is the next. This has what a pass over all entries reads: the guard and the first letter.
    pub slots: Vec<Option<(Guard, u32)>>,
    pub cards: Vec<Arc<Card>>,
    /// The numbers, in the alphabet's order.
    pub order: Vec<u32>,
    terms: Vec<Terms>,
}

#[derive(Default)]
pub(crate) struct Card {
    pub places: Vec<u32>,
    /// This and the next are in lower case.
    pub word: String,
    pub class: String,
    pub is_verified: bool,
}

/// What one thread has made of some entries.
#[derive(Default)]
struct Batch {
    cards: Vec<(u32, Guard, Arc<Card>)>,
    postings: [Postings; LISTS],
}

impl Batch {
    fn add(&mut self, record: &Record, alphabet: &Alphabet) {
        let Some(body) = record.body() else { return };
        let entry = Entry { number: record.number, body };
        let (word, equivalents) = (entry.word(), entry.equivalents());
        let mut post = |list: List, term: &str| self.postings[list as usize].add(term, record.number);
        let (key, plain) = (spelling::key(&word), spelling::plain(&word));
        post(List::Headwords, &key);
        post(List::Sounds, &spelling::sound(&key));
        if spelling::words_in(&plain).count() > 1 {
            spelling::words_in(&plain).for_each(|part| post(List::Parts, part));
        }
        equivalents.iter().flat_map(|text| spelling::phrases(text)).for_each(|it| post(List::Equivalents, &it));
        for (list, texts) in [(List::InEquivalents, equivalents), (List::InDefinitions, entry.definitions())] {
            spelling::words_in(&spelling::plain(&texts.join(" "))).for_each(|word| post(list, word));
        }
        let card = Card {
            places: alphabet.places(&word),
            word: spelling::exact(&word),
            class: spelling::exact(&entry.text("type")),
            is_verified: entry.is_verified(),
        };
        self.cards.push((record.number, Guard::of(&entry.body), card.into()));
    }
}

fn alphabetical(numbers: &[u32], cards: &[Arc<Card>]) -> Vec<u32> {
    let key = |number: &u32| {
        let card = &cards[*number as usize];
        // The first letters settle most comparisons without a visit to the card.
        let head: [u32; 6] = std::array::from_fn(|at| card.places.get(at).copied().unwrap_or(0));
        (head, &card.places, &card.word, *number)
    };
    let mut keys = Vec::from_iter(numbers.iter().map(key));
    keys.sort();
    keys.into_iter().map(|(.., number)| number).collect()
}

impl Index {
    /// It is at least as new as `book`.
    pub async fn of(platform: &Platform, book: &Book) -> Result<Arc<Self>> {
        static KEPT: Mutex<BTreeMap<String, Arc<Index>>> = Mutex::const_new(BTreeMap::new());
        let mut kept = KEPT.lock().await;
        let (shelf, earlier) = (LIBRARY.shelf(platform, book).await?, kept.get(&book.code).cloned());
        if let Some(index) = earlier.as_ref().filter(|index| Arc::ptr_eq(&index.shelf, &shelf)) {
            return Ok(index.clone());
        }
        let index = Arc::new(off_the_runtime(move || Ok(Self::after(earlier.as_deref(), shelf))).await?);
        kept.insert(book.code.clone(), index.clone());
        Ok(index)
    }

    /// Only the entries that have changed since `earlier` are read.
    fn after(earlier: Option<&Self>, shelf: Arc<Shelf>) -> Self {
        let (alphabet, size) = (Alphabet::of(shelf.book.settings.meta.get("alphabet")), shelf.records.len() + 1);
        let earlier = earlier.filter(|earlier| earlier.alphabet == alphabet && earlier.slots.len() <= size);
        let (mut slots, mut cards, mut order) =
            earlier.map(|it| (it.slots.clone(), it.cards.clone(), it.order.clone())).unwrap_or_default();
        slots.resize(size, None);
        cards.resize(size, Arc::default());
        let (old, mut is_kept) = (earlier.map_or(&[][..], |it| &it.shelf.records), vec![false; size]);
        for (place, (old, now)) in old.iter().zip(&shelf.records).enumerate() {
            is_kept[place + 1] = Arc::ptr_eq(old, now);
        }
        let changed: Vec<usize> = (1..size).filter(|number| !is_kept[*number]).collect();
        let read = |numbers: &[usize]| {
            let mut batch = Batch::default();
            numbers.iter().for_each(|number| batch.add(&shelf.records[number - 1], &alphabet));
            batch
        };
        let batches: Vec<Batch> = changed.par_chunks(4096).map(read).collect();
        changed.iter().for_each(|number| slots[*number] = None);
        order.retain(|number| is_kept[*number as usize]);
        for (number, guard, card) in batches.iter().flat_map(|batch| &batch.cards) {
            slots[*number as usize] = Some((*guard, card.places[0]));
            cards[*number as usize] = card.clone();
            order.push(*number);
        }
        let blank = Terms::default();
        let update = |list: usize| {
            let added = batches.iter().map(|batch| &batch.postings[list]);
            earlier.map_or(&blank, |it| &it.terms[list]).with(|number| is_kept[number as usize], added)
        };
        let (order, terms) =
            rayon::join(|| alphabetical(&order, &cards), || (0..LISTS).into_par_iter().map(update).collect());
        Self { shelf, alphabet, slots, cards, order, terms }
    }

    fn list(&self, list: List) -> &Terms {
        &self.terms[list as usize]
    }

    /// Whoever may see them.
    pub fn having(&self, list: List, term: &str) -> impl Iterator<Item = u32> + use<'_> {
        self.list(list).exactly(term).iter().copied()
    }
}
