//! What agents keep: conversations, memories, decisions and their cost.

use clap::{Args, ValueEnum};
use serde_json::json;
use toolyard_agent::{Conversation, Decision, DecisionQuery, Memory, Said, Spending};
use toolyard_model::Message;
use toolyard_server::{Api, no_query};
use toolyard_types::{ErrorKind, Json, Result, text};

use crate::cli::Format;
use crate::commands::ALL;
use crate::session::Session;
use crate::{output, prompt};

const EXPORTED_AT_ONCE: usize = 1000;

#[derive(Args)]
pub struct History {
    conversation: Option<String>,
    #[arg(long, requires = "conversation")]
    delete: bool,
    /// Only this agent's
    #[arg(long, value_name = "A", conflicts_with = "conversation")]
    agent: Option<String>,
    /// How many to list
    #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
    limit: usize,
    #[command(flatten)]
    format: Format,
}

pub async fn history(session: &Session, History { conversation, delete, agent, limit, format }: History) -> Result<()> {
    let Some(path) = conversation.map(|id| format!("/api/conversations/{}", Api::part(&id))) else {
        let all: Vec<Conversation> = session.list("/api/conversations", json!({"agent": agent}), limit).await?;
        return output::list(&all, format, "There are no conversations. Start one with: toolyard agent chat", |it| {
            vec![
                it.id.clone(),
                it.name.clone().unwrap_or_default(),
                output::time(it.updated_at),
                it.state.as_str().into(),
                it.title.clone(),
            ]
        });
    };
    if delete {
        return session.ask(&format!("DELETE {path}"), no_query()).await.map(|()| output::remark("Deleted"));
    }
    let messages: Vec<Said> = session.list(&format!("{path}/messages"), no_query(), ALL).await?;
    if format.json {
        return output::json(&messages);
    }
    let lines = messages.iter().flat_map(|Said { message, .. }| {
        let mark = match message {
            Message::User { .. } => "you:",
            Message::Assistant { .. } => "agent:",
            Message::Tool { is_error, .. } => ["<", "< error:"][usize::from(*is_error)],
        };
        let said = (!message.content().is_empty())
            .then(|| format!("{mark} {}", output::indent(message.content(), 2).trim_start()));
        said.into_iter().chain(message.tool_calls().iter().map(|call| format!("> {} {}", call.name, call.input)))
    });
    output::text(&lines.collect::<Vec<_>>().join("\n"))
}

#[derive(Args)]
pub struct Memories {
    /// Only this agent's
    agent: Option<String>,
    /// Delete this one
    #[arg(long, value_name = "ID")]
    forget: Vec<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn memories(session: &Session, Memories { agent, forget, format }: Memories) -> Result<()> {
    if forget.is_empty() {
        let all: Vec<Memory> = session.list("/api/memories", json!({"agent": agent}), ALL).await?;
        return output::list(&all, format, "Nothing is remembered.", |it| {
            vec![it.id.clone(), output::time(it.created_at), it.text.clone()]
        });
    }
    for id in forget {
        session
            .ask(&format!("DELETE /api/memories/{}", Api::part(&id)), no_query())
            .await
            .map(|()| output::remark("Forgotten"))?;
    }
    Ok(())
}

#[derive(Args)]
pub struct Decisions {
    /// Those of a team that you lead or, for an admin, of a user such as discord.123
    #[arg(long, value_name = "NAME")]
    of: Option<String>,
    /// Only this agent's
    agent: Option<String>,
    #[arg(long, value_name = "ID")]
    conversation: Option<String>,
    /// Only those that have been rated
    #[arg(long)]
    rated: bool,
    /// How many to show
    #[arg(long, short = 'n', default_value_t = 20, value_name = "N")]
    limit: usize,
    /// Print all of them, as JSON Lines
    #[arg(long, conflicts_with_all = ["json", "limit"])]
    jsonl: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn decisions(
    session: &Session,
    Decisions { of, agent, conversation, rated, limit, jsonl, format }: Decisions,
) -> Result<()> {
    let mut query = DecisionQuery { of, agent, conversation, rated, ..DecisionQuery::default() };
    if !jsonl {
        return output::list(
            &session.list::<Decision>("/api/decisions", query, limit).await?,
            format,
            "No agent has decided anything.",
            |it| {
                let rating = it.rating.as_ref().map_or("", |rating| if rating.is_good { "good" } else { "bad" });
                vec![
                    it.id.clone(),
                    it.decision_type.clone(),
                    it.outcome.clone(),
                    rating.into(),
                    text::head(&it.reasoning, 100),
                ]
            },
        );
    }
    loop {
        let page: Vec<Decision> = session.list("/api/decisions", &query, EXPORTED_AT_ONCE).await?;
        let Some(last) = page.last() else { return Ok(()) };
        query.before = Some(last.id.clone());
        output::text(&page.iter().map(|decision| Json::of(decision).to_string()).collect::<Vec<_>>().join("\n"))?;
    }
}

#[derive(Clone, PartialEq, ValueEnum)]
enum Worth {
    Good,
    Bad,
}

#[derive(Args)]
pub struct Rate {
    decision: String,
    rating: Worth,
    /// Such as what it should have done
    #[arg(long, value_name = "TEXT")]
    note: Option<String>,
}

pub async fn rate(session: &Session, Rate { decision, rating, note }: Rate) -> Result<()> {
    let (route, body) = (
        format!("PUT /api/decisions/{}/rating", Api::part(&decision)),
        json!({"isGood": rating == Worth::Good, "note": note}),
    );
    session.ask(&route, body).await.map(|_: Decision| output::remark("Rated"))
}

#[derive(Args)]
pub struct Usage {
    #[arg(long, default_value_t = 30, value_name = "N")]
    days: u16,
    #[command(flatten)]
    format: Format,
}

pub async fn usage(session: &Session, Usage { days, format }: Usage) -> Result<()> {
    output::list(
        &session.list::<Spending>("/api/model-usage", json!({"days": days}), ALL).await?,
        format,
        "No model has been used.",
        |it| {
            let tokens = format!("{} tokens in, {} out", it.usage.input_tokens, it.usage.output_tokens);
            let cost = it.usage.cost.map_or("price not known".into(), |cost| format!("${cost:.4}"));
            vec![it.day.clone(), it.user.clone(), it.model.clone(), format!("{} requests", it.requests), tokens, cost]
        },
    )
}

#[derive(Args)]
pub struct Erase {
    /// Your own name or, as an admin, another's
    user: String,
}

pub async fn erase(session: &Session, Erase { user }: Erase) -> Result<()> {
    if prompt::can_ask() && !prompt::confirm(&format!("Erase all that agents keep of {user}? It cannot be undone."))? {
        return Err(ErrorKind::Cancelled.error("nothing was erased"));
    }
    session.ask("DELETE /api/agent-data", json!({"user": user})).await.map(|()| output::remark("Erased"))
}
