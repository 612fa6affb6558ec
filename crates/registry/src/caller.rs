//! Who is asking, and what they can see.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use chrono::{DateTime, Utc};
use tokio::sync::OnceCell;
use toolyard_store::{OWNER_ID, StoredSource, Terms, User};
use toolyard_types::{ErrorKind, Result, Scope, compiled_once};

use crate::Registry;

#[derive(Clone, Debug)]
pub struct Caller {
    /// The user's id. It is empty for a visitor who has no key.
    pub user: String,
    pub has_admin_role: bool,
    /// The id of the key or session. It is empty at the local command line.
    pub key: String,
    pub terms: Terms,
    pub expires_at: Option<DateTime<Utc>>,
}

impl Caller {
    /// The home's owner, at the local command line.
    pub fn owner() -> Self {
        Self { has_admin_role: true, ..Self::with_scopes(OWNER_ID, Scope::ALL) }
    }

    pub fn with_scopes(user: &str, scopes: impl IntoIterator<Item = Scope>) -> Self {
        let terms = Terms { scopes: scopes.into_iter().collect(), ..Terms::default() };
        Self { user: user.to_owned(), has_admin_role: false, key: String::new(), terms, expires_at: None }
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.terms.scopes.contains(&scope) && (scope != Scope::Admin || self.has_admin_role)
    }

    pub fn need(&self, scope: Scope) -> Result<()> {
        match scope {
            _ if self.has(scope) => Ok(()),
            Scope::Admin if !self.has_admin_role => Err(ErrorKind::Denied.error("only an admin may do that")),
            _ => Err(ErrorKind::Denied
                .error(format!("this key lacks the scope `{scope}`"))
                .hint(format!("sign in, or use a key made with: toolyard key create --scope {scope}"))),
        }
    }

    pub fn is_local(&self) -> bool {
        self.key.is_empty() && self.user == OWNER_ID
    }
}

/// One user's view of the home, at one change count.
pub struct Viewer {
    /// The user, then the user's teams: those whose private things the user can see.
    pub owners: Vec<String>,
    /// Those of them whose things the user may change.
    pub managed: Vec<String>,
    /// By source id: the version that the user's own grants are for, and the variables that they provide.
    pub(crate) granted: HashMap<String, (String, BTreeSet<String>)>,
    /// The user's own, and the home's.
    pub(crate) rules: crate::rules::Rules,
    /// The sources and starters whose names mean something else to this user.
    pub(crate) shadowed: OnceCell<Vec<String>>,
}

impl Viewer {
    pub fn sees(&self, source: &StoredSource) -> bool {
        source.is_public || self.owners.contains(&source.identity.owner)
    }

    /// Of several sources that hold one name, the least is the one that it means. One that holds
    /// the user's grants yields only to the user's own.
    pub fn precedence(&self, source: &StoredSource) -> (bool, bool, usize, String) {
        let place = self.owners.iter().position(|owner| *owner == source.identity.owner).unwrap_or(usize::MAX);
        (place > 0, !self.granted.contains_key(&source.id), place, source.id.clone())
    }
}

impl Registry {
    #[compiled_once]
    pub async fn viewer(&self, caller: &Caller) -> Result<Arc<Viewer>> {
        let (change_count, user) = (self.store.change_count().await?, &caller.user);
        if let Some(viewer) = self.viewers.get(change_count, user) {
            return Ok(viewer);
        }
        let (teams, secrets) = (self.store.memberships(user).await?, self.store.secrets(user).await?);
        let granted =
            self.store.all_grants(user).await?.into_iter().filter(|row| row.collection_id.is_empty()).map(|row| {
                let set = row.grants.secrets.keys().filter(|name| secrets.iter().any(|secret| secret.name == **name));
                let provided = set.chain(row.grants.env.keys()).cloned().collect();
                (row.source_id, (row.version_hash, provided))
            });
        let with_teams = |only_led: bool| {
            let teams =
                teams.iter().filter(|member| member.is_admin || !only_led).map(|member| member.owner_id.clone());
            [user.clone()].into_iter().chain(teams).collect()
        };
        let viewer = Viewer {
            owners: with_teams(false),
            managed: with_teams(true),
            granted: granted.collect(),
            rules: self.rules_of(&[user]).await?,
            shadowed: OnceCell::new(),
        };
        Ok(self.viewers.put(change_count, user.clone(), Arc::new(viewer)))
    }

    /// A team that the caller is in. An admin may also manage one from outside.
    pub(crate) async fn team(&self, caller: &Caller, name: &str, to_manage: bool) -> Result<User> {
        let (viewer, is_admin) = (self.viewer(caller).await?, caller.has(Scope::Admin));
        let team =
            self.store.user_called(name).await?.filter(|team| team.is_team && team.id != toolyard_store::CATALOGUE_ID);
        let team = team.filter(|team| is_admin || viewer.owners.contains(&team.id));
        let team = team.ok_or_else(|| {
            ErrorKind::NotFound.error(format!("you are in no team called {name}")).hint("toolyard team list")
        })?;
        if to_manage && !is_admin && !viewer.managed.contains(&team.id) {
            return Err(ErrorKind::Denied.error(format!("only an admin of {name} may do that")));
        }
        Ok(team)
    }

    /// The id of that team if one is named, and otherwise the caller's.
    #[compiled_once]
    pub async fn owner_for(&self, caller: &Caller, team: Option<&str>, to_manage: bool) -> Result<String> {
        match team {
            Some(team) => Ok(self.team(caller, team, to_manage).await?.id),
            None => Ok(caller.user.clone()),
        }
    }

    pub async fn check_manages(&self, caller: &Caller, owner: &str, what: &str) -> Result<()> {
        if caller.has(Scope::Admin) || self.viewer(caller).await?.managed.iter().any(|managed| managed == owner) {
            return Ok(());
        }
        Err(ErrorKind::Denied.error(format!("only its owner or an admin may change {what}")))
    }

    #[compiled_once]
    pub async fn name_of(&self, user: &str) -> Result<String> {
        Ok(self.store.user(user).await?.map_or_else(|| user.to_owned(), |user| user.name))
    }
}
