//! Brings npm packages into the catalogue.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use toolyard_npm::{Finding, Installed, LocalPackage, Recipe, RecipeStore, Request, Severity};
use toolyard_schema::InputSchema;
use toolyard_store::{Acceptance, NewVersion, SourceIdentity, SourceKind, Store, StoredTool};
use toolyard_types::{ContentHash, Context, ErrorKind, Health, Progress, Result, SourceRef, Tool, text};

use crate::resolve::{Resolved, choose};
use crate::{Caller, Listing, Registry};

/// The origin of a package from the user's npm registry. A local package's origin is its path.
pub(crate) const REGISTRY_ORIGIN: &str = "registry";

const MANIFEST: &str = "package.json";
const LOCKFILE: &str = "pnpm-lock.yaml";
const ARCHIVE: &str = "package.tgz";

impl Registry {
    /// Installs a source, and makes this the version that its name means.
    pub async fn add(&self, caller: &Caller, wanted: &SourceRef, progress: &dyn Progress) -> Result<Listing> {
        let added = match wanted {
            SourceRef::Path(path) => self.install_local(caller, path, Acceptance::Added, progress).await?,
            SourceRef::Named { name, version } => {
                self.install_published(caller, name, version.as_deref(), Acceptance::Added, progress).await?
            }
        };
        Ok(added.listing())
    }

    /// Checks a local package as a registry would, and leaves the catalogue as it is.
    pub async fn review(&self, caller: &Caller, path: &Path, progress: &dyn Progress) -> Result<Vec<Finding>> {
        let (_, package) = self.read_local(caller, path).await?;
        let installed =
            self.npm.install(Request::Local { package: &package, earlier_lockfile: None }, progress).await?;
        let mut findings = self.npm.review(&installed, progress).await?;
        for tool in &installed.build.tools {
            findings.extend(schema_fault(tool).map(|fault| Severity::Failure.finding(&tool.name, fault)));
        }
        Ok(findings)
    }

    pub(crate) async fn install_published(
        &self,
        caller: &Caller,
        name: &str,
        range: Option<&str>,
        acceptance: Acceptance,
        progress: &dyn Progress,
    ) -> Result<Arc<Resolved>> {
        if !caller.may_install {
            let wanted = SourceRef::Named { name: name.into(), version: range.map(Into::into) };
            return Err(self.not_installed(caller, &wanted).await);
        }
        self.refuse_private_name(caller, name, acceptance).await?;
        let identity = identity(caller, REGISTRY_ORIGIN, name);
        // Going back to an exact version gives the same dependencies as before, and needs no network.
        for source in self.store.sources_from(&caller.user, REGISTRY_ORIGIN).await? {
            if source.identity == identity
                && let Some(version) = choose(&source, self.store.versions(&source).await?, range)
                && Some(version.label.as_str()) == range
            {
                return self
                    .load(self.store.accept_version(&identity, &version.hash, acceptance).await?, version)
                    .await;
            }
        }
        let installed =
            self.npm.install(Request::Registry { name, version: range.unwrap_or("latest") }, progress).await?;
        self.enter(&identity, installed, None, acceptance).await
    }

    pub(crate) async fn install_local(
        &self,
        caller: &Caller,
        path: &Path,
        acceptance: Acceptance,
        progress: &dyn Progress,
    ) -> Result<Arc<Resolved>> {
        let (origin, package) = self.read_local(caller, path).await?;
        let identity = identity(caller, &origin, &package.name);
        let sources = self.store.sources_from(&caller.user, &identity.origin).await?;
        let mut earlier_lockfile = None;
        if let Some(mut source) = sources.into_iter().find(|source| source.identity == identity) {
            let versions = self.store.versions(&source).await?;
            if let Some(version) =
                versions.iter().rfind(|version| version.fingerprint.as_ref() == Some(&package.fingerprint))
            {
                if acceptance == Acceptance::Added {
                    source = self.store.accept_version(&identity, &version.hash, acceptance).await?;
                }
                return self.load(source, version.clone()).await;
            }
            if let Some(lockfile) = versions.last().and_then(|version| version.files.get(LOCKFILE)) {
                earlier_lockfile = self.store.blob(&caller.user, lockfile).await.ok();
            }
        }
        let installed = self.npm.install(Request::Local { package: &package, earlier_lockfile }, progress).await?;
        self.enter(&identity, installed, Some(package.fingerprint), acceptance).await
    }

    /// The package, and its canonical path.
    async fn read_local(&self, caller: &Caller, typed: &Path) -> Result<(String, LocalPackage)> {
        if !caller.is_admin {
            return Err(ErrorKind::Denied.error("only the owner or an admin may use this machine's paths"));
        }
        let shown = typed.display().to_string();
        let path = typed.canonicalize().map_err(|cause| {
            ErrorKind::NotFound
                .error(format!("cannot open {shown}: {cause}"))
                .hint("`toolyard new NAME` starts a tool package")
        })?;
        let hidden: Vec<_> = self.npm.hidden().map(Path::to_owned).collect();
        if hidden.contains(&path) {
            return Err(ErrorKind::Usage.error(format!("{shown} is Toolyard's home or cache, which no tool may see")));
        }
        let read = move || Ok((path.display().to_string(), LocalPackage::read(&path, &hidden, &shown)?));
        tokio::task::spawn_blocking(read).await.cannot("read the package")?
    }

    /// A private name never falls through to npm. Adding npm's package is allowed if the name is free.
    async fn refuse_private_name(&self, caller: &Caller, name: &str, acceptance: Acceptance) -> Result<()> {
        let namesakes = self.store.namesakes(&caller.user, name).await?;
        let holder = namesakes.iter().find(|source| source.holds_name);
        let local = holder.or(namesakes.last().filter(|_| acceptance != Acceptance::Added));
        let Some(local) = local.filter(|source| source.identity.origin != REGISTRY_ORIGIN) else { return Ok(()) };
        let (path, name) = (text::shell_word(&local.identity.origin), text::shell_word(name));
        let free_it = if local.holds_name { format!("toolyard remove {name} && ") } else { String::new() };
        Err(ErrorKind::Usage
            .error(format!("{name} is the name of your package at {path}, so npm's was not installed"))
            .hint(format!("for yours: toolyard add {path}; for npm's: {free_it}toolyard add {name}")))
    }

    async fn enter(
        &self,
        identity: &SourceIdentity,
        Installed { label, version, recipe, build, .. }: Installed,
        fingerprint: Option<ContentHash>,
        acceptance: Acceptance,
    ) -> Result<Arc<Resolved>> {
        let mut warnings: Vec<String> =
            build.problems.iter().map(|problem| format!("{}: {}", problem.export, problem.message)).collect();
        let mut tools = Vec::new();
        for tool in build.tools {
            let fault = schema_fault(&tool);
            let health = match (&fault, build.rehearsed.contains(&tool.name)) {
                (Some(_), _) => Health::Broken,
                (None, true) => Health::Working,
                (None, false) => Health::Unknown,
            };
            warnings.extend(fault.map(|fault| format!("{}: {fault}", tool.name)));
            tools.push(StoredTool { tool, health });
        }
        warnings.extend(
            build.unbundled_because.map(|cause| format!("it runs unbundled, which starts more slowly: {cause}")),
        );
        let files = [(MANIFEST, Some(recipe.manifest)), (LOCKFILE, Some(recipe.lockfile)), (ARCHIVE, recipe.archive)];
        let files = files.into_iter().filter_map(|(name, content)| Some((name.to_owned(), content?))).collect();
        let new =
            NewVersion { hash: version, label, description: build.description, fingerprint, files, warnings, tools };
        let (source, version, unused) = self.store.add_version(identity, new, acceptance).await?;
        unused.iter().for_each(|version| self.npm.discard(version));
        self.load(source, version).await
    }
}

fn identity(caller: &Caller, origin: &str, name: &str) -> SourceIdentity {
    SourceIdentity {
        owner: caller.user.clone(),
        kind: SourceKind::Npm,
        origin: origin.to_owned(),
        name: name.to_owned(),
    }
}

/// Only matters where the schema is what validates the input.
fn schema_fault(tool: &Tool) -> Option<String> {
    (!tool.validates_input).then(|| InputSchema::compile(&tool.input_schema).err()).flatten().map(|error| error.message)
}

pub(crate) struct StoredRecipe {
    pub store: Arc<Store>,
    pub owner: String,
    pub files: BTreeMap<String, ContentHash>,
}

#[async_trait]
impl RecipeStore for StoredRecipe {
    async fn recipe(&self) -> Result<Recipe> {
        let file = async |name: &str| match self.files.get(name) {
            Some(hash) => self.store.blob(&self.owner, hash).await.map(Some),
            None => Ok(None),
        };
        Ok(Recipe {
            manifest: file(MANIFEST).await?.unwrap_or_default(),
            lockfile: file(LOCKFILE).await?.unwrap_or_default(),
            archive: file(ARCHIVE).await?,
        })
    }
}
