//! Collections. `{id}` is an id, a slug of your own, or `owner%2Fslug`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_registry::collections::{Collection, CollectionChange, ExecutorChange, NewCollection, NewPin};
use toolyard_types::{ErrorKind, Json, Scope, Secret, ToolId};

use crate::answer::{Data, Page, data};
use crate::gate::Access::{Reader, With};
use crate::request::{Cx, Nothing};
use crate::table::{Handled, Table};
use crate::tpmjs::{parse_env, parse_tool_id};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/collections", Reader, "List your collections, or the public ones", list);
    table.add("POST /api/collections", With(Scope::Collections), "Make a collection", create);
    table.add("GET /api/collections/{id}", Reader, "Show a collection", show);
    table.add("PATCH /api/collections/{id}", With(Scope::Collections), "Change a collection", change);
    table.add("DELETE /api/collections/{id}", With(Scope::Collections), "Delete a collection", delete);
    table.add(
        "POST /api/collections/{id}/fork",
        With(Scope::Collections),
        "Copy a collection, without its grants",
        fork,
    );
    table.add("POST /api/collections/{id}/tools", With(Scope::Collections), "Add a tool, pinned at its version", pin);
    table.add(
        "POST /api/collections/{id}/tools/from-package",
        With(Scope::Collections),
        "Add all of a package's tools",
        pin_package,
    );
    table.add(
        "DELETE /api/collections/{id}/tools/{*toolId}",
        With(Scope::Collections),
        "Take out a tool, or all of a package's",
        unpin,
    );
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct List {
    #[serde(default)]
    public: bool,
}

async fn list(cx: Cx, List { public }: List) -> Handled<Page<Collection>> {
    Ok(cx.page(cx.collections(&cx.caller, public || cx.caller.user.is_empty(), cx.ahead()).await?))
}

async fn create(cx: Cx, new: NewCollection) -> Handled<Data<Collection>> {
    Ok(data(cx.create_collection(&cx.caller, new, None).await?))
}

async fn show(cx: Cx, _: Nothing) -> Handled<Data<Collection>> {
    Ok(data(cx.collection(&cx.caller, cx.param("id")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Change {
    name: Option<String>,
    description: Option<String>,
    is_public: Option<bool>,
    /// Replaces the secrets that are this collection's alone. This and the executor need the scopes `secrets` and `grants`.
    env_vars: Option<Json>,
    executor_type: Option<ExecutorType>,
    executor_config: Option<ExecutorConfig>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum ExecutorType {
    Default,
    CustomUrl,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct ExecutorConfig {
    url: String,
    api_key: Option<String>,
}

/// A change of only the variables and the executor.
pub(super) fn surroundings(
    env_vars: Option<Json>,
    kind: Option<ExecutorType>,
    config: Option<ExecutorConfig>,
) -> Handled<CollectionChange> {
    let executor = match (kind, config) {
        (Some(ExecutorType::Default), _) => Some(ExecutorChange::Local),
        (_, Some(ExecutorConfig { url, api_key })) => {
            Some(ExecutorChange::Remote { url, key: api_key.map(Secret::new) })
        }
        (Some(ExecutorType::CustomUrl), None) => {
            return Err(ErrorKind::Usage.error("`custom_url` needs `executorConfig`").into());
        }
        (None, None) => None,
    };
    let variables = env_vars.map(|variables| parse_env(Some(variables))).transpose()?;
    Ok(CollectionChange { variables, executor, ..CollectionChange::default() })
}

async fn change(cx: Cx, asked: Change) -> Handled<Data<Collection>> {
    let Change { name, description, is_public, env_vars, executor_type, executor_config } = asked;
    let change =
        CollectionChange { name, description, is_public, ..surroundings(env_vars, executor_type, executor_config)? };
    Ok(data(cx.change_collection(&cx.caller, cx.param("id"), change).await?))
}

async fn delete(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    Ok(data(cx.delete_collection(&cx.caller, cx.param("id")).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Fork {
    /// With none, the original's.
    name: Option<String>,
    team: Option<String>,
}

async fn fork(cx: Cx, Fork { name, team }: Fork) -> Handled<Data<Collection>> {
    let new = NewCollection { name: name.unwrap_or_default(), team, ..NewCollection::default() };
    Ok(data(cx.create_collection(&cx.caller, new, Some(cx.param("id"))).await?))
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pinned {
    pub added: usize,
    /// They were there already.
    pub skipped: usize,
    limit_reached: bool,
}

async fn pinned(cx: &Cx, new: NewPin) -> Handled<Data<Pinned>> {
    let (added, skipped) = cx.pin(&cx.caller, cx.param("id"), new, cx.progress()).await?;
    Ok(data(Pinned { added, skipped, limit_reached: false }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Pin {
    tool_id: String,
    note: Option<String>,
    position: Option<i32>,
}

async fn pin(cx: Cx, Pin { tool_id, note, position }: Pin) -> Handled<Data<Pinned>> {
    let ToolId { source, tool } = parse_tool_id(&tool_id)?;
    pinned(&cx, NewPin { source, tool: Some(tool), note, position }).await
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct PinPackage {
    npm_package_name: String,
}

async fn pin_package(cx: Cx, asked: PinPackage) -> Handled<Data<Pinned>> {
    pinned(&cx, NewPin { source: asked.npm_package_name.parse()?, tool: None, note: None, position: None }).await
}

async fn unpin(cx: Cx, _: Nothing) -> Handled<Data<()>> {
    let (source, tool) = match parse_tool_id(cx.param("toolId")) {
        Ok(id) => (id.source.to_string(), Some(id.tool)),
        Err(_) => (cx.param("toolId").to_owned(), None),
    };
    Ok(data(cx.unpin(&cx.caller, cx.param("id"), &source, tool.as_deref()).await?))
}
