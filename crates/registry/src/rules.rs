//! Allow, ask and deny. They are applied on the call path, so they hold whatever the front end.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use toolyard_store::Permission;
use toolyard_store::{OWNER_ID, Packed, StoredRule};
use toolyard_types::{ErrorKind, Result, Scope, compiled_once};

use crate::{Caller, Registry};

const MAX_RULES: usize = 5000;
const MAX_PATTERN_BYTES: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Rule {
    /// `source::tool`, in which `*` stands for any text.
    pub pattern: String,
    pub permission: Permission,
    pub owner: String,
}

/// The rules of all who have a say in a call.
pub(crate) struct Rules(Vec<StoredRule>);

impl Rules {
    pub fn permission(&self, source: &str, tool: &str) -> Permission {
        self.ruling(source, tool).unwrap_or(Permission::Allow)
    }

    /// Each owner's most exact rule counts, and of those the strictest.
    pub fn ruling(&self, source: &str, tool: &str) -> Option<Permission> {
        let (id, mut best) = (format!("{source}::{tool}").to_lowercase(), BTreeMap::new());
        for rule in self.0.iter().filter(|rule| matches(&rule.pattern.to_lowercase(), &id)) {
            let rank = (!rule.pattern.contains('*'), rule.pattern.replace('*', "").len(), *rule.permission);
            best.entry(&rule.owner_id).and_modify(|known| *known = rank.max(*known)).or_insert(rank);
        }
        best.into_values().map(|(.., permission)| permission).max()
    }
}

/// `*` in the pattern stands for any text.
pub fn matches(pattern: &str, id: &str) -> bool {
    let Some((start, (middle, end))) =
        pattern.split_once('*').map(|(start, rest)| (start, rest.rsplit_once('*').unwrap_or(("", rest))))
    else {
        return pattern == id;
    };
    let inside = id.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    inside.and_then(|inside| middle.split('*').try_fold(inside, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// A source alone means all of its tools. A rule holds for every version, so it names none.
fn checked_pattern(typed: &str) -> Result<String> {
    let (source, tool) = typed.trim().split_once("::").unwrap_or((typed.trim(), "*"));
    let is_name = !source.is_empty() && !source.starts_with(['.', '/']) && source.rfind('@').is_none_or(|at| at == 0);
    if !is_name || tool.is_empty() || typed.len() > MAX_PATTERN_BYTES || typed.contains(char::is_control) {
        return Err(ErrorKind::Usage
            .error("a rule names tools with no version or path")
            .hint("write source::tool, 'source::delete_*' or source"));
    }
    Ok(format!("{source}::{tool}"))
}

impl Registry {
    /// The home's owner has a say in every call, beside these.
    #[compiled_once]
    pub(crate) async fn rules_of<'a>(&'a self, owners: &[&'a str]) -> Result<Rules> {
        self.store.rules(&[owners, &[OWNER_ID]].concat()).await.map(Rules)
    }

    /// Those of the caller, their teams and the home.
    pub async fn rules(&self, caller: &Caller) -> Result<Vec<Rule>> {
        let (viewer, mut rules) = (self.viewer(caller).await?, Vec::new());
        for rule in self.rules_of(&viewer.owners.iter().map(String::as_str).collect::<Vec<_>>()).await?.0 {
            rules.push(Rule {
                owner: self.name_of(&rule.owner_id).await?,
                pattern: rule.pattern,
                permission: rule.permission.0,
            });
        }
        Ok(rules)
    }

    /// With no permission, the rule is removed. Returns its pattern.
    pub async fn set_rule(
        &self,
        caller: &Caller,
        pattern: &str,
        permission: Option<Permission>,
        team: Option<&str>,
        is_for_everyone: bool,
    ) -> Result<String> {
        caller.need(Scope::Approve)?;
        let (pattern, owner_id) = match is_for_everyone {
            true => (checked_pattern(pattern)?, caller.need(Scope::Admin).map(|()| OWNER_ID.to_owned())?),
            false => (checked_pattern(pattern)?, self.owner_for(caller, team, true).await?),
        };
        match permission {
            Some(_) if self.store.rules(&[&owner_id]).await?.len() >= MAX_RULES => {
                return Err(ErrorKind::TooLarge.error(format!("one owner can have {MAX_RULES} rules")));
            }
            Some(permission) => {
                self.store
                    .put_rule(StoredRule { owner_id, pattern: pattern.clone(), permission: Packed(permission) })
                    .await?
            }
            None if self.store.remove_rule(&owner_id, &pattern).await? => {}
            None => {
                return Err(ErrorKind::NotFound
                    .error(format!("there is no rule for {pattern}"))
                    .hint("toolyard rule list"));
            }
        }
        Ok(pattern)
    }
}

#[cfg(test)]
mod tests {
    use Permission::*;

    use super::*;

    #[test]
    fn each_owners_most_exact_rule_counts_and_then_the_strictest() {
        let rules = [
            ("a", "*::*", Ask),
            ("a", "git::*", Deny),
            ("a", "git::get_*", Allow),
            ("a", "git::get_key", Deny),
            ("b", "*::*_lo*g", Ask),
        ];
        let rules = Rules(
            rules
                .map(|(owner, pattern, it)| StoredRule {
                    owner_id: owner.into(),
                    pattern: pattern.into(),
                    permission: Packed(it),
                })
                .into(),
        );
        let found = ["push", "GET_file", "get_key", "get_log"].map(|tool| rules.permission("git", tool));
        assert_eq!((found, rules.permission("other", "any")), ([Deny, Allow, Deny, Ask], Ask));
        assert!(!matches("a*a", "a"));
    }
}
