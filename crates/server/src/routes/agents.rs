//! Agents. `{id}` is an id, a uid of your own, or `owner%2Fuid`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use toolyard_agent::{Agent, AgentChange, Definition};
use toolyard_types::{ErrorKind, Json, Result, Scope, ToolId, text};

use super::collections::{ExecutorConfig, ExecutorType, surroundings};
use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};
use crate::tpmjs::parse_tool_id;

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/agents", With(Scope::Search), "List your agents, or the public ones", list);
    table.add("POST /api/agents", With(Scope::Collections), "Make an agent", create);
    table.add("POST /api/agents/{id}/fork", With(Scope::Collections), "Copy an agent, without its grants", fork);
    table.add("GET /api/agents/{id}", With(Scope::Search), "Show an agent", show);
    table.add(
        "PATCH /api/agents/{id}",
        With(Scope::Collections),
        "Change an agent; null puts a field back to its default",
        change,
    );
    table.add(
        "DELETE /api/agents/{id}",
        With(Scope::Collections),
        "Delete an agent, with its conversations and memories",
        delete,
    );
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentView {
    #[serde(flatten)]
    pub agent: Agent,
    /// This and the next are the two halves of `model`.
    provider: Option<String>,
    model_id: Option<String>,
}

fn view(agent: Agent) -> AgentView {
    let halves = agent.definition.model.as_ref().and_then(|model| model.split_once(':'));
    let (provider, model_id) = halves.map(|(provider, name)| (provider.to_uppercase(), name.to_owned())).unzip();
    AgentView { agent, provider, model_id }
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct Beside {
    /// Only when it is made.
    uid: Option<String>,
    /// The team that owns it. Only when it is made.
    team: Option<String>,
    /// With `modelId`, another way to give `model`.
    provider: Option<String>,
    model_id: Option<String>,
    is_public: Option<bool>,
    /// Tool ids, or sources for all of their tools.
    tool_ids: Option<Vec<String>>,
    /// Secrets for those tools. This and the executor need the scopes `secrets` and `grants`.
    env_vars: Option<Json>,
    executor_type: Option<ExecutorType>,
    executor_config: Option<ExecutorConfig>,
}

#[derive(JsonSchema)]
#[allow(dead_code)]
struct Described {
    #[serde(flatten)]
    definition: Definition,
    #[serde(flatten)]
    beside: Beside,
}

/// It stays a map, since a field that is left out is not one that is null.
#[derive(Deserialize, JsonSchema)]
#[schemars(with = "Described")]
struct Fields(Map<String, Value>);

impl Fields {
    fn parse(self, earlier_model: Option<String>) -> Handled<(Option<String>, Option<String>, AgentChange)> {
        let own = serde_json::json!(Definition::default());
        let (mut fields, rest): (Map<_, _>, Map<_, _>) =
            self.0.into_iter().partition(|(name, _)| own.get(name).is_some());
        let known = schemars::schema_for!(Beside).to_value();
        if let Some(unknown) = rest.keys().find(|name| known["properties"].get(name).is_none()) {
            return Err(ErrorKind::Usage.error(format!("an agent has no field `{}`", text::head(unknown, 100))).into());
        }
        let beside: Beside = crate::request::parse_json(Value::Object(rest).to_string().as_bytes(), false)?;
        if beside.provider.is_some() || beside.model_id.is_some() {
            let (provider, name) = earlier_model.as_deref().and_then(|model| model.split_once(':')).unzip();
            let halves = beside.provider.as_deref().or(provider).zip(beside.model_id.as_deref().or(name));
            let (provider, name) =
                halves.ok_or_else(|| ErrorKind::Usage.error("`provider` and `modelId` go together"))?;
            fields.insert("model".into(), format!("{}:{name}", provider.to_lowercase()).into());
        }
        let tool = |typed: &String| {
            parse_tool_id(typed)
                .map(|ToolId { source, tool }| (source, Some(tool)))
                .or_else(|_| ToolId::or_source(typed))
        };
        let tools = beside.tool_ids.map(|ids| ids.iter().map(tool).collect::<Result<_>>()).transpose()?;
        let surroundings = surroundings(beside.env_vars, beside.executor_type, beside.executor_config)?;
        Ok((beside.uid, beside.team, AgentChange { fields, is_public: beside.is_public, tools, surroundings }))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    #[serde(default)]
    public: bool,
}

async fn list(cx: Cx, List { public }: List) -> Handled<Page<AgentView>> {
    Ok(cx.page(cx.agents().agents(&cx.caller, public, cx.ahead()).await?.into_iter().map(view).collect()))
}

async fn create(cx: Cx, fields: Fields) -> Handled<Data<AgentView>> {
    let (uid, team, change) = fields.parse(None)?;
    Ok(data(view(cx.agents().create_agent(&cx.caller, uid.as_deref(), team.as_deref(), change, cx.progress()).await?)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fork {
    /// With none, the original's.
    name: Option<String>,
}

async fn fork(cx: Cx, Fork { name }: Fork) -> Handled<Data<AgentView>> {
    Ok(data(view(cx.agents().fork_agent(&cx.caller, cx.param("id"), name, cx.progress()).await?)))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<AgentView>> {
    Ok(data(view(cx.agents().agent(&cx.caller, cx.param("id")).await?)))
}

async fn change(cx: Cx, fields: Fields) -> Handled<Data<AgentView>> {
    let agent = cx.agents().agent(&cx.caller, cx.param("id")).await?;
    let (uid, team, change) = fields.parse(agent.definition.model)?;
    if uid.is_some_and(|uid| uid != agent.uid) || team.is_some() {
        return Err(ErrorKind::Usage.error("an agent's uid and owner do not change").into());
    }
    Ok(data(view(cx.agents().change_agent(&cx.caller, &agent.id, change, cx.progress()).await?)))
}

async fn delete(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.agents().delete_agent(&cx.caller, cx.param("id")).await?))
}
