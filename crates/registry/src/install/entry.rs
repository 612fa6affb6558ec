//! Turns an installed package into a stored version, and back.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use toolyard_npm::{Installed, Recipe, RecipeStore};
use toolyard_schema::InputSchema;
use toolyard_store::{Acceptance, BlobsByName, NewTool, NewVersion, SourceIdentity, Store, StoredVersion, Verdict};
use toolyard_types::{ContentHash, Health, Result, Tool, compiled_once};

use super::Entered;
use crate::Registry;
use crate::health::{Prober, describe_failure};

const MANIFEST: &str = "package.json";
const LOCKFILE: &str = "pnpm-lock.yaml";
const ARCHIVE: &str = "package.tgz";
/// For all of a package's tools that did not answer when it was built. Someone is waiting.
const FIRST_PROBE_TIME: Duration = Duration::from_secs(3);

impl Registry {
    /// A package that cannot be loaded is an error. If it was added, it is also kept, as broken.
    pub(crate) async fn enter(
        &self,
        identity: &SourceIdentity,
        installed: Installed,
        fingerprint: Option<ContentHash>,
        acceptance: Acceptance,
    ) -> Result<Entered> {
        if let Err(error) = &installed.build {
            if acceptance == Acceptance::Added && !installed.has_no_tools() {
                let new = NewVersion { fingerprint: None, ..self.new_version(&installed, Duration::ZERO).await };
                self.store.add_version(identity, new, Acceptance::Tried).await?;
            }
            return Err(error.clone());
        }
        self.keep(
            identity,
            NewVersion { fingerprint, ..self.new_version(&installed, FIRST_PROBE_TIME).await },
            acceptance,
        )
        .await
    }

    pub(crate) async fn keep(
        &self,
        identity: &SourceIdentity,
        new: NewVersion,
        acceptance: Acceptance,
    ) -> Result<Entered> {
        let (source, version, unused) = self.store.add_version(identity, new, acceptance).await?;
        unused.iter().for_each(|version| self.npm.discard(version));
        Ok((source, version))
    }

    #[compiled_once]
    pub(super) async fn new_version(&self, installed: &Installed, probe_time: Duration) -> NewVersion {
        let (mut tools, mut warnings) = (Vec::new(), Vec::new());
        let runner =
            self.npm.source(installed.name.clone(), installed.version.clone(), Box::new(installed.recipe.clone()));
        let prober = Prober::new(runner, probe_time);
        for (tool, declared) in installed.tools() {
            let verdict = match (&installed.build, schema_fault(&tool)) {
                (Err(error), _) => Verdict::now(Health::Broken, Some(describe_failure(error))),
                (Ok(_), Some(fault)) => {
                    warnings.push(format!("{}: {fault}", tool.name));
                    Verdict::now(Health::Broken, Some(fault))
                }
                // Building has just run it, with no key and no network.
                (Ok(build), None) if build.rehearsed.contains(&tool.name) && tool.required_env().next().is_none() => {
                    Verdict::now(Health::Working, None)
                }
                (Ok(_), None) => prober.probe(&tool, &declared).await,
            };
            tools.push(NewTool { tool, declared, verdict });
        }
        if let Ok(build) = &installed.build {
            warnings.extend(build.problems.iter().map(|problem| format!("{}: {}", problem.export, problem.message)));
            warnings.extend(
                build
                    .unbundled_because
                    .iter()
                    .map(|cause| format!("it runs unbundled, which starts more slowly: {cause}")),
            );
        }
        NewVersion {
            hash: installed.version.clone(),
            label: installed.label.clone(),
            about: installed.about(),
            executor: None,
            launch: None,
            fingerprint: None,
            files: files_of(installed.recipe.clone()),
            warnings,
            tools,
            needs_new_label: false,
        }
    }

    pub(super) async fn lockfile_of(&self, version: Option<&StoredVersion>) -> Option<Vec<u8>> {
        self.store.blob(&version?.owner, version?.files.get(LOCKFILE)?).await.ok()
    }
}

pub(super) fn files_of(Recipe { manifest, lockfile, archive }: Recipe) -> BTreeMap<String, Vec<u8>> {
    let files = [(MANIFEST, Some(manifest)), (LOCKFILE, Some(lockfile)), (ARCHIVE, archive)];
    files.into_iter().filter_map(|(name, content)| Some((name.to_owned(), content?))).collect()
}

/// Only matters where the schema is what validates the input.
fn schema_fault(tool: &Tool) -> Option<String> {
    (!tool.validates_input).then(|| InputSchema::compile(&tool.input_schema).err()).flatten().map(|error| error.message)
}

pub(crate) struct StoredRecipe {
    pub store: Arc<Store>,
    pub owner: String,
    pub files: BlobsByName,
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
