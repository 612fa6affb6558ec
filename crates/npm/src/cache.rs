//! The cache folder. Each entry is made in a stage and renamed into place, so it is whole or absent.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;
use toolyard_types::{ContentHash, Context, Result};

/// A stage is locked just after it is made, so a younger one may be unlocked and still in use.
const STAGE_GRACE: Duration = Duration::from_secs(2);

#[derive(Clone)]
pub(crate) struct Cache {
    root: PathBuf,
}

impl Cache {
    pub fn open(root: &Path) -> Result<Self> {
        let opened = DirBuilder::new().recursive(true).mode(0o700).create(root).and_then(|()| root.canonicalize());
        let root = (opened.cannot(format_args!("use {} as the cache", root.display())))
            .map_err(|error| error.hint("set TOOLYARD_CACHE to a folder that you can write"))?;
        Ok(Self { root })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A program or a set of files that Toolyard itself needs.
    pub fn program(&self, name: &str) -> PathBuf {
        self.root.join("programs").join(name)
    }

    /// A pnpm project whose one dependency is a version of a tool package.
    pub fn package(&self, version: &ContentHash) -> PathBuf {
        self.root.join("packages").join(version.short())
    }

    /// A version's bundles, code caches and descriptions: one folder for each Node and worker runtime.
    pub fn builds(&self, version: &ContentHash) -> PathBuf {
        self.root.join("builds").join(version.short())
    }

    /// All that the package manager may write. Its store and its stages share one mount, for hard links.
    pub fn package_manager_area(&self) -> PathBuf {
        self.root.join("npm")
    }

    pub fn stage(&self) -> Result<Stage> {
        Stage::new(&self.root.join("staging")).cannot("write to the cache")
    }

    pub fn package_manager_stage(&self) -> Result<Stage> {
        Stage::new(&self.package_manager_area().join("staging")).cannot("write to the cache")
    }

    /// Keeps the package manager's store from being collected.
    pub fn hold_store(&self) -> Result<Hold> {
        let area = File::open(self.package_manager_area()).and_then(|area| area.lock_shared().map(|()| area));
        Ok(Hold { _lock: area.cannot("lock the cache")? })
    }

    /// Keeps a version from being discarded, by any process. `None` means that the cache lacks it.
    pub fn hold(&self, version: &ContentHash) -> Option<Hold> {
        let path = self.package(version);
        let folder = File::open(&path).ok()?;
        folder.lock_shared().ok()?;
        // The least recently used are the first to be collected.
        let _ = folder.set_modified(std::time::SystemTime::now());
        // It may have been discarded while we waited for the lock.
        (path.metadata().ok()?.ino() == folder.metadata().ok()?.ino()).then_some(Hold { _lock: folder })
    }

    /// Marks a version as unwanted. It goes now, or, if it is held, at a later discard.
    pub fn discard(&self, version: &ContentHash) {
        let _ = fs::create_dir_all(self.unwanted()).and_then(|()| File::create(self.unwanted().join(version.short())));
        for mark in fs::read_dir(self.unwanted()).into_iter().flatten().flatten() {
            let version = ContentHash::from_stored(mark.file_name().to_string_lossy().into_owned());
            if self.remove_unless_held(&version) == Ok(true) {
                let _ = fs::remove_file(mark.path());
            }
        }
    }

    pub fn remove_unless_held(&self, version: &ContentHash) -> Result<bool> {
        let (stage, package) = (self.stage()?, File::open(self.package(version)));
        if package.as_ref().is_ok_and(|package| package.try_lock().is_err()) {
            return Ok(false);
        }
        let _ = fs::rename(self.builds(version), stage.path().join("builds"));
        let _ = fs::rename(self.package(version), stage.path().join("package"));
        Ok(true)
    }

    pub fn want_again(&self, version: &ContentHash) {
        let _ = fs::remove_file(self.unwanted().join(version.short()));
    }

    fn unwanted(&self) -> PathBuf {
        self.root.join("unwanted")
    }

    /// Reads back a fact about this machine.
    pub fn recall<T: DeserializeOwned>(&self, key: &ContentHash) -> Option<T> {
        serde_json::from_slice(&fs::read(self.facts().join(key.short())).ok()?).ok()
    }

    pub fn remember(&self, key: &ContentHash, fact: &impl Serialize) -> Result<()> {
        toolyard_files::replace(
            &self.facts().join(key.short()),
            toolyard_types::Json::of(fact).as_str(),
            toolyard_files::Keep::Cache,
        )
    }

    pub fn forget_facts(&self) {
        let _ = fs::remove_dir_all(self.facts());
    }

    fn facts(&self) -> PathBuf {
        self.root.join("facts")
    }
}

pub(crate) struct Hold {
    _lock: File,
}

/// A folder for work in hand. It goes on drop, or, after a crash, when the next stage is made.
pub struct Stage {
    folder: TempDir,
    _lock: File,
}

impl Stage {
    fn new(parent: &Path) -> io::Result<Self> {
        fs::create_dir_all(parent)?;
        for abandoned in fs::read_dir(parent)?.flatten().map(|entry| entry.path()).filter(|path| is_abandoned(path)) {
            let _ = fs::remove_dir_all(abandoned);
        }
        let folder = TempDir::with_prefix_in("stage-", parent)?;
        let lock = File::open(folder.path())?;
        lock.lock()?;
        fs::set_permissions(folder.path(), PermissionsExt::from_mode(0o755))?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Writes a file that workers can read, whatever the umask and whoever they run as.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<()> {
        self.write_with_mode(name, contents, 0o644)
    }

    pub fn write_with_mode(&self, name: &str, contents: impl AsRef<[u8]>, mode: u32) -> Result<()> {
        let write = || {
            let mut file = File::create_new(self.path().join(name))?;
            file.set_permissions(PermissionsExt::from_mode(mode))?;
            file.write_all(contents.as_ref())
        };
        write().cannot(format_args!("write {name} to the cache"))
    }

    /// Moves the folder into place, unless another process got there first with the same content.
    pub fn publish(self, target: &Path) -> Result<()> {
        let moved = target.parent().map(fs::create_dir_all).transpose().and_then(|_| fs::rename(self.path(), target));
        match moved {
            Err(_) if target.is_dir() => Ok(()),
            moved => moved.cannot(format_args!("write {}", target.display())),
        }
    }
}

fn is_abandoned(stage: &Path) -> bool {
    let Ok(folder) = File::open(stage) else { return false };
    let age = folder.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
    age.is_some_and(|age| age > STAGE_GRACE) && folder.try_lock().is_ok()
}

/// Changes when the file at `path` is replaced.
pub(crate) fn file_stamp(path: &Path) -> String {
    let metadata = fs::metadata(path).ok();
    format!("{path:?} {:?}", metadata.map(|metadata| (metadata.len(), metadata.modified().ok())))
}
