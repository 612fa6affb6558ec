//! Counts and orders hits by their labels.

use std::collections::BTreeMap;

use crate::Query;
use crate::ranking::Scored;
use crate::snapshot::Snapshot;

impl Snapshot {
    /// The query's facets, and up to `depth` of the hits that it puts first.
    pub fn by_labels(
        &self,
        query: &Query,
        hits: &[Scored],
        depth: usize,
    ) -> tantivy::Result<(BTreeMap<String, usize>, Vec<u32>)> {
        let (mut facets, mut first) = (BTreeMap::new(), Vec::new());
        if query.facet.is_none() && query.first.is_empty() {
            return Ok((facets, first));
        }
        let mut is_hit = vec![false; self.keys.len()];
        hits.iter().for_each(|hit| is_hit[hit.document as usize] = true);
        if let Some(prefix) = query.facet {
            for segment in self.searcher.segment_readers() {
                let labels = segment.inverted_index(self.fields.label)?;
                let mut labels = labels.terms().range().ge(prefix).into_stream()?;
                while let Some(rest) = labels.next().and_then(|(label, _)| label.strip_prefix(prefix.as_bytes())) {
                    facets.insert(String::from_utf8_lossy(rest).into_owned(), 0);
                }
            }
            for (rest, count) in &mut facets {
                self.each_with(self.fields.label, &format!("{prefix}{rest}"), |document| {
                    *count += usize::from(is_hit[document])
                })?;
            }
            facets.retain(|_, count| *count > 0);
        }
        for label in query.first.iter() {
            if first.len() >= depth {
                break;
            }
            self.each_with(self.fields.label, label, |document| {
                first.extend(is_hit[document].then_some(document as u32))
            })?;
        }
        Ok((facets, first))
    }
}
