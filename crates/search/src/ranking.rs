//! Fuses keywords and meaning into one order.
//!
//! Both scores are raw, not scaled to the best hit, so that a poor best hit still looks poor.

use crate::meaning::Sense;
use crate::snapshot::Snapshot;

/// A document's score is its cosine to the query, plus this much for each unit of BM25.
pub(crate) const KEYWORD_WEIGHT: f32 = 0.08;
/// The embedding of a mistyped word means little, so its correction decides.
const KEYWORD_WEIGHT_IF_GUESSED: f32 = 0.6;
/// Cosines are worked out exactly for this many by keywords, and as many by a rough likeness.
const CANDIDATES: usize = 1000;
/// A hit that shares no word with the query needs this share of the best cosine.
const SHARE_OF_BEST: f32 = 0.45;
/// A part of a request has its best hit moved up if that scores this share of the whole request's best.
const PART_SHARE: f32 = 0.75;
/// Or this much, since a part with many words would otherwise drown a short one.
const GOOD_FOR_A_PART: f32 = 0.35;

#[derive(Clone, Copy)]
pub(crate) struct Scored {
    pub document: u32,
    pub score: f32,
}

impl Snapshot {
    /// Every hit, in no order.
    pub fn score(
        &self,
        text: &str,
        passes: &[bool],
        sense: Option<&Sense>,
        depth: usize,
        keyword_weight: f32,
    ) -> tantivy::Result<Vec<Scored>> {
        let keywords = self.keywords(text, passes)?;
        let weight = if keywords.is_guessed { KEYWORD_WEIGHT_IF_GUESSED } else { keyword_weight };
        let matching =
            (0..).zip(keywords.scores.iter().zip(passes)).filter(|(_, (score, passes))| **score > 0.0 && **passes);
        let mut hits: Vec<Scored> =
            matching.map(|(document, (score, _))| Scored { document, score: weight * score }).collect();
        let Some(sense) = sense else {
            // What a cosine would most likely have been, so that a bonus weighs the same with a model and without.
            hits.iter_mut().for_each(|hit| hit.score += likely_cosine(keywords.scores[hit.document as usize]));
            return Ok(hits);
        };
        let compared = CANDIDATES.max(depth).min(hits.len());
        if compared < hits.len() {
            hits.select_nth_unstable_by(compared, |left, right| right.score.total_cmp(&left.score));
        }
        let alike: Vec<Scored> = sense
            .roughly_nearest(passes, CANDIDATES)
            .into_iter()
            .filter_map(|document| Some(Scored { document, score: sense.cosine(document)? }))
            .collect();
        let mut is_compared = vec![false; passes.len()];
        for document in hits[..compared].iter().chain(&alike).map(|hit| hit.document) {
            is_compared[document as usize] = true;
        }
        // One that is not embedded yet must still be found by its words.
        for hit in hits.iter_mut().filter(|hit| is_compared[hit.document as usize]) {
            hit.score +=
                sense.cosine(hit.document).unwrap_or_else(|| likely_cosine(keywords.scores[hit.document as usize]));
        }
        let best = alike.iter().map(|hit| hit.score).fold(0.0, f32::max);
        // With a shared word, the query is about something here. Without, meaning alone must show that.
        if !hits.is_empty() || best >= sense.least_cosine {
            let is_doubtful = keywords.is_guessed || (keywords.is_mostly_unknown && sense.is_gibberish);
            let least = if is_doubtful { sense.least_cosine } else { best * SHARE_OF_BEST };
            hits.extend(
                alike.into_iter().filter(|hit| keywords.scores[hit.document as usize] == 0.0 && hit.score >= least),
            );
        }
        Ok(hits)
    }

    /// The first `count`: exact names, then all that are not demoted, each by score and bonus.
    pub fn best_of(&self, mut hits: Vec<Scored>, exact: &[u32], count: usize) -> Vec<Scored> {
        for hit in &mut hits {
            hit.score += self.bonus[hit.document as usize];
        }
        let rank = |hit: &Scored| (exact.binary_search(&hit.document).is_err(), self.is_demoted[hit.document as usize]);
        let order = |left: &Scored, right: &Scored| {
            rank(left)
                .cmp(&rank(right))
                .then(right.score.total_cmp(&left.score))
                .then(left.document.cmp(&right.document))
        };
        // Most hits fall below the last that is kept, and cost one comparison.
        let (mut best, mut worst_kept) = (Vec::new(), None);
        for hit in hits {
            if worst_kept.is_none_or(|worst| order(&hit, &worst).is_lt()) {
                best.push(hit);
                if best.len() > 2 * count + 64 {
                    worst_kept = Some(*best.select_nth_unstable_by(count, order).1);
                    best.truncate(count + 1);
                }
            }
        }
        best.sort_unstable_by(order);
        best.truncate(count);
        best
    }

    /// Gives each part's best hit a place near the top, so that one part's many hits crowd out no other.
    pub fn cover_parts(&self, ranked: &mut Vec<Scored>, leaders: Vec<Scored>) {
        let least = ranked.first().map_or(0.0, |best| GOOD_FOR_A_PART.min(best.score * PART_SHARE));
        let leaders: Vec<Scored> = leaders
            .into_iter()
            .filter(|leader| leader.score >= least && !self.is_demoted[leader.document as usize])
            .collect();
        let room = leaders.len() + 1;
        for leader in &leaders {
            let is_leader = |hit: &Scored| leaders.iter().any(|leader| leader.document == hit.document);
            if ranked.iter().take(room).all(|hit| hit.document != leader.document) {
                ranked.retain(|hit| hit.document != leader.document);
                let place = ranked
                    .iter()
                    .take(room)
                    .rposition(|hit| !is_leader(hit))
                    .filter(|_| ranked.len() >= room)
                    .unwrap_or(ranked.len());
                let displaced = (place < ranked.len()).then(|| ranked.remove(place));
                ranked.insert(place, *leader);
                ranked.splice(room.min(ranked.len())..room.min(ranked.len()), displaced);
            }
        }
    }
}

fn likely_cosine(keyword_score: f32) -> f32 {
    0.2 + 0.5 * keyword_score / (1.5 + keyword_score)
}
