//! A classifier that runs before the agent's own model: whether to answer, and with which tools.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_model::{Message, structured};
use toolyard_types::{Result, text};

use super::Turn;
use super::toolbox::{MAX_FOUND, Offered};
use crate::decisions::{Kind, Outcome};

const MESSAGES_SHOWN: usize = 6;
const SHOWN_BYTES: usize = 2000;
const DESCRIPTION_BYTES: usize = 200;

#[derive(Deserialize, JsonSchema)]
struct Route {
    reason: String,
    respond: bool,
    sentiment: Option<Sentiment>,
    tools: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Sentiment {
    Positive,
    Neutral,
    Negative,
}

impl Turn {
    /// Returns whether to answer.
    pub(super) async fn route(&mut self) -> Result<bool> {
        let (may_ignore, picks_tools) = (self.thread.memo.may_ignore, self.router.is_some());
        let Some(router) = self.router.clone().or(may_ignore.then(|| self.model.clone())) else { return Ok(true) };
        let prepare = async {
            let query = text::head(self.thread.request(), SHOWN_BYTES);
            let hits = if self.definition.search && picks_tools {
                self.search(query, MAX_FOUND / 2).await?
            } else {
                Vec::new()
            };
            let examples = self
                .agents
                .examples(&self.caller.user, &self.thread.row.agent_id, &[Kind::Route, Kind::Ignore])
                .await?;
            Ok((hits.into_iter().map(|(offered, _)| offered).collect(), examples))
        };
        let (hits, examples): (Vec<Offered>, Vec<Value>) = match &self.place.tape {
            Some(tape) => tape.through("route", &(), prepare).await?,
            None => prepare.await?,
        };
        let candidates: Vec<&Offered> = self.toolbox.fixed.iter().filter(|_| picks_tools).chain(&hits).collect();
        let said = self
            .thread
            .messages
            .iter()
            .rev()
            .filter(|message| !matches!(message, Message::Tool { .. }) && !message.content().is_empty());
        let shown = |message: &Message| json!({"from": if message.is_from_user() { "user" } else { "assistant" }, "text": text::head(message.content(), SHOWN_BYTES)});
        let mut messages: Vec<Value> = said.take(MESSAGES_SHOWN).map(shown).collect();
        messages.reverse();
        let tools = candidates.iter().map(
            |it| json!({"name": it.spec.name, "description": text::head(&it.spec.description, DESCRIPTION_BYTES)}),
        );
        let input = json!({
            "assistant": {"name": self.definition.name, "description": self.definition.description},
            "tools": tools.collect::<Vec<_>>(),
            "examples": examples,
            "mayIgnore": may_ignore,
            "messages": messages,
        });
        let check = |route: &Route| match route
            .tools
            .iter()
            .find(|name| picks_tools && candidates.iter().all(|it| it.spec.name != **name))
        {
            Some(unknown) => Err(format!("there is no tool {unknown}")),
            None => Ok(()),
        };
        let Route { reason, respond, sentiment, tools } =
            structured(&*router, include_str!("../prompts/route.md"), &input, &self.budget, check).await?;
        let responds = respond || !may_ignore;
        self.log(
            if responds { Kind::Route } else { Kind::Ignore },
            reason,
            json!({"respond": responds, "sentiment": sentiment, "tools": tools}),
            Outcome::Success,
        );
        if picks_tools {
            self.add_found(hits.into_iter().filter(|hit| tools.contains(&hit.spec.name)).collect());
            self.thread.memo.chosen = Some(tools.into_iter().collect());
        }
        Ok(responds)
    }
}
