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
use self::terms::{Posting, Terms};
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
    cards: Vec<(u32, Guard, Card)>,
    postings: [Vec<Posting>; 6],
}

impl Batch {
    fn add(&mut self, record: &Record, alphabet: &Alphabet) {
        let Some(body) = record.body() else { return };
        let entry = Entry { number: record.number, body };
        let (word, equivalents) = (entry.word(), entry.equivalents());
        let (key, parts) = (spelling::key(&word), spelling::words(&word));
        let mut post = |list: List, terms: Vec<String>| {
            self.postings[list as usize].extend(terms.iter().map(|term| Posting::new(term, record.number)));
        };
        post(List::Sounds, vec![spelling::sound(&key)]);
        post(List::Headwords, vec![key]);
        post(List::Parts, if parts.len() > 1 { parts } else { Vec::new() });
        post(List::Equivalents, equivalents.iter().flat_map(|text| spelling::phrases(text)).collect());
        post(List::InEquivalents, spelling::words(&equivalents.join(" ")));
        post(List::InDefinitions, spelling::words(&entry.definitions().join(" ")));
        let card = Card {
            places: alphabet.places(&word),
            word: spelling::exact(&word),
            class: spelling::exact(&entry.text("type")),
            is_verified: entry.is_verified(),
        };
        self.cards.push((record.number, Guard::of(&entry.body), card));
    }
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
        let (batches, mut added): (Vec<Batch>, [Vec<Posting>; 6]) =
            (changed.par_chunks(4096).map(read).collect(), Default::default());
        changed.iter().for_each(|number| slots[*number] = None);
        order.retain(|number| is_kept[*number as usize]);
        for batch in batches {
            added.iter_mut().zip(batch.postings).for_each(|(all, more)| all.extend(more));
            for (number, guard, card) in batch.cards {
                slots[number as usize] = Some((guard, card.places[0]));
                cards[number as usize] = card.into();
                order.push(number);
            }
        }
        order.par_sort_by_key(|number| (&cards[*number as usize].places, &cards[*number as usize].word, *number));
        let blank = Terms::default();
        let update = |(list, added): (usize, Vec<Posting>)| {
            earlier.map_or(&blank, |it| &it.terms[list]).with(|number| is_kept[number as usize], added)
        };
        let terms = added.into_par_iter().enumerate().map(update).collect();
        Self { shelf, alphabet, slots, cards, order, terms }
    }

    fn list(&self, list: List) -> &Terms {
        &self.terms[list as usize]
    }

    /// Whoever may see them.
    pub fn having(&self, list: List, term: &str) -> impl Iterator<Item = u32> + use<'_> {
        self.list(list).exactly(term).iter().map(|posting| posting.number)
    }
}
