//! A sorted list of terms with the entries that have each, found exactly, by their start, or within a few edits.

use std::ops::Range;
use std::sync::LazyLock;

use levenshtein_automata::{Distance, LevenshteinAutomatonBuilder};

/// Two letters swapped count as one edit.
static BUILDERS: [LazyLock<LevenshteinAutomatonBuilder>; 2] = [
    LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true)),
    LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true)),
];
const MAX_LETTERS_FOR_EDITS: u32 = 40;

/// Terms that are still to be sorted.
#[derive(Default)]
pub(crate) struct Postings {
    text: String,
    /// Where each is in `text`, and the entry that has it.
    all: Vec<(Range<usize>, u32)>,
}

/// An edit changes the length, and the set of letters, by at most one. That rules out most terms at a glance.
#[derive(Clone, Copy)]
struct Sketch {
    length: u32,
    letters: u32,
}

#[derive(Default)]
pub(crate) struct Terms {
    /// Of each distinct term, in order, as is the next.
    sketches: Vec<Sketch>,
    places: Vec<Place>,
    /// The terms end to end, so that a scan reads memory in order.
    text: String,
    numbers: Vec<u32>,
}

struct Place {
    text: Range<usize>,
    numbers: Range<usize>,
}

impl Sketch {
    fn of(term: &str) -> Self {
        let letters = term.chars().fold(0, |letters, letter| letters | 1 << (u32::from(letter) % 32));
        Self { length: term.chars().count() as u32, letters }
    }

    fn may_be_within(self, other: Self, edits: u32) -> bool {
        let has_few = |mut letters: u32| {
            (0..edits).for_each(|_| letters &= letters.wrapping_sub(1));
            letters == 0
        };
        (self.length.abs_diff(other.length) <= edits)
            & has_few(self.letters & !other.letters)
            & has_few(other.letters & !self.letters)
    }
}

impl Postings {
    pub fn add(&mut self, term: &str, number: u32) {
        self.all.push((self.text.len()..self.text.len() + term.len(), number));
        self.text.push_str(term);
    }

    fn iter(&self) -> impl Iterator<Item = (&str, u32)> {
        self.all.iter().map(|(place, number)| (&self.text[place.clone()], *number))
    }
}

/// Its first bytes, which settle most comparisons without a visit to the text.
fn head(term: &str) -> u64 {
    let mut head = [0; 8];
    head.iter_mut().zip(term.bytes()).for_each(|(place, byte)| *place = byte);
    u64::from_be_bytes(head)
}

impl Terms {
    /// Only distinct terms are sorted, and the old ones are found in order, so a small change costs one pass.
    pub fn with<'a>(&'a self, is_kept: impl Fn(u32) -> bool, added: impl Iterator<Item = &'a Postings>) -> Self {
        let mut new = foldhash::HashMap::<&str, Vec<u32>>::default();
        added.flat_map(Postings::iter).for_each(|(term, number)| new.entry(term).or_default().push(number));
        let old = self.places.iter().map(|place| (self.term(place), &self.numbers[place.numbers.clone()], true));
        let all = old.chain(new.iter().map(|(term, numbers)| (*term, &numbers[..], false)));
        let mut all: Vec<_> = all.map(|(term, numbers, is_old)| ((head(term), term), numbers, is_old)).collect();
        all.sort_by_key(|(key, ..)| *key);
        let (mut terms, mut having) = (Self::default(), Vec::new());
        for same in all.chunk_by(|left, right| left.0 == right.0) {
            for (_, numbers, is_old) in same {
                having.extend(numbers.iter().filter(|number| !is_old || is_kept(**number)));
            }
            having.sort_unstable();
            having.dedup();
            if !having.is_empty() {
                terms.push(same[0].0.1, &mut having);
            }
        }
        terms
    }

    fn push(&mut self, term: &str, having: &mut Vec<u32>) {
        let (text, numbers) = (self.text.len(), self.numbers.len());
        self.text.push_str(term);
        self.numbers.append(having);
        self.sketches.push(Sketch::of(term));
        self.places.push(Place { text: text..self.text.len(), numbers: numbers..self.numbers.len() });
    }

    fn term(&self, place: &Place) -> &str {
        &self.text[place.text.clone()]
    }

    fn from(&self, start: &str, goes_on: impl Fn(&str) -> bool) -> &[u32] {
        let rest = &self.places[self.places.partition_point(|place| self.term(place) < start)..];
        let found = &rest[..rest.partition_point(|place| goes_on(self.term(place)))];
        found
            .first()
            .zip(found.last())
            .map_or(&[], |(first, last)| &self.numbers[first.numbers.start..last.numbers.end])
    }

    pub fn exactly(&self, term: &str) -> &[u32] {
        self.from(term, |other| other == term)
    }

    pub fn starting(&self, start: &str) -> &[u32] {
        self.from(start, |other| other.starts_with(start))
    }

    /// Each with how many edits away it is. `edits` is 1 or 2.
    pub fn near(&self, term: &str, edits: u32) -> Vec<(u8, &[u32])> {
        let sketch = Sketch::of(term);
        if sketch.length > MAX_LETTERS_FOR_EDITS {
            return Vec::new();
        }
        let automaton = LazyLock::new(|| BUILDERS[edits as usize - 1].build_dfa(term));
        let likely = self.sketches.iter().zip(&self.places).filter(|(other, _)| sketch.may_be_within(**other, edits));
        let measure = |(_, place): (_, &Place)| match automaton.eval(self.term(place)) {
            Distance::Exact(distance) => Some((distance, &self.numbers[place.numbers.clone()])),
            Distance::AtLeast(_) => None,
        };
        likely.filter_map(measure).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_sketch_rules_out_no_term_that_is_near() {
        let spell = |seed: u32| -> String {
            let letter = |place: u32| ['a', 'b', 'ŋ', 'k', 'u', 'á'][(seed / 6u32.pow(place) % 6) as usize];
            (0..2 + seed % 5).map(letter).collect()
        };
        let all: Vec<String> = (0..3000).map(|seed| spell(seed * 7919)).collect();
        let mut postings = Postings::default();
        (0..).zip(&all).for_each(|(number, term)| postings.add(term, number));
        let terms = Terms::default().with(|_| true, [&postings].into_iter());
        for (term, edits) in all.iter().take(30).zip([1, 2].into_iter().cycle()) {
            let automaton = BUILDERS[edits as usize - 1].build_dfa(term);
            let near = (0..).zip(&all).filter(|(_, other)| matches!(automaton.eval(other), Distance::Exact(_)));
            let mut found: Vec<u32> =
                terms.near(term, edits).into_iter().flat_map(|(_, numbers)| numbers.to_vec()).collect();
            found.sort_unstable();
            assert_eq!(found, near.map(|(number, _)| number).collect::<Vec<u32>>(), "{term}");
        }
    }
}
