//! Splits a block into parts that a model can read whole, and finds a model's quotes in them.

use std::ops::Range;

use serde::Serialize;

use crate::files::File;

/// Of a part's size, the share that repeats from the piece before, so that code at a cut is seen whole once.
const OVERLAP: usize = 10;
const MIN_QUOTE_CHARACTERS: usize = 3;

/// A file, or a stretch of one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Piece<'a> {
    #[serde(skip)]
    pub file: &'a File,
    #[serde(skip)]
    pub start: usize,
    path: &'a str,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_excerpt: bool,
    pub text: &'a str,
}

/// Every byte is in some part. Cuts fall between lines, unless one line is longer than half a part.
pub(crate) fn split(files: &[File], max_bytes: usize) -> Vec<Vec<Piece<'_>>> {
    let (mut parts, mut room) = (Vec::<Vec<Piece<'_>>>::new(), 0);
    for file in files {
        let (text, mut start) = (&*file.text, 0);
        let cut_before = |at: usize, reach: usize| {
            let (at, least) = (text.floor_char_boundary(at), text.floor_char_boundary(at - reach));
            text[least..at].rfind('\n').map_or(at, |newline| least + newline + 1)
        };
        loop {
            let end =
                if text.len() - start > max_bytes { cut_before(start + max_bytes, max_bytes / 2) } else { text.len() };
            let size = end - start + file.path.len() + 32;
            let piece =
                Piece { file, start, path: &file.path, is_excerpt: end - start < text.len(), text: &text[start..end] };
            match parts.last_mut().filter(|_| size <= room) {
                Some(part) => {
                    part.push(piece);
                    room -= size;
                }
                None => {
                    parts.push(vec![piece]);
                    room = max_bytes.saturating_sub(size);
                }
            }
            if end == text.len() {
                break;
            }
            start = cut_before(end - max_bytes / OVERLAP, max_bytes / OVERLAP);
        }
    }
    parts
}

/// Each place where `quote` is, however its spaces and line ends are written.
pub(crate) fn occurrences(text: &str, quote: &str) -> Vec<Range<usize>> {
    let words: Vec<&str> = quote.split_whitespace().collect();
    if words.is_empty() || (words.concat().chars().count() < MIN_QUOTE_CHARACTERS && quote.trim() != text.trim()) {
        return Vec::new();
    }
    let pattern = words.into_iter().map(regex::escape).collect::<Vec<_>>().join(r"\s+");
    regex::Regex::new(&pattern)
        .map(|pattern| pattern.find_iter(text).map(|found| found.range()).collect())
        .unwrap_or_default()
}

/// The pieces that a model may mean by `path`: models drop folders from it, and add them.
pub(crate) fn named<'p, 'a>(part: &'p [Piece<'a>], path: &str) -> Vec<&'p Piece<'a>> {
    let path = path.trim().trim_start_matches("./");
    let is_end_of = |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|start| start.ends_with('/'));
    let exact: Vec<_> = part.iter().filter(|piece| piece.path == path).collect();
    let near = part.iter().filter(|piece| is_end_of(piece.path, path) || is_end_of(path, piece.path));
    if exact.is_empty() { near.collect() } else { exact }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_stay_small_and_leave_nothing_out() {
        let mut seed = 7_u64;
        let mut next = |below: u64| {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            ((seed >> 33) % below) as usize
        };
        for _ in 0..200 {
            let mut file = |number| {
                let lines: Vec<String> =
                    (0..next(40)).map(|_| ["a", "é", "𝄞"][next(3)].repeat([20, 900][next(2)])).collect();
                File { path: format!("{number}.ts"), text: lines.join("\n") }
            };
            let files: Vec<File> = (0..4).map(&mut file).collect();
            let parts = split(&files, 1000);
            assert!(parts.iter().all(|part| part.iter().map(|piece| piece.text.len()).sum::<usize>() <= 1000));
            for file in &files {
                let pieces = parts.iter().flatten().filter(|piece| piece.path == file.path);
                let reached = pieces
                    .fold(0, |reached, piece| if piece.start <= reached { piece.start + piece.text.len() } else { 0 });
                assert_eq!(reached, file.text.len());
            }
        }
    }

    #[test]
    fn a_quote_may_differ_in_its_spaces_alone() {
        let text = "if (a) {\r\n\treturn 1.5;\r\n}";
        assert_eq!(occurrences(text, "{\n  return 1.5;").pop(), Some(7..22));
        for wrong in ["return 1x5", "return 2.5", "", "}", "return1.5"] {
            assert!(occurrences(text, wrong).is_empty(), "{wrong}");
        }
    }
}
