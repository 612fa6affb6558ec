//! Turns text into the words that are indexed and searched for.

use std::sync::LazyLock;

use tantivy::tokenizer::{
    AsciiFoldingFilter, Language, LowerCaser, RemoveLongFilter, Stemmer, StopWordFilter, TextAnalyzer, Token,
    TokenStream, Tokenizer,
};

/// Requests are written as people talk, and these words say nothing of what is wanted.
const STOP_WORDS: &str = "a about am an and any are as at be but by can could do does for from give have help hi how i \
    if in into is it its just know let like me my need of on or our please should so some tell than thanks that the their \
    them then there these they this to us want was we what when where which who will with would you your";

pub(crate) fn analyzer() -> TextAnalyzer {
    TextAnalyzer::builder(Splitter)
        .filter(RemoveLongFilter::limit(64))
        .filter(LowerCaser)
        .filter(AsciiFoldingFilter)
        .filter(StopWordFilter::remove(STOP_WORDS.split(' ').map(String::from)))
        .filter(Stemmer::new(Language::English))
        .build()
}

/// In order, and with repeats.
pub fn words_of(text: &str) -> Vec<String> {
    static ANALYZER: LazyLock<TextAnalyzer> = LazyLock::new(analyzer);
    let mut words = Vec::new();
    ANALYZER.clone().token_stream(text).process(&mut |token| words.push(token.text.clone()));
    words
}

/// A name as the words that it is made of.
pub fn spaced(name: &str) -> String {
    runs(name).flat_map(name_parts).collect::<Vec<_>>().join(" ")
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

/// Chinese, Japanese and Korean.
pub(crate) fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{2ffff}')
}

fn split(text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    for run in runs(text) {
        if run.starts_with(is_unspaced) {
            // Nothing marks where words end, so each pair of characters stands for one. An ideograph is a word by itself too.
            let bounds: Vec<usize> = run.char_indices().map(|(at, _)| at).chain([run.len()]).collect();
            words.extend(bounds.windows(3).map(|pair| &run[pair[0]..pair[2]]));
            words.extend(
                bounds
                    .windows(2)
                    .map(|one| &run[one[0]..one[1]])
                    .filter(|one| *one == run || ("\u{3400}".."\u{a000}").contains(one)),
            );
        } else {
            // A name that is split is also kept whole, so that `youtube` finds `YouTube`.
            let parts = name_parts(run);
            words.extend((parts.len() > 1).then_some(run).into_iter().chain(parts));
        }
    }
    words
}

/// Stretches of letters and digits, of one kind of script each.
fn runs(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        rest = &rest[rest.find(char::is_alphanumeric)?..];
        let kind = rest.starts_with(is_unspaced);
        let run;
        (run, rest) = rest.split_at(
            rest.find(|character: char| !character.is_alphanumeric() || is_unspaced(character) != kind)
                .unwrap_or(rest.len()),
        );
        Some(run)
    })
}

fn name_parts(run: &str) -> Vec<&str> {
    let (letters, mut parts, mut start): (Vec<(usize, char)>, _, _) = (run.char_indices().collect(), Vec::new(), 0);
    for (place, pair) in letters.windows(2).enumerate() {
        let ((_, before), (at, letter)) = (pair[0], pair[1]);
        let starts_word_after_capitals = before.is_uppercase()
            && letters.get(place + 2).is_some_and(|(_, next)| next.is_lowercase() && *next != 's');
        let starts_word = letter.is_uppercase() && (before.is_lowercase() || starts_word_after_capitals);
        if starts_word || letter.is_numeric() != before.is_numeric() {
            parts.push(&run[start..at]);
            start = at;
        }
    }
    parts.push(&run[start..]);
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_unspaced_scripts_are_split() {
        assert_eq!(split("parseHTMLTable, get_URLs"), ["parseHTMLTable", "parse", "HTML", "Table", "get", "URLs"]);
        assert_eq!(split("s3upload"), ["s3upload", "s", "3", "upload"]);
        assert_eq!(words_of("Cafés: CSVを変換"), ["cafe", "csv", "を変", "変換", "変", "換"]);
    }
}
