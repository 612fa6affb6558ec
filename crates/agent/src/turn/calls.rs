//! Runs one step's tool calls, side by side. A call that fails is a result for the model to read.

use std::collections::BTreeMap;

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_model::ToolCall;
use toolyard_registry::approvals::{Action, State};
use toolyard_registry::records::PAGE_BYTES;
use toolyard_registry::rules::Permission;
use toolyard_registry::{CallRequest, Caution, Reply, take_media};
use toolyard_types::{Error, ErrorKind, Fields, Json, Original, Result, Silent, text};

use super::own_tools::{Own, page_text};
use super::toolbox::{Offered, Origin, narrowed};
use super::{CallRecord, Event, Events, LOGGED_BYTES, Turn};
use crate::as_tool::{PARENT, Parent};
use crate::conversations::ConversationState;
use crate::decisions::{Kind, Outcome};

const CALLS_AT_ONCE: usize = 16;
const LOG_LINES_SHOWN: usize = 10;

/// What a call comes to. A recording keeps it.
#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Done {
    pub content: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_error: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_pages: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub found: Vec<Offered>,
}

impl Done {
    pub fn with(content: String) -> Self {
        Self { content, ..Self::default() }
    }

    fn failed(content: String) -> Self {
        Self { content, is_error: true, ..Self::default() }
    }
}

impl Turn {
    /// An error means that the turn must wait, or stop.
    pub(super) async fn answer_calls(&mut self, events: &dyn Events) -> Result<()> {
        let (calls, said) = self.thread.unanswered();
        if calls.is_empty() {
            return Ok(());
        }
        let refused = self.read_answers().await?;
        if self.thread.memo.calls as usize + calls.len() > self.definition.max_tool_calls_per_turn as usize {
            calls.iter().for_each(|call| {
                self.thread.push_result(call, "It did not run: there were too many tool calls.".into(), true)
            });
            return Err(self
                .past_limit(format!("{} tool calls", self.definition.max_tool_calls_per_turn), "maxToolCallsPerTurn"));
        }
        let running: Vec<_> =
            calls.iter().map(|call| self.answer(call, &said, refused.get(&call.id), events)).collect();
        let (ended, mut halt) =
            (futures_util::stream::iter(running).buffered(CALLS_AT_ONCE).collect::<Vec<_>>().await, None);
        self.thread.early_results.get_mut().clear();
        for (call, done) in calls.into_iter().zip(ended) {
            match done {
                Ok((record, Done { content, is_error, has_pages, found })) => {
                    self.add_found(found);
                    self.thread.memo.has_pages |= has_pages;
                    self.thread.memo.calls += 1;
                    self.thread.push_result(&call, content, is_error);
                    self.transcript.calls.push(record);
                }
                Err(error) => {
                    self.thread
                        .memo
                        .waiting
                        .extend(error.approval.as_deref().map(|approval| (call.id, approval.into())));
                    halt.get_or_insert(error);
                }
            }
        }
        self.thread.save(ConversationState::Running);
        halt.map_or(Ok(()), Err)
    }

    /// `said` is what the model wrote beside its calls.
    async fn answer(
        &self,
        call: &ToolCall,
        said: &str,
        refusal: Option<&String>,
        events: &dyn Events,
    ) -> Result<(CallRecord, Done)> {
        let is_own = self.toolbox.own_named(&call.name, &self.thread.memo).is_some();
        let id = self.toolbox.named(&call.name).filter(|_| !is_own).map(Offered::id);
        events.send(Event::of_call(call, id.clone()));
        let done = match refusal {
            Some(refusal) => Ok(Done::failed(refusal.clone())),
            None => Box::pin(self.perform(call)).await,
        };
        let tool = id.as_ref().unwrap_or(&call.name);
        let reason =
            if said.trim().is_empty() { format!("The model chose {tool}, and gave no reason.") } else { said.into() };
        let mut context = json!({"tool": tool, "input": text::head(&call.input.to_string(), LOGGED_BYTES)});
        match &done {
            Ok(Done { content, is_error, .. }) => {
                if *is_error {
                    context["error"] = text::head(content, LOGGED_BYTES).into();
                }
                self.log(Kind::CallTool, reason, context, if *is_error { Outcome::Failure } else { Outcome::Success });
                self.thread.early_results.lock().push((call.clone(), content.clone(), *is_error));
            }
            Err(error) => {
                (context["approval"], context["proposal"]) = (json!(error.approval), error.message.as_str().into());
                self.log(Kind::Propose, reason, context, Outcome::Pending);
            }
        }
        done.map(|done| (CallRecord::of(call, id, &done.content, done.is_error, events), done))
    }

    pub(super) fn add_found(&mut self, found: Vec<Offered>) {
        if !found.is_empty() {
            // The best goes in last, and so is the last to give way.
            found.into_iter().rev().for_each(|offered| _ = self.toolbox.add_found(offered));
            self.thread.memo.found = self.toolbox.found_ids();
        }
    }

    /// Returns what to tell the model of each call that a person has refused.
    async fn read_answers(&mut self) -> Result<BTreeMap<String, String>> {
        let mut refused = BTreeMap::new();
        for (call, id) in std::mem::take(&mut self.thread.memo.waiting) {
            let approval = self.agents.approval(&self.caller, &id).await?;
            match (approval.state, approval.action) {
                (State::Rejected | State::RolledBack, _) => {
                    refused.insert(call, format!("The user refused to {}. Do not try that again.", approval.summary));
                }
                // Whoever let it be installed with a key, for this request, need not be asked again.
                (State::Approved, Action::Install { name, .. }) => _ = self.thread.memo.trusted.insert(name),
                _ => {}
            }
        }
        Ok(refused)
    }

    async fn perform(&self, call: &ToolCall) -> Result<Done> {
        let perform = async {
            let (own, offered) =
                (self.toolbox.own_named(&call.name, &self.thread.memo), self.toolbox.named(&call.name));
            let done = match (own, offered) {
                (Some(_), _) | (_, Some(_)) if !call.input.is_object() => Err(ErrorKind::InvalidInput
                    .error(format!("the input is not a JSON object: {}", text::head(&call.input.to_string(), 300)))),
                (Some(own), _) => self.use_own(own, &call.input).await,
                (_, Some(offered)) => self.call_tool(offered, call).await,
                _ if self.toolbox.own.contains(&Own::Search) => {
                    Err(ErrorKind::NotFound.error(format!("there is no tool {}; search for one first", call.name)))
                }
                _ => Err(ErrorKind::NotFound.error(format!("there is no tool {}", call.name))),
            };
            match done {
                Err(error) if error.approval.is_some() && self.thread.is_kept() => Err(error),
                Err(error) if error.approval.is_some() => Err(Error {
                    approval: None,
                    ..error.detail("A scenario cannot wait. Name the tools that need no asking with --allow, or `allow` in a request.")
                }),
                Err(error) => Ok(Done::failed(error.bounded().in_full())),
                done => done,
            }
        };
        match &self.place.tape {
            Some(tape) => tape.through("call", &(&call.name, &call.input), perform).await,
            None => perform.await,
        }
    }

    async fn call_tool(&self, offered: &Offered, call: &ToolCall) -> Result<Done> {
        let target =
            offered.target.as_ref().ok_or_else(|| ErrorKind::NotFound.error("that tool is only in the recording"))?;
        let caution = match self.toolbox.permission(offered) {
            None if !self.thread.memo.trusted.contains(&offered.source) => Caution::IfGranted,
            Some(Permission::Ask | Permission::Deny) => Caution::Always,
            _ => Caution::Never,
        };
        let is_named = [Origin::Agent, Origin::Request].contains(&target.origin);
        let env = self
            .env
            .iter()
            .filter(|(name, _)| is_named && target.variables.contains(name))
            .map(|(name, value)| (name.clone(), value.clone()));
        let request = CallRequest {
            id: target.id.clone(),
            input: Json::of(&call.input),
            collection: target.collection.clone(),
            env: env.collect(),
            caution,
        };
        let caller = if target.origin == Origin::Request { self.caller.clone() } else { narrowed(&self.caller) };
        let step =
            self.thread.messages.iter().rev().take_while(|message| message.tool_calls().is_empty()).count() as i64;
        let parent = Parent {
            call: format!("{} {} {}", self.conversation_id(), self.thread.row.length - step, text::head(&call.id, 100)),
            depth: self.place.parent.as_ref().map_or(0, |parent| parent.depth) + 1,
            budget: self.budget.clone(),
            is_kept: self.thread.is_kept(),
        };
        let reply = PARENT.scope(parent, self.agents.call(&caller, request, &Silent)).await;
        let (text, is_error) = text_of(reply)?;
        let has_pages = text.len() > PAGE_BYTES;
        let content = if has_pages { page_text(self.agents.keep_pages(&self.caller, &text).await?) } else { text };
        Ok(Done { content, is_error, has_pages, found: Vec::new() })
    }
}

/// Also returns whether it is a failure. An error is one that a person must answer.
fn text_of(Reply { result, log, notes, files, is_mcp, .. }: Reply) -> Result<(String, bool)> {
    let (text, is_error) = match result {
        Err(error) if error.approval.is_some() => return Err(error),
        Ok(result) if is_mcp => (text_of_blocks(&result), false),
        Ok(mut output) => {
            if !files.is_empty() {
                take_media(&mut output);
            }
            (output.parse::<String>().unwrap_or_else(|| output.to_string()), false)
        }
        Err(error) => match error.original.as_deref() {
            Some(Original::Result(whole)) if error.hint.is_none() => (text_of_blocks(whole), true),
            _ if log.trim().is_empty() => (error.in_full(), true),
            _ => (format!("{}\nthe end of its log:\n{}", error.in_full(), text::tail(&log, LOG_LINES_SHOWN)), true),
        },
    };
    Ok((notes.iter().fold(text, |text, note| format!("{text}\nNote from Toolyard: {note}")), is_error))
}

/// An MCP result, with a mark for each image or sound.
fn text_of_blocks(result: &Json) -> String {
    let mut fields = result.fields();
    let blocks: Vec<Json> = fields.get("content").and_then(Json::parse).unwrap_or_default();
    if blocks.is_empty() {
        return fields.remove("structuredContent").map(|structured| structured.to_string()).unwrap_or_default();
    }
    let text = |block: &Json| {
        let parts = block.fields();
        let string = |fields: &Fields, name: &str| fields.get(name)?.parse::<String>();
        let embedded = parts.get("resource").map(Json::fields).unwrap_or_default();
        match string(&parts, "text").or_else(|| string(&embedded, "text")) {
            Some(text) => text,
            None if parts.contains_key("data") || embedded.contains_key("blob") => {
                format!(
                    "[A file of the type {}.]",
                    string(&parts, "mimeType").or_else(|| string(&embedded, "mimeType")).unwrap_or("unknown".into())
                )
            }
            None => block.to_string(),
        }
    };
    blocks.iter().map(text).collect::<Vec<_>>().join("\n")
}
