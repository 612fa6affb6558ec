//! Checks a package as a registry would, and publishes it as a version that never changes.

use std::path::Path;

use nodejs_semver::Version;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_npm::{Finding, LocalPackage, Request, Severity};
use toolyard_schema::Change;
use toolyard_store::{Acceptance, NewTool, NewVersion, StoredSource, StoredVersion};
use toolyard_types::{ContentHash, Context, ErrorKind, Health, Progress, Result, SourceRef, text};

use super::{PUBLISHED_ORIGIN, identity};
use crate::catalogue::Listing;
use crate::health::PROBE_TIME;
use crate::{Caller, Registry};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Published {
    pub listing: Listing,
    pub findings: Vec<Finding>,
    /// From the version before.
    pub changes: Vec<Change>,
}

impl Registry {
    /// Leaves the catalogue as it is.
    pub async fn review(&self, caller: &Caller, path: &Path, progress: &dyn Progress) -> Result<Vec<Finding>> {
        Ok(self.examine(&self.read_local(caller, path).await?.1, progress).await?.1)
    }

    pub async fn publish(
        &self,
        caller: &Caller,
        tarball: impl AsRef<[u8]> + Send + 'static,
        team: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Published> {
        let owner = self.owner_for(caller, team, false).await?;
        let package = tokio::task::spawn_blocking(move || LocalPackage::from_tarball(tarball.as_ref(), "the upload"))
            .await
            .cannot("read the package")??;
        let identity = identity(&owner, PUBLISHED_ORIGIN, &package.name);
        let namesakes = self.store.namesakes(&owner, &package.name).await?;
        let earlier = match namesakes.iter().find(|source| source.identity == identity) {
            Some(source) => self.store.versions(source).await?,
            // A team's name for a package overrides a public one for all of its members.
            None => self.owner_for(caller, team, true).await.map(|_| Vec::new())?,
        };
        // npm's rules take 1.0.0+b and v1.0.0 for 1.0.0.
        if Version::parse(&package.label)
            .is_ok_and(|number| number.to_string() != package.label || package.label.contains('+'))
        {
            return Err(ErrorKind::Usage
                .error(format!("`{}` is not a plain version, such as 1.2.3 or 1.2.3-beta.1", package.label)));
        }
        // The note outlasts the source, so that removing that frees no number.
        let note = format!("published/{owner}/{}@{}", package.name, package.label);
        if self.store.note::<ContentHash>(&note).await?.is_some() {
            return Err(toolyard_store::label_taken(&package.name, &package.label));
        }
        let (new, findings) = self.examine(&package, progress).await?;
        let failures: Vec<String> = findings
            .iter()
            .filter(|finding| finding.severity == Severity::Failure)
            .map(|finding| format!("{}: {}", finding.subject, finding.message))
            .collect();
        if !failures.is_empty() {
            self.npm.discard(&new.hash);
            return Err(ErrorKind::Package
                .error(format!("{} failed its checks, and was not published", package.name))
                .detail(failures.join("\n"))
                .hint("toolyard test"));
        }
        let number = Version::parse(&new.label).ok();
        let is_latest = latest(&earlier).is_none_or(|latest| rank(&new.label) > rank(&latest.label));
        let before = earlier
            .iter()
            .filter(|version| Version::parse(&version.label).ok() < number)
            .max_by_key(|version| Version::parse(&version.label).ok());
        let (source, version) =
            self.keep(&identity, NewVersion { needs_new_label: true, ..new }, Acceptance::Tried).await?;
        self.store.put_note(&note, &version.hash).await?;
        // Not by adding it, which would move the publisher's grants to it unasked.
        if is_latest {
            self.store.change_source(&source.id, |source| source.accepted = version.hash.clone()).await?;
        }
        if namesakes.iter().any(|other| other.holds_name && other.identity != identity) {
            let name = &package.name;
            progress.notice(&format!(
                "here, {name} still means the one that was added; to change that: toolyard remove {name}"
            ));
        }
        let changes = self.changes_between(before, &version).await?;
        let source =
            StoredSource { accepted: if is_latest { version.hash.clone() } else { source.accepted.clone() }, ..source };
        Ok(Published { listing: self.announce(caller, source, version, progress).await?, findings, changes })
    }

    /// Nobody can call it any more, and its number is never used again.
    pub async fn withdraw(&self, caller: &Caller, wanted: &SourceRef) -> Result<()> {
        let SourceRef::Named { name, version: Some(label) } = wanted else {
            return Err(ErrorKind::Usage.error("name the version to withdraw, as name@1.2.3"));
        };
        let holder = self.stored_source(caller, wanted).await?;
        // The folder that it was published from may hold the name.
        let namesakes = self.store.namesakes(&holder.identity.owner, name).await?;
        let source = namesakes.into_iter().find(|it| it.identity.origin == PUBLISHED_ORIGIN).unwrap_or(holder);
        // Whoever may publish a version may withdraw one.
        if !self.viewer(caller).await?.owners.contains(&source.identity.owner) {
            self.check_manages(caller, &source.identity.owner, name).await?;
        }
        let mut versions = self.store.versions(&source).await?;
        let Some(version) =
            versions.iter_mut().find(|version| version.label == *label && source.identity.origin == PUBLISHED_ORIGIN)
        else {
            return Err(ErrorKind::NotFound
                .error(format!("{wanted} was not published here"))
                .hint(format!("toolyard versions {}", text::shell_word(name))));
        };
        self.store.mark_version(version, version.deprecated.as_deref(), true).await?;
        version.is_withdrawn = true;
        match latest(&versions) {
            Some(latest) => self.store.change_source(&source.id, |source| source.accepted = latest.hash.clone()).await,
            None => Ok(()),
        }
    }

    async fn examine(&self, package: &LocalPackage, progress: &dyn Progress) -> Result<(NewVersion, Vec<Finding>)> {
        let installed = self.npm.install(Request::Local { package, earlier_lockfile: None }, progress).await?;
        let mut findings = installed.review(installed.build.as_ref().map_err(Clone::clone)?);
        progress.step(&format!("Calling the tools of {}", package.name));
        let new = self.new_version(&installed, PROBE_TIME).await;
        findings.extend(new.tools.iter().map(|NewTool { tool, declared, verdict }| {
            let (detail, check) = (verdict.detail.as_deref().unwrap_or_default(), &declared.health_check);
            let (severity, message) = match verdict.health {
                Health::Working if check.test_params.is_some() => {
                    (Severity::Pass, "answers its healthCheck.testParams".into())
                }
                Health::Working => (Severity::Pass, "answers a sample input".into()),
                Health::NeedsConfig => (Severity::Pass, format!("loads; not called, as it {detail}")),
                Health::Unknown if check.skip_execution || check.test_params.is_some() => {
                    (Severity::Pass, format!("loads; {detail}"))
                }
                Health::Unknown => (Severity::Warning, format!("{detail}; give it healthCheck.testParams")),
                Health::Broken => (Severity::Failure, format!("is broken: {detail}")),
            };
            severity.finding(&tool.name, message)
        }));
        Ok((new, findings))
    }
}

/// A pre-release is the latest only if there is nothing else.
fn rank(label: &str) -> Option<(bool, Version)> {
    Version::parse(label).ok().map(|number| (!number.is_prerelease(), number))
}

fn latest(versions: &[StoredVersion]) -> Option<&StoredVersion> {
    versions.iter().filter(|version| !version.is_withdrawn).max_by_key(|version| rank(&version.label))
}
