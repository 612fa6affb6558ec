//! What a screening program, or a reader in a hurry, would hold against a resume. It needs no model.

use serde::Serialize;
use serde_json::Value;
use toolyard_types::text;

use super::career::{Career, spelt};
use crate::document::{Loose, first_day, joined, schema};
use crate::jobs::Posting;
use crate::jobs::matching::split_by;
use crate::jobs::skills::Skills;

const WEAK_OPENINGS: [&str; 7] =
    ["responsible for", "worked on", "helped", "assisted", "duties included", "participated in", "involved in"];
const LONGEST_HIGHLIGHT_WORDS: usize = 45;
const LONGEST_SUMMARY_WORDS: usize = 120;
const FEWEST_SKILLS: usize = 5;
const LONGEST_BREAK_MONTHS: i32 = 12;
const MAX_FINDINGS: usize = 10;

#[derive(Serialize)]
pub(crate) struct Critique {
    /// Out of 100: the weights of the checks, each less the share of its subjects that fail it.
    pub score: u32,
    pub checks: Vec<Check>,
}

#[derive(Serialize)]
pub(crate) struct Check {
    pub name: &'static str,
    pub advice: &'static str,
    /// With none, it passed.
    pub findings: Vec<String>,
    #[serde(skip)]
    weight: f64,
    #[serde(skip)]
    failed_share: f64,
}

fn check(
    name: &'static str,
    advice: &'static str,
    weight: u8,
    subjects: usize,
    findings: impl IntoIterator<Item = String>,
) -> Check {
    let findings: Vec<String> = findings.into_iter().collect();
    let failed_share = (findings.len() as f64 / subjects.max(1) as f64).min(1.0);
    let findings = findings.iter().take(MAX_FINDINGS).map(|finding| text::head(finding, 200)).collect();
    // With nothing to judge, a check earns nothing.
    Check {
        name,
        advice,
        findings,
        weight: weight.into(),
        failed_share: if subjects == 0 { 1.0 } else { failed_share },
    }
}

pub(crate) fn of(resume: &Value, job: Option<&Value>) -> Critique {
    let (basics, work, skills) = (&resume["basics"], resume.list("work"), Skills::of_resume(resume));
    let highlights: Vec<&str> = work.iter().flat_map(|job| job.texts("highlights")).collect();
    let named = |job: &Value| joined([job.text("position"), job.text("name")], ", ");
    let words = |text: &str| text.split_whitespace().count();
    let contact = ["name", "label", "email", "phone"].into_iter().filter(|key| basics.text(key).is_empty());
    let summary = match words(basics.text("summary")) {
        0 => Some("There is none".into()),
        count => (count > LONGEST_SUMMARY_WORDS).then(|| format!("It has {count} words")),
    };
    let incomplete = work.iter().filter_map(|job| {
        let missing =
            joined(["name", "position", "startDate"].into_iter().filter(|key| job.text(key).is_empty()), ", ");
        let (start, end) = (job.text("startDate"), job.text("endDate"));
        match missing.is_empty() {
            true => (first_day(end).is_some() && end < start && !start.starts_with(end))
                .then(|| format!("{} ends before it starts", named(job))),
            false => Some(format!("{} has no {missing}", named(job))),
        }
    });
    let no_work = || work.is_empty().then(|| "There is no work history".to_owned());
    let bare = work.iter().filter(|job| job.texts("highlights").next().is_none()).map(named);
    let unmeasured = work
        .iter()
        .filter(|job| !job.texts("highlights").any(|it| it.contains(|it: char| it.is_ascii_digit())))
        .map(named);
    let is_weak = |it: &&&str| {
        words(it) > LONGEST_HIGHLIGHT_WORDS || WEAK_OPENINGS.iter().any(|weak| it.to_lowercase().starts_with(weak))
    };
    let weak = highlights
        .iter()
        .filter(is_weak)
        .map(ToString::to_string)
        .chain(highlights.is_empty().then(|| "There are no highlights".into()));
    let mut reached = None;
    let breaks = Career::of(resume).periods.into_iter().filter_map(|(start, end)| {
        let before = reached.replace(end.max(reached.unwrap_or(end)))?;
        (start - before > LONGEST_BREAK_MONTHS).then(|| format!("From {} to {}", spelt(before), spelt(start)))
    });
    let few = (skills.0.len() < FEWEST_SKILLS).then(|| format!("Only {} were found", skills.0.len()));
    let mut checks = vec![
        check("Valid", "Mend these, or programs may refuse the file.", 10, 1, schema::RESUME.faults(resume)),
        check(
            "Contact",
            "Say who you are and how to reach you.",
            15,
            4,
            contact.map(|key| format!("basics.{key} is missing")),
        ),
        check("Summary", "Say in a few lines what you do best.", 10, 1, summary),
        check(
            "Work history",
            "Give each job an employer, a title and dates.",
            15,
            work.len(),
            incomplete.chain(no_work()),
        ),
        check("Highlights", "List what you achieved in each job.", 10, work.len(), bare.chain(no_work())),
        check("Figures", "Give each job a result with a number.", 15, work.len(), unmeasured.chain(no_work())),
        check("Wording", "Start with what you did, and keep it short.", 10, highlights.len(), weak),
        check("Skills", "Name the tools and methods that you know.", 10, 1, few),
        check("Breaks", "Account for a break of over a year.", 5, work.len(), breaks.chain(no_work())),
    ];
    if let Some(wanted) = job.map(|job| Posting::of("", job).skills).filter(|wanted| !wanted.is_empty()) {
        let (_, gaps) = split_by(&skills.with_implied(), &wanted);
        checks.push(check("The job's skills", "Name those of these that you really have.", 50, wanted.len(), gaps));
    }
    let earned: f64 = checks.iter().map(|check| check.weight * (1.0 - check.failed_share)).sum();
    Critique { score: (100.0 * earned / checks.iter().map(|check| check.weight).sum::<f64>()).round() as u32, checks }
}
