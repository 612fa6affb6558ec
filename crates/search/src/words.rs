//! Turns text into the words that are indexed and searched for.

use tantivy::tokenizer::{
    Language, LowerCaser, RemoveLongFilter, Stemmer, StopWordFilter, TextAnalyzer, Token, TokenStream, Tokenizer,
};

/// Requests are written as people talk, and these words say nothing of what is wanted.
const STOP_WORDS: &str = "a about am an and any are as at be but by can could do does for from give have help hi how i \
    if in into is it its just know let like me my need of on or our please should so some tell than thanks that the their \
    them then there these they this to us want was we what when where which who will with would you your";

pub(crate) fn analyzer() -> TextAnalyzer {
    TextAnalyzer::builder(Splitter)
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser)
        .filter(StopWordFilter::remove(STOP_WORDS.split(' ').map(String::from)))
        .filter(Stemmer::new(Language::English))
        .build()
}

/// Splits at punctuation, and inside names such as `parseHTMLTable`.
#[derive(Clone)]
struct Splitter;

struct Words(std::vec::IntoIter<Token>, Token);

impl Tokenizer for Splitter {
    type TokenStream<'a> = Words;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> Words {
        let token = |(position, word): (usize, &str)| Token { position, text: word.to_owned(), ..Token::default() };
        Words(split(text).into_iter().enumerate().map(token).collect::<Vec<_>>().into_iter(), Token::default())
    }
}

impl TokenStream for Words {
    fn advance(&mut self) -> bool {
        self.0.next().map(|token| self.1 = token).is_some()
    }

    fn token(&self) -> &Token {
        &self.1
    }

    fn token_mut(&mut self) -> &mut Token {
        &mut self.1
    }
}

/// A name that is split is also kept whole, so that `youtube` finds `YouTube`.
fn split(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in text.split(|character: char| !character.is_alphanumeric()).filter(|run| !run.is_empty()) {
        let (letters, mut start): (Vec<(usize, char)>, usize) = (run.char_indices().collect(), 0);
        for (place, pair) in letters.windows(2).enumerate() {
            let ((_, before), (at, letter)) = (pair[0], pair[1]);
            let starts_word_after_capitals = before.is_uppercase()
                && letters.get(place + 2).is_some_and(|(_, next)| next.is_lowercase() && *next != 's');
            if letter.is_uppercase() && (before.is_lowercase() || starts_word_after_capitals) {
                words.push(&run[start..at]);
                start = at;
            }
        }
        words.push(&run[start..]);
        words.extend((start > 0).then_some(run));
    }
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_are_split_and_kept() {
        assert_eq!(
            super::split("parseHTMLTable, get_URLs"),
            ["parse", "HTML", "Table", "parseHTMLTable", "get", "URLs"]
        );
    }
}
