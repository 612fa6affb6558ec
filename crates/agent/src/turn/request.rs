//! What is asked of an agent, and where.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_model::Message;
use toolyard_types::Secret;

use crate::as_tool::Parent;
use crate::scenario::Tape;
use crate::{Definition, PermissionRule};

#[derive(Default)]
pub struct Ask {
    pub message: String,
    /// What was said before, for a client that keeps the conversation itself.
    pub history: Vec<Message>,
    /// Its id, or a name for it. With none, a new one.
    pub conversation: Option<String>,
    /// What they leave out stays as it was in the conversation.
    pub extras: Option<Extras>,
    /// For the agent's own tools that declare them. They are not stored.
    pub env: BTreeMap<String, Secret>,
    /// The message may not be for the agent, which is then to say nothing.
    pub may_ignore: bool,
}

/// What a request adds to its agent, or has in the place of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Extras {
    /// Tool ids, or sources for all of their tools.
    pub tools: Vec<String>,
    pub collections: Vec<String>,
    pub model: Option<String>,
    pub system_prompt: Option<String>,
    /// With no agent and no tools, it is on unless this says otherwise.
    pub search: Option<bool>,
    pub memory: Option<bool>,
    /// They come before the agent's own.
    pub rules: Vec<PermissionRule>,
    pub max_steps: Option<u32>,
    pub max_cost: Option<f64>,
    pub max_tokens: Option<u64>,
    /// A run that has stopped or paused is then never taken up.
    pub never_resumes: bool,
}

/// Where a turn runs, if not for a person in a stored conversation.
#[derive(Clone, Default)]
pub(crate) struct Place {
    pub parent: Option<Parent>,
    /// A scenario's. Such a turn keeps nothing, and cannot wait.
    pub tape: Option<Arc<Tape>>,
    pub tries_newest: bool,
}

impl Place {
    pub fn is_kept(&self) -> bool {
        self.tape.is_none() && self.parent.as_ref().is_none_or(|parent| parent.is_kept)
    }
}

impl Extras {
    pub(super) fn over(self, earlier: Self) -> Self {
        let list = |new: Vec<String>, earlier| if new.is_empty() { earlier } else { new };
        let kept_rules =
            earlier.rules.into_iter().filter(|rule| self.rules.iter().all(|new| new.pattern != rule.pattern));
        Self {
            rules: crate::permissions::ranked(self.rules.iter().cloned().chain(kept_rules).collect()),
            tools: list(self.tools, earlier.tools),
            collections: list(self.collections, earlier.collections),
            model: self.model.or(earlier.model),
            system_prompt: self.system_prompt.or(earlier.system_prompt),
            search: self.search.or(earlier.search),
            memory: self.memory.or(earlier.memory),
            max_steps: self.max_steps.or(earlier.max_steps),
            max_cost: self.max_cost.or(earlier.max_cost),
            max_tokens: self.max_tokens.or(earlier.max_tokens),
            never_resumes: self.never_resumes,
        }
    }

    pub(super) fn applied_to(&self, agent: Option<Definition>) -> Definition {
        let search = self.tools.is_empty() && self.collections.is_empty();
        let base = agent.unwrap_or_else(|| Definition { search, ..Definition::default() });
        let prompts: Vec<&str> = base.system_prompt.iter().chain(&self.system_prompt).map(String::as_str).collect();
        Definition {
            system_prompt: Some(prompts.join("\n\n")),
            model: self.model.clone().or(base.model.clone()),
            search: self.search.unwrap_or(base.search),
            memory: self.memory.unwrap_or(base.memory),
            max_steps: self.max_steps.unwrap_or(base.max_steps),
            max_cost: self.max_cost.or(base.max_cost),
            max_tokens: self.max_tokens.or(base.max_tokens),
            ..base
        }
    }
}
