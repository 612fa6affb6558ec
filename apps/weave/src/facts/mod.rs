//! All that is kept of one file, so that a run reads no file again.

pub(crate) mod manifests;
pub(crate) mod values;
pub(crate) mod words;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::manifests::Manifest;
use crate::clones::MIN_TOKENS;
use crate::split::{Grammar, Token, split};

/// Raised when a file would give other facts, so that the next sync reads each again.
pub(crate) const FORMAT: u32 = 2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Facts {
    /// Of code.
    pub lines: u32,
    /// A name, its first and last line, and how many tokens are kept of it: none, if it is too short to match.
    pub units: Vec<(String, u32, u32, usize)>,
    /// Each of its words once, with spaces between.
    pub words: String,
    /// The same, of its comments.
    pub remarks: String,
    pub manifest: Option<Manifest>,
    /// What it shows that its authors care for, each with the words that show it.
    pub values: BTreeMap<String, String>,
}

pub(crate) fn is_code(path: &str) -> bool {
    Grammar::of(path).is_some()
}

pub(crate) fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['/', '*', '#', '-'])
}

pub(crate) fn is_read(path: &str) -> bool {
    is_code(path)
        || manifests::reader_of(path).is_some()
        || values::is_prose(path)
        || values::practice_of(path).is_some()
}

impl Facts {
    /// With the tokens, and what is wrong with a manifest.
    pub fn of(path: &str, text: &str) -> (Self, Vec<u8>, Option<String>) {
        let (mut facts, mut tokens) = (Self { values: values::shown_by(path, text), ..Self::default() }, Vec::new());
        if let Some(grammar) = Grammar::of(path) {
            let split = split(text, grammar);
            for unit in split.units {
                let kept = Some(&split.tokens[unit.tokens]).filter(|own| own.len() >= MIN_TOKENS).unwrap_or_default();
                tokens.extend(kept.iter().flat_map(|token| token.0.to_le_bytes()));
                facts.units.push((unit.name, unit.lines.0, unit.lines.1, kept.len()));
            }
            (facts.lines, facts.words) = (text.lines().count() as u32, words::joined(split.names.into_keys()));
            let comments = text.lines().filter(|line| is_comment(line));
            facts.remarks =
                words::joined(foldhash::HashSet::from_iter(comments.flat_map(str::split_whitespace)).into_iter());
        } else if values::is_prose(path) {
            facts.words =
                words::joined(values::sentences(text).flat_map(str::split_whitespace).filter(|it| !it.contains('/')));
        }
        match manifests::reader_of(path).map(|read| read(text)).transpose() {
            Ok(manifest) => (Self { manifest, ..facts }, tokens, None),
            Err(fault) => (facts, tokens, Some(fault)),
        }
    }
}

pub(crate) fn unpack_tokens(bytes: &[u8]) -> Vec<Token> {
    bytes.as_chunks().0.iter().map(|bytes| Token(u32::from_le_bytes(*bytes))).collect()
}

pub(crate) fn pack_text(text: &str) -> Vec<u8> {
    [&(text.len() as u32).to_le_bytes()[..], &{
        let mut packed = vec![0; lz4_flex::block::get_maximum_output_size(text.len())];
        let length = lz4_flex::block::compress_into(text.as_bytes(), &mut packed).unwrap_or(0);
        packed.truncate(length);
        packed
    }]
    .concat()
}

pub(crate) fn unpack_text(packed: &[u8]) -> String {
    let Some((length, packed)) = packed.split_first_chunk() else { return String::new() };
    let mut text = vec![0; u32::from_le_bytes(*length) as usize];
    lz4_flex::block::decompress_into(packed, &mut text).map(|_| String::from_utf8_lossy_owned(text)).unwrap_or_default()
}
