//! The forms under which a word is found, from the strictest to the most forgiving.

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{UnicodeNormalization, is_nfc};

/// Orthographies of one language differ in these, as do the guesses of someone who has only heard a word.
#[rustfmt::skip]
const ALIKE: [(&str, &str); 13] = [
    ("dj", "j"), ("tj", "j"), ("ty", "j"), ("dy", "j"), ("ch", "j"), ("nj", "ny"), ("oo", "u"), ("ee", "i"),
    ("b", "p"), ("d", "t"), ("g", "k"), ("c", "k"), ("o", "u"),
];

/// As it is written, but for case and the choice of apostrophe.
pub(crate) fn exact(word: &str) -> String {
    match word.is_ascii() {
        true => word.trim().to_ascii_lowercase(),
        false => {
            let lower = word.trim().to_lowercase().replace(['’', '‘', 'ʼ', 'ʻ', 'ꞌ'], "'");
            if is_nfc(&lower) { lower } else { lower.nfc().collect() }
        }
    }
}

/// With no accents or apostrophes, and letters that a keyboard lacks spelt out. The vowel signs of other scripts stay.
pub(crate) fn plain(text: &str) -> String {
    let exact = exact(text);
    if exact.is_ascii() && !exact.contains(['\'', '`']) {
        return exact;
    }
    let mut plain = String::with_capacity(text.len());
    for letter in exact.nfkd() {
        match letter {
            '\u{300}'..='\u{36f}' | '\u{1dc0}'..='\u{1dff}' | '\'' | '`' | 'ʔ' | 'ː' => {}
            'ŋ' => plain.push_str("ng"),
            'ɲ' => plain.push_str("ny"),
            'ß' => plain.push_str("ss"),
            'æ' => plain.push_str("ae"),
            'œ' => plain.push_str("oe"),
            'þ' => plain.push_str("th"),
            'ø' | 'ɔ' => plain.push('o'),
            'ə' | 'ɛ' => plain.push('e'),
            'ı' | 'ɨ' => plain.push('i'),
            'ł' | 'ɬ' => plain.push('l'),
            'đ' | 'ð' => plain.push('d'),
            'ʉ' => plain.push('u'),
            _ => plain.push(letter),
        }
    }
    plain
}

pub(crate) fn is_of_a_word(letter: char) -> bool {
    letter.is_alphanumeric() || (!letter.is_ascii() && is_combining_mark(letter))
}

/// Of text that is [`plain`].
pub(crate) fn words_in(plain: &str) -> impl Iterator<Item = &str> + Clone {
    plain.split(|letter| !is_of_a_word(letter)).filter(|word| !word.is_empty())
}

/// A headword's plain words, run together.
pub(crate) fn key(word: &str) -> String {
    Some(String::from_iter(words_in(&plain(word)))).filter(|key| !key.is_empty()).unwrap_or_else(|| exact(word))
}

/// Of a [`key`]. Doubled letters count once.
pub(crate) fn sound(key: &str) -> String {
    let (mut rest, mut sound) = (key, String::with_capacity(key.len()));
    while !rest.is_empty() {
        let one = &rest[..rest.ceil_char_boundary(1)];
        let (spelt, heard) = ALIKE.into_iter().find(|(spelt, _)| rest.starts_with(spelt)).unwrap_or((one, one));
        if !sound.ends_with(heard) {
            sound.push_str(heard);
        }
        rest = &rest[spelt.len()..];
    }
    sound
}

/// English as it is matched whole: `to swim` is `swim`, and `a boat` is `boat`.
pub(crate) fn phrase(english: &str) -> String {
    let plain = plain(english);
    let words = Vec::from_iter(words_in(&plain));
    let has_lead = words.len() > 1 && ["a", "an", "the", "to"].contains(&words[0]);
    words[usize::from(has_lead)..].join(" ")
}

/// `boat, raft (of bark)` is two.
pub(crate) fn phrases(english: &str) -> Vec<String> {
    let bare: String = english.split(['(', ')']).step_by(2).collect();
    let whole = english.contains(['(', ',', ';']).then_some(english);
    bare.split([',', ';']).chain(whole).map(phrase).filter(|phrase| !phrase.is_empty()).collect()
}

/// What it may be the plural of.
pub(crate) fn singulars(english: &str) -> Vec<String> {
    let is_hissed = |stem: &str| ["s", "x", "z", "ch", "sh", "o"].iter().any(|end| stem.ends_with(end));
    let stems = [
        english.strip_suffix('s').filter(|stem| !stem.ends_with('s')).map(String::from),
        english.strip_suffix("es").filter(|stem| is_hissed(stem)).map(String::from),
        english.strip_suffix("ies").map(|stem| format!("{stem}y")),
    ];
    stems.into_iter().flatten().filter(|stem| stem.len() > 2).collect()
}
