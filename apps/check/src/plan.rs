//! Works out what each validator in the rules is, and what its verdicts rest on besides a block.

use std::collections::HashSet;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_types::{ContentHash, Json};

use crate::config::{Rule, Validator, merged};
use crate::files::stamp;
use crate::project::Project;
use crate::validators::{domain, script};

/// Raise it when a built-in validator may come to another verdict.
const VERSION: u32 = 1;
const SCHEMA: &str = "schema.io";
const SHAPE: &str = "shape.exports.ts";
const DOMAIN: &str = "domain.validation";

pub(crate) struct Step {
    pub id: String,
    pub label: String,
    pub kind: Kind,
    pub version: String,
}

pub(crate) enum Kind {
    Schema,
    Shape,
    Domain(Vec<Rule>),
    /// From the project's folder.
    Script(PathBuf),
    Command {
        line: String,
        is_shared: bool,
    },
    Tool {
        input: Option<Value>,
        config: Option<Value>,
    },
    /// With its place in the list.
    Unknown(usize),
}

fn built_in(name: &str) -> Option<&'static str> {
    match name.trim().to_lowercase().trim_end_matches(".v1") {
        "schema" | SCHEMA => Some(SCHEMA),
        "shape" | "shape.ts" | "shape.exports" | SHAPE => Some(SHAPE),
        "domain" | DOMAIN => Some(DOMAIN),
        _ => None,
    }
}

fn id_of(Validator { name, run, command, tool, .. }: &Validator) -> &str {
    let named = tool.as_ref().or(run.as_ref()).unwrap_or(name);
    built_in(named).filter(|_| command.is_none()).unwrap_or(named)
}

pub(crate) fn is_domain(validator: &Validator) -> bool {
    id_of(validator) == DOMAIN
}

impl Step {
    pub fn answers_to(&self, name: &str) -> bool {
        self.label == name || self.id == built_in(name).unwrap_or(name)
    }

    pub fn rest_on(&mut self, more: &str) {
        self.version = ContentHash::of_parts([&self.version, more]).short().into();
    }
}

pub(crate) fn steps(project: &Project, model: &str) -> Vec<Step> {
    let (config, mut labels) = (&project.config, HashSet::new());
    let step = |(place, validator): (usize, Validator)| {
        let id = id_of(&validator).to_owned();
        let kind = match (&*id, &validator) {
            (_, Validator { command: Some(command), .. }) => {
                Kind::Command { line: command.clone(), is_shared: validator.once }
            }
            (SCHEMA, _) => Kind::Schema,
            (SHAPE, _) => Kind::Shape,
            (DOMAIN, Validator { config: own, .. }) => {
                let own = own.as_ref().and_then(|own| Vec::<Rule>::deserialize(&own["rules"]).ok());
                Kind::Domain(merged(config.rules.iter().chain(own.iter().flatten())))
            }
            (_, Validator { tool, input, config, .. }) if tool.is_some() || id.contains("::") => {
                Kind::Tool { input: input.clone(), config: config.clone() }
            }
            (_, Validator { run, .. }) => {
                run.as_ref().and_then(|run| script::find(project, run)).map_or(Kind::Unknown(place), Kind::Script)
            }
        };
        let basis = match &kind {
            Kind::Domain(rules) => {
                json!([domain::INSTRUCTIONS, model, config.name, config.philosophy, config.domain, rules])
            }
            Kind::Script(file) => {
                // Blocks's validators load their project's build, and its test data.
                let blocks = config.blocks.iter().map(|(name, block)| project.root.join(block.path(name)));
                let others: HashSet<PathBuf> =
                    blocks.filter(|path| !project.root.join(file).starts_with(path)).collect();
                let paths = [
                    project.top.clone(),
                    project.root.join(".env"),
                    project.root.join("dist"),
                    project.root.join(file),
                ];
                let files = stamp(project, &paths, |path| others.contains(path));
                json!([files, config.philosophy, config.domain, config.rules])
            }
            // A compiler or a test follows imports into any file.
            Kind::Command { .. } => {
                json!(stamp(project, std::slice::from_ref(&project.top), |_| false))
            }
            _ => Value::Null,
        };
        let version = ContentHash::of(Json::of(&(VERSION, &validator, basis)).as_str()).short().into();
        let is_first = labels.insert(validator.name.clone());
        let label = if is_first { validator.name } else { format!("{} {}", validator.name, place + 1) };
        Step { id, label, kind, version }
    };
    config.validators().into_iter().enumerate().map(step).collect()
}
