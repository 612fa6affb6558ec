//! Where commands act: on this home, or on the server in `TOOLYARD_URL`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toolyard_app::Platform;
use toolyard_registry::{Home, Registry};
use toolyard_server::Api;
use toolyard_types::{Context, ErrorKind, Result, Secret, SourceRef, ToolId};

use crate::progress::Terminal;

pub struct Session {
    api: Api,
    /// With none, the session is remote.
    pub registry: Option<Arc<Platform>>,
    pub progress: Arc<Terminal>,
}

impl std::ops::Deref for Session {
    type Target = Api;

    fn deref(&self) -> &Api {
        &self.api
    }
}

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

pub fn remote_url() -> Option<String> {
    variable("TOOLYARD_URL")
}

/// With its agents and apps, which are among its tools.
pub async fn open_registry() -> Result<Arc<Platform>> {
    let home = Home::from_env()?;
    Platform::open(Registry::open(&home, home.npm()?).await?, crate::commands::apps::ALL).await
}

impl Session {
    pub async fn at(url: Option<String>, progress: &Arc<Terminal>) -> Result<Self> {
        let Some(url) = url else {
            let registry = open_registry().await?;
            return Ok(Self {
                api: Api::local(registry.clone(), progress.clone()),
                registry: Some(registry),
                progress: progress.clone(),
            });
        };
        // TOOLYARD_KEY is for the server in TOOLYARD_URL, and for no other.
        let key = match variable("TOOLYARD_KEY").filter(|_| remote_url().as_ref() == Some(&url)) {
            Some(key) => key,
            None => Logins::read()?.tokens.remove(&Api::checked_url(&url)?).ok_or_else(|| {
                ErrorKind::Unauthenticated
                    .error(format!("you are not signed in to {url}"))
                    .hint(format!("set TOOLYARD_KEY, or run: toolyard login {url}"))
            })?,
        };
        Ok(Self { api: Api::remote(&url, Some(Secret::new(key)))?, registry: None, progress: progress.clone() })
    }

    pub fn into_api(self) -> Api {
        self.api
    }

    /// A tool's id or a source, with any path in it made to mean the same from any folder.
    pub fn anchored(&self, typed: &str, base: &Path) -> Result<String> {
        let (SourceRef::Path(path), tool) = ToolId::or_source(typed)? else { return Ok(typed.into()) };
        let path = std::path::absolute(base.join(path)).cannot("find the working folder")?;
        Ok(format!("{}{}", path.display(), tool.map(|tool| format!("::{tool}")).unwrap_or_default()))
    }

    /// A server would take a path for one of its own.
    pub fn source<'a>(&self, typed: &'a str) -> Result<&'a str> {
        match typed.rsplit_once("::").map_or(typed, |(source, _)| source).parse()? {
            SourceRef::Path(_) if self.registry.is_none() => Err(ErrorKind::Usage
                .error("a server cannot read this machine's files")
                .hint("toolyard publish ./folder")),
            _ => Ok(typed),
        }
    }
}

/// The sessions that `login` has kept.
#[derive(Default, Serialize, Deserialize)]
pub struct Logins {
    /// The last server that was signed in to.
    pub current: Option<String>,
    pub tokens: BTreeMap<String, String>,
}

impl Logins {
    fn file() -> Result<PathBuf> {
        Ok(Home::from_env()?.folder.join("logins.json"))
    }

    pub fn read() -> Result<Self> {
        let file = Self::file()?;
        match std::fs::read(&file) {
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Self::default()),
            read => read
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .cannot(format_args!("read {}", file.display())),
        }
    }

    /// Only its owner can read the file.
    pub fn save(&self) -> Result<()> {
        toolyard_files::replace(&Self::file()?, toolyard_types::Json::of(self).as_str(), toolyard_files::Keep::Secret)
    }
}
