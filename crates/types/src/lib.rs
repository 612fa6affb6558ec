//! The vocabulary that every other crate shares. Nothing here does I/O.

mod about;
mod access;
mod credit;
mod error;
mod hash;
mod host;
mod id;
mod json;
mod launch;
mod limits;
mod listener;
mod progress;
mod scope;
mod secret;
mod source;
pub mod template;
pub mod text;
mod tool;
mod traffic;

pub use about::{About, CleanupStep, Declared, HealthCheck};
pub use access::{Access, Grants, SecretGrant};
/// Boxes an `async fn`'s future. Without it, the function and all that it awaits are compiled again in each crate, and
/// each part of a crate, that awaits it. Put it on those that are large and widely called. A lifetime within a
/// parameter's type needs a name, which `self` must have too. It drops the parts of a parameter that it does not use
/// at once, so keep it off functions that are handed a guard.
pub use async_recursion::async_recursion as compiled_once;
pub use credit::Credit;
pub use error::{Context, Error, ErrorKind, Original, Result};
pub use hash::ContentHash;
pub use host::{Endpoint, Host, HostRule};
pub use id::{SourceRef, ToolId};
pub use json::{Fields, Json};
pub use launch::{BuiltIn, Invocation, Launch, NpmServer, Program, PythonEnvironment, Remote};
pub use limits::{Clock, Limit, Limits};
pub use listener::{Listener, PROGRESS, Wishes};
pub use progress::{Progress, Silent};
pub use scope::Scope;
pub use secret::Secret;
pub use source::{Call, Outcome, Source};
pub use tool::{EnvNeed, Health, Tool};
pub use traffic::{Place, Refusal, Snag, Traffic};
