//! Finds and ranks documents.

use std::collections::BTreeSet;

use tantivy::collector::{Count, TopDocs};
use tantivy::query::{AllQuery, BooleanQuery, BoostQuery, ConstScoreQuery, Occur, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{DocId, Score, SegmentReader, TantivyDocument, Term};
use toolyard_types::{Context, Result};

use crate::Index;
use crate::fields::STANDING;
use crate::index::unless_damaged;

const MAX_WORDS: usize = 200;
/// More than any sum of words scores.
const EXACT_SCORE: Score = 10_000.0;

#[derive(Clone)]
pub enum Filter {
    AnyOf(Vec<String>),
    NoneOf(Vec<String>),
}

#[derive(Clone, Default)]
pub struct Query {
    /// With none, all documents that pass the filters are listed.
    pub text: Option<String>,
    pub filters: Vec<Filter>,
    pub offset: usize,
    pub limit: usize,
}

pub struct Found {
    pub total: usize,
    /// The payloads, best first.
    pub hits: Vec<Vec<u8>>,
}

type Clause = (Occur, Box<dyn tantivy::query::Query>);

impl Index {
    pub fn search(&self, query: &Query) -> Result<Found> {
        let matching: Box<dyn tantivy::query::Query> = match &query.text {
            Some(text) => Box::new(self.matching(text)),
            None => Box::new(AllQuery),
        };
        let clauses =
            [(Occur::Must, matching)].into_iter().chain(query.filters.iter().map(|filter| self.passing(filter)));
        let (searcher, whole) = (self.reader.searcher(), BooleanQuery::new(clauses.collect()));
        let (offset, limit) = (query.offset.min(searcher.num_docs() as usize), query.limit.max(1));
        let top = TopDocs::with_limit(limit).and_offset(offset).tweak_score(|segment: &SegmentReader| {
            let standings = segment.fast_fields().f64(STANDING).ok();
            move |document: DocId, score: Score| {
                let standing = standings.as_ref().and_then(|standings| standings.first(document)).unwrap_or(0.0);
                (score >= EXACT_SCORE, standing >= 0.0, score, standing)
            }
        });
        let (top, total) = unless_damaged(|| searcher.search(&whole, &(top, Count))).cannot("search")?;
        let payload = |address| {
            let document: TantivyDocument = unless_damaged(|| searcher.doc(address)).cannot("search")?;
            Ok(document
                .get_first(self.fields.payload)
                .and_then(|payload| payload.as_bytes())
                .unwrap_or_default()
                .to_vec())
        };
        Ok(Found {
            total,
            hits: top.into_iter().take(query.limit).map(|(_, address)| payload(address)).collect::<Result<_>>()?,
        })
    }

    fn matching(&self, text: &str) -> BooleanQuery {
        let mut words = BTreeSet::new();
        crate::words::analyzer().token_stream(text).process(&mut |token| words.extend([token.text.clone()]));
        let weights = [(self.fields.title, 1.5), (self.fields.text, 1.0), (self.fields.details, 0.4)];
        let mut clauses: Vec<Clause> = vec![(
            Occur::Should,
            Box::new(ConstScoreQuery::new(term(self.fields.exact, &text.trim().to_lowercase()), EXACT_SCORE)),
        )];
        for word in words.iter().take(MAX_WORDS) {
            clauses.extend(
                weights
                    .map(|(field, weight)| (Occur::Should, Box::new(BoostQuery::new(term(field, word), weight)) as _)),
            );
        }
        BooleanQuery::new(clauses)
    }

    fn passing(&self, filter: &Filter) -> Clause {
        let (occur, labels) = match filter {
            Filter::AnyOf(labels) => (Occur::Must, labels),
            Filter::NoneOf(labels) => (Occur::MustNot, labels),
        };
        let any = BooleanQuery::union(labels.iter().map(|label| term(self.fields.label, label)).collect());
        (occur, Box::new(ConstScoreQuery::new(Box::new(any), 0.0)))
    }
}

fn term(field: Field, text: &str) -> Box<dyn tantivy::query::Query> {
    Box::new(TermQuery::new(Term::from_field_text(field, text), IndexRecordOption::WithFreqs))
}
