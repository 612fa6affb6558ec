//! Brings sources into the catalogue.

mod api;
mod entry;
mod launched;
mod publish;
mod remote;
mod server_package;

use std::path::Path;

pub(crate) use entry::StoredRecipe;
pub(crate) use launched::Draft;
pub use launched::{Added, Addition, AdditionKind, source_name};
pub use publish::Published;
pub use remote::RemoteSpec;
use toolyard_npm::{LocalPackage, Request};
use toolyard_store::{Acceptance, SourceIdentity, SourceKind, StoredSource, StoredVersion};
use toolyard_types::{Context, ErrorKind, Health, Progress, Result, Scope, SourceRef, compiled_once, text};

use crate::catalogue::Listing;
use crate::catalogue::starters::STARTERS;
use crate::resolve::choose;
use crate::{Caller, Registry};

/// The origin of a package from the user's npm registry. A local package's origin is its path.
pub(crate) const REGISTRY_ORIGIN: &str = "registry";
pub(crate) const PUBLISHED_ORIGIN: &str = "published";

type Entered = (StoredSource, StoredVersion);

impl Registry {
    /// Installs a source, and makes this the version that its name means.
    pub async fn add(&self, caller: &Caller, wanted: &SourceRef, progress: &dyn Progress) -> Result<Listing> {
        let (source, version) = match wanted {
            SourceRef::Path(path) => self.install_local(caller, path, Acceptance::Added, progress).await?,
            SourceRef::Named { name, version } if caller.has(Scope::Install) => {
                self.check_may_move_grants(caller, name).await?;
                self.install_published(caller, name, version.as_deref(), None, Acceptance::Added, progress).await?
            }
            SourceRef::Named { name, version } => {
                return Err(self.propose_install(caller, name, version.as_deref(), progress).await);
            }
        };
        self.announce(caller, source, version, progress).await
    }

    /// A source is found by search from the moment that it has been added.
    async fn announce(
        &self,
        caller: &Caller,
        source: StoredSource,
        version: StoredVersion,
        progress: &dyn Progress,
    ) -> Result<Listing> {
        self.index_if_possible(&source.id, progress).await?;
        Ok(self.load(caller, source, version, None).await?.listing())
    }

    /// Adding a version moves the caller's grants to it, so it is a kind of granting.
    async fn check_may_move_grants(&self, caller: &Caller, name: &str) -> Result<()> {
        let (viewer, namesakes) = (self.viewer(caller).await?, self.store.namesakes(&caller.user, name).await?);
        if namesakes.iter().any(|source| viewer.granted.contains_key(&source.id)) {
            caller.need(Scope::Grants)
        } else {
            Ok(())
        }
    }

    /// A version that is only tried joins the source that its name means, whoever owns that.
    #[compiled_once]
    pub(crate) async fn install_published(
        &self,
        caller: &Caller,
        name: &str,
        range: Option<&str>,
        lockfile: Option<&str>,
        acceptance: Acceptance,
        progress: &dyn Progress,
    ) -> Result<Entered> {
        let holder = self.npm_holder(caller, name, acceptance).await?.filter(|_| acceptance == Acceptance::Tried);
        if STARTERS.get(name).is_some_and(|starter| starter.is_mcp_server) {
            let request = Request::Registry { name, version: range.unwrap_or("latest"), lockfile };
            return Box::pin(self.install_starter_server(caller, request, name, acceptance, progress)).await;
        }
        let identity = holder.map_or_else(|| identity(&caller.user, REGISTRY_ORIGIN, name), |holder| holder.identity);
        self.install_from_npm(&identity, range, lockfile, acceptance, progress).await
    }

    pub(crate) async fn install_from_npm(
        &self,
        identity: &SourceIdentity,
        range: Option<&str>,
        lockfile: Option<&str>,
        acceptance: Acceptance,
        progress: &dyn Progress,
    ) -> Result<Entered> {
        // Going back to an exact version gives the same dependencies as before, and needs no network.
        if let Some(source) = self
            .store
            .namesakes(&identity.owner, &identity.name)
            .await?
            .into_iter()
            .find(|source| source.identity == *identity)
            && let Some(version) = choose(self.store.versions(&source).await?, source.accepted.as_str(), range)
            && Some(version.label.as_str()) == range
            && lockfile.is_none()
            && self.store.tools(&version).await?.iter().any(|tool| tool.verdict.health != Health::Broken)
        {
            return self.store.accept_version(identity, &version.hash, acceptance).await;
        }
        let request = Request::Registry { name: &identity.name, version: range.unwrap_or("latest"), lockfile };
        self.enter(identity, self.npm.install(request, progress).await?, None, acceptance).await
    }

    /// The npm source that the name means, if any. A private name never falls through to npm, though
    /// npm's package can be added if the name is free.
    pub(crate) async fn npm_holder(
        &self,
        caller: &Caller,
        name: &str,
        acceptance: Acceptance,
    ) -> Result<Option<StoredSource>> {
        let source = match self.source_named(caller, name).await? {
            None if acceptance != Acceptance::Added => self.store.namesakes(&caller.user, name).await?.pop(),
            holder => holder,
        };
        let is_starter_server = |origin: &str| {
            STARTERS.contains_key(name) && origin.strip_prefix(launched::NPM_SERVER_ORIGIN) == Some(name)
        };
        let is_private = |origin: &str| origin != REGISTRY_ORIGIN && !is_starter_server(origin);
        let Some(private) = source.as_ref().filter(|source| is_private(&source.identity.origin)) else {
            return Ok(source);
        };
        let (origin, name) = (text::shell_word(&private.identity.origin), text::shell_word(name));
        let error = ErrorKind::Conflict
            .error(format!("{name} is the name of a private package here, so npm's was not installed"));
        let free_it = if private.holds_name { format!("toolyard remove {name} && ") } else { String::new() };
        Err(match private.identity.origin.starts_with('/') && private.identity.owner == caller.user {
            true => error.hint(format!("for yours: toolyard add {origin}; for npm's: {free_it}toolyard add {name}")),
            false => error.hint(format!("toolyard show {name}")),
        })
    }

    pub(crate) async fn install_local(
        &self,
        caller: &Caller,
        path: &Path,
        acceptance: Acceptance,
        progress: &dyn Progress,
    ) -> Result<Entered> {
        let (origin, package) = self.read_local(caller, path).await?;
        let identity = identity(&caller.user, &origin, &package.name);
        let mut earlier_lockfile = None;
        if let Some(source) =
            self.store.sources_from(&caller.user, &origin).await?.into_iter().find(|source| source.identity == identity)
        {
            let mut versions = self.store.versions(&source).await?;
            match versions.iter().rposition(|version| version.fingerprint.as_ref() == Some(&package.fingerprint)) {
                Some(known) if acceptance == Acceptance::Added => {
                    return self.store.accept_version(&identity, &versions[known].hash, acceptance).await;
                }
                Some(known) => return Ok((source, versions.swap_remove(known))),
                None => earlier_lockfile = self.lockfile_of(versions.last()).await,
            }
        }
        let installed = self.npm.install(Request::Local { package: &package, earlier_lockfile }, progress).await?;
        self.enter(&identity, installed, Some(package.fingerprint), acceptance).await
    }

    /// The package, and its canonical path.
    pub async fn read_local(&self, caller: &Caller, typed: &Path) -> Result<(String, LocalPackage)> {
        caller.need(Scope::Admin).map_err(|_| {
            ErrorKind::Denied.error("only an admin, with the scope `admin`, may use this machine's paths")
        })?;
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
}

pub(crate) fn identity(owner: &str, origin: &str, name: &str) -> SourceIdentity {
    SourceIdentity { owner: owner.to_owned(), kind: SourceKind::Npm, origin: origin.to_owned(), name: name.to_owned() }
}
