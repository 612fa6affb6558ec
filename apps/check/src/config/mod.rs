//! A project's rules, in one form whichever dialect or store they came from.

mod dialects;
mod document;
pub(crate) mod store;

pub(crate) use document::Document;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub(crate) const DOMAIN: &str = "domain";

#[derive(Default)]
pub(crate) struct Config {
    pub name: Option<String>,
    pub philosophy: Vec<String>,
    pub domain: Domain,
    /// Those that hold for every block.
    pub rules: Vec<Rule>,
    pub validators: Option<Vec<Validator>>,
    pub ai: Option<Ai>,
    pub cache: Option<CacheSettings>,
    pub blocks: IndexMap<String, Block>,
}

#[derive(Default, Serialize)]
pub(crate) struct Domain {
    pub entities: IndexMap<String, Entity>,
    pub semantics: IndexMap<String, Semantic>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Entity {
    pub fields: Vec<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Semantic {
    pub description: String,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Rule {
    pub id: String,
    pub description: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Validator {
    #[serde(alias = "id")]
    pub name: String,
    /// A built-in's name, or the path of a JavaScript module.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    /// The command runs once, for all blocks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub once: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tool: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config: Option<Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ai {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub provider: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(default)]
    pub on_failure: OnFailure,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum OnFailure {
    #[default]
    Error,
    Warn,
    Skip,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct CacheSettings {
    pub path: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Block {
    pub description: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inputs: Vec<Port>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub outputs: Vec<Port>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exclude: Vec<Pattern>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip_validators: Vec<String>,
    /// By the validator's name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub validators: IndexMap<String, OwnRules>,
    /// The first dialects' own rules, until they are moved to `validators`.
    #[serde(skip_serializing)]
    domain_rules: Option<Vec<Rule>>,
    /// Such as `test_data`. The model sees it all.
    #[serde(flatten)]
    pub rest: Map<String, Value>,
}

/// An input or an output.
#[derive(Serialize, Deserialize)]
pub(crate) struct Port {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(default, alias = "measures", skip_serializing_if = "Vec::is_empty")]
    pub semantics: Vec<String>,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct OwnRules {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
    /// They stand in place of the shared ones.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replace: bool,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Pattern(pub globset::Glob);

#[derive(Deserialize)]
pub(crate) struct Source {
    #[serde(flatten)]
    pub place: Place,
    #[serde(default)]
    pub sync: Direction,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub(crate) enum Place {
    File { path: String },
    Database { url: String },
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Direction {
    #[default]
    Pull,
    Push,
    Sync,
}

impl TryFrom<String> for Pattern {
    type Error = globset::Error;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        globset::Glob::new(text.trim_start_matches("./").trim_end_matches('/')).map(Self)
    }
}

impl From<Pattern> for String {
    fn from(pattern: Pattern) -> Self {
        pattern.0.glob().into()
    }
}

/// A later rule takes the place of an earlier one of its id.
pub(crate) fn merged<'a>(rules: impl IntoIterator<Item = &'a Rule>) -> Vec<Rule> {
    let by_id: IndexMap<&str, &Rule> = rules.into_iter().map(|rule| (rule.id.as_str(), rule)).collect();
    by_id.into_values().cloned().collect()
}

impl Block {
    pub fn path(&self, name: &str) -> String {
        self.path.as_ref().map_or_else(|| format!("blocks/{name}"), |path| path.replace('\\', "/"))
    }

    pub fn rules(&self, validator: &str, shared: &[Rule]) -> Vec<Rule> {
        match self.validators.get(validator).or(self.validators.get(DOMAIN)) {
            Some(own) => merged(shared.iter().filter(|_| !own.replace).chain(&own.rules)),
            None => shared.to_vec(),
        }
    }
}

impl Config {
    pub fn overlay(&mut self, later: Self) {
        let earlier = std::mem::take(&mut self.philosophy);
        self.philosophy =
            indexmap::IndexSet::<_>::from_iter(earlier.into_iter().chain(later.philosophy)).into_iter().collect();
        self.domain.entities.extend(later.domain.entities);
        self.domain.semantics.extend(later.domain.semantics);
        self.rules = merged(self.rules.iter().chain(&later.rules));
        self.blocks.extend(later.blocks);
        self.name = later.name.or(self.name.take());
        self.validators = later.validators.or(self.validators.take());
        self.ai = later.ai.or(self.ai.take());
        self.cache = later.cache.or(self.cache.take());
    }

    /// For a store, which others have pushed to as well: their rules, philosophy and validators stay beside these.
    pub fn keep_settings_of(&mut self, stored: Self) {
        let (mut validators, has_any) =
            (stored.validators.clone().unwrap_or_default(), stored.validators.is_some() || self.validators.is_some());
        for own in self.validators.take().into_iter().flatten() {
            validators.retain(|old| old.name != own.name);
            validators.push(own);
        }
        let mut whole = Self { philosophy: stored.philosophy, rules: stored.rules, ..Self::default() };
        whole.overlay(std::mem::take(self));
        // A store has no other place for shared rules.
        if !whole.rules.is_empty() && !validators.iter().any(crate::plan::is_domain) {
            validators.push(Validator { name: DOMAIN.into(), ..Validator::default() });
        }
        *self = Self { validators: has_any.then_some(validators), ..whole };
    }

    pub fn validators(&self) -> Vec<Validator> {
        self.validators.clone().unwrap_or_else(|| vec![Validator { name: DOMAIN.into(), ..Validator::default() }])
    }

    /// As a v2 file would say it.
    pub fn to_value(&self) -> Value {
        let mut validators = self.validators();
        let reviews = |validator: &&mut Validator| crate::plan::is_domain(validator);
        if let Some(domain) = validators.iter_mut().find(reviews).filter(|_| !self.rules.is_empty()) {
            let config = domain.config.get_or_insert(json!({}));
            let own: Vec<Rule> = Vec::deserialize(&config["rules"]).unwrap_or_default();
            config["rules"] = json!(merged(self.rules.iter().chain(&own)));
        }
        let spelt = |validator: &Validator| match json!(validator) {
            Value::Object(fields) if fields.len() == 1 => json!(validator.name),
            whole => whole,
        };
        let has_validators = self.validators.is_some() || !self.rules.is_empty();
        let mut file = json!({
            "$schema": "blocks/v2",
            "name": self.name,
            "ai": self.ai,
            "cache": self.cache,
            "philosophy": self.philosophy,
            "domain": self.domain,
            "validators": has_validators.then(|| validators.iter().map(spelt).collect::<Value>()),
            "blocks": self.blocks,
        });
        file.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        file
    }
}
