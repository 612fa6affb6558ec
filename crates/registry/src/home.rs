//! Where state, cache and settings are.

use std::env;
use std::fs::DirBuilder;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolyard_egress::NetworkSettings;
use toolyard_npm::{Config, Npm};
use toolyard_sandbox::Sandbox;
use toolyard_store::Location;
use toolyard_types::{Context, ErrorKind, Result, Secret};

use crate::Settings;
use crate::secrets::{KEY_VARIABLE, KeyPlace};

pub(crate) const DATABASE_FILE: &str = "toolyard.db";
pub(crate) const KEY_FILE: &str = "secret.key";
pub(crate) const SETTINGS_FILE: &str = "toolyard.toml";

pub struct Home {
    /// Canonical.
    pub folder: PathBuf,
    pub cache: PathBuf,
    pub database: Location,
    /// Of the key that seals secrets.
    pub key_place: KeyPlace,
    pub settings: Settings,
    /// The program that launches sandboxes.
    pub launcher: PathBuf,
}

impl Home {
    pub fn from_env() -> Result<Self> {
        let folder = folder_from("TOOLYARD_HOME", dirs::data_dir())?;
        let mut home = Self::at(&folder, &folder_from("TOOLYARD_CACHE", dirs::cache_dir())?)?;
        if let Some(url) = env::var("TOOLYARD_DATABASE_URL").ok().filter(|url| !url.is_empty()) {
            if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
                let error = ErrorKind::Usage.error("TOOLYARD_DATABASE_URL is not a postgres:// URL");
                return Err(error.hint("unset it to use SQLite in TOOLYARD_HOME"));
            }
            home.database = Location::Postgres(url);
        }
        if let Some(keys) = env::var(KEY_VARIABLE).ok().filter(|keys| !keys.is_empty()) {
            home.key_place = KeyPlace::Variable(Secret::new(keys));
        }
        Ok(home)
    }

    pub fn at(folder: &Path, cache: &Path) -> Result<Self> {
        let opened = DirBuilder::new().recursive(true).mode(0o700).create(folder).and_then(|()| folder.canonicalize());
        let folder = (opened.cannot(format_args!("use {} as the home", folder.display())))
            .map_err(|error| error.hint("set TOOLYARD_HOME to a folder that you can write"))?;
        Ok(Self {
            cache: cache.to_owned(),
            database: Location::Sqlite(folder.join(DATABASE_FILE)),
            key_place: KeyPlace::File(folder.join(KEY_FILE)),
            settings: Settings::read(&folder.join(SETTINGS_FILE))?,
            launcher: Sandbox::own_binary()?,
            folder,
        })
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder.join(KEY_FILE)
    }

    /// Where a path in the settings leads: from the user's home with `~/`, and otherwise from this one.
    pub fn locate(&self, path: &Path) -> PathBuf {
        let in_users_home = path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest)));
        in_users_home.unwrap_or_else(|| self.folder.join(path))
    }

    pub(crate) fn network(&self) -> NetworkSettings {
        let ca_files = self.settings.network.ca_files.iter().map(|file| self.locate(file)).collect();
        NetworkSettings { ca_files, ..self.settings.network.clone() }
    }

    pub fn npm(&self) -> Result<Arc<Npm>> {
        let (Settings { cache: cache_settings, limits, mut node, pool, sandbox, .. }, network) =
            (self.settings.clone(), self.network());
        node.path = node.path.map(|path| self.locate(&path));

        let (cache, launcher) = (self.cache.clone(), self.launcher.clone());
        Npm::new(Config {
            cache,
            cache_settings,
            hidden: vec![self.folder.clone()],
            launcher,
            limits,
            network,
            node,
            pool,
            sandbox,
        })
    }
}

fn folder_from(variable: &str, platform_folder: Option<PathBuf>) -> Result<PathBuf> {
    let named = env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from);
    named
        .or(platform_folder.map(|folder| folder.join("toolyard")))
        .ok_or_else(|| ErrorKind::Usage.error("this user has no home folder").hint(format!("set {variable}")))
}
