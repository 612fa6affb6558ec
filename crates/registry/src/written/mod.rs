//! Packages that agents write. None is in the catalogue, or can be called, until a person has approved its very code.

mod faring;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use faring::Split;
pub use faring::{FAILING, Faring};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_npm::{Installed, LocalPackage, Request};
use toolyard_store::{Acceptance, GrantHolder, StoredGrants, StoredRelease, StoredSource, StoredVersion};
use toolyard_types::{
    Access, Call, ContentHash, Context, ErrorKind, Grants, Progress, Result, Silent, compiled_once, text,
};

use crate::Registry;
use crate::approvals::{Action, Undo};
use crate::grants::GrantChange;
use crate::install::identity;

pub(crate) const ORIGIN: &str = "written";
const TEST_LINES_SHOWN: usize = 60;

/// A version that waits to go live.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Release {
    pub proposal: String,
    pub name: String,
    pub version: String,
    /// Of these files, and of all their dependencies.
    pub hash: ContentHash,
    pub files: BTreeMap<String, String>,
    /// From the version before, or from nothing.
    pub patch: String,
    pub lockfile: String,
    pub grants: Vec<GrantChange>,
    /// What the source holds already, and keeps.
    pub held: Grants,
    /// What it has passed.
    pub checks: Vec<String>,
}

/// What came of trying a package in the sandbox, with no network and no key.
pub struct Trial {
    pub hash: ContentHash,
    pub lockfile: String,
    pub tests_passed: usize,
    /// For each input, the tool's output.
    pub outputs: Vec<Result<Value>>,
}

impl Release {
    fn without_its_grants(&self, grants: &Grants) -> Grants {
        let mut rest = grants.clone();
        for GrantChange { secrets, hosts, .. } in &self.grants {
            rest.secrets.retain(|name, _| !secrets.contains(name));
            rest.secrets.extend(secrets.iter().filter_map(|name| {
                Some((name.clone(), self.held.secrets.get(name).filter(|_| grants.secrets.contains_key(name))?.clone()))
            }));
            rest.hosts.retain(|host| !hosts.contains(host) || self.held.hosts.contains(host));
        }
        rest
    }
}

pub(crate) fn is_written(source: &StoredSource) -> bool {
    source.identity.origin == ORIGIN
}

impl Registry {
    /// The owner's written source of that name. An error means that the name is another source's.
    #[compiled_once]
    pub async fn written_source(&self, owner: &str, name: &str) -> Result<Option<StoredSource>> {
        let namesakes = self.store.namesakes(owner, name).await?;
        if namesakes.iter().any(|source| source.holds_name && !is_written(source)) {
            return Err(ErrorKind::Conflict.error(format!("a source that no agent wrote is called {name}")));
        }
        Ok(namesakes.into_iter().find(is_written))
    }

    /// Installs it, runs the file `tests`, and calls `tool` with each input. An error is for its author to mend.
    pub async fn try_written(
        &self,
        files: &BTreeMap<String, String>,
        tests: &str,
        tool: &str,
        inputs: &[&Value],
    ) -> Result<Trial> {
        let package = LocalPackage::of_files(files)?;
        let installed = self.npm.install(Request::Local { package: &package, earlier_lockfile: None }, &Silent).await?;
        let Installed { name, version, recipe, .. } = &installed;
        installed.build.as_ref().map_err(Clone::clone)?;
        let runner = self.npm.source(name.clone(), version.clone(), Box::new(recipe.clone()));
        let access = Arc::new(Access { grants: Grants { is_offline: true, ..Grants::default() }, ..Access::default() });
        let examples = async {
            let mut outputs = Vec::new();
            for input in inputs {
                let input = &Value::clone(input).into();
                let call = Call { tool, input, caller: ORIGIN, access: &access, progress: &Silent, listener: &Silent };
                outputs.push(runner.call(call).await.result.and_then(|output| output.to_value()));
            }
            runner.release(ORIGIN);
            outputs
        };
        let (tested, outputs) = tokio::join!(self.npm.run_tests(name, version, tests), examples);
        let (has_passed, printed) = tested?;
        let tests_passed =
            printed.lines().rev().find_map(|line| line.strip_prefix("# pass ")?.parse().ok()).unwrap_or(0);
        if !has_passed || tests_passed == 0 {
            self.npm.discard(version);
            let cause = if has_passed { "no test ran" } else { "its tests failed" };
            let telling = printed.lines().filter(|line| !line.contains("node:internal")).collect::<Vec<_>>().join("\n");
            return Err(ErrorKind::Package.error(cause).detail(text::tail(&telling, TEST_LINES_SHOWN)));
        }
        Ok(Trial {
            hash: version.clone(),
            lockfile: String::from_utf8_lossy(&recipe.lockfile).into(),
            tests_passed,
            outputs,
        })
    }

    #[compiled_once]
    pub(crate) async fn go_live(
        &self,
        owner: &str,
        approval_id: &str,
        release: &Release,
        progress: &dyn Progress,
    ) -> Result<Undo> {
        let earlier = self.written_source(owner, &release.name).await?;
        // Code that was retired is nothing to fall back on.
        for retired in earlier.iter().filter(|source| !source.holds_name) {
            for version in self.store.versions(retired).await? {
                self.store.mark_version(&version, None, true).await?;
            }
        }
        let earlier = earlier.map(|source| source.accepted);
        let installed =
            self.npm.install_again(&LocalPackage::of_files(&release.files)?, &release.lockfile, progress).await?;
        if installed.version != release.hash {
            return Err(ErrorKind::Conflict.error(format!("the code of {} is not what was proposed", release.name)));
        }
        let (source, version) =
            self.enter(&identity(owner, ORIGIN, &release.name), installed, None, Acceptance::Added).await?;
        let grants = self.grant_exactly(GrantHolder::user(owner), &source.id, &version.hash, &release.grants).await?;
        let adds_grants =
            matches!(&grants, Undo::Restore { change, .. } if release.without_its_grants(&change.1) != change.1);
        if adds_grants {
            let unpin = |row: &mut StoredGrants| {
                row.other_pins.0.clear();
                Ok(())
            };
            self.store.change_grants(&GrantHolder::user(owner), &source.id, unpin).await?;
        }
        let (calls, failures, micros, recent, last_error, trouble) = Default::default();
        self.store
            .put_release(StoredRelease {
                version_id: version.id.clone(),
                owner_id: owner.into(),
                source_id: source.id.clone(),
                label: version.label,
                approval_id: approval_id.into(),
                share: if adds_grants { 100 } else { self.settings.writing.first_share.min(100).into() },
                adds_grants,
                calls,
                failures,
                micros,
                recent,
                last_error,
                trouble,
                used_at: chrono::Utc::now(),
            })
            .await?;
        // The owner's agents and collections follow, but for one with grants of its own, which the approver has not seen.
        for pin in self.store.pins_of(&source.id).await? {
            let holder = GrantHolder { owner: pin.owner_id, collection: pin.collection_id };
            let follows =
                holder.owner == owner && earlier.as_ref().is_some_and(|hash| hash.as_str() == pin.version_hash);
            if follows && self.store.grants(&holder, &source.id).await?.is_none() {
                self.store.move_pin(&holder.collection, &source.id, &version.hash).await?;
            }
        }
        self.index_if_possible(&source.id, progress).await?;
        Ok(Undo::Release { version_id: version.id })
    }

    /// A process may have died while it was putting this live.
    pub(crate) async fn refuse_release(&self, owner: &str, release: &Release) -> Result<()> {
        let Ok(Some(source)) = self.written_source(owner, &release.name).await else { return Ok(()) };
        let versions = self.store.versions(&source).await?;
        let Some(version) = versions.iter().find(|version| version.hash == release.hash) else { return Ok(()) };
        self.take_grants_back(&source, release).await?;
        self.take_down(&version.id).await
    }

    #[compiled_once]
    async fn take_grants_back(&self, source: &StoredSource, release: &Release) -> Result<()> {
        let reduce = |row: &mut StoredGrants| {
            row.grants.0 = release.without_its_grants(&row.grants.0);
            Ok(())
        };
        self.store.change_grants(&GrantHolder::user(&source.identity.owner), &source.id, reduce).await.map(drop)
    }

    /// The newest version that stays takes its calls and its pins. With none, the source goes.
    #[compiled_once]
    pub(crate) async fn take_down(&self, version_id: &str) -> Result<()> {
        let Some(version) = self.store.version(version_id).await? else { return Ok(()) };
        let Some(source) = self.store.source(&version.source_id).await? else { return Ok(()) };
        if !source.holds_name {
            return Err(ErrorKind::Conflict.error(format!("{} is retired", source.identity.name)));
        }
        let Some(heir) = self.heir_of(&source, &version).await? else { return self.remove_source(&source).await };
        if source.accepted == version.hash {
            // Those of each version since the heir, as one in between may have gone already.
            for later in self.store.releases(&source.id).await?.iter().rev().take_while(|it| it.version_id != heir.id) {
                let action =
                    self.store.approval(&later.approval_id).await?.map(|row| serde_json::from_str(&row.action));
                if let Some(Action::Release(release)) = action.transpose().cannot("read the request")? {
                    self.take_grants_back(&source, &release).await?;
                }
            }
            self.store.accept_version(&source.identity, &heir.hash, Acceptance::Added).await?;
        }
        for pin in self.store.pins_of(&source.id).await?.iter().filter(|pin| pin.version_hash == version.hash.as_str())
        {
            self.store.move_pin(&pin.collection_id, &source.id, &heir.hash).await?;
        }
        self.store.mark_version(&version, None, true).await
    }

    async fn heir_of(&self, source: &StoredSource, version: &StoredVersion) -> Result<Option<StoredVersion>> {
        Ok(self.store.versions(source).await?.into_iter().rfind(|other| other.id != version.id && !other.is_withdrawn))
    }

    /// Its versions stay, so that this can be taken back.
    pub(crate) async fn retire_written(&self, source_id: &str) -> Result<Undo> {
        let Some(source) = self.store.source(source_id).await?.filter(is_written) else { return Ok(Undo::Nothing) };
        let held = self.store.grants(&GrantHolder::user(&source.identity.owner), source_id).await?;
        self.store.retire_source(&source).await?;
        Ok(Undo::Revive { source_id: source.id, grants: held.map(|row| row.grants.0).unwrap_or_default() })
    }

    pub(crate) async fn revive_written(&self, source_id: &str, grants: Grants) -> Result<()> {
        let Some(source) = self.store.source(source_id).await?.filter(|source| !source.holds_name) else {
            return Ok(());
        };
        self.written_source(&source.identity.owner, &source.identity.name).await?;
        self.store.accept_version(&source.identity, &source.accepted, Acceptance::Added).await?;
        let restore = |row: &mut StoredGrants| {
            (row.version_hash, row.grants.0) = (source.accepted.to_string(), grants);
            Ok(())
        };
        self.store.change_grants(&GrantHolder::user(&source.identity.owner), source_id, restore).await.map(drop)
    }
}
