//! Reading and deleting your conversations, and what agents remember of you.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_agent::{Conversation, Memory, Said};
use toolyard_store::Window;
use toolyard_types::Scope;

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};

const HISTORY_LENGTH: u32 = 1000;

pub(super) fn add_to(table: &mut Table) {
    let run = With(Scope::Run);
    table.add("GET /api/conversations", With(Scope::Usage), "List your conversations", list);
    table.add("GET /api/conversations/{id}", run, "Show a conversation's state", show);
    table.add("GET /api/conversations/{id}/messages", run, "List its messages, oldest first", messages);
    table.add("DELETE /api/conversations/{id}", run, "Delete a conversation", delete);
    for path in ["/api/agents/{id}/conversation/{conversation}", "/api/{user}/agents/{uid}/conversation/{conversation}"]
    {
        table.add_at("GET", path, run, "Show a conversation, with its last 1,000 messages", history);
        table.add_at("DELETE", path, run, "Delete a conversation", delete_named);
    }
    table.add("GET /api/memories", With(Scope::Usage), "List what agents remember of you", memories);
    table.add("DELETE /api/memories/{id}", run, "Delete a memory", forget);
    table.add(
        "DELETE /api/agent-data",
        With(Scope::Approve),
        "Erase all that agents keep of you or, as an admin, of a user",
        erase,
    );
}

pub(super) fn agent_in_path(cx: &Cx) -> String {
    if cx.param("uid").is_empty() { cx.param("id").into() } else { format!("{}/{}", cx.param("user"), cx.param("uid")) }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct OfAgent {
    agent: Option<String>,
}

async fn list(cx: Cx, OfAgent { agent }: OfAgent) -> Handled<Page<Conversation>> {
    Ok(cx.page(cx.agents().conversations(&cx.caller, agent.as_deref(), cx.ahead()).await?))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<Conversation>> {
    Ok(data(cx.agents().conversation(&cx.caller, None, cx.param("id")).await?))
}

async fn messages(cx: Cx, _: Nothing) -> Handled<Page<Said>> {
    Ok(cx.page(cx.agents().messages(&cx.caller, None, cx.param("id"), cx.ahead()).await?))
}

async fn delete(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().delete_conversation(&cx.caller, None, cx.param("id")).await?))
}

#[derive(Serialize, JsonSchema)]
struct History {
    #[serde(flatten)]
    conversation: Conversation,
    messages: Vec<Said>,
}

async fn history(cx: Cx, _: Nothing) -> Handled<Data<History>> {
    let conversation =
        cx.agents().conversation(&cx.caller, Some(&agent_in_path(&cx)), cx.param("conversation")).await?;
    let window =
        Window { offset: (conversation.message_count as u32).saturating_sub(HISTORY_LENGTH), limit: HISTORY_LENGTH };
    Ok(data(History {
        messages: cx.agents().messages(&cx.caller, None, &conversation.id, window).await?,
        conversation,
    }))
}

async fn delete_named(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().delete_conversation(&cx.caller, Some(&agent_in_path(&cx)), cx.param("conversation")).await?))
}

async fn memories(cx: Cx, OfAgent { agent }: OfAgent) -> Handled<Page<Memory>> {
    Ok(cx.page(cx.agents().memories(&cx.caller, agent.as_deref(), cx.ahead()).await?))
}

async fn forget(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().forget(&cx.caller, cx.param("id")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Whose {
    user: Option<String>,
}

async fn erase(cx: Cx, Whose { user }: Whose) -> Handled<Data<()>> {
    Ok(data(cx.agents().erase(&cx.caller, user.as_deref()).await?))
}
