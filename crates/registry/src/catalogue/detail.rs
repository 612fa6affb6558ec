//! All that is known of one source or tool, for a person who is deciding whether to use it.

use std::collections::BTreeSet;

use toolyard_store::{UsageOf, Verdict, Window};
use toolyard_types::{ErrorKind, Grants, HostRule, Result, Silent, SourceRef, text};

use super::starters::STARTERS;
use super::{Listing, VersionSummary};
use crate::grants::well_known_host;
use crate::records::{Usage, by_day};
use crate::{Caller, Registry};

const CHECKS: u32 = 30;
const DAYS: u16 = 30;

pub struct Detail {
    /// With only that tool, if one was asked for.
    pub listing: Listing,
    pub tool_count: usize,
    /// The caller may share or remove it.
    pub is_managed: bool,
    pub readme: Option<String>,
    pub versions: Vec<VersionSummary>,
    /// Those that the package names, or that its keys are known to be for.
    pub hosts: BTreeSet<HostRule>,
    /// The caller's.
    pub grants: Grants,
    /// This and the next are for a tool. Newest first.
    pub checks: Vec<Verdict>,
    /// Everyone's calls on each of the last 30 days, oldest first.
    pub days: Vec<Usage>,
}

impl Registry {
    /// It installs nothing. One of the starter catalogue has only what that says of it.
    pub async fn detail(&self, caller: &Caller, source: &str, tool: Option<&str>) -> Result<Detail> {
        let wanted @ SourceRef::Named { .. } = source.parse()? else {
            return Err(ErrorKind::NotFound.error("only a source that has been added has a page"));
        };
        let Some(found) = self.find(caller, &wanted, None, &Silent).await? else {
            return of_starter(source, tool)
                .ok_or_else(|| ErrorKind::NotFound.error(format!("{} is not installed", text::head(source, 200))));
        };
        let (tool, mut listing) = (tool.map(|tool| found.tool(tool)).transpose()?, found.listing());
        let tool_count = listing.tools.len();
        listing.tools.retain(|entry| tool.is_none_or(|tool| tool.name == entry.tool.name));
        let (package, version) = found.npm_package();
        let mut hosts = self.npm.declared_hosts(package, version, None);
        hosts.extend(found.version.launch.as_ref().and_then(|launch| launch.remote()?.host()));
        hosts.extend(
            listing.tools.iter().flat_map(|entry| &entry.tool.env).filter_map(|need| well_known_host(&need.name)),
        );
        let (mut checks, mut days) = Default::default();
        if let Some(tool) = tool {
            checks = self.store.verdicts(&tool.stored.id, Window::first(CHECKS)).await?;
            self.recorder.flush().await?;
            days = by_day(&self.store, UsageOf::Tool(&found.source.id, &tool.name), DAYS).await?;
        }
        let (readme, versions) = (self.npm.readme(package, version), self.versions(caller, &wanted).await?);
        let is_managed = !crate::built_in::is_app(&found.source)
            && self.check_manages(caller, &found.source.identity.owner, source).await.is_ok();
        Ok(Detail {
            is_managed,
            listing,
            tool_count,
            readme,
            versions,
            hosts,
            grants: found.access.grants.clone(),
            checks,
            days,
        })
    }
}

fn of_starter(name: &str, tool: Option<&str>) -> Option<Detail> {
    let starter = STARTERS.get(name)?;
    let mut hits = starter.hits(name);
    let tool_count = hits.len();
    hits.retain(|hit| tool.is_none_or(|tool| tool == hit.entry.tool.name));
    let (package, tools) = (hits.first()?.package.clone(), hits.into_iter().map(|hit| hit.entry).collect());
    let (listing, hosts) = (
        Listing { package, tools, warnings: Vec::new(), holds_grants: false },
        starter.keys.values().flatten().cloned().collect(),
    );
    let (is_managed, readme, versions, grants, checks, days) = Default::default();
    Some(Detail { is_managed, listing, tool_count, readme, versions, hosts, grants, checks, days })
}
