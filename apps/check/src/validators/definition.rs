//! Faults in the rules themselves: the validator `schema`, and names that lead nowhere.

use toolyard_app::ui::count;

use super::Context;
use crate::config::{Block, Port};
use crate::plan::Step;
use crate::project::Project;
use crate::record::{Issue, Severity, Verdict};

/// Each with its list's key, and its place there.
fn ports(block: &Block) -> impl Iterator<Item = (&'static str, usize, &Port)> {
    let lists = [("inputs", &block.inputs), ("outputs", &block.outputs)].into_iter();
    lists.flat_map(|(key, ports)| ports.iter().enumerate().map(move |(place, port)| (key, place, port)))
}

pub(crate) fn check(project: &Project, (name, block): (&str, &Block)) -> Verdict {
    let mut issues = Vec::new();
    for (list, place, port) in ports(block) {
        let code = if list == "inputs" { "INVALID_INPUT_SCHEMA" } else { "INVALID_OUTPUT_SCHEMA" };
        for (key, _) in [("name", &port.name), ("type", &port.kind)].iter().filter(|(_, value)| value.trim().is_empty())
        {
            let issue = Issue::error(code, format!("Number {} of its {list} has no {key}", place + 1));
            issues.push(project.in_config(issue, &["blocks", name, list, &place.to_string(), key]));
        }
    }
    if block.description.trim().is_empty() {
        let issue = Issue::new(Severity::Info, "MISSING_DESCRIPTION", "Its description is empty");
        issues.push(project.in_config(issue, &["blocks", name, "description"]));
    }
    let summary = format!("{} and {}", count(block.inputs.len(), "input"), count(block.outputs.len(), "output"));
    let context = Context { files_analyzed: vec![&project.document.name], summary, ..Context::default() };
    Verdict { issues, context: context.json(), ..Verdict::default() }
}

/// Entities and semantics that a block names, and the domain lacks.
pub(crate) fn references(project: &Project, (name, block): (&str, &Block)) -> Vec<Issue> {
    let (domain, mut issues) = (&project.config.domain, Vec::new());
    for (list, place, port) in ports(block) {
        let mut lacks = |severity, code, id: &str, table: &str| {
            let message = format!("`{}` refers to `{id}`, which is not among the domain's {table}", port.name);
            let issue = Issue::new(severity, code, message).suggest(format!("Add it under domain.{table}"));
            issues.push(project.in_config(issue, &["blocks", name, list, &place.to_string()]));
        };
        let entity = port.kind.strip_prefix("entity.").and_then(|rest| rest.split(['[', '?', ' ', '|']).next());
        if let Some(id) = entity.filter(|id| !domain.entities.contains_key(*id)) {
            // Blocks looks only at inputs, so a project that it passes may have such an output.
            lacks(if list == "inputs" { Severity::Error } else { Severity::Warning }, "UNKNOWN_ENTITY", id, "entities");
        }
        let ids = port.semantics.iter().map(|id| id.trim_start_matches("measure.").trim_start_matches("semantic."));
        for id in ids.filter(|id| !domain.semantics.contains_key(*id)) {
            lacks(Severity::Error, "UNKNOWN_SEMANTIC", id, "semantics");
        }
    }
    issues
}

pub(crate) fn not_found(project: &Project, name: &str) -> Issue {
    let issue = Issue::error("BLOCK_NOT_FOUND", format!("{} has no block called {name}", project.document.name));
    let likeness = |known: &&String| (strsim::normalized_levenshtein(known, name) * 100.0) as u8;
    let closest = project.config.blocks.keys().max_by_key(likeness).filter(|known| likeness(known) > 60);
    Issue { suggestion: closest.map(|closest| format!("Did you mean {closest}?")), ..issue }
}

pub(crate) fn unknown_validator(project: &Project, step: &Step, place: usize) -> Issue {
    let issue =
        Issue::error("UNKNOWN_VALIDATOR", format!("{} is no built-in validator, and no module is there", step.id))
            .suggest("Use schema, shape or domain; or give it `run` (and build it), `command` or `tool`");
    project.in_config(issue, &["validators", &place.to_string()])
}
