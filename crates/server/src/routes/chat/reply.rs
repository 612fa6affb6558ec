//! A turn's answer, as JSON or as TPMJS's stream of events. A client that goes away drops the turn.

use std::collections::BTreeMap;
use std::time::Instant;

use axum::response::Response;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::{Semaphore, mpsc};
use toolyard_agent::{Ask, CallRecord, Event, Events, Finished, Turn};
use toolyard_model::Usage;
use toolyard_types::{ErrorKind, Result, Secret, Silent};

use crate::answer::{Answer, Refusal, json};
use crate::events::{self, AsEvent};
use crate::request::Cx;
use crate::table::Handled;

#[derive(Clone, Copy, Default)]
pub(super) struct Manner {
    pub streams: bool,
    pub waits: bool,
}

pub(super) struct Replied(Response);

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct AgentAnswer {
    success: bool,
    content: String,
    conversation_id: String,
    message_id: String,
    tool_calls: Vec<CallRecord>,
    usage: Usage,
    /// It decided that the message needed no answer.
    ignored: bool,
    execution_time_ms: f64,
}

impl Answer for Replied {
    fn respond(self) -> Response {
        self.0
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<AgentAnswer>())
    }
}

struct Named(&'static str, Value);

impl AsEvent for Named {
    fn as_event(&self) -> String {
        format!("event: {}\ndata: {}\n\n", self.0, self.1)
    }
}

struct Stream(mpsc::Sender<Named>);

impl Events for Stream {
    fn send(&self, event: Event) {
        let _ = self.0.try_send(match event {
            Event::Text(text) => Named("chunk", json!({"type": "text", "text": text})),
            Event::ToolCall { tool_call_id, tool_name, tool_id, input } => Named(
                "tool_call",
                json!({"toolCallId": tool_call_id, "toolName": tool_name, "toolId": tool_id, "input": input}),
            ),
            Event::ToolResult { tool_call_id, tool_name, output, is_error } => Named(
                "tool_result",
                json!({"toolCallId": tool_call_id, "toolName": tool_name, "output": output, "isError": is_error}),
            ),
            Event::Waiting(error) => Named("waiting", json!(error)),
        });
    }
}

pub(super) async fn to_message(cx: Cx, agent: Option<String>, ask: Ask, manner: Manner) -> Handled<Replied> {
    let env = ask.env.clone();
    let turn = cx.agents().begin(&cx.caller, agent.as_deref(), ask, cx.progress()).await?;
    of_run(cx, turn.conversation_id().into(), Some(turn), env, manner).await
}

/// With no turn, the conversation is resumed.
pub(super) async fn of_run(
    cx: Cx,
    id: String,
    turn: Option<Turn>,
    env: BTreeMap<String, Secret>,
    manner: Manner,
) -> Handled<Replied> {
    let started = Instant::now();
    let answer = move |Finished { conversation_id, message_id, text, tool_calls, usage, was_ignored }| AgentAnswer {
        success: true,
        content: text,
        conversation_id,
        message_id,
        tool_calls,
        usage,
        ignored: was_ignored,
        execution_time_ms: started.elapsed().as_micros() as f64 / 1000.0,
    };
    if !manner.streams {
        let finished = run(&cx, &id, turn, env, manner, &Silent).await;
        return Ok(Replied(json(
            200,
            &answer(finished.map_err(|error| Refusal::from(error).with("conversationId", &id))?),
        )));
    }
    // The turn goes on only while its stream is read, so the queue stays short.
    let ((sender, queue), first) =
        (mpsc::channel(Semaphore::MAX_PERMITS), Named("start", json!({"conversationId": id})));
    let work = async move {
        match run(&cx, &id, turn, env, manner, &Stream(sender)).await.map(answer) {
            Ok(AgentAnswer { content, message_id, usage, ignored, execution_time_ms, .. }) => {
                let complete = json!({"messageId": message_id, "conversationId": id, "executionTimeMs": execution_time_ms, "content": content, "ignored": ignored});
                vec![Named("tokens", json!(usage)), Named("complete", complete)]
            }
            Err(error) => {
                let mut failure = json!(Refusal::from(error).0.error);
                failure["conversationId"] = id.into();
                vec![Named("error", failure)]
            }
        }
    };
    Ok(Replied(events::respond(first.as_event(), queue, Box::pin(work))))
}

async fn run(
    cx: &Cx,
    id: &str,
    turn: Option<Turn>,
    env: BTreeMap<String, Secret>,
    manner: Manner,
    events: &dyn Events,
) -> Result<Finished> {
    let mut ended = match turn {
        Some(turn) => turn.run(events).await,
        None => cx.agents().resume(&cx.caller, id, env.clone(), events).await,
    };
    while let Some(error) = ended
        .as_ref()
        .err()
        .filter(|error| manner.waits && error.kind == ErrorKind::Pending && error.approval.is_some())
    {
        events.send(Event::Waiting(error.clone()));
        let Some(waited) = cx.server.stopping.run_until_cancelled(cx.agents().wait_for_approvals(&cx.caller, id)).await
        else {
            break;
        };
        waited?;
        ended = cx.agents().resume(&cx.caller, id, env.clone(), events).await;
    }
    ended
}
