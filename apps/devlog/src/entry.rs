//! One commit: who made it, and what kind of change it is, whether or not its message follows a convention.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use toolyard_git::{Change, Commit};

const BOTS: &str = "dependabot,renovate,renovate bot,github-actions,github action,github actions,greenkeeper,bors,\
    mergify,pre-commit-ci,weblate,imgbot,allcontributors,release-please";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Kind {
    Feature,
    Fix,
    Performance,
    Refactor,
    Docs,
    Test,
    Chore,
    Revert,
    Other,
}

/// Each kind's conventional types, and the words that a plain subject of that kind starts with.
const KINDS: [(Kind, &str, &str); 8] = [
    (Kind::Feature, "feat feature", "add allow create enable implement introduce let new support ✨ sparkles"),
    (Kind::Fix, "fix bugfix hotfix bug", "fix bugfix hotfix correct repair resolve prevent avoid 🐛 bug"),
    (Kind::Performance, "perf", "optimise optimize speed ⚡ zap"),
    (
        Kind::Refactor,
        "refactor style",
        "refactor rename move simplify simplifie clean cleanup extract split tidy format ♻",
    ),
    (Kind::Docs, "docs doc", "document doc readme 📝 memo"),
    (Kind::Test, "test tests", "test ✅"),
    (Kind::Chore, "chore build ci deps release", "bump upgrade release pin ⬆"),
    (Kind::Revert, "revert", "revert undo ⏪"),
];

/// Each commit is of one. A bot's merge is a merge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Class {
    Person,
    Bot,
    Merge,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Entry {
    pub id: String,
    pub date: DateTime<Utc>,
    pub author: String,
    pub class: Class,
    pub kind: Kind,
    pub is_conventional: bool,
    pub is_breaking: bool,
    pub scope: Option<String>,
    pub subject: String,
    pub body: String,
    #[serde(flatten)]
    pub lines: Option<Lines>,
    /// Where its subject goes on after a conventional prefix.
    #[serde(skip)]
    summary_at: usize,
    #[serde(skip)]
    pub changes: Vec<Change>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Lines {
    pub files_changed: usize,
    pub lines_added: u64,
    pub lines_removed: u64,
}

impl Lines {
    pub fn of<'a>(changes: impl Iterator<Item = &'a Change>) -> Self {
        changes.fold(Self::default(), |all, change| Self {
            files_changed: all.files_changed + 1,
            lines_added: all.lines_added + change.added,
            lines_removed: all.lines_removed + change.removed,
        })
    }
}

fn is_bot(name: &str, email: &str) -> bool {
    let (name, email) = (name.to_lowercase(), email.to_lowercase());
    [&name, email.split('@').next().unwrap_or_default()]
        .iter()
        .any(|it| *it == "bot" || ["[bot]", "-bot", "_bot"].iter().any(|end| it.ends_with(end)))
        || BOTS.split(',').any(|bot| bot == name)
}

/// `type(scope)!: summary`, as its kind, its scope, whether it breaks, and where the summary starts.
fn conventional(subject: &str) -> Option<(Kind, Option<&str>, bool, usize)> {
    let (head, summary) = subject.split_once(':')?;
    let (word, scope) = match head.trim_end_matches('!').split_once('(') {
        Some((word, scope)) => (word, Some(scope.strip_suffix(')')?)),
        None => (head.trim_end_matches('!'), None),
    };
    let (kind, ..) =
        KINDS.iter().find(|(_, types, _)| types.split(' ').any(|it| it.eq_ignore_ascii_case(word.trim())))?;
    Some((*kind, scope, head.ends_with('!'), subject.len() - summary.trim_start().len()))
}

const AFTER_AN_OBJECT: [&str; 14] =
    ["about", "after", "and", "case", "cases", "coverage", "for", "from", "in", "of", "on", "that", "to", "with"];

fn plain_kind(subject: &str) -> Kind {
    let mut words =
        subject.split([' ', ':', ',', '\u{fe0f}']).filter(|it| !it.is_empty()).take(4).map(str::to_lowercase);
    let first = words.next().unwrap_or_default();
    let is_form_of = |verb: &str| {
        first.strip_prefix(verb).is_some_and(|end| ["", "s", "d", "es", "ed", "ing"].contains(&end))
            || first.strip_suffix("ing").is_some_and(|stem| verb.strip_suffix('e') == Some(stem))
    };
    let kind = KINDS.iter().find(|(.., verbs)| verbs.split(' ').any(is_form_of)).map_or(Kind::Other, |it| it.0);
    // "Add tests" is no feature, and "Fix typos" mends no fault.
    let of_object = |word: &str| match word.trim_end_matches('s').trim_end_matches(".md") {
        "test" => Some(Kind::Test),
        "doc" | "documentation" | "readme" | "typo" | "changelog" => Some(Kind::Docs),
        _ => None,
    };
    // In "Fix test runner", the object is the runner.
    let words: Vec<String> = words.collect();
    let is_last = |at: &usize| words.get(at + 1).is_none_or(|next| AFTER_AN_OBJECT.contains(&next.as_str()));
    (0..words.len().min(2))
        .filter(is_last)
        .find_map(|at| of_object(&words[at]))
        .filter(|_| matches!(kind, Kind::Feature | Kind::Fix | Kind::Other))
        .unwrap_or(kind)
}

impl Entry {
    pub fn of(Commit { id, is_merge, time, author, email, message, changes }: Commit, has_lines: bool) -> Self {
        let (subject, body) = message.trim().split_once('\n').unwrap_or((message.trim(), ""));
        let (subject, body) = (subject.trim(), body.trim());
        let found = conventional(subject);
        // `area: Fix it` is a convention too.
        let area = subject.split_once(": ").filter(|(area, _)| area.len() < 40 && !area.contains(' '));
        let (kind, scope, is_breaking, summary_at) = found.unwrap_or_else(|| match (plain_kind(subject), area) {
            (Kind::Other, Some((area, rest))) => (plain_kind(rest), Some(area), false, subject.len() - rest.len()),
            (kind, _) => (kind, None, false, 0),
        });
        let is_footer = |line: &str| line.starts_with("BREAKING CHANGE:") || line.starts_with("BREAKING-CHANGE:");
        Self {
            id,
            date: DateTime::from_timestamp(time, 0).unwrap_or_default(),
            class: if is_merge {
                Class::Merge
            } else if is_bot(&author, &email) {
                Class::Bot
            } else {
                Class::Person
            },
            author,
            kind,
            is_conventional: found.is_some(),
            is_breaking: is_breaking || body.lines().any(is_footer),
            scope: scope.map(str::trim).filter(|scope| !scope.is_empty()).map(String::from),
            subject: subject.into(),
            body: body.into(),
            lines: has_lines.then(|| Lines::of(changes.iter())),
            summary_at,
            changes,
        }
    }

    pub fn summary(&self) -> &str {
        &self.subject[self.summary_at..]
    }

    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_subject_has_a_kind() {
        for (message, read) in [
            ("Feat(api)!: paging", "Feature api true paging"),
            ("fix: a\r\n\r\nBREAKING CHANGE: b", "Fix  true a"),
            ("parser: Fixed a crash", "Fix parser false Fixed a crash"),
            ("Adding search", "Feature  false Adding search"),
            ("Add more tests", "Test  false Add more tests"),
            ("Fix test runner crash", "Fix  false Fix test runner crash"),
            ("Address the review", "Other  false Address the review"),
            ("Revert \"feat: a\"", "Revert  false Revert \"feat: a\""),
            ("🐛 wrong total", "Fix  false 🐛 wrong total"),
            ("", "Other  false "),
        ] {
            let (id, author, email, changes) = Default::default();
            let it = Entry::of(
                Commit { id, is_merge: false, time: 0, author, email, message: message.into(), changes },
                false,
            );
            assert_eq!(
                format!("{:?} {} {} {}", it.kind, it.scope.as_deref().unwrap_or(""), it.is_breaking, it.summary()),
                read
            );
        }
        assert!(
            is_bot("dependabot[bot]", "")
                && is_bot("Release", "ci-bot@example.com")
                && !is_bot("Talbot", "talbot@example.com")
        );
    }
}
