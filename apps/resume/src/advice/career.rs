//! A career in time. Months are counted from the year 0.

use chrono::{Datelike, NaiveDate, Utc};
use serde_json::Value;

use crate::document::{Loose, first_day};
use crate::jobs::titles::{Title, role};

/// The months that people stay in a role, for a career too short to show its own pace, and the bounds of that pace.
const USUAL_STAY: i32 = 30;
const STAYS: (i32, i32) = (18, 60);

pub(crate) struct Career {
    pub title: String,
    pub level: u8,
    /// Of each job that has dates, the earliest first.
    pub periods: Vec<(i32, i32)>,
}

fn month_of(day: NaiveDate) -> i32 {
    day.year() * 12 + day.month0().cast_signed()
}

pub(crate) fn this_month() -> i32 {
    month_of(Utc::now().date_naive())
}

pub(crate) fn spelt(month: i32) -> String {
    format!("{}-{:02}", month / 12, month % 12 + 1)
}

/// Its first month, and the one after its last. A year alone ends in its middle, which is wrong by the least.
pub(crate) fn period(entry: &Value) -> Option<(i32, i32)> {
    let (start, end) = (month_of(first_day(entry.text("startDate"))?), entry.text("endDate"));
    let end = first_day(end).map_or(this_month(), |day| month_of(day) + if end.len() == 4 { 6 } else { 1 });
    Some((start, end.max(start + 1)))
}

/// The months that any of them covers.
pub(crate) fn months_in(mut periods: Vec<(i32, i32)>) -> i32 {
    periods.sort_unstable();
    periods
        .iter()
        .fold((0, 0), |(sum, reached), (start, end)| (sum + (end - reached.max(*start)).max(0), reached.max(*end)))
        .0
}

impl Career {
    pub fn of(resume: &Value) -> Self {
        let jobs = resume.list("work").iter().rev().filter(|job| !job.text("position").is_empty());
        let latest =
            jobs.max_by_key(|job| period(job).map(|(start, end)| (end, start))).map_or("", |job| job.text("position"));
        let label = role(resume["basics"].text("label"));
        let title = toolyard_types::text::head(if label.is_empty() { latest } else { label }, 200);
        let mut periods: Vec<_> = resume.list("work").iter().filter_map(period).collect();
        periods.sort_unstable();
        // An intern who has since graduated is looking for a first job, not for another internship.
        Self { level: Title::of(if latest.is_empty() { &title } else { latest }).level.max(1), title, periods }
    }

    /// The months that this person has stayed in a role.
    pub fn pace(&self) -> i32 {
        match self.periods.len() {
            0 | 1 => USUAL_STAY,
            count => (months_in(self.periods.clone()) / count as i32).clamp(STAYS.0, STAYS.1),
        }
    }

    /// When the next move would come at that pace, if it is not already due.
    pub fn next_move(&self) -> i32 {
        let current = self.periods.last().filter(|(_, end)| *end >= this_month());
        current.map_or(0, |(start, _)| start + self.pace()).max(this_month() + 3)
    }
}
