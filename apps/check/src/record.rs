//! The record of a run. Its JSON is Blocks's, with a few more fields.

use serde::{Deserialize, Serialize};
use toolyard_model::Usage;
use toolyard_types::{Error, Json};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Severity {
    Error,
    Warning,
    Info,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Issue {
    #[serde(rename = "type")]
    pub severity: Severity,
    pub code: String,
    pub message: String,
    /// From the project's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// The code, as the file has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
}

/// What one validator makes of one block.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Verdict {
    pub issues: Vec<Issue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub context: Option<Json>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ai: Option<Json>,
    /// What it printed.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    /// The validator itself failed, so this says nothing of the code, and is not cached.
    #[serde(skip)]
    pub is_inconclusive: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ValidatorResult {
    pub id: String,
    pub label: String,
    pub passed: bool,
    /// This and all other durations are in milliseconds.
    pub duration: u64,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub skipped: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_reason: Option<&'static str>,
    #[serde(flatten)]
    pub verdict: Verdict,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct BlockResult {
    pub block_name: String,
    pub block_path: String,
    pub has_errors: bool,
    pub has_warnings: bool,
    pub validators: Vec<ValidatorResult>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache: Option<CacheDecision>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct CacheDecision {
    /// `cached`, `partial` or `full`.
    pub decision: &'static str,
    pub skipped_validators: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revalidation_reason: Option<&'static str>,
    #[serde(skip)]
    pub savings: Savings,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Savings {
    pub validators_skipped: usize,
    pub validators_run: usize,
    pub time_saved_ms: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub(crate) total_blocks: usize,
    /// These three do not overlap.
    pub(crate) passed: usize,
    pub(crate) failed: usize,
    pub(crate) warnings: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) cached: Option<Savings>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ai: Option<Spent>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub model: String,
    #[serde(flatten)]
    pub usage: Usage,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Fix {
    pub block_name: String,
    /// With the patch, the block has no errors, and fewer issues.
    pub passed: bool,
    pub explanation: String,
    /// A unified diff.
    pub patch: String,
    /// Those that remain with it.
    pub issues: Vec<Issue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Record {
    pub version: &'static str,
    pub id: String,
    pub timestamp: String,
    pub config_path: String,
    pub project_name: String,
    pub duration: u64,
    pub summary: Summary,
    pub blocks: Vec<BlockResult>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub fixes: Vec<Fix>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

/// A record with only what its reader must act on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Brief {
    pub(crate) passed: bool,
    pub(crate) summary: Summary,
    /// By block.
    pub(crate) issues: indexmap::IndexMap<String, Vec<Issue>>,
    pub(crate) clean_blocks: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) fixes: Vec<Fix>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) notes: Vec<String>,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Info => "info",
        }
    }
}

impl Issue {
    pub fn new(severity: Severity, code: &str, message: impl Into<String>) -> Self {
        let (file, line, column, suggestion, rule, quote) = Default::default();
        Self { severity, code: code.into(), message: message.into(), file, line, column, suggestion, rule, quote }
    }

    pub fn error(code: &str, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, code, message)
    }

    pub fn of_failure(severity: Severity, code: &str, Error { message, detail, hint, .. }: Error) -> Self {
        let message = [message].into_iter().chain(detail).collect::<Vec<_>>().join("\n");
        Self { suggestion: hint, ..Self::new(severity, code, message) }
    }

    pub fn suggest(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    pub fn at(self, file: &crate::files::File, offset: usize) -> Self {
        let (line, column) = file.position(offset);
        Self { file: Some(file.path.clone()), line: Some(line), column: Some(column), ..self }
    }

    /// As `file:line:column`, or as much of that as is known.
    pub fn place(&self) -> String {
        let numbers = [self.line, self.column].into_iter().map_while(|number| Some(format!(":{}", number?)));
        self.file.clone().map(|file| file + &numbers.collect::<String>()).unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.rule.as_deref().unwrap_or(&self.code)
    }
}

impl Verdict {
    pub fn of(issues: impl IntoIterator<Item = Issue>) -> Self {
        Self { issues: issues.into_iter().collect(), ..Self::default() }
    }

    pub fn failed(error: Error) -> Self {
        Self { is_inconclusive: true, ..Self::of([Issue::of_failure(Severity::Error, "VALIDATOR_ERROR", error)]) }
    }

    pub fn has(&self, severity: Severity) -> bool {
        self.issues.iter().any(|issue| issue.severity == severity)
    }
}

impl ValidatorResult {
    pub fn new(id: &str, label: &str, verdict: Verdict) -> Self {
        let (id, label, passed) = (id.into(), label.into(), !verdict.has(Severity::Error));
        Self { id, label, passed, duration: 0, skipped: false, skip_reason: None, verdict }
    }

    pub fn skipped(self, reason: &'static str) -> Self {
        Self { skipped: true, skip_reason: Some(reason), ..self }
    }
}

impl BlockResult {
    pub fn issues(&self) -> impl Iterator<Item = &Issue> {
        self.validators.iter().flat_map(|validator| &validator.verdict.issues)
    }
}

impl Record {
    pub fn brief(&self) -> Brief {
        let (clean, others): (Vec<_>, Vec<_>) = self.blocks.iter().partition(|block| block.issues().next().is_none());
        Brief {
            passed: self.summary.failed == 0,
            summary: self.summary.clone(),
            issues: others.iter().map(|block| (block.block_name.clone(), block.issues().cloned().collect())).collect(),
            clean_blocks: clean.iter().map(|block| block.block_name.clone()).collect(),
            fixes: self.fixes.clone(),
            notes: self.notes.clone(),
        }
    }

    /// All of the fixes that passed, as one patch.
    pub fn patch(&self) -> String {
        self.fixes.iter().filter(|fix| fix.passed).map(|fix| fix.patch.as_str()).collect()
    }
}
