//! The words that names and prose are made of.

use std::sync::LazyLock;

use foldhash::HashSet;

/// In lower case, and singular where that is plain to see.
pub(crate) fn of(name: &str) -> impl Iterator<Item = String> {
    let spaced = toolyard_search::spaced(name).to_lowercase();
    let singular = |word: &str| match word.strip_suffix('s') {
        Some(rest) if let Some(stem) = rest.strip_suffix("ie").filter(|stem| stem.len() > 2) => format!("{stem}y"),
        Some(rest) if ["sse", "che", "she", "xe"].iter().any(|end| rest.ends_with(end)) && rest != "cache" => {
            rest[..rest.len() - 1].into()
        }
        Some(rest) if rest.len() > 2 && !rest.ends_with(['s', 'u', 'i']) && !["alia", "canva"].contains(&rest) => {
            rest.into()
        }
        _ => word.into(),
    };
    let is_word = |word: &&str| (2..=40).contains(&word.len()) && word.starts_with(char::is_alphabetic);
    spaced.split(' ').filter(is_word).map(singular).collect::<Vec<_>>().into_iter()
}

pub(crate) fn joined<'a>(names: impl Iterator<Item = &'a str>) -> String {
    let mut words: Vec<String> = names.flat_map(of).collect();
    words.sort_unstable();
    words.dedup();
    words.join(" ")
}

/// Whether it can say what a program is about, and is not a word that any program has.
pub(crate) fn is_telling(word: &str) -> bool {
    static COMMON: LazyLock<HashSet<&str>> =
        LazyLock::new(|| include_str!("common-words.txt").split_whitespace().collect());
    word.len() > 2 && !COMMON.contains(word)
}
