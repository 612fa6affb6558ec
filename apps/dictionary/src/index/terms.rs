//! A sorted list of terms with the entries that have each, found exactly, by their start, or within a few edits.

use std::sync::{Arc, LazyLock};

use levenshtein_automata::{Distance, LevenshteinAutomatonBuilder};

/// Two letters swapped count as one edit.
static BUILDERS: [LazyLock<LevenshteinAutomatonBuilder>; 2] = [
    LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true)),
    LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true)),
];
const MAX_LETTERS_FOR_EDITS: u32 = 40;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Posting {
    /// The term's first bytes, so that few comparisons follow the pointer.
    head: u64,
    term: Arc<str>,
    sketch: Sketch,
    pub number: u32,
}

/// An edit changes the length, and the set of letters, by at most one. That rules out most terms at a glance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Sketch {
    length: u32,
    letters: u32,
}

#[derive(Default)]
pub(crate) struct Terms {
    postings: Vec<Posting>,
    /// Of each distinct term.
    sketches: Vec<Sketch>,
    /// Those terms end to end, so that a scan reads memory in order.
    text: String,
    /// Where each starts in `text` and in `postings`, and then where both end.
    starts: Vec<(usize, usize)>,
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

impl Posting {
    pub fn new(term: &str, number: u32) -> Self {
        let mut head = [0; 8];
        head.iter_mut().zip(term.bytes()).for_each(|(place, byte)| *place = byte);
        Self { head: u64::from_be_bytes(head), term: term.into(), sketch: Sketch::of(term), number }
    }
}

impl Terms {
    /// The sort finds the old postings in order, so a small change costs one pass.
    pub fn with(&self, is_kept: impl Fn(u32) -> bool, added: Vec<Posting>) -> Self {
        let mut postings: Vec<Posting> =
            self.postings.iter().filter(|posting| is_kept(posting.number)).cloned().chain(added).collect();
        postings.sort();
        postings.dedup();
        let (mut sketches, mut text, mut starts, mut place) = (Vec::new(), String::new(), vec![(0, 0)], 0);
        for same in postings.chunk_by_mut(|left, right| left.head == right.head && left.term == right.term) {
            let term = same[0].term.clone();
            same.iter_mut().for_each(|posting| posting.term = term.clone());
            sketches.push(same[0].sketch);
            text.push_str(&term);
            place += same.len();
            starts.push((text.len(), place));
        }
        Self { postings, sketches, text, starts }
    }

    fn from(&self, start: &str, goes_on: impl Fn(&str) -> bool) -> &[Posting] {
        let rest = &self.postings[self.postings.partition_point(|posting| &*posting.term < start)..];
        &rest[..rest.partition_point(|posting| goes_on(&posting.term))]
    }

    pub fn exactly(&self, term: &str) -> &[Posting] {
        self.from(term, |other| other == term)
    }

    pub fn starting(&self, start: &str) -> &[Posting] {
        self.from(start, |other| other.starts_with(start))
    }

    /// Each with how many edits away it is. `edits` is 1 or 2.
    pub fn near(&self, term: &str, edits: u32) -> Vec<(u8, &[Posting])> {
        let sketch = Sketch::of(term);
        if sketch.length > MAX_LETTERS_FOR_EDITS {
            return Vec::new();
        }
        let automaton = LazyLock::new(|| BUILDERS[edits as usize - 1].build_dfa(term));
        let likely = (0..self.sketches.len()).filter(|place| sketch.may_be_within(self.sketches[*place], edits));
        let measure = |place: usize| {
            let (start, end) = (self.starts[place], self.starts[place + 1]);
            match automaton.eval(&self.text.as_bytes()[start.0..end.0]) {
                Distance::Exact(distance) => Some((distance, &self.postings[start.1..end.1])),
                Distance::AtLeast(_) => None,
            }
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
        let terms =
            Terms::default().with(|_| true, (0..).zip(&all).map(|(number, it)| Posting::new(it, number)).collect());
        for (term, edits) in all.iter().take(30).zip([1, 2].into_iter().cycle()) {
            let automaton = BUILDERS[edits as usize - 1].build_dfa(term);
            let near = (0..).zip(&all).filter(|(_, other)| matches!(automaton.eval(other), Distance::Exact(_)));
            let mut found: Vec<u32> =
                terms.near(term, edits).iter().flat_map(|(_, postings)| postings.iter().map(|it| it.number)).collect();
            found.sort_unstable();
            assert_eq!(found, near.map(|(number, _)| number).collect::<Vec<u32>>(), "{term}");
        }
    }
}
