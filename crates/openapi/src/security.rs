//! Gives each of a document's security schemes the name of a secret.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::EnvNeed;

use crate::document::plain;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Credential {
    pub secret: String,
    /// `header`, `query` or `cookie`, with `name`; or `bearer` or `basic`.
    pub place: String,
    pub name: String,
}

/// By the scheme's name.
pub(crate) struct Security(BTreeMap<String, Credential>);

impl Security {
    pub fn new(document: &Value, source: &str) -> Self {
        let credential = |(key, scheme): (&String, &Value)| {
            let scheme = crate::schemas::target_of(document, scheme);
            let place = match (
                scheme["type"].as_str()?.to_lowercase().as_str(),
                plain(&scheme["scheme"]).to_lowercase().as_str(),
            ) {
                ("apikey", _) => plain(&scheme["in"]).to_lowercase(),
                ("http", "basic") => "basic".into(),
                ("http", "bearer") | ("oauth2" | "openidconnect", _) => "bearer".into(),
                _ => return None,
            };
            let secret = toolyard_types::text::variable_name(&format!("{source}_{key}"));
            Some((key.clone(), Credential { secret, place, name: plain(&scheme["name"]) }))
        };
        Self(
            document["components"]["securitySchemes"]
                .as_object()
                .into_iter()
                .flatten()
                .filter_map(credential)
                .collect(),
        )
    }

    pub fn unknown_in<'a>(&'a self, document: &'a Value) -> impl Iterator<Item = &'a String> {
        let names = document["components"]["securitySchemes"].as_object().into_iter().flat_map(|all| all.keys());
        names.filter(|name| !self.0.contains_key(*name))
    }

    /// Leaves out the choices that use a scheme that cannot be sent.
    pub fn of(&self, requirements: &Value) -> Vec<Vec<Credential>> {
        let choices = requirements.as_array().into_iter().flatten().filter_map(Value::as_object);
        choices.filter_map(|schemes| schemes.keys().map(|name| self.0.get(name).cloned()).collect()).collect()
    }

    pub fn fills(&self, place: &str, name: &str) -> bool {
        self.0.values().any(|credential| credential.place == place && credential.name.eq_ignore_ascii_case(name))
    }

    pub fn needs(&self, choices: &[Vec<Credential>]) -> Vec<EnvNeed> {
        let mut needs: Vec<EnvNeed> = Vec::new();
        for credential @ Credential { secret, place, name } in choices.iter().flatten() {
            let description = match place.as_str() {
                "bearer" => "A bearer token".into(),
                "basic" => "A user and password, as user:password".into(),
                _ => format!("The key for the {place} {name}"),
            };
            let required = choices.iter().all(|choice| choice.contains(credential));
            if needs.iter().all(|need| need.name != *secret) {
                needs.push(EnvNeed { name: secret.clone(), description, required, default: None });
            }
        }
        needs
    }

    pub fn query_keys(&self) -> BTreeMap<String, String> {
        self.0.values().filter(|it| it.place == "query").map(|it| (it.secret.clone(), it.name.clone())).collect()
    }
}
