//! The agent loop, and what it keeps: conversations, memories, decisions, schedules and scenarios.
//!
//! An agent reaches tools only through the registry's call path, and only with the scopes to
//! search and run. So it can ask for an approval, and never give one.

mod as_tool;
mod asking;
mod conversations;
mod decisions;
mod definition;
mod directory;
mod forking;
mod journal;
mod memory;
mod permissions;
mod resuming;
pub mod scenario;
mod schedules;
mod tending;
mod turn;
mod usage;
mod writing;

use std::sync::Arc;

pub use conversations::{Conversation, ConversationState, Said};
pub use decisions::{Decision, DecisionQuery, Outcome, Rating};
pub use definition::Definition;
pub use directory::{Agent, AgentChange};
pub use memory::Memory;
pub use permissions::{PermissionRule, Permissions, ranked};
pub use schedules::{NewSchedule, Schedule};
use toolyard_registry::{BuiltIns, Caller, Fresh, Registry};
use toolyard_types::{ErrorKind, Result};
pub use turn::{Ask, CallRecord, Event, Events, Extras, Finished, Turn};
pub use usage::Spending;
pub use writing::{Proposal, Purpose, Spec, Stage};

pub struct Agents {
    registry: Arc<Registry>,
    journal: journal::Journal,
    /// By a user, and what that user called it.
    found: Fresh<(String, String), Arc<directory::Defined>>,
    /// By a user and a day.
    daily_budgets:
        parking_lot::Mutex<std::collections::HashMap<(String, String), std::sync::Weak<toolyard_model::Budget>>>,
}

impl std::ops::Deref for Agents {
    type Target = Arc<Registry>;

    fn deref(&self) -> &Arc<Registry> {
        &self.registry
    }
}

impl Agents {
    /// Agents are tools of the registry for as long as this is kept.
    pub fn new(registry: Registry) -> Arc<Self> {
        let registry = Arc::new(registry);
        let agents = Arc::new(Self {
            journal: journal::Journal::new(registry.clone()),
            registry,
            found: Fresh::default(),
            daily_budgets: Default::default(),
        });
        agents.register(as_tool::KIND, Arc::downgrade(&(agents.clone() as Arc<dyn BuiltIns>)));
        agents
    }

    /// Writes what runs have left, and closes the registry.
    pub async fn close(&self) -> Result<()> {
        self.journal.flush().await;
        self.registry.close().await
    }
}

/// Conversations and memories hold the results of any tool, which such a key must not see.
fn refuse_limited(caller: &Caller) -> Result<()> {
    match caller.terms.collection.is_some() || caller.terms.source.is_some() {
        true => Err(ErrorKind::Denied.error("a key that is limited to a collection or source cannot use agents")),
        false => Ok(()),
    }
}

fn to_json(value: &impl serde::Serialize) -> String {
    toolyard_types::Json::of(value).to_string()
}

fn from_json<T: serde::de::DeserializeOwned>(stored: &str) -> Result<T> {
    toolyard_types::Context::cannot(serde_json::from_str(stored), "read what an agent stored")
}
