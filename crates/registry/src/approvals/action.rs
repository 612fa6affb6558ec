//! The changes that can be proposed, and how each reads.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_schema::Change;
use toolyard_types::{ContentHash, Credit, Tool, text};

use super::AppChange;
use crate::grants::GrantChange;
use crate::written::Release;

/// A `hash` covers the code of the package and of all its dependencies.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Action {
    Install {
        name: String,
        /// As it was asked for.
        range: String,
        version: String,
        hash: ContentHash,
        lockfile: String,
        grants: Vec<GrantChange>,
    },
    Grant {
        source_id: String,
        name: String,
        version: String,
        hash: ContentHash,
        /// Its id. Empty for the requester's own grants.
        collection: String,
        grant: GrantChange,
        /// The requester could grant secrets, so only what needs an admin is in question.
        has_consent: bool,
    },
    Share {
        source_id: String,
        name: String,
    },
    /// A call that a rule asks about. Approving it lets it through once.
    Call {
        tool: String,
        input: String,
        /// The names of those that it sends.
        variables: Vec<String>,
    },
    /// Accepting a price, for this call and later ones.
    Pay {
        key: String,
        what: String,
        seller: String,
        price: Credit,
    },
    /// An MCP server's tools, as it now defines them.
    Redefine {
        source_id: String,
        name: String,
        version_id: String,
        changes: Vec<Change>,
        tools: Vec<Tool>,
    },
    /// An agent's idea for a tool. Approving it has the tool built, and puts nothing live.
    Write {
        proposal: String,
        /// `write`, `change` or `mend`.
        verb: String,
        name: String,
        reason: String,
        spec: serde_json::Value,
    },
    Release(Box<Release>),
    Retire {
        proposal: String,
        source_id: String,
        name: String,
        reason: String,
    },
    /// A post whose outcome is not known. Approving it lets it be sent once more.
    Repost {
        what: String,
    },
    App(Box<AppChange>),
}

impl Action {
    pub fn grants(&self) -> &[GrantChange] {
        match self {
            Self::Install { grants, .. } => grants,
            Self::Grant { grant, .. } => std::slice::from_ref(grant),
            Self::Release(release) => &release.grants,
            _ => &[],
        }
    }

    /// The id of the proposal that it is a step of.
    pub fn proposal(&self) -> Option<&str> {
        match self {
            Self::Write { proposal, .. } | Self::Retire { proposal, .. } => Some(proposal),
            Self::Release(release) => Some(&release.proposal),
            _ => None,
        }
    }

    /// For a version that an agent wrote: all that it could reach, and what it has passed.
    pub fn terms(&self) -> Vec<String> {
        let Self::Release(release) = self else { return Vec::new() };
        let is_confined =
            release.held.confine_network() || release.grants.iter().any(|grant| !grant.secrets.is_empty());
        let mut terms: Vec<String> = self.given().iter().map(|given| format!("It gets {given}.")).collect();
        terms.extend(
            (!release.held.is_empty()).then(|| format!("It keeps these grants: {}", serde_json::json!(release.held))),
        );
        terms.push(
            if is_confined { "It can reach only its granted hosts." } else { "It can reach the public web." }.into(),
        );
        terms.push(format!("It has passed {}.", release.checks.join(", ")));
        terms
    }

    pub(super) fn needs_an_admin(&self) -> bool {
        // A folder that a source holds passes to its new code.
        matches!(self, Self::Release(release) if !release.held.folders.is_empty())
            || matches!(self, Self::Share { .. })
            || self.grants().iter().any(GrantChange::needs_an_admin)
    }

    /// Each thing that it would grant.
    pub fn given(&self) -> Vec<String> {
        self.grants().iter().flat_map(describe).collect()
    }

    /// All that it would do, in one sentence.
    pub fn summary(&self) -> String {
        let given = self.given();
        match self {
            Self::Install { name, version, .. } if given.is_empty() => format!("install {name}@{version}"),
            Self::Install { name, version, .. } => {
                format!("install {name}@{version}, and give it {}", given.join("; "))
            }
            Self::Grant { name, version, collection, .. } => {
                let place =
                    if collection.is_empty() { String::new() } else { format!(" in the collection {collection}") };
                format!("give {name}@{version}{place} {}", given.join("; "))
            }
            Self::Pay { what, seller, price, .. } => {
                format!("pay {seller} {price} of your credit for each use of {what}")
            }
            Self::Write { verb, name, .. } => format!("have an agent {verb} the tool {name}"),
            Self::Release(release) => format!("put {}@{} live, as an agent wrote it", release.name, release.version),
            Self::App(change) => change.summary.clone(),
            Self::Retire { name, .. } => format!("retire the tool {name}"),
            Self::Repost { what } => format!("send a post again that may have gone out already: {what}"),
            Self::Share { name, .. } => format!("let every user find and run {name}"),
            Self::Call { tool, input, .. } => format!("call {tool} with {}", text::head(input, 200)),
            Self::Redefine { name, changes, .. } => {
                let count = changes.iter().map(|change| &change.tool).collect::<BTreeSet<_>>().len();
                format!("accept that {name} has changed {count} of its tools")
            }
        }
    }

    /// What its summary leaves out, for the person who decides.
    pub fn details(&self) -> Vec<String> {
        match self {
            Self::Call { input, variables, .. } => {
                let input = (input.len() > 200).then(|| format!("input: {input}"));
                input.into_iter().chain(variables.iter().map(|name| format!("it sets {name}"))).collect()
            }
            Self::Redefine { changes, .. } => {
                changes.iter().map(|change| format!("{}: {}", change.tool, change.what)).collect()
            }
            Self::Write { reason, spec, .. } => format!("{reason}\n{spec:#}").lines().map(String::from).collect(),
            Self::Release(release) => {
                let packages = release
                    .lockfile
                    .lines()
                    .skip_while(|line| *line != "packages:")
                    .take_while(|line| *line != "snapshots:");
                let packages = packages
                    .filter_map(|line| Some(format!("it depends on {}", line.strip_prefix("  ")?.strip_suffix(':')?)));
                let packages = packages.filter(|line| !line.contains("  ") && !line.contains("@file:"));
                release.patch.lines().map(String::from).chain(packages).chain(self.terms()).collect()
            }
            Self::App(change) => change.details.clone(),
            Self::Retire { reason, .. } => vec![reason.clone()],
            _ => Vec::new(),
        }
    }
}

fn describe(change: &GrantChange) -> Vec<String> {
    let hosts = change.hosts.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
    let places: String = change
        .query
        .iter()
        .map(|name| format!(", in the query parameter {name}"))
        .chain(change.fields.iter().map(|name| format!(", in the field {name}")))
        .collect();
    let secret = |name: &String| {
        format!(
            "the {}secret {name}{}{hosts}{places}",
            if change.raw { "real value of the " } else { "" },
            if hosts.is_empty() { "" } else { " for " }
        )
    };
    let mut parts: Vec<String> = change.secrets.iter().map(secret).collect();
    parts.extend((parts.is_empty() && !hosts.is_empty()).then(|| format!("access to {hosts}")));
    parts.extend(change.folders.iter().map(|(path, writable)| {
        format!("the folder {} to {}", path.display(), if *writable { "read and write" } else { "read" })
    }));
    parts.extend(change.env.iter().map(|(name, value)| format!("the setting {name}={value}")));
    parts.extend(change.sampling.then(|| "the use of your model".into()));
    parts
}
