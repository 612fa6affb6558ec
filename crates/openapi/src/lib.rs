//! OpenAPI 3.0 and 3.1 documents as sources: each operation is a tool.

mod document;
mod operation;
mod request;
mod schemas;
mod security;
mod source;

pub use document::{Api, MAX_DOCUMENT_BYTES, Operations};
pub use source::OpenApiSource;
