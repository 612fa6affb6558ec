//! The messages between Toolyard and a launcher: one line of JSON each.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{Exit, Method, Shown, Spec};

/// The launcher's `argv[0]`.
pub(crate) const LAUNCHER_NAME: &str = "toolyard-sandbox";

/// The first message to a launcher.
#[derive(Serialize, Deserialize)]
pub(crate) struct Launch {
    pub method: Method,
    pub spec: Spec,
    /// Folders that stay out of sight even inside a shown one.
    pub hidden: Vec<PathBuf>,
    /// The scratch folder, for the methods that cannot mount one. The launcher makes and removes it.
    pub scratch: PathBuf,
}

/// The second and last message to a launcher.
#[derive(Serialize, Deserialize)]
pub(crate) struct Attach {
    pub paths: Vec<Shown>,
    /// TCP ports to listen on, inside the network namespace.
    pub ports: Vec<u16>,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Report {
    /// Comes with the sockets of [`crate::Doors`], in the order of its fields.
    Attached,
    Failed(String),
    Exited(Exit),
}

pub(crate) fn encode(message: &impl Serialize) -> std::io::Result<Vec<u8>> {
    let mut line = serde_json::to_vec(message)?;
    line.push(b'\n');
    Ok(line)
}
