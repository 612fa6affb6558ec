//! Who changed what. An entry is written before its action, so no action goes without one.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_egress::scrub_key_patterns;
use toolyard_store::{StoredAudit, Window, new_id};
use toolyard_types::{Result, text};

use crate::{Caller, Registry};

/// The only fields of a request that are kept, since any other may hold a secret.
const KEPT_FIELDS: &str = "amount calls collection email expiresAt folders grant grants hosts id isAdmin isEnabled isPublic \
    keyName member name pattern per permission raw scopes secret secrets source spec team tool user values version";
const MAX_TEXT_BYTES: usize = 200;
const MAX_DEPTH: usize = 5;
/// In a request that failed, these may be a key or a password that was typed in the wrong place.
const TYPED_FIELDS: [&str; 4] = ["email", "keyName", "name", "values"];
const MAX_ITEMS: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AuditEntry {
    pub id: String,
    pub at: DateTime<Utc>,
    /// A user's name. It is empty for someone who had not signed in.
    pub actor: String,
    /// Of the key or session. This and the address are empty for the local command line.
    pub key_id: String,
    pub address: String,
    /// A route, or a command that has none.
    pub action: String,
    pub details: Value,
    /// Of the answer. With none, it is not known whether the action took effect.
    pub status: Option<i64>,
}

/// An action that is under way.
pub struct Audited(StoredAudit);

fn harmless(value: Value, depth: usize) -> Value {
    match value {
        Value::Object(fields) if depth < MAX_DEPTH => {
            let kept = fields.into_iter().filter(|(name, _)| KEPT_FIELDS.split(' ').any(|kept| kept == name));
            kept.filter(|(_, value)| !value.is_null())
                .map(|(name, value)| match (name.as_str(), value) {
                    ("folders" | "values", Value::Object(map)) => {
                        (name, harmless(map.into_iter().map(|(key, _)| key).collect(), depth))
                    }
                    (_, value) => (name, harmless(value, depth + 1)),
                })
                .collect()
        }
        Value::Array(items) if depth < MAX_DEPTH => {
            items.into_iter().take(MAX_ITEMS).map(|item| harmless(item, depth + 1)).collect()
        }
        Value::Object(_) | Value::Array(_) => Value::Null,
        Value::String(mut text) => {
            // Any part of a URL but its host may be a key.
            if let Some(host) = url::Url::parse(&text).ok().as_ref().and_then(url::Url::host_str) {
                text = host.into();
            }
            // People paste `NAME=value` where a name is asked for.
            text.truncate(text.find('=').unwrap_or(text.len()));
            scrub_key_patterns(&mut text);
            text::head(&text, MAX_TEXT_BYTES).into()
        }
        other => other,
    }
}

impl Registry {
    pub async fn begin_audit(
        &self,
        caller: &Caller,
        address: String,
        action: String,
        request: Value,
    ) -> Result<Audited> {
        let (actor, key_id, details) =
            (self.name_of(&caller.user).await?, caller.key.clone(), harmless(request, 0).to_string());
        let entry =
            StoredAudit { id: new_id(), actor, key_id, address, action, details, status: None, created_at: Utc::now() };
        self.store.add_audit(entry.clone()).await.map(|()| Audited(entry))
    }

    /// The action stands either way, so a failure here is only logged.
    pub async fn end_audit(&self, Audited(entry): Audited, signed_in: Option<&str>, status: u16) {
        let mut details: serde_json::Map<_, _> = serde_json::from_str(&entry.details).unwrap_or_default();
        for field in TYPED_FIELDS.iter().filter(|_| status >= 400) {
            let typed = details.get(*field).and_then(Value::as_str).unwrap_or_default();
            if !matches!(self.store.user_called(typed).await, Ok(Some(_))) {
                details.shift_remove(*field);
            }
        }
        let (actor, details) = (signed_in.map_or(entry.actor.clone(), String::from), Value::from(details).to_string());
        if let Err(error) =
            self.store.add_audit(StoredAudit { actor, details, status: Some(status.into()), ..entry }).await
        {
            tracing::warn!("{error}");
        }
    }

    /// For what the home's owner does at the command line, and through no route.
    pub async fn audited<T>(&self, command: &str, details: Value, work: impl Future<Output = Result<T>>) -> Result<T> {
        let entry = self.begin_audit(&Caller::owner(), String::new(), format!("toolyard {command}"), details).await?;
        let outcome = work.await;
        self.end_audit(entry, None, if outcome.is_ok() { 200 } else { 500 }).await;
        outcome
    }

    /// Newest first.
    pub async fn audit_trail(&self, actor: Option<&str>, window: Window) -> Result<Vec<AuditEntry>> {
        let entry = |StoredAudit { id, actor, key_id, address, action, details, status, created_at: at }| AuditEntry {
            id,
            at,
            actor,
            key_id,
            address,
            action,
            details: serde_json::from_str(&details).unwrap_or_default(),
            status,
        };
        Ok(self.store.audit(actor, window).await?.into_iter().map(entry).collect())
    }
}
