//! A user's pages that are about no one resume.

use askama::Template;
use serde_json::Value;
use toolyard_app::{Html, Page, ui};
use toolyard_store::Window;
use toolyard_types::Result;

use super::{not_found, shown};
use crate::advice::trends::{self, Trends};
use crate::document::Loose;
use crate::jobs::skills::Skills;
use crate::jobs::{Posting, board};
use crate::subject::Subject;
use crate::tables::{resume, rewrite};
use crate::{Cx, library, tailor};

const MONTHS_CHARTED: usize = 24;

pub(super) async fn page(cx: &Cx<'_>, path: &[&str], window: Window) -> Result<Page> {
    match path {
        [] => {
            #[derive(Template)]
            #[template(path = "home.html")]
            struct Home {
                user: String,
                resumes: Vec<resume::Model>,
            }
            Ok(shown("Resumes", &Home { user: cx.name_of(cx.user()).await?, resumes: library::list(cx).await? }, false))
        }
        ["gallery"] => {
            #[derive(Template)]
            #[template(path = "gallery.html")]
            struct Gallery {
                rewrites: Vec<rewrite::Model>,
            }
            let (rewrites, has_more) = window.cut(tailor::gallery(cx, window.ahead()).await?);
            Ok(shown("Before and after", &Gallery { rewrites }, has_more))
        }
        ["trends"] => {
            #[derive(Template)]
            #[template(path = "trends.html")]
            struct Demand {
                trends: Trends,
                chart: Html,
            }
            let trends =
                trends::of(cx, &Skills::of_resume(&Subject::default().read_if_any(cx).await?).with_implied()).await?;
            let months = trends.months.iter().skip(trends.months.len().saturating_sub(MONTHS_CHARTED));
            let bar = |(month, it): (&String, &trends::Month)| ui::Bar {
                label: month.clone(),
                value: it.jobs as f64,
                part: it.remote as f64,
            };
            let chart = ui::chart("Postings by month", ["All", "Remote"], "", months.map(bar).collect(), |count| {
                ui::number(count as u64)
            });
            Ok(shown("Demand", &Demand { trends, chart }, false))
        }
        ["jobs", id] => {
            #[derive(Template)]
            #[template(path = "job.html")]
            struct Job {
                posting: Posting,
                job: Value,
                url: String,
            }
            let job = board::find(cx, id).await?;
            let urls = [job.text("url"), job["meta"].text("canonical")].map(crate::render::outline::link);
            let (posting, url) =
                (Posting::of(id, &job), urls.into_iter().find(|url| !url.is_empty()).unwrap_or_default());
            Ok(shown(&posting.title.clone(), &Job { posting, job, url }, false))
        }
        _ => Err(not_found()),
    }
}
