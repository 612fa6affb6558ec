//! Splits a request that asks for several things.

use crate::words::words_of;

const MAX_PARTS: usize = 5;
const SEPARATORS: [&str; 14] = [
    ". ",
    "? ",
    "! ",
    "\n",
    "; ",
    "。",
    "；",
    " and ",
    " then ",
    " also ",
    " plus ",
    " as well as ",
    " after that ",
    ", ",
];

/// None, unless there are at least two. A part has two words that count, or is joined to the one before.
pub(crate) fn parts_of(request: &str) -> Vec<&str> {
    let lower = request.to_ascii_lowercase();
    let mut cuts: Vec<(usize, usize)> = SEPARATORS
        .iter()
        .flat_map(|separator| lower.match_indices(separator))
        .map(|(at, found)| (at, at + found.len()))
        .collect();
    cuts.sort_unstable();
    let (mut parts, mut start) = (Vec::<(usize, usize)>::new(), 0);
    for (end, next) in cuts.into_iter().chain([(request.len(), request.len())]).take(4 * MAX_PARTS) {
        match parts.last_mut() {
            _ if end <= start => {}
            _ if words_of(&request[start..end]).len() >= 2 => parts.push((start, end)),
            Some(last) => last.1 = end,
            None => continue,
        }
        start = start.max(next);
    }
    parts
        .iter()
        .take(if parts.len() > 1 { MAX_PARTS } else { 0 })
        .map(|(start, end)| request[*start..*end].trim())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_requests_are_parts() {
        assert_eq!(
            parts_of("Hi! Parse this CSV, and then email the rows and totals."),
            ["Hi! Parse this CSV", "email the rows and totals."]
        );
        assert_eq!(parts_of("search and replace"), [""; 0]);
    }
}
