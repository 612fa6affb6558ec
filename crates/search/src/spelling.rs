//! Finds the indexed words that a mistyped or unfinished word may stand for.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use levenshtein_automata::{DFA, Distance, LevenshteinAutomatonBuilder, SINK_STATE};
use tantivy::termdict::TermStreamer;
use tantivy_fst::Automaton;

use crate::snapshot::Snapshot;
use crate::words::is_unspaced;

const MAX_GUESSES: usize = 12;
const MIN_PREFIX: usize = 3;
/// Nearly every shorter word is one edit from another.
const MIN_FOR_ONE_EDIT: usize = 5;
const MIN_FOR_TWO_EDITS: usize = 8;

/// Two letters swapped count as one edit.
static BUILDERS: [LazyLock<LevenshteinAutomatonBuilder>; 2] = [
    LazyLock::new(|| LevenshteinAutomatonBuilder::new(1, true)),
    LazyLock::new(|| LevenshteinAutomatonBuilder::new(2, true)),
];

struct Near(DFA);

impl Automaton for Near {
    type State = u32;

    fn start(&self) -> u32 {
        self.0.initial_state()
    }

    fn is_match(&self, state: &u32) -> bool {
        matches!(self.0.distance(*state), Distance::Exact(_))
    }

    fn can_match(&self, state: &u32) -> bool {
        *state != SINK_STATE
    }

    fn accept(&self, state: &u32, byte: u8) -> u32 {
        self.0.transition(*state, byte)
    }
}

impl Snapshot {
    /// The words that start with `word`.
    pub fn completions(&self, word: &str, passes: &[bool]) -> tantivy::Result<BTreeSet<String>> {
        let mut found = BTreeSet::new();
        for segment in self
            .searcher
            .segment_readers()
            .iter()
            .filter(|_| word.chars().count() >= MIN_PREFIX && !word.starts_with(is_unspaced))
        {
            let words = segment.inverted_index(self.fields.text)?;
            self.gather(
                words.terms().range().gt(word).lt([word.as_bytes(), &[0xff]].concat()).into_stream()?,
                passes,
                &mut found,
            )?;
        }
        Ok(found)
    }

    /// The words that are one edit away or, if there are none and `tries_hard`, two.
    pub fn corrections(&self, word: &str, tries_hard: bool, passes: &[bool]) -> tantivy::Result<BTreeSet<String>> {
        let (mut found, letters) =
            (BTreeSet::new(), if word.chars().all(char::is_alphabetic) { word.chars().count() } else { 0 });
        for (builder, is_allowed) in BUILDERS
            .iter()
            .zip([letters >= MIN_FOR_ONE_EDIT - usize::from(tries_hard), tries_hard && letters >= MIN_FOR_TWO_EDITS])
        {
            if is_allowed && found.is_empty() {
                let near = Near(builder.build_dfa(word));
                for segment in self.searcher.segment_readers() {
                    self.gather(
                        segment.inverted_index(self.fields.text)?.terms().search(&near).into_stream()?,
                        passes,
                        &mut found,
                    )?;
                }
            }
        }
        Ok(found)
    }

    fn gather<A: Automaton<State: Clone>>(
        &self,
        mut words: TermStreamer<'_, A>,
        passes: &[bool],
        found: &mut BTreeSet<String>,
    ) -> tantivy::Result<()> {
        while found.len() < MAX_GUESSES && words.advance() {
            let word = String::from_utf8_lossy(words.key());
            found.extend((self.frequency(&word, passes)? > 0).then(|| word.into_owned()));
        }
        Ok(())
    }
}
