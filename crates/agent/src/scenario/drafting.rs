//! New scenarios: from a model, and from a conversation.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolyard_model::{Message, structured};
use toolyard_registry::Caller;
use toolyard_schema::portable_name;
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Result, Silent, ToolId, text};

use super::{Assertions, Evaluator, Exchange, ExpectedCall, Scenario, ScenarioRecord};
use crate::turn::{Memo, Place};
use crate::{Agents, from_json};

const MAX_DRAFTS: u32 = 20;
const TOOLS_SHOWN: usize = 128;
const MAX_MESSAGES: u32 = 200;
/// From here on, two prompts count as the same.
const SIMILARITY: f64 = 0.8;

#[derive(Deserialize, JsonSchema)]
struct Drafts {
    scenarios: Vec<Draft>,
}

#[derive(Deserialize, JsonSchema)]
struct Draft {
    name: String,
    #[schemars(length(min = 10, max = 20_000))]
    prompt: String,
    #[schemars(length(min = 1, max = 20))]
    tools: Vec<String>,
}

impl Agents {
    /// Stores them, but for those that are much like one that is there.
    pub async fn draft_scenarios(
        &self,
        caller: &Caller,
        collection: &str,
        count: u32,
        keeps_similar: bool,
    ) -> Result<Vec<ScenarioRecord>> {
        if !(1..=MAX_DRAFTS).contains(&count) {
            return Err(ErrorKind::Usage.error(format!("a model drafts 1 to {MAX_DRAFTS} scenarios at a time")));
        }
        let (id, _) = self.collection_for_scenarios(caller, collection).await?;
        let offers = self.offers_of_collection(caller, &id, false).await?;
        if offers.is_empty() {
            return Err(ErrorKind::Usage
                .error("the collection has no tools")
                .hint(format!("toolyard collection add {id} TOOL")));
        }
        let ids: Vec<String> =
            offers.iter().take(TOOLS_SHOWN).map(|offer| format!("{}::{}", offer.source, offer.tool.name)).collect();
        let tools = ids.iter().zip(&offers).map(|(id, it)| json!({"id": id, "description": text::head(&it.tool.description, 500), "input": it.tool.input_schema}));
        let mut prompts: Vec<String> =
            self.scenarios(caller, Some(&id)).await?.into_iter().map(|record| record.prompt).collect();
        let existing: Vec<String> = prompts.iter().take(50).map(|prompt| text::head(prompt, 300)).collect();
        let input = json!({"count": count, "tools": tools.collect::<Vec<_>>(), "existing": existing});
        let check = |drafts: &Drafts| match drafts
            .scenarios
            .iter()
            .flat_map(|draft| &draft.tools)
            .find(|tool| !ids.contains(tool))
        {
            Some(unknown) => Err(format!("there is no tool {unknown}")),
            None if drafts.scenarios.is_empty() => Err("it has no scenario".into()),
            None => Ok(()),
        };
        let (model, budget) =
            (self.chat(caller, None, None, false, &Place::default()).await?, self.daily_budget(&caller.user).await?);
        let drafts = structured(&*model, include_str!("../prompts/draft.md"), &input, &budget, check).await;
        self.journal.flush().await;
        let mut stored = Vec::new();
        for Draft { name, prompt, tools } in drafts?.scenarios.into_iter().take(count as usize) {
            if keeps_similar
                || prompts
                    .iter()
                    .all(|other| strsim::sorensen_dice(&other.to_lowercase(), &prompt.to_lowercase()) < SIMILARITY)
            {
                prompts.push(prompt.clone());
                let assertions =
                    Assertions { calls: tools.into_iter().map(ExpectedCall::Tool).collect(), ..Assertions::default() };
                let (name, tags, collection_id) = (Some(name), vec!["model-drafted".into()], Some(id.clone()));
                stored.push(
                    self.add_scenario(
                        caller,
                        Scenario { name, tags, collection_id, prompt, assertions, ..Scenario::default() },
                    )
                    .await?,
                );
            }
        }
        Ok(stored)
    }

    /// Its last message is the prompt. The calls that followed are asserted, and the answer is what the judge compares with.
    pub async fn scenario_from(&self, caller: &Caller, conversation: &str) -> Result<Scenario> {
        let row = self.stored_conversation(caller, None, conversation).await?;
        let window = Window { offset: (row.length as u32).saturating_sub(MAX_MESSAGES), limit: MAX_MESSAGES };
        let messages: Vec<Message> =
            self.messages(caller, None, &row.id, window).await?.into_iter().map(|said| said.message).collect();
        let mut turns: Vec<&[Message]> =
            messages.chunk_by(|_, next| !next.is_from_user()).filter(|turn| turn[0].is_from_user()).collect();
        let answer_of = |turn: &[Message]| {
            turn[1..]
                .last()
                .filter(|last| matches!(last, Message::Assistant { .. }) && last.tool_calls().is_empty())
                .map(|last| last.content().to_owned())
        };
        let last = turns.pop().unwrap_or_default();
        let answer = (!last.is_empty()).then(|| answer_of(last)).flatten();
        let answer = answer.ok_or_else(|| {
            ErrorKind::Conflict
                .error("its last message has no answer yet")
                .hint(format!("toolyard agent resume {}", row.id))
        })?;
        let Memo { extras, found, .. } = from_json(&row.memo)?;
        let agent = if row.agent_id.is_empty() { None } else { Some(self.agent(caller, &row.agent_id).await?) };
        let mut known = Vec::new();
        let own = agent.iter().flat_map(|it| it.own_collection_id.iter().chain(&it.definition.collection_ids));
        let collections: Vec<&String> = own.chain(&extras.collections).collect();
        for collection in collections {
            known.extend(self.offers_of_collection(caller, collection, false).await.unwrap_or_default());
        }
        for typed in extras.tools.iter().chain(&found) {
            let source = ToolId::or_source(typed)?.0;
            known.extend(self.offers(caller, &source, None, None, &Silent).await.unwrap_or_default());
        }
        let worked = last.iter().filter_map(|message| match message {
            Message::Tool { tool_name, is_error: false, .. } => {
                known.iter().find(|it| portable_name(Some(&it.source), &it.tool.name) == *tool_name)
            }
            _ => None,
        });
        let called: BTreeSet<String> = worked.map(|offer| format!("{}::{}", offer.source, offer.tool.name)).collect();
        Ok(Scenario {
            name: Some(text::head(last[0].content().trim().lines().next().unwrap_or_default(), 60)),
            agent: agent.map(|agent| agent.uid),
            collection_id: extras.collections.first().cloned(),
            tools: extras.tools,
            search: extras.search,
            model: extras.model,
            system_prompt: extras.system_prompt,
            history: turns
                .iter()
                .filter_map(|turn| Some(Exchange { user: turn[0].content().into(), assistant: answer_of(turn)? }))
                .collect(),
            prompt: last[0].content().into(),
            assertions: Assertions {
                calls: called.into_iter().map(ExpectedCall::Tool).collect(),
                ..Assertions::default()
            },
            evaluator: Some(Evaluator {
                prompt: Some(format!("The answer agrees in substance with this one: {answer}")),
                model: None,
            }),
            ..Scenario::default()
        })
    }
}
