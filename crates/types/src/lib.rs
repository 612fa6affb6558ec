//! The vocabulary that every other crate shares. Nothing here does I/O.

mod access;
mod error;
mod hash;
mod host;
mod id;
mod limits;
mod progress;
mod secret;
mod source;
pub mod text;
mod tool;
mod traffic;

pub use error::{Context, Error, ErrorKind, Result};
pub use hash::ContentHash;
pub use id::{SourceRef, ToolId};
pub use limits::{Limit, Limits};
pub use progress::{Progress, Silent};
pub use access::{Access, Grants, SecretGrant};
pub use host::{Endpoint, Host, HostRule};
pub use secret::Secret;
pub use traffic::{Place, Refusal, Snag, Traffic};
pub use source::{Call, Outcome, Source};
pub use tool::{EnvNeed, Health, Tool};
