//! What is decided before any of a tool's code runs.

use std::collections::BTreeMap;
use std::sync::Arc;

use toolyard_store::{Period, StoredQuota};
use toolyard_types::{Access, ErrorKind, Result, Secret, SourceRef, Tool, text};

use crate::grants::{check_settable, missing_variables};
use crate::resolve::Resolved;
use crate::secrets::MAX_SECRET_BYTES;
use crate::{Caller, Registry};

const MAX_SENT_VARIABLES: usize = 256;

/// What this call may use, if it may run.
pub(crate) fn access(
    wanted: &SourceRef,
    source: &Resolved,
    tool: &Tool,
    sent: BTreeMap<String, Secret>,
) -> Result<Arc<Access>> {
    let (name, version) = (&source.source.identity.name, &source.version);
    if version.is_withdrawn {
        let error = ErrorKind::NotFound.error(format!("{name}@{} has been withdrawn", version.label));
        return Err(error.hint(format!("toolyard update {}", source.grantee())));
    }
    // A path that an admin types means the files as they are now, and is its own approval.
    if source.granted_version.as_ref().is_some_and(|granted| granted != version.hash.as_str())
        && !matches!(wanted, SourceRef::Path(_))
    {
        let error = ErrorKind::Denied
            .error(format!("your grants to {name} are for the version that you accepted, not {}", version.label));
        return Err(error.hint(format!(
            "to move them to it: toolyard update {}",
            text::shell_word(&format!("{name}@{}", version.label))
        )));
    }
    let access = if sent.is_empty() { source.access.clone() } else { with_sent(source, sent)? };
    source.locked_secret.clone().or_else(|| missing_variables(source, &access, tool)).map_or(Ok(access), Err)
}

fn with_sent(source: &Resolved, sent: BTreeMap<String, Secret>) -> Result<Arc<Access>> {
    // Variables can make a tool run other code, and so do more with a lent key than was lent.
    if source.loan.is_some() && source.granted_version.is_some() {
        return Err(ErrorKind::Denied.error("a call that borrows a team's grants cannot send variables"));
    }
    if sent.len() > MAX_SENT_VARIABLES || sent.values().any(|value| value.expose().len() > MAX_SECRET_BYTES) {
        return Err(ErrorKind::TooLarge
            .error(format!("a call can send {MAX_SENT_VARIABLES} variables of {} KiB each", MAX_SECRET_BYTES / 1024)));
    }
    sent.keys().try_for_each(|name| check_settable(name))?;
    Ok(Arc::new(Access { sent, ..Access::clone(&source.access) }))
}

impl Registry {
    pub(crate) async fn spend_quotas(&self, caller: &Caller, source: &Resolved, tool: &Tool) -> Result<()> {
        let Some(loan) = &source.loan else { return Ok(()) };
        let name = &source.source.identity.name;
        let counts = |quota: &&StoredQuota| {
            quota.rule.tool.as_ref().is_none_or(|wanted| wanted == name || *wanted == format!("{name}::{}", tool.name))
                && quota.rule.secret.as_ref().is_none_or(|secret| source.access.values.contains_key(secret))
        };
        let quotas: Vec<&StoredQuota> = loan.quotas.iter().filter(counts).collect();
        if quotas.is_empty() {
            return Ok(());
        }
        let Some(StoredQuota { rule, .. }) = Box::pin(self.store.spend_quotas(&quotas, &caller.user)).await? else {
            return Ok(());
        };
        let period = if rule.per == Period::Day { "day" } else { "month" };
        Err(ErrorKind::TooMany
            .error(format!("a quota of {}, {} calls a {period}, is used up", loan.team, rule.calls))
            .hint(format!("toolyard team show {}", loan.team))
            .retry_after((rule.per.end() - chrono::Utc::now()).to_std().unwrap_or_default()))
    }
}
