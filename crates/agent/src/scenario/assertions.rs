//! What a scenario asserts of the answer and of the tool calls.

use regex::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_schema::InputSchema;
use toolyard_types::{ErrorKind, Result, text};

use super::is_default;
use crate::CallRecord;
use crate::permissions::{check_pattern, names_tool};

const MAX_ASSERTIONS: usize = 200;

/// Regular expressions ignore case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Assertions {
    /// Each matches the answer.
    #[serde(skip_serializing_if = "is_default")]
    pub regex: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub not_regex: Vec<String>,
    /// The answer is JSON, or has some in it, that is valid against this.
    #[serde(skip_serializing_if = "is_default")]
    pub schema: Option<Value>,
    /// Each was made, and worked.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<ExpectedCall>,
    /// They were made in that order.
    #[serde(skip_serializing_if = "is_default")]
    pub ordered: bool,
    /// Patterns of tools that were not called.
    #[serde(skip_serializing_if = "is_default")]
    pub not_calls: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "a tool's id, or its `tool` with any of `input`, `output` and `times`"
)]
pub enum ExpectedCall {
    Tool(String),
    Exactly {
        tool: String,
        /// The call's input has all that this has.
        #[serde(default, skip_serializing_if = "is_default")]
        input: Option<Value>,
        /// A regular expression.
        #[serde(default, skip_serializing_if = "is_default")]
        output: Option<String>,
        /// With none, at least once.
        #[serde(default, skip_serializing_if = "is_default")]
        times: Option<usize>,
    },
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Checked {
    pub passed: Vec<String>,
    pub failed: Vec<String>,
}

fn compile(pattern: &str) -> Result<Regex> {
    // Either would never match, and so `notRegex` would always pass.
    let is_in_slashes = pattern
        .strip_prefix('/')
        .and_then(|rest| rest.rsplit_once('/'))
        .is_some_and(|(_, flags)| (1..=3).contains(&flags.len()) && flags.chars().all(|flag| "gimsu".contains(flag)));
    if pattern.contains('\u{8}') || is_in_slashes {
        let error = format!("`{}` would not be read as it was meant", text::head(pattern, 100).replace('\u{8}', "\\b"));
        return Err(ErrorKind::Usage
            .error(error)
            .hint("put it in single quotes, with no slashes around it and no flags"));
    }
    RegexBuilder::new(pattern).case_insensitive(true).build().map_err(|fault| {
        ErrorKind::Usage
            .error(format!("`{}` is not a regular expression that can be used", text::head(pattern, 100)))
            .detail(fault.to_string())
    })
}

fn is_of(call: &CallRecord, pattern: &str) -> bool {
    let (source, tool) = call.tool_id.as_deref().and_then(|id| id.rsplit_once("::")).unwrap_or(("", &call.name));
    names_tool(pattern, source, tool)
}

fn has_all(whole: &Value, part: &Value) -> bool {
    match (whole, part) {
        (Value::Object(whole), Value::Object(part)) => {
            part.iter().all(|(name, part)| whole.get(name).is_some_and(|whole| has_all(whole, part)))
        }
        (Value::Array(whole), Value::Array(part)) => {
            whole.len() == part.len() && whole.iter().zip(part).all(|(whole, part)| has_all(whole, part))
        }
        (Value::Number(whole), Value::Number(part)) if whole.is_f64() || part.is_f64() => {
            whole.as_f64() == part.as_f64()
        }
        _ => whole == part,
    }
}

impl Assertions {
    pub(super) fn is_empty(&self) -> bool {
        self.count() == 0 && self.schema.is_none()
    }

    fn count(&self) -> usize {
        self.regex.len() + self.not_regex.len() + self.calls.len() + self.not_calls.len()
    }

    /// An error means that an assertion is not valid.
    pub(super) fn check(&self, other_schema: Option<&Value>, answer: &str, calls: &[CallRecord]) -> Result<Checked> {
        if self.count() > MAX_ASSERTIONS {
            return Err(ErrorKind::Usage.error(format!("a scenario has at most {MAX_ASSERTIONS} assertions")));
        }
        let mut checked = Checked::default();
        let mut note =
            |holds: bool, claim: String| if holds { checked.passed.push(claim) } else { checked.failed.push(claim) };
        for (patterns, kind, should_match) in [(&self.regex, "regex", true), (&self.not_regex, "notRegex", false)] {
            for pattern in patterns {
                note(compile(pattern)?.is_match(answer) == should_match, format!("{kind}: {pattern}"));
            }
        }
        for schema in self.schema.iter().chain(other_schema) {
            let schema = InputSchema::compile(schema).map_err(|error| {
                ErrorKind::Usage.error(error.message.replace("the tool's input schema", "its schema"))
            })?;
            let valid = toolyard_model::json_in(answer).and_then(|value| {
                schema.check(&value, &|_| {}).map_err(|error| error.message.replace("invalid input: ", ""))
            });
            note(valid.is_ok(), valid.map_or_else(|fault| format!("schema: {fault}"), |()| "schema".into()));
        }
        let mut next = 0;
        for expected in &self.calls {
            let (tool, input, output, times) = match expected {
                ExpectedCall::Tool(tool) => (tool, None, None, None),
                ExpectedCall::Exactly { tool, input, output, times } => {
                    (tool, input.as_ref(), output.as_deref(), *times)
                }
            };
            check_pattern(tool)?;
            let pattern = output.map(compile).transpose()?;
            let fits = |call: &CallRecord| {
                let result = || call.result.as_str().map_or_else(|| call.result.to_string(), str::to_owned);
                !call.is_error
                    && is_of(call, tool)
                    && input.is_none_or(|input| has_all(&call.input, input))
                    && pattern.as_ref().is_none_or(|it| it.is_match(&result()))
            };
            let places: Vec<usize> = (0..calls.len()).filter(|place| fits(&calls[*place])).collect();
            let first = places.iter().find(|place| **place >= next);
            let details = [
                input.map(|input| format!(" with {input}")),
                output.map(|output| format!(" giving {output}")),
                times.map(|times| format!(", {times} times")),
                (next > 0).then(|| ", after the one before".into()),
            ];
            note(
                times.is_none_or(|times| times == places.len()) && (first.is_some() || times == Some(0)),
                format!("calls: {tool}{}", details.into_iter().flatten().collect::<String>()),
            );
            next = first.filter(|_| self.ordered).map_or(next, |place| place + 1);
        }
        self.not_calls.iter().try_for_each(|tool| check_pattern(tool))?;
        self.not_calls
            .iter()
            .for_each(|tool| note(!calls.iter().any(|call| is_of(call, tool)), format!("notCalls: {tool}")));
        Ok(checked)
    }
}
