//! A server's work: it publishes when that is due, finishes what is left, and keeps the page's figures fresh.

use std::time::Duration;

use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use toolyard_agent::NewSchedule;
use toolyard_app::Platform;
use toolyard_git::Opener;
use toolyard_store::OWNER_ID;
use toolyard_types::{ContentHash, Json, Result, Silent};

use crate::page::Recent;
use crate::period::Period;
use crate::publish::{self, posts};
use crate::request::Request;
use crate::settings::Settings;

pub(crate) const PUBLISHING: &str = "devlog's next post";
pub(crate) const REFRESHING: &str = "devlog's next refresh";
/// Older periods may have been published by hand since the latest.
const RECENT_POSTS: u64 = 20;
const TICK: Duration = Duration::from_secs(2);
const REFRESH_EVERY: TimeDelta = TimeDelta::hours(1);

/// When a job next runs. Times that were missed while no server ran come to one run.
#[derive(Serialize, Deserialize)]
pub(crate) struct Next {
    /// The settings that it was worked out from.
    terms: ContentHash,
    pub at: DateTime<Utc>,
    pub error: Option<String>,
}

/// `first` and `then` are when it runs under new terms, and after a run that went well.
async fn when_due(
    platform: &Platform,
    (name, terms): (&str, Json),
    [first, then]: [DateTime<Utc>; 2],
    job: impl Future<Output = Result<()>>,
) -> Result<()> {
    let (store, terms) = (platform.store(), ContentHash::of(terms.as_str()));
    let next = async || {
        Ok::<_, toolyard_types::Error>(
            store.note::<Next>(name).await?.filter(|next| next.terms == terms).map(|it| it.at),
        )
    };
    match next().await? {
        None => return store.put_note(name, &Next { terms: terms.clone(), at: first, error: None }).await,
        Some(at) if at > Utc::now() => return Ok(()),
        Some(_) => {}
    }
    let run = async {
        // Another server may have run it just now.
        if next().await?.is_some_and(|at| at > Utc::now()) {
            return Ok(());
        }
        let error = job.await.err().map(|error| error.in_full());
        error.iter().for_each(|error| tracing::warn!("devlog: {}", error.escape_debug()));
        let at = if error.is_some() { then.min(Utc::now() + publish::RETRY_AFTER) } else { then };
        store.put_note(name, &Next { terms: terms.clone(), at, error }).await
    };
    platform.alone(name, run).await.map(drop)
}

/// It starts where the last post ended, so a run that comes late loses no day, and the next repeats none.
async fn next_period(platform: &Platform, settings: &Settings) -> Result<Option<Period>> {
    let usual = Period::parse(None, Some(publish::LAST_DAY), settings.days)?;
    let last = posts::newest(platform, RECENT_POSTS).await?.iter().map(|post| post.words.period.until).max();
    let since = last.map_or(usual.since, |end| end + TimeDelta::seconds(1));
    Ok((since < usual.until).then_some(Period { since, ..usual }))
}

pub(crate) async fn keep(platform: &Platform) -> Result<()> {
    let (settings, opener) = (Settings::of(platform)?, Opener::of_owner(platform, crate::NAME, OWNER_ID));
    let schedule = settings.when.clone().map(|when| NewSchedule {
        when,
        time_zone: settings.time_zone.clone(),
        message: String::new(),
    });
    loop {
        let now = Utc::now();
        if !settings.repositories.is_empty() {
            let terms = Json::of(&(&settings.repositories, &settings.authors));
            when_due(platform, (REFRESHING, terms), [now, now + REFRESH_EVERY], Recent::refresh(&opener, &settings))
                .await?;
        }
        if let Some(schedule) = &schedule {
            let draft = async {
                let Some(period) = next_period(platform, &settings).await? else { return Ok(()) };
                let request = Request::of(&settings, period);
                publish::draft(&opener, &settings, request, &Silent).await.map(drop)
            };
            when_due(platform, (PUBLISHING, Json::of(schedule)), [schedule.next_after(now)?; 2], draft).await?;
        }
        for id in posts::due(platform, Utc::now()).await? {
            match publish::advance(platform, &settings, &id).await {
                Err(error) if error.kind != toolyard_types::ErrorKind::Conflict => {
                    tracing::warn!("devlog could not publish {id}: {}", error.in_full().escape_debug());
                }
                _ => {}
            }
        }
        tokio::time::sleep(TICK).await;
    }
}
