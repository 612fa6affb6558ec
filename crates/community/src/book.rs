//! One collection, with what its curators have decided about all of it.

use serde::{Deserialize, Serialize};
use toolyard_store::OWNER_ID;

use crate::{Audience, Body, text_of};

#[derive(Clone)]
pub struct Book {
    /// Tells it from an earlier book that had its code.
    pub id: String,
    pub code: String,
    /// The number of its last change.
    pub revision: i64,
    pub settings: Settings,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// What its files say of it, such as its name, licence and attribution.
    pub meta: Body,
    pub audience: Audience,
    pub allows_model: bool,
    /// The id of the team whose members are its community, and whose admins are its curators.
    pub team: Option<String>,
    /// The names of the files that have been imported.
    #[serde(default)]
    pub files: std::collections::BTreeSet<String>,
}

impl Settings {
    /// Takes what a form or a command gave. A detail that is empty is taken out, and one that reads as it did is kept.
    pub fn choose(&mut self, audience: Option<Audience>, allows_model: Option<bool>, details: &Body) {
        (self.audience, self.allows_model) =
            (audience.unwrap_or(self.audience), allows_model.unwrap_or(self.allows_model));
        for (name, value) in details {
            match text_of(Some(value)) {
                text if text == text_of(self.meta.get(name)) => {}
                text if text.is_empty() => _ = self.meta.shift_remove(name),
                _ => _ = self.meta.insert(name.clone(), value.clone()),
            }
        }
    }
}

impl Book {
    pub fn keeper(&self) -> &str {
        self.settings.team.as_deref().unwrap_or(OWNER_ID)
    }

    pub fn meta(&self, field: &str) -> String {
        text_of(self.settings.meta.get(field))
    }

    pub fn name(&self) -> String {
        Some(self.meta("name")).filter(|name| !name.is_empty()).unwrap_or_else(|| self.code.clone())
    }

    /// Its attribution and licence, to go wherever its records do.
    pub fn credit(&self) -> String {
        let parts = ["attribution", "license", "license_url"].map(|field| self.meta(field));
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")
    }
}
