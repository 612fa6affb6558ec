//! What a run finds. Its names are Symploke's where Symploke has them.

use std::collections::{BTreeMap, BTreeSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

use crate::clones::Kind;

/// The last run of a group, with what the next needs in order to say why a score moved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Kept {
    pub report: Report,
    /// By repository.
    pub terms: BTreeMap<String, BTreeMap<Thread, BTreeSet<String>>>,
    /// Of the weaves that have come to nothing, by their ids.
    pub lapsed: BTreeMap<String, Vec<Move>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub group: String,
    pub completed_at: DateTime<Utc>,
    pub repositories: Vec<Sized>,
    /// In each of these lists, the best comes first.
    pub weaves: Vec<Weave>,
    pub gains: Vec<Gain>,
    pub modules: Vec<Module>,
    /// It is more than there are in `matches` if that list was cut.
    pub match_count: usize,
    pub matches: Vec<Match>,
    /// By a model.
    pub narratives: Vec<Narrative>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Sized {
    pub name: String,
    pub origin: String,
    pub files: usize,
    pub lines: u64,
    pub functions: usize,
}

/// What a weave is made of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Thread {
    #[default]
    #[serde(rename = "shared_module")]
    Code,
    #[serde(rename = "dependency_profile")]
    Dependencies,
    #[serde(rename = "glossary_alignment")]
    Glossary,
    #[serde(rename = "philosophical_alignment")]
    Philosophy,
}

impl Thread {
    pub const ALL: [Self; 4] = [Self::Code, Self::Dependencies, Self::Glossary, Self::Philosophy];

    pub fn title(self) -> &'static str {
        ["Code", "Dependencies", "Glossary", "Philosophy"][self as usize]
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Weave {
    pub id: String,
    #[serde(rename = "type")]
    pub thread: Thread,
    /// A, which is before B by name.
    pub source: String,
    pub target: String,
    /// From 0 to 1.
    pub score: f64,
    pub description: String,
    pub evidence: Vec<String>,
    pub common_terms: Vec<String>,
    pub unique_to_a: Vec<String>,
    pub unique_to_b: Vec<String>,
    pub synergies: Vec<String>,
    pub tensions: Vec<String>,
    /// The newest first.
    pub history: Vec<Move>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Move {
    pub at: DateTime<Utc>,
    pub score: f64,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Place {
    pub repository: String,
    pub file: String,
    pub name: String,
    pub start_line: u32,
    pub end_line: u32,
}

impl std::fmt::Display for Place {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}/{}:{}-{}", self.repository, self.file, self.start_line, self.end_line)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Match {
    pub id: String,
    pub kind: Kind,
    pub similarity: f64,
    pub source: Place,
    pub target: Place,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Module {
    pub name: String,
    pub lines_saved: u32,
    pub effort: String,
    pub repositories: Vec<String>,
    /// The copies of each function. The first is the longest.
    pub functions: Vec<Vec<Place>>,
}

/// What two repositories would save by sharing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Gain {
    pub source: String,
    pub target: String,
    /// Their share of all the lines that the group could save.
    pub score: f64,
    pub lines_saved: u32,
    pub modules: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Narrative {
    pub source: String,
    pub target: String,
    pub narrative: String,
}

/// Two repositories, with all their weaves.
pub(crate) struct Bond<'a> {
    pub source: &'a str,
    pub target: &'a str,
    pub weaves: Vec<&'a Weave>,
}

impl Bond<'_> {
    pub fn score_of(&self, thread: Thread) -> f64 {
        self.weaves.iter().find(|weave| weave.thread == thread).map_or(0.0, |weave| weave.score)
    }

    pub fn score(&self) -> f64 {
        self.weaves.iter().map(|weave| weave.score).sum::<f64>() / Thread::ALL.len() as f64
    }
}

impl Report {
    /// The closest first.
    pub fn bonds(&self) -> Vec<Bond<'_>> {
        let mut pairs = BTreeMap::<(&str, &str), Vec<&Weave>>::new();
        self.weaves.iter().for_each(|weave| pairs.entry((&weave.source, &weave.target)).or_default().push(weave));
        let mut all: Vec<_> =
            pairs.into_iter().map(|((source, target), weaves)| Bond { source, target, weaves }).collect();
        all.sort_by(|left, right| right.score().total_cmp(&left.score()));
        all
    }
}

/// To three places, but never rounded down to nothing.
pub(crate) fn rounded(score: impl Into<f64>) -> f64 {
    let score = score.into();
    if score > 0.0 { (score * 1000.0).round().max(1.0) / 1000.0 } else { 0.0 }
}

pub(crate) fn percent(score: impl std::borrow::Borrow<f64>) -> String {
    match *score.borrow() * 100.0 {
        share if share > 0.0 && share < 1.0 => "<1%".into(),
        share => format!("{share:.0}%"),
    }
}
