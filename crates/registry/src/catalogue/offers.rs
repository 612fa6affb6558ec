//! Tools as an agent is given them: each with the id and collection that call exactly it.

use std::collections::BTreeSet;

use toolyard_store::Permission;
use toolyard_types::{ErrorKind, Progress, Result, Silent, SourceRef, Tool, compiled_once};

use super::Extent;
use super::starters::STARTERS;
use crate::resolve::{Resolved, choose};
use crate::{Caller, Registry};

pub struct Offer {
    /// Its source's name.
    pub source: String,
    pub version: String,
    /// How a call names its source.
    pub reference: SourceRef,
    pub collection: Option<String>,
    pub tool: Tool,
    /// Of its row, which is one version's. Empty if it is not installed.
    pub row_id: String,
    pub source_owner: String,
}

impl Resolved {
    fn offers(&self, only: Option<&str>) -> Result<Vec<Offer>> {
        let (wanted, reference) =
            (only.map(|name| self.tool(name)).transpose()?, self.reference().parse::<SourceRef>()?);
        let tools = self
            .tools
            .iter()
            .filter(|tool| wanted.map_or(tool.permission != Permission::Deny, |wanted| wanted.name == tool.name));
        let offer = |tool: &crate::resolve::ResolvedTool| Offer {
            source: self.source.identity.name.clone(),
            version: self.version.label.clone(),
            reference: reference.clone(),
            collection: self.collection.as_ref().map(|collection| collection.id.clone()),
            tool: Tool::clone(tool),
            row_id: tool.stored.id.clone(),
            source_owner: self.source.identity.owner.clone(),
        };
        Ok(tools.map(offer).collect())
    }
}

impl Registry {
    /// One tool, or all of a source's. A source is installed if the caller may do that; if not, a
    /// starter's tools are offered all the same, since calling one asks for it.
    #[compiled_once]
    pub async fn offers(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        tool: Option<&str>,
        collection: Option<&str>,
        progress: &dyn Progress,
    ) -> Result<Vec<Offer>> {
        let error = match self.resolve(caller, wanted, collection, progress).await {
            Ok(source) => return source.offers(tool),
            Err(error) => error,
        };
        let name = wanted.to_string();
        let hits = STARTERS
            .get(&name)
            .filter(|_| collection.is_none() && error.kind == ErrorKind::NotFound)
            .ok_or(error)?
            .hits(&name);
        let tools =
            hits.into_iter().map(|hit| hit.entry.tool).filter(|found| tool.is_none_or(|tool| tool == found.name));
        let (row_id, source_owner) = (String::new, String::new);
        Ok(tools
            .map(|tool| Offer {
                source: name.clone(),
                version: String::new(),
                reference: wanted.clone(),
                collection: None,
                tool,
                row_id: row_id(),
                source_owner: source_owner(),
            })
            .collect())
    }

    /// With `newest`, a source that holds no grants is offered at the latest version that is installed, not at its pin.
    #[compiled_once]
    pub async fn offers_of_collection(&self, caller: &Caller, collection: &str, newest: bool) -> Result<Vec<Offer>> {
        let (shelf, mut offers) = (self.shelf(caller, &Extent::Collection(collection.into())).await?, Vec::new());
        for name in shelf.tools.iter().map(|shelved| &shelved.source).collect::<BTreeSet<_>>() {
            let named = |version| SourceRef::Named { name: name.clone(), version };
            let pinned = self.look_up(caller, &named(None), shelf.collection.as_deref(), &Silent).await?;
            let mut own = pinned.offers(None)?;
            if newest
                && pinned.granted_version.is_none()
                && let Some(latest) =
                    choose(self.store.versions(&pinned.source).await?, "", Some(&format!(">{}", pinned.version.label)))
                && let Ok(later) = self.look_up(caller, &named(Some(latest.label)), None, &Silent).await
                && later.source.id == pinned.source.id
                && later.granted_version.is_none()
                && !later.version.is_withdrawn
            {
                own = later.offers(None)?.into_iter().filter(|offer| pinned.tool(&offer.tool.name).is_ok()).collect();
            }
            offers.append(&mut own);
        }
        Ok(offers)
    }
}
