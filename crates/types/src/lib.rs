//! The vocabulary that every other crate shares. Nothing here does I/O.

mod about;
mod access;
mod error;
mod hash;
mod host;
mod id;
mod json;
mod limits;
mod progress;
mod scope;
mod secret;
mod source;
pub mod text;
mod tool;
mod traffic;

pub use about::{About, CleanupStep, Declared, HealthCheck};
pub use access::{Access, Grants, SecretGrant};
pub use error::{Context, Error, ErrorKind, Result};
pub use hash::ContentHash;
pub use host::{Endpoint, Host, HostRule};
pub use id::{SourceRef, ToolId};
pub use json::Json;
pub use limits::{Limit, Limits};
pub use progress::{Progress, Silent};
pub use scope::Scope;
pub use secret::Secret;
pub use source::{Call, Outcome, Source};
pub use tool::{EnvNeed, Health, Tool};
pub use traffic::{Place, Refusal, Snag, Traffic};
