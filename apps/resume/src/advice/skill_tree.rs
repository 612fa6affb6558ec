//! A resume's skills by field, with where each was used, and those that its best matches ask for next.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use toolyard_types::{ErrorKind, Result};

use super::career::{months_in, period};
use super::trends;
use crate::Cx;
use crate::document::Loose;
use crate::jobs::by_count;
use crate::jobs::matching::{self, Wish};
use crate::jobs::skills::{self, Skills};

const MATCHES_READ: usize = 30;
const GAPS_SHOWN: usize = 12;
const OTHER: &str = "Other";

#[derive(Serialize)]
pub(crate) struct Branch {
    pub field: &'static str,
    pub skills: Vec<Leaf>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Leaf {
    pub name: String,
    /// If not, it is one to learn.
    pub is_on_resume: bool,
    /// The jobs and projects that mention it, and the months that those cover.
    pub used_at: Vec<String>,
    pub months: i32,
    /// Of the user's postings, those that ask for it.
    pub jobs: usize,
}

pub(crate) async fn of(cx: &Cx<'_>, resume: &Value) -> Result<Vec<Branch>> {
    let (own, (_, demand)) = (Skills::of_resume(resume), trends::demand(cx, None).await?);
    let matches = match matching::find(cx, resume, &Wish { limit: Some(MATCHES_READ), ..Wish::default() }).await {
        Err(error) if error.kind == ErrorKind::InvalidInput => Vec::new(),
        found => found?.matches,
    };
    let gaps = by_count(matches.iter().flat_map(|found| &found.gaps).map(String::as_str));
    let mut uses = std::collections::HashMap::<String, Vec<&Value>>::new();
    for entry in resume.list("work").iter().chain(resume.list("projects")) {
        let mut shown = Skills::default();
        shown.add_entry(entry);
        shown.with_implied().0.into_keys().for_each(|key| uses.entry(key).or_default().push(entry));
    }
    let mut fields = IndexMap::<&str, Vec<Leaf>>::new();
    for name in own.names().chain(gaps.iter().take(GAPS_SHOWN).map(|(name, _)| *name)) {
        let key = skills::key(name);
        let entries = uses.get(&key).map_or(&[][..], Vec::as_slice);
        fields.entry(skills::known(name).map_or(OTHER, |skill| skill.field)).or_default().push(Leaf {
            name: name.into(),
            is_on_resume: own.has(name),
            used_at: entries.iter().map(|entry| entry.text("name").into()).collect(),
            months: months_in(entries.iter().copied().filter_map(period).collect()),
            jobs: demand.get(&key).map_or(0, |(_, jobs)| *jobs),
        });
    }
    fields.sort_by_key(|field, skills| (*field == OTHER, std::cmp::Reverse(skills.len())));
    Ok(fields.into_iter().map(|(field, skills)| Branch { field, skills }).collect())
}
