//! A language's own letters and their order, in which `ng` may be one letter.

use serde_json::Value;
use toolyard_community::texts_of;

use super::spelling::{exact, is_of_a_word, plain};

/// A letter that the alphabet lacks has this, plus its code, for its place.
const OTHERS: u32 = 1 << 21;

#[derive(Clone, PartialEq)]
pub(crate) struct Alphabet(Vec<String>);

impl Alphabet {
    /// From a list, or from text with spaces or commas.
    pub fn of(letters: Option<&Value>) -> Self {
        let all = exact(&texts_of(letters).join(" "));
        let letters = all.split(|it: char| it == ',' || it.is_whitespace()).filter(|letter| !letter.is_empty());
        Self(letters.map(String::from).collect())
    }

    /// The place of each of its letters. Words sort by these.
    pub fn places(&self, word: &str) -> Vec<u32> {
        let mut places = Vec::with_capacity(word.len());
        self.spell(&exact(word), true, &mut places);
        places.drain(..places.iter().take_while(|place| **place == 0).count());
        places.extend(places.is_empty().then_some(OTHERS + u32::from('#')));
        places
    }

    fn spell(&self, mut rest: &str, may_fold: bool, places: &mut Vec<u32>) {
        while let Some(first) = rest.chars().next() {
            let known = (1..).zip(&self.0).filter(|(_, letter)| rest.starts_with(letter.as_str()));
            let known = known.min_by_key(|(_, letter)| std::cmp::Reverse(letter.len()));
            let letter;
            (letter, rest) = rest.split_at(known.map_or(first.len_utf8(), |(_, letter)| letter.len()));
            match known {
                Some((place, _)) => places.push(place),
                None if first.is_whitespace() => places.push(0),
                None if may_fold && !first.is_ascii() => self.spell(&plain(letter), false, places),
                None => places.extend(is_of_a_word(first).then_some(OTHERS + u32::from(first))),
            }
        }
    }

    pub fn letter(&self, place: u32) -> String {
        match place.checked_sub(OTHERS) {
            Some(code) => char::from_u32(code).unwrap_or_default().into(),
            None => self.0[place as usize - 1].clone(),
        }
    }
}
