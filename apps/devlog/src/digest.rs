//! A period's data. Every number in a post comes from here.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use chrono::{Local, NaiveDate};
use serde::{Deserialize, Serialize};

use crate::entry::{Class, Entry, Kind, Lines};
use crate::period::Period;
use crate::themes::{self, Theme};

const FILES: usize = 10;
const NOTABLE: usize = 5;
const LINKS: usize = 10;
/// Programs write these, so their size says nothing of the work.
const LOCKFILES: [&str; 7] = [".lock", "-lock.json", "-lock.yaml", ".lockb", "go.sum", ".min.js", ".snap"];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Digest {
    #[serde(flatten)]
    pub period: Period,
    pub totals: Totals,
    pub themes: Vec<Theme>,
    pub most_changed_files: Vec<File>,
    pub notable: Vec<Notable>,
    /// From the messages of people's commits.
    pub links: Vec<String>,
    /// The busiest first.
    pub repositories: Vec<Activity>,
}

#[derive(Serialize)]
pub(crate) struct Activity {
    pub name: String,
    /// Its page on a forge.
    pub url: Option<String>,
    pub totals: Totals,
    /// The newest first.
    pub commits: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Totals {
    /// The sum of the next three.
    pub commits: usize,
    pub by_people: usize,
    pub by_bots: usize,
    pub merges: usize,
    /// This and the next are of people's commits.
    pub kinds: BTreeMap<Kind, usize>,
    pub authors: BTreeMap<String, usize>,
    /// All commits, and those by people.
    pub days: BTreeMap<NaiveDate, (usize, usize)>,
    #[serde(flatten)]
    pub lines: Option<Lines>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct File {
    pub repository: String,
    pub path: String,
    pub commits: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
}

#[derive(Serialize)]
pub(crate) struct Notable {
    pub repository: String,
    pub id: String,
    pub subject: String,
    /// `breaking`, `revert` or `large`.
    pub reason: &'static str,
    #[serde(skip)]
    pub place: (usize, usize),
}

fn is_written(path: &str) -> bool {
    !LOCKFILES.iter().any(|ending| path.ends_with(ending))
}

impl Totals {
    pub fn of_kind(&self, kind: Kind) -> usize {
        self.kinds.get(&kind).copied().unwrap_or(0)
    }

    fn of(commits: &[Entry], has_lines: bool) -> Self {
        let mut totals = Self { commits: commits.len(), ..Self::default() };
        for entry in commits {
            let day = totals.days.entry(entry.date.with_timezone(&Local).date_naive()).or_default();
            day.0 += 1;
            match entry.class {
                Class::Bot => totals.by_bots += 1,
                Class::Merge => totals.merges += 1,
                Class::Person => {
                    (day.1, totals.by_people) = (day.1 + 1, totals.by_people + 1);
                    *totals.kinds.entry(entry.kind).or_default() += 1;
                    *totals.authors.entry(entry.author.clone()).or_default() += 1;
                }
            }
        }
        let changes = || commits.iter().flat_map(|entry| &entry.changes);
        let files_changed = changes().map(|change| &change.path).collect::<HashSet<_>>().len();
        Self { lines: has_lines.then(|| Lines { files_changed, ..Lines::of(changes()) }), ..totals }
    }

    fn add(mut self, other: &Self) -> Self {
        (self.commits, self.merges) = (self.commits + other.commits, self.merges + other.merges);
        (self.by_people, self.by_bots) = (self.by_people + other.by_people, self.by_bots + other.by_bots);
        other.kinds.iter().for_each(|(kind, count)| *self.kinds.entry(*kind).or_default() += count);
        other.authors.iter().for_each(|(name, count)| *self.authors.entry(name.clone()).or_default() += count);
        for (day, (all, by_people)) in &other.days {
            let own = self.days.entry(*day).or_default();
            *own = (own.0 + all, own.1 + by_people);
        }
        if let Some(lines) = other.lines {
            let own = self.lines.get_or_insert_default();
            own.files_changed += lines.files_changed;
            own.lines_added += lines.lines_added;
            own.lines_removed += lines.lines_removed;
        }
        self
    }
}

impl Activity {
    pub fn new(name: String, url: Option<String>, commits: Vec<Entry>, has_lines: bool) -> Self {
        Self { name, url, totals: Totals::of(&commits, has_lines), commits }
    }

    pub fn by_people(&self) -> impl Iterator<Item = &Entry> {
        self.commits.iter().filter(|entry| entry.class == Class::Person)
    }

    pub fn url_of(&self, entry: &Entry) -> Option<String> {
        self.url.as_ref().map(|url| format!("{url}/commit/{}", entry.id))
    }

    fn most_changed(&self) -> impl Iterator<Item = File> {
        let mut files = HashMap::<&str, (usize, u64, u64)>::new();
        let mut newest_names = HashMap::<&str, &str>::new();
        for (entry, change) in self.commits.iter().flat_map(|it| it.changes.iter().map(move |change| (it, change))) {
            let path = newest_names.get(&*change.path).copied().unwrap_or(&change.path);
            newest_names.extend(change.old_path.as_deref().map(|old| (old, path)));
            if entry.class == Class::Person {
                let file = files.entry(path).or_default();
                *file = (file.0 + 1, file.1 + change.added, file.2 + change.removed);
            }
        }
        files.into_iter().filter(|(path, _)| is_written(path)).map(|(path, (commits, lines_added, lines_removed))| {
            File { repository: self.name.clone(), path: path.into(), commits, lines_added, lines_removed }
        })
    }
}

fn notable(activities: &[Activity]) -> Vec<Notable> {
    let mut all = Vec::new();
    for (repository, activity) in activities.iter().enumerate() {
        for (place, entry) in activity.commits.iter().enumerate().filter(|(_, entry)| entry.class == Class::Person) {
            let size: u64 =
                entry.changes.iter().filter(|it| is_written(&it.path)).map(|it| it.added + it.removed).sum();
            let rank = if entry.is_breaking {
                0
            } else if entry.kind == Kind::Revert {
                1
            } else {
                2
            };
            all.extend((rank < 2 || size > 0).then_some((rank, Reverse(size), (repository, place))));
        }
    }
    all.sort_unstable();
    let describe = |(rank, _, place): (usize, _, (usize, usize))| {
        let (activity, reason) = (&activities[place.0], ["breaking", "revert", "large"][rank]);
        let Entry { id, subject, .. } = &activity.commits[place.1];
        Notable { repository: activity.name.clone(), id: id.clone(), subject: subject.clone(), reason, place }
    };
    all.into_iter().take(NOTABLE).map(describe).collect()
}

/// One with credentials or a query may hold a key, and a trailer's is for a program.
fn links(activities: &[Activity]) -> Vec<String> {
    let texts = activities.iter().flat_map(Activity::by_people).flat_map(|entry| [&entry.subject, &entry.body]);
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| key.contains('-') && !key.contains(' '));
    let lines = texts.flat_map(|text| text.lines()).filter(|line| line.contains("https://") && !is_trailer(line));
    let words = lines.flat_map(|line| line.split(|it: char| it.is_whitespace() || "<>()[]\"'`".contains(it)));
    let urls = words.map(|word| word.trim_end_matches(['.', ',', ';', ':', '!']));
    let mut seen = BTreeSet::new();
    let urls = urls
        .filter(|url| url.starts_with("https://") && url.len() < 300 && !url.contains(['@', '?']) && seen.insert(*url));
    urls.take(LINKS).map(String::from).collect()
}

/// A worktree, a clone and its forge have the same commits. The first that was named keeps them.
fn count_once(activities: &mut [Activity]) {
    let mut seen = HashSet::new();
    for Activity { commits, totals, .. } in activities {
        commits.retain(|entry| seen.insert(entry.id.clone()));
        if commits.len() < totals.commits {
            *totals = Totals::of(commits, totals.lines.is_some());
        }
    }
}

impl Digest {
    pub fn new(period: Period, mut repositories: Vec<Activity>) -> Self {
        if repositories.len() > 1 {
            count_once(&mut repositories);
        }
        repositories.sort_by_key(|activity| Reverse((activity.totals.by_people, activity.totals.commits)));
        let mut files: Vec<File> = repositories.iter().flat_map(Activity::most_changed).collect();
        let weight = |file: &File| Reverse((file.commits, file.lines_added + file.lines_removed));
        files.sort_by(|left, right| (weight(left), &left.path).cmp(&(weight(right), &right.path)));
        files.truncate(FILES);
        Self {
            period,
            totals: repositories.iter().fold(Totals::default(), |all, activity| all.add(&activity.totals)),
            themes: themes::of(&repositories),
            most_changed_files: files,
            notable: notable(&repositories),
            links: links(&repositories),
            repositories,
        }
    }

    /// The repositories that have a commit.
    pub fn active(&self) -> impl Iterator<Item = &Activity> {
        self.repositories.iter().filter(|activity| activity.totals.commits > 0)
    }
}
