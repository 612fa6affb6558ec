//! What the catalogue lends to an app that keeps a collection of its own.

use std::sync::Arc;

use bytes::Bytes;
use toolyard_search::Meanings;
use toolyard_types::{Remote, Result};

use crate::Registry;

impl Registry {
    /// The search model, so that it is loaded once.
    pub fn meanings(&self) -> &Arc<Meanings> {
        &self.finder.meanings
    }

    /// For a URL that the home's owner has typed, which is its own grant.
    pub async fn fetch_typed(&self, url: &str, max_bytes: usize) -> Result<Bytes> {
        Ok(self.download(&Remote { url: url.into(), may_be_private: true, ..Remote::default() }, max_bytes).await?.0)
    }
}
