//! Reads what a script, a command or a tool says of a block.

use serde_json::Value;
use toolyard_types::{ErrorKind, Json, Result, text};

use crate::files::Files;
use crate::record::{Issue, Severity, Verdict};

const VERDICT_KEYS: [&str; 4] = ["valid", "passed", "ok", "success"];
const LIST_KEYS: [&str; 3] = ["issues", "violations", "errors"];
const MAX_ISSUES: usize = 1000;
const MAX_MESSAGE_BYTES: usize = 4000;
pub(super) const FAILED: &str = "VALIDATOR_FAILED";

/// An answer that says neither yes nor no is an error, and never a pass. A no that has no issue as
/// grave as `fails_at` gets an error: Blocks lets a module say no with a warning, and pass.
pub(super) fn read(answer: &Value, files: &Files, fails_at: Severity) -> Result<Verdict> {
    let is_valid = answer.as_bool().or(VERDICT_KEYS.iter().find_map(|key| answer[key].as_bool()));
    let listed = LIST_KEYS.iter().find_map(|key| answer[key].as_array());
    if is_valid.is_none() && listed.is_none() {
        let error = ErrorKind::Tool.error("its answer has neither `valid` nor `issues`");
        return Err(error.detail(text::head(&answer.to_string(), 500)));
    }
    let mut issues: Vec<Issue> = listed.into_iter().flatten().map(|item| issue(item, files)).collect();
    if issues.len() > MAX_ISSUES {
        issues.sort_by_key(|issue| issue.severity as u8);
        let more = issues.drain(MAX_ISSUES..).len();
        issues.push(Issue::new(Severity::Info, "MORE_ISSUES", format!("It found {more} more")));
    }
    let field = |key| answer.get(key).filter(|value| value.is_object()).map(Json::of);
    let mut verdict = Verdict { issues, context: field("context"), ai: field("ai"), ..Verdict::default() };
    if is_valid == Some(false) && verdict.issues.iter().all(|issue| issue.severity as u8 > fails_at as u8) {
        let reason = ["message", "error"].iter().find_map(|key| answer[key].as_str());
        verdict.issues.push(Issue::error(
            FAILED,
            text::head(reason.unwrap_or("It failed the block, and gave no reason"), MAX_MESSAGE_BYTES),
        ));
    }
    Ok(verdict)
}

fn issue(item: &Value, files: &Files) -> Issue {
    let text = |key: &str| item[key].as_str().map(|text| text::head(text, MAX_MESSAGE_BYTES));
    let severity = match text("severity").or(text("type")).unwrap_or_default().to_lowercase().as_str() {
        "warning" | "warn" => Severity::Warning,
        "info" | "note" => Severity::Info,
        _ => Severity::Error,
    };
    let whole = || text::head(&item.as_str().map_or_else(|| item.to_string(), str::to_owned), MAX_MESSAGE_BYTES);
    Issue {
        file: text("file").map(|file| in_block(&file, files).unwrap_or(file)),
        line: item["line"].as_u64(),
        column: item["column"].as_u64(),
        suggestion: text("suggestion"),
        ..Issue::new(severity, text("code").as_deref().unwrap_or(FAILED), text("message").unwrap_or_else(whole))
    }
}

/// The block's file that a path means, be that absolute, or from the project's folder or the block's.
pub(super) fn in_block(path: &str, files: &Files) -> Option<String> {
    let path = std::path::Path::new(path.trim_start_matches("./"));
    let inside = std::path::Path::new(&files.path).join(path);
    files.all.iter().find(|file| path.ends_with(&file.path) || inside == *file.path).map(|file| file.path.clone())
}
