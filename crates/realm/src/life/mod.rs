//! How characters live when no model thinks for them.

mod rote;
mod routine;
mod settling;

pub(crate) use routine::Task;
