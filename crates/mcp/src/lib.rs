//! The Model Context Protocol: serving it, MCP servers as sources, and its clients' config files.
//!
//! Messages are read one level deep, and what is inside passes through as text. So a field that
//! Toolyard has never heard of arrives as it was sent.

pub mod client;
pub mod config;
pub mod headers;
mod lines;
pub mod message;
pub mod serve;
mod settings;

pub use lines::{LineReader, write_lines};
pub use settings::McpSettings;
