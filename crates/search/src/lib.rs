//! Ranks documents by their words. It does not know that they are tools.
//!
//! An index is derived from something else. It remembers the revision that it was made from, and
//! starts again empty if it cannot be read.

mod fields;
mod index;
mod query;
mod words;

pub use index::{Index, Update};
pub use query::{Filter, Found, Query};

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// Documents are replaced a group at a time.
    pub group: String,
    /// A query that is exactly one of these, in any case, ranks it first.
    pub exact: Vec<String>,
    pub title: String,
    pub text: String,
    /// Words that count for less, such as the names of parameters.
    pub details: String,
    /// What filters select on.
    pub labels: Vec<String>,
    /// From 0 to 1. It breaks ties, and orders a list that has no query.
    pub quality: f32,
    /// It comes after all documents that are not.
    pub is_demoted: bool,
    /// Comes back with a hit.
    pub payload: Vec<u8>,
}
