//! What an agent is. This is also its stored form.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_model::Models;
use toolyard_types::{ErrorKind, Result};

use crate::Permissions;

const MAX_NAME_CHARACTERS: usize = 100;
const MAX_DESCRIPTION_BYTES: usize = 4000;
const MAX_PROMPT_BYTES: usize = 256 * 1024;
const MAX_LIST: usize = 1000;
const MAX_STEPS: u32 = 1000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Definition {
    pub name: String,
    pub description: Option<String>,
    /// `provider:name`. With none, the home's default.
    pub model: Option<String>,
    /// A cheaper model, which first picks the tools that a message needs.
    pub router_model: Option<String>,
    pub system_prompt: Option<String>,
    pub temperature: Option<f64>,
    pub collection_ids: Vec<String>,
    /// It can search the whole registry, and call what it finds.
    pub search: bool,
    /// It keeps notes on each user, across conversations.
    pub memory: bool,
    /// It can propose a tool that it is asked for, and write it once a person approves.
    pub writes_tools: bool,
    pub tool_permissions: Permissions,
    /// Requests to the model, for one message.
    pub max_steps: u32,
    pub max_tool_calls_per_turn: u32,
    /// Of earlier messages. With none, as many as fit.
    pub max_messages_in_context: Option<u32>,
    /// This and the next two take the place of the home's settings.
    pub context_tokens: Option<u32>,
    pub max_tokens: Option<u64>,
    /// In US dollars, for one message.
    pub max_cost: Option<f64>,
}

impl Default for Definition {
    fn default() -> Self {
        let (name, description, model, router_model, system_prompt, temperature, collection_ids, tool_permissions) =
            Default::default();
        Self {
            name,
            description,
            model,
            router_model,
            system_prompt,
            temperature,
            collection_ids,
            search: false,
            memory: false,
            writes_tools: false,
            tool_permissions,
            max_steps: 25,
            max_tool_calls_per_turn: 100,
            max_messages_in_context: None,
            context_tokens: None,
            max_tokens: None,
            max_cost: None,
        }
    }
}

impl Definition {
    pub(crate) fn check(&self, models: &Models) -> Result<()> {
        self.model.iter().chain(&self.router_model).try_for_each(|name| models.name(Some(name)).map(drop))?;
        let length = |text: &Option<String>| text.as_ref().map_or(0, String::len);
        let rules = &self.tool_permissions.rules;
        rules.iter().try_for_each(|rule| crate::permissions::check_pattern(&rule.pattern))?;
        let faults = [
            (
                self.name.chars().count() > MAX_NAME_CHARACTERS || self.name.contains(char::is_control),
                format!("an agent's name is one line of at most {MAX_NAME_CHARACTERS} characters"),
            ),
            (
                length(&self.description) > MAX_DESCRIPTION_BYTES,
                format!("a description has at most {MAX_DESCRIPTION_BYTES} bytes"),
            ),
            (
                length(&self.system_prompt) > MAX_PROMPT_BYTES,
                format!("a prompt has at most {} KiB", MAX_PROMPT_BYTES / 1024),
            ),
            (
                self.temperature.is_some_and(|value| !(0.0..=2.0).contains(&value)),
                "a temperature is from 0 to 2".into(),
            ),
            (
                self.collection_ids.len().max(rules.len()) > MAX_LIST,
                format!("an agent has at most {MAX_LIST} collections, and as many rules"),
            ),
            (!(1..=MAX_STEPS).contains(&self.max_steps), format!("the limit on steps is from 1 to {MAX_STEPS}")),
            (
                self.max_cost.is_some_and(|cost| cost.is_nan() || cost <= 0.0) || self.max_tokens == Some(0),
                "a spending cap is more than 0".into(),
            ),
        ];
        faults
            .into_iter()
            .find(|(is_broken, _)| *is_broken)
            .map_or(Ok(()), |(_, rule)| Err(ErrorKind::Usage.error(rule)))
    }
}
