//! Search in both directions, with the closest kind of match first.

use serde::Serialize;

use super::{Index, List, spelling};

const MAX_WORDS: usize = 20;
/// In letters. Nearly every shorter word is that near to another.
const MIN_FOR_ONE_EDIT: usize = 4;
const MIN_FOR_TWO_EDITS: usize = 7;
const MIN_FOR_ENGLISH_START: usize = 3;

/// In the order that results take.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Match {
    Exact,
    /// One of its English equivalents, whole.
    Translation,
    /// But for accents, apostrophes, hyphens and spaces.
    Diacritics,
    Sound,
    InTranslation,
    Partial,
    InDefinition,
    OneEdit,
    NearEnglish,
    TwoEdits,
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub(crate) enum Side {
    #[default]
    All,
    Word,
    Definition,
    Translation,
}

struct Hits<'a> {
    index: &'a Index,
    sees: &'a dyn Fn(u32) -> bool,
    /// By number.
    best: Vec<Option<Match>>,
    found: Vec<u32>,
}

impl Hits<'_> {
    fn add(&mut self, kind: Match, numbers: impl IntoIterator<Item = u32>) {
        for number in numbers.into_iter().filter(|number| (self.sees)(*number)) {
            let best = &mut self.best[number as usize];
            self.found.extend(best.is_none().then_some(number));
            *best = Some(best.map_or(kind, |best| best.min(kind)));
        }
    }

    fn add_headwords(&mut self, text: &str) {
        let (index, key, exact) = (self.index, spelling::key(text), spelling::exact(text));
        let (sound, letters) = (spelling::sound(&key), key.chars().count());
        let same = || index.having(List::Headwords, &key);
        self.add(Match::Exact, same().filter(|number| index.cards[*number as usize].word == exact));
        self.add(Match::Diacritics, same());
        let is_known = !self.found.is_empty();
        self.add(Match::Sound, index.having(List::Sounds, &sound));
        for list in [List::Headwords, List::Parts] {
            self.add(Match::Partial, numbers(index.list(list).starting(&key)));
        }
        if letters >= MIN_FOR_ONE_EDIT {
            let edits = if letters >= MIN_FOR_TWO_EDITS && !is_known { 2 } else { 1 };
            for (distance, postings) in index.list(List::Headwords).near(&key, edits) {
                self.add(if distance > 1 { Match::TwoEdits } else { Match::OneEdit }, numbers(postings));
            }
        }
        if letters >= MIN_FOR_ONE_EDIT && !is_known {
            for (_, postings) in index.list(List::Sounds).near(&sound, 1) {
                self.add(Match::TwoEdits, numbers(postings));
            }
        }
    }

    /// An entry must have every word: as it was typed or, for the last kind of match, nearly.
    fn add_english(&mut self, text: &str, list: List, kind: Match) {
        let (terms, phrase) = (self.index.list(list), spelling::phrase(text));
        let words: Vec<&str> = phrase.split_whitespace().take(MAX_WORDS).collect();
        let nearly = |word: &&str| {
            let (exact, letters) = (terms.exactly(word), word.chars().count());
            let mut all = vec![if letters >= MIN_FOR_ENGLISH_START { terms.starting(word) } else { exact }];
            all.extend(spelling::singulars(word).iter().map(|singular| terms.exactly(singular)));
            if letters >= MIN_FOR_ONE_EDIT && !numbers(exact).any(self.sees) {
                all.extend(terms.near(word, 1).into_iter().map(|(_, postings)| postings));
            }
            all
        };
        let near: Vec<_> = words.iter().map(nearly).collect();
        for (kind, choices) in
            [(kind, words.iter().map(|word| vec![terms.exactly(word)]).collect()), (Match::NearEnglish, near)]
        {
            let (mut counts, mut complete) = (vec![0u8; self.best.len()], Vec::new());
            for (before, postings) in (0..).zip(&choices) {
                for number in postings.iter().flat_map(|postings| numbers(postings)) {
                    if counts[number as usize] == before {
                        counts[number as usize] += 1;
                        complete.extend((usize::from(before) + 1 == words.len()).then_some(number));
                    }
                }
            }
            self.add(kind, complete);
        }
    }
}

fn numbers(postings: &[u32]) -> impl Iterator<Item = u32> {
    postings.iter().copied()
}

impl Index {
    /// Every hit. Those of one kind are in the alphabet's order.
    pub fn search(&self, text: &str, side: Side, sees: &dyn Fn(u32) -> bool) -> Vec<(Match, u32)> {
        let mut hits = Hits { index: self, sees, best: vec![None; self.slots.len()], found: Vec::new() };
        let wants = |one: Side| (side == one || side == Side::All) && !spelling::key(text).is_empty();
        if wants(Side::Word) {
            hits.add_headwords(text);
        }
        if wants(Side::Translation) {
            hits.add(Match::Translation, self.having(List::Equivalents, &spelling::phrase(text)));
            hits.add_english(text, List::InEquivalents, Match::InTranslation);
        }
        if wants(Side::Definition) {
            hits.add_english(text, List::InDefinitions, Match::InDefinition);
        }
        let ranked = |number: &u32| Some((hits.best[*number as usize]?, *number));
        let mut found: Vec<_> = self.order.iter().filter_map(ranked).take(hits.found.len()).collect();
        found.sort_by_key(|(kind, _)| *kind);
        found
    }
}
