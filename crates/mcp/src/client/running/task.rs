//! What a running server is asked to do.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::json;
use toolyard_egress::{Gateway, Scrubbing};
use toolyard_types::{ContentHash, ErrorKind, Fields, Json, Listener, Original, Outcome, Result};

use super::Busy;
use crate::client::connection::Request;
use crate::client::offer::ToolList;
use crate::client::questions::UntilRetired;
use crate::message::*;

/// What can be asked of a server, here or through the process that runs it.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::client) enum Task {
    /// It runs only if its definition is still the one that was approved.
    Call {
        name: String,
        arguments: Json,
        approved: Option<ContentHash>,
        all_approved: ContentHash,
    },
    Request {
        method: String,
        params: Fields,
    },
    /// It lasts until it is dropped, or the server stops.
    Subscribe {
        uri: String,
    },
    Tools,
    Offer,
}

pub(in crate::client) struct Done {
    pub outcome: Outcome,
    /// The server's tools, if they were asked for or are not those that were approved.
    pub tools: Option<Arc<ToolList>>,
}

impl Busy {
    pub async fn perform(self, task: Task, listener: &dyn Listener) -> Done {
        let Self(running, hold) = self;
        let (connection, mut tools) = (&running.connection, None);
        let gateway = connection.wire.gateway();
        let listener = &UntilRetired(&running.retire, listener);
        let (_in_call, listener) =
            (gateway.map(Gateway::begin_call), &Scrubbing(gateway.map(Gateway::scrubber), listener));
        let result = match task {
            Task::Call { name, arguments, approved, all_approved } => {
                let call = async {
                    let live = running.live_tools().await?;
                    tools = (live.digest.of_all != all_approved).then(|| live.list.clone());
                    if live.digest.of_each.get(&name).is_some_and(|now| Some(now) != approved.as_ref()) {
                        return Err(ErrorKind::Pending.error(format!("the server has changed {name}")));
                    }
                    let headers =
                        live.marked.get(&name).map(|marked| marked.of_arguments(&arguments)).unwrap_or_default();
                    let params = [("name".into(), Json::of(&name)), ("arguments".into(), arguments)].into();
                    tool_result(
                        connection
                            .request(Request { headers, ..Request::call("tools/call", params, listener) })
                            .await?,
                    )
                };
                call.await
            }
            Task::Request { method, params } => {
                Box::pin(connection.request(Request::call(&method, params, listener))).await
            }
            Task::Subscribe { uri } => {
                drop(hold);
                Box::pin(running.subscribe(uri, listener)).await
            }
            Task::Tools => {
                running.are_tools_stale.store(true, SeqCst);
                Box::pin(running.live_tools())
                    .await
                    .map(|live| tools = Some(live.list.clone()))
                    .map(|()| Json::default())
            }
            Task::Offer => Box::pin(running.refresh_offer()).await,
        };
        *running.last_used.lock() = Instant::now();
        match &result {
            Err(error) if error.kind == ErrorKind::Timeout => _ = tokio::spawn(running.clone().check_pulse()),
            Ok(_) if !running.has_answered.swap(true, SeqCst) => running.source.slot.forget_failures(),
            _ => {}
        }
        Done { outcome: connection.wire.outcome(result), tools }
    }
}

fn tool_result(result: Json) -> Result<Json> {
    let mut fields = result.fields();
    if fields.get("content").is_none_or(|content| !content.as_str().starts_with('[')) {
        // The oldest servers return `toolResult`, and sloppy ones a bare value.
        let said =
            ["content", "structuredContent", "toolResult"].iter().find_map(|name| fields.get(*name)).unwrap_or(&result);
        let text = said.parse::<String>().unwrap_or_else(|| said.to_string());
        fields.put("content", &json!([{"type": "text", "text": text}]));
        return tool_result(Json::of(&fields));
    }
    if fields.read("isError") != Some(true) {
        return Ok(result);
    }
    let texts: Vec<String> =
        fields.read::<Vec<Fields>>("content").into_iter().flatten().filter_map(|block| block.read("text")).collect();
    let message = if texts.is_empty() { "the tool failed".into() } else { texts.join("\n") };
    Err(ErrorKind::Tool.error(message).original(Original::Result(result)))
}
