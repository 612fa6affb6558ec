//! Tells keys from ordinary settings, by their names and shapes.

use std::path::Path;

use toolyard_types::text;

use crate::scrub_key_patterns;

const SECRET_WORDS: [&str; 10] =
    ["AUTH", "AUTHORIZATION", "BEARER", "COOKIE", "CREDENTIAL", "CREDENTIALS", "KEY", "PASS", "PAT", "PWD"];
/// They also end longer words, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 5] = ["APIKEY", "PASSWD", "PASSWORD", "SECRET", "TOKEN"];

pub fn is_named_as_secret(name: &str) -> bool {
    let is_telling = |word: &str| SECRET_WORDS.contains(&word) || SECRET_ENDINGS.iter().any(|end| word.ends_with(end));
    text::variable_name(name).split('_').any(is_telling)
}

/// As in a URL's query, or a connection string.
fn has_named_secret(value: &str) -> bool {
    let mut pairs = value.split(['?', '&', ';']).skip(1).filter_map(|pair| pair.split_once('='));
    pairs.any(|(name, value)| is_named_as_secret(name) && !value.is_empty())
}

/// As in `user:password@tcp(db)/name`, or a URL whose password was not escaped.
fn has_password(value: &str) -> bool {
    let rest = value.split_once("://").map_or(value, |(_, rest)| rest);
    let login =
        rest.rsplit_once('@').filter(|_| value.contains("://") || value.contains("@tcp(") || value.contains("@unix("));
    let is_port = |rest: &str| rest.split('/').next().is_some_and(|port| port.parse::<u16>().is_ok());
    login.and_then(|(login, _)| login.split_once(':')).is_some_and(|(user, rest)| !user.contains('/') && !is_port(rest))
}

/// A long run of letters and digits with no words in it, or a key of a well-known shape.
fn looks_like_key(value: &str) -> bool {
    let is_random = |run: &str| {
        run.len() >= 24 && run.bytes().filter(u8::is_ascii_digit).count() >= 2 && run.contains(char::is_alphabetic)
    };
    let mut scrubbed = value.to_owned();
    scrub_key_patterns(&mut scrubbed);
    scrubbed != value || value.split(|it: char| !it.is_ascii_alphanumeric()).any(is_random)
}

/// Whether a value that a config file has must be taken out of it.
pub fn is_key(name: &str, value: &str) -> bool {
    let is_plain = ["true", "false", "none", "oauth", "basic", "bearer"].contains(&value.to_lowercase().as_str());
    // A key in base64 can start with a slash, but has no dot.
    let is_path = value.starts_with(['/', '.'])
        && (!is_named_as_secret(name) || (value.contains('/') && value.contains('.')) || Path::new(value).exists());
    let is_place = is_path || (value.contains("://") && !value.contains(['@', '?']) && !looks_like_key(value));
    let is_id = text::variable_name(name).ends_with("_ID") && !is_named_as_secret(name);
    !is_plain
        && !is_place
        && !is_id
        && value.len() >= 4
        && (is_named_as_secret(name) || looks_like_key(value) || has_named_secret(value) || has_password(value))
}

/// Whether a value is scrubbed from what is shown. That costs little, so it errs further than [`is_key`] does.
pub fn looks_secret(name: &str, value: &str) -> bool {
    let is_named_so =
        ["AUTH", "CREDENTIAL", "KEY", "PASS", "SECRET", "TOKEN"].iter().any(|word| name.to_uppercase().contains(word));
    let is_place = (value.contains("://") && !value.contains('@')) || value.starts_with('/');
    let is_opaque = value.len() >= 16 && !is_place && !value.contains(' ');
    // Given a name, `is_key` looks at this machine's files, and these values can be any caller's.
    value.len() >= 8 && (is_named_so || is_named_as_secret(name) || is_opaque || is_key("", value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_secret_only_with_a_key_in_it() {
        let is_secret = |value: &str| looks_secret("HOOK", value);
        assert!(is_secret("https://hooks.example.com/services/T01/x8Kq2mZp7Lw4Rt9Vb3Nc6Hd1"));
        assert!(is_secret("https://example.com/feed?token=abcd"));
        assert!(!is_secret("https://example.com/feed?page=2") && !is_secret("production"));
        assert!(["/usr/bin", "/no/such/folder"].iter().all(|value| looks_secret("COOKIE", value)));
    }
}
