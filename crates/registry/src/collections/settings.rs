//! Changes to a collection's name, variables and executor.

use std::collections::BTreeMap;

use toolyard_store::{Executor, GrantHolder, Packed, StoredCollection};
use toolyard_types::{Result, Scope, Secret, Silent, SourceRef};

use super::{Collection, check_text, slug_of};
use crate::grants::{GrantChange, check_settable, well_known_host};
use crate::secrets::name_within;
use crate::{Caller, Registry};

/// No variable can have this name.
const EXECUTOR_KEY: &str = "executor key";

/// What is `None` stays as it is.
#[derive(Default)]
pub struct CollectionChange {
    pub name: Option<String>,
    pub description: Option<String>,
    pub is_public: Option<bool>,
    /// Replaces the secrets that are the collection's alone.
    pub variables: Option<BTreeMap<String, Secret>>,
    pub executor: Option<ExecutorChange>,
}

pub enum ExecutorChange {
    /// Tools run here.
    Local,
    Remote {
        url: String,
        key: Option<Secret>,
    },
}

impl Registry {
    /// Its slug stays, since addresses have it.
    pub async fn change_collection(
        &self,
        caller: &Caller,
        named: &str,
        change: CollectionChange,
    ) -> Result<Collection> {
        let collection = self.managed_collection(caller, named).await?;
        change.name.as_deref().map(slug_of).transpose()?;
        check_text(change.description.as_deref())?;
        if change.variables.is_some() || change.executor.is_some() {
            caller.need(Scope::Secrets).and(caller.need(Scope::Grants))?;
        }
        let executor = match change.executor {
            Some(ExecutorChange::Remote { url, key }) => {
                Some(Some(self.set_executor(caller, &collection, url, key).await?))
            }
            local => local.map(|_| None),
        };
        if let Some(variables) = change.variables {
            self.set_variables(caller, &collection, variables).await?;
        }
        let amend = |stored: &mut StoredCollection| {
            stored.name = change.name.unwrap_or(stored.name.clone());
            stored.description = change.description.or(stored.description.take());
            stored.is_public = change.is_public.unwrap_or(stored.is_public);
            stored.executor = Packed(executor.unwrap_or(stored.executor.0.take()));
            Ok(())
        };
        self.describe_collection(caller, self.store.change_collection(&collection.id, amend).await?).await
    }

    async fn set_executor(
        &self,
        caller: &Caller,
        collection: &StoredCollection,
        url: String,
        key: Option<Secret>,
    ) -> Result<Executor> {
        let mut executor = Executor { url, secret: None, may_be_private: caller.has(Scope::Admin) };
        self.executor(&executor, &BTreeMap::new())?;
        if let Some(key) = key {
            let name = executor.secret.insert(format!("{EXECUTOR_KEY}@{}", collection.id));
            self.keeper().seal(&collection.owner_id, &[(name.clone(), key)].into()).await?;
        }
        Ok(executor)
    }

    /// Each source that declares a variable is granted it, for its usual host if it has one.
    async fn set_variables(
        &self,
        caller: &Caller,
        collection: &StoredCollection,
        variables: BTreeMap<String, Secret>,
    ) -> Result<()> {
        variables.keys().try_for_each(|name| check_settable(name))?;
        let scoped =
            variables.iter().map(|(name, value)| (format!("{name}@{}", collection.id), value.clone())).collect();
        self.keeper().seal(&collection.owner_id, &scoped).await?;
        let mut dropped = Vec::new();
        for secret in self.store.secrets(&collection.owner_id).await? {
            if let Some(name) = name_within(&secret.name, &collection.id)
                .filter(|name| *name != EXECUTOR_KEY && !variables.contains_key(*name))
            {
                self.store.remove_secret(&collection.owner_id, &secret.name).await?;
                dropped.push(name.to_owned());
            }
        }
        let sources: BTreeMap<String, String> = self
            .usable_pins(caller, collection)
            .await?
            .into_iter()
            .map(|(_, source)| (source.id, source.identity.name))
            .collect();
        let holder = GrantHolder { owner: collection.owner_id.clone(), collection: collection.id.clone() };
        for (source_id, name) in sources {
            let wanted = SourceRef::Named { name, version: None };
            let resolved = self.look_up(caller, &wanted, Some(&collection.id), &Silent).await?;
            for name in variables
                .keys()
                .filter(|name| resolved.tools.iter().flat_map(|tool| &tool.env).any(|need| need.name == **name))
            {
                let change = GrantChange {
                    secrets: vec![name.clone()],
                    hosts: well_known_host(name).into_iter().collect(),
                    ..GrantChange::default()
                };
                self.apply_grant(&holder, &source_id, &resolved.version.hash, &[change]).await?;
            }
            // Or the owner's own secret of that name would take a dropped one's place.
            let take_back = |row: &mut toolyard_store::StoredGrants| {
                row.grants.0.secrets.retain(|name, _| !dropped.contains(name));
                Ok(())
            };
            self.store.change_grants(&holder, &source_id, take_back).await?;
        }
        Ok(())
    }
}
