//! Results as text for a terminal.

use serde_json::{Value, json};
use toolyard_app::ui::{count, number};

use crate::advice::critique::Critique;
use crate::advice::pathways::Pathway;
use crate::advice::skill_tree::Branch;
use crate::advice::trends::Trends;
use crate::advice::writing::Writing;
use crate::document::joined;
use crate::jobs::matching::Match;
use crate::tables::{resume, version};

const NO_JOBS: &str = "No job fits. To add postings: toolyard resume import FILE";

/// A heading, and under it those lines that are not empty.
fn block(heading: String, lines: impl IntoIterator<Item = String>) -> String {
    lines.into_iter().filter(|line| !line.is_empty()).fold(heading, |text, line| format!("{text}\n    {line}")) + "\n"
}

fn listed(label: &str, names: &[String]) -> String {
    if names.is_empty() { String::new() } else { format!("{label}: {}", names.join(", ")) }
}

fn or_no_jobs(text: String) -> String {
    if text.is_empty() { NO_JOBS.into() } else { text }
}

pub(super) fn matches(all: &[Match]) -> String {
    let describe = |Match { posting, reasons, gaps, .. }: &Match| {
        let lines = [posting.about()].into_iter().chain(reasons.iter().cloned()).chain([listed("Gaps", gaps)]);
        block(format!("{}  {}", posting.id, posting.title), lines)
    };
    or_no_jobs(all.iter().map(describe).collect())
}

pub(super) fn critique(Critique { score, checks }: &Critique) -> String {
    let failed = checks.iter().filter(|check| !check.findings.is_empty());
    let blocks: String =
        failed.map(|check| block(format!("{}: {}", check.name, check.advice), check.findings.clone())).collect();
    format!("{score} out of 100\n{blocks}")
}

pub(super) fn pathways(all: &[Pathway]) -> String {
    let describe = |it: &Pathway| {
        let pay = it.median_pay.as_ref().map(|pay| format!("Median pay: {} {}", number(pay.yearly), pay.currency));
        let heading = format!(
            "{} ({}, {}% ready, from about {})",
            it.role,
            count(it.openings, "opening"),
            it.readiness,
            it.could_start
        );
        block(heading, [pay.unwrap_or_default(), listed("You have", &it.strengths), listed("To learn", &it.to_learn)])
    };
    or_no_jobs(all.iter().map(describe).collect())
}

pub(super) fn trends(trends: &Trends) -> String {
    let lines = trends.skills.iter().map(|it| {
        let moved = format!("{:>5.1}% to {:>5.1}%  {}", it.earlier_share, it.recent_share, it.trend);
        let moved = if trends.recent.is_empty() { "" } else { &moved };
        format!("{:<28} {:>7}  {moved}{}", it.skill, it.jobs, if it.is_on_resume { "  (yours)" } else { "" })
    });
    let compared =
        listed(&format!("; shares in {} and in", trends.earlier.join(", ")), &trends.recent).replace("in:", "in");
    block(format!("{}, {} fully remote{compared}", count(trends.jobs, "posting"), trends.remote), lines)
}

pub(super) fn skills(branches: &[Branch]) -> String {
    let describe = |branch: &Branch| {
        let lines = branch.skills.iter().map(|leaf| {
            let standing = if leaf.is_on_resume { listed("used at", &leaf.used_at) } else { "to learn".into() };
            joined([&*leaf.name, &standing, &count(leaf.jobs, "posting")], " · ")
        });
        block(branch.field.into(), lines)
    };
    branches.iter().map(describe).collect()
}

pub(super) fn writing(writing: &Writing) -> String {
    writing.parts.iter().map(|part| joined([&*part.heading, &part.text], "\n") + "\n\n").collect()
}

pub(super) fn resumes(all: Vec<resume::Model>) -> Vec<Value> {
    let row = |it: resume::Model| {
        let visibility =
            ["private", "published", "rewritable"][usize::from(it.is_published) + usize::from(it.allows_rewrites)];
        json!({"name": it.name, "version": it.version, "visibility": visibility, "updatedAt": time(it.updated_at)})
    };
    all.into_iter().map(row).collect()
}

pub(super) fn versions(all: Vec<version::Model>) -> Vec<Value> {
    all.into_iter().map(|it| json!({"version": it.number, "createdAt": time(it.created_at), "note": it.note})).collect()
}

fn time(time: chrono::DateTime<chrono::Utc>) -> String {
    time.to_rfc3339_opts(chrono::SecondsFormat::Secs, true)
}

pub(super) fn rows(rows: &[Value]) -> String {
    let cell = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    let lines =
        rows.iter().filter_map(Value::as_object).map(|row| row.values().map(cell).collect::<Vec<_>>().join("  "));
    lines.collect::<Vec<_>>().join("\n")
}
