//! How a document is laid out in the keyword index.

use tantivy::TantivyDocument;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions};

use crate::Document;

pub(crate) const WORDS: &str = "words";
pub(crate) const STANDING: &str = "standing";

#[derive(Clone, Copy)]
pub(crate) struct Fields {
    pub group: Field,
    pub exact: Field,
    pub title: Field,
    pub text: Field,
    pub details: Field,
    pub label: Field,
    /// The quality, less 2 if it is demoted.
    standing: Field,
    pub payload: Field,
}

impl Fields {
    pub fn with_schema() -> (Self, Schema) {
        let mut schema = Schema::builder();
        let indexing = TextFieldIndexing::default().set_tokenizer(WORDS).set_index_option(IndexRecordOption::WithFreqs);
        let words = TextOptions::default().set_indexing_options(indexing);
        let [group, exact, label] = ["group", "exact", "label"].map(|name| schema.add_text_field(name, STRING));
        let [title, text, details] =
            ["title", "text", "details"].map(|name| schema.add_text_field(name, words.clone()));
        let (standing, payload) = (schema.add_f64_field(STANDING, FAST), schema.add_bytes_field("payload", STORED));
        (Self { group, exact, title, text, details, label, standing, payload }, schema.build())
    }

    pub fn lay_out(&self, document: &Document) -> TantivyDocument {
        let mut laid = TantivyDocument::new();
        for (field, text) in [
            (self.group, &document.group),
            (self.title, &document.title),
            (self.text, &document.text),
            (self.details, &document.details),
        ] {
            laid.add_text(field, text);
        }
        document.exact.iter().for_each(|name| laid.add_text(self.exact, name.to_lowercase()));
        document.labels.iter().for_each(|label| laid.add_text(self.label, label));
        laid.add_f64(self.standing, f64::from(document.quality) - if document.is_demoted { 2.0 } else { 0.0 });
        laid.add_bytes(self.payload, &document.payload);
        laid
    }
}
