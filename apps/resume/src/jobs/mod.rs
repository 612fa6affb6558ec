//! Each user's job postings, and how a resume fits them.

pub(crate) mod board;
pub(crate) mod feedback;
pub(crate) mod graph;
pub(crate) mod index;
pub(crate) mod matching;
pub(crate) mod reading;
pub(crate) mod salary;
pub(crate) mod skills;
pub(crate) mod titles;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::text;

use crate::document::{Loose, joined};

const MAX_SKILLS: usize = 40;

/// What a list shows of a job. The whole is in the database.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Posting {
    pub id: String,
    /// The id that the posting came with.
    pub reference: String,
    pub title: String,
    pub company: String,
    pub location: String,
    pub remote: String,
    pub date: String,
    pub salary: String,
    pub pay: Option<salary::Pay>,
    pub skills: Vec<String>,
}

impl Posting {
    pub fn of(id: &str, job: &Value) -> Self {
        let short = |key| text::head(job.text(key), 300);
        let place = joined(["city", "region", "countryCode"].map(|key| job["location"].text(key)), ", ");
        Self {
            id: id.into(),
            reference: short("id"),
            title: short("title"),
            company: short("company"),
            location: text::head(&place, 300),
            remote: short("remote"),
            date: short("date"),
            salary: short("salary"),
            pay: salary::pay(&short("salary")),
            skills: skills::Skills::of_job(job).0.into_values().take(MAX_SKILLS).collect(),
        }
    }

    pub fn about(&self) -> String {
        let remote = [("Full", "Remote"), ("Hybrid", "Hybrid")].into_iter().find(|(kind, _)| *kind == self.remote);
        joined([&*self.company, &self.location, remote.map_or("", |it| it.1), &self.salary], " · ")
    }
}

/// The commonest first. Equals keep their order.
pub(crate) fn by_count<'a>(names: impl Iterator<Item = &'a str>) -> Vec<(&'a str, usize)> {
    let mut counts = indexmap::IndexMap::new();
    names.for_each(|name| *counts.entry(name).or_insert(0) += 1);
    counts.sorted_by(|_, left: &usize, _, right| right.cmp(left)).collect()
}
