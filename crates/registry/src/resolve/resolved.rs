//! One version of a source, as one caller reaches it.

use std::collections::BTreeSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use toolyard_egress::Scrubber;
use toolyard_mcp::client::{McpSource, ToolList};
use toolyard_schema::InputSchema;
use toolyard_store::{Permission, StoredCollection, StoredQuota, StoredSource, StoredTool, StoredVersion};
use toolyard_types::{Access, ContentHash, Error, ErrorKind, Json, Launch, Result, Source, Tool, text};

use super::closest;
use crate::rules::Rules;

pub(crate) struct Resolved {
    pub source: StoredSource,
    pub version: StoredVersion,
    pub tools: Vec<ResolvedTool>,
    pub collection: Option<StoredCollection>,
    pub access: Arc<Access>,
    /// The hash of the version that the grants are for, if there are any.
    pub granted_version: Option<String>,
    pub loan: Option<Loan>,
    /// It is another's, so its tools may have prices.
    pub may_cost: bool,
    /// Why a granted secret cannot be opened, if one cannot.
    pub locked_secret: Option<Error>,
    /// The names of all of the grant holder's secrets, granted or not.
    pub stored_secrets: BTreeSet<String>,
    pub scrubber: Scrubber,
    pub runner: Arc<dyn Source>,
    /// The same, if it is an MCP server.
    pub server: Option<Arc<McpSource>>,
    /// The server's changed tools that have been proposed, and what a caller of one is told.
    pub held: Mutex<Option<(Arc<ToolList>, Error)>>,
    pub rules: Rules,
    pub split: Option<crate::written::Split>,
}

/// The grants are a team's.
pub(crate) struct Loan {
    pub team_id: String,
    pub team: String,
    /// Those that count this caller.
    pub quotas: Vec<StoredQuota>,
}

pub(crate) struct ResolvedTool {
    pub stored: StoredTool,
    pub permission: Permission,
    /// Whether a failure, and a success, has already been told to its health record.
    pub has_reported: [AtomicBool; 2],
    schema: OnceLock<Result<InputSchema>>,
}

impl std::ops::Deref for ResolvedTool {
    type Target = Tool;

    fn deref(&self) -> &Tool {
        &self.stored.tool
    }
}

impl ResolvedTool {
    pub fn new(stored: StoredTool, permission: Permission) -> Self {
        Self { stored, permission, has_reported: Default::default(), schema: OnceLock::new() }
    }

    /// For a server, which fills in its own defaults, and has the last word if its schema cannot be read.
    pub fn check(&self, input: &Json, scrubber: &Scrubber) -> Result<()> {
        let Ok(schema) = self.schema.get_or_init(|| InputSchema::compile(&self.input_schema)) else { return Ok(()) };
        let (mut value, required) = (input.to_value()?, self.input_schema["required"].as_array());
        // Models write null for what they leave out, and most servers take it so.
        if let Some(members) = value.as_object_mut() {
            members
                .retain(|name, member| !member.is_null() || required.into_iter().flatten().any(|known| known == name));
        }
        schema.check(&value, &|text| scrubber.text(text))
    }

    pub fn accept(&self, input: &mut Json, scrubber: &Scrubber) -> Result<()> {
        accept(self, &self.schema, input, scrubber)
    }
}

/// A tool's own validator runs in its worker. It may accept more than its JSON Schema can say.
pub(crate) fn accept(
    tool: &Tool,
    schema: &OnceLock<Result<InputSchema>>,
    input: &mut Json,
    scrubber: &Scrubber,
) -> Result<()> {
    if !tool.validates_input {
        let (schema, mut value) = (schema.get_or_init(|| InputSchema::compile(&tool.input_schema)), input.to_value()?);
        schema.as_ref().map_err(Clone::clone)?.accept(&mut value, &|text| scrubber.text(text))?;
        *input = value.into();
    }
    Ok(())
}

impl Resolved {
    /// The name and version of the npm package that has its code, if one has.
    pub fn npm_package(&self) -> (&str, &ContentHash) {
        match &self.version.launch {
            Some(Launch::NpmServer(server)) => (&server.package, &server.version),
            _ => (&self.source.identity.name, &self.version.hash),
        }
    }

    pub fn permission(&self, tool: &str) -> Permission {
        self.rules.permission(&self.source.identity.name, tool)
    }

    /// Whether it can reach anything that a stranger cannot.
    pub fn holds_access(&self) -> bool {
        let (grants, login) = (&self.access.grants, crate::servers::login_name(&self.source.id));
        grants.confine_network() || !grants.hosts.is_empty() || self.stored_secrets.contains(&login)
    }

    /// Whether it has all of its server's tools. A collection may have only some.
    pub fn is_whole(&self) -> bool {
        self.server.as_ref().is_none_or(|server| server.spec.approved.len() == self.tools.len())
    }

    pub fn tool(&self, name: &str) -> Result<&ResolvedTool> {
        let exact = self.tools.iter().find(|tool| tool.name == name);
        exact.or_else(|| self.tools.iter().find(|tool| tool.answers_to(name))).ok_or_else(|| {
            let names =
                self.tools.iter().filter(|tool| tool.permission != Permission::Deny).map(|tool| tool.name.as_str());
            let hint = match closest(name, names.clone()) {
                Some(closest) => format!("did you mean {closest}?"),
                None => format!("it has {}", text::head(&names.collect::<Vec<_>>().join(", "), 300)),
            };
            let about_it = self.version.warnings.iter().find(|warning| warning.starts_with(&format!("{name}: ")));
            let place = self
                .collection
                .as_ref()
                .map(|collection| format!(" in the collection {}", collection.slug))
                .unwrap_or_default();
            let error = ErrorKind::NotFound.error(format!(
                "{} has no tool {}{place}",
                self.source.identity.name,
                text::head(name, 200)
            ));
            error.detail(about_it.cloned().unwrap_or_default()).hint(hint)
        })
    }

    /// The shortest way to name exactly this version.
    pub fn reference(&self) -> String {
        let identity = &self.source.identity;
        let is_meant = self.collection.is_some()
            || self.granted_version.as_deref().unwrap_or(self.source.accepted.as_str()) == self.version.hash.as_str();
        match (
            is_meant && self.source.holds_name,
            identity.origin.starts_with('/') && (self.version.is_draft || !self.source.holds_name),
        ) {
            (true, _) => identity.name.clone(),
            (false, true) => identity.origin.clone(),
            (false, false) => format!("{}@{}", identity.name, self.version.label),
        }
    }

    /// The arguments that name the source in `grant`, whatever its version.
    pub fn grantee(&self) -> String {
        let identity = &self.source.identity;
        let source = text::shell_word(if self.source.holds_name || !identity.origin.starts_with('/') {
            &identity.name
        } else {
            &identity.origin
        });
        match &self.collection {
            Some(collection) if !self.access.collection.is_empty() => {
                let team = self.loan.as_ref().map(|loan| format!("{}/", loan.team)).unwrap_or_default();
                format!("{source} --collection {team}{}", collection.slug)
            }
            _ => source,
        }
    }

    pub fn tool_id(&self, tool: &str) -> String {
        format!("{}::{tool}", self.reference())
    }
}
