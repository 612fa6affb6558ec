//! Sessions in a cluster. One lives on the node that began it, and another takes it over if that node is gone.

use axum::http::request::Parts;
use axum::response::Response;
use bytes::Bytes;
use chrono::{TimeDelta, Utc};
use toolyard_store::Placement;
use toolyard_types::{ContentHash, Fields, Json, Result};

use crate::Server;

/// From its start, since noting each use would cost a write.
const LIFE: TimeDelta = TimeDelta::days(30);

pub(super) enum Found {
    Answered(Response),
    /// With what its client said in `initialize`.
    TakenOver(Fields),
    Nowhere,
}

fn name_of(id: &str) -> String {
    format!("session {}", ContentHash::of(id))
}

impl Server {
    /// With no `introduction`, it cannot be taken over.
    pub(super) async fn note_session(&self, id: &str, owner: &str, introduction: Option<Fields>) -> Result<()> {
        let Some(node) = self.registry.node() else { return Ok(()) };
        let (state, expires_at) = (Json::of(&(owner, introduction)).to_string(), Some(Utc::now() + LIFE));
        let placement = Placement { name: name_of(id), holder: node.id().into(), state, expires_at };
        self.registry.store().place(placement, "").await.map(drop)
    }

    pub(super) async fn forget_sessions(&self, ids: &[String]) -> Result<()> {
        if self.registry.node().is_none() || ids.is_empty() {
            return Ok(());
        }
        self.registry.store().remove_placements(ids.iter().map(|id| name_of(id)).collect()).await
    }

    /// For a session that this node does not have.
    pub(super) async fn find_session(&self, id: &str, owner: &str, head: &Parts, body: &Bytes) -> Result<Found> {
        let (store, Some(node)) = (self.registry.store(), self.registry.node()) else { return Ok(Found::Nowhere) };
        while let Some(placement) = store.placement(&name_of(id)).await? {
            let (its_owner, introduction): (String, Option<Fields>) =
                serde_json::from_str(&placement.state).unwrap_or_default();
            if its_owner != owner {
                break;
            }
            if let Some(response) = self.forward(&placement.holder, head, body).await? {
                return Ok(Found::Answered(response));
            }
            let Some(introduction) = introduction else { break };
            if store.place(Placement { holder: node.id().into(), ..placement.clone() }, &placement.holder).await? {
                return Ok(Found::TakenOver(introduction));
            }
        }
        Ok(Found::Nowhere)
    }
}
