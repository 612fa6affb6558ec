//! Notes that an agent keeps on one user. No other user or agent reads them.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::Caller;
use toolyard_store::{StoredMemory, Window, new_id};
use toolyard_types::{Context, ErrorKind, Result};

use crate::Agents;

const MAX_MEMORIES: u32 = 5000;
const MAX_BYTES: usize = 2000;
const RECALLED: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    pub id: String,
    pub agent_id: Option<String>,
    pub text: String,
    pub created_at: DateTime<Utc>,
}

impl Agents {
    pub(crate) async fn remember(&self, user: &str, agent: &str, text: String) -> Result<()> {
        let (text, kept) = (text.trim(), self.store().memories(user, Some(agent), Window::first(MAX_MEMORIES)).await?);
        if !(1..=MAX_BYTES).contains(&text.len()) {
            return Err(ErrorKind::InvalidInput.error(format!("a memory has 1 to {MAX_BYTES} bytes")));
        }
        if kept.iter().any(|memory| memory.text == text) {
            return Ok(());
        }
        if kept.len() == MAX_MEMORIES as usize {
            return Err(ErrorKind::Limit
                .error(format!("the memory is full, at {MAX_MEMORIES} notes"))
                .hint("toolyard agent memory"));
        }
        let (owner_id, agent_id) = (user.into(), agent.into());
        self.store()
            .add_memory(StoredMemory { id: new_id(), owner_id, agent_id, text: text.into(), created_at: Utc::now() })
            .await
    }

    /// The best matches, and then the newest, since a note may say the same in other words.
    pub(crate) async fn recall(&self, user: &str, agent: &str, query: &str) -> Result<Vec<String>> {
        let (kept, query) =
            (self.store().memories(user, Some(agent), Window::first(MAX_MEMORIES)).await?, query.to_owned());
        let rank = move || {
            let mut places = toolyard_search::best_matches(
                &kept.iter().map(|memory| memory.text.as_str()).collect::<Vec<_>>(),
                &query,
            )?;
            places.truncate(RECALLED);
            let newest: Vec<usize> =
                (0..kept.len()).filter(|place| !places.contains(place)).take(RECALLED - places.len()).collect();
            Ok(places
                .into_iter()
                .chain(newest)
                .map(|place| format!("{}: {}", kept[place].created_at.date_naive(), kept[place].text))
                .collect())
        };
        tokio::task::spawn_blocking(rank).await.cannot("search the memory")?
    }

    /// Newest first.
    pub async fn memories(&self, caller: &Caller, agent: Option<&str>, window: Window) -> Result<Vec<Memory>> {
        let rows = self.store().memories(&caller.user, self.id_of(caller, agent).await?.as_deref(), window).await?;
        let shown = |StoredMemory { id, agent_id, text, created_at, .. }| Memory {
            id,
            agent_id: Some(agent_id).filter(|id| !id.is_empty()),
            text,
            created_at,
        };
        Ok(rows.into_iter().map(shown).collect())
    }

    pub async fn forget(&self, caller: &Caller, id: &str) -> Result<()> {
        crate::refuse_limited(caller)?;
        let was_there = self.store().remove_memory(&caller.user, id).await?;
        if was_there {
            Ok(())
        } else {
            Err(ErrorKind::NotFound.error("you have no memory of that id").hint("toolyard agent memory"))
        }
    }
}
