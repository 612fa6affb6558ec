//! Replaces several byte strings at once, in a buffer or in a stream.

use std::borrow::Cow;

use bytes::Bytes;
use memchr::memmem::Finder;

#[derive(Clone, Default)]
pub(crate) struct Replacer {
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    from: Finder<'static>,
    to: Vec<u8>,
    spans_chunks: bool,
}

impl Replacer {
    /// With `spans_chunks`, a stream holds back bytes that could be the start of `from`.
    pub fn add(&mut self, from: impl AsRef<[u8]>, to: impl AsRef<[u8]>, spans_chunks: bool) {
        let from = from.as_ref();
        if !from.is_empty() && self.rules.iter().all(|rule| rule.from.needle() != from) {
            self.rules.push(Rule { from: Finder::new(from).into_owned(), to: to.as_ref().to_vec(), spans_chunks });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn replace<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.replace_before(bytes, bytes.len()).0
    }

    /// Takes the next chunk of a stream, and returns what can go out. `held` keeps the rest.
    pub fn feed(&self, held: &mut Vec<u8>, chunk: Bytes) -> Bytes {
        let bytes = if held.is_empty() { chunk } else { [&std::mem::take(held), &chunk[..]].concat().into() };
        let (replaced, used) = self.replace_before(&bytes, self.unfinished_from(&bytes));
        held.extend(&bytes[used..]);
        match replaced {
            Cow::Borrowed(_) => bytes.slice(..used),
            Cow::Owned(replaced) => replaced.into(),
        }
    }

    /// Where the longest ending starts that more bytes could turn into a match.
    fn unfinished_from(&self, bytes: &[u8]) -> usize {
        let start = |rule: &Rule| {
            let from = rule.from.needle();
            (bytes.len().saturating_sub(from.len() - 1)..bytes.len()).find(|start| from.starts_with(&bytes[*start..]))
        };
        self.rules.iter().filter(|rule| rule.spans_chunks).filter_map(start).min().unwrap_or(bytes.len())
    }

    /// Replaces the matches that start before `end`, leftmost and longest first. Also returns how
    /// much of `bytes` the result stands for.
    fn replace_before<'a>(&self, bytes: &'a [u8], end: usize) -> (Cow<'a, [u8]>, usize) {
        let find = |rule: &'_ Rule, from: usize| {
            rule.from.find(&bytes[from..]).map(|offset| from + offset).filter(|start| *start < end)
        };
        let mut next: Vec<(usize, &Rule)> = self.rules.iter().filter_map(|rule| Some((find(rule, 0)?, rule))).collect();
        if next.is_empty() {
            return (Cow::Borrowed(&bytes[..end]), end);
        }
        let (mut replaced, mut used) = (Vec::with_capacity(bytes.len()), 0);
        while let Some(&(start, rule)) =
            next.iter().min_by_key(|(start, rule)| (*start, usize::MAX - rule.from.needle().len()))
        {
            replaced.extend(&bytes[used..start]);
            replaced.extend(&rule.to);
            used = start + rule.from.needle().len();
            next.retain_mut(|(start, rule)| *start >= used || find(rule, used).map(|found| *start = found).is_some());
        }
        replaced.extend(&bytes[used..end.max(used)]);
        (Cow::Owned(replaced), end.max(used))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replacer(spans_chunks: bool) -> Replacer {
        let mut replacer = Replacer::default();
        [("abab", "1"), ("ababc", "2"), ("ca", "3")].iter().for_each(|(from, to)| replacer.add(from, to, spans_chunks));
        replacer
    }

    #[test]
    fn the_leftmost_longest_match_wins() {
        assert_eq!(replacer(true).replace(b"xababcababab ca").as_ref(), b"x21ab 3");
    }

    #[test]
    fn no_way_of_cutting_a_stream_changes_the_result() {
        let replacer = replacer(true);
        for number in 0..3usize.pow(8) {
            let text: Vec<u8> = (0..8).map(|place| b"abc"[number / 3usize.pow(place) % 3]).collect();
            for size in 1..=5 {
                let mut held = Vec::new();
                let mut streamed: Vec<u8> =
                    text.chunks(size).flat_map(|chunk| replacer.feed(&mut held, chunk.to_vec().into())).collect();
                streamed.extend(replacer.replace(&held).as_ref());
                assert_eq!(streamed, replacer.replace(&text).as_ref(), "{} by {size}", String::from_utf8_lossy(&text));
            }
        }
    }

    #[test]
    fn only_a_possible_start_is_held_back() {
        assert_eq!(replacer(true).feed(&mut Vec::new(), "event\nab".into()), "event\n");
        assert_eq!(replacer(false).feed(&mut Vec::new(), "event\nab".into()), "event\nab");
    }
}
