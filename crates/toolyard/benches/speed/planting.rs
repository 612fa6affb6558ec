//! Makes clones of Rust functions. It shares no code with what finds them.

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use fastrand::Rng;
use regex::Regex;

const KEYWORDS: &str = "_ as async await box break const continue crate default dyn else enum extern false fn for if \
    impl in let loop match mod move mut pub raw ref return self Self static struct super trait true type union unsafe use \
    where while";
/// One edit for each so many lines, and at least one.
const LINES_AN_EDIT: usize = 10;

pub struct Function<'a> {
    /// From 1.
    pub first_line: usize,
    pub lines: Vec<&'a str>,
}

/// Comments are left out.
pub fn words(code: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"//.*|/\*(?s:.*?)\*/|b?"(?s:[^"\\]|\\.)*"|b?'([^'\\]|\\[^']+|\\')'|'?\w+|\s+|\S"#).unwrap()
    });
    WORD.find_iter(code).map(|it| it.as_str()).filter(|it| !it.starts_with("//") && !it.starts_with("/*")).collect()
}

pub fn solid_words(code: &str) -> Vec<&str> {
    words(code).into_iter().filter(|word| !word.trim().is_empty()).collect()
}

/// Those of 8 to 80 lines and 80 tokens or more, at the top of a file or of an `impl`, as rustfmt lays them out.
pub fn functions(text: &str) -> Vec<Function<'_>> {
    static HEAD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^( {4})?(pub(\(\w+\))? )?(const |async |unsafe )*fn \w+.*[{(]$").unwrap());
    let (lines, mut all, mut holder, mut end) = (Vec::from_iter(text.lines()), Vec::new(), "", 0);
    for (place, line) in lines.iter().enumerate() {
        if !line.is_empty() && !line.starts_with([' ', '{']) && *line != "where" {
            holder = line;
        }
        let is_inner = line.starts_with(' ');
        // Code that is commented out is no function.
        if line.trim_start().starts_with("/*") {
            end = end.max(place + lines[place..].iter().position(|line| line.contains("*/")).unwrap_or(0));
        }
        if place < end || !HEAD.is_match(line) || (is_inner && !holder.starts_with("impl")) {
            continue;
        }
        let closer = if is_inner { "    }" } else { "}" };
        let Some(length) = lines[place..].iter().position(|line| *line == closer) else { continue };
        end = place + length + 1;
        let (own, code) = (&lines[place..end], lines[place..end].join("\n"));
        if (8..=80).contains(&own.len())
            && solid_words(&code).len() >= 80
            && !code.contains("r#")
            && !code.contains("r\"")
        {
            all.push(Function { first_line: place + 1, lines: own.into() });
        }
    }
    all
}

/// It renames what the function declares, or with `renames_all` every name and literal, and lays it out anew.
pub fn renamed(code: &str, renames_all: bool, random: &mut Rng) -> String {
    let (solid, keywords) = (solid_words(code), HashSet::<&str>::from_iter(KEYWORDS.split_whitespace()));
    let declares = |three: &&[&str]| {
        ["fn", "let", "mut", "for", "|"].contains(&three[0]) || (three[2] == ":" && ["(", ","].contains(&three[0]))
    };
    let declared: HashSet<&str> = solid.windows(3).filter(declares).map(|three| three[1]).collect();
    let (mut names, mut clone) = (HashMap::new(), String::new());
    for word in words(code) {
        let is_name = word.starts_with(|it: char| it.is_alphabetic() || it == '_')
            && !word.ends_with(['"', '\''])
            && !keywords.contains(word);
        let quote = if word.starts_with('"') { "\"" } else { "" };
        if (is_name && declared.contains(word)) || (renames_all && (is_name || !quote.is_empty())) {
            clone += names
                .entry(word)
                .or_insert_with(|| format!("{quote}{}{quote}", String::from_iter((0..9).map(|_| random.lowercase()))));
        } else if word.trim().is_empty() {
            clone += [" ", " ", " ", "\n\t", " /* note */ "][random.usize(..5)];
        } else {
            clone += word;
        }
    }
    clone + "\n"
}

/// The places of the lines that are a whole statement each.
fn statements(lines: &[&str]) -> Vec<usize> {
    let is_whole = |place: &usize| {
        let (line, count) = (lines[*place].trim(), |marks: [char; 3]| lines[*place].matches(marks).count());
        line.ends_with(';')
            && !line.starts_with("//")
            && count(['(', '[', '{']) == count([')', ']', '}'])
            && lines[place - 1].ends_with([';', '{'])
    };
    (1..lines.len()).filter(is_whole).collect()
}

/// Statements are dropped, or replaced by or put after those of other functions. Then what it declares is renamed.
pub fn edited(function: &Function<'_>, others: &[&Function<'_>], random: &mut Rng) -> Option<String> {
    let mut lines = function.lines.clone();
    for _ in 0..(lines.len() / LINES_AN_EDIT).max(1) {
        let place = random.choice(statements(&lines))?;
        let foreign = std::iter::repeat_with(|| {
            let other = &others[random.usize(..others.len())].lines;
            random.choice(statements(other)).map(|place| other[place])
        });
        let foreign = foreign.flatten().next()?;
        match random.usize(..3) {
            0 => _ = lines.remove(place),
            1 => lines.insert(place, foreign),
            _ => lines[place] = foreign,
        }
    }
    Some(renamed(&lines.join("\n"), false, random))
}
