//! Activity across all the repositories in the settings, and the posts.

use askama::Template;
use chrono::{DateTime, Local, Utc};
use serde::{Deserialize, Serialize};
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_git::Opener;
use toolyard_types::{ErrorKind, Result, Scope, Silent, text};

use crate::digest::Totals;
use crate::entry::Kind;
use crate::period::Period;
use crate::publish::posts::{self, Post};
use crate::request::Request;
use crate::schedule::{Next, PUBLISHING, REFRESHING};
use crate::settings::Settings;

const NOTE: &str = "devlog's recent activity";
const DAYS: u16 = 30;
const LATEST: usize = 20;
const POSTS: u64 = 12;

/// Kept in the database, since a server that is asked for the page may not have the repositories.
#[derive(Serialize, Deserialize)]
pub(crate) struct Recent {
    period: Period,
    totals: Totals,
    repositories: Vec<(String, Option<String>, Totals)>,
    latest: Vec<Latest>,
}

#[derive(Serialize, Deserialize)]
struct Latest {
    date: DateTime<Utc>,
    repository: String,
    subject: String,
    author: String,
    url: Option<String>,
}

impl Recent {
    pub async fn refresh(opener: &Opener<'_>, settings: &Settings) -> Result<()> {
        let period = Period::parse(None, Some("today"), DAYS)?;
        let digest = Request::of(settings, period).digest(opener, &Silent).await?;
        let mut latest = Vec::new();
        for activity in &digest.repositories {
            latest.extend(activity.by_people().take(LATEST).map(|entry| Latest {
                date: entry.date,
                repository: activity.name.clone(),
                subject: text::head(&entry.subject, 200),
                author: text::head(&entry.author, 100),
                url: activity.url_of(entry),
            }));
        }
        latest.sort_by_key(|commit| std::cmp::Reverse(commit.date));
        latest.truncate(LATEST);
        let repositories = digest.repositories.into_iter().map(|it| (it.name, it.url, it.totals)).collect();
        opener.platform.store().put_note(NOTE, &Self { period, totals: digest.totals, repositories, latest }).await
    }

    fn chart(&self) -> Html {
        let bar = |day: chrono::NaiveDate| {
            let (all, by_people) = self.totals.days.get(&day).copied().unwrap_or_default();
            ui::Bar { label: day.format("%-d %b").to_string(), value: all as f64, part: (all - by_people) as f64 }
        };
        let bars =
            self.period.since.with_timezone(&Local).date_naive().iter_days().take(DAYS.into()).map(bar).collect();
        ui::chart("Commits each day", ["All", "Bots and merges"], "", bars, |count| ui::number(count as u64))
    }
}

pub(crate) async fn show(platform: &Platform, Visit { caller, path, .. }: Visit<'_>) -> Result<Page> {
    if caller.user.is_empty() {
        return Err(ErrorKind::Unauthenticated.error("sign in first"));
    }
    // It has the owner's private repositories.
    caller.need(Scope::Admin)?;
    if !path.is_empty() {
        return one(platform, path).await;
    }
    #[derive(Template)]
    #[template(path = "activity.html")]
    struct Shown {
        recent: Option<Recent>,
        is_set_up: bool,
        next: Option<DateTime<Utc>>,
        errors: Vec<String>,
        posts: Vec<Post>,
    }
    let (store, settings) = (platform.store(), Settings::of(platform)?);
    let is_set_up = !settings.repositories.is_empty();
    let publishing = store.note::<Next>(PUBLISHING).await?.filter(|_| settings.when.is_some());
    let (next, refreshing) = (publishing.as_ref().map(|next| next.at), store.note::<Next>(REFRESHING).await?);
    let errors = [publishing, refreshing.filter(|_| is_set_up)].into_iter().filter_map(|next| next?.error).collect();
    let (recent, posts) = (store.note(NOTE).await?.filter(|_| is_set_up), posts::newest(platform, POSTS).await?);
    Ok(Page::Shown {
        title: "Devlog".into(),
        body: Html::of(&Shown { recent, is_set_up, next, errors, posts }),
        has_more: false,
    })
}

async fn one(platform: &Platform, path: &str) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "post.html")]
    struct Shown<'a> {
        post: &'a Post,
    }
    let found = posts::find(platform, path.trim_end_matches(".png")).await?;
    let post = found.ok_or_else(|| ErrorKind::NotFound.error("there is no such post"))?;
    Ok(match path.ends_with(".png") {
        true => Page::File { media_type: "image/png", content: post.words.preview.png()? },
        false => Page::Shown {
            title: post.words.preview.title.clone(),
            body: Html::of(&Shown { post: &post }),
            has_more: false,
        },
    })
}
