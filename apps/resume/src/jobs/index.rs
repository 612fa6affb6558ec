//! Each user's search index of jobs. It is a cache on this node's disk, kept level with the database.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use parking_lot::Mutex;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use tokio::task::spawn_blocking;
use toolyard_app::Platform;
use toolyard_search::{Document, Filter, Found, Index, Query};
use toolyard_types::{ContentHash, Context, Result, Silent, text};

use super::{Posting, skills};
use crate::Cx;
use crate::document::{Loose, joined};
use crate::tables::{board, job};

/// Raise it when documents are made differently, so that indexes are made again.
const LAYOUT: &str = "1";
const ROWS_AT_ONCE: u64 = 2000;
const MAX_OPEN: usize = 64;
const POLL: Duration = Duration::from_secs(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(600);
/// The model's time grows with the text, and the start of a description says what the job is.
const DESCRIPTION_BYTES_EMBEDDED: usize = 300;
const SKILLS_EMBEDDED: usize = 15;
pub(crate) const SKILL: &str = "skill:";
pub(crate) const MONTH: &str = "month:";

/// An index, with the stamp that it is level with.
type Level = (Arc<Index>, String);
static OPEN: LazyLock<Mutex<HashMap<PathBuf, Level>>> = LazyLock::new(Mutex::default);

fn document(row: &job::Model) -> Document {
    let (job, posting) = (&*row.content, Posting::of(&row.id, &row.content));
    let skills = joined(posting.skills.iter().take(SKILLS_EMBEDDED).map(String::as_str), ", ");
    let gist = joined([&*skills, &text::head(job.text("description"), DESCRIPTION_BYTES_EMBEDDED)], ". ");
    let prose = [&posting.title, &posting.company, &posting.location, job.text("description")].into_iter();
    let prose = prose.chain(job.texts("responsibilities")).chain(job.texts("qualifications"));
    // With only a title, the skills are in it already.
    let is_bare =
        job.text("description").is_empty() && job.list("skills").is_empty() && job.list("qualifications").is_empty();
    let listed = posting.skills.iter().map(String::as_str).filter(|_| !is_bare);
    let mut labels = vec![format!("id:{}", row.id), format!("remote:{}", posting.remote)];
    labels.extend(posting.date.get(..7).map(|month| format!("{MONTH}{month}")));
    labels.extend(posting.pay.as_ref().map(|pay| pay_label(pay.yearly / PAY_STEP)));
    labels.extend(posting.skills.iter().map(|name| format!("{SKILL}{name}")));
    Document {
        group: row.id.clone(),
        text: joined(prose.chain(listed), "\n"),
        passages: [posting.title.clone()].into_iter().chain((!is_bare).then_some(gist)).collect(),
        labels,
        payload: serde_json::to_vec(&posting).unwrap_or_default(),
        ..Document::default()
    }
}

/// Pay is indexed in steps, so that a least salary applies before the list is cut.
const PAY_STEP: u64 = 5000;
const PAY_STEPS: u64 = 100;

fn pay_label(step: u64) -> String {
    format!("pay:{}", step.min(PAY_STEPS))
}

pub(crate) fn paying_about(least: u64) -> Filter {
    Filter::AnyOf(((least / PAY_STEP).min(PAY_STEPS)..=PAY_STEPS).map(pay_label).collect())
}

pub(crate) fn only_remote() -> Filter {
    Filter::AnyOf(vec!["remote:Full".into()])
}

fn folder_of(platform: &Platform, user: &str) -> PathBuf {
    platform.folder().join(crate::NAME).join(ContentHash::of(user).short())
}

async fn level_with(platform: &Platform, board: &board::Model) -> Result<Arc<Index>> {
    let folder = folder_of(platform, &board.owner_id);
    if let Some((index, _)) = OPEN.lock().get(&folder).filter(|(_, stamp)| *stamp == board.stamp) {
        return Ok(index.clone());
    }
    std::fs::create_dir_all(platform.folder().join(crate::NAME)).cannot("make the index of jobs")?;
    let index = Arc::new(Index::open(&folder, platform.meanings())?);
    let basis = ContentHash::of_parts([LAYOUT, skills::VOCABULARY, &board.epoch]);
    let wanted = format!("{basis} {} {}", board.revision, board.stamp);
    if index.refresh()?.as_ref() != Some(&wanted) {
        catch_up(platform, &index, board, &basis, wanted).await?;
        index.refresh()?;
    }
    let mut open = OPEN.lock();
    if open.len() >= MAX_OPEN {
        open.clear();
    }
    open.insert(folder, (index.clone(), board.stamp.clone()));
    Ok(index)
}

async fn catch_up(
    platform: &Platform,
    index: &Arc<Index>,
    board: &board::Model,
    basis: &ContentHash,
    wanted: String,
) -> Result<()> {
    let waiting = index.clone();
    let mut update = spawn_blocking(move || waiting.update()).await.cannot("index the jobs")??;
    let known = index.refresh()?.unwrap_or_default();
    if known == wanted {
        return Ok(());
    }
    let level = known.strip_prefix(basis.as_str()).and_then(|rest| rest.split_whitespace().next()?.parse::<i64>().ok());
    let level = level.filter(|level| *level < board.revision);
    if level.is_none() {
        update.clear()?;
    }
    let mut last = String::new();
    loop {
        let rows = (job::Entity::find().filter(job::Column::OwnerId.eq(&board.owner_id)))
            .filter(job::Column::Revision.gt(level.unwrap_or(0)))
            .filter(job::Column::Id.gt(&last))
            .order_by_asc(job::Column::Id)
            .limit(ROWS_AT_ONCE);
        let rows = rows.all(platform.store().database()).await.cannot("read the jobs")?;
        let Some(row) = rows.last() else { break };
        last.clone_from(&row.id);
        let add = move || {
            rows.iter().filter(|_| level.is_some()).for_each(|row| update.remove_group(&row.id));
            rows.iter().try_for_each(|row| update.add(&document(row))).map(|()| update)
        };
        update = spawn_blocking(add).await.cannot("index the jobs")??;
    }
    spawn_blocking(move || update.commit(&wanted)).await.cannot("index the jobs")?
}

async fn open(cx: &Cx<'_>) -> Result<Option<Arc<Index>>> {
    match board::Entity::find_by_id(cx.user()).one(cx.database()).await.cannot("read the jobs")? {
        Some(board) => Box::pin(level_with(cx, &board)).await.map(Some),
        None => Ok(None),
    }
}

/// A damaged index is made again.
pub(crate) async fn search(cx: &Cx<'_>, query: &Query) -> Result<Found> {
    let attempt = || async {
        match open(cx).await? {
            Some(index) => index.search(query).await,
            None => Ok(Found::default()),
        }
    };
    if let Ok(found) = attempt().await {
        return Ok(found);
    }
    let folder = folder_of(cx, cx.user());
    OPEN.lock().remove(&folder);
    Index::discard(&folder)?;
    attempt().await
}

/// Gives each job its meaning. Without the model, jobs are still found by their words.
pub(crate) async fn embed(cx: &Cx<'_>) -> Result<()> {
    if let Some(index) = open(cx).await?
        && let Err(error) = index.embed_missing(None, cx.progress).await
    {
        cx.progress.notice(&format!("jobs are matched by keywords alone for now: {error}"));
    }
    Ok(())
}

/// A server's task. Each node has indexes of its own, so all nodes run it.
pub(crate) async fn keep_embedded(platform: &Platform) -> Result<()> {
    let mut done = HashMap::new();
    loop {
        let mut pause = POLL;
        for board in board::Entity::find().all(platform.store().database()).await.cannot("read the jobs")? {
            if done.get(&board.owner_id) != Some(&board.stamp) {
                match level_with(platform, &board).await?.embed_missing(None, &Silent).await {
                    Ok(()) => _ = done.insert(board.owner_id, board.stamp),
                    Err(_) => pause = PAUSE_AFTER_FAILURE,
                }
            }
        }
        tokio::time::sleep(pause).await;
    }
}
