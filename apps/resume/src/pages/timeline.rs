//! A career as bars on one axis of time, with the roles that could come next.

use askama::Template;
use serde_json::Value;
use toolyard_app::ui;

use crate::advice::career::{Career, months_in, period, spelt, this_month};
use crate::advice::pathways::Pathway;
use crate::document::{Loose, joined};

const PROJECTED: usize = 3;
const MOST_TICKS: usize = 6;

struct Span {
    /// Its class, which is a section or `projected`.
    kind: &'static str,
    title: String,
    about: String,
    start: i32,
    end: i32,
}

#[derive(Template)]
#[template(path = "timeline.html")]
pub(super) struct Timeline {
    spans: Vec<Span>,
    /// Years.
    ticks: Vec<i32>,
    first: i32,
    last: i32,
    worked: i32,
    pace: i32,
}

impl Timeline {
    pub fn of(resume: &Value, pathways: &[Pathway]) -> Self {
        let (career, mut spans) = (Career::of(resume), Vec::new());
        for kind in ["work", "education", "volunteer", "projects"] {
            for (entry, (start, end)) in resume.list(kind).iter().filter_map(|entry| Some((entry, period(entry)?))) {
                let title = joined(
                    ["position", "studyType", "area", "name", "organization", "institution"].map(|key| entry.text(key)),
                    ", ",
                );
                let until = Some(entry.text("endDate")).filter(|end| !end.is_empty()).unwrap_or("now");
                spans.push(Span { kind, title, about: format!("{} to {until}", entry.text("startDate")), start, end });
            }
        }
        spans.sort_by_key(|span| span.start);
        spans.extend(pathways.iter().take(PROJECTED).map(|path| {
            let pay = path.median_pay.as_ref().map(|pay| format!("about {} {}", ui::number(pay.yearly), pay.currency));
            let about = joined([&*format!("Projected from {}", spelt(path.start)), &pay.unwrap_or_default()], ", ");
            Span {
                kind: "projected",
                title: path.role.clone(),
                about,
                start: path.start,
                end: path.start + career.pace(),
            }
        }));
        let first = spans.iter().map(|span| span.start).chain([this_month()]).min().unwrap_or(0) / 12 * 12;
        let last = spans.iter().map(|span| span.end).fold(this_month(), i32::max) / 12 * 12 + 12;
        let years = first / 12..last / 12;
        let ticks = years.clone().step_by(years.len().div_ceil(MOST_TICKS)).collect();
        Self { spans, ticks, first, last, pace: career.pace(), worked: months_in(career.periods) }
    }

    fn percent(&self, month: i32) -> String {
        self.length(month - self.first)
    }

    fn length(&self, months: i32) -> String {
        format!("{:.2}%", 100.0 * f64::from(months) / f64::from(self.last - self.first))
    }
}
