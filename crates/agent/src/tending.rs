//! What a server does for agents in the background. Any number of processes may, and each thing is done once.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::JoinSet;
use toolyard_registry::Caller;
use toolyard_types::{Result, Scope, Silent};

use crate::conversations::ConversationState;
use crate::turn::{Memo, Place};
use crate::{Agents, from_json};

const TICK: Duration = Duration::from_secs(1);
/// An approval can be answered before its conversation is written as waiting.
const TICKS_BETWEEN_SWEEPS: u64 = 30;
const TICKS_BETWEEN_ARCHIVES: u64 = 60 * 60;

/// Work that is under way, each piece by a name, so that none starts twice.
#[derive(Default)]
pub(crate) struct Chores {
    running: JoinSet<String>,
    names: HashSet<String>,
}

impl Chores {
    pub fn start(&mut self, name: String, chore: impl Future<Output = Result<()>> + Send + 'static) -> bool {
        while let Some(ended) = self.running.try_join_next() {
            ended.iter().for_each(|name| _ = self.names.remove(name));
        }
        let is_new = self.names.insert(name.clone());
        if is_new {
            self.running.spawn(async move {
                chore.await.unwrap_or_else(|error| tracing::warn!("{name}: {}", error.message.escape_debug()));
                name
            });
        }
        is_new
    }
}

impl Agents {
    /// Dropping this stops the runs that it has started.
    pub async fn tend(self: Arc<Self>) {
        tokio::join!(self.clone().tend_runs(), self.clone().tend_writing(), self.tend_forge());
    }

    async fn tend_runs(self: Arc<Self>) {
        let (mut chores, mut seen, mut has_changed, mut scenarios_are_due) = (Chores::default(), None, false, false);
        for tick in 0..u64::MAX {
            if tick % TICKS_BETWEEN_ARCHIVES == 0 {
                let agents = self.clone();
                chores.start("archiving".into(), async move {
                    agents.alone("archiving", agents.archive_decisions()).await.map(drop)
                });
            }
            for due in self.store().due_schedules().await.unwrap_or_default() {
                chores.start(format!("the schedule {}", due.id), self.clone().run_schedule(due));
            }
            // A tick late, so that a client that is waiting takes its own conversation up first.
            if has_changed || tick % TICKS_BETWEEN_SWEEPS == 0 {
                for row in
                    self.store().conversations_in_state(ConversationState::Waiting.as_str()).await.unwrap_or_default()
                {
                    chores.start(format!("the conversation {}", row.id), self.clone().resume_if_answered(row));
                }
            }
            scenarios_are_due =
                (scenarios_are_due || has_changed) && !chores.start("scenarios".into(), self.clone().rerun_scenarios());
            let count = self.store().change_count().await.ok();
            has_changed = std::mem::replace(&mut seen, count) != count;
            tokio::time::sleep(TICK).await;
        }
    }

    async fn resume_if_answered(self: Arc<Self>, row: toolyard_store::StoredConversation) -> Result<()> {
        let memo: Memo = from_json(&row.memo)?;
        if memo.needs_its_caller || self.obstacle(&row).await?.is_some() {
            return Ok(());
        }
        let caller = if memo.is_local {
            Caller::owner()
        } else {
            Caller::with_scopes(&row.owner_id, [Scope::Search, Scope::Run])
        };
        // Whatever stops it is for its user to see, in the conversation or when they resume it.
        if let Ok(turn) = self.take_up(&caller, row, Default::default(), Place::default(), &Silent).await {
            let _ = turn.run(&Silent).await;
        }
        Ok(())
    }
}
