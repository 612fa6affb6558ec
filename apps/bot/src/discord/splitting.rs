//! Splits an answer into messages that Discord takes.

/// Discord counts UTF-16 units.
const MAX_UNITS: usize = 2000;
const FENCE: &str = "```";
const MAX_LANGUAGE_BYTES: usize = 20;

/// Cuts fall between lines, or else between words. A block of code that is cut is closed, and opened again.
pub(super) fn split(answer: &str) -> Vec<String> {
    let (mut parts, mut rest, mut reopening) = (Vec::new(), answer.trim(), String::new());
    while !rest.is_empty() {
        let end_within = |room: usize| {
            let mut units = reopening.len();
            rest.char_indices().find(|(_, letter)| {
                units += letter.len_utf16();
                units > room
            })
        };
        let end = end_within(MAX_UNITS).and(end_within(MAX_UNITS - FENCE.len() - 1)).map_or(rest.len(), |(end, _)| {
            ['\n', ' ']
                .iter()
                .find_map(|gap| rest[..end].rfind(*gap).filter(|at| *at > end / 2))
                .map_or(end, |at| at + 1)
        });
        let mut part = reopening + &rest[..end];
        let opened = part.rsplit(FENCE).next().filter(|_| part.matches(FENCE).count() % 2 == 1 && end < rest.len());
        let language = opened.map(|code| {
            code.lines().next().filter(|word| {
                word.len() <= MAX_LANGUAGE_BYTES && word.bytes().all(|byte| byte.is_ascii_alphanumeric())
            })
        });
        reopening = language.map(|language| format!("{FENCE}{}\n", language.unwrap_or_default())).unwrap_or_default();
        if !reopening.is_empty() {
            part = format!("{}\n{FENCE}", part.trim_end_matches('\n'));
        }
        parts.extend((!part.trim().is_empty()).then_some(part));
        rest = &rest[end..];
    }
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_fit_lose_nothing_and_keep_code_as_code() {
        for answer in [
            "word ".repeat(1500),
            "🙂".repeat(2500),
            format!("Look:\n```rust\n{}```\nDone.", "let a = 1;\n".repeat(500)),
        ] {
            let parts = split(&answer);
            assert!(
                parts.len() >= 3
                    && parts
                        .iter()
                        .all(|part| part.encode_utf16().count() <= MAX_UNITS && part.matches(FENCE).count() % 2 == 0)
            );
            assert_eq!(parts.concat().replace("``````rust\n", "").trim(), answer.trim());
        }
        assert_eq!((split(&"a".repeat(2000)).len(), split(" \n").len()), (1, 0));
    }
}
