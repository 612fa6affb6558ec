//! Sources whose tools are Rust in a crate below this one, such as agents.

use std::sync::{Arc, Weak};

use async_trait::async_trait;
use toolyard_store::{Acceptance, CATALOGUE_ID, SourceKind, StoredSource};
use toolyard_types::{
    About, Access, BuiltIn, Call, Declared, ErrorKind, Launch, Outcome, Result, Silent, Source, SourceRef, Tool,
};

use crate::approvals::{Answered, Verdict};
use crate::install::Draft;
use crate::{Caller, Registry};

pub const APP_KIND: &str = "app";

#[async_trait]
pub trait BuiltIns: Send + Sync {
    /// `id` tells one source of this kind from another.
    async fn call(self: Arc<Self>, id: &str, call: Call<'_>) -> Outcome;

    /// Acts on a person's answer to a change that was proposed from here.
    async fn settle(self: Arc<Self>, _: Answered<'_>, _: Verdict) -> Result<serde_json::Value> {
        Err(ErrorKind::System.error("nothing of this kind proposes changes"))
    }
}

struct Runner(Option<Weak<dyn BuiltIns>>, BuiltIn);

#[async_trait]
impl Source for Runner {
    async fn call(&self, call: Call<'_>) -> Outcome {
        match self.0.as_ref().and_then(Weak::upgrade) {
            Some(built_ins) => built_ins.call(&self.1.id, call).await,
            None => {
                ErrorKind::System.error(format!("this Toolyard cannot run a tool of the kind `{}`", self.1.kind)).into()
            }
        }
    }
}

fn origin_of(BuiltIn { kind, id }: &BuiltIn) -> String {
    format!("{kind}:{id}")
}

/// An app's tools come with Toolyard: nobody installed them, and nobody removes them.
pub(crate) fn is_app(source: &StoredSource) -> bool {
    source.identity.kind == SourceKind::BuiltIn && source.identity.owner == CATALOGUE_ID
}

impl Registry {
    /// Call it before any tool of that kind is looked up.
    pub fn register(&self, kind: &'static str, built_ins: Weak<dyn BuiltIns>) {
        self.built_ins.lock().insert(kind, built_ins);
    }

    pub(crate) fn built_in_runner(&self, which: BuiltIn) -> Arc<dyn Source> {
        Arc::new(Runner(self.built_ins.lock().get(which.kind.as_str()).cloned(), which))
    }

    /// Adds it to the catalogue, or changes it there. False means that another source has its name.
    pub async fn put_built_in(&self, owner: &str, name: &str, which: BuiltIn, tools: Vec<Tool>) -> Result<bool> {
        let (origin, namesakes) = (origin_of(&which), self.store.namesakes(owner, name).await?);
        if namesakes.iter().any(|other| other.holds_name && other.identity.origin != origin) {
            return Ok(false);
        }
        // Its tools change in place, so that pins and rules stay with it.
        if let Some(source) = namesakes.into_iter().find(|source| source.identity.origin == origin) {
            for version in self.store.versions(&source).await? {
                self.redefine(&version, tools.clone(), None).await?;
            }
            return Ok(true);
        }
        let about = About { category: Some(which.kind.clone()), ..About::default() };
        let tools = tools.into_iter().map(|tool| (tool, Declared::default())).collect();
        let draft = Draft { about, tools, ..Draft::new(name, origin, Launch::BuiltIn(which)) };
        self.keep_draft(owner, draft, Acceptance::Added).await.map(|_| true)
    }

    /// Makes an app's tools a source that every user has.
    pub async fn put_app(&self, name: &str, tools: Vec<Tool>) -> Result<()> {
        let which = BuiltIn { kind: APP_KIND.into(), id: name.into() };
        let origin = origin_of(&which);
        let is_free = self.put_built_in(CATALOGUE_ID, name, which, tools).await?;
        let shared = match self.store.sources_from(CATALOGUE_ID, &origin).await?.first().filter(|_| is_free) {
            Some(source) => self.set_public(source, true).await,
            None => Err(ErrorKind::Conflict.error(format!("another public source is called {name}"))),
        };
        match shared {
            Err(error) if error.kind == ErrorKind::Conflict => tracing::warn!("an app has no tools: {error}"),
            shared => shared?,
        }
        Ok(())
    }

    /// What the caller has granted to an app, for work that comes by no call.
    pub async fn app_access(&self, caller: &Caller, name: &str) -> Result<Arc<Access>> {
        let found = self.find(caller, &SourceRef::Named { name: name.into(), version: None }, None, &Silent).await?;
        Ok(found.filter(|found| is_app(&found.source)).map(|found| found.access.clone()).unwrap_or_default())
    }

    pub async fn remove_built_in(&self, owner: &str, which: &BuiltIn) -> Result<()> {
        for source in self.store.sources_from(owner, &origin_of(which)).await? {
            self.remove_source(&source).await?;
        }
        Ok(())
    }
}
