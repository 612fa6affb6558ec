//! Sources: their identity, and which of them a name means.

use sea_orm::sea_query::Expr;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, Condition, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter,
    QueryOrder,
};
use toolyard_types::{ContentHash, Context, Result};

use crate::tables::source::{Column, Entity, Model};
use crate::{Acceptance, Store, new_id, versions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Npm,
}

impl SourceKind {
    fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
        }
    }
}

/// What grants attach to. Two sources of one name from different origins share nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceIdentity {
    pub owner: String,
    pub kind: SourceKind,
    pub origin: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredSource {
    pub id: String,
    pub identity: SourceIdentity,
    /// Among the owner's sources of this name, this is the one that the name means.
    pub holds_name: bool,
    /// The version that an id without one means.
    pub accepted: ContentHash,
}

impl From<Model> for StoredSource {
    fn from(row: Model) -> Self {
        let identity =
            SourceIdentity { owner: row.owner_id, kind: SourceKind::Npm, origin: row.origin, name: row.name };
        Self { id: row.id, identity, holds_name: row.holds_name, accepted: ContentHash::from_stored(row.accepted_hash) }
    }
}

impl Store {
    pub async fn sources(&self, owner: &str) -> Result<Vec<StoredSource>> {
        self.sources_where(Condition::all().add(Column::OwnerId.eq(owner))).await
    }

    pub async fn source_named(&self, owner: &str, name: &str) -> Result<Option<StoredSource>> {
        Ok(self.sources_where(named(owner, name).add(Column::HoldsName.eq(true))).await?.pop())
    }

    /// All of the owner's sources of this name, oldest first.
    pub async fn namesakes(&self, owner: &str, name: &str) -> Result<Vec<StoredSource>> {
        self.sources_where(named(owner, name)).await
    }

    /// More than one if the package at that origin has been renamed.
    pub async fn sources_from(&self, owner: &str, origin: &str) -> Result<Vec<StoredSource>> {
        self.sources_where(Condition::all().add(Column::OwnerId.eq(owner)).add(Column::Origin.eq(origin))).await
    }

    async fn sources_where(&self, condition: Condition) -> Result<Vec<StoredSource>> {
        let rows = Entity::find().filter(condition).order_by_asc(Column::Id).all(&self.database).await;
        Ok(rows.cannot("read the sources")?.into_iter().map(Into::into).collect())
    }

    /// Returns the versions that went with it and that no other source has.
    pub async fn remove_source(&self, source: &StoredSource) -> Result<Vec<ContentHash>> {
        let remove = async {
            let change = self.begin_change().await?;
            let unused = versions::remove_except(&change, &source.id, &[]).await?;
            Entity::delete_by_id(&source.id).exec(&change).await?;
            // The name goes back to the namesake that was added last.
            let added = named(&source.identity.owner, &source.identity.name).add(Column::WasAdded.eq(true));
            let heir = Entity::find()
                .filter(added)
                .order_by_desc(Column::HoldsName)
                .order_by_desc(Column::Id)
                .one(&change)
                .await?;
            if let Some(heir) = heir.filter(|_| source.holds_name) {
                Model { holds_name: true, ..heir }.into_active_model().reset_all().update(&change).await?;
            }
            self.commit_change(change).await.map(|()| unused)
        };
        remove.await.cannot(format_args!("remove {}", source.identity.name))
    }
}

/// Makes or updates the source for a version that is being stored.
pub(crate) async fn settle(
    change: &DatabaseTransaction,
    identity: &SourceIdentity,
    version: &ContentHash,
    acceptance: Acceptance,
) -> Result<StoredSource, DbErr> {
    let namesakes = Entity::find().filter(named(&identity.owner, &identity.name)).all(change).await?;
    let existing = namesakes.iter().find(|row| row.kind == identity.kind.as_str() && row.origin == identity.origin);
    let mut row = existing.cloned().unwrap_or_else(|| Model {
        id: new_id(),
        owner_id: identity.owner.clone(),
        kind: identity.kind.as_str().to_owned(),
        origin: identity.origin.clone(),
        name: identity.name.clone(),
        holds_name: false,
        was_added: false,
        accepted_hash: version.to_string(),
        created_at: chrono::Utc::now(),
    });
    // A folder that was only run takes no name, or it could stand in for a published package.
    row.holds_name |= acceptance != Acceptance::Edited && !namesakes.iter().any(|namesake| namesake.holds_name);
    match acceptance {
        Acceptance::Added => {
            let others = Entity::update_many().filter(named(&identity.owner, &identity.name));
            others.col_expr(Column::HoldsName, Expr::value(false)).exec(change).await?;
            (row.holds_name, row.was_added, row.accepted_hash) = (true, true, version.to_string());
        }
        Acceptance::Edited if !row.was_added => row.accepted_hash = version.to_string(),
        Acceptance::Edited | Acceptance::Tried => {}
    }
    let row = row.into_active_model().reset_all();
    Ok(if existing.is_some() { row.update(change).await? } else { row.insert(change).await? }.into())
}

fn named(owner: &str, name: &str) -> Condition {
    Condition::all().add(Column::OwnerId.eq(owner)).add(Column::Name.eq(name))
}
