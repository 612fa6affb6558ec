//! Sending an agent a message, in TPMJS's three ways and in our own.

mod reply;

use reply::{Manner, Replied};
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::{Ask, Extras};
use toolyard_model::Message;
use toolyard_types::{ErrorKind, Json, Scope};

use super::conversations::agent_in_path;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};
use crate::tpmjs::{parse_env, parse_tool_id};

pub(super) fn add_to(table: &mut Table) {
    let run = With(Scope::Run);
    table.add("POST /api/conversations", run, "Send a message, to an agent or to one made up for it", send);
    table.add("POST /api/conversations/{id}/resume", run, "Go on after an approval, or after it stopped", resume);
    table.add(
        "POST /api/agents/{id}/conversation/{conversation}",
        run,
        "Send a message, and stream the answer",
        converse,
    );
    table.add(
        "POST /api/{user}/agents/{uid}/conversation/{conversation}",
        run,
        "The same, by the agent's owner and uid",
        converse,
    );
    table.add("POST /api/agents/{id}/chat", run, "Send a message, and wait for the answer", chat);
    table.add("POST /api/agents/{id}/execute", run, "Answer the last of these messages, with these tools too", execute);
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Send {
    agent: Option<String>,
    message: String,
    /// An id, or any name. With none, a new conversation.
    conversation_id: Option<String>,
    /// What it leaves out stays as it was in the conversation.
    with: Option<Extras>,
    /// Variables for the agent's own tools that declare them.
    env: Option<Json>,
    /// It may decide that the message needs no answer.
    #[serde(default)]
    may_ignore: bool,
    /// Answer with server-sent events.
    #[serde(default)]
    stream: bool,
    /// Stay through any wait for an approval.
    #[serde(default)]
    wait: bool,
}

async fn send(cx: Cx, asked: Send) -> Handled<Replied> {
    let (message, conversation, env) = (asked.message, asked.conversation_id, parse_env(asked.env)?);
    let ask = Ask { message, conversation, extras: asked.with, env, may_ignore: asked.may_ignore, history: Vec::new() };
    reply::to_message(cx, asked.agent, ask, Manner { streams: asked.stream, waits: asked.wait }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Resume {
    env: Option<Json>,
    #[serde(default)]
    stream: bool,
    #[serde(default)]
    wait: bool,
}

async fn resume(cx: Cx, Resume { env, stream, wait }: Resume) -> Handled<Replied> {
    let id = cx.agents().conversation(&cx.caller, None, cx.param("id")).await?.id;
    reply::of_run(cx, id, None, parse_env(env)?, Manner { streams: stream, waits: wait }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Converse {
    message: String,
    env: Option<Json>,
    #[serde(default)]
    wait: bool,
}

async fn converse(cx: Cx, Converse { message, env, wait }: Converse) -> Handled<Replied> {
    let ask =
        Ask { message, conversation: Some(cx.param("conversation").into()), env: parse_env(env)?, ..Ask::default() };
    let agent = agent_in_path(&cx);
    reply::to_message(cx, Some(agent), ask, Manner { streams: true, waits: wait }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Chat {
    message: String,
    conversation_id: Option<String>,
}

async fn chat(cx: Cx, Chat { message, conversation_id }: Chat) -> Handled<Replied> {
    let (agent, ask) = (agent_in_path(&cx), Ask { message, conversation: conversation_id, ..Ask::default() });
    reply::to_message(cx, Some(agent), ask, Manner::default()).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Execute {
    /// The last is the user's.
    messages: Vec<Given>,
    /// Tool ids, or sources for all of their tools.
    #[serde(default)]
    tools: Vec<String>,
    env: Option<Json>,
    #[serde(default)]
    stream: bool,
    #[serde(default)]
    wait: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Given {
    role: Role,
    #[serde(alias = "parts")]
    content: Content,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Role {
    System,
    User,
    Assistant,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "text, or a list of parts ")]
enum Content {
    Text(String),
    Parts(Vec<Part>),
}

#[derive(Deserialize, JsonSchema)]
struct Part {
    /// A part with none, such as a step's start, is passed over.
    text: Option<String>,
}

async fn execute(cx: Cx, asked: Execute) -> Handled<Replied> {
    let (mut history, mut system) = (Vec::new(), Vec::new());
    for Given { role, content } in asked.messages {
        let text = match content {
            Content::Text(text) => text,
            Content::Parts(parts) => parts.into_iter().filter_map(|part| part.text).collect::<Vec<_>>().join("\n"),
        };
        match role {
            Role::System => system.push(text),
            Role::User => history.push(Message::user(text)),
            Role::Assistant => history.push(Message::assistant(text)),
        }
    }
    let Some(Message::User { content: message }) = history.pop() else {
        return Err(ErrorKind::Usage.error("the last of `messages` must be the user's").into());
    };
    let tools = asked.tools.into_iter().map(|typed| parse_tool_id(&typed).map_or(typed, |id| id.to_string())).collect();
    let extras =
        Some(Extras { tools, system_prompt: (!system.is_empty()).then(|| system.join("\n\n")), ..Extras::default() });
    let (agent, ask) =
        (agent_in_path(&cx), Ask { message, history, extras, env: parse_env(asked.env)?, ..Ask::default() });
    reply::to_message(cx, Some(agent), ask, Manner { streams: asked.stream, waits: asked.wait }).await
}
