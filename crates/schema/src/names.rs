//! Names that every model provider accepts. A name depends on its own tool alone, so adding a tool
//! never renames another.

use toolyard_types::ContentHash;

const MAX_LENGTH: usize = 64;
const HASH_LENGTH: usize = 10;

/// `source--tool`, or `tool` alone. Where that would lose something, a hash of the original ends it.
pub fn portable_name(source: Option<&str>, tool: &str) -> String {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || character == '_' || character == '-';
    let scoped = source.and_then(|source| source.strip_prefix('@')?.split_once('/'));
    let parts = scoped.map_or(Vec::from_iter(source), |(scope, name)| vec![scope, name]);
    let whole = if parts.is_empty() { tool.to_owned() } else { format!("{}--{tool}", parts.join("__")) };
    let is_unambiguous =
        |part: &&str| !part.contains("--") && !part.contains("__") && part.trim_matches(['-', '_']) == *part;
    let looks_hashed = whole
        .rsplit_once('_')
        .is_some_and(|(_, end)| end.len() == HASH_LENGTH && end.bytes().all(|byte| byte.is_ascii_hexdigit()));
    let starts_well = whole.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_');
    if starts_well
        && whole.len() <= MAX_LENGTH
        && whole.chars().all(is_allowed)
        && parts.iter().all(is_unambiguous)
        && !looks_hashed
    {
        return whole;
    }
    let plain = |text: &str| {
        text.chars().map(|character| if is_allowed(character) { character } else { '_' }).collect::<String>()
    };
    // The tool's name says more than its source's, so the source gives way first.
    let (mut tool_part, mut source_part, room) = (plain(tool), plain(&parts.join("__")), MAX_LENGTH - HASH_LENGTH - 4);
    source_part.truncate(room.saturating_sub(tool_part.len()).max(12));
    tool_part.truncate(room - source_part.len());
    let hash = ContentHash::of_parts([source.unwrap_or_default(), tool]);
    let (lead, joint) = (if starts_well { "" } else { "_" }, if parts.is_empty() { "" } else { "--" });
    format!("{lead}{source_part}{joint}{tool_part}_{}", &hash.as_str()[..HASH_LENGTH])
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn names_are_valid_and_distinct() {
        let long = "t".repeat(79);
        let sources = [
            None,
            Some("a"),
            Some("@3d/tools"),
            Some("@a/b"),
            Some("a__b"),
            Some("a-b"),
            Some("a-"),
            Some("a--b"),
            Some(&long),
        ];
        let tools = [
            "search",
            "a.b",
            "a_b",
            "-b",
            "b--search",
            "é",
            "1",
            &format!("{long}1"),
            &format!("{long}2"),
            &portable_name(None, "a.b"),
        ];
        let names: BTreeSet<String> =
            sources[1..].iter().flat_map(|source| tools.map(|tool| portable_name(*source, tool))).collect();
        let own: BTreeSet<String> = tools.iter().map(|tool| portable_name(None, tool)).collect();
        assert_eq!((names.len(), own.len()), ((sources.len() - 1) * tools.len(), tools.len()));
        for name in names.iter().chain(&own) {
            assert!(
                name.len() <= 64 && name.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_'),
                "{name}"
            );
            assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)), "{name}");
        }
        assert_eq!(portable_name(Some("@exalabs/ai-sdk"), "webSearch"), "exalabs__ai-sdk--webSearch");
    }
}
