//! Scenarios: a prompt, and what must be true of the run that it leads to.

mod assertions;
mod drafting;
mod file;
mod junit;
mod running;
mod stored;
mod tape;

pub use assertions::{Assertions, Checked, ExpectedCall};
pub use file::{MAX_FILE_BYTES, read, write};
pub use junit::junit;
pub use running::{Attempt, Judgement, Mode, Recording, Report, Status};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
pub use stored::{ScenarioRecord, ScenarioRun};
pub(crate) use tape::Tape;
use toolyard_types::{ErrorKind, Result, text};

const MAX_RUNS: u32 = 50;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Scenario {
    #[serde(skip_serializing_if = "is_default")]
    pub name: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub description: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tags: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<String>,
    #[serde(alias = "collection", skip_serializing_if = "is_default")]
    pub collection_id: Option<String>,
    /// Tool ids, or sources for all of their tools.
    #[serde(skip_serializing_if = "is_default")]
    pub tools: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub search: Option<bool>,
    /// Patterns of tools that need no approval. They are the caller's word, so a file has none.
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
    #[serde(alias = "system", skip_serializing_if = "is_default")]
    pub system_prompt: Option<String>,
    /// What was said before the prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub history: Vec<Exchange>,
    pub prompt: String,
    #[serde(skip_serializing_if = "is_default")]
    pub assertions: Assertions,
    /// The same as `assertions.schema`.
    #[serde(skip_serializing_if = "is_default")]
    pub expected_schema: Option<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub evaluator: Option<Evaluator>,
    /// Whether a model judges it. With none: if it is stored, has an evaluator or asserts nothing.
    #[serde(skip_serializing_if = "is_default")]
    pub judge: Option<bool>,
    /// How many times it runs. The majority decides.
    #[serde(skip_serializing_if = "is_default")]
    pub runs: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Exchange {
    pub user: String,
    pub assistant: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evaluator {
    /// What the judge is to look for.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub model: Option<String>,
}

impl Scenario {
    pub fn title(&self) -> String {
        self.name.clone().unwrap_or_else(|| text::head(self.prompt.trim().lines().next().unwrap_or_default(), 60))
    }

    fn asserts_nothing(&self) -> bool {
        self.assertions.is_empty() && self.expected_schema.is_none()
    }

    fn is_judged(&self) -> bool {
        self.judge.unwrap_or(self.evaluator.is_some() || self.asserts_nothing())
    }

    fn check(&self) -> Result<()> {
        let fault = match self.runs {
            _ if self.prompt.trim().is_empty() => "a scenario needs a `prompt`".into(),
            _ if !self.is_judged() && self.asserts_nothing() => {
                "with no judge and no assertions, a scenario could not fail".into()
            }
            Some(runs) if !(1..=MAX_RUNS).contains(&runs) => format!("`runs` is from 1 to {MAX_RUNS}"),
            _ => return self.assertions.check(self.expected_schema.as_ref(), "", &[]).map(drop),
        };
        Err(ErrorKind::Usage.error(fault))
    }
}
