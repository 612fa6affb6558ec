//! Plain vectors, for a caller that compares texts in its own way. Each has length 1, or is zeros for a text that the
//! model cannot read. An error says why there is no model.

use std::sync::Arc;

use toolyard_types::{Context, ErrorKind, Result};

use super::vectors::{Quantised, norm};
use super::{Meanings, key_of};

impl Meanings {
    /// For texts that are seen once, of which nothing is kept.
    pub async fn passing_vectors(self: &Arc<Self>, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.need_model()?;
        let prefixed = texts.iter().map(|text| format!("{}{text}", self.settings.document_prefix)).collect();
        let mut vectors = self.embed_passages(prefixed).await?;
        for vector in &mut vectors {
            let length = norm(vector);
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(vectors)
    }

    /// For texts that come again, whose vectors stay in the cache.
    pub async fn kept_vectors(self: &Arc<Self>, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        self.need_model()?;
        self.catch_up();
        let keys: Vec<u64> = texts.iter().map(|text| key_of(&[(*text).to_owned()])).collect();
        let is_missing = |(key, _): &(u64, &str)| !self.vectors.read().rows.contains_key(key);
        let (missing, unknown): (Vec<u64>, Vec<&str>) =
            keys.iter().copied().zip(texts.iter().copied()).filter(is_missing).unzip();
        if !missing.is_empty() {
            let made = self.passing_vectors(&unknown).await?;
            let made: Vec<_> = missing.into_iter().zip(made.iter().map(|vector| Quantised::of(vector))).collect();
            self.vectors.write().add(&made).cannot("keep the vectors")?;
        }
        let vectors = self.vectors.read();
        let all = keys.iter().map(|key| vectors.rows.get(key).map(|row| vectors.unit(*row)));
        all.collect::<Option<_>>().ok_or_else(|| ErrorKind::System.error("the vectors' file was deleted while in use"))
    }

    fn need_model(&self) -> Result<()> {
        match () {
            () if self.is_off() => Err(ErrorKind::NeedsConfig.error("`search.model` is \"none\"")),
            () if self.needs_download() => Err(ErrorKind::NotFound.error("the search model is not downloaded yet")),
            () => Ok(()),
        }
    }
}
