//! Gathers what a call needs: a version's tools, the grants that apply, their secrets and a runner.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolyard_egress::Scrubber;
use toolyard_egress::keys::looks_secret;
use toolyard_executor::{RemoteExecutor, RemotePackage};
use toolyard_openapi::OpenApiSource;
use toolyard_program::CommandSource;
use toolyard_store::{Executor, GrantHolder, Permission, StoredCollection, StoredSource, StoredTool, StoredVersion};
use toolyard_types::{Access, ErrorKind, Launch, Result, Secret, Source, compiled_once};

use super::resolved::{Loan, Resolved, ResolvedTool};
use crate::install::StoredRecipe;
use crate::secrets::name_within;
use crate::written::is_written;
use crate::{Caller, Registry};

const MIN_SCRUBBED_BYTES_IF_GRANTED: usize = 4;

impl Registry {
    /// `pinned` is a collection, and which of the source's tools it has.
    #[compiled_once]
    pub(crate) async fn load(
        &self,
        caller: &Caller,
        source: StoredSource,
        version: StoredVersion,
        pinned: Option<(StoredCollection, Vec<String>)>,
    ) -> Result<Arc<Resolved>> {
        let mut tools = self.store.tools(&version).await?;
        let is_server = version.launch.as_ref().is_some_and(Launch::is_server);
        let approved = tools.iter().filter(|_| is_server).map(|stored| stored.tool.clone()).collect();
        tools.retain(|stored| {
            pinned.as_ref().is_none_or(|(_, names)| names.iter().any(|name| stored.tool.answers_to(name)))
        });
        let collection = pinned.map(|(collection, _)| collection);

        // A collection's grants are for its owner, or its team's members. Anyone else brings their own.
        let (mut holder, mut stored, mut shared) = (GrantHolder::user(&caller.user), None, None);
        if let Some(collection) = &collection
            && self.viewer(caller).await?.owners.contains(&collection.owner_id)
        {
            let its_own = GrantHolder { owner: collection.owner_id.clone(), collection: collection.id.clone() };
            (stored, shared) = (self.store.grants(&its_own, &source.id).await?, collection.executor.0.clone());
            // A member's own grants never go to an executor that someone else chose.
            if stored.is_some() || shared.is_some() {
                holder = its_own;
            }
        }
        if holder.collection.is_empty() {
            stored = self.store.grants(&holder, &source.id).await?;
        }
        let mut split = None;
        if is_written(&source) {
            split = Box::pin(self.split_of(&source)).await?;
            // What was approved for a team's tool is lent to its members.
            if stored.is_none()
                && holder.collection.is_empty()
                && self.viewer(caller).await?.owners.contains(&source.identity.owner)
            {
                let team = GrantHolder::user(&source.identity.owner);
                stored = self.store.grants(&team, &source.id).await?;
                holder = if stored.is_some() { team } else { holder };
            }
            let shares_calls = split.as_ref().is_some_and(|split| split.earlier.id == version.id);
            if let Some(row) =
                stored.as_mut().filter(|row| shares_calls && row.version_hash == source.accepted.as_str())
            {
                row.version_hash = version.hash.to_string();
            }
        }
        if let Some((row, collection)) = stored.as_mut().zip(collection.as_ref())
            && row.other_pins.get(&collection.id).is_some_and(|pinned| pinned == version.hash.as_str())
        {
            row.version_hash = version.hash.to_string();
        }
        let (granted_version, grants) =
            stored.map_or_else(Default::default, |row| (Some(row.version_hash), row.grants.0));

        let mut secrets = self.keeper().open_all(&holder.owner).await?;
        let runner = match shared.as_ref().or(version.executor.as_ref()).filter(|_| version.launch.is_none()) {
            Some(executor) => Arc::new(RemotePackage {
                executor: self.executor(executor, &secrets)?,
                name: source.identity.name.clone(),
                version: version.label.clone(),
            }),
            None => self.local_runner(&source, &version),
        };
        // A secret that is the collection's alone stands in for its owner's of the same name.
        let own: Vec<_> = secrets
            .iter()
            .filter_map(|(name, secret)| Some((name_within(name, &holder.collection)?.to_owned(), secret.clone())))
            .collect();
        secrets.extend(own);
        let mut access = Access { collection: holder.collection, grants, ..Access::default() };
        let (stored_secrets, mut scrubber, mut locked_secret) =
            (secrets.keys().cloned().collect(), Scrubber::default(), None);
        let is_lent = holder.owner != caller.user;
        // A borrower must not be able to test guesses against secrets that were not lent.
        secrets.retain(|name, _| !is_lent || access.grants.secrets.contains_key(name));
        for (name, secret) in secrets {
            let is_granted = access.grants.secrets.contains_key(&name);
            match secret {
                Ok(value) => {
                    if (is_granted && value.expose().len() >= MIN_SCRUBBED_BYTES_IF_GRANTED)
                        || looks_secret(&name, value.expose())
                    {
                        scrubber.add(name.split('@').next().unwrap_or_default(), value.expose());
                    }
                    access.values.extend(is_granted.then_some((name, value)));
                }
                Err(error) if is_granted => locked_secret = Some(error),
                Err(_) => {}
            }
        }
        let loan = if is_lent { Some(self.loan(caller, holder.owner).await?) } else { None };
        let collection_owner = collection.as_ref().map_or("", |collection| &collection.owner_id);
        let rules = self.rules_of(&[&caller.user, &source.identity.owner, collection_owner]).await?;
        let resolve = |stored: StoredTool| {
            let usual = if stored.tool.asks_first { Permission::Ask } else { Permission::Allow };
            let permission = rules.ruling(&source.identity.name, &stored.tool.name).unwrap_or(usual);
            ResolvedTool::new(stored, permission)
        };
        let (tools, access) = (tools.into_iter().map(resolve).collect(), Arc::new(access));
        let mut resolved = Resolved {
            may_cost: !self.viewer(caller).await?.owners.contains(&source.identity.owner),
            source,
            version,
            tools,
            collection,
            access,
            granted_version,
            loan,
            locked_secret,
            stored_secrets,
            scrubber,
            runner,
            server: None,
            held: Default::default(),
            rules,
            split,
        };
        match resolved.version.launch.clone() {
            None => {}
            Some(Launch::BuiltIn(which)) => resolved.runner = self.built_in_runner(which),
            Some(Launch::Command(program)) => {
                resolved.runner = Arc::new(CommandSource {
                    npm: self.npm.clone(),
                    name: resolved.source.identity.name.clone(),
                    program,
                });
            }
            Some(Launch::OpenApi(remote)) => {
                let plans = resolved
                    .tools
                    .iter()
                    .map(|tool| (tool.name.clone(), tool.stored.declared.operation.clone()))
                    .collect();
                resolved.runner =
                    Arc::new(OpenApiSource::new(self.egress.clone(), remote, self.settings.limits, plans));
            }
            Some(launch) => {
                let server = self.mcp_source(caller, &resolved, &launch, approved);
                (resolved.runner, resolved.server) = (server.clone(), Some(server));
            }
        }
        Ok(Arc::new(resolved))
    }

    async fn loan(&self, caller: &Caller, team_id: String) -> Result<Loan> {
        let (borrower, mut quotas) = (self.name_of(&caller.user).await?, self.store.quotas(&team_id).await?);
        quotas.retain(|quota| quota.rule.member.as_ref().is_none_or(|member| member == "*" || *member == borrower));
        Ok(Loan { team: self.name_of(&team_id).await?, team_id, quotas })
    }

    pub(crate) fn local_runner(&self, source: &StoredSource, version: &StoredVersion) -> Arc<dyn Source> {
        self.npm.source(source.identity.name.clone(), version.hash.clone(), Box::new(self.recipe_of(version)))
    }

    pub(crate) fn recipe_of(&self, version: &StoredVersion) -> StoredRecipe {
        StoredRecipe { store: self.store.clone(), owner: version.owner.clone(), files: version.files.clone() }
    }

    pub(crate) fn executor(
        &self,
        Executor { url, secret, may_be_private }: &Executor,
        secrets: &BTreeMap<String, Result<Secret>>,
    ) -> Result<RemoteExecutor> {
        let unset = |name| {
            Err(ErrorKind::NeedsConfig
                .error(format!("the executor's key {name} is not set"))
                .hint(format!("toolyard secret set {name}")))
        };
        let key = secret.as_ref().map(|name| secrets.get(name).cloned().unwrap_or_else(|| unset(name))).transpose()?;
        RemoteExecutor::new(&self.egress, url, *may_be_private, key, self.settings.limits)
    }
}
