//! What several commits were about: a scope, or a word of their subjects.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde::Serialize;

use crate::digest::Activity;

const MOST: usize = 6;
const DULL: &str = "about add added adding adds after again all also and any are back before better branch bug bump but \
    can change changed changes clean cleanup code commit does don each every file files fix fixed fixes fixing for from \
    get give has have implement improve initial instead into issue its keep let made make merge minor more move new not \
    now once one only other out over own refactor remove removed rename revert set should show small some support take \
    than that the their them then there this too tweak typo update updated updates use used using version was what when \
    where which while who will wip with without work";

#[derive(Serialize)]
pub(crate) struct Theme {
    pub name: String,
    pub commits: usize,
    pub repositories: Vec<String>,
}

pub(crate) fn of(activities: &[Activity]) -> Vec<Theme> {
    let dull: HashSet<&str> = DULL.split(' ').collect();
    // For each word, its commits, each as its repository's place and its own.
    let mut words = HashMap::<String, Vec<(usize, usize)>>::new();
    for (repository, activity) in activities.iter().enumerate() {
        for (place, entry) in activity.by_people().enumerate() {
            let summary = entry.summary().to_lowercase();
            let own = summary.split(|it: char| !it.is_alphanumeric());
            let own = own.filter(|word| {
                (3..40).contains(&word.len()) && word.starts_with(char::is_alphabetic) && !dull.contains(word)
            });
            for word in own.chain(entry.scope.as_deref().map(str::to_lowercase).as_deref()) {
                match words.get_mut(word) {
                    Some(commits) if commits.last() == Some(&(repository, place)) => {}
                    Some(commits) => commits.push((repository, place)),
                    None => _ = words.insert(word.into(), vec![(repository, place)]),
                }
            }
        }
    }
    let mut words: Vec<_> = words.into_iter().filter(|(_, commits)| commits.len() > 1).collect();
    words.sort_by(|left, right| right.1.len().cmp(&left.1.len()).then(left.0.cmp(&right.0)));
    // A word whose commits are mostly under an earlier theme is another name for it.
    let mut told = HashSet::new();
    let is_new = |(_, commits): &(String, Vec<(usize, usize)>)| {
        let is_new = commits.iter().filter(|commit| !told.contains(*commit)).count() * 2 > commits.len();
        told.extend(commits.iter().copied().filter(|_| is_new));
        is_new
    };
    let theme = |(name, commits): (String, Vec<(usize, usize)>)| {
        let repositories = BTreeSet::from_iter(commits.iter().map(|(repository, _)| *repository));
        Theme {
            name,
            commits: commits.len(),
            repositories: repositories.iter().map(|it| activities[*it].name.clone()).collect(),
        }
    };
    words.into_iter().filter(is_new).take(MOST).map(theme).collect()
}
