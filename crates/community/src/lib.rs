//! Collections of records that a community keeps: who sees them, their files, suggestions, curators and history.
//!
//! An app has a [`Library`] of books, such as one for each language. A record is a JSON object that is kept as it came,
//! and a [`Shape`] says what its fields mean. The database is the truth, and each process keeps a [`Shelf`] of a book.

mod access;
mod book;
pub mod command;
pub mod curate;
pub mod files;
mod finder;
mod history;
mod import;
mod library;
mod shape;
mod suggest;
mod tables;
pub mod web;

pub use access::{ACCESS, Audience, Guard, MODEL, Reader};
pub use book::{Book, Settings};
pub use finder::Finder;
pub use history::Change;
pub use import::Imported;
pub use library::{Edit, Library, Record, Shelf};
pub use shape::{Body, Field, Kind, Shape, text_of, texts_of};
pub use suggest::Proposal;
pub use tables::Tables;
