//! Replaces several values at once, in a buffer or in a stream, however URLs or JSON escape them.

use std::borrow::Cow;

use bytes::Bytes;
use memchr::memmem::Finder;

/// A shorter value could be part of an ordinary word or number, so it counts only where it stands alone.
const MIN_BYTES_INSIDE_WORDS: usize = 12;
/// `\u002B` is the longest way to spell a byte.
const LONGEST_ESCAPE: usize = 6;

#[derive(Clone, Default)]
pub(crate) struct Replacer {
    rules: Vec<Rule>,
}

#[derive(Clone)]
struct Rule {
    from: Vec<u8>,
    /// The letters and digits that `from` starts with, which nothing escapes.
    start: Finder<'static>,
    to: Vec<u8>,
    spans_chunks: bool,
    stands_alone: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Fit {
    Whole(usize),
    /// The bytes ran out while they still fitted.
    SoFar,
    Not,
}

impl Rule {
    fn find(&self, bytes: &[u8], mut from: usize) -> Option<(usize, usize)> {
        loop {
            let start = from + self.start.find(bytes.get(from..)?)?;
            let is_in_word = |end: usize| {
                [bytes[..start].last(), bytes.get(end)].into_iter().flatten().any(u8::is_ascii_alphanumeric)
            };
            match self.fit(&bytes[start..]) {
                Fit::Whole(length) if !(self.stands_alone && is_in_word(start + length)) => {
                    return Some((start, start + length));
                }
                _ => from = start + 1,
            }
        }
    }

    fn fit(&self, bytes: &[u8]) -> Fit {
        if bytes.starts_with(&self.from) {
            return Fit::Whole(self.from.len());
        }
        let mut used = 0;
        for &wanted in &self.from {
            match fit_byte(wanted, &bytes[used..]) {
                Fit::Whole(length) => used += length,
                Fit::Not if !self.from.starts_with(bytes) => return Fit::Not,
                _ => return Fit::SoFar,
            }
        }
        Fit::Whole(used)
    }
}

/// Encoders differ in which bytes they escape, and in the case of the digits.
fn fit_byte(wanted: u8, bytes: &[u8]) -> Fit {
    let fit = |spelling: &[u8]| match bytes.get(..spelling.len()) {
        Some(start) if start.eq_ignore_ascii_case(spelling) => Fit::Whole(spelling.len()),
        None if spelling[..bytes.len()].eq_ignore_ascii_case(bytes) => Fit::SoFar,
        _ => Fit::Not,
    };
    if wanted.is_ascii_alphanumeric() {
        return bytes.first().map_or(Fit::SoFar, |first| if *first == wanted { Fit::Whole(1) } else { Fit::Not });
    }
    let [high, low] = [wanted >> 4, wanted & 0xf].map(|digit| b"0123456789abcdef"[usize::from(digit)]);
    let letter = b"\n\r\t".iter().position(|control| *control == wanted).map_or(wanted, |place| b"nrt"[place]);
    let in_form = if wanted == b' ' { b'+' } else { wanted };
    let spellings: [&[u8]; 5] =
        [&[b'%', high, low], &[b'\\', b'u', b'0', b'0', high, low], &[b'\\', letter], &[in_form], &[wanted]];
    spellings.into_iter().map(fit).find(|fit| *fit != Fit::Not).unwrap_or(Fit::Not)
}

impl Replacer {
    /// With `spans_chunks`, a stream holds back bytes that could be the start of `from`.
    pub fn add(&mut self, from: impl AsRef<[u8]>, to: impl AsRef<[u8]>, spans_chunks: bool) {
        let (from, to) = (from.as_ref().to_vec(), to.as_ref().to_vec());
        if !from.is_empty() && self.rules.iter().all(|rule| rule.from != from) {
            let start =
                Finder::new(&from[..from.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count()]).into_owned();
            self.rules.push(Rule { stands_alone: from.len() < MIN_BYTES_INSIDE_WORDS, from, start, to, spans_chunks });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    pub fn replace<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.replace_before(bytes, bytes.len()).0
    }

    /// The first `length` bytes, with any value that starts in them replaced whole.
    pub fn replace_start<'a>(&self, bytes: &'a [u8], length: usize) -> Cow<'a, [u8]> {
        let overhang = self.rules.iter().map(|rule| rule.from.len() * LONGEST_ESCAPE + 1).max().unwrap_or(0);
        self.replace_before(&bytes[..bytes.len().min(length + overhang)], length).0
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
            (bytes.len().saturating_sub(rule.from.len() * LONGEST_ESCAPE)..bytes.len())
                .find(|start| rule.fit(&bytes[*start..]) == Fit::SoFar)
        };
        self.rules.iter().filter(|rule| rule.spans_chunks).filter_map(start).min().unwrap_or(bytes.len())
    }

    /// Replaces the matches that start before `end`, leftmost and longest first. Also returns how
    /// much of `bytes` the result stands for.
    fn replace_before<'a>(&self, bytes: &'a [u8], end: usize) -> (Cow<'a, [u8]>, usize) {
        let find = |rule: &'_ Rule, from: usize| rule.find(bytes, from).filter(|(start, _)| *start < end);
        let mut next: Vec<((usize, usize), &Rule)> =
            self.rules.iter().filter_map(|rule| Some((find(rule, 0)?, rule))).collect();
        if next.is_empty() {
            return (Cow::Borrowed(&bytes[..end]), end);
        }
        let (mut replaced, mut used) = (Vec::with_capacity(bytes.len()), 0);
        while let Some(&((start, stop), rule)) =
            next.iter().min_by_key(|((start, stop), _)| (*start, usize::MAX - stop))
        {
            replaced.extend(&bytes[used..start]);
            replaced.extend(&rule.to);
            used = stop;
            next.retain_mut(|(found, rule)| found.0 >= used || find(rule, used).map(|later| *found = later).is_some());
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
        replacer.rules.iter_mut().for_each(|rule| rule.stands_alone = false);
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
    fn any_mix_of_escapes_is_found_and_a_short_value_only_alone() {
        let mut replacer = Replacer::default();
        replacer.add("+Zk3/9a Q%x7Lm==", "KEY", true);
        replacer.add("1234", "PIN", true);
        let text = r"+Zk3/9a Q%x7Lm== \u002BZk3\/9a Q%x7Lm\u003d\u003D %2bZk3/9a+Q%25x7Lm%3D= 1234567 (1234)";
        assert_eq!(replacer.replace(text.as_bytes()).as_ref(), b"KEY KEY KEY 1234567 (PIN)");
        let mut held = Vec::new();
        let streamed: Vec<u8> =
            text.bytes().take(73).flat_map(|byte| replacer.feed(&mut held, vec![byte].into())).collect();
        assert_eq!(streamed, b"KEY KEY KEY ");
    }

    #[test]
    fn only_a_possible_start_is_held_back() {
        assert_eq!(replacer(true).feed(&mut Vec::new(), "event\nab".into()), "event\n");
        assert_eq!(replacer(false).feed(&mut Vec::new(), "event\nab".into()), "event\nab");
    }
}
