//! A comic from a pull request. A model writes it, another draws each panel, and the lettering and the page are ours.

mod gallery;
mod layout;

use std::collections::BTreeMap;

pub(crate) use gallery::page;
use schemars::JsonSchema;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_forge::Forge;
use toolyard_registry::Caller;
use toolyard_types::{ContentHash, Context, ErrorKind, Result, text};

use crate::discord::{Outgoing, TOKEN};
use crate::tables::{character, comic, profile};
use crate::tools::{Cx, Table, image, topic};

const FOLDER: &str = "/apps/bot/comics/";
const STYLE: &str =
    "One panel of a comic, with clean ink lines and flat, bright colours. It has no text, letters or speech bubbles.";
const MAX_PEOPLE: usize = 4;
const MAX_DIFF_BYTES: usize = 12_000;

#[derive(Deserialize, JsonSchema)]
struct Screenplay {
    #[schemars(length(min = 1, max = 60))]
    title: String,
    /// By login.
    #[serde(default)]
    appearances: BTreeMap<String, String>,
    #[schemars(length(min = 2, max = 6))]
    panels: Vec<Panel>,
    explanation: Option<Explanation>,
}

#[derive(Deserialize, JsonSchema)]
struct Panel {
    #[schemars(length(max = 600))]
    scene: String,
    /// From left to right.
    cast: Vec<String>,
    #[schemars(length(max = 3))]
    lines: Vec<Line>,
}

#[derive(Deserialize, JsonSchema)]
struct Line {
    speaker: String,
    #[schemars(length(min = 1, max = 140))]
    text: String,
}

#[derive(Deserialize, JsonSchema)]
struct Explanation {
    #[schemars(length(max = 50))]
    heading: String,
    #[schemars(length(max = 400))]
    text: String,
}

pub(crate) fn add_to(table: &mut Table) {
    table
        .add(
            "comic",
            "drawComic",
            "Draws a comic about a GitHub or Gitea pull request, and keeps it in a private gallery.",
            draw,
        )
        .needs(&[image::KEY]);
    table
        .add(
            "comic",
            "postComic",
            "Posts a comic from drawComic in a Discord channel, and shows it to all in the gallery.",
            post,
        )
        .asks_first()
        .needs(&[TOKEN]);
}

#[derive(Deserialize, JsonSchema)]
struct PullRequest {
    /// Its URL, or OWNER/NAME on GitHub.
    repository: String,
    number: i64,
}

async fn draw(cx: Cx, PullRequest { repository, number }: PullRequest) -> Result<Value> {
    let (forge, patron) = (Forge::open(&cx, &cx.access, &repository)?, cx.patron().await?);
    let (pull, comments, diff) = tokio::try_join!(forge.issue(number), forge.comments(number), forge.diff(number))?;
    let logins: indexmap::IndexSet<String> = [&pull.author]
        .into_iter()
        .chain(comments.iter().map(|it| &it.author))
        .map(|login| login.to_lowercase())
        .collect();
    let mut people = BTreeMap::new();
    for login in logins.into_iter().take(MAX_PEOPLE) {
        people.insert(login.clone(), appearance_of(&cx, &patron, &login).await?);
    }
    let remarks: Vec<Value> = comments
        .iter()
        .take(20)
        .map(|it| json!({"from": it.author.to_lowercase(), "text": text::head(&it.body, 500)}))
        .collect();
    let input = json!({"people": people, "author": pull.author.to_lowercase(), "title": pull.title, "body": text::head(&pull.body, 4000), "comments": remarks, "diff": text::head(&diff, MAX_DIFF_BYTES)});
    let check = |play: &Screenplay| {
        let mut named =
            play.panels.iter().flat_map(|panel| panel.cast.iter().chain(panel.lines.iter().map(|line| &line.speaker)));
        named.try_for_each(|login| match people.get(login) {
            None => Err(format!("{login} is not among `people`")),
            Some(None) if !play.appearances.contains_key(login) => Err(format!("{login} needs an appearance")),
            _ => Ok(()),
        })
    };
    let play = cx.ask_model(include_str!("../prompts/screenplay.md"), &input, check).await?;
    for (login, look) in people.iter_mut().filter(|(_, look)| look.is_none()) {
        let Some(invented) = play.appearances.get(login).map(|look| text::head(&look.replace('\0', ""), 300)) else {
            continue;
        };
        let row = character::Model {
            owner_id: patron.clone(),
            login: login.clone(),
            appearance: look.insert(invented).clone(),
        };
        character::Entity::insert(row.into_active_model())
            .on_conflict_do_nothing()
            .exec_without_returning(cx.store().database())
            .await
            .cannot("keep a character")?;
    }
    // Each panel gets the same words for each character.
    let prompt = |Panel { scene, cast, .. }: &Panel| {
        let looks: Vec<String> =
            cast.iter().map(|login| format!("{login}: {}", people[login].as_deref().unwrap_or_default())).collect();
        format!("{STYLE}\n\n{scene}\n\nFrom left to right:\n{}", looks.join("\n"))
    };
    let prompts: Vec<String> = play.panels.iter().map(prompt).collect();
    let drawings: Vec<_> = prompts.iter().map(|prompt| image::png(&cx, prompt, "1536x1024")).collect();
    let drawings = futures_util::future::try_join_all(drawings).await?;
    let (title, transcript) = (play.title.replace('\0', ""), transcript(&play).replace('\0', ""));
    let image =
        tokio::task::spawn_blocking(move || layout::page(&play, &drawings)).await.cannot("lay the comic out")??;
    let id = ContentHash::of(toolyard_store::new_id()).as_str()[..16].to_owned();
    let answer = json!({"comic": format!("{FOLDER}{id}"), "title": title, "transcript": transcript});
    let row = comic::Model {
        id,
        owner_id: cx.user.clone(),
        title,
        source: pull.url,
        transcript,
        image,
        is_posted: false,
        created_at: chrono::Utc::now(),
    };
    comic::Entity::insert(row.into_active_model())
        .exec_without_returning(cx.store().database())
        .await
        .cannot("keep the comic")
        .map(|_| answer)
}

/// From the profile of the caller or of a member of the bot's team, or else as an earlier comic had it.
async fn appearance_of(cx: &Cx, patron: &str, login: &str) -> Result<Option<String>> {
    let database = cx.store().database();
    for own in profile::Entity::find()
        .filter(profile::Column::Login.eq(login))
        .filter(profile::Column::Appearance.ne(""))
        .all(database)
        .await
        .cannot("read the profiles")?
    {
        if cx.viewer(&Caller::with_scopes(&own.owner_id, [])).await?.owners.iter().any(|owner| owner == patron) {
            return Ok(Some(own.appearance));
        }
    }
    Ok(character::Entity::find_by_id((patron.to_owned(), login.to_owned()))
        .one(database)
        .await
        .cannot("read the characters")?
        .map(|known| known.appearance))
}

fn transcript(play: &Screenplay) -> String {
    let of_panel = |(panel, number): (&Panel, u8)| {
        format!(
            "{number}. {}\n{}",
            panel.scene,
            panel.lines.iter().map(|line| format!("{}: {}\n", line.speaker, line.text)).collect::<String>()
        )
    };
    let explanation = play.explanation.iter().map(|it| format!("{}\n{}", it.heading, it.text));
    play.panels.iter().zip(1..).map(of_panel).chain(explanation).collect::<Vec<_>>().join("\n")
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Posting {
    /// As drawComic gave it. That is also its page, where the person who approves can see it.
    comic: String,
    #[schemars(regex(pattern = "^[0-9]{1,19}$"))]
    channel_id: String,
}

async fn post(cx: Cx, Posting { comic, channel_id }: Posting) -> Result<Value> {
    let (discord, id, database) =
        (topic::discord_of(&cx)?, comic.rsplit('/').next().unwrap_or_default(), cx.store().database());
    let row = comic::Entity::find_by_id(id)
        .filter(comic::Column::OwnerId.eq(&cx.user))
        .one(database)
        .await
        .cannot("read the comic")?;
    let row = row.ok_or_else(|| ErrorKind::NotFound.error("you have drawn no such comic"))?;
    let (key, text) = (
        &format!("the comic {FOLDER}{id} in the Discord channel {channel_id}"),
        &format!("**{}**\n<{}>", row.title, row.source),
    );
    let message = Outgoing {
        channel: channel_id.parse().unwrap_or(0),
        key,
        text,
        file: Some(("comic.png", row.image)),
        ..Outgoing::default()
    };
    let posted = cx.post("discord", &[], key, discord.say(message)).await?;
    let publish = comic::Entity::update_many()
        .col_expr(comic::Column::IsPosted, Expr::value(true))
        .filter(comic::Column::Id.eq(id));
    publish.exec(database).await.cannot("publish the comic").map(|_| posted)
}
