//! Sources: their identity, and which of them a name means.

use sea_orm::sea_query::{Expr, ExprTrait, Query};
use sea_orm::{
    ColumnTrait, Condition, ConnectionTrait, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, QueryOrder,
    QuerySelect,
};
use toolyard_types::{ContentHash, Context, Result, compiled_once};

use crate::changes::touch;
use crate::rows::upsert;
use crate::tables::grant;
use crate::tables::source::{Column, Entity, Model};
use crate::{Acceptance, CATALOGUE_ID, Store, new_id, versions};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    Npm,
    /// A package that a remote executor runs.
    Executor,
    Mcp,
    OpenApi,
    Command,
    BuiltIn,
}

impl SourceKind {
    const ALL: [Self; 6] = [Self::Npm, Self::Executor, Self::Mcp, Self::OpenApi, Self::Command, Self::BuiltIn];

    fn as_str(self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Executor => "executor",
            Self::Mcp => "mcp",
            Self::OpenApi => "openapi",
            Self::Command => "command",
            Self::BuiltIn => "built_in",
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
    /// Every user of this home can find and run it.
    pub is_public: bool,
    /// From npm, in the last month.
    pub downloads: i64,
}

impl From<Model> for StoredSource {
    fn from(row: Model) -> Self {
        let kind = SourceKind::ALL.into_iter().find(|kind| kind.as_str() == row.kind).unwrap_or(SourceKind::Npm);
        let identity = SourceIdentity { owner: row.owner_id, kind, origin: row.origin, name: row.name };
        let accepted = ContentHash::from_stored(row.accepted_hash);
        Self {
            id: row.id,
            identity,
            holds_name: row.holds_name,
            accepted,
            is_public: row.is_public,
            downloads: row.downloads,
        }
    }
}

impl Store {
    pub async fn sources(&self, owner: &str) -> Result<Vec<StoredSource>> {
        self.sources_where(Condition::all().add(Column::OwnerId.eq(owner))).await
    }

    #[compiled_once]
    pub async fn source(&self, id: &str) -> Result<Option<StoredSource>> {
        Ok(self.one(Entity::find_by_id(id)).await?.map(Into::into))
    }

    pub async fn sources_with_ids(&self, ids: &[String]) -> Result<Vec<StoredSource>> {
        self.sources_where(Condition::all().add(Column::Id.is_in(ids))).await
    }

    /// Those of these owners and the public ones, by name. With `names`, only those that hold one of them.
    #[compiled_once]
    pub async fn visible_sources<'a>(
        &'a self,
        owners: &[String],
        names: Option<&'a [&'a str]>,
    ) -> Result<Vec<StoredSource>> {
        let holding = names.map(|names| Column::HoldsName.eq(true).and(Column::Name.is_in(names.iter().copied())));
        let rows = self
            .all(
                Entity::find()
                    .filter(visible(owners).add_option(holding))
                    .order_by_asc(Column::Name)
                    .order_by_asc(Column::Id),
            )
            .await?;
        Ok(rows.into_iter().map(Into::into).collect())
    }

    /// The names that more than one of those sources holds.
    pub async fn contested_names(&self, owners: &[String]) -> Result<Vec<String>> {
        let names =
            Entity::find().filter(visible(owners).add(Column::HoldsName.eq(true))).select_only().column(Column::Name);
        names
            .group_by(Column::Name)
            .having(Expr::col(Column::Id).count().gt(1))
            .into_tuple()
            .all(&self.database)
            .await
            .cannot("read the sources")
    }

    /// Changes whether it is public, its downloads, or the version that it means.
    pub async fn change_source(&self, id: &str, change: impl FnOnce(&mut StoredSource)) -> Result<()> {
        let write = async {
            let transaction = self.begin_change().await?;
            let Some(row) = Entity::find_by_id(id).one(&transaction).await? else { return Ok(()) };
            let mut source = StoredSource::from(row.clone());
            change(&mut source);
            let changed = Model {
                is_public: source.is_public,
                downloads: source.downloads,
                accepted_hash: source.accepted.to_string(),
                ..row.clone()
            };
            if changed == row {
                return Ok(());
            }
            upsert(&transaction, changed).await?;
            touch(&transaction, id).await?;
            self.commit_change(transaction).await
        };
        write.await.cannot("store the source")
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

    /// Takes away its name and its owner's grants, and keeps it for the collections that pin it.
    pub async fn retire_source(&self, source: &StoredSource) -> Result<()> {
        let retire = async {
            let change = self.begin_change().await?;
            let unnamed = [Column::HoldsName, Column::WasAdded, Column::IsPublic]
                .into_iter()
                .fold(Entity::update_many(), |update, column| update.col_expr(column, Expr::value(false)));
            unnamed.filter(Column::Id.eq(&source.id)).exec(&change).await?;
            grant::Entity::delete_by_id((source.identity.owner.clone(), String::new(), source.id.clone()))
                .exec(&change)
                .await?;
            touch(&change, &source.id).await?;
            self.commit_change(change).await
        };
        retire.await.cannot(format_args!("remove {}", source.identity.name))
    }

    /// Gives all of one owner's sources to another, who has none.
    pub async fn hand_over_sources(&self, from: &str, to: &str) -> Result<()> {
        let hand_over = async {
            let change = self.begin_change().await?;
            for source in Entity::find().filter(Column::OwnerId.eq(from)).all(&change).await? {
                touch(&change, &source.id).await?;
            }
            for table in ["sources", "versions", "tools", "health_checks", "blobs"] {
                change
                    .execute(
                        Query::update().table(table).value("owner_id", to).and_where(Expr::col("owner_id").eq(from)),
                    )
                    .await?;
            }
            self.commit_change(change).await
        };
        hand_over.await.cannot("hand over the sources")
    }

    /// Returns the versions that went with it and that no other source has.
    pub async fn remove_source(&self, source: &StoredSource) -> Result<Vec<ContentHash>> {
        let remove = async {
            let change = self.begin_change().await?;
            let unused = versions::remove(&change, &source.id, Condition::all()).await?;
            touch(&change, &source.id).await?;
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
                touch(&change, &heir.id).await?;
                upsert(&change, Model { holds_name: true, ..heir }).await?;
            }
            self.commit_change(change).await.map(|()| unused)
        };
        remove.await.cannot(format_args!("remove {}", source.identity.name))
    }
}

/// Makes or updates the source for a version that is being stored.
#[compiled_once]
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
        is_public: identity.owner == CATALOGUE_ID,
        downloads: 0,
        accepted_hash: version.to_string(),
        created_at: chrono::Utc::now(),
    });
    // A folder that was only run takes no name, or it could stand in for a published package.
    row.holds_name |= acceptance != Acceptance::Edited && !namesakes.iter().any(|namesake| namesake.holds_name);
    match acceptance {
        Acceptance::Added => {
            let others = Entity::update_many().filter(named(&identity.owner, &identity.name));
            others.col_expr(Column::HoldsName, Expr::value(false)).exec(change).await?;
            for holder in namesakes.iter().filter(|namesake| namesake.holds_name) {
                touch(change, &holder.id).await?;
            }
            (row.holds_name, row.was_added, row.accepted_hash) = (true, true, version.to_string());
        }
        Acceptance::Edited if !row.was_added => row.accepted_hash = version.to_string(),
        Acceptance::Edited | Acceptance::Tried => {}
    }
    touch(change, &row.id).await?;
    upsert(change, row.clone()).await.map(|()| row.into())
}

fn visible(owners: &[String]) -> Condition {
    Condition::all().add(Column::OwnerId.is_in(owners).or(Column::IsPublic.eq(true)))
}

fn named(owner: &str, name: &str) -> Condition {
    Condition::all().add(Column::OwnerId.eq(owner)).add(Column::Name.eq(name))
}
