//! What a key may be used for.

use std::fmt::{self, Display};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

/// The aliases are TPMJS's names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[serde(alias = "collection:read")]
    Search,
    #[serde(alias = "mcp:execute", alias = "agent:chat")]
    Run,
    Collections,
    #[serde(alias = "usage:read")]
    Usage,
    Install,
    Publish,
    Secrets,
    Grants,
    Approve,
    Keys,
    Teams,
    Admin,
}

impl Scope {
    pub const DEFAULT: [Self; 3] = [Self::Search, Self::Run, Self::Collections];
    #[rustfmt::skip]
    pub const ALL: [Self; 12] = [
        Self::Search, Self::Run, Self::Collections, Self::Usage, Self::Install, Self::Publish, Self::Secrets,
        Self::Grants, Self::Approve, Self::Keys, Self::Teams, Self::Admin,
    ];
}

impl Display for Scope {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

impl FromStr for Scope {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        serde_json::from_value(typed.trim().to_lowercase().into()).map_err(|_| {
            let known = Self::ALL.map(|scope| scope.to_string()).join(", ");
            ErrorKind::Usage.error(format!("`{typed}` is not a scope")).hint(format!("the scopes are {known}"))
        })
    }
}
