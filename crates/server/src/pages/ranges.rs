//! A part of a sound or a video. Safari plays none from a server that cannot send one.

use std::ops::Range;

/// The bytes that a `Range` header asks for. With none, the whole is sent, as it always may be.
pub(super) fn asked(header: &str, length: usize) -> Option<Range<usize>> {
    let range = match header.strip_prefix("bytes=")?.split_once('-')? {
        ("", last) => length.saturating_sub(last.parse().ok()?)..length,
        (first, "") => first.parse().ok()?..length,
        (first, last) => first.parse().ok()?..last.parse::<usize>().ok()?.saturating_add(1).min(length),
    };
    (!range.is_empty()).then_some(range)
}
