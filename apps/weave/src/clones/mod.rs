//! Finds the functions that two repositories share, in time that grows with the code and not with its square.
//!
//! Identical functions are taken together. Each gets a sketch that renaming leaves alone, and only those whose sketches
//! overlap are compared.

mod likeness;
pub(crate) mod modules;

use foldhash::HashMap;
pub(crate) use likeness::{Kind, agreeing, likeness};
use rayon::prelude::*;

use crate::split::Token;

/// Shorter code is alike by chance, and not worth sharing.
pub(crate) const MIN_TOKENS: usize = 50;
const RUN: usize = 8;
const SKETCH: usize = 40;
const MIN_OVERLAP: u8 = 5;
/// Of the functions that have a run, each is put beside this many others: those nearest to it in length.
const NEIGHBOURS: usize = 24;
/// A function that is beside another fewer times shares only an idiom with it.
const MIN_HITS: u8 = 3;
const MAX_CANDIDATES: usize = 24;

pub(crate) struct Function<'a> {
    /// This and the next are places in their lists.
    pub repository: usize,
    pub file: usize,
    pub name: &'a str,
    pub lines: (u32, u32),
    pub tokens: &'a [Token],
}

impl Function<'_> {
    pub fn length(&self) -> u32 {
        self.lines.1 - self.lines.0 + 1
    }
}

/// `left` is in the earlier repository.
#[derive(Clone, Copy)]
pub(crate) struct Pair {
    pub left: usize,
    pub right: usize,
    pub score: f32,
    pub kind: Kind,
}

/// The least hashes of its runs of tokens. A name is hashed by how far back it last stood in the run.
fn sketch(tokens: &[Token]) -> Vec<u32> {
    let back = |place: usize| match tokens[place].is_name() {
        true => (1..RUN.min(place + 1)).find(|back| tokens[place - back] == tokens[place]).unwrap_or(0),
        false => 0,
    };
    let coded: Vec<(u8, usize)> = (0..tokens.len()).map(|place| (tokens[place].shape(), back(place))).collect();
    let hash = |run: &[(u8, usize)]| {
        let step = |hash: u64, (place, &(shape, back)): (usize, &(u8, usize))| {
            hash << 8 | if back <= place && back > 0 { 2 + back as u64 } else { u64::from(shape) }
        };
        let hash = run.iter().enumerate().fold(0, step).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((hash ^ hash >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
    };
    let mut hashes: Vec<u32> = coded.windows(RUN).map(hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes[..hashes.len().min(SKETCH)].into()
}

/// Pairs of twins, each of which is a list of functions with the same tokens. The lists are in order of length.
fn candidates(functions: &[Function<'_>], twins: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let first = |twin: usize| &functions[twins[twin][0]];
    // With none, it is in several.
    let home = |twin: &Vec<usize>| {
        Some(functions[twin[0]].repository).filter(|home| twin.iter().all(|it| functions[*it].repository == *home))
    };
    let homes: Vec<Option<usize>> = twins.iter().map(home).collect();
    let sketches: Vec<Vec<u32>> = (0..twins.len()).into_par_iter().map(|twin| sketch(first(twin).tokens)).collect();
    let entry = |hash: u32, twin: usize| u64::from(hash) << 32 | twin as u64;
    let entries = sketches.iter().enumerate().flat_map(|(twin, hashes)| hashes.iter().map(move |it| entry(*it, twin)));
    let mut entries: Vec<u64> = entries.collect();
    entries.par_sort_unstable();
    let near = |hits: &mut Vec<u8>, twin: usize| {
        let mut others = Vec::new();
        for hash in &sketches[twin] {
            let place = entries.partition_point(|own| *own < entry(*hash, twin));
            let around = &entries[place.saturating_sub(NEIGHBOURS)..entries.len().min(place + NEIGHBOURS + 1)];
            for other in around.iter().filter(|own| (**own >> 32) as u32 == *hash).map(|own| *own as u32 as usize) {
                let is_elsewhere = other != twin && (homes[twin].is_none() || homes[twin] != homes[other]);
                if is_elsewhere {
                    hits[other] += 1;
                    others.extend((hits[other] == 1).then_some(other));
                }
            }
        }
        others.retain(|other| std::mem::take(&mut hits[*other]) >= MIN_HITS);
        let is_near_in_length = |other: &usize| {
            let lengths = [twin, *other].map(|it| first(it).tokens.len());
            lengths[0].min(lengths[1]) * 5 >= lengths[0].max(lengths[1]) * 3
        };
        let others = others.into_iter().filter(is_near_in_length);
        let mut others: Vec<(u8, usize)> = others
            .map(|other| (overlap(&sketches[twin], &sketches[other]), other))
            .filter(|(overlap, other)| *overlap >= MIN_OVERLAP || sketches[twin] == sketches[*other])
            .collect();
        others.sort_unstable_by(|left, right| right.cmp(left));
        others.iter().take(MAX_CANDIDATES).map(|(_, other)| (twin.min(*other), twin.max(*other))).collect::<Vec<_>>()
    };
    let all = (0..twins.len()).into_par_iter().with_min_len(256).map_init(|| vec![0; twins.len()], near);
    let mut all: Vec<(usize, usize)> = all.flatten_iter().collect();
    all.par_sort_unstable();
    all.dedup();
    all
}

/// Of the least hashes that the two have together, how many are in both.
fn overlap(left: &[u32], right: &[u32]) -> u8 {
    let (mut one, mut other, mut both) = (0, 0, 0);
    for _ in 0..SKETCH {
        let (Some(mine), Some(theirs)) = (left.get(one), right.get(other)) else { break };
        both += u8::from(mine == theirs);
        (one, other) = (one + usize::from(mine <= theirs), other + usize::from(theirs <= mine));
    }
    both
}

/// For each function, its best match in each other repository. The best come first.
pub(crate) fn find(functions: &[Function<'_>]) -> Vec<Pair> {
    let mut by_tokens = HashMap::<&[Token], Vec<usize>>::default();
    for (place, function) in functions.iter().enumerate().filter(|(_, it)| it.tokens.len() >= MIN_TOKENS) {
        by_tokens.entry(function.tokens).or_default().push(place);
    }
    let mut twins: Vec<Vec<usize>> = by_tokens.into_values().collect();
    twins.sort_unstable_by_key(|twin| (functions[twin[0]].tokens.len(), twin[0]));
    let tokens = |twin: usize| functions[twins[twin][0]].tokens;
    let compare = |(one, other)| likeness(tokens(one), tokens(other)).map(|(score, kind)| (one, other, score, kind));
    let mut alike: Vec<_> = candidates(functions, &twins).into_par_iter().filter_map(compare).collect();
    alike.extend((0..twins.len()).filter(|twin| twins[*twin].len() > 1).map(|twin| (twin, twin, 1.0, Kind::Exact)));
    alike.sort_by(|left, right| right.2.total_cmp(&left.2).then((left.3 as u8).cmp(&(right.3 as u8))));

    let (mut pairs, mut matched) = (Vec::new(), foldhash::HashSet::default());
    let by_repository = |twin: usize| twins[twin].chunk_by(|a, b| functions[*a].repository == functions[*b].repository);
    for (one, other, score, kind) in alike {
        for (ones, others) in by_repository(one).flat_map(|ones| by_repository(other).map(move |others| (ones, others)))
        {
            let (here, there) = (functions[ones[0]].repository, functions[others[0]].repository);
            // Copies on one side are paired off with those on the other, and not each with all.
            for place in (0..ones.len().max(others.len())).filter(|_| here != there) {
                let (left, right) = (ones[place % ones.len()], others[place % others.len()]);
                if matched.insert((left, there)) | matched.insert((right, here)) {
                    pairs.push(Pair { left: left.min(right), right: left.max(right), score, kind });
                }
            }
        }
    }
    pairs
}
