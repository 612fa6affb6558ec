//! The files in which MCP clients keep their servers: reading them, and changing them reversibly.

mod file;
mod folders;
mod plan;
mod runner;

pub use file::{Backup, ConfigFile, Entry, OWN_ENTRY};
pub use plan::{Found, Plan, Planner, Server, Variables};
pub use runner::Runner;
