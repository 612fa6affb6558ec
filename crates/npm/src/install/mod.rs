//! Installs a package and its dependencies into the cache. None of their code runs here.

mod folder;
mod local;
mod lockfile;
mod npmrc;
mod pnpm;
mod toolchain;

use std::fs;

pub use local::LocalPackage;
use serde_json::{Value, json};
use toolyard_types::{ContentHash, Context, ErrorKind, Progress, Result, text};

use crate::{Build, Npm};

const ARCHIVE_FILE: &str = "package.tgz";
const LOCKFILE: &str = "pnpm-lock.yaml";

pub enum Request<'a> {
    /// `version` is an exact version, a range or a tag.
    Registry { name: &'a str, version: &'a str },
    /// `earlier_lockfile` keeps the dependencies where they were, as far as package.json allows.
    Local { package: &'a LocalPackage, earlier_lockfile: Option<Vec<u8>> },
}

/// All that is needed to install exactly the same files again.
pub struct Recipe {
    /// The package.json of the project that depends on the package.
    pub manifest: Vec<u8>,
    pub lockfile: Vec<u8>,
    /// The package itself, if no registry has it.
    pub archive: Option<Vec<u8>>,
}

pub struct Installed {
    pub name: String,
    /// The version that the package calls itself.
    pub label: String,
    pub version: ContentHash,
    pub recipe: Recipe,
    pub build: Build,
}

impl Npm {
    pub async fn install(&self, request: Request<'_>, progress: &dyn Progress) -> Result<Installed> {
        let (name, specifier, lockfile, archive) = match request {
            Request::Registry { name, version } => (name, checked_version(name, version)?, None, None),
            Request::Local { package, earlier_lockfile } => {
                (package.name.as_str(), format!("file:{ARCHIVE_FILE}"), earlier_lockfile, Some(package.archive()?))
            }
        };
        check_name(name)?;
        let manifest = json!({"private": true, "dependencies": {name: specifier}}).to_string().into_bytes();
        let mut recipe = Recipe { manifest, lockfile: lockfile.unwrap_or_default(), archive };
        let pnpm = self.pnpm(progress).await?;
        let project = pnpm.install(name, &mut recipe, pnpm::Versions::Resolve, progress).await?;
        let version = lockfile::content_hash(&recipe.lockfile);
        self.cache.want_again(&version);
        // A copy that is already there must not go between our giving way to it and our using it.
        let earlier_copy = self.cache.hold(&version);
        project.publish(&self.cache.package(&version))?;
        let hold = earlier_copy.or_else(|| self.cache.hold(&version));
        let build = match self.build(name, &version, progress).await {
            Ok(build) => build,
            Err(error) => {
                drop(hold);
                self.cache.discard(&version);
                return Err(error);
            }
        };
        let label = self.installed_manifest(name, &version)?["version"]
            .as_str()
            .map_or("0.0.0".into(), |label| text::head(label, 100));
        Ok(Installed { name: name.to_owned(), label, version, recipe, build })
    }

    /// Installs a version again, to the byte, after the cache has lost it.
    pub(crate) async fn restore(
        &self,
        name: &str,
        version: &ContentHash,
        mut recipe: Recipe,
        progress: &dyn Progress,
    ) -> Result<()> {
        let project = self.pnpm(progress).await?.install(name, &mut recipe, pnpm::Versions::Locked, progress).await?;
        project.publish(&self.cache.package(version))
    }

    pub(crate) fn installed_manifest(&self, name: &str, version: &ContentHash) -> Result<Value> {
        let path = self.cache.package(version).join("node_modules").join(name).join("package.json");
        local::parse_manifest(&fs::read(path).cannot(format_args!("read the package.json of {name}"))?, name)
    }
}

/// npm's rules, which also keep a name from being read as a path or an option.
pub(crate) fn check_name(name: &str) -> Result<()> {
    let is_part = |part: &str| {
        part.starts_with(|first: char| first.is_ascii_alphanumeric())
            && part.chars().all(|character| character.is_ascii_alphanumeric() || "-._~".contains(character))
    };
    let is_valid = match name.strip_prefix('@').and_then(|scoped| scoped.split_once('/')) {
        Some((scope, rest)) => is_part(scope) && is_part(rest.trim_start_matches(['_', '-'])),
        None => is_part(name),
    };
    if is_valid && name.len() <= 214 {
        return Ok(());
    }
    Err(ErrorKind::Usage
        .error(format!("`{}` is not the name of an npm package", text::head(name, 214)))
        .hint("write name, @scope/name, ./folder or file.tgz; git and URL sources are not installed"))
}

fn checked_version(name: &str, version: &str) -> Result<String> {
    let is_allowed = |character: char| character.is_ascii_alphanumeric() || " -._+^~<>=|*".contains(character);
    let is_file = version.starts_with('.') || [".tgz", ".tar", ".tar.gz"].iter().any(|end| version.ends_with(end));
    if version.chars().all(is_allowed) && !is_file {
        return Ok(version.to_owned());
    }
    Err(ErrorKind::Usage
        .error(format!("`{version}` is not a version, range or tag of {name}"))
        .hint("git, URL and alias sources are not installed; get the package's files and add ./folder"))
}
