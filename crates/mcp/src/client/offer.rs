//! What a server lists.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use toolyard_npm::is_usable_name;
use toolyard_types::{ContentHash, ErrorKind, Fields, Json, Result, Tool, text};

use super::connection::Request;
use super::handshake::Hello;
use super::running::Running;
use super::wire::Wire;
use crate::headers::Marked;
use crate::message::{FieldsExt, NO_SUCH_METHOD, code_of};

const MAX_TOOLS: usize = 5000;
/// A longer list of prompts or resources is cut here.
const MAX_ITEMS: usize = 100_000;
const MAX_PAGES: usize = 1000;

/// All but its tools. It can differ from one caller to the next, so it is remembered for each.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub hello: Hello,
    pub prompts: Vec<Json>,
    pub resources: Vec<Json>,
    pub templates: Vec<Json>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ToolList {
    pub tools: Vec<Tool>,
    /// Why some were left out.
    pub warnings: Vec<String>,
}

/// Hashes that tell whether a definition has changed.
pub(super) struct Digest {
    pub of_all: ContentHash,
    pub of_each: BTreeMap<String, ContentHash>,
}

impl Digest {
    pub fn of(tools: &[Tool]) -> Self {
        let of_each: BTreeMap<_, _> =
            tools.iter().map(|tool| (tool.name.clone(), ContentHash::of_value(json!(tool)))).collect();
        Self { of_all: ContentHash::of_parts(of_each.values().map(ContentHash::as_str)), of_each }
    }
}

impl Running {
    pub async fn list_tools(&self) -> Result<ToolList> {
        let (listed, mut list, mut names) =
            (self.list("tools", "tools/list", "tools").await?, ToolList::default(), BTreeSet::new());
        if listed.len() > MAX_TOOLS {
            return Err(ErrorKind::Package.error(format!("the server has more than {MAX_TOOLS} tools")));
        }
        let mirrors = self.connection.is_stateless() && matches!(self.connection.wire, Wire::Http(_));
        for tool in listed.iter().map(|definition| tool_from(definition.parse().unwrap_or_default())) {
            let fault = match is_usable_name(&tool.name) && names.insert(tool.name.clone()) {
                true => Marked::in_schema(&tool.input_schema).err().filter(|_| mirrors),
                false => Some("its name is taken, or cannot be used".into()),
            };
            match fault {
                Some(fault) => list.warnings.push(format!("{}: {fault}", text::head(&tool.name, 200))),
                None => list.tools.push(tool),
            }
        }
        Ok(list)
    }

    /// A list that fails is empty, so that it does not take the others with it.
    pub async fn list_offer(&self) -> Result<Offer> {
        let (prompts, resources, templates) = tokio::join!(
            self.list("prompts", "prompts/list", "prompts"),
            self.list("resources", "resources/list", "resources"),
            self.list("resources", "resources/templates/list", "resourceTemplates"),
        );
        if self.connection.peer.ended.is_cancelled() {
            return Err(self.connection.peer.cause());
        }
        let hello = self.scrubbed(Json::of(&self.connection.hello.get())).parse().unwrap_or_default();
        let [prompts, resources, templates] = [prompts, resources, templates].map(Result::unwrap_or_default);
        Ok(Offer { hello, prompts, resources, templates })
    }

    async fn list(&self, capability: &str, method: &str, field: &str) -> Result<Vec<Json>> {
        let is_declared = self.connection.hello.get().is_some_and(|hello| hello.capabilities.contains_key(capability));
        let (mut items, mut params, mut cursors, mut bytes) = (Vec::new(), Fields::new(), BTreeSet::new(), 0);
        // Some servers have tools, and do not say so.
        while (is_declared || capability == "tools") && items.len() < MAX_ITEMS && cursors.len() < MAX_PAGES {
            let page = match self.connection.request(Request::own(method, params.clone())).await {
                Err(error) if code_of(&error).is_some_and(|code| code == NO_SUCH_METHOD || !is_declared) => break,
                page => self.scrubbed(page?),
            };
            bytes += page.as_str().len() as u64;
            if bytes > self.connection.peer.max_bytes() {
                return Err(self.connection.peer.limits.exceeded(toolyard_types::Limit::Output));
            }
            let page = page.fields();
            items.extend(page.read::<Vec<Json>>(field).unwrap_or_default());
            match page
                .read::<String>("nextCursor")
                .filter(|cursor| !cursor.is_empty() && cursors.insert(cursor.clone()))
            {
                Some(cursor) => params.put("cursor", &cursor),
                None => break,
            }
        }
        Ok(items)
    }
}

/// Clients refuse a whole list for one null, or one schema that does not say that it is an object's.
fn tool_from(mut definition: Map<String, Value>) -> Tool {
    definition.retain(|_, value| !value.is_null());
    let mut text_at = |key: &str| {
        definition.shift_remove(key).and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
    };
    let (name, description) = (text_at("name"), text_at("description"));
    let mut input_schema = definition.shift_remove("inputSchema").filter(Value::is_object).unwrap_or(json!({}));
    input_schema["type"] = "object".into();
    input_schema
        .as_object_mut()
        .into_iter()
        .for_each(|schema| schema.retain(|key, value| !value.is_null() || key == "default"));
    let output_schema = definition.shift_remove("outputSchema").filter(Value::is_object);
    Tool { name, description, input_schema, output_schema, mcp: Some(definition), ..Tool::default() }
}
