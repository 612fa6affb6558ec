//! What an entry says. It is stored as its file had it, and each irregular form is understood here.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_community::Kind::{Flag, Lines, Prose, Terms, Text};
use toolyard_community::{ACCESS, Body, Field, MODEL, Shape, text_of, texts_of};

use crate::recordings::{self, Recording};

pub(crate) static SHAPE: Shape = Shape {
    noun: "entry",
    fields: &[
        Field::new("word", "Word", Text, "headword lemma lexeme"),
        Field::new("type", "Word class", Text, "word_class part_of_speech pos class"),
        Field::new("phonemic", "Pronunciation", Text, "pronunciation ipa"),
        Field::new("translations", "English", Terms, "translation english"),
        Field::new("definitions", "Definitions", Lines, "definition description meaning"),
        Field::new("examples", "Examples", Lines, "example"),
        Field::new("grammar", "Grammar", Prose, ""),
        Field::new("etymology", "Etymology", Prose, ""),
        Field::new("cultural_context", "Cultural context", Prose, ""),
        Field::new("usages", "", Lines, "usage"),
        Field::new("synonyms", "", Terms, "synonym"),
        Field::new("see_also", "", Terms, ""),
        Field::new("commentary", "", Lines, ""),
        Field::new("gloss", "", Text, ""),
        Field::new("semantic_domain", "", Text, ""),
        Field::new("verb_class", "", Text, ""),
        Field::new("dialect", "", Text, ""),
        Field::new("source", "", Text, ""),
        Field::new("sound", "", Text, ""),
        Field::new("image", "", Text, ""),
        Field::new("needs_review", "", Flag, ""),
        Field::new(ACCESS, "", Text, ""),
        Field::new(MODEL, "", Flag, ""),
    ],
    identities: &[
        &["word", "type", "translations", "definitions"],
        &["word", "type", "translations!"],
        &["word", "translations", "definitions"],
    ],
    guesses: &[&["word", "type", "dialect"]],
    kinship: &["word", "translations", "definitions"],
};

/// The fields that name other entries.
pub(crate) const REFERENCES: [&str; 2] = ["synonyms", "see_also"];
/// Its `base` names one too.
pub(crate) const REDUPLICATION: &str = "reduplication";
const ETYMOLOGY: [&str; 4] = ["etymology", "derivation", REDUPLICATION, "loanword"];
/// Those that have a place of their own on a page, beside the two lists above.
const LAID_OUT: &str =
    "word type phonemic translations definitions examples usages cultural_context recordings needs_review access model";

pub(crate) struct Entry {
    pub number: u32,
    pub body: Body,
}

#[derive(Serialize)]
pub(crate) struct Example {
    pub text: String,
    pub english: String,
}

/// One item, or each of a list.
pub(crate) fn items(value: Option<&Value>) -> &[Value] {
    match value {
        None | Some(Value::Null) => &[],
        Some(Value::Array(items)) => items,
        Some(one) => std::slice::from_ref(one),
    }
}

pub(crate) fn label_of(field: &str) -> String {
    let (first, rest) = field.split_at(field.ceil_char_boundary(1));
    first.to_uppercase() + &rest.replace('_', " ")
}

impl Entry {
    pub fn text(&self, field: &str) -> String {
        text_of(self.body.get(field))
    }

    pub fn word(&self) -> String {
        self.text("word")
    }

    /// An item may be an object, with its text under one of a few names.
    fn meanings(&self, field: &str) -> Vec<String> {
        let said = |item: &Value| {
            let names = ["english", "translation", "definition", "text", "gloss", "word"];
            texts_of(names.iter().find_map(|name| item.get(name)).or(Some(item)))
        };
        items(self.body.get(field)).iter().flat_map(said).collect()
    }

    pub fn translations(&self) -> Vec<String> {
        self.meanings("translations")
    }

    pub fn definitions(&self) -> Vec<String> {
        self.meanings("definitions")
    }

    /// What may stand for it in English, the best first.
    pub fn equivalents(&self) -> Vec<String> {
        let own = [self.translations(), self.meanings("gloss")].concat();
        if own.is_empty() { self.definitions() } else { own }
    }

    pub fn references(&self, field: &str) -> Vec<String> {
        self.meanings(field).iter().flat_map(|text| names_in(text)).map(String::from).collect()
    }

    pub fn examples(&self) -> Vec<Example> {
        let example = |item: &Value| match item.as_object() {
            Some(fields) => {
                let own = fields.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("english"));
                let english = fields.iter().find(|(name, _)| name.eq_ignore_ascii_case("english"));
                let text = own.flat_map(|(_, value)| texts_of(Some(value))).collect::<Vec<_>>().join("; ");
                Example { text, english: text_of(english.map(|(_, value)| value)) }
            }
            None => Example { text: text_of(Some(item)), english: String::new() },
        };
        let all = ["examples", "usages"].iter().flat_map(|field| items(self.body.get(*field))).map(example);
        all.filter(|example| !example.text.is_empty() || !example.english.is_empty()).collect()
    }

    /// This and the next give a label with each text.
    pub fn etymology(&self) -> Vec<(String, String)> {
        self.labelled(|field| ETYMOLOGY.contains(&field))
    }

    pub fn other_facts(&self) -> Vec<(String, String)> {
        self.labelled(|field| LAID_OUT.split(' ').chain(ETYMOLOGY).chain(REFERENCES).all(|own| own != field))
    }

    fn labelled(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<(String, String)> {
        let all = self.body.keys().filter(|field| is_wanted(field)).map(|field| (label_of(field), self.text(field)));
        all.filter(|(_, text)| !text.is_empty()).collect()
    }

    pub fn recordings(&self) -> Vec<Recording> {
        items(self.body.get(recordings::FIELD)).iter().filter_map(|item| Recording::deserialize(item).ok()).collect()
    }

    /// `needs_review` may be a flag, or the reason.
    pub fn is_verified(&self) -> bool {
        matches!(&*self.text("needs_review").to_lowercase(), "" | "false" | "no" | "0")
    }

    /// All its fields, with the lists as lists of text.
    pub fn regular(&self) -> Body {
        let mut body = self.body.clone();
        body.insert("word".into(), self.word().into());
        body.insert("translations".into(), self.translations().into());
        body.insert("definitions".into(), self.definitions().into());
        for field in REFERENCES.into_iter().filter(|field| self.body.contains_key(*field)) {
            body.insert(field.into(), self.references(field).into());
        }
        body
    }
}

/// Some files put several in one string.
fn names_in(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ';']).map(str::trim).filter(|name| !name.is_empty())
}
