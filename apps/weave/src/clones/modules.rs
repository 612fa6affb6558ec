//! Modules worth sharing: families of matched functions that lie in the same files.

use std::collections::{BTreeMap, BTreeSet};

use super::{Function, Pair};

pub(crate) struct Module {
    /// In each, the first is the copy to keep.
    pub families: Vec<Vec<usize>>,
    pub lines_saved: u32,
}

/// The most lines saved first. A copy saves its lines in the measure that it is like another.
pub(crate) fn suggest(functions: &[Function<'_>], pairs: &[Pair]) -> Vec<Module> {
    let (mut heads, mut best) = (Vec::from_iter(0..functions.len()), BTreeMap::new());
    let head = |heads: &mut Vec<usize>, mut place: usize| {
        while heads[place] != place {
            heads[place] = heads[heads[place]];
            place = heads[place];
        }
        place
    };
    for pair in pairs {
        let (one, other) = (head(&mut heads, pair.left), head(&mut heads, pair.right));
        heads[one.max(other)] = one.min(other);
        [pair.left, pair.right].iter().for_each(|place| _ = best.entry(*place).or_insert(pair.score));
    }
    let mut families = BTreeMap::<usize, Vec<usize>>::new();
    best.keys().for_each(|place| families.entry(head(&mut heads, *place)).or_default().push(*place));
    let mut modules = BTreeMap::<BTreeSet<usize>, Module>::new();
    for mut family in families.into_values() {
        family.sort_by_key(|place| std::cmp::Reverse(functions[*place].length()));
        let files = family.iter().map(|place| functions[*place].file).collect();
        let module = modules.entry(files).or_insert(Module { families: Vec::new(), lines_saved: 0 });
        let saved = |place: &usize| (functions[*place].length() as f32 * best[place]).round() as u32;
        module.lines_saved += family[1..].iter().map(saved).sum::<u32>();
        module.families.push(family);
    }
    let mut modules: Vec<Module> = modules.into_values().collect();
    modules.sort_by_key(|module| std::cmp::Reverse(module.lines_saved));
    modules
}
