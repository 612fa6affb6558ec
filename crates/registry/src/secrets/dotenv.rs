//! Reads a `.env` file as people write it. No error repeats any part of a value.

use std::collections::BTreeMap;

use toolyard_types::{Error, ErrorKind, Result, Secret, text};

use super::MAX_SECRET_BYTES;

pub const MAX_DOTENV_BYTES: usize = 4 * 1024 * 1024;

#[derive(Debug, Default)]
pub struct DotEnv {
    /// A name that is given twice has its last value.
    pub values: BTreeMap<String, Secret>,
    /// Names that were left blank, as in a copied `.env.example`.
    pub blank: Vec<String>,
}

impl DotEnv {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.len() > MAX_DOTENV_BYTES {
            return Err(ErrorKind::Limit.error(format!("the file is larger than {} MiB", MAX_DOTENV_BYTES >> 20)));
        }
        let text = text::decode(bytes)
            .ok_or_else(|| ErrorKind::Usage.error("the file is not UTF-8").hint("save it as UTF-8"))?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (mut values, mut rest) = (BTreeMap::new(), text.as_str());
        loop {
            rest = rest.trim_start();
            if rest.is_empty() {
                break;
            }
            let line_start = text.len() - rest.len();
            let at_line = |fault: &str| invalid(text[..line_start].matches('\n').count() + 1, fault);
            if rest.starts_with(['#', ';']) || rest.starts_with("//") {
                rest = split_line(rest).1;
                continue;
            }
            let (name, after_name) = name_of(rest)
                .ok_or_else(|| at_line("is not NAME=value, with a name of letters, digits and underscores"))?;
            let (value, after_value) = value_of(after_name, &values).map_err(at_line)?;
            values.insert(name.to_owned(), Secret::new(value));
            rest = after_value;
        }
        let blank = values.extract_if(.., |_, value| value.expose().is_empty()).map(|(name, _)| name).collect();
        Ok(Self { values, blank })
    }
}

fn invalid(line: usize, fault: &str) -> Error {
    ErrorKind::Usage
        .error(format!("line {line} {fault}"))
        .hint("nothing was imported; mend the line, or start it with # to skip it")
}

fn split_line(text: &str) -> (&str, &str) {
    text.split_once('\n').unwrap_or((text, ""))
}

/// Takes `NAME=`, `export NAME = ` and `NAME: `.
fn name_of(text: &str) -> Option<(&str, &str)> {
    let separator = split_line(text).0.find(['=', ':'])?;
    let (before, after) = (text[..separator].trim(), &text[separator + 1..]);
    let name = ["export", "set", "SET"]
        .iter()
        .find_map(|verb| before.strip_prefix(verb)?.strip_prefix([' ', '\t']))
        .unwrap_or(before)
        .trim();
    let is_separator = text[separator..].starts_with('=') || after.is_empty() || after.starts_with(char::is_whitespace);
    (is_separator && text::is_variable_name(name)).then_some((name, after))
}

/// The value at the start of `text`, and the lines after it.
fn value_of<'a>(text: &'a str, earlier: &BTreeMap<String, Secret>) -> Result<(String, &'a str), &'static str> {
    let start = text.trim_start_matches(|space: char| space != '\n' && space.is_whitespace());
    if start.starts_with(['“', '”', '‘', '’']) {
        return Err("has curly quotes, which a word processor put there; use straight ones");
    }
    let Some(quote) = start.chars().next().filter(|first| "\"'`".contains(*first)) else {
        let (line, rest) = split_line(text);
        // A # starts a comment only after a space, since passwords contain them.
        let end = line
            .match_indices('#')
            .find(|(at, _)| line[..*at].ends_with(char::is_whitespace))
            .map_or(line.len(), |(at, _)| at);
        let value = line[..end].trim();
        let is_assignment = |word: &str| word.split_once('=').is_some_and(|(name, _)| is_upper_name(name));
        if value.starts_with("$(") || value.split_whitespace().skip(1).any(is_assignment) {
            return Err(
                "needs a shell to read it; give one NAME=value a line, or use single quotes to keep it as it is",
            );
        }
        return Ok((expand(value, earlier)?, rest));
    };
    // Its backslashes are no escapes, unless they are doubled.
    let is_windows_path =
        matches!(start.as_bytes(), [_, drive, b':', b'\\', next, ..] if drive.is_ascii_alphabetic() && *next != b'\\');
    // What comes before an escaped dollar sign is expanded apart, so that the sign starts nothing.
    let (mut expanded, mut value) = (String::new(), String::new());
    let mut characters = start[1..].chars();
    loop {
        match characters.next().ok_or("opens a quote that is never closed")? {
            character if character == quote => break,
            '\\' if quote == '"' && !is_windows_path => match characters.next() {
                Some('n') => value.push('\n'),
                Some('r') => value.push('\r'),
                Some('$') => expanded += &(expand(&std::mem::take(&mut value), earlier)? + "$"),
                Some(escaped @ ('"' | '\\')) => value.push(escaped),
                other => value.extend(['\\'].into_iter().chain(other)),
            },
            character => value.push(character),
        }
    }
    let (after_quote, rest) = split_line(characters.as_str());
    if !matches!(after_quote.trim().trim_start_matches([';', ',']).trim().chars().next(), None | Some('#')) {
        return Err("has more text after its closing quote; if the value has quotes in it, put it in the other kind");
    }
    Ok((if quote == '"' { expanded + &expand(&value, earlier)? } else { value }, rest))
}

fn is_upper_name(name: &str) -> bool {
    text::is_variable_name(name) && !name.contains(char::is_lowercase)
}

/// Replaces `${NAME}` with an earlier line's value. A bare `$` stays, since passwords contain them, unless the whole
/// value is an earlier `$NAME`.
fn expand(value: &str, earlier: &BTreeMap<String, Secret>) -> Result<String, &'static str> {
    if let Some(same) = value.strip_prefix('$').and_then(|name| earlier.get(name)) {
        return Ok(same.expose().into());
    }
    let mut pieces = value.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let known = piece.split_once('}').and_then(|(inside, rest)| {
            let (name, fallback) = inside.split_once(":-").map_or((inside, None), |(name, usual)| (name, Some(usual)));
            Some([earlier.get(name).map(Secret::expose).or(fallback)?, rest])
        });
        expanded.extend(
            known.ok_or("refers to a ${NAME} that no earlier line sets; to keep it as it is, use single quotes")?,
        );
        if expanded.len() > MAX_SECRET_BYTES {
            return Err("has a value that is too long");
        }
    }
    Ok(expanded)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_their_authors_meant() {
        for (file, value) in [
            ("A=plain", "plain"),
            ("\u{feff}# title\r\n\r\n  export A = spaced out  \r\n", "spaced out"),
            ("A=old\rA=new\r", "new"),
            ("A: yaml", "yaml"),
            ("A=pa$$w#rd== # note", "pa$$w#rd=="),
            ("A=postgres://u:p@h/db?x=1", "postgres://u:p@h/db?x=1"),
            ("A=\"a # b \\\"c\\\" \\d\" # note", "a # b \"c\" \\d"),
            ("A=\"one\\ntwo\"", "one\ntwo"),
            ("A=\"one\r\nB=two\"\r\n", "one\nB=two"),
            ("A='${X} \\n \"'", "${X} \\n \""),
            ("A=`it's`;", "it's"),
            ("A={\"k\": \"v\"}", "{\"k\": \"v\"}"),
            ("B=x\nA=${B}/y", "x/y"),
            ("B=x\nA=$B", "x"),
            ("A=${B:-usual}", "usual"),
            (r#"A="C:\new\root""#, r"C:\new\root"),
        ] {
            assert_eq!(DotEnv::parse(file.as_bytes()).unwrap().values["A"].expose(), value, "{file}");
        }
        let blanks = DotEnv::parse(b"A=\nB= # fill in\nC=''\nD=d").unwrap();
        assert_eq!((blanks.blank.concat(), blanks.values.len()), ("ABC".into(), 1));
    }

    #[test]
    fn a_bad_line_is_named_and_not_quoted() {
        for line in [
            "hunter2",
            "1A=hunter2",
            "A=\"hunter2",
            "A=\"hunter\"2",
            "A=“hunter2”",
            "A=${hunter2}",
            "https://hunter2",
            "A=$(cat hunter2)",
            "export A=a B=hunter2",
        ] {
            let error = DotEnv::parse(format!("Z=\"two\nlines\"\n{line}\n").as_bytes()).unwrap_err();
            assert!(error.message.starts_with("line 3 ") && !error.message.contains("hunter"), "{line}: {error}");
        }
    }
}
