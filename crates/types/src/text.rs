//! Putting other people's text into messages.

/// The start of `text`, marked if it was cut.
pub fn head(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(max_bytes)])
}

/// The last lines of `text`, each of bounded length.
pub fn tail(text: &str, max_lines: usize) -> String {
    let mut lines: Vec<String> = text.trim_end().lines().rev().take(max_lines).map(|line| head(line, 500)).collect();
    lines.reverse();
    lines.join("\n")
}

/// `word` as one argument of a command that a user will paste into a shell.
pub fn shell_word(word: &str) -> String {
    let is_plain = |character: char| character.is_ascii_alphanumeric() || "@/._-:=+,".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Whether `name` can name an environment variable.
pub fn is_variable_name(name: &str) -> bool {
    (1..=128).contains(&name.len())
        && !name.starts_with(|first: char| first.is_ascii_digit())
        && name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_')
}

/// `text` as such a name, in capitals: `petStore-key` is `PET_STORE_KEY`.
pub fn variable_name(text: &str) -> String {
    let mut name = String::new();
    for (before, character) in ['_'].into_iter().chain(text.chars()).zip(text.chars()).take(100) {
        let starts_word =
            !before.is_ascii_alphanumeric() || (before.is_ascii_lowercase() && character.is_ascii_uppercase());
        if character.is_ascii_alphanumeric() {
            name.extend((starts_word && (!name.is_empty() || character.is_ascii_digit())).then_some('_'));
            name.push(character.to_ascii_uppercase());
        }
    }
    name
}

/// Decodes a file as editors save it: UTF-8, or UTF-16 with a byte order mark.
pub fn decode(bytes: &[u8]) -> Option<std::borrow::Cow<'_, str>> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    (!is_malformed).then_some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("añb", 2), "a…");
        assert_eq!(head("añb", 4), "añb");
        assert_eq!(tail("1\n2\n3\n", 2), "2\n3");
    }

    #[test]
    fn shell_words_stay_one_argument() {
        assert_eq!(shell_word("@scope/name"), "@scope/name");
        assert_eq!(shell_word("a'; $(b)"), r"'a'\''; $(b)'");
    }
}
