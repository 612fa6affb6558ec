//! How a source that is not an npm tool package is started or reached. This is also its stored form.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{ContentHash, HostRule, template};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Launch {
    NpmServer(NpmServer),
    ProgramServer(Program),
    RemoteServer(Remote),
    Command(Program),
    OpenApi(Remote),
    BuiltIn(BuiltIn),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuiltIn {
    pub kind: String,
    pub id: String,
}

/// Arguments and values are templates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Invocation {
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The working folder, if it is not the program's own.
    pub folder: Option<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NpmServer {
    pub package: String,
    pub version: ContentHash,
    /// The command's file, from the package's folder.
    pub file: String,
    pub invocation: Invocation,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    /// With `python`, a command in that environment.
    pub path: PathBuf,
    /// The files that it is made of, which it can read.
    pub code: BTreeSet<PathBuf>,
    pub python: Option<PythonEnvironment>,
    pub invocation: Invocation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PythonEnvironment {
    pub interpreter: PathBuf,
    pub requirements: Vec<String>,
    /// Every package that was installed, as `name==version`.
    pub pins: BTreeSet<String>,
}

/// The URL and the headers' values are templates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Remote {
    pub url: String,
    pub headers: BTreeMap<String, String>,
    /// An admin named it, so its address need not be public.
    pub may_be_private: bool,
    /// For each secret that goes in a query, the parameter's name.
    pub query_keys: BTreeMap<String, String>,
}

impl Launch {
    pub fn is_server(&self) -> bool {
        matches!(self, Self::NpmServer(_) | Self::ProgramServer(_) | Self::RemoteServer(_))
    }

    pub fn remote(&self) -> Option<&Remote> {
        match self {
            Self::RemoteServer(remote) | Self::OpenApi(remote) => Some(remote),
            _ => None,
        }
    }

    /// The secrets and settings that it cannot start without.
    pub fn variables(&self) -> BTreeSet<&str> {
        let templates: Vec<&String> = match self {
            Self::BuiltIn(_) => Vec::new(),
            Self::NpmServer(NpmServer { invocation, .. })
            | Self::ProgramServer(Program { invocation, .. })
            | Self::Command(Program { invocation, .. }) => {
                invocation.args.iter().chain(invocation.env.values()).collect()
            }
            Self::RemoteServer(remote) | Self::OpenApi(remote) => {
                remote.headers.values().chain([&remote.url]).collect()
            }
        };
        templates.into_iter().flat_map(|text| template::variables(text)).collect()
    }
}

impl Remote {
    pub fn host(&self) -> Option<HostRule> {
        HostRule::of_url(&self.url)
    }
}
