//! What each change did, and taking one back.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use sea_orm::sea_query::{Expr, ExprTrait};
use serde::Serialize;
use serde_json::json;
use toolyard_app::Platform;
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Result};

use crate::{Body, Book, Edit, Library, Record, Settings, Shelf, Tables, texts_of};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Change {
    pub number: i64,
    pub author: String,
    pub summary: String,
    pub created_at: DateTime<Utc>,
    /// Before and after, if it changed them.
    #[serde(skip)]
    pub(crate) settings: Option<(Settings, Settings)>,
    /// As in a patch: what it did to the settings or, in one record's history, to that record.
    pub lines: Vec<String>,
}

fn changed_fields<'a>(before: &'a Body, after: &'a Body) -> impl Iterator<Item = &'a String> {
    let names = before.keys().chain(after.keys().filter(|name| !before.contains_key(*name)));
    names.filter(|name| before.get(*name) != after.get(*name))
}

/// Each line has its sign and its field, so no text can pass for another line.
pub(crate) fn difference(before: &Body, after: &Body) -> Vec<String> {
    let mut lines = Vec::new();
    for name in changed_fields(before, after) {
        let (old, new) = (texts_of(before.get(name)), texts_of(after.get(name)));
        for (sign, these, others) in [('-', &old, &new), ('+', &new, &old)] {
            let texts = these.iter().filter(|text| !others.contains(text));
            lines.extend(texts.flat_map(|text| text.lines()).map(|line| format!("{sign} {name}: {line}")));
        }
    }
    lines
}

fn flat(Settings { meta, audience, allows_model, team, .. }: &Settings) -> Body {
    let mut flat = meta.clone();
    flat.extend(
        [("seen by", json!(audience)), ("open to models", json!(allows_model)), ("team", json!(team))]
            .map(|(name, value)| (name.to_owned(), value)),
    );
    flat
}

/// Takes `now` back from `after` to `before`, field by field. False if one of those has changed again.
fn revert(now: &mut Body, before: &Body, after: &Body) -> bool {
    changed_fields(before, after).all(|name| {
        let is_as_left = now.get(name) == after.get(name);
        match before.get(name) {
            Some(value) => now.insert(name.clone(), value.clone()),
            None => now.shift_remove(name),
        };
        is_as_left
    })
}

impl Library {
    /// The changes to a book, or to one record, the newest first.
    pub async fn history(
        &self,
        platform: &Platform,
        book: &Book,
        number: Option<u32>,
        window: Window,
    ) -> Result<Vec<Change>> {
        let (database, mut states) = (platform.store().database(), Vec::new());
        if let Some(number) = number {
            for table in [self.tables.versions, self.tables.records] {
                states.extend(Tables::records(database, table, book, Expr::col("number").eq(i64::from(number))).await?);
            }
            states.sort_by_key(|state| state.revision);
        }
        let revisions = number.map(|_| states.iter().map(|state| state.revision).collect());
        let mut changes = self.tables.changes(database, book, revisions, window).await?;
        for change in &mut changes {
            change.author = platform.name_of(&change.author).await?;
            let body = |place: Option<usize>| place.and_then(|place| states[place].body()).unwrap_or_default();
            change.lines = match (states.iter().position(|state| state.revision == change.number), &change.settings) {
                (Some(place), _) => difference(&body(place.checked_sub(1)), &body(Some(place))),
                (None, Some((before, after))) => difference(&flat(before), &flat(after)),
                (None, None) => Vec::new(),
            };
        }
        Ok(changes)
    }

    /// A change of its own, which keeps what later changes did to other fields. It leaves the book's team alone.
    pub async fn undo(&self, platform: &Platform, book: &Book, author: &str, number: i64) -> Result<()> {
        let (database, tables) = (platform.store().database(), &self.tables);
        let change = tables.changes(database, book, Some(vec![number]), Window::first(1)).await?.pop();
        let change = change.ok_or_else(|| ErrorKind::NotFound.error(format!("there is no change {number}")))?;
        let by_number = |records: Vec<Arc<Record>>| records.into_iter().map(|record| (record.number, record));
        let mut written = HashMap::new();
        // In this order, since a record moves from the first to the second when it is changed.
        for table in [tables.records, tables.versions] {
            written.extend(by_number(Tables::records(database, table, book, Expr::col("revision").eq(number)).await?));
        }
        let replaced = Tables::records(database, tables.versions, book, Expr::col("replaced_by").eq(number)).await?;
        let replaced: HashMap<_, _> = by_number(replaced).collect();
        let plan = move |shelf: &Shelf| {
            let conflict = |what: String| {
                ErrorKind::Conflict.error(format!("{what} has changed since then")).hint("undo the later change first")
            };
            let mut edit = Edit { summary: format!("Undo change {number}: {}", change.summary), ..Edit::default() };
            for (now, after) in written.values().filter_map(|after| Some((shelf.record(after.number)?, after))) {
                let blank = Record { number: after.number, ..Record::default() };
                let before = replaced.get(&after.number).map_or(blank, |before| Record::clone(before));
                if now.body == after.body || now.body == before.body {
                    edit.records.push(before);
                    continue;
                }
                let (mut body, before, after) = (now.body(), before.body(), after.body());
                let named = [&body, &after, &before].into_iter().flatten().next().map(|body| shelf.shape.title(body));
                let all = body.as_mut().zip(before.zip(after));
                if !all.is_some_and(|(body, (before, after))| revert(body, &before, &after)) {
                    return Err(conflict(format!("“{}”", named.unwrap_or_default())));
                }
                edit.records.push(now.edited(body.as_ref()));
            }
            if let Some((before, after)) = &change.settings {
                let now = edit.settings.insert(shelf.book.settings.clone());
                let mut is_clean = now.meta == before.meta || revert(&mut now.meta, &before.meta, &after.meta);
                if before.audience != after.audience {
                    is_clean &= [before.audience, after.audience].contains(&now.audience);
                    now.audience = before.audience;
                }
                if before.allows_model != after.allows_model {
                    now.allows_model = before.allows_model;
                }
                if !is_clean {
                    return Err(conflict("a setting".into()));
                }
            }
            Ok((edit, ()))
        };
        self.edit(platform, book, author, plan).await.map(drop)
    }
}
