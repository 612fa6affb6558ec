//! What the catalogue lends to an app that keeps a collection of its own.

use std::sync::Arc;

use toolyard_search::Meanings;

use crate::Registry;

impl Registry {
    /// The search model, so that it is loaded once.
    pub fn meanings(&self) -> &Arc<Meanings> {
        &self.finder.meanings
    }
}
