//! Answers a query.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use tantivy::schema::Value;
use toolyard_types::{Context, Result, compiled_once};

use crate::Index;
use crate::index::unless_damaged;
use crate::meaning::Embedded;
use crate::parts::parts_of;
use crate::ranking::{KEYWORD_WEIGHT, Scored};
use crate::snapshot::Snapshot;

/// From this many documents, scoring a text takes longer than starting a thread.
const LARGE_INDEX: usize = 20_000;

#[derive(Clone)]
pub enum Filter {
    AnyOf(Vec<String>),
    NoneOf(Vec<String>),
}

#[derive(Clone, Default)]
pub struct Query {
    /// With none, all documents that pass the filters are listed.
    pub text: Option<String>,
    /// For a text that describes one thing, and so is not searched in parts: what a unit of BM25 adds to a cosine.
    pub blend: Option<f32>,
    /// They apply before the cut.
    pub filters: Vec<Filter>,
    /// Hits that have these labels come first, in this order.
    pub first: Arc<[String]>,
    /// Count the hits for each label that starts with this.
    pub facet: Option<&'static str>,
    pub offset: usize,
    pub limit: usize,
}

#[derive(Default)]
pub struct Found {
    pub total: usize,
    /// The payloads, best first.
    pub hits: Vec<Vec<u8>>,
    /// Of each of those.
    pub scores: Vec<f32>,
    /// By the rest of the label.
    pub facets: BTreeMap<String, usize>,
    /// Why some or all of the ranking went by keywords alone, if it did.
    pub shortfall: Option<String>,
}

impl Index {
    /// An error means that the index is damaged.
    #[compiled_once]
    pub async fn search(&self, query: &Query) -> Result<Found> {
        let snapshot = self.snapshot();
        let parts = query.text.iter().filter(|_| query.blend.is_none()).flat_map(|text| parts_of(text));
        let texts: Vec<&str> = query.text.as_deref().into_iter().chain(parts).collect();
        let embedded = self.meanings.embed_queries(&texts).await;
        let found = unless_damaged(|| self.find(&snapshot, query, &texts, embedded.as_deref().unwrap_or_default()))
            .cannot("search")?;
        let failure = embedded.err().map(|error| format!("ranked by keywords alone, as {error}"));
        Ok(Found { shortfall: failure.or(found.shortfall), ..found })
    }

    /// `texts` are the whole request, and then its parts.
    fn find(
        &self,
        snapshot: &Snapshot,
        query: &Query,
        texts: &[&str],
        embedded: &[Option<Embedded>],
    ) -> tantivy::Result<Found> {
        let (passes, depth) =
            (snapshot.passing(&query.filters)?, query.offset.saturating_add(query.limit).min(snapshot.keys.len()));
        let score = |place: usize| {
            snapshot.score(
                texts[place],
                &passes,
                embedded
                    .get(place)
                    .and_then(Option::as_ref)
                    .map(|embedded| self.meanings.sense(embedded, snapshot))
                    .as_ref(),
                depth,
                query.blend.unwrap_or(KEYWORD_WEIGHT),
            )
        };
        let mut exact = Vec::new();
        if let Some(text) = texts.first() {
            snapshot.each_with(snapshot.fields.exact, &text.trim().to_lowercase(), |document| {
                exact.extend(passes[document].then_some(document as u32))
            })?;
        }
        let whole = || match texts {
            [] => Ok((0..)
                .zip(&passes)
                .filter(|(_, passes)| **passes)
                .map(|(document, _)| Scored { document, score: 0.0 })
                .collect()),
            _ => score(0),
        };
        let parts = if exact.is_empty() { 1..texts.len() } else { 0..0 };
        let leader = |place| Ok(snapshot.best_of(score(place)?, &[], 1).pop());
        let (mut hits, leaders) = beside(whole, parts, leader, snapshot.keys.len() >= LARGE_INDEX)?;
        let leaders: Vec<Scored> = leaders.into_iter().flatten().collect();
        add_missing(&mut hits, exact.iter().map(|document| Scored { document: *document, score: 0.0 }).collect());
        add_missing(&mut hits, leaders.iter().map(|leader| Scored { score: 0.0, ..*leader }).collect());
        let (total, missing) =
            (hits.len(), if embedded.is_empty() { 0 } else { self.meanings.unembedded(snapshot, &passes) });
        let (facets, first) = snapshot.by_labels(query, &hits, depth)?;
        let mut ranked = snapshot.best_of(hits, &exact, depth.max(texts.len() + 1));
        snapshot.cover_parts(&mut ranked, leaders);
        if !first.is_empty() {
            ranked.retain(|hit| !first.contains(&hit.document));
            ranked.splice(..0, first.into_iter().map(|document| Scored { document, score: 0.0 }));
        }
        let payload = |hit: &Scored| {
            Ok(snapshot
                .stored(hit.document as usize)?
                .get_first(snapshot.fields.payload)
                .and_then(|payload| payload.as_bytes())
                .unwrap_or_default()
                .to_vec())
        };
        Ok(Found {
            total,
            facets,
            scores: ranked.iter().skip(query.offset).take(query.limit).map(|hit| hit.score).collect(),
            hits: ranked.iter().skip(query.offset).take(query.limit).map(payload).collect::<tantivy::Result<_>>()?,
            shortfall: (missing > 0)
                .then(|| format!("{missing} were ranked by keywords alone, as they are not embedded yet")),
        })
    }
}

/// Does `whole`, and `part` for each place, on threads of their own: a shared pool could keep a query waiting.
fn beside<W, P: Send>(
    whole: impl FnOnce() -> tantivy::Result<W>,
    places: Range<usize>,
    part: impl Fn(usize) -> tantivy::Result<P> + Sync,
    is_worth_threads: bool,
) -> tantivy::Result<(W, Vec<P>)> {
    if !is_worth_threads {
        return Ok((whole()?, places.map(part).collect::<tantivy::Result<_>>()?));
    }
    std::thread::scope(|scope| {
        let part = &part;
        let (threads, whole) = (Vec::from_iter(places.map(|place| scope.spawn(move || part(place)))), whole());
        let parts = threads.into_iter().map(|it| it.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        Ok((whole?, parts.collect::<tantivy::Result<_>>()?))
    })
}

/// `wanted` is short, and `hits` can be most of the index.
fn add_missing(hits: &mut Vec<Scored>, mut wanted: Vec<Scored>) {
    if !wanted.is_empty() {
        let mut is_hit = vec![false; wanted.iter().map(|hit| hit.document as usize + 1).max().unwrap_or(0)];
        hits.iter().for_each(|hit| is_hit.get_mut(hit.document as usize).into_iter().for_each(|it| *it = true));
        wanted.retain(|hit| !std::mem::replace(&mut is_hit[hit.document as usize], true));
        hits.extend(wanted);
    }
}
