//! Making and changing agents, and their schedules.

use clap::Args;
use serde_json::{Value, json};
use toolyard_agent::{PermissionRule, Permissions, Schedule, ranked};
use toolyard_registry::rules::Permission;
use toolyard_server::{AgentView, Api, no_query};
use toolyard_types::Result;

use crate::cli::Format;
use crate::commands::ALL;
use crate::output;
use crate::session::Session;

/// What an agent is made of, whether it is kept or is for one conversation.
#[derive(Args)]
pub struct Parts {
    /// A tool's id, or a source for all of its tools
    #[arg(long = "tool", value_name = "ID")]
    pub tools: Vec<String>,
    /// All of a collection's tools
    #[arg(long = "collection", value_name = "C")]
    pub collections: Vec<String>,
    /// Let it search the whole registry
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub search: Option<bool>,
    /// Let it keep notes across conversations
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub memory: Option<bool>,
    /// provider:name [default: TOOLYARD_MODEL]
    #[arg(long, value_name = "M")]
    pub model: Option<String>,
    /// Its instructions
    #[arg(long, alias = "system", value_name = "TEXT")]
    pub prompt: Option<String>,
    /// Tools that run with no approval, though they hold grants; * stands for any text
    #[arg(long, value_name = "PATTERN")]
    allow: Vec<String>,
    /// Tools that always wait for an approval
    #[arg(long, value_name = "PATTERN")]
    ask: Vec<String>,
    /// Tools that it cannot see or call
    #[arg(long, value_name = "PATTERN")]
    deny: Vec<String>,
    /// Requests to the model, for one message [default: 25]
    #[arg(long, value_name = "N")]
    pub max_steps: Option<u32>,
    /// Dollars, for one message
    #[arg(long, value_name = "USD")]
    pub max_cost: Option<f64>,
}

impl Parts {
    /// These, with each earlier rule that is for another pattern. An empty pattern drops the earlier ones.
    pub fn rules(&self, mut earlier: Vec<PermissionRule>) -> Vec<PermissionRule> {
        let lists = [(&self.deny, Permission::Deny), (&self.ask, Permission::Ask), (&self.allow, Permission::Allow)];
        let given = lists.into_iter().flat_map(|(patterns, permission)| {
            patterns.iter().map(move |it| PermissionRule { pattern: it.clone(), permission })
        });
        earlier.retain(|rule| given.clone().all(|new| !new.pattern.is_empty() && new.pattern != rule.pattern));
        ranked(given.filter(|rule| !rule.pattern.is_empty()).chain(earlier).collect())
    }

    fn has_rules(&self) -> bool {
        [&self.allow, &self.ask, &self.deny].iter().any(|patterns| !patterns.is_empty())
    }
}

#[derive(Args)]
pub struct Change {
    name: String,
    /// What it is for, so that search finds it as a tool
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    #[command(flatten)]
    parts: Parts,
    /// A cheaper model, which first picks the tools that a message needs
    #[arg(long, value_name = "M")]
    router: Option<String>,
    #[arg(long, value_name = "T")]
    temperature: Option<f64>,
    /// Let it propose tools, and write them once a person approves
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    write_tools: Option<bool>,
    /// Let every user run it, with their own key and grants
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    public: Option<bool>,
}

#[derive(Args)]
pub struct Create {
    #[command(flatten)]
    fields: Change,
    /// The team that owns it; its members use its model key and grants
    #[arg(long, value_name = "T")]
    team: Option<String>,
}

impl Change {
    /// Empty text puts a field back to its default.
    fn fields(&self, earlier: Permissions) -> Value {
        let (parts, permissions) = (&self.parts, Permissions { rules: self.parts.rules(earlier.rules), ..earlier });
        let mut fields = json!({
            "description": self.description, "routerModel": self.router, "temperature": self.temperature, "isPublic": self.public, "writesTools": self.write_tools,
            "toolIds": parts.tools, "collectionIds": parts.collections, "search": parts.search, "memory": parts.memory,
            "model": parts.model, "systemPrompt": parts.prompt, "maxSteps": parts.max_steps, "maxCost": parts.max_cost,
            "toolPermissions": parts.has_rules().then_some(permissions),
        });
        if let Some(members) = fields.as_object_mut() {
            members.retain(|_, value| !value.is_null() && *value != json!([]));
            members.values_mut().filter(|value| **value == "").for_each(|value| *value = Value::Null);
            members.values_mut().filter(|value| **value == json!([""])).for_each(|value| *value = json!([]));
        }
        fields
    }
}

fn at(method: &str, agent: &str) -> String {
    format!("{method} /api/agents/{}", Api::part(agent))
}

pub async fn create(session: &Session, Create { fields, team }: Create) -> Result<()> {
    let mut body = fields.fields(Permissions::default());
    (body["name"], body["team"]) = (fields.name.into(), team.into());
    let AgentView { agent, .. } = session.ask("POST /api/agents", body).await?;
    output::remark(&format!("Made {}/{}. Talk with it: toolyard agent chat {}", agent.owner, agent.uid, agent.uid));
    output::text(&agent.id)
}

pub async fn change(session: &Session, change: Change) -> Result<()> {
    let earlier =
        session.ask::<AgentView>(&at("GET", &change.name), no_query()).await?.agent.definition.tool_permissions;
    let AgentView { agent, .. } = session.ask(&at("PATCH", &change.name), change.fields(earlier)).await?;
    output::remark(&format!("Changed {}/{}", agent.owner, agent.uid));
    Ok(())
}

pub async fn list(session: &Session, public: bool, format: Format) -> Result<()> {
    let agents: Vec<AgentView> = session.list("/api/agents", json!({"public": public}), ALL).await?;
    output::list(
        &agents,
        format,
        "There are no agents. Make one with: toolyard agent create NAME",
        |AgentView { agent, .. }| {
            let (model, description) = (agent.definition.model.clone(), agent.definition.description.clone());
            vec![
                format!("{}/{}", agent.owner, agent.uid),
                model.unwrap_or("(the default model)".into()),
                description.unwrap_or_default(),
            ]
        },
    )
}

pub async fn show(session: &Session, agent: &str) -> Result<()> {
    output::json(&session.ask::<Value>(&at("GET", agent), no_query()).await?)
}

pub async fn delete(session: &Session, agent: &str) -> Result<()> {
    session.ask(&at("DELETE", agent), no_query()).await.map(|()| output::remark(&format!("Deleted {agent}")))
}

#[derive(Args)]
pub struct NewSchedule {
    agent: String,
    /// A cron pattern such as '0 9 * * MON-FRI', or an interval such as 30m
    when: String,
    /// What it is told each time
    message: String,
    /// For a cron pattern, such as Europe/Paris [default: UTC]
    #[arg(long, value_name = "ZONE")]
    time_zone: Option<String>,
}

pub async fn schedule(session: &Session, NewSchedule { agent, when, message, time_zone }: NewSchedule) -> Result<()> {
    let body = json!({"when": when, "message": message, "timeZone": time_zone});
    let schedule: Schedule = session.ask(&format!("{}/schedules", at("POST", &agent)), body).await?;
    output::remark(&format!(
        "It first runs at {}, if a server is up. See its runs with: toolyard agent history",
        output::time(schedule.next_at)
    ));
    output::text(&schedule.id)
}

#[derive(Args)]
pub struct Schedules {
    #[arg(long, value_name = "ID")]
    remove: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub async fn schedules(session: &Session, Schedules { remove, format }: Schedules) -> Result<()> {
    if let Some(id) = remove {
        return session
            .ask(&format!("DELETE /api/schedules/{}", Api::part(&id)), no_query())
            .await
            .map(|()| output::remark("Removed"));
    }
    output::list(
        &session.list::<Schedule>("/api/schedules", no_query(), ALL).await?,
        format,
        "There are no schedules.",
        |it| {
            let (message, error) =
                (toolyard_types::text::head(&it.definition.message, 60), it.last_error.clone().unwrap_or_default());
            vec![
                it.id.clone(),
                it.definition.when.clone(),
                format!("next {}", output::time(it.next_at)),
                message,
                error,
            ]
        },
    )
}
