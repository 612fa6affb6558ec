//! Searches and lists the tools that one caller can see.

use std::collections::BTreeMap;

use toolyard_search::{Filter, Query};
use toolyard_store::{Permission, StoredSource, Window};
use toolyard_types::{Context, ErrorKind, Health, Result, Silent, SourceRef, compiled_once};

use super::Hit;
use super::starters::STARTERS;
use crate::caller::Viewer;
use crate::{Caller, Registry};

const MAX_QUERY_BYTES: usize = 16 * 1024;
/// Ranking keeps all hits up to the end of the page.
const MAX_DEPTH: u32 = 1_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Order {
    /// By successful calls in the last week.
    Trending,
    /// By calls in the last 30 days.
    MostUsed,
    /// By median time in the last 30 days.
    Fastest,
}

#[derive(Clone, Copy)]
pub enum Facet {
    Category,
    Health,
}

#[derive(Default)]
pub struct ToolQuery {
    /// With none, tools are listed by quality.
    pub text: Option<String>,
    pub category: Option<String>,
    pub tags: Vec<String>,
    /// Any of these, as a caller with no grants would see it.
    pub health: Vec<Health>,
    pub collection: Option<String>,
    /// Neither the starter catalogue nor the apps.
    pub only_installed: bool,
    /// Tool ids.
    pub excluding: Vec<String>,
    pub without_tag: Option<String>,
    /// Each a source's id and a tool's name.
    pub among: Option<Vec<(String, String)>>,
    /// Only the public tools of the user or team of this id.
    pub publisher: Option<String>,
    /// Tools that have been used come first, in this order.
    pub order: Option<Order>,
    /// Count all of the hits by this.
    pub facet: Option<Facet>,
}

pub struct Found {
    pub total: usize,
    pub hits: Vec<Hit>,
    pub facets: BTreeMap<String, usize>,
    /// Why some or all of the ranking went by keywords alone, if it did.
    pub shortfall: Option<String>,
}

impl Registry {
    #[compiled_once]
    pub async fn search(&self, caller: &Caller, asked: ToolQuery, window: Window) -> Result<Found> {
        if asked.text.as_ref().is_some_and(|text| text.len() > MAX_QUERY_BYTES) {
            return Err(
                ErrorKind::TooLarge.error(format!("the query passed the limit of {} KiB", MAX_QUERY_BYTES / 1024))
            );
        }
        let (viewer, collection) =
            (self.viewer(caller).await?, self.collection_within_limit(caller, asked.collection.as_deref()).await?);
        let query = Query {
            blend: None,
            filters: self.filters(caller, &viewer, &asked, collection).await?,
            text: asked.text.clone().filter(|text| !text.trim().is_empty()),
            first: match asked.order {
                Some(order) => Box::pin(self.popularity()).await?.ranked(order),
                None => Default::default(),
            },
            facet: asked.facet.map(|facet| ["category:", "health:"][facet as usize]),
            offset: window.offset.min(MAX_DEPTH) as usize,
            limit: window.limit as usize,
        };
        let (index, is_behind) = self.index().await?;
        let found = match index.search(&query).await {
            Ok(found) => found,
            Err(_) => {
                self.finder.discard()?;
                self.index().await?.0.search(&query).await?
            }
        };
        let mut hits = Vec::new();
        for payload in &found.hits {
            let Hit { package, entry } = serde_json::from_slice(payload).cannot("read the search index")?;
            // It may have been made private, or removed, since it was indexed.
            if is_behind && package.is_installed() && collection.is_none() {
                let sources = self.store.sources_with_ids(std::slice::from_ref(&package.source_id)).await?;
                if !sources.iter().any(|source| viewer.sees(source)) {
                    continue;
                }
            }
            let granted = viewer.granted.get(&package.source_id);
            let is_as_indexed =
                granted.is_none_or(|(version, _)| package.hash.as_ref().is_some_and(|hash| hash.as_str() == version));
            if !package.is_installed() {
                hits.push(Hit { package, entry });
            } else if is_as_indexed && collection.is_none() {
                hits.push(Hit {
                    entry: entry.given(|name| granted.is_some_and(|(_, provided)| provided.contains(name))),
                    package,
                });
            } else if let Ok(pinned) =
                self.look_up(caller, &SourceRef::Named { name: package.name, version: None }, collection, &Silent).await
            {
                // The index has the accepted version, and this caller's calls go to another.
                let listing = pinned.listing();
                hits.extend(
                    listing
                        .tools
                        .into_iter()
                        .find(|found| found.tool.name == entry.tool.name)
                        .map(|entry| Hit { package: listing.package, entry }),
                );
            }
        }
        hits.retain(|hit| viewer.rules.permission(&hit.package.name, &hit.entry.tool.name) != Permission::Deny);
        Ok(Found { total: found.total, hits, facets: found.facets, shortfall: found.shortfall })
    }

    async fn filters(
        &self,
        caller: &Caller,
        viewer: &Viewer,
        asked: &ToolQuery,
        collection: Option<&str>,
    ) -> Result<Vec<Filter>> {
        let tools = |tools: Vec<(String, String)>| {
            Filter::AnyOf(tools.iter().map(|(source, tool)| format!("tool:{source}::{tool}")).collect())
        };
        let mut hidden: Vec<String> = asked.excluding.iter().map(|id| format!("id:{id}")).collect();
        hidden.extend(["starter", "app"].into_iter().filter(|_| asked.only_installed).map(String::from));
        hidden.extend(asked.without_tag.iter().map(|tag| format!("tag:{tag}")));
        let mut filters = vec![match collection {
            Some(collection) => {
                let pins = self.usable_pins(caller, &self.visible_collection(caller, collection).await?).await?;
                tools(pins.into_iter().map(|(pin, _)| (pin.source_id, pin.tool)).collect())
            }
            None => {
                hidden.extend(self.shadowed(viewer).await?.iter().map(|source| format!("source:{source}")));
                Filter::AnyOf(
                    viewer.owners.iter().map(|owner| format!("owner:{owner}")).chain(["public".into()]).collect(),
                )
            }
        }];
        let required = (asked.category.iter().map(|category| format!("category:{}", category.to_lowercase())))
            .chain(asked.tags.iter().map(|tag| format!("tag:{}", tag.to_lowercase())))
            .chain(asked.publisher.iter().flat_map(|id| [format!("owner:{id}"), "public".into()]))
            .chain(caller.terms.source.iter().map(|name| format!("name:{name}")));
        filters.extend(required.map(|label| Filter::AnyOf(vec![label])));
        filters.extend(
            (!asked.health.is_empty()).then(|| {
                Filter::AnyOf(asked.health.iter().map(|health| format!("health:{}", health.as_str())).collect())
            }),
        );
        filters.extend(asked.among.clone().map(tools));
        filters.extend((!hidden.is_empty()).then_some(Filter::NoneOf(hidden)));
        Ok(filters)
    }

    /// The ids of sources, and the names of starters, whose name means another source to this viewer.
    pub(super) async fn shadowed<'a>(&self, viewer: &'a Viewer) -> Result<&'a Vec<String>> {
        let find = || async {
            let contested = self.store.contested_names(&viewer.owners).await?;
            let names: Vec<&str> = contested.iter().chain(STARTERS.keys()).map(String::as_str).collect();
            let mut by_name = BTreeMap::<String, Vec<StoredSource>>::new();
            for source in self.store.visible_sources(&viewer.owners, Some(&names)).await? {
                by_name.entry(source.identity.name.clone()).or_default().push(source);
            }
            let losers = by_name.into_iter().flat_map(|(name, mut sources)| {
                sources.sort_by_key(|source| viewer.precedence(source));
                sources.into_iter().skip(1).map(|source| source.id).chain(STARTERS.contains_key(&name).then_some(name))
            });
            Ok(losers.collect())
        };
        viewer.shadowed.get_or_try_init(|| Box::pin(find())).await
    }
}
