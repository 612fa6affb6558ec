//! Installs a package and its dependencies into the cache. None of their code runs here.

mod folder;
mod local;
mod lockfile;
mod npmrc;
mod pinned;
mod pnpm;
mod toolchain;

use std::collections::BTreeSet;
use std::fs;

pub use local::LocalPackage;
pub use npmrc::NpmRegistry;
pub use pinned::Pinned;
use pnpm::Versions;
pub(crate) use pnpm::installer_limits;
use serde_json::{Value, json};
use toolyard_types::{About, ContentHash, Context, Declared, ErrorKind, Progress, Result, Tool, compiled_once, text};

use crate::cache::Hold;
use crate::{Build, Npm, RecipeStore, is_usable_name, manifest};

const ARCHIVE_FILE: &str = "package.tgz";
const LOCKFILE: &str = "pnpm-lock.yaml";

pub enum Request<'a> {
    /// `version` is an exact version, a range or a tag. `lockfile` is what [`Npm::lock`] gave for it.
    Registry { name: &'a str, version: &'a str, lockfile: Option<&'a str> },
    /// `earlier_lockfile` keeps the dependencies where they were, as far as package.json allows.
    Local { package: &'a LocalPackage, earlier_lockfile: Option<Vec<u8>> },
}

/// All that is needed to install exactly the same files again.
#[derive(Clone)]
pub struct Recipe {
    /// The package.json of the project that depends on the package.
    pub manifest: Vec<u8>,
    pub lockfile: Vec<u8>,
    /// The package itself, if no registry has it.
    pub archive: Option<Vec<u8>>,
}

/// A version that has been chosen, down to its last dependency, and not downloaded.
pub struct Locked {
    pub label: String,
    pub version: ContentHash,
    pub lockfile: String,
}

pub struct Installed {
    pub name: String,
    /// The version that the package calls itself.
    pub label: String,
    pub version: ContentHash,
    pub recipe: Recipe,
    /// An error if its code cannot be loaded.
    pub build: Result<Build>,
    pub(crate) manifest: Value,
}

/// A package that is in the cache, and none of whose code has run.
pub struct Unbuilt {
    pub name: String,
    pub label: String,
    pub version: ContentHash,
    pub recipe: Recipe,
    manifest: Value,
    _hold: Option<Hold>,
}

#[async_trait::async_trait]
impl RecipeStore for Recipe {
    async fn recipe(&self) -> Result<Recipe> {
        Ok(self.clone())
    }
}

impl Unbuilt {
    pub fn about(&self) -> About {
        manifest::about(&self.manifest)
    }

    pub fn command_file(&self, command: Option<&str>) -> Result<String> {
        crate::server::command_file(&self.manifest, &self.name, command)
    }
}

impl Installed {
    pub fn about(&self) -> About {
        manifest::about(&self.manifest)
    }

    /// It loads, and is no tool package.
    pub fn has_no_tools(&self) -> bool {
        self.build.as_ref().is_err_and(|error| error.kind == ErrorKind::NotFound)
    }

    /// The tools that were found or, if it cannot be loaded, those that it declares.
    pub fn tools(&self) -> Vec<(Tool, Declared)> {
        let with_declared = |tool: Tool, sample| (manifest::declared(&self.manifest, &tool, sample), tool);
        let tools: Vec<(Declared, Tool)> = match &self.build {
            Ok(build) => build
                .tools
                .iter()
                .map(|tool| with_declared(tool.clone(), build.samples.get(&tool.name).cloned().unwrap_or_default()))
                .collect(),
            Err(_) => {
                let mut names: BTreeSet<&str> = manifest::declarations(&self.manifest["tpmjs"])
                    .map(|(name, _)| name)
                    .filter(|name| is_usable_name(name))
                    .collect();
                names.extend(names.is_empty().then_some("default"));
                let description = self.about().description.unwrap_or_default();
                let tool = |name: &str| Tool {
                    name: name.into(),
                    description: description.clone(),
                    input_schema: json!({"type": "object"}),
                    ..Tool::default()
                };
                names.into_iter().map(|name| with_declared(tool(name), json!({}))).collect()
            }
        };
        tools.into_iter().map(|(declared, tool)| (tool, declared)).collect()
    }
}

impl Request<'_> {
    fn recipe(self) -> Result<(String, Recipe, Versions)> {
        let (name, specifier, lockfile, archive, versions) = match self {
            Self::Registry { name, version, lockfile } => {
                let versions = if lockfile.is_some() { Versions::Locked } else { Versions::Resolve };
                (name, checked_version(name, version)?, lockfile.map(Into::into), None, versions)
            }
            Self::Local { package, earlier_lockfile } => (
                package.name.as_str(),
                format!("file:{ARCHIVE_FILE}"),
                earlier_lockfile,
                Some(package.archive()?),
                Versions::Resolve,
            ),
        };
        check_name(name)?;
        let manifest = json!({"private": true, "dependencies": {name: specifier}}).to_string().into_bytes();
        Ok((name.to_owned(), Recipe { manifest, lockfile: lockfile.unwrap_or_default(), archive }, versions))
    }
}

impl Npm {
    #[compiled_once]
    pub async fn install<'a>(&'a self, request: Request<'a>, progress: &dyn Progress) -> Result<Installed> {
        let Unbuilt { name, label, version, recipe, manifest, _hold: hold } = self.download(request, progress).await?;
        let build = self.build(&name, &version, progress).await;
        drop(hold);
        if let Err(error) = &build {
            self.cache.discard(&version);
            if ![ErrorKind::Package, ErrorKind::NotFound].contains(&error.kind) {
                return Err(error.clone());
            }
        }
        Ok(Installed { name, label, version, recipe, build, manifest })
    }

    /// Exactly as `lockfile` has it. While the cache has that version, the package manager does not run.
    pub async fn install_again(
        &self,
        package: &LocalPackage,
        lockfile: &str,
        progress: &dyn Progress,
    ) -> Result<Installed> {
        let (name, recipe, _) = Request::Local { package, earlier_lockfile: Some(lockfile.into()) }.recipe()?;
        let version = lockfile::content_hash(&recipe.lockfile);
        self.cache.want_again(&version);
        let _hold = self.held(&name, &version, &recipe, progress).await?;
        let (manifest, build) =
            (self.installed_manifest(&name, &version)?, Ok(self.build(&name, &version, progress).await?));
        Ok(Installed { name, label: package.label.clone(), version, recipe, build, manifest })
    }

    #[compiled_once]
    pub async fn download<'a>(&'a self, request: Request<'a>, progress: &dyn Progress) -> Result<Unbuilt> {
        let (name, mut recipe, versions) = request.recipe()?;
        let project = self.pnpm(progress).await?.install(&name, &mut recipe, versions, progress).await?;
        let version = lockfile::content_hash(&recipe.lockfile);
        self.cache.want_again(&version);
        // A copy that is already there must not go between our giving way to it and our using it.
        let earlier_copy = self.cache.hold(&version);
        project.publish(&self.cache.package(&version))?;
        let hold = earlier_copy.or_else(|| self.cache.hold(&version));
        let manifest = self.installed_manifest(&name, &version)?;
        let label = manifest["version"].as_str().map_or("0.0.0".into(), |label| text::head(label, 100));
        Ok(Unbuilt { name, label, version, recipe, manifest, _hold: hold })
    }

    /// Chooses what installing would install.
    pub async fn lock(&self, name: &str, version: &str, progress: &dyn Progress) -> Result<Locked> {
        let (_, mut recipe, _) = Request::Registry { name, version, lockfile: None }.recipe()?;
        self.pnpm(progress).await?.install(name, &mut recipe, Versions::OnlyResolve, progress).await?;
        let lockfile = String::from_utf8_lossy(&recipe.lockfile).into_owned();
        Ok(Locked {
            label: lockfile::own_version(&lockfile).to_owned(),
            version: lockfile::content_hash(&recipe.lockfile),
            lockfile,
        })
    }

    /// Holds a version in the cache. If the cache has lost it, it is installed again, to the byte.
    pub(crate) async fn held(
        &self,
        name: &str,
        version: &ContentHash,
        recipes: &dyn RecipeStore,
        progress: &dyn Progress,
    ) -> Result<Option<Hold>> {
        if let held @ Some(_) = self.cache.hold(version) {
            return Ok(held);
        }
        let (mut recipe, pnpm) = (recipes.recipe().await?, self.pnpm(progress).await?);
        pnpm.install(name, &mut recipe, Versions::Locked, progress).await?.publish(&self.cache.package(version))?;
        Ok(self.cache.hold(version))
    }

    pub(crate) fn installed_manifest(&self, name: &str, version: &ContentHash) -> Result<Value> {
        let path = self.cache.package(version).join("node_modules").join(name).join("package.json");
        local::parse_manifest(&fs::read(path).cannot(format_args!("read the package.json of {name}"))?, name)
    }
}

/// npm's rules, which also keep a name from being read as a path or an option.
pub fn check_name(name: &str) -> Result<()> {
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
