//! Ranks documents by their words and their meaning. It does not know that they are tools.
//!
//! An index is derived from something else. It remembers the revision that it was made from, and
//! starts again empty if it cannot be read.

mod fields;
mod index;
mod keywords;
mod labels;
mod meaning;
mod parts;
mod passing;
mod query;
mod ranking;
mod snapshot;
mod spelling;
mod words;

pub use index::{Index, Update};
pub use meaning::{Meanings, SearchSettings};
pub use passing::best_matches;
pub use query::{Filter, Found, Query};
pub use words::{spaced, words_of};

#[derive(Clone, Debug, Default)]
pub struct Document {
    /// Documents are replaced a group at a time.
    pub group: String,
    /// A query that is exactly one of these, in any case, ranks it first.
    pub exact: Vec<String>,
    /// All that keywords are matched against.
    pub text: String,
    /// Its meaning is the mean of theirs.
    pub passages: Vec<String>,
    /// What filters select on.
    pub labels: Vec<String>,
    /// Added to its score, on a scale where a good match has 0.5. It also orders a list that has no query.
    pub bonus: f32,
    /// It comes after all documents that are not.
    pub is_demoted: bool,
    /// Comes back with a hit.
    pub payload: Vec<u8>,
}
