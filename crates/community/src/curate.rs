//! What curators do from a page: edit, restrict or remove a record, read the history, and undo.

use askama::Template;
use serde::Deserialize;
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_types::{ErrorKind, Result};

use crate::web::{Asked, Place, data, no_such_page, sent};
use crate::{ACCESS, Audience, Body, Book, Change, Edit, Guard, Library, MODEL, Reader, Record, Shape, Shelf};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Sent {
    /// Of a record, or for an undo, of a change.
    number: u32,
    /// That the record had when the form was shown.
    revision: Option<i64>,
    #[serde(default)]
    fields: Body,
    access: Option<Audience>,
    model: Option<bool>,
}

/// `access` and `model` are left as they are unless they say something new.
pub fn restrict(body: &mut Body, access: Option<Audience>, model: Option<bool>) {
    match access.filter(|access| *access != Guard::of(body).audience) {
        Some(Audience::Public) => _ = body.shift_remove(ACCESS),
        Some(access) => _ = body.insert(ACCESS.into(), access.as_str().into()),
        None => {}
    }
    match model {
        Some(true) => _ = body.shift_remove(MODEL),
        Some(false) => _ = body.insert(MODEL.into(), false.into()),
        None => {}
    }
}

/// A POST to `edit`, `remove` or `undo`.
pub async fn act(
    library: &Library,
    platform: &Platform,
    visit: &Visit<'_>,
    (book, reader): (&Book, Reader),
    action: &str,
) -> Result<Page> {
    if !["edit", "remove", "undo"].contains(&action) {
        return Err(no_such_page());
    }
    reader.need_curator()?;
    let (sent, author, shape): (Sent, _, _) = (sent(visit)?, &visit.caller.user, (library.shape_of)(&book.code));
    let number = sent.number;
    match action {
        "undo" => library.undo(platform, book, author, number.into()).await?,
        "remove" => {
            let plan = move |shelf: &Shelf| {
                let (record, body) = shelf.seen(reader, number)?;
                let summary = format!("Remove “{}”", shape.title(&body));
                Ok((Edit { summary, settings: None, records: vec![record.edited(None)] }, ()))
            };
            library.edit(platform, book, author, plan).await?;
        }
        _ => {
            let amend = move |record: &Record, body: &mut Body| {
                if sent.revision.is_some_and(|revision| revision != record.revision) {
                    let error = ErrorKind::Conflict.error("someone has changed it since this page was opened");
                    return Err(error.hint("open the page again"));
                }
                restrict(body, sent.access, sent.model);
                shape.fill(body, &sent.fields)
            };
            library.amend(platform, book, author, ("Edit", number), amend).await?;
        }
    }
    Ok(data(()))
}

/// The forms for one record. `base` is the path that [`act`] and [`history`] are under.
pub fn tools(base: &str, shape: &Shape, record: &Record, body: &Body, can_restrict: bool) -> Html {
    #[derive(Template)]
    #[template(path = "tools.html")]
    struct Tools<'a> {
        base: &'a str,
        shape: &'a Shape,
        record: &'a Record,
        body: &'a Body,
        access: Option<Audience>,
        model: bool,
    }
    let model = Guard::of(&body.get(MODEL).map(|it| (MODEL.to_owned(), it.clone())).into_iter().collect()).allows_model;
    let access = can_restrict.then(|| Guard::of(body).audience);
    Html::of(&Tools { base, shape, record, body, access, model })
}

/// With `?of=NUMBER`, that of one record.
pub async fn history(
    library: &Library,
    platform: &Platform,
    visit: &Visit<'_>,
    (book, reader): (&Book, Reader),
    place: impl Place,
) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "history.html")]
    struct History {
        base: String,
        changes: Vec<Change>,
    }
    reader.need_curator()?;
    let changes = library.history(platform, book, Asked::of(visit).number("of")?, visit.window.ahead()).await?;
    let (changes, has_more) = visit.window.cut(changes);
    let base = place.above().map(|above| above.path()).unwrap_or_default();
    Ok(place.show(&History { base, changes }, has_more))
}
