//! The folders that an app may use for one caller. Every path from a user, a file or a model passes through it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use toolyard_types::{Access, ErrorKind, Result, text};

use crate::Platform;

#[derive(Clone)]
pub struct Reach {
    app: &'static str,
    /// Canonical, each with whether it can be written.
    folders: BTreeMap<PathBuf, bool>,
    hidden: Vec<PathBuf>,
}

impl Reach {
    pub fn granted(platform: &Platform, app: &'static str, access: &Access) -> Self {
        let hidden = platform.npm().hidden().map(Path::to_owned).collect();
        Self { app, folders: access.grants.folders.clone(), hidden }
    }

    /// For a canonical path that is its own grant, such as one that the owner typed.
    #[must_use]
    pub fn and(mut self, folder: &Path, is_writable: bool) -> Self {
        *self.folders.entry(folder.into()).or_default() |= is_writable;
        self
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.keys().map(PathBuf::as_path)
    }

    /// This and the next take a canonical path.
    pub fn reads(&self, path: &Path) -> bool {
        self.folders().any(|folder| path.starts_with(folder)) && !self.hides(path)
    }

    pub fn writes(&self, path: &Path) -> bool {
        let nearest = self.folders.iter().rfind(|(folder, _)| path.starts_with(folder));
        nearest.is_some_and(|(_, is_writable)| *is_writable) && !self.hides(path)
    }

    pub fn hides(&self, path: &Path) -> bool {
        self.hidden.iter().any(|hidden| path.starts_with(hidden))
    }

    /// The same as `resolve`, but quicker, under a folder that is known to be canonical.
    pub fn resolve_in(&self, folder: &Path, rest: &Path) -> Result<PathBuf> {
        let step = |path: PathBuf, part| {
            let next = path.join(part);
            (matches!(part, Component::Normal(_)) && !next.is_symlink()).then_some(next)
        };
        let plain = rest.components().try_fold(folder.to_owned(), step).filter(|path| self.reads(path));
        plain.map_or_else(|| self.resolve(&folder.join(rest)), Ok)
    }

    /// Where an absolute path really leads, whether or not anything is there yet.
    pub fn resolve(&self, path: &Path) -> Result<PathBuf> {
        let found =
            path.ancestors().find_map(|above| Some((above.canonicalize().ok()?, path.strip_prefix(above).ok()?)));
        // What is missing must not be a link with no target, nor climb out again.
        let real = found.and_then(|(real, rest)| match rest.iter().next() {
            None => Some(real),
            Some(next) if real.join(next).is_symlink() || rest.iter().any(|part| part == "..") => None,
            Some(_) => Some(real.join(rest)),
        });
        real.filter(|real| self.reads(real)).ok_or_else(|| {
            let shown = text::head(&path.to_string_lossy(), 1000);
            ErrorKind::Denied.error(format!("{shown} is outside the folders that {} may read", self.app)).hint(format!(
                "toolyard grant {} --dir {}",
                self.app,
                text::shell_word(&shown)
            ))
        })
    }
}
