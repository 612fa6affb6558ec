//! A post's words are fixed before anything is sent, so that each step can be tried again and say the same.

use chrono::{DateTime, Utc};
use sea_orm::sea_query::OnConflict;
use sea_orm::{ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect};
use serde::{Deserialize, Serialize};
use toolyard_app::{Card, Platform};
use toolyard_store::Packed;
use toolyard_store::apps::{Migration, table};
use toolyard_types::{Context, Result};

pub(crate) use self::post::Model as Post;
use self::post::{Column, Entity};
use crate::checking::Report;
use crate::digest::Digest;
use crate::markdown;
use crate::period::Period;
use crate::prose::Prose;

toolyard_store::table! {
    post = "devlog_posts" {
        /// Its first and last days.
        #[sea_orm(primary_key, auto_increment = false)]
        pub id: String,
        pub words: Packed<Words>,
        pub state: Packed<State>,
        /// When a server next works on it. With none, it is finished.
        pub due_at: Option<DateTimeUtc>,
        pub created_at: DateTimeUtc,
    }
}

pub(crate) fn migrations() -> Vec<Migration> {
    vec![Migration {
        tables: vec![table("devlog_posts", "*id words state due_at?:time created_at:time")],
        indexes: Vec::new(),
    }]
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Words {
    pub period: Period,
    pub preview: Preview,
    pub markdown: String,
    /// Of a model's post.
    pub report: Option<Report>,
    /// The issue, and then its comments.
    pub issue: Vec<String>,
    pub thread: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Preview {
    pub title: String,
    pub dates: String,
    pub headline: String,
    pub description: String,
}

impl Preview {
    pub fn of(digest: &Digest, prose: Option<&Prose>) -> Self {
        let names: Vec<&str> = digest.active().take(3).map(|activity| &*activity.name).collect();
        let usual = || format!("{}{}", names.join(", "), if digest.active().count() > 3 { " and more" } else { "" });
        Self {
            title: prose.map_or_else(|| markdown::title(digest), |prose| prose.title.clone()),
            dates: digest.period.dates(),
            headline: markdown::headline(digest),
            description: prose.map_or_else(usual, |prose| prose.title.clone()),
        }
    }

    pub fn png(&self) -> Result<Vec<u8>> {
        Card { above: &self.dates, title: "Devlog", description: &self.description, below: &self.headline }.png()
    }
}

/// How far it has got. Each URL is there once its step is done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct State {
    pub issue: Option<String>,
    pub pull_request: Option<String>,
    /// The pull request's number and last commit, until it is merged.
    pub to_merge: Option<(i64, String)>,
    pub is_merged: bool,
    /// The blog's address.
    pub site: Option<String>,
    /// The id of the request that the thread waits on.
    pub approval: Option<String>,
    pub thread: Option<String>,
    pub is_thread_refused: bool,
    pub error: Option<String>,
}

impl Words {
    /// The post without its title.
    pub fn body(&self) -> &str {
        self.markdown.split_once("\n\n").map_or("", |(_, body)| body)
    }
}

impl State {
    pub fn lines(&self) -> Vec<String> {
        let lines = [
            self.issue.as_ref().map(|url| format!("Issue: {url}")),
            self.pull_request
                .as_ref()
                .map(|url| format!("Pull request: {url}{}", if self.is_merged { " (merged)" } else { "" })),
            self.thread.as_ref().map(|url| format!("Thread: {url}")),
            self.approval.as_ref().map(|id| format!("The thread waits for you: toolyard approve {id}")),
            self.is_thread_refused.then(|| "The thread was rejected.".into()),
        ];
        lines.into_iter().flatten().collect()
    }
}

pub(crate) async fn find(platform: &Platform, id: &str) -> Result<Option<Post>> {
    Entity::find_by_id(id).one(platform.store().database()).await.cannot("read the post")
}

pub(crate) async fn newest(platform: &Platform, most: u64) -> Result<Vec<Post>> {
    Entity::find()
        .order_by_desc(Column::CreatedAt)
        .limit(most)
        .all(platform.store().database())
        .await
        .cannot("read the posts")
}

pub(crate) async fn due(platform: &Platform, now: DateTime<Utc>) -> Result<Vec<String>> {
    let ids = Entity::find().filter(Column::DueAt.lte(now)).select_only().column(Column::Id);
    ids.into_tuple().all(platform.store().database()).await.cannot("read the posts")
}

/// Of two that are drafted at once, the first stays.
pub(crate) async fn add(platform: &Platform, post: Post) -> Result<()> {
    let row =
        Entity::insert(post.into_active_model()).on_conflict(OnConflict::column(Column::Id).do_nothing().to_owned());
    row.exec_without_returning(platform.store().database()).await.cannot("keep the post").map(drop)
}

pub(crate) async fn save(platform: &Platform, post: &Post) -> Result<()> {
    let mut row = post.clone().into_active_model();
    [Column::State, Column::DueAt].into_iter().for_each(|column| row.reset(column));
    row.update(platform.store().database()).await.cannot("keep the post").map(drop)
}
