//! Why a score moved between two runs.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Kept, Move, Thread, Weave};

const MOVES_KEPT: usize = 30;
const NAMED: usize = 5;

type Terms = BTreeSet<String>;

fn named(lead: &str, terms: Terms) -> Option<String> {
    let more = terms.len().checked_sub(NAMED + 1).map(|more| format!(" and {} more", more + 1)).unwrap_or_default();
    (!terms.is_empty()).then(|| format!("{lead} {}{more}", Vec::from_iter(terms.into_iter().take(NAMED)).join(", ")))
}

/// The names of the functions that each pair shares.
fn shared_functions(kept: &Kept) -> BTreeMap<(&str, &str), Terms> {
    let mut all = BTreeMap::<_, Terms>::new();
    for found in &kept.report.matches {
        all.entry((&*found.source.repository, &*found.target.repository))
            .or_default()
            .insert(found.source.name.clone());
    }
    all
}

fn reason(weave: &Weave, runs: [&Kept; 2], functions: [Terms; 2]) -> String {
    let terms = |name: &str| {
        runs.map(|run| run.terms.get(name).and_then(|it| it.get(&weave.thread)).cloned().unwrap_or_default())
    };
    let (a, b) = (terms(&weave.source), terms(&weave.target));
    let [before, after] = if weave.thread == Thread::Code { functions } else { [0, 1].map(|run| &a[run] & &b[run]) };
    let mut parts = vec![named("they now share", &after - &before), named("they no longer share", &before - &after)];
    let shared = &before | &after;
    for (name, [old, new]) in [(&weave.source, a), (&weave.target, b)] {
        parts.push(named(&format!("{name} alone gained"), &(&new - &old) - &shared));
        parts.push(named(&format!("{name} alone dropped"), &(&old - &new) - &shared));
        let lines = runs.map(|run| run.report.repositories.iter().find(|it| it.name == *name).map_or(0, |it| it.lines));
        let has_grown = weave.thread == Thread::Code && lines[0] != lines[1];
        parts.push(has_grown.then(|| format!("{name} went from {} to {} lines", lines[0], lines[1])));
    }
    match (parts.into_iter().flatten().collect::<Vec<_>>().join("; "), weave.thread) {
        (reason, Thread::Code) if reason.is_empty() => "the shared functions changed in length".into(),
        (reason, _) if reason.is_empty() => "the same terms are now in other numbers of files".into(),
        (reason, _) => reason,
    }
}

/// Gives each weave its history, and leaves out those that say nothing. One that has just come to nothing stays once.
pub(crate) fn carry_on(mut earlier: Kept, now: &mut Kept) {
    let mut histories = std::mem::take(&mut earlier.lapsed);
    histories.extend(earlier.report.weaves.drain(..).map(|weave| (weave.id, weave.history)));
    let (mut weaves, runs) = (std::mem::take(&mut now.report.weaves), [&earlier, &*now]);
    let (functions, mut lapsed) = (runs.map(shared_functions), BTreeMap::new());
    weaves.retain_mut(|weave| {
        weave.history = histories.remove(&weave.id).unwrap_or_default();
        let has_moved = weave.history.first().map_or(0.0, |last| last.score) != weave.score;
        if has_moved {
            let shared =
                functions.each_ref().map(|all| all.get(&(&*weave.source, &*weave.target)).cloned().unwrap_or_default());
            let reason = match [&weave.source, &weave.target].iter().all(|name| earlier.terms.contains_key(*name)) {
                true => reason(weave, runs, shared),
                false => "they were first compared".into(),
            };
            weave.history.insert(0, Move { at: runs[1].report.completed_at, score: weave.score, reason });
            weave.history.truncate(MOVES_KEPT);
        }
        let stays = has_moved
            || weave.score > 0.0
            || (weave.thread != Thread::Glossary && !(weave.synergies.is_empty() && weave.tensions.is_empty()));
        if !stays && !weave.history.is_empty() {
            lapsed.insert(weave.id.clone(), std::mem::take(&mut weave.history));
        }
        stays
    });
    weaves.sort_by(|left, right| right.score.total_cmp(&left.score));
    (now.report.weaves, now.lapsed) = (weaves, lapsed);
}
