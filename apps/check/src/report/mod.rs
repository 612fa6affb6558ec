//! A record, for people and for code review.

pub(crate) mod sarif;
pub(crate) mod text;
