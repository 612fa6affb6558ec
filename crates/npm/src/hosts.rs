//! The hosts that a package says, or seems, to talk to. They are only ever suggestions.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use toolyard_types::{ContentHash, HostRule};

use crate::Npm;

const MAX_FILE_BYTES: u64 = 8 * 1024 * 1024;
const MAX_FOUND: usize = 8;
/// Hosts that code mentions in comments and schemas, and does not call.
const NOT_SERVICES: &[&str] = &[
    "*.example.com",
    "example.com",
    "example.org",
    "github.com",
    "json-schema.org",
    "*.mozilla.org",
    "*.w3.org",
    "*.wikipedia.org",
];

#[derive(Default)]
pub struct MentionedHosts {
    /// Under `toolyard.hosts` in package.json: a list, or a list for each secret.
    pub declared: BTreeSet<HostRule>,
    /// In URLs in the package's own code, the most used first.
    pub in_code: Vec<HostRule>,
}

impl Npm {
    /// For that secret or, with none, for any.
    pub fn declared_hosts(&self, name: &str, version: &ContentHash, secret: Option<&str>) -> BTreeSet<HostRule> {
        let manifest =
            crate::check_name(name).and_then(|()| self.installed_manifest(name, version)).unwrap_or_default();
        let declared = &manifest["toolyard"]["hosts"];
        let by_secret =
            declared.as_object().into_iter().flatten().filter(|(name, _)| secret.is_none_or(|it| it == *name));
        let lists = by_secret.map(|(_, list)| list).chain([declared]).filter_map(|list| list.as_array());
        lists.flatten().filter_map(|host| host.as_str()?.parse().ok()).collect()
    }

    pub fn mentioned_hosts(&self, name: &str, version: &ContentHash, secret: &str) -> MentionedHosts {
        if self.installed_manifest(name, version).is_err() {
            return MentionedHosts::default();
        }
        let mut counts: BTreeMap<HostRule, usize> = BTreeMap::new();
        let folder = self.cache.package(version).join("node_modules").join(name).canonicalize().unwrap_or_default();
        let mut walk = ignore::WalkBuilder::new(folder);
        walk.standard_filters(false)
            .max_filesize(Some(MAX_FILE_BYTES))
            .filter_entry(|entry| entry.file_name() != "node_modules");
        for file in walk.build().flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file())) {
            let name = file.file_name().to_string_lossy();
            if [".js", ".cjs", ".mjs", ".ts", ".mts"].iter().any(|end| name.ends_with(end)) && !name.contains(".d.") {
                hosts_in(&fs::read_to_string(file.path()).unwrap_or_default())
                    .for_each(|host| *counts.entry(host).or_default() += 1);
            }
        }
        let not_services: Vec<HostRule> = NOT_SERVICES.iter().filter_map(|rule| rule.parse().ok()).collect();
        counts.retain(|found, _| !not_services.iter().any(|rule| rule.covers_host(&found.host)));
        let mut in_code: Vec<HostRule> = counts.keys().cloned().collect();
        in_code.sort_by_key(|rule| (!rule.to_string().starts_with("api."), usize::MAX - counts[rule]));
        in_code.truncate(MAX_FOUND);
        MentionedHosts { declared: self.declared_hosts(name, version, Some(secret)), in_code }
    }
}

/// Only URLs that start a string: one inside a sentence is a link for people.
fn hosts_in(code: &str) -> impl Iterator<Item = HostRule> {
    let starts = ["https://", "wss://"].into_iter().flat_map(|scheme| code.match_indices(scheme));
    starts.filter(|(at, _)| code[..*at].ends_with(['"', '\'', '`'])).filter_map(|(at, scheme)| {
        let rest = &code[at + scheme.len()..];
        rest[..rest.find(|character: char| !character.is_ascii_alphanumeric() && !"-.:".contains(character))?]
            .parse()
            .ok()
    })
}
