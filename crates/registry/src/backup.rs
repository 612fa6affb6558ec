//! A home as one file: its database as SQLite, its settings, and the data of its MCP servers.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::Path;

use flate2::Compression;
use flate2::bufread::GzDecoder;
use flate2::write::GzEncoder;
use rustix::fs::{Mode, OFlags};
use tempfile::{NamedTempFile, TempDir};
use toolyard_mcp::client::WATCHED_FILE;
use toolyard_store::apps::Migration;
use toolyard_store::{Location, Store};
use toolyard_types::{Context, ErrorKind, Result};

use crate::home::{DATABASE_FILE, KEY_FILE, SETTINGS_FILE};
use crate::secrets::KeyPlace;
use crate::{Home, Registry};

const FOLDERS: [&str; 2] = ["servers", "decisions"];

/// Each app's name, with its migrations.
pub type AppTables = Vec<(&'static str, Vec<Migration>)>;

fn steps(apps: AppTables) -> Vec<Migration> {
    apps.into_iter().flat_map(|(_, migrations)| migrations).collect()
}

fn stage_in(home: &Path) -> Result<TempDir> {
    TempDir::with_prefix_in(".backup-", home).cannot(format_args!("write to {}", home.display()))
}

impl Registry {
    /// The file appears whole or not at all, and only its owner can read it.
    pub async fn back_up(&self, file: &Path, has_key: bool, apps: AppTables) -> Result<()> {
        let writing = format!("write {}", file.display());
        if file.exists() {
            return Err(ErrorKind::Conflict
                .error(format!("{} exists already", file.display()))
                .hint("name a new file"));
        }
        let folder = std::path::absolute(file).cannot(&writing)?.with_file_name("");
        let (new, stage) = (NamedTempFile::new_in(&folder).cannot(&writing)?, stage_in(&self.folder)?);
        self.store.copy_to(&Location::Sqlite(stage.path().join(DATABASE_FILE)), steps(apps)).await?;
        let pack = || {
            let mut archive = tar::Builder::new(GzEncoder::new(new.as_file(), Compression::fast()));
            archive.append_path_with_name(stage.path().join(DATABASE_FILE), DATABASE_FILE)?;
            for name in [SETTINGS_FILE].into_iter().chain(has_key.then_some(KEY_FILE)) {
                if self.folder.join(name).exists() {
                    archive.append_path_with_name(self.folder.join(name), name)?;
                }
            }
            FOLDERS.iter().try_for_each(|name| add_folder(&mut archive, &self.folder, name))?;
            archive.into_inner()?.finish()?.sync_all()
        };
        pack().cannot(&writing)?;
        new.persist_noclobber(file).cannot(&writing)?;
        File::open(folder).and_then(|folder| folder.sync_all()).cannot(&writing)
    }
}

/// A running server can change its files meanwhile, so none is opened through a link, and each is copied before it is measured.
fn add_folder(archive: &mut tar::Builder<impl io::Write>, home: &Path, name: &str) -> io::Result<()> {
    let Ok(root) = home.join(name).canonicalize() else { return Ok(()) };
    for entry in walkdir::WalkDir::new(&root) {
        let add = || {
            let (entry, mut header) = (entry?, tar::Header::new_gnu());
            let (path, kind) = (entry.path(), entry.file_type());
            let name = Path::new(name).join(path.strip_prefix(&root).unwrap_or(path));
            header.set_metadata(&path.symlink_metadata()?);
            header.set_size(0);
            if kind.is_dir() {
                archive.append_data(&mut header, name, io::empty())
            } else if kind.is_symlink() {
                archive.append_link(&mut header, name, fs::read_link(path)?)
            } else if kind.is_file() && !(entry.depth() == 2 && entry.file_name() == WATCHED_FILE) {
                let mut copy = tempfile::tempfile_in(home)?;
                header.set_size(io::copy(&mut open_without_links(&root, path)?, &mut copy)?);
                io::Seek::rewind(&mut copy)?;
                archive.append_data(&mut header, name, copy)
            } else {
                Ok(())
            }
        };
        add().or_else(|fault| if fault.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(fault) })?;
    }
    Ok(())
}

fn open_without_links(root: &Path, path: &Path) -> io::Result<File> {
    let mut opened = File::open(root)?;
    for part in path.components().skip(root.components().count()) {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        opened = rustix::fs::openat(&opened, part.as_os_str(), flags, Mode::empty())?.into();
    }
    if opened.metadata()?.is_file() { Ok(opened) } else { Err(io::ErrorKind::NotFound.into()) }
}

impl Home {
    /// Into a database that does not exist yet, or is empty. No file that the home has is replaced.
    pub async fn restore(&self, file: &Path, apps: impl Fn() -> AppTables) -> Result<()> {
        let (stage, packed) =
            (stage_in(&self.folder)?, File::open(file).cannot(format_args!("read {}", file.display()))?);
        let mut archive = tar::Archive::new(GzDecoder::new(BufReader::new(packed)));
        archive.set_preserve_ownerships(rustix::process::geteuid().is_root());
        // The checksum is at the very end.
        let unpacked = archive.unpack(stage.path()).and_then(|()| io::copy(&mut archive.into_inner(), &mut io::sink()));
        let database = stage.path().join(DATABASE_FILE);
        if let Err(fault) = unpacked.and_then(|_| database.metadata()) {
            let error = ErrorKind::Usage.error(format!("{} cannot be unpacked as a backup: {fault}", file.display()));
            return Err(error.hint("check that it is a whole file from `toolyard backup`, and that this disk has room"));
        }
        let store = Store::open(Location::Sqlite(database)).await?;
        copy_with_apps(&store, &self.database, apps).await?;
        for name in [SETTINGS_FILE, KEY_FILE].into_iter().chain(FOLDERS) {
            let (from, to) = (stage.path().join(name), self.folder.join(name));
            if from.exists() && !to.exists() {
                fs::rename(from, to).cannot(format_args!("restore {name}"))?;
            }
        }
        Ok(())
    }

    /// Returns where the SQLite file has gone. The home then opens only on PostgreSQL.
    pub async fn move_to_postgres(&self, apps: impl Fn() -> AppTables) -> Result<std::path::PathBuf> {
        let file = self.folder.join(DATABASE_FILE);
        if !matches!(self.database, Location::Postgres(_)) {
            return Err(ErrorKind::Usage.error("there is no database to move to").hint("set TOOLYARD_DATABASE_URL"));
        }
        if !file.exists() {
            return Err(ErrorKind::NotFound.error(format!("there is no {}", file.display())).hint("set TOOLYARD_HOME"));
        }
        let store = Store::open(Location::Sqlite(file)).await?;
        store.shut_others_out()?;
        copy_with_apps(&store, &self.database, apps).await?;
        store.set_aside().await
    }

    pub fn key_is_a_file(&self) -> bool {
        matches!(self.key_place, KeyPlace::File(_))
    }
}

async fn copy_with_apps(store: &Store, target: &Location, apps: impl Fn() -> AppTables) -> Result<()> {
    for (app, migrations) in apps() {
        store.migrate_app(app, migrations).await?;
    }
    store.copy_to(target, steps(apps())).await
}
