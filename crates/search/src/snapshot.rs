//! An index at one moment, with its documents numbered from 0 so that scores can be plain arrays.

use std::sync::Arc;

use parking_lot::Mutex;
use tantivy::schema::{Field, IndexRecordOption};
use tantivy::{DocAddress, Searcher, TantivyDocument, Term};

use crate::Filter;
use crate::fields::{BONUS, Fields, IS_DEMOTED, KEY};
use crate::meaning::Rows;

pub(crate) struct Snapshot {
    pub searcher: Searcher,
    pub fields: Fields,
    /// The number of each segment's first document.
    starts: Vec<usize>,
    pub is_alive: Vec<bool>,
    /// Of each document's text, in tantivy's one-byte code.
    pub lengths: Vec<u8>,
    pub bonus: Vec<f32>,
    pub is_demoted: Vec<bool>,
    pub keys: Vec<u64>,
    /// Where each document's vector is, as last worked out.
    pub rows: Mutex<Arc<Rows>>,
}

impl Snapshot {
    pub fn of(searcher: Searcher, fields: Fields) -> tantivy::Result<Self> {
        let (starts, is_alive, lengths, bonus, is_demoted, keys, rows) = Default::default();
        let mut snapshot =
            Self { searcher: searcher.clone(), fields, starts, is_alive, lengths, bonus, is_demoted, keys, rows };
        for segment in searcher.segment_readers() {
            let (columns, documents) = (segment.fast_fields(), 0..segment.max_doc());
            let (bonus, is_demoted, keys) = (columns.f64(BONUS)?, columns.bool(IS_DEMOTED)?, columns.u64(KEY)?);
            let lengths = segment.get_fieldnorms_reader(fields.text)?;
            snapshot.lengths.extend(documents.clone().map(|document| lengths.fieldnorm_id(document)));
            snapshot.starts.push(snapshot.keys.len());
            snapshot.is_alive.extend(documents.clone().map(|document| !segment.is_deleted(document)));
            snapshot.bonus.extend(documents.clone().map(|document| bonus.first(document).unwrap_or(0.0) as f32));
            snapshot.is_demoted.extend(documents.clone().map(|document| is_demoted.first(document).unwrap_or(false)));
            snapshot.keys.extend(documents.map(|document| keys.first(document).unwrap_or(0)));
        }
        Ok(snapshot)
    }

    /// Shows `visit` the documents that have a term, a block at a time: the number that their segment starts at, their places in it, and their counts.
    pub fn postings(
        &self,
        field: Field,
        text: &str,
        mut visit: impl FnMut(usize, &[u32], &[u32]),
    ) -> tantivy::Result<()> {
        let term = Term::from_field_text(field, text);
        let option = if field == self.fields.text { IndexRecordOption::WithFreqs } else { IndexRecordOption::Basic };
        for (segment, start) in self.searcher.segment_readers().iter().zip(&self.starts) {
            let Some(mut blocks) = segment.inverted_index(field)?.read_block_postings(&term, option)? else { continue };
            while !blocks.docs().is_empty() {
                visit(*start, blocks.docs(), if option.has_freq() { blocks.freqs() } else { &[] });
                blocks.advance();
            }
        }
        Ok(())
    }

    pub fn each_with(&self, field: Field, text: &str, mut visit: impl FnMut(usize)) -> tantivy::Result<()> {
        self.postings(field, text, |start, documents, _| {
            documents.iter().for_each(|document| visit(start + *document as usize))
        })
    }

    /// For each document, whether it is there and passes all of the filters.
    pub fn passing(&self, filters: &[Filter]) -> tantivy::Result<Vec<bool>> {
        let mut passes = self.is_alive.clone();
        for filter in filters {
            let (Filter::AnyOf(labels) | Filter::NoneOf(labels), wanted) = (filter, matches!(filter, Filter::AnyOf(_)));
            let mut has_one = vec![false; passes.len()];
            labels
                .iter()
                .try_for_each(|label| self.each_with(self.fields.label, label, |document| has_one[document] = true))?;
            passes.iter_mut().zip(has_one).for_each(|(passes, has_one)| *passes &= has_one == wanted);
        }
        Ok(passes)
    }

    pub fn stored(&self, document: usize) -> tantivy::Result<TantivyDocument> {
        let segment = self.starts.partition_point(|start| *start <= document) - 1;
        self.searcher.doc(DocAddress::new(segment as u32, (document - self.starts[segment]) as u32))
    }
}
