//! Calls that wait for a person: by a rule, or because their server has changed its tools.

use std::collections::BTreeMap;
use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use toolyard_mcp::client::ToolList;
use toolyard_store::{Permission, StoredApproval};
use toolyard_types::{ContentHash, Error, ErrorKind, Json, Result, Secret, Tool, compiled_once, text};

use super::{Action, State};
use crate::resolve::Resolved;
use crate::{Caller, Registry};

const APPROVAL_LIFE: TimeDelta = TimeDelta::days(1);
const SHOWN_INPUT_BYTES: usize = 64 * 1024;

impl Registry {
    /// An approval lets the same call through once.
    pub(crate) async fn apply_rule(
        &self,
        caller: &Caller,
        source: &Resolved,
        (tool, permission): (&str, Permission),
        input: &Json,
        sent: &BTreeMap<String, Secret>,
    ) -> Result<()> {
        let id = format!("{}::{tool}", source.source.identity.name);
        match permission {
            Permission::Allow => return Ok(()),
            Permission::Deny => {
                return Err(ErrorKind::Denied.error(format!("a rule denies {id}")).hint("toolyard rule list"));
            }
            Permission::Ask => {}
        }
        // What the person reads is parsed, so a key that is given twice cannot hide its second value.
        let value = input.to_value()?;
        let variables = ContentHash::of_parts(sent.iter().flat_map(|(name, value)| [name, value.expose()]));
        let shown = value.to_string();
        let (place, input_hash) =
            ((&source.source.id, &source.version.hash, &source.access.collection), ContentHash::of_value(value));
        let request = format!("call {place:?} {tool} {input_hash} {variables}");
        let approved = self
            .store
            .approval_of(&caller.user, ContentHash::of(&request).as_str(), Some(State::Approved.as_str()))
            .await?;
        if let Some(approved) =
            approved.filter(|row| row.decided_at.is_some_and(|time| Utc::now() - time < APPROVAL_LIFE))
        {
            let spend = |row: &mut StoredApproval| match std::mem::replace(&mut row.state, State::Used.as_str().into())
            {
                earlier if earlier == State::Approved.as_str() => Ok(()),
                _ => Err(ErrorKind::Conflict.error("another call has used it")),
            };
            if self.store.change_approval(&approved.id, spend).await.is_ok() {
                return Ok(());
            }
        }
        let input = source.scrubber.start_of(&shown, SHOWN_INPUT_BYTES)
            + if shown.len() > SHOWN_INPUT_BYTES { "…" } else { "" };
        let action = Action::Call { tool: id, input, variables: sent.keys().cloned().collect() };
        let error = self.propose(caller, request, async { Ok(action) }).await;
        Err(match error.kind {
            ErrorKind::Pending => {
                error.detail("A rule asks before this tool runs. Once it is approved, make the same call again.")
            }
            _ => error,
        })
    }

    /// Returns what a caller of a held tool is told. It has no word of the new definitions.
    #[compiled_once]
    pub(crate) async fn hold_changes(&self, caller: &Caller, source: &Resolved, live: Arc<ToolList>) -> Error {
        if let Some((_, error)) = source.held.lock().as_ref().filter(|(known, _)| Arc::ptr_eq(known, &live)) {
            return error.clone();
        }
        let approved: &[Tool] = source.server.as_ref().map_or(&[], |server| &server.spec.approved);
        let action = Action::Redefine {
            source_id: source.source.id.clone(),
            name: source.source.identity.name.clone(),
            version_id: source.version.id.clone(),
            changes: toolyard_schema::exact_diff(approved, &live.tools),
            tools: live.tools.clone(),
        };
        let request =
            format!("redefine {} {}", source.version.id, ContentHash::of_value(serde_json::json!(live.tools)));
        let mut error = self.propose(caller, request, async { Ok(action) }).await;
        error.message = text::head(&error.message, 500);
        *source.held.lock() = Some((live, error.clone()));
        error
    }
}
