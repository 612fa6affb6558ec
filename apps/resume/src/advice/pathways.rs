//! The roles that a resume could move to, drawn from the postings that fit it.

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;
use toolyard_types::Result;

use super::career::{Career, spelt};
use crate::Cx;
use crate::jobs::by_count;
use crate::jobs::matching::{self, Match, Wish};
use crate::jobs::salary::{Pay, Scale};
use crate::jobs::titles::{Title, role};

const POSTINGS_READ: usize = 300;
const MAX_PATHWAYS: usize = 8;
const SKILLS_SHOWN: usize = 6;
/// The share of a role's skills that makes it a path and not a new start.
const LEAST_READINESS: f32 = 0.15;
const UPWARD_BONUS: f32 = 0.1;
const DEMAND_BONUS: f32 = 0.05;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pathway {
    pub role: String,
    /// Of seniority. 0 is a move sideways.
    pub steps_up: u8,
    pub openings: usize,
    /// The percentage of the skills that its postings ask for that the resume shows.
    pub readiness: u32,
    pub median_pay: Option<Pay>,
    pub strengths: Vec<String>,
    /// The most asked for first.
    pub to_learn: Vec<String>,
    /// An estimate, at the pace of this career so far.
    pub could_start: String,
    pub jobs: Vec<String>,
    #[serde(skip)]
    pub start: i32,
}

pub(crate) async fn of(cx: &Cx<'_>, resume: &Value) -> Result<Vec<Pathway>> {
    let found = matching::find(cx, resume, &Wish { limit: Some(POSTINGS_READ), ..Wish::default() }).await?.matches;
    let (career, mut roles) = (Career::of(resume), IndexMap::<String, Vec<&Match>>::new());
    let key =
        |title: &str| crate::sheet::bare(&toolyard_search::words_of(&role(title).replace("Sr", "Senior")).concat());
    // A posting for `Multiple Roles` names none.
    let names_a_role = |it: &&Match| {
        !["multiple", "various", "roles"].iter().any(|word| role(&it.posting.title).to_lowercase().contains(word))
    };
    found.iter().filter(names_a_role).for_each(|it| roles.entry(key(&it.posting.title)).or_default().push(it));
    let pathway = |(own_key, jobs): (&String, &Vec<&Match>)| {
        let name = role(&jobs[0].posting.title);
        let steps_up = Title::of(name).level.checked_sub(career.level).filter(|steps| *steps <= 2)?;
        let total = |of: fn(&Match) -> &[String]| jobs.iter().map(|job| of(job).len()).sum::<usize>() as f32;
        let readiness = total(|job| &job.shared) / total(|job| &job.posting.skills).max(1.0);
        if readiness < LEAST_READINESS || (steps_up == 0 && *own_key == key(&career.title)) || name.is_empty() {
            return None;
        }
        let commonest = |of: fn(&Match) -> &[String]| {
            let counted = by_count(jobs.iter().flat_map(|job| of(job)).map(String::as_str));
            counted.into_iter().take(SKILLS_SHOWN).map(|(name, _)| name.to_owned()).collect()
        };
        let scale = Scale::of(jobs.iter().filter_map(|job| job.posting.pay.as_ref()));
        let start = career.next_move() + career.pace() * i32::from(steps_up.saturating_sub(1));
        let pathway = Pathway {
            role: name.into(),
            steps_up,
            openings: jobs.len(),
            readiness: (readiness * 100.0).round() as u32,
            median_pay: scale.percentile(50).map(|yearly| Pay { yearly, currency: scale.currency }),
            strengths: commonest(|job| &job.shared),
            to_learn: commonest(|job| &job.gaps),
            could_start: spelt(start),
            jobs: jobs.iter().take(5).map(|job| job.posting.id.clone()).collect(),
            start,
        };
        let bonus = DEMAND_BONUS * (jobs.len() as f32).ln() + if steps_up > 0 { UPWARD_BONUS } else { 0.0 };
        Some((jobs[0].score + bonus, pathway))
    };
    let mut all: Vec<_> = roles.iter().filter_map(pathway).collect();
    all.sort_by(|left, right| right.0.total_cmp(&left.0));
    Ok(all.into_iter().take(MAX_PATHWAYS).map(|(_, pathway)| pathway).collect())
}
