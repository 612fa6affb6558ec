//! Turns one entry of a client's file into a source.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toolyard_mcp::config::{Entry, Plan};
use toolyard_registry::collections::{NewCollection, NewPin};
use toolyard_registry::rules::Permission;
use toolyard_registry::{Added, Addition, Caller, Registry, source_name};
use toolyard_types::text::shell_word;
use toolyard_types::{ContentHash, Context, ErrorKind, Grants, Result, Secret, Silent, SourceRef};

use crate::commands::add::{plan, store_keys};
use crate::output;
use crate::session::Session;

/// Folders in which a client keeps a project's file.
const CLIENT_FOLDERS: [&str; 4] = [".cursor", ".gemini", ".roo", ".vscode"];
/// Folders under which a client keeps the file that holds for all projects.
const SETTINGS_FOLDERS: [&str; 3] = [".codeium", ".config", "Application Support"];

pub(super) struct Importer<'a> {
    pub session: &'a Session,
    pub registry: &'a Registry,
    pub file: &'a Path,
}

/// What a source was imported from. Its content covers the keys, so it is kept sealed.
#[derive(Serialize, Deserialize)]
struct Provenance {
    source_id: String,
    place: ContentHash,
    content: ContentHash,
}

pub(super) fn grants_of(plan: &Plan) -> Grants {
    let secrets = plan.secrets.iter().map(|(name, found)| (name.clone(), found.grant.clone())).collect();
    Grants {
        secrets,
        hosts: plan.hosts.clone(),
        folders: plan.folders.clone(),
        env: plan.settings.clone(),
        ..Grants::default()
    }
}

fn content_of(plan: &Plan) -> ContentHash {
    let values = plan.secrets.values().filter_map(|found| found.value.as_ref().map(Secret::expose));
    ContentHash::of_parts([format!("{:?}", (&plan.server, grants_of(plan))).as_str()].into_iter().chain(values))
}

fn named(name: &str) -> SourceRef {
    SourceRef::Named { name: name.into(), version: None }
}

impl Importer<'_> {
    fn project_of(&self, entry: &Entry) -> PathBuf {
        let folder =
            self.file.ancestors().skip(1).find(|folder| !CLIENT_FOLDERS.iter().any(|own| folder.ends_with(own)));
        entry.project.as_ref().map(PathBuf::from).or(folder.map(Path::to_owned)).unwrap_or_default()
    }

    fn place_of(&self, entry: &Entry) -> ContentHash {
        ContentHash::of(format!("{:?}", (self.file, &entry.list, &entry.name)))
    }

    pub async fn plan(&self, name: &str, entry: &Entry) -> Result<Plan> {
        let (server, project) = (entry.server.as_ref().map_err(Clone::clone)?, self.project_of(entry));
        let is_for_all_projects = std::env::home_dir().is_some_and(|home| home.starts_with(&project))
            || project.iter().any(|part| SETTINGS_FOLDERS.iter().any(|own| part == *own));
        if entry.project.is_none() && is_for_all_projects && server.names_its_project() {
            let error = ErrorKind::NeedsConfig
                .error("it works in whichever project is open, and a sandbox needs to know the folder");
            return Err(error.hint("write that folder's own path in its entry, and import again"));
        }
        plan(self.session, name, server, &project, Some(&|name| std::env::var(name).ok())).await
    }

    /// `None` means that the name is free. A source that was not imported has no provenance.
    async fn holder_of(&self, name: &str) -> Result<Option<Option<Provenance>>> {
        let owner = Caller::owner();
        let Ok(listing) = self.registry.show(&owner, &named(name), None, &Silent).await else { return Ok(None) };
        let sealed = self.registry.sealed(&owner, &format!("import of {name}")).await?;
        let provenance = sealed.and_then(|sealed| serde_json::from_str::<Provenance>(sealed.expose()).ok());
        Ok(Some(provenance.filter(|provenance| provenance.source_id == listing.package.source_id)))
    }

    /// An entry takes over a source only if that came from it, or from one just like it.
    pub async fn choose_name(&self, entry: &Entry, taken: &mut BTreeSet<String>) -> Result<String> {
        let stem = source_name(&entry.name);
        let (mut name, mut count) = (stem.clone(), 1);
        loop {
            let is_free = match self.holder_of(&name).await? {
                Some(Some(earlier)) => {
                    earlier.place == self.place_of(entry)
                        || self.plan(&name, entry).await.is_ok_and(|plan| content_of(&plan) == earlier.content)
                }
                holder => holder.is_none(),
            };
            if is_free && taken.insert(name.clone()) {
                return Ok(name);
            }
            count += 1;
            name = format!("{stem}-{count}");
        }
    }

    /// Returns how many tools it has.
    pub async fn bring_in(&self, name: &str, entry: &Entry, collection: &str) -> Result<usize> {
        let (registry, owner, source) = (self.registry, Caller::owner(), named(name));
        // Planned again, now that the servers before it have stored their keys.
        let plan = self.plan(name, entry).await?;
        let content = content_of(&plan);
        // What the user has since granted, revoked or left unapproved stays so.
        if self.holder_of(name).await?.flatten().is_some_and(|earlier| earlier.content == content) {
            let mut statuses = registry.server_statuses(&owner, Some(&source), true, &*self.session.progress).await?;
            statuses.pop().and_then(|status| status.error).map_or(Ok(()), Err)?;
        } else {
            let (name, base) = (Some(name.to_owned()), Some(self.project_of(entry)));
            let addition = Addition { name, base, ..store_keys(self.session, plan).await? };
            let Added { listing, failure } = registry.add_launched(&owner, addition, &*self.session.progress).await?;
            let provenance = Provenance { source_id: listing.package.source_id, place: self.place_of(entry), content };
            let sealed = Secret::new(serde_json::to_string(&provenance).cannot("note what was imported")?);
            registry.keep_sealed(&owner, &format!("import of {}", listing.package.name), Some(sealed)).await?;
            self.carry_rules(&listing.package.name, entry).await?;
            failure.map_or(Ok(()), Err)?;
        }
        self.collect(name, collection).await?;
        self.check_hosts(name).await?;
        Ok(registry.show(&owner, &source, None, &Silent).await?.tools.len())
    }

    async fn carry_rules(&self, name: &str, entry: &Entry) -> Result<()> {
        let only = entry.only_tools.iter().map(|tool| (tool.as_str(), Permission::Allow));
        let rest = (!entry.only_tools.is_empty()).then_some(("*", Permission::Deny));
        for (tool, permission) in
            only.chain(rest).chain(entry.denied_tools.iter().map(|tool| (tool.as_str(), Permission::Deny)))
        {
            self.registry.set_rule(&Caller::owner(), &format!("{name}::{tool}"), Some(permission), None, false).await?;
        }
        Ok(())
    }

    async fn collect(&self, name: &str, collection: &str) -> Result<()> {
        let (registry, owner) = (self.registry, Caller::owner());
        if registry.collection(&owner, collection).await.is_err() {
            let new = NewCollection { name: collection.into(), ..NewCollection::default() };
            registry.create_collection(&owner, new, None).await?;
        }
        let pin = async || {
            let all = NewPin { source: named(name), tool: None, note: None, position: None };
            registry.pin(&owner, collection, all, &Silent).await
        };
        let pinned = match pin().await {
            // An earlier import pinned another version.
            Err(_) if registry.unpin(&owner, collection, name, None).await.is_ok() => pin().await,
            pinned => pinned,
        };
        pinned.err().inspect(|error| output::remark(&format!("warning: {name} is not in the collection: {error}")));
        Ok(())
    }

    async fn check_hosts(&self, name: &str) -> Result<()> {
        let (owner, source) = (Caller::owner(), named(name));
        let held = self.registry.grants(&owner, Some(&source), None, &Silent).await?;
        let mut secrets = held.iter().flat_map(|held| &held.grants.secrets);
        let Some((secret, _)) = secrets.find(|(_, grant)| grant.hosts.is_empty() && !grant.raw) else { return Ok(()) };
        let likeliest = self.registry.suggest_hosts(&owner, &source, None, secret, &Silent).await?.into_iter().next();
        let host = likeliest.map_or("HOST".into(), |suggestion| shell_word(&suggestion.host.to_string()));
        let error = ErrorKind::NeedsConfig.error(format!("it starts, but {secret} needs the host that it is for"));
        Err(error.hint(format!("toolyard grant {name} --secret {secret} --host {host}")))
    }
}
