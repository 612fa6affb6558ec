//! What the apps' routes share: reading a request, shaping an answer, and the trail of a page.

use std::collections::HashMap;

use askama::Template;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use toolyard_app::{Html, Page, Visit, ui};
use toolyard_registry::approvals::Approval;
use toolyard_types::{Error, ErrorKind, Json, Result, text};

use crate::{Body, Kind, Shape};

const MAX_BODY_BYTES: usize = 1 << 20;
const MAX_SEARCH_CHARACTERS: usize = 400;

/// A page that knows its own title, and the page above it.
pub trait Place: Sized {
    fn title(&self) -> String;
    fn path(&self) -> String;
    fn above(&self) -> Option<Self>;

    /// The page, under its breadcrumbs and its heading.
    fn show(&self, body: &impl Template, has_more: bool) -> Page {
        #[derive(Template)]
        #[template(path = "place.html")]
        struct Framed<'a> {
            trail: Vec<(String, String)>,
            title: &'a str,
            body: Html,
        }
        let mut trail: Vec<_> =
            std::iter::successors(self.above(), Self::above).map(|place| (place.path(), place.title())).collect();
        trail.reverse();
        let title = self.title();
        Page::Shown { body: Html::of(&Framed { trail, title: &title, body: Html::of(body) }), title, has_more }
    }
}

/// A query's parameters. One that is empty counts as not given.
pub struct Asked(HashMap<String, String>);

impl Asked {
    pub fn of(visit: &Visit<'_>) -> Self {
        Self(url::form_urlencoded::parse(visit.query.as_bytes()).into_owned().collect())
    }

    pub fn text(&self, name: &str) -> &str {
        self.0.get(name).map_or("", |value| value.trim())
    }

    pub fn number(&self, name: &str) -> Result<Option<u32>> {
        let given = Some(self.text(name)).filter(|text| !text.is_empty());
        given.map(str::parse).transpose().map_err(|_| ErrorKind::Usage.error(format!("`{name}` takes a whole number")))
    }

    /// The place of its value among `choices`, of which the first is the default.
    pub fn choice(&self, name: &str, choices: &[&str]) -> Result<usize> {
        let given = self.text(name);
        let place = choices.iter().position(|choice| given.is_empty() || choice.eq_ignore_ascii_case(given));
        place.ok_or_else(|| ErrorKind::Usage.error(format!("`{name}` takes one of: {}", choices.join(", "))))
    }
}

pub fn check_search(words: &str) -> Result<()> {
    match words.chars().nth(MAX_SEARCH_CHARACTERS) {
        Some(_) => {
            Err(ErrorKind::Usage.error(format!("the text passed the limit of {MAX_SEARCH_CHARACTERS} characters")))
        }
        None => Ok(()),
    }
}

pub fn sent<T: DeserializeOwned>(visit: &Visit<'_>) -> Result<T> {
    let body = visit.body.unwrap_or_default();
    if body.len() > MAX_BODY_BYTES {
        return Err(ErrorKind::TooLarge.error(format!("the body passed the limit of {} MiB", MAX_BODY_BYTES >> 20)));
    }
    let text = text::decode(body).ok_or_else(|| ErrorKind::Usage.error("the body is not UTF-8"))?;
    serde_json::from_str(&text)
        .map_err(|fault| ErrorKind::Usage.error(format!("the body cannot be used: {fault}")).bounded())
}

pub fn bare(value: &impl Serialize) -> Page {
    Page::File { media_type: "application/json", content: Json::of(value).as_str().into() }
}

/// The platform's usual envelope.
pub fn data(data: impl Serialize) -> Page {
    bare(&json!({"success": true, "data": data}))
}

/// All that someone who has made a suggestion is told of it.
pub fn receipt(approval: &Approval) -> serde_json::Value {
    json!({"id": approval.id, "status": approval.state, "summary": approval.summary})
}

pub fn no_such_page() -> Error {
    ErrorKind::NotFound.error("there is no such page")
}

/// A control for each field, under `fields` in what the form sends.
pub fn controls(shape: &Shape, body: &Body) -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<div class="fields">{% for control in self.0 %}{{ control }}{% endfor %}</div>"#
    )]
    struct Controls(Vec<Html>);
    let control = |field: &crate::Field| {
        let value = body.get(field.name).filter(|value| !crate::texts_of(Some(value)).is_empty());
        let cell = value.map(|value| field.kind.write(value)).unwrap_or_default();
        let is_long = field.is_list() || field.kind == Kind::Prose || cell.contains('\n');
        let mut control = ui::field(format!("fields.{}", field.name), field.label)
            .kind(if is_long { "area" } else { "text" })
            .hint(if field.is_list() { "One on each line" } else { "" })
            .value(cell);
        if value.is_some() {
            control = control.clears();
        }
        Html::of(&if field.name == shape.main() { control.required() } else { control })
    };
    Html::of(&Controls(shape.on_forms().map(control).collect()))
}

/// What the form of a new record sends.
#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub fields: Body,
    #[serde(default)]
    pub note: String,
}

/// `route` is the path that it is posted to.
#[derive(Template)]
#[template(path = "submit.html")]
pub struct SubmitForm<'a> {
    pub route: String,
    pub shape: &'a Shape,
}
