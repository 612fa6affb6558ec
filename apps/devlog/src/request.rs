//! From the places that were named to their digest.

use std::collections::BTreeSet;

use futures_util::{StreamExt, TryStreamExt, stream};
use toolyard_app::off_the_runtime;
use toolyard_git::{Need, Opener, Origin, Span};
use toolyard_types::{Progress, Result};

use crate::digest::{Activity, Digest};
use crate::entry::Entry;
use crate::period::Period;
use crate::settings::Settings;

const AT_ONCE: usize = 4;

pub(crate) struct Request {
    pub places: Vec<String>,
    pub period: Period,
    pub authors: Vec<String>,
    pub secret: Option<String>,
    pub has_all_branches: bool,
    pub has_lines: bool,
    /// Nothing says that a repository which only lies in a named folder is public, so it is then left out.
    pub is_for_publishing: bool,
}

impl Request {
    pub fn of(settings: &Settings, period: Period) -> Self {
        let (places, authors, secret) =
            (settings.repositories.clone(), settings.authors.clone(), settings.secret.clone());
        Self { places, period, authors, secret, has_all_branches: false, has_lines: true, is_for_publishing: false }
    }

    pub async fn digest(&self, opener: &Opener<'_>, progress: &dyn Progress) -> Result<Digest> {
        let (mut named, mut tops): (Vec<(String, Origin)>, _) = (Vec::new(), BTreeSet::new());
        for found in opener.find(&self.places, self.secret.as_deref()).await? {
            // Any folder of a repository stands for all of it.
            let origin = match found.origin {
                Origin::Folder(_) => {
                    Origin::Folder(opener.open(&found.origin, Need::History, None).await?.top()?.into())
                }
                origin => origin,
            };
            if self.is_for_publishing && !found.may_be_published {
                progress.notice(&format!("{origin} stays out: it may be private, and was not named itself"));
            } else if tops.insert(origin.to_string()) {
                named.push((origin.name_apart(|name| named.iter().any(|(own, _)| own == name)), origin));
            }
        }
        let reads: Vec<_> = named.into_iter().map(|(name, origin)| self.read(opener, name, origin, progress)).collect();
        let (activities, period) = (stream::iter(reads).buffered(AT_ONCE).try_collect().await?, self.period);
        off_the_runtime(move || Ok(Digest::new(period, activities))).await
    }

    async fn read(
        &self,
        opener: &Opener<'_>,
        name: String,
        origin: Origin,
        progress: &dyn Progress,
    ) -> Result<Activity> {
        progress.step(&format!("Reading {name}"));
        let repository = opener.open(&origin, Need::History, self.secret.as_deref()).await?;
        let span = Span {
            since: self.period.since.timestamp(),
            until: self.period.until.timestamp(),
            authors: self.authors.clone(),
            has_all_branches: self.has_all_branches,
            counts_lines: self.has_lines,
        };
        off_the_runtime(move || {
            let entries = repository.commits(&span)?.into_iter().map(|commit| Entry::of(commit, span.counts_lines));
            Ok(Activity::new(name, repository.page(), entries.collect(), span.counts_lines))
        })
        .await
    }
}
