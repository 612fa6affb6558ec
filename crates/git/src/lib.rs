//! Finds, fetches and reads git repositories, for one user and within what that user may reach.
//!
//! It runs the `git` program, which never gets the network or a token, and runs nothing that a repository configures.

mod history;
mod mirror;
mod origin;
mod program;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use history::{Change, Commit, Span};
pub use mirror::Need;
pub use origin::{Found, Origin, is_tracked, is_vendored, sole_forge};
use toolyard_app::{Platform, Reach};
use toolyard_registry::Caller;
use toolyard_types::{Access, Call, Result};

/// Who is asking, and so what can be opened.
pub struct Opener<'a> {
    pub platform: &'a Platform,
    pub user: &'a str,
    /// With none, it is the home's owner, whose paths and URLs are their own grants.
    access: Option<Arc<Access>>,
    reach: Reach,
}

/// A repository, or any folder of code, on this disk.
pub struct Repository {
    /// Canonical.
    pub folder: PathBuf,
    /// What git's own files must lie in, for a caller with grants.
    reach: Option<Reach>,
    /// Keeps other processes from fetching into a mirror while it is read.
    _lock: Option<File>,
}

impl<'a> Opener<'a> {
    pub fn of_owner(platform: &'a Platform, app: &'static str, user: &'a str) -> Self {
        Self { platform, user, access: None, reach: Reach::granted(platform, app, &Access::default()) }
    }

    pub fn of_call(platform: &'a Platform, app: &'static str, call: &Call<'a>) -> Self {
        let reach = Reach::granted(platform, app, call.access);
        Self { platform, user: call.caller, access: Some(call.access.clone()), reach }
    }

    /// For what the owner's agents added: it opens only what has been granted to the app.
    pub async fn as_granted(&self, app: &'static str) -> Result<Self> {
        let access = match &self.access {
            Some(access) => access.clone(),
            None => self.platform.app_access(&Caller::owner(), app).await?,
        };
        Ok(Self { reach: Reach::granted(self.platform, app, &access), access: Some(access), ..*self })
    }

    pub fn is_owner(&self) -> bool {
        self.access.is_none()
    }

    /// It knows which folders stay hidden inside any other.
    pub fn reach(&self) -> &Reach {
        &self.reach
    }

    /// `secret` names the owner's token for it. A caller's token is whichever is granted for its host.
    pub async fn open(&self, origin: &Origin, need: Need, secret: Option<&str>) -> Result<Repository> {
        match origin {
            Origin::Folder(path) => Ok(Repository {
                folder: self.folder(path)?,
                reach: self.access.as_ref().map(|_| self.reach.clone()),
                _lock: None,
            }),
            Origin::Forge(url) => mirror::fetch(self, url, need, &self.access_to(url, secret).await?).await,
        }
    }

    async fn access_to(&self, url: &str, secret: Option<&str>) -> Result<Arc<Access>> {
        match &self.access {
            Some(access) => Ok(access.clone()),
            None => toolyard_forge::owners_access(self.platform, url, secret).await,
        }
    }

    fn folder(&self, path: &Path) -> Result<PathBuf> {
        let path = match self.access {
            Some(_) if !path.is_absolute() => return Err(origin::not_absolute(path)),
            Some(_) => self.reach.resolve(path)?,
            None => path.canonicalize().map_err(|_| origin::no_folder(path))?,
        };
        if path.is_dir() { Ok(path) } else { Err(origin::no_folder(&path)) }
    }
}
