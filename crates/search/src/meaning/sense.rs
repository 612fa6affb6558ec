//! Compares one query's vector with an index's documents.

use std::sync::Arc;

use parking_lot::RwLockReadGuard;

use super::vectors::{Quantised, Vectors};

/// Where each document's vector is, when the file of vectors was at this mark.
#[derive(Default)]
pub(crate) struct Rows {
    pub(super) mark: Option<(u64, u64)>,
    pub(super) of_document: Vec<Option<u32>>,
    /// How many documents that are still there have none.
    pub(super) missing: usize,
}

pub(crate) struct Embedded {
    pub(super) vector: Quantised,
    pub(super) is_gibberish: bool,
}

pub(crate) struct Sense<'a> {
    pub(super) vectors: RwLockReadGuard<'a, Vectors>,
    pub(super) rows: Arc<Rows>,
    pub(super) query: &'a Quantised,
    pub least_cosine: f32,
    pub is_gibberish: bool,
}

impl Sense<'_> {
    pub fn cosine(&self, document: u32) -> Option<f32> {
        self.rows.of_document[document as usize].map(|row| self.vectors.cosine(row, self.query))
    }

    /// At least `count` documents, by how many signs their vectors share with the query's. That
    /// reads an eighth of what cosines would, and ranks nearly as they do.
    pub fn roughly_nearest(&self, passes: &[bool], count: usize) -> Vec<u32> {
        let signs: Vec<u64> = Quantised::signs(&self.query.values).collect();
        let (mut at_distance, far) = (vec![0; 64 * signs.len() + 2], 64 * signs.len() as u32 + 1);
        let distance = |(row, passes): (&Option<u32>, &bool)| {
            let theirs = row
                .filter(|_| *passes)
                .and_then(|row| self.vectors.signs.get(row as usize * signs.len()..)?.get(..signs.len()));
            let distance = theirs
                .map_or(far, |theirs| theirs.iter().zip(&signs).map(|(left, right)| (left ^ right).count_ones()).sum());
            at_distance[distance as usize] += 1;
            distance
        };
        let (distances, mut nearer): (Vec<u32>, _) =
            (self.rows.of_document.iter().zip(passes).map(distance).collect(), 0);
        let reach = (0..far).find(|distance| {
            nearer += at_distance[*distance as usize];
            nearer >= count
        });
        (0..)
            .zip(distances)
            .filter(|(_, distance)| *distance <= reach.unwrap_or(far - 1))
            .map(|(document, _)| document)
            .collect()
    }
}
