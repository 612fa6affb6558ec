//! Chat with an agent.

use askama::Template;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_agent::Conversation;
use toolyard_app::{Chat, ui};
use toolyard_types::Scope;

use super::frame::Screen;
use crate::answer::Page;
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /playground", With(Scope::Run), "Playground", playground);
    table.add("GET /dashboard/conversations", With(Scope::Usage), "Conversations", conversations);
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    agent: Option<String>,
    conversation: Option<String>,
}

async fn playground(cx: Cx, asked: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "playground.html")]
    struct Playground {
        chat: Chat,
    }
    let chat = Chat::open(cx.agents(), &cx.caller, asked.agent, asked.conversation).await?;
    cx.screen("Playground", Playground { chat }).await
}

async fn conversations(cx: Cx, asked: Asked) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "conversations.html")]
    struct Conversations<'a> {
        cx: &'a Cx,
        rows: Page<Conversation>,
    }
    let rows = cx.page(cx.agents().conversations(&cx.caller, asked.agent.as_deref(), cx.ahead()).await?);
    cx.screen("Conversations", Conversations { cx: &cx, rows }).await
}
