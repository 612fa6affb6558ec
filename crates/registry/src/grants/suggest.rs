//! Which hosts a secret might be for. A person decides.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_egress::is_public_host;
use toolyard_types::{HostRule, Progress, Result, SourceRef};

use crate::{Caller, Registry};

/// From the most trustworthy down. The last two are a package's own word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    WellKnown,
    Declared,
    InCode,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    pub host: HostRule,
    pub evidence: Evidence,
}

pub fn well_known_host(secret: &str) -> Option<HostRule> {
    let mut table = include_str!("well-known-keys.txt").lines().filter_map(|line| line.split_once(' '));
    table.find(|(name, _)| *name == secret)?.1.parse().ok()
}

impl Registry {
    /// The best evidence first. A package's word is never a reason to suggest a private address.
    pub async fn suggest_hosts(
        &self,
        caller: &Caller,
        source: &SourceRef,
        collection: Option<&str>,
        secret: &str,
        progress: &dyn Progress,
    ) -> Result<Vec<Suggestion>> {
        let resolved = self.resolve(caller, source, collection, progress).await?;
        let (package, version) = resolved.npm_package();
        let mut mentioned = self.npm.mentioned_hosts(package, version, secret);
        mentioned.declared.extend(resolved.version.launch.as_ref().and_then(|launch| launch.remote()?.host()));
        let mut suggestions: Vec<Suggestion> = Vec::new();
        for (evidence, hosts) in [
            (Evidence::WellKnown, Vec::from_iter(well_known_host(secret))),
            (Evidence::Declared, Vec::from_iter(mentioned.declared)),
            (Evidence::InCode, mentioned.in_code),
        ] {
            for host in hosts {
                if is_public_host(&host.host) && suggestions.iter().all(|known| known.host != host) {
                    suggestions.push(Suggestion { host, evidence });
                }
            }
        }
        Ok(suggestions)
    }
}
