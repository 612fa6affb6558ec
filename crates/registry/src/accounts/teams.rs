//! Teams, their members, and the quotas on what they lend.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Member, Packed, QuotaRule, StoredQuota, User, Window, new_id};
use toolyard_types::{ErrorKind, Result, Scope, Silent, ToolId};

use super::users::checked_name;
use crate::secrets::check_variable_name;
use crate::{Caller, Registry};

const MAX_QUOTAS: usize = 1000;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Team {
    pub name: String,
    pub members: Vec<TeamMember>,
    pub quotas: Vec<Quota>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TeamMember {
    pub name: String,
    pub is_admin: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Quota {
    pub id: String,
    pub rule: QuotaRule,
    /// In this period. If each member is counted apart, it is the most that any has used.
    pub used: i64,
}

impl Registry {
    /// A team's packages take their names for its members, which is why only an admin makes one.
    pub async fn create_team(&self, caller: &Caller, name: &str) -> Result<Team> {
        let team = self.store.add_user(User { is_team: true, ..User::named(&checked_name(name)?) }).await?;
        self.store
            .put_member(Member { owner_id: team.id.clone(), user_id: caller.user.clone(), is_admin: true })
            .await?;
        self.describe_team(team).await
    }

    /// The caller's, or all of them for an admin.
    pub async fn teams(&self, caller: &Caller) -> Result<Vec<Team>> {
        let (viewer, mut teams) = (self.viewer(caller).await?, Vec::new());
        for team in self.store.users(true, Window::first(u32::MAX)).await? {
            if caller.has(Scope::Admin) || viewer.owners.contains(&team.id) {
                teams.push(self.describe_team(team).await?);
            }
        }
        Ok(teams)
    }

    pub async fn show_team(&self, caller: &Caller, name: &str) -> Result<Team> {
        self.describe_team(self.team(caller, name, false).await?).await
    }

    pub async fn delete_team(&self, caller: &Caller, name: &str) -> Result<()> {
        self.remove_owner(&self.team(caller, name, true).await?).await
    }

    /// Adds a member, or changes whether they are an admin of the team.
    pub async fn put_member(&self, caller: &Caller, team: &str, user: &str, is_admin: bool) -> Result<Team> {
        let team = self.team(caller, team, true).await?;
        self.store
            .put_member(Member { owner_id: team.id.clone(), user_id: self.person(user).await?.id, is_admin })
            .await?;
        self.describe_team(team).await
    }

    /// Anyone may leave.
    pub async fn remove_member(&self, caller: &Caller, team: &str, user: &str) -> Result<()> {
        self.team(caller, team, false).await?;
        let user = self.person(user).await?;
        match self.store.remove_member(&self.team(caller, team, user.id != caller.user).await?.id, &user.id).await? {
            true => Ok(()),
            false => Err(ErrorKind::NotFound.error(format!("{} is not in {team}", user.name))),
        }
    }

    /// A rule for the same calls and period is replaced, and keeps its count.
    pub async fn set_quota(&self, caller: &Caller, team: &str, mut rule: QuotaRule) -> Result<Team> {
        let team = self.team(caller, team, true).await?;
        rule.secret.as_deref().map(check_variable_name).transpose()?;
        if let Some(member) = rule.member.as_mut().filter(|member| *member != "*") {
            *member = self.person(member).await?.name;
        }
        if let Some(typed) = &mut rule.tool {
            *typed = self.lent_tool(caller, &team.id, typed).await?;
        }
        let quotas = self.store.quotas(&team.id).await?;
        if quotas.len() >= MAX_QUOTAS {
            return Err(ErrorKind::TooLarge.error(format!("a team can have {MAX_QUOTAS} quotas")));
        }
        let same = quotas.into_iter().find(|quota| QuotaRule { calls: rule.calls, ..quota.rule.0.clone() } == rule);
        self.store
            .put_quota(StoredQuota {
                id: same.map_or_else(new_id, |quota| quota.id),
                owner_id: team.id.clone(),
                rule: Packed(rule),
            })
            .await?;
        self.describe_team(team).await
    }

    /// A source's name or a tool's id as calls spell it, since a quota on any other would count nothing.
    async fn lent_tool(&self, caller: &Caller, team_id: &str, typed: &str) -> Result<String> {
        let (source, tool) = typed
            .parse::<ToolId>()
            .map_or_else(|_| typed.parse().map(|source| (source, None)), |id| Ok((id.source, Some(id.tool))))?;
        for collection in self.store.collections(Some(&[team_id.to_owned()]), Window::first(u32::MAX)).await? {
            let Ok(found) = self.look_up(caller, &source, Some(&collection.id), &Silent).await else { continue };
            match tool.as_deref().map(|tool| found.tool(tool)) {
                None => return Ok(found.source.identity.name.clone()),
                Some(Ok(tool)) => return Ok(format!("{}::{}", found.source.identity.name, tool.name)),
                Some(Err(_)) => {}
            }
        }
        Err(ErrorKind::NotFound.error("none of the team's collections has that tool").hint("toolyard collection list"))
    }

    pub async fn remove_quota(&self, caller: &Caller, team: &str, id: &str) -> Result<()> {
        match self.store.remove_quota(&self.team(caller, team, true).await?.id, id).await? {
            true => Ok(()),
            false => Err(ErrorKind::NotFound
                .error("the team has no quota of that id")
                .hint(format!("toolyard team show {team}"))),
        }
    }

    async fn describe_team(&self, team: User) -> Result<Team> {
        let (mut members, mut quotas) = (Vec::new(), Vec::new());
        for Member { user_id, is_admin, .. } in self.store.members(&team.id).await? {
            members.push(TeamMember { name: self.name_of(&user_id).await?, is_admin });
        }
        for quota in self.store.quotas(&team.id).await? {
            quotas.push(Quota { used: self.store.quota_used(&quota).await?, id: quota.id, rule: quota.rule.0 });
        }
        Ok(Team { name: team.name, members, quotas })
    }
}
