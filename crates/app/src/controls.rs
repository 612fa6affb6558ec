//! Form fields and buttons. `assets/forms.js` gives their attributes meaning.

use std::fmt::Display;
use std::sync::atomic::{AtomicU64, Ordering};

use askama::Template;
use askama::filters::HtmlSafe;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::Html;

/// A part of a page can be swapped for a later one, so no id is ever given twice.
fn fresh_id() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Ordering::Relaxed)
}

#[derive(Default, Template)]
#[template(path = "field.html")]
pub struct Field {
    id: u64,
    name: String,
    label: String,
    kind: &'static str,
    value: String,
    hint: String,
    placeholder: String,
    autocomplete: &'static str,
    /// Each a value and its label.
    options: Vec<(String, String)>,
    is_required: bool,
    is_checked: bool,
    clears: bool,
}

impl HtmlSafe for Field {}

/// Dots in `name` nest its value in the request's body.
pub fn field(name: impl Display, label: impl Display) -> Field {
    Field {
        id: fresh_id(),
        name: name.to_string(),
        label: label.to_string(),
        kind: "text",
        autocomplete: "off",
        ..Field::default()
    }
}

impl Field {
    /// `area`, `code`, `json`, `list`, `number`, `checkbox`, or any type of `<input>`.
    pub fn kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub fn value(self, value: impl Display) -> Self {
        Self { value: value.to_string(), ..self }
    }

    pub fn hint(self, hint: impl Display) -> Self {
        Self { hint: hint.to_string(), ..self }
    }

    pub fn placeholder(self, placeholder: impl Display) -> Self {
        Self { placeholder: placeholder.to_string(), ..self }
    }

    pub fn autocomplete(self, autocomplete: &'static str) -> Self {
        Self { autocomplete, ..self }
    }

    pub fn required(self) -> Self {
        Self { is_required: true, ..self }
    }

    /// A checkbox. One with a value adds that to a list, and one without is a boolean.
    pub fn checked(self, is_checked: impl std::borrow::Borrow<bool>) -> Self {
        Self { kind: "checkbox", is_checked: *is_checked.borrow(), ..self }
    }

    /// Left empty, it is sent as null, or as an empty list. Otherwise it is not sent.
    pub fn clears(self) -> Self {
        Self { clears: true, ..self }
    }

    pub fn option(mut self, value: impl Display, label: impl Display) -> Self {
        self.options.push((value.to_string(), label.to_string()));
        self
    }

    pub fn options(mut self, options: &[(String, String)]) -> Self {
        self.options.extend_from_slice(options);
        self
    }
}

#[derive(Default, Template)]
#[template(path = "action.html")]
pub struct Action {
    route: String,
    label: String,
    about: String,
    body: Map<String, Value>,
    tone: &'static str,
    question: String,
    then: String,
    done: &'static str,
}

impl HtmlSafe for Action {}

/// A button that calls the API. `route` is a method and a path.
pub fn action(route: impl Display, label: impl Display) -> Action {
    Action { route: route.to_string(), label: label.to_string(), done: "Done", ..Action::default() }
}

impl Action {
    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.body.insert(name.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// What it acts on, for someone who hears the button without its row.
    pub fn about(self, about: impl Display) -> Self {
        Self { about: about.to_string(), ..self }
    }

    pub fn primary(self) -> Self {
        Self { tone: "primary", ..self }
    }

    /// It destroys something, so it asks first.
    pub fn confirm(self, question: impl Display) -> Self {
        Self { tone: "danger", question: question.to_string(), ..self }
    }

    /// The page to open afterwards, in which `{name}` stands for a field of the answer.
    pub fn then(self, path: impl Display) -> Self {
        Self { then: path.to_string(), ..self }
    }

    pub fn done(self, done: &'static str) -> Self {
        Self { done, ..self }
    }
}

/// Text with a button that copies it.
pub fn copy(label: impl Display, text: impl Display) -> Html {
    #[derive(Template)]
    #[template(path = "copy.html")]
    struct Copy(String, String);
    Html::of(&Copy(label.to_string(), text.to_string()))
}

/// What stands in for an empty list. `next` says what to do, and `path` is where, if that is another page.
pub fn empty(what: &str, next: &str, path: &str) -> Html {
    #[derive(Template)]
    #[template(path = "empty.html")]
    struct Empty<'a>(&'a str, &'a str, &'a str);
    Html::of(&Empty(what, next, path))
}

pub fn pager(earlier: Option<String>, later: Option<String>) -> Html {
    #[derive(Template)]
    #[template(path = "pager.html")]
    struct Pager {
        earlier: Option<String>,
        later: Option<String>,
    }
    Html::of(&Pager { earlier, later })
}
