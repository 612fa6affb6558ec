//! The vocabulary that every other crate shares. Nothing here does I/O.

mod error;
mod hash;
mod id;
mod limits;
mod progress;
mod source;
pub mod text;
mod tool;

pub use error::{Context, Error, ErrorKind, Result};
pub use hash::ContentHash;
pub use id::{SourceRef, ToolId};
pub use limits::{Limit, Limits};
pub use progress::{Progress, Silent};
pub use source::{Access, Call, Outcome, Source};
pub use tool::{EnvNeed, Health, Tool};
