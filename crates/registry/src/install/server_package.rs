//! MCP servers from npm that come in by name: starters, and newer versions.

use toolyard_npm::Request;
use toolyard_store::{Acceptance, StoredSource, StoredVersion};
use toolyard_types::{Invocation, Launch, NpmServer, Progress, Result};

use super::Entered;
use super::launched::{Draft, NPM_SERVER_ORIGIN};
use crate::resolve::choose;
use crate::{Caller, Registry};

impl Registry {
    /// It starts once it has what it needs, and its tools are read then.
    pub(super) async fn install_starter_server(
        &self,
        caller: &Caller,
        request: Request<'_>,
        name: &str,
        acceptance: Acceptance,
        progress: &dyn Progress,
    ) -> Result<Entered> {
        let draft = self.draft_npm_server(request, name, None, Invocation::default(), progress).await?;
        let (source, version) = self.keep_draft(&caller.user, draft, acceptance).await?;
        let resolved = self.load(caller, source.clone(), version.clone(), None).await?;
        if let Err(error) = self.read_lists(caller, &resolved, false, progress).await {
            progress.notice(&error.in_full());
        }
        Ok((source, version))
    }

    /// `None` means that it is not such a server. The new version is tried with no grants and no data,
    /// as nobody has accepted it yet. If it cannot start so, it is taken to have the tools of the old.
    pub(crate) async fn newer_server(
        &self,
        source: &StoredSource,
        range: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Option<StoredVersion>> {
        let old = choose(self.store.versions(source).await?, source.accepted.as_str(), None);
        let Some((Launch::NpmServer(server), old)) = old.and_then(|old| Some((old.launch.clone()?, old))) else {
            return Ok(None);
        };
        if source.identity.origin != format!("{NPM_SERVER_ORIGIN}{}", server.package) {
            return Ok(None);
        }
        let locked = self.npm.lock(&server.package, range.unwrap_or("latest"), progress).await?;
        if locked.label == old.label {
            return Ok(Some(old));
        }
        let request = Request::Registry {
            name: &server.package,
            version: range.unwrap_or("latest"),
            lockfile: Some(&locked.lockfile),
        };
        let package = self.npm.download(request, progress).await?;
        let file = package.command_file(None).unwrap_or(server.file.clone());
        let launch = Launch::NpmServer(NpmServer { version: package.version.clone(), file, ..server });
        let draft = Draft::new(&source.identity.name, source.identity.origin.clone(), launch);
        let draft = Draft {
            about: package.about(),
            label: Some(package.label),
            files: super::entry::files_of(package.recipe),
            ..draft
        };
        let (source, version) = self.keep_draft(&source.identity.owner, draft, Acceptance::Tried).await?;
        if self.store.tools(&version).await?.is_empty() {
            let nobody = Caller::with_scopes("", []);
            let trial = self.load(&nobody, source, version.clone(), None).await?;
            if self.read_lists(&nobody, &trial, true, progress).await.is_err() {
                self.redefine(
                    &version,
                    self.store.tools(&old).await?.into_iter().map(|stored| stored.tool).collect(),
                    None,
                )
                .await?;
            }
            trial.server()?.reset(false).await;
        }
        Ok(Some(version))
    }
}
