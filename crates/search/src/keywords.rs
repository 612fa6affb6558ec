//! BM25, in units of the rarest possible word, so that a score means the same in any size of index.

use std::collections::{BTreeMap, BTreeSet};

use tantivy::query::Bm25Weight;

use crate::snapshot::Snapshot;
use crate::words::words_of;

const MAX_WORDS: usize = 100;
/// A query of up to this many words is typed, not spoken: its last word may be unfinished.
const TYPED_WORDS: usize = 3;
const MAX_UNKNOWN_WORDS_GUESSED: usize = 4;
/// What a word counts for when it is only a guess at what was meant.
const GUESS_WEIGHT: f32 = 0.6;
const COMPLETION_WEIGHT: f32 = 0.3;
/// Stemming may have cut an indexed word shorter than what has been typed of it.
const MAX_CUT_BY_STEMMING: usize = 4;

pub(crate) struct Keywords {
    /// For each document.
    pub scores: Vec<f32>,
    /// No document has any of the query's words as it is, so any that matches does so by a guess.
    pub is_guessed: bool,
    pub is_mostly_unknown: bool,
}

impl Snapshot {
    /// Only documents that pass count, so that a word in a hidden one changes nothing.
    pub fn keywords(&self, text: &str, passes: &[bool]) -> tantivy::Result<Keywords> {
        let (typed, mut weights, mut unknown) = (words_of(text), BTreeMap::<String, f32>::new(), 0);
        let words: BTreeSet<&String> = typed.iter().take(MAX_WORDS).collect();
        let (is_typed, mut frequencies) = (words.len() <= TYPED_WORDS, BTreeMap::new());
        for word in &words {
            let frequency = self.frequency(word, passes)?;
            frequencies.insert(word.as_str(), frequency);
            let (guesses, weight) = match frequency {
                0 if unknown < MAX_UNKNOWN_WORDS_GUESSED => (self.guesses(word, is_typed, passes)?, GUESS_WEIGHT),
                1.. if is_typed && typed.last() == Some(word) => (self.completions(word, passes)?, COMPLETION_WEIGHT),
                _ => (BTreeSet::new(), 0.0),
            };
            unknown += usize::from(frequency == 0);
            for (word, weight) in guesses.into_iter().map(|guess| (guess, weight)).chain([((*word).clone(), 1.0)]) {
                weights.entry(word).and_modify(|known| *known = known.max(weight)).or_insert(weight);
            }
        }
        let (mut scores, count) = (vec![0.0; self.keys.len()], passes.iter().filter(|passes| **passes).count() as u64);
        let tokens = self
            .searcher
            .segment_readers()
            .iter()
            .map(|segment| Ok(segment.inverted_index(self.fields.text)?.total_num_tokens()))
            .sum::<tantivy::Result<u64>>()?;
        let rarest = (1.0 + (count as f32 - 0.5) / 1.5).ln();
        for (word, weight) in weights {
            let frequency =
                frequencies.get(word.as_str()).map_or_else(|| self.frequency(&word, passes), |known| Ok(*known))?;
            let scorer =
                Bm25Weight::for_one_term_without_explain(frequency, count, tokens as f32 / passes.len().max(1) as f32)
                    .boost_by(weight / rarest);
            self.postings(self.fields.text, &word, |start, documents, counts| {
                for (document, count) in documents.iter().map(|document| start + *document as usize).zip(counts) {
                    scores[document] += scorer.score(self.lengths[document], *count);
                }
            })?;
        }
        Ok(Keywords { scores, is_guessed: unknown == words.len(), is_mostly_unknown: 2 * unknown > words.len() })
    }

    pub fn frequency(&self, word: &str, passes: &[bool]) -> tantivy::Result<u64> {
        let mut count = 0;
        self.each_with(self.fields.text, word, |document| count += u64::from(passes[document])).map(|()| count)
    }

    fn guesses(&self, word: &str, is_typed: bool, passes: &[bool]) -> tantivy::Result<BTreeSet<String>> {
        let mut guesses = self.corrections(word, is_typed, passes)?;
        if is_typed {
            guesses.extend(self.completions(word, passes)?);
            for stem in (1..=MAX_CUT_BY_STEMMING)
                .filter_map(|cut| word.get(..word.len().checked_sub(cut).filter(|length| *length > 4)?))
            {
                guesses.extend((self.frequency(stem, passes)? > 0).then(|| stem.to_owned()));
            }
        }
        Ok(guesses)
    }
}
