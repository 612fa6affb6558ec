//! Text from players and models, made safe to show; and names for what the world makes.

use unicode_width::UnicodeWidthChar;

use crate::Refusal;

pub const MAX_CHARACTERS: usize = 300;

/// One line, without anything that a terminal would obey or that would reorder the text around it.
pub fn clean(text: &str, most: usize) -> String {
    let is_shown = |it: &char| !it.is_control() && !matches!(it, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let words = text.split_whitespace().flat_map(|word| [' '].into_iter().chain(word.chars().filter(is_shown)));
    words.skip(1).take(most).collect::<String>().trim().into()
}

/// In a terminal's columns.
pub fn width(text: &str) -> usize {
    text.chars().filter_map(UnicodeWidthChar::width).sum()
}

/// A word that is longer than a line is broken.
pub fn wrap(text: &str, columns: usize) -> Vec<String> {
    let (mut lines, mut used) = (vec![String::new()], 0);
    for word in text.split_inclusive(' ') {
        let mut needed = width(word.trim_end());
        for character in word.chars() {
            let own = character.width().unwrap_or(0);
            if used > 0 && character != ' ' && used + needed.max(own) > columns {
                lines.push(String::new());
                used = 0;
            }
            lines.last_mut().into_iter().for_each(|line| line.push(character));
            (used, needed) = (used + own, 0);
        }
    }
    lines.iter().map(|line| line.trim_end().into()).collect()
}

/// In lower case, as it is kept.
pub fn name(typed: &str) -> Result<String, Refusal> {
    let name = typed.trim().to_ascii_lowercase();
    match (3..=16).contains(&name.len()) && name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'_') {
        true => Ok(name),
        false => Err("A name has 3 to 16 of a-z, 0-9 and _.".into()),
    }
}

pub(crate) fn capital(word: &str) -> String {
    let mut characters = word.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

pub(crate) fn pick(words: &'static str, number: u32) -> &'static str {
    words.split(' ').cycle().nth(number as usize % words.split(' ').count()).unwrap_or_default()
}

pub(crate) fn place_name(number: u32) -> String {
    let start = "Alder Amber Ash Bramble Briar Cinder Clover Elm Fern Fox Hazel Heron Holly Lark Linden Mist Moss \
        Otter Rook Rowan Sorrel Thistle Willow Wren";
    [pick(start, number), pick("brook bury combe dale fell ford gate haven holt mead mere stead wick", number >> 8)]
        .concat()
}

pub(crate) fn given_name(number: u32) -> String {
    let start = "Al Bel Bram Cor Dor Ed Fen Gil Hal Id Jor Kes Lin Mar Nel Od Per Ros Sel Tam Ul Ves Wil Yar Zin";
    [pick(start, number), pick("a an da en ia ie in is o on ra ric ro sa ta ton wen wick wyn y", number >> 8)].concat()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_that_a_terminal_obeys_is_left() {
        assert_eq!(clean(" a\x1b[2J\u{9b}1m\r\nb\u{202e}\x07\0 ", 100), "a[2J1m b");
    }

    #[test]
    fn lines_break_at_spaces_and_inside_what_is_too_long() {
        assert_eq!(wrap("one two three 日本語です", 7), ["one two", "three", "日本語", "です"]);
    }
}
