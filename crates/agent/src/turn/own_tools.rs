//! The tools that an agent has of itself: search, memory, proposing a tool, and reading a long result.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolyard_model::ToolSpec;
use toolyard_registry::catalogue::{Hit, ToolQuery};
use toolyard_registry::records::Page;
use toolyard_registry::rules::Permission;
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Health, Result, Scope, Silent, ToolId, text};

use super::Turn;
use super::calls::Done;
use super::toolbox::{Offered, Origin, narrowed};
use crate::Definition;

const HITS: usize = 5;
const SHOWN_DESCRIPTION_BYTES: usize = 200;

static SPECS: LazyLock<[ToolSpec; 5]> =
    LazyLock::new(|| serde_json::from_str(include_str!("own-tools.json")).expect("the file is fixed, and tested"));

/// In the order of the file.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Own {
    Search,
    Remember,
    Recall,
    ReadResult,
    Propose,
}

impl Own {
    pub fn spec<'a>(self) -> &'a ToolSpec {
        &SPECS[self as usize]
    }
}

pub(super) fn of(definition: &Definition) -> Vec<Own> {
    let all = [
        (Own::Search, definition.search),
        (Own::Remember, definition.memory),
        (Own::Recall, definition.memory),
        (Own::Propose, definition.writes_tools),
    ];
    all.into_iter().filter(|(_, is_on)| *is_on).map(|(own, _)| own).collect()
}

pub(super) fn instructions(definition: &Definition) -> String {
    let (search, memory) = (include_str!("../prompts/search.md"), include_str!("../prompts/memory.md"));
    let parts = [
        definition.system_prompt.as_deref(),
        definition.search.then_some(search),
        definition.memory.then_some(memory),
        definition.writes_tools.then_some(include_str!("../prompts/propose.md")),
    ];
    parts.into_iter().flatten().map(str::trim).filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n")
}

pub(super) fn page_text(Page { handle, text, number, count }: Page) -> String {
    match number < count {
        true => format!(
            "{text}\n[Page {number} of {count}. For the next, call read_result with {}]",
            json!({"handle": handle, "page": number + 1})
        ),
        false => format!("{text}\n[Page {number} of {count}, the last.]"),
    }
}

fn argument<T: DeserializeOwned>(input: &Value, name: &str) -> Result<T> {
    T::deserialize(&input[name])
        .map_err(|fault| ErrorKind::InvalidInput.error(format!("invalid input: {name}: {fault}")))
}

impl Turn {
    pub(super) async fn use_own(&self, own: Own, input: &Value) -> Result<Done> {
        let (user, agent) = (&self.caller.user, &self.thread.row.agent_id);
        match own {
            Own::Search => {
                let (found, notes): (Vec<Offered>, Vec<_>) =
                    self.search(argument(input, "query")?, HITS).await?.into_iter().unzip();
                let shown = found.iter().zip(notes).map(|(offered, note)| {
                    let description = text::head(&offered.spec.description, SHOWN_DESCRIPTION_BYTES);
                    let mut shown = json!({"name": offered.spec.name, "id": offered.id(), "description": description});
                    note.into_iter().for_each(|note| shown["note"] = note.into());
                    shown
                });
                Ok(Done { content: json!({"tools": shown.collect::<Vec<_>>()}).to_string(), found, ..Done::default() })
            }
            Own::Remember if !self.thread.is_kept() => Ok(Done::with("Kept.".into())),
            Own::Remember => {
                self.agents.remember(user, agent, argument(input, "text")?).await.map(|()| Done::with("Kept.".into()))
            }
            Own::Recall => Ok(Done::with(
                json!({"memories": self.agents.recall(user, agent, &argument::<String>(input, "query")?).await?})
                    .to_string(),
            )),
            Own::Propose if !self.thread.is_kept() => Ok(Done::with("It has been proposed.".into())),
            // Another agent's message is no person's request.
            Own::Propose if self.place.parent.is_some() => {
                Err(ErrorKind::Denied.error("only a person can ask for a tool"))
            }
            Own::Propose => {
                let (asking, screener) = (
                    (&narrowed(&self.caller), &self.thread.row, self.thread.request()),
                    self.router.as_ref().unwrap_or(&self.model),
                );
                let models = (&**screener, self.definition.model.clone(), &*self.budget);
                Box::pin(self.agents.propose_tool(asking, input, models)).await.map(Done::with)
            }
            Own::ReadResult => {
                let page = self
                    .agents
                    .page(&self.caller, &argument::<String>(input, "handle")?, argument(input, "page")?)
                    .await?;
                Ok(Done::with(page_text(page)))
            }
        }
    }

    /// Each with what the model should know before it calls it.
    pub(super) async fn search(&self, query: String, limit: usize) -> Result<Vec<(Offered, Option<String>)>> {
        let (caller, mut found) = (narrowed(&self.caller), Vec::new());
        caller.need(Scope::Search)?;
        // More than are wanted, since the agent's rules may deny some.
        let hits = self
            .agents
            .search(&caller, ToolQuery { text: Some(query), ..ToolQuery::default() }, Window::first(4 * limit as u32))
            .await?
            .hits;
        for Hit { package, entry } in
            hits.into_iter().filter(|hit| self.toolbox.itself.as_ref() != Some(&hit.package.name))
        {
            let ToolId { source, tool } = entry.id.parse()?;
            let offer = self
                .agents
                .offers(&caller, &source, Some(&tool), None, &Silent)
                .await
                .ok()
                .and_then(|mut offers| offers.pop());
            let Some(offered) = offer.map(|offer| Offered::of(offer, Origin::Search)) else { continue };
            let note = match entry.health {
                _ if !package.is_installed() => Some("Not installed. Calling it asks the user to approve that.".into()),
                Health::Broken | Health::NeedsConfig => {
                    Some(format!("{}: {}", entry.health.as_str(), entry.health_detail.unwrap_or_default()))
                }
                _ => None,
            };
            found.extend((self.toolbox.permission(&offered) != Some(Permission::Deny)).then_some((offered, note)));
            if found.len() == limit {
                break;
            }
        }
        Ok(found)
    }
}
