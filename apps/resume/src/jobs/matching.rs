//! Finds jobs by words and meaning, and orders them again by their titles and the skills that they share.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_search::{Filter, Query};
use toolyard_types::{Context, Result, text};

use super::skills::Skills;
use super::titles::Title;
use super::{Posting, feedback, index};
use crate::Cx;
use crate::advice::career::Career;
use crate::document::{invalid, joined};

pub(crate) const MAX_MATCHES: usize = 1000;
const USUAL_MATCHES: usize = 10;
const CANDIDATES: usize = 200;
const SKILLS_SEARCHED: usize = 20;
/// What a unit of BM25 adds to a cosine. Each pair of weights is for a resume, and for a typed query.
const KEYWORD_WEIGHTS: [f32; 2] = [0.03, 0.08];
const TITLE_WEIGHTS: [f32; 2] = [0.15, 0.05];
/// What was typed matters more than the resume.
const SKILL_WEIGHTS: [f32; 2] = [0.5, 0.1];
/// For each step of seniority past the next one, up or down.
const LEVEL_PENALTY: f32 = 0.06;

#[derive(Clone, Default, Deserialize, JsonSchema, clap::Args)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Wish {
    /// A job title or other words to look for, in place of the resume's own
    #[arg(long)]
    pub query: Option<String>,
    /// Only jobs that are fully remote
    #[arg(long)]
    pub remote: bool,
    /// Only jobs that state at least this much a year, in their own currency
    #[arg(long, value_name = "AMOUNT")]
    pub min_salary: Option<u64>,
    /// How many jobs, up to 1000. The default is 10
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
}

#[derive(Serialize)]
pub(crate) struct Match {
    #[serde(flatten)]
    pub posting: Posting,
    pub score: f32,
    pub reasons: Vec<String>,
    /// Of the job's skills, those that the resume shows and those that it does not.
    pub shared: Vec<String>,
    pub gaps: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct Matches {
    pub matches: Vec<Match>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

pub(crate) fn split_by(skills: &Skills, wanted: &[String]) -> (Vec<String>, Vec<String>) {
    wanted.iter().cloned().partition(|name| skills.has(name))
}

pub(crate) async fn find(cx: &Cx<'_>, resume: &Value, wish: &Wish) -> Result<Matches> {
    let limit = wish.limit.unwrap_or(USUAL_MATCHES);
    if !(1..=MAX_MATCHES).contains(&limit) {
        return Err(invalid(format!("the limit must be from 1 to {MAX_MATCHES}")));
    }
    let (career, skills) = (Career::of(resume), Skills::of_resume(resume).with_implied());
    let typed = wish.query.as_deref().map(str::trim).filter(|query| !query.is_empty());
    let title = Title::of(&text::head(typed.unwrap_or(&career.title), 1000));
    let own_skills = joined(skills.names().take(SKILLS_SEARCHED).filter(|_| typed.is_none()), ", ");
    let words = joined([&*title.searched, &own_skills], ". ");
    if words.is_empty() {
        return Err(invalid("there is nothing to match by: the resume has no title and no skills").hint("give a query"));
    }
    let case = usize::from(typed.is_some());
    let dismissed = feedback::all(cx).await?.into_iter().filter(|row| row.verdict == feedback::DISMISSED);
    let mut filters = vec![Filter::NoneOf(dismissed.map(|row| format!("id:{}", row.job_id)).collect())];
    filters.extend(wish.remote.then(index::only_remote));
    filters.extend(wish.min_salary.map(index::paying_about));
    let (text, blend) = (Some(words), Some(KEYWORD_WEIGHTS[case]));
    let query = Query { text, blend, filters, limit: CANDIDATES.max(limit), ..Query::default() };
    let mut found = index::search(cx, &query).await?;
    // No server is there to catch up in the background.
    if found.shortfall.is_some() && cx.is_at_terminal() {
        index::embed(cx).await?;
        found = index::search(cx, &query).await?;
    }
    let mut matches = Vec::new();
    for (payload, mut score) in found.hits.iter().zip(found.scores) {
        let posting: Posting = serde_json::from_slice(payload).cannot("read the index of jobs")?;
        if wish.min_salary > posting.pay.as_ref().map(|pay| pay.yearly) {
            continue;
        }
        let (theirs, (shared, gaps)) = (Title::of(&posting.title), split_by(&skills, &posting.skills));
        let (likeness, steps) = (title.likeness(&theirs), theirs.level.abs_diff(career.level));
        // The two more keep a job that names one skill from being a perfect fit.
        score += TITLE_WEIGHTS[case] * likeness
            + SKILL_WEIGHTS[case] * shared.len() as f32 / (posting.skills.len() + 2) as f32;
        score -= if typed.is_none() { LEVEL_PENALTY * f32::from(steps.saturating_sub(1)) } else { 0.0 };
        let mut reasons = Vec::new();
        reasons.extend((likeness >= 0.5).then(|| format!("Its title is close to {}", typed.unwrap_or(&career.title))));
        let (count, all) = (shared.len(), posting.skills.len());
        reasons.extend((count > 0).then(|| format!("You have {count} of its {all} skills: {}", shared.join(", "))));
        reasons.extend((typed.is_none() && theirs.level == career.level + 1).then(|| "It is one step up".into()));
        if reasons.is_empty() {
            reasons
                .push(format!("Its text is near to {}", if typed.is_some() { "your query" } else { "your resume's" }));
        }
        matches.push(Match { posting, score, reasons, shared, gaps });
    }
    matches.sort_by(|left, right| right.score.total_cmp(&left.score).then(left.posting.id.cmp(&right.posting.id)));
    matches.truncate(limit);
    Ok(Matches { matches, note: found.shortfall })
}
