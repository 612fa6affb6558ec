//! How alike two functions are: their shapes are aligned, and each name must then stand for one name on the other side.

use foldhash::{HashMap, HashSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::split::Token;

/// What a pair needs when it has most of its names and literals in common.
pub(super) const LEAST: f32 = 0.75;
/// What a short pair needs when it has none, since short code often has one shape by chance.
const LEAST_FOR_STRANGERS: f32 = 0.97;
/// With this many different runs of shapes, a function is like no other by chance.
const DISTINCTIVE: f32 = 120.0;
/// With fewer, it is a table or a list of calls, and only its names can show that it was copied.
const LEAST_VARIETY: usize = 30;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    /// But for format and comments.
    Exact,
    /// Only names and literals differ.
    Renamed,
    Edited,
}

/// A longest common subsequence of shapes, as pairs of places. A row of its table is a few words of bits.
fn align(left: &[Token], right: &[Token], least: usize) -> Option<Vec<(usize, usize)>> {
    let width = left.len().div_ceil(64);
    let mut places = vec![0_u64; 256 * width];
    for (place, token) in left.iter().enumerate() {
        places[usize::from(token.shape()) * width + place / 64] |= 1 << (place % 64);
    }
    // A zero is where the subsequence grows.
    let mut rows = vec![u64::MAX; (right.len() + 1) * width];
    for (row, token) in right.iter().enumerate() {
        let mut carry = false;
        for word in 0..width {
            let (above, same) = (rows[row * width + word], places[usize::from(token.shape()) * width + word]);
            let sum;
            (sum, carry) = above.carrying_add(above & same, carry);
            rows[(row + 1) * width + word] = sum | (above & !same);
        }
    }
    if rows[right.len() * width..].iter().map(|word| word.count_zeros() as usize).sum::<usize>() < least {
        return None;
    }
    let (mut column, mut row, mut pairs) = (left.len(), right.len(), Vec::new());
    while column > 0 && row > 0 {
        if left[column - 1].shape() == right[row - 1].shape() {
            (column, row) = (column - 1, row - 1);
            pairs.push((column, row));
        } else if rows[row * width + (column - 1) / 64] >> ((column - 1) % 64) & 1 == 1 {
            column -= 1;
        } else {
            row -= 1;
        }
    }
    Some(pairs)
}

/// The aligned tokens that agree, under the one renaming that explains most of them.
pub(crate) fn agreeing(left: &[Token], right: &[Token], least: usize) -> Option<Vec<(usize, usize)>> {
    let (mut pairs, mut counts) = (align(left, right, least)?, HashMap::<_, u32>::default());
    for (one, other) in pairs.iter().map(|(one, other)| (left[*one], right[*other])).filter(|(one, _)| one.is_chosen())
    {
        *counts.entry((one.0, other.0)).or_default() += 1;
    }
    let mut counts = Vec::from_iter(counts);
    counts.sort_unstable_by_key(|((one, other), count)| (std::cmp::Reverse(*count), one != other, *one, *other));
    let (mut renaming, mut taken) = (HashMap::default(), HashSet::default());
    for ((one, other), _) in counts {
        if !renaming.contains_key(&one) && taken.insert(other) {
            renaming.insert(one, other);
        }
    }
    pairs.retain(|(one, other)| left[*one] == right[*other] || renaming.get(&left[*one].0) == Some(&right[*other].0));
    Some(pairs)
}

fn variety(tokens: &[Token]) -> usize {
    let run = |run: &[Token]| run.iter().fold(0_u64, |all, token| all << 8 | u64::from(token.shape()));
    tokens.windows(6).map(run).collect::<HashSet<_>>().len()
}

/// `None` if one is no copy of the other.
pub(crate) fn likeness(left: &[Token], right: &[Token]) -> Option<(f32, Kind)> {
    if left == right {
        return Some((1.0, Kind::Exact));
    }
    let mean_length = (left.len() + right.len()) as f32 / 2.0;
    let least = (mean_length * LEAST) as usize;
    let pairs = (left.len().min(right.len()) >= least).then(|| agreeing(left, right, least))??;
    let score = pairs.len() as f32 / mean_length;
    if score < LEAST {
        return None;
    }
    let chosen = |tokens: &[Token]| tokens.iter().copied().filter(|it| it.is_chosen()).collect::<HashSet<_>>();
    let (ones, others) = (chosen(left), chosen(right));
    let kept = ones.intersection(&others).count() as f32 / ones.len().max(others.len()).max(1) as f32;
    let variety = variety(left).min(variety(right));
    let doubt = (1.0 - kept / 0.7).max(0.0) * (1.5 - variety as f32 / DISTINCTIVE).clamp(0.3, 1.0);
    let is_copy = score >= LEAST + (LEAST_FOR_STRANGERS - LEAST) * doubt && (variety >= LEAST_VARIETY || kept >= 0.5);
    is_copy.then_some((score, if score == 1.0 { Kind::Renamed } else { Kind::Edited }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_alignment_is_as_long_as_the_plain_tables() {
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..200 {
            let [left, right] =
                [(); 2].map(|()| Vec::from_iter((0..random.usize(..200)).map(|_| Token(random.u32(3..9)))));
            let mut table = vec![vec![0; right.len() + 1]; left.len() + 1];
            for (one, other) in (0..left.len()).flat_map(|one| (0..right.len()).map(move |other| (one, other))) {
                let along = table[one][other] + usize::from(left[one] == right[other]);
                table[one + 1][other + 1] = along.max(table[one][other + 1]).max(table[one + 1][other]);
            }
            assert_eq!(align(&left, &right, 0).unwrap().len(), table[left.len()][right.len()]);
        }
    }
}
