//! What is said aloud of a reply in Markdown.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_segmentation::UnicodeSegmentation;

/// About twelve seconds of speech, which is long enough for one gesture. Some browsers cut a voice off at fifteen.
pub(crate) const PASSAGE_CHARACTERS: usize = 200;
const MAX_ACTION_BYTES: usize = 60;

/// The words, without code blocks, tables, images or addresses, in passages that end where sentences do.
///
/// `acts` is asked about each short stretch in italics, such as `*waves*`. One that it takes is not said.
pub(crate) fn passages(markdown: &str, mut acts: impl FnMut(&str) -> bool) -> Vec<String> {
    let (mut text, mut skipped, mut italics) = (String::new(), 0, Vec::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH) {
        match event {
            Event::Start(Tag::CodeBlock(_) | Tag::Table(_) | Tag::Image { .. } | Tag::Strikethrough) => skipped += 1,
            Event::End(TagEnd::CodeBlock | TagEnd::Table | TagEnd::Image | TagEnd::Strikethrough) => skipped -= 1,
            _ if skipped > 0 => {}
            Event::Text(words) | Event::Code(words) => text.push_str(&words),
            Event::SoftBreak | Event::HardBreak => text.push(' '),
            Event::Start(Tag::Emphasis) => italics.push(text.len()),
            Event::End(TagEnd::Emphasis) => {
                let start = italics.pop().unwrap_or(text.len()).min(text.len());
                // Within a sentence, italics are only stress.
                let is_apart = text
                    .get(..start)
                    .is_some_and(|before| !before.trim_end_matches(' ').ends_with(char::is_alphanumeric));
                if is_apart && text.get(start..).is_some_and(|words| words.len() <= MAX_ACTION_BYTES && acts(words)) {
                    text.truncate(start);
                }
            }
            Event::Start(Tag::List(_)) | Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) => {
                // A voice runs on, unless a heading or an item ends as a sentence does.
                text.push_str(if text.ends_with(char::is_alphanumeric) { ".\n" } else { "\n" });
            }
            _ => {}
        }
    }
    let mut passages: Vec<String> = Vec::new();
    let mut room = 0;
    for sentence in text.split_sentence_bounds() {
        let words = sentence.split_whitespace().map(|word| if word.contains("://") { "(link)" } else { word });
        let letters: Vec<char> = words.flat_map(|word| word.chars().chain([' '])).collect();
        let mut rest = &letters[..];
        while !rest.is_empty() {
            let most = &rest[..rest.len().min(PASSAGE_CHARACTERS)];
            let piece;
            (piece, rest) = rest.split_at(most.iter().rposition(|it| *it == ' ').map_or(most.len(), |at| at + 1));
            match passages.last_mut().filter(|_| piece.len() <= room) {
                Some(last) => last.extend(piece),
                None => {
                    passages.push(piece.iter().collect());
                    room = PASSAGE_CHARACTERS;
                }
            }
            room -= piece.len();
        }
    }
    passages.iter().map(|passage| passage.trim().to_owned()).filter(|passage| !passage.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_words_are_said() {
        let reply = "*waves* Hello, *dear* reader\n\n# Steps\n- Run `make`\n- See [the docs](https://a.test) or https://b.test/x\n\n\
            ```sh\nrm -r build\n```\n\n| a | b |\n| - | - |\n| 1 | 2 |\n\n![a chart](x.png) Done!";
        let said = passages(reply, |words| words == "waves");
        assert_eq!(said, ["Hello, dear reader. Steps. Run make. See the docs or (link) Done!"]);
        assert_eq!(passages("```\ncode\n```", |_| false), [""; 0]);
    }

    #[test]
    fn long_text_is_cut_at_sentences_or_else_at_words() {
        let sentences = passages(&"This sentence has a few words in it. ".repeat(30), |_| false);
        assert!(sentences.len() == 6 && sentences.iter().all(|passage| passage.ends_with("in it.")));
        for endless in ["word ".repeat(300), "語".repeat(1000)] {
            let said = passages(&endless, |_| false);
            assert!(said.iter().all(|passage| passage.chars().count() <= PASSAGE_CHARACTERS));
            assert_eq!(said.concat().replace([' ', '.'], ""), endless.replace(' ', ""));
        }
    }
}
