//! TPMJS's executor protocol 1.1, and a remote executor as a source of tools.

mod remote;
pub mod wire;

pub use remote::{RemoteExecutor, RemotePackage};
