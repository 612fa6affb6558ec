//! What has been said in Discord, and each person's profile.

use schemars::JsonSchema;
use sea_orm::sea_query::{Expr, ExprTrait, LikeExpr, OnConflict};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
    Select,
};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::Platform;
use toolyard_registry::Caller;
use toolyard_types::{Context, ErrorKind, Result, text};

pub(crate) use crate::tables::message::Model as Said;
use crate::tables::message::{Column, Entity};
use crate::tables::{attachment, profile, todo};
use crate::tools::{Cx, Table};

pub(crate) const SOURCE: &str = "memory";
pub(crate) const DUE: &str = "due";
pub(crate) const WAITING: &str = "waiting";
pub(crate) const DONE: &str = "done";
const CONTEXT_MESSAGES: u64 = 20;
const CONTEXT_BYTES: usize = 500;
const HITS: u64 = 20;
/// Of the newest messages, those that a restart looks through for unfinished answers.
const RECOVERED: u64 = 10_000;
const MAX_WORDS: usize = 10;

pub(crate) fn add_to(table: &mut Table) {
    table.add(
        SOURCE,
        "searchMessages",
        "Searches what has been said in the bot's Discord channels that the asker can read.",
        search,
    );
    table.add(SOURCE, "readAttachment", "Gives a file that was attached to a Discord message.", read_attachment);
    table.add(
        SOURCE,
        "updateProfile",
        "Changes what the Discord bot keeps about the user who is asking, and returns all of it.",
        update_profile,
    );
}

/// Whether it is new. Discord sends a message again when a session resumes.
pub(crate) async fn keep(platform: &Platform, said: Said) -> Result<bool> {
    let insert = Entity::insert(said.into_active_model()).on_conflict_do_nothing().into_query();
    Ok(platform.store().relaxed().await?.execute(&insert).await.cannot("keep a message")?.rows_affected() > 0)
}

pub(crate) async fn keep_attachment(platform: &Platform, file: attachment::Model) -> Result<()> {
    attachment::Entity::insert(file.into_active_model())
        .exec_without_returning(platform.store().relaxed().await?)
        .await
        .cannot("keep a file")
        .map(drop)
}

pub(crate) async fn edit(platform: &Platform, id: i64, text: &str) -> Result<()> {
    let update = Entity::update_many()
        .col_expr(Column::Text, Expr::value(text))
        .col_expr(Column::Folded, Expr::value(text.to_lowercase()));
    update.filter(Column::Id.eq(id)).exec(platform.store().database()).await.cannot("change a message").map(drop)
}

pub(crate) async fn delete(platform: &Platform, ids: impl IntoIterator<Item = i64>) -> Result<()> {
    Entity::delete_many()
        .filter(Column::Id.is_in(ids))
        .exec(platform.store().database())
        .await
        .cannot("delete a message")
        .map(drop)
}

pub(crate) async fn mark(platform: &Platform, id: i64, state: &str) -> Result<()> {
    let update = Entity::update_many().col_expr(Column::State, Expr::value(state)).filter(Column::Id.eq(id));
    update.exec(platform.store().relaxed().await?).await.cannot("mark a message").map(drop)
}

/// Oldest first.
pub(crate) async fn unfinished(platform: &Platform) -> Result<Vec<Said>> {
    let newest = Entity::find().select_only().column(Column::Id).order_by_desc(Column::Id).limit(RECOVERED);
    let unfinished = Entity::find().filter(Column::Id.in_subquery(newest.into_query())).filter(Column::State.ne(DONE));
    unfinished.order_by_asc(Column::Id).all(platform.store().database()).await.cannot("read the messages")
}

/// As a model is shown them, oldest first.
async fn shown(platform: &Platform, select: Select<Entity>, max_bytes: usize) -> Result<Vec<Value>> {
    let database = platform.store().database();
    let all = select.order_by_desc(Column::Id).all(database).await.cannot("read the messages")?;
    let files = attachment::Entity::find()
        .filter(attachment::Column::MessageId.is_in(all.iter().map(|said| said.id)))
        .select_only();
    let files: Vec<(i64, String)> = files
        .columns([attachment::Column::MessageId, attachment::Column::Name])
        .into_tuple()
        .all(database)
        .await
        .cannot("read the files")?;
    let show = |said: &Said| {
        let mut shown = json!({"id": said.id.to_string(), "channel": said.channel.to_string(), "at": said.created_at, "from": said.author, "text": text::head(&said.text, max_bytes)});
        let names: Vec<&String> = files.iter().filter(|(id, _)| *id == said.id).map(|(_, name)| name).collect();
        if !names.is_empty() {
            shown["files"] = json!(names);
        }
        shown
    };
    Ok(all.iter().rev().map(show).collect())
}

/// A message, and those just before it in its channel.
pub(crate) async fn context(platform: &Platform, said: &Said) -> Result<Vec<Value>> {
    shown(
        platform,
        Entity::find().filter(Column::Channel.eq(said.channel)).filter(Column::Id.lte(said.id)).limit(CONTEXT_MESSAGES),
        CONTEXT_BYTES,
    )
    .await
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A message must have each of these words.
    words: String,
    /// Only messages older than the one of this id.
    before: Option<String>,
}

async fn search(cx: Cx, Search { words, before }: Search) -> Result<Value> {
    let (channels, words) = (crate::discord::readable_channels(&cx).await?, words.to_lowercase());
    let has = |word: &str| {
        Column::Folded.like(
            LikeExpr::new(format!("%{}%", word.replace('!', "!!").replace('%', "!%").replace('_', "!_"))).escape('!'),
        )
    };
    let select = words.split_whitespace().take(MAX_WORDS).fold(Entity::find(), |select, word| select.filter(has(word)));
    let select =
        select.apply_if(before.as_deref().map(message_id).transpose()?, |select, id| select.filter(Column::Id.lt(id)));
    Ok(json!({"messages": shown(&cx, select.filter(Column::Channel.is_in(channels)).limit(HITS), 4000).await?}))
}

fn message_id(typed: &str) -> Result<i64> {
    typed
        .trim()
        .parse()
        .map_err(|_| ErrorKind::InvalidInput.error("invalid input: a message's id is a string of digits"))
}

#[derive(Deserialize, JsonSchema)]
struct Attached {
    /// The message's id.
    message: String,
    name: String,
}

async fn read_attachment(cx: Cx, Attached { message, name }: Attached) -> Result<Value> {
    let readable = Entity::find_by_id(message_id(&message)?)
        .filter(Column::Channel.is_in(crate::discord::readable_channels(&cx).await?));
    let of_message = attachment::Column::MessageId.in_subquery(readable.select_only().column(Column::Id).into_query());
    let file = attachment::Entity::find()
        .filter(of_message)
        .filter(attachment::Column::Name.eq(name))
        .one(cx.store().database());
    let content = file.await.cannot("read the file")?.and_then(|file| file.content);
    let content =
        content.ok_or_else(|| ErrorKind::NotFound.error("no such file is kept, in a channel that may be read here"))?;
    Ok(match text::decode(&content) {
        Some(text) => json!({"text": text}),
        None => crate::tools::file(
            infer::get(&content).map_or("application/octet-stream", |kind| kind.mime_type()),
            &content,
        ),
    })
}

pub(crate) async fn profile_of(platform: &Platform, user: &str) -> Result<Value> {
    let profile = profile::Entity::find_by_id(user).one(platform.store().database()).await.cannot("read a profile")?;
    Ok(profile.map_or(json!({}), |it| json!({"notes": it.notes, "appearance": it.appearance, "forgeLogin": it.login})))
}

/// Each field that is given replaces what was there.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProfileChange {
    /// Lasting facts that they have told of themselves.
    #[schemars(length(max = 1000))]
    notes: Option<String>,
    /// How they want to be drawn in comics.
    #[schemars(length(max = 300))]
    appearance: Option<String>,
    /// Their name on GitHub or Gitea.
    #[schemars(length(max = 50))]
    forge_login: Option<String>,
}

async fn update_profile(cx: Cx, ProfileChange { notes, appearance, forge_login }: ProfileChange) -> Result<Value> {
    let given = [
        (profile::Column::Notes, &notes),
        (profile::Column::Appearance, &appearance),
        (profile::Column::Login, &forge_login),
    ];
    let mut replace = OnConflict::column(profile::Column::OwnerId);
    replace
        .update_column(profile::Column::OwnerId)
        .update_columns(given.iter().filter(|(_, value)| value.is_some()).map(|(column, _)| *column));
    let [notes, appearance, login] =
        [notes, appearance, forge_login].map(|value| value.unwrap_or_default().replace('\0', ""));
    let row = profile::Model {
        owner_id: cx.user.clone(),
        notes,
        appearance,
        login: login.trim_start_matches('@').to_lowercase(),
    };
    profile::Entity::insert(row.into_active_model())
        .on_conflict(replace)
        .exec_without_returning(cx.store().database())
        .await
        .cannot("keep the profile")?;
    profile_of(&cx, &cx.user).await
}

pub(crate) async fn count_messages(platform: &Platform, user: &str) -> Result<u64> {
    sea_orm::PaginatorTrait::count(Entity::find().filter(Column::OwnerId.eq(user)), platform.store().database())
        .await
        .cannot("count the messages")
}

/// What they have spent stays, or erasing would lift their cap.
pub(crate) async fn erase(platform: &Platform, user: &str) -> Result<()> {
    let database = platform.store().database();
    // The bot's side of their direct messages tells of them too.
    let direct = Entity::find().filter(Column::OwnerId.eq(user)).filter(Column::Guild.is_null());
    let direct = Column::Channel.in_subquery(direct.select_only().column(Column::Channel).into_query());
    Entity::delete_many()
        .filter(Column::OwnerId.eq(user).or(direct))
        .exec(database)
        .await
        .cannot("erase the messages")?;
    profile::Entity::delete_by_id(user).exec(database).await.cannot("erase the profile")?;
    todo::Entity::delete_many()
        .filter(todo::Column::OwnerId.eq(user))
        .exec(database)
        .await
        .cannot("erase the to-do list")?;
    platform.forget_runs(user).await?;
    platform.erase(&Caller::with_scopes(user, []), None).await
}
