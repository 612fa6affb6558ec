//! How a document is laid out in the keyword index.

use tantivy::TantivyDocument;
use tantivy::schema::{FAST, Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions};

use crate::Document;
use crate::meaning::key_of;

pub(crate) const WORDS: &str = "words";
pub(crate) const BONUS: &str = "bonus";
pub(crate) const IS_DEMOTED: &str = "is_demoted";
/// What its vector is kept under.
pub(crate) const KEY: &str = "key";

#[derive(Clone, Copy)]
pub(crate) struct Fields {
    pub group: Field,
    pub exact: Field,
    pub label: Field,
    pub text: Field,
    pub passage: Field,
    pub payload: Field,
    bonus: Field,
    is_demoted: Field,
    key: Field,
}

impl Fields {
    pub fn with_schema() -> (Self, Schema) {
        let mut schema = Schema::builder();
        let indexing = TextFieldIndexing::default().set_tokenizer(WORDS).set_index_option(IndexRecordOption::WithFreqs);
        let [group, exact, label] = ["group", "exact", "label"].map(|name| schema.add_text_field(name, STRING));
        let text = schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing));
        let (passage, payload) = (schema.add_text_field("passage", STORED), schema.add_bytes_field("payload", STORED));
        let (bonus, is_demoted, key) = (
            schema.add_f64_field(BONUS, FAST),
            schema.add_bool_field(IS_DEMOTED, FAST),
            schema.add_u64_field(KEY, FAST),
        );
        (Self { group, exact, label, text, passage, payload, bonus, is_demoted, key }, schema.build())
    }

    pub fn lay_out(&self, document: &Document) -> TantivyDocument {
        let mut laid = TantivyDocument::new();
        laid.add_text(self.group, &document.group);
        laid.add_text(self.text, &document.text);
        document.exact.iter().for_each(|name| laid.add_text(self.exact, name.to_lowercase()));
        document.labels.iter().for_each(|label| laid.add_text(self.label, label));
        document.passages.iter().for_each(|passage| laid.add_text(self.passage, passage));
        laid.add_f64(self.bonus, document.bonus.into());
        laid.add_bool(self.is_demoted, document.is_demoted);
        laid.add_u64(self.key, key_of(&document.passages));
        laid.add_bytes(self.payload, &document.payload);
        laid
    }
}
