//! A record as SARIF 2.1.0.

use indexmap::IndexMap;
use serde_json::{Value, json};
use toolyard_app::ui::segment;

use crate::project::Project;
use crate::record::{Issue, Record, Severity};

pub(crate) fn of(record: &Record, project: &Project) -> Value {
    let (mut rules, mut results) = (IndexMap::new(), Vec::new());
    for block in &record.blocks {
        let name = &*block.block_name;
        let own = project
            .config
            .blocks
            .get(name)
            .map(|own| own.rules(crate::config::DOMAIN, &project.config.rules))
            .unwrap_or_default();
        for (validator, issue) in
            block.validators.iter().flat_map(|result| result.verdict.issues.iter().map(move |issue| (result, issue)))
        {
            let description =
                own.iter().find(|rule| rule.id == issue.name()).map_or(issue.name(), |rule| &rule.description);
            rules
                .entry(issue.name())
                .or_insert_with(|| json!({"id": issue.name(), "shortDescription": {"text": description}}));
            let message = [&issue.message]
                .into_iter()
                .chain(&issue.suggestion)
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join("\n");
            // A review needs a file to show it at.
            let is_in_file = issue.file.as_ref().is_some_and(|file| !project.root.join(file).is_dir());
            let placed =
                if is_in_file { issue.clone() } else { project.in_config(Issue::error("", ""), &["blocks", name]) };
            results.push(json!({
                "ruleId": issue.name(),
                "level": if issue.severity == Severity::Info { "note" } else { issue.severity.as_str() },
                "message": {"text": as_plain_text(&message)},
                "locations": [{"physicalLocation": location(&placed)}],
                "properties": {"block": name, "validator": validator.label, "code": issue.code},
            }));
        }
    }
    let driver = json!({"name": "toolyard check", "version": env!("CARGO_PKG_VERSION"), "rules": rules.into_values().collect::<Vec<_>>()});
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{"tool": {"driver": driver}, "columnKind": "unicodeCodePoints", "results": results}],
    })
}

/// In a message, square brackets make a link, and braces a placeholder.
fn as_plain_text(message: &str) -> String {
    message.replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]").replace('{', "{{").replace('}', "}}")
}

fn location(Issue { file, line, column, quote, .. }: &Issue) -> Value {
    let uri: Vec<String> = file.as_deref().unwrap_or_default().split('/').map(segment).collect();
    let mut region = json!({"startLine": line.unwrap_or(1).max(1), "startColumn": column.unwrap_or(1).max(1)});
    if let (Some(quote), Some(line), Some(column)) = (quote, line, column) {
        let (more_lines, last) = (quote.matches('\n').count() as u64, quote.rsplit('\n').next().unwrap_or_default());
        region["endLine"] = json!(line + more_lines);
        region["endColumn"] = json!(last.chars().count() as u64 + if more_lines == 0 { *column } else { 1 });
        region["snippet"] = json!({"text": quote});
    }
    json!({"artifactLocation": {"uri": uri.join("/")}, "region": region})
}
