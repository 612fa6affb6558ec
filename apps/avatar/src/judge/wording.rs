//! What a text's own words and marks show.

use unicode_segmentation::UnicodeSegmentation;

const SENTENCE_START: &str = "^";
const STRONG: &str = "so very really absolutely extremely incredibly totally completely utterly truly deeply huge \
    amazing fantastic incredible terrible awful furious thrilled hilarious never ever urgent immediately";
const MILD: &str = "slightly somewhat bit little maybe perhaps probably fairly mildly gently quietly";

/// Words in small letters, `?`, `!` and emoji, with a mark where each sentence starts.
pub(super) fn tokens(text: &str) -> Vec<String> {
    let (text, mut tokens) = (text.to_lowercase().replace('’', "'").replace('\u{fe0f}', ""), vec![SENTENCE_START]);
    for piece in text.split_word_bounds() {
        match piece {
            "." => tokens.push(SENTENCE_START),
            "?" | "!" => tokens.extend([piece, SENTENCE_START]),
            _ if piece.starts_with(|it: char| it.is_alphanumeric() || is_emoji(it)) => tokens.push(piece),
            _ => {}
        }
    }
    tokens.into_iter().map(str::to_owned).collect()
}

fn is_emoji(letter: char) -> bool {
    matches!(letter, '\u{2600}'..='\u{27bf}' | '\u{1f300}'..='\u{1faff}')
}

/// The start of each word, which stands for its stem, and each pair of tokens. Each comes once.
pub(super) fn terms(tokens: &[String]) -> Vec<String> {
    let stems = tokens.iter().filter(|token| *token != SENTENCE_START).map(|token| token.chars().take(5).collect());
    let mut terms: Vec<String> = stems.chain(tokens.windows(2).map(|pair| pair.join(" "))).collect();
    terms.sort();
    terms.dedup();
    terms
}

/// From 0.1 to 1. `plain` is that of a sentence with nothing to raise or lower it.
pub(super) fn intensity(text: &str, plain: f32) -> f32 {
    let tokens = tokens(text);
    let count = |is_it: &dyn Fn(&str) -> bool| tokens.iter().filter(|token| is_it(token)).count().min(2) as f32;
    let among = |list: &str| count(&|token| list.split(' ').any(|word| word == token));
    let letters = || text.chars().filter(|letter| letter.is_alphabetic());
    let is_shouted = 2 * letters().filter(|letter| letter.is_uppercase()).count() > letters().count().max(6);
    let raised = 0.12 * among("!") + 0.1 * among(STRONG) + 0.05 * count(&|token| token.starts_with(is_emoji));
    let level = plain - 0.1 + raised + if is_shouted { 0.25 } else { 0.0 } - 0.1 * among(MILD);
    (level.clamp(0.1, 1.0) * 100.0).round() / 100.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn marks_and_words_raise_the_intensity() {
        assert_eq!(tokens("It’s 3.5. OK?⚠️"), ["^", "it's", "3.5", "^", "ok", "?", "^", "⚠"]);
        let rising =
            ["That is perhaps good.", "That is good: use SQL.", "That is good!", "So good!! 🎉", "SO VERY GOOD!!"];
        let levels = rising.map(|text| intensity(text, 0.5));
        assert!(levels.is_sorted_by(|lower, higher| lower < higher), "{levels:?}");
    }
}
