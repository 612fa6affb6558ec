//! For a language with no grammar here: blocks of lines, told apart by blank lines and indentation.

use std::sync::LazyLock;

use foldhash::HashSet;
use regex::Regex;

use super::{Grammar, Split, Token, Unit, line_finder};

const MAX_LINES: u32 = 120;
const KEYWORDS: &str = "and break case catch class const continue def do done elif else elsif end enum false fi \
    finally for foreach from fun func function if in interface join let local new nil not null or private protected \
    public return select self static struct switch then this throw true try unless until val var void when where while";
/// They open something whose members are the blocks.
const HOLDERS: [&str; 8] = ["class", "defmodule", "extension", "interface", "module", "namespace", "object", "trait"];

fn lexer(grammar: Grammar) -> &'static Regex {
    static ALL: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [r"//.*|/\*(?s:.*?)\*/", "#.*", "--.*"].map(|comment| {
            Regex::new(&format!(r#"{comment}|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|\w+|\S"#))
                .expect("it is a pattern")
        })
    });
    match grammar {
        Grammar::Hashes | Grammar::Python => &ALL[1],
        Grammar::Dashes => &ALL[2],
        _ => &ALL[0],
    }
}

fn token(word: &str) -> Option<Token> {
    static KNOWN: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());
    match word.chars().next()? {
        '/' | '-' if word.len() > 1 => None,
        '#' => None,
        '"' | '\'' if word.len() > 1 => Some(Token::text(word)),
        '0'..='9' => Some(Token::number(word)),
        first if (first.is_alphabetic() || first == '_') && !KNOWN.contains(word) => Some(Token::name(word)),
        _ => Token::syntax(word),
    }
}

/// Such as `@Override`, on a line of its own.
fn is_annotation(row: &[(u32, &str)]) -> bool {
    matches!(row, [(_, "@"), _] | [(_, "@"), _, (_, "("), .., (_, ")")])
}

pub(super) fn split(text: &str, grammar: Grammar) -> Split<'_> {
    let (mut split, mut words, line_of) = (Split::default(), Vec::new(), line_finder(text));
    for found in lexer(grammar).find_iter(text) {
        if let Some(token) = token(found.as_str()) {
            split.push(token, found.as_str(), found.start());
            words.push((line_of(found.start() as u32), found.as_str()));
        }
    }
    let indents: Vec<usize> = text.lines().map(|line| line.len() - line.trim_start().len()).collect();
    // The block that is open, with the indentation of its first line.
    let (mut open, mut end): (Option<(Unit, usize)>, usize) = (None, 0);
    for row in words.chunk_by(|left, right| left.0 == right.0) {
        let (line, start) = (row[0].0, end);
        let indent = indents.get(line as usize - 1).copied().unwrap_or(0);
        end += row.len();
        let is_holder = row.iter().take(4).any(|(_, word)| HOLDERS.contains(word));
        let is_closer = ["}", ")", "end", "fi", "done"].contains(&row[0].1);
        let is_over = |(unit, own): &mut (Unit, usize)| {
            indent < *own
                || (indent == *own && (is_holder || (line > unit.lines.1 + 1 && !is_closer)))
                || line - unit.lines.0 >= MAX_LINES
        };
        split.units.extend(open.take_if(is_over).map(|(unit, _)| unit));
        match &mut open {
            Some((unit, _)) => (unit.lines.1, unit.tokens.end) = (line, end),
            None if is_holder || is_closer || row[0].1 == "{" || is_annotation(row) => {}
            None => {
                let called = row.windows(2).find(|pair| pair[1].1 == "(").map(|pair| pair[0].1);
                let named = (start..end).find(|place| split.tokens[*place].is_name()).map(|place| words[place].1);
                let name = toolyard_types::text::head(called.or(named).unwrap_or("(block)"), 200);
                open = Some((Unit { name, lines: (line, line), tokens: start..end }, indent));
            }
        }
    }
    split.units.extend(open.map(|(unit, _)| unit));
    split
}
