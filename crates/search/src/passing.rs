//! Ranks a few thousand texts by their words, and keeps nothing of them.

use toolyard_types::{Context, Result};

use crate::Document;
use crate::fields::{Fields, WORDS};
use crate::snapshot::Snapshot;

const WRITER_MEMORY: usize = 200_000_000;

/// The places of those that match, the best first. Of equals, the earlier comes first.
pub fn best_matches(texts: &[&str], query: &str) -> Result<Vec<usize>> {
    let rank = || {
        let (fields, schema) = Fields::with_schema();
        let index = tantivy::Index::create_in_ram(schema);
        index.tokenizers().register(WORDS, crate::words::analyzer());
        // One segment, so a document's number is its place.
        let mut writer: tantivy::IndexWriter = index.writer_with_num_threads(1, WRITER_MEMORY)?;
        for text in texts {
            writer.add_document(fields.lay_out(&Document { text: (*text).into(), ..Document::default() }))?;
        }
        writer.commit()?;
        let reader: tantivy::IndexReader =
            index.reader_builder().reload_policy(tantivy::ReloadPolicy::Manual).try_into()?;
        Snapshot::of(reader.searcher(), fields)?.keywords(query, &vec![true; texts.len()])
    };
    let scores = rank().cannot("search")?.scores;
    let mut places: Vec<usize> = (0..scores.len()).filter(|place| scores[*place] > 0.0).collect();
    places.sort_by(|left, right| scores[*right].total_cmp(&scores[*left]));
    Ok(places)
}
