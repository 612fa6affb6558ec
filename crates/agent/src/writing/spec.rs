//! What a tool is to do, and the package that is made around a model's code for it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_egress::is_public_host;
use toolyard_registry::grants::GrantChange;
use toolyard_schema::InputSchema;
use toolyard_types::{Error, ErrorKind, HostRule, Result, text};

pub(super) const CODE: &str = "tool.js";
pub(super) const TESTS: &str = "tool.test.js";
const MAX_BYTES: usize = 12_000;
const MAX_NAME_BYTES: usize = 40;
const MAX_DESCRIPTION_BYTES: usize = 500;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Spec {
    pub name: String,
    pub description: String,
    pub use_case: String,
    pub input_schema: Value,
    pub output_schema: Value,
    pub examples: Vec<Example>,
    #[serde(default)]
    pub hosts: Vec<HostRule>,
    #[serde(default)]
    pub secrets: Vec<SecretNeed>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Example {
    pub input: Value,
    pub output: Value,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SecretNeed {
    pub name: String,
    pub hosts: Vec<HostRule>,
}

/// What the model writes.
#[derive(Serialize, Deserialize, JsonSchema)]
pub(super) struct Written {
    pub code: String,
    pub tests: String,
    #[serde(default)]
    pub dependencies: BTreeMap<String, String>,
}

impl Spec {
    /// Also puts its name in one spelling.
    pub(super) fn check(&mut self) -> Result<()> {
        let invalid = |cause: &str| Err(ErrorKind::InvalidInput.error(format!("invalid input: {cause}")));
        let words = text::variable_name(self.name.rsplit("::").next().unwrap_or_default()).to_lowercase();
        let capital = |word: &str| word[..1].to_uppercase() + &word[1..];
        let mut words = words.split('_').filter(|word| !word.is_empty());
        self.name = words.next().into_iter().map(str::to_owned).chain(words.map(capital)).collect();
        if !self.name.starts_with(|first: char| first.is_ascii_alphabetic()) || self.name.len() > MAX_NAME_BYTES {
            return invalid(&format!("a name has up to {MAX_NAME_BYTES} Latin letters and digits, such as wordCount"));
        }
        if json!(self).to_string().len() > MAX_BYTES || self.description.len() > MAX_DESCRIPTION_BYTES {
            return invalid(&format!(
                "a person must read it, so it has at most {MAX_BYTES} bytes, and {MAX_DESCRIPTION_BYTES} of description"
            ));
        }
        if self.description.trim().is_empty() || self.examples.is_empty() || self.input_schema["type"] != "object" {
            return invalid("it needs a description, an example, and an input schema of the type object");
        }
        if self.secrets.iter().any(|secret| !text::is_variable_name(&secret.name) || secret.hosts.is_empty()) {
            return invalid("each secret has a variable's name, and the hosts that it is for");
        }
        let input = InputSchema::compile(&self.input_schema)?;
        let fits =
            |example: &Example| input.check(&example.input, &|_| {}).and_then(|()| self.check_output(&example.output));
        self.examples
            .iter()
            .try_for_each(fits)
            .map_err(|error| Error { message: format!("an example does not fit its schema: {error}"), ..error })
    }

    pub(super) fn check_output(&self, output: &Value) -> Result<()> {
        InputSchema::compile(&self.output_schema)?.check(output, &|_| {})
    }

    pub fn source_name(&self) -> String {
        format!("written-{}", text::variable_name(&self.name).to_lowercase().replace('_', "-"))
    }

    /// Any tool that holds no secret reaches the public web, so those hosts need no grant.
    pub(super) fn grants(&self) -> Vec<GrantChange> {
        let of_secret = |secret: &SecretNeed| GrantChange {
            secrets: vec![secret.name.clone()],
            hosts: secret.hosts.clone(),
            ..GrantChange::default()
        };
        let is_open = |rule: &&HostRule| self.secrets.is_empty() && is_public_host(&rule.host) && rule.port.is_none();
        let is_granted = |rule: &&HostRule| self.secrets.iter().any(|secret| secret.hosts.contains(rule));
        let hosts: Vec<HostRule> =
            self.hosts.iter().filter(|rule| !is_open(rule) && !is_granted(rule)).cloned().collect();
        self.secrets
            .iter()
            .map(of_secret)
            .chain([GrantChange { hosts, ..GrantChange::default() }])
            .filter(|change| !change.is_empty())
            .collect()
    }

    /// The tool's name, description and schemas come from here, so the model cannot change what was approved.
    pub(super) fn package(&self, version: &str, written: &Written) -> BTreeMap<String, String> {
        let env = self
            .secrets
            .iter()
            .map(|secret| json!({"name": secret.name, "description": "A key that it was approved to use"}));
        let manifest = json!({
            "name": self.source_name(),
            "version": version,
            "description": self.description,
            "type": "module",
            "main": "index.js",
            "dependencies": written.dependencies,
            "tpmjs": {"env": env.collect::<Value>(), "tools": [{"name": self.name, "healthCheck": {"testParams": self.examples[0].input}}]},
            "toolyard": {"hosts": self.hosts},
        });
        let definition = json!({"description": self.description, "inputSchema": self.input_schema, "outputSchema": self.output_schema});
        let index = format!(
            "import {{ execute }} from \"./{CODE}\";\n\nconst definition = {definition:#};\n\nconst tool = {{ ...definition, execute }};\nexport {{ tool as {} }};\n",
            self.name
        );
        let files = [
            ("package.json", format!("{manifest:#}")),
            ("index.js", index),
            (CODE, written.code.clone()),
            (TESTS, written.tests.clone()),
        ];
        files.into_iter().map(|(name, text)| (name.into(), format!("{}\n", text.trim_end()))).collect()
    }
}
