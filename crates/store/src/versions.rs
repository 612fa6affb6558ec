//! Versions of sources, and their tools.

use std::collections::BTreeMap;

use sea_orm::{ColumnTrait, DatabaseTransaction, DbErr, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder};
use toolyard_types::{ContentHash, Context, Health, Result, Tool};

use crate::columns::{from_json, storable, to_json};
use crate::tables::{tool, version};
use crate::{SourceIdentity, Store, StoredSource, blobs, new_id, sources};

/// Keeps a statement under both databases' limits on parameters.
const TOOLS_PER_INSERT: usize = 500;

/// How a version came to be installed, which decides whether its source moves to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acceptance {
    /// The user added it. The source moves to it, and takes the name from any namesake.
    Added,
    /// The user ran a folder as it is now. The source follows, unless it was ever added.
    Edited,
    /// The user ran it. Only a source's first version is accepted this way.
    Tried,
}

pub struct NewVersion {
    pub hash: ContentHash,
    pub label: String,
    pub description: Option<String>,
    /// Of a local package's files. A source keeps only its accepted and its newest such version.
    pub fingerprint: Option<ContentHash>,
    /// What the version is rebuilt from, by name.
    pub files: BTreeMap<String, Vec<u8>>,
    pub warnings: Vec<String>,
    pub tools: Vec<StoredTool>,
}

#[derive(Clone, Debug)]
pub struct StoredVersion {
    pub id: String,
    pub hash: ContentHash,
    pub label: String,
    pub description: Option<String>,
    pub fingerprint: Option<ContentHash>,
    /// Each file's blob.
    pub files: BTreeMap<String, ContentHash>,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredTool {
    pub tool: Tool,
    pub health: Health,
}

impl TryFrom<version::Model> for StoredVersion {
    type Error = DbErr;

    fn try_from(row: version::Model) -> Result<Self, DbErr> {
        Ok(Self {
            id: row.id,
            hash: ContentHash::from_stored(row.hash),
            label: row.label,
            description: row.description,
            fingerprint: row.fingerprint.map(ContentHash::from_stored),
            files: from_json(&row.files)?,
            warnings: from_json(&row.warnings)?,
        })
    }
}

impl Store {
    /// Stores a version whole or not at all. Also returns the versions that it made unused.
    pub async fn add_version(
        &self,
        identity: &SourceIdentity,
        new: NewVersion,
        acceptance: Acceptance,
    ) -> Result<(StoredSource, StoredVersion, Vec<ContentHash>)> {
        let add = async {
            let change = self.begin_change().await?;
            let source = sources::settle(&change, identity, &new.hash, acceptance).await?;
            let mut unused = Vec::new();
            if new.fingerprint.is_some() {
                unused = remove_except(&change, &source.id, &[&source.accepted, &new.hash]).await?;
            }
            let known = of_source(&source.id).filter(version::Column::Hash.eq(new.hash.as_str())).one(&change).await?;
            let row = match known {
                Some(row) => row,
                None => insert(&change, &source, new).await?,
            };
            self.commit_change(change).await?;
            Ok::<_, DbErr>((source, row.try_into()?, unused))
        };
        add.await.cannot(format_args!("store {}", identity.name))
    }

    /// Moves a source to a version that it already has, as [`Self::add_version`] would.
    pub async fn accept_version(
        &self,
        identity: &SourceIdentity,
        version: &ContentHash,
        acceptance: Acceptance,
    ) -> Result<StoredSource> {
        let accept = async {
            let change = self.begin_change().await?;
            let source = sources::settle(&change, identity, version, acceptance).await?;
            let row = of_source(&source.id).filter(version::Column::Hash.eq(version.as_str())).one(&change).await?;
            row.ok_or_else(|| DbErr::RecordNotFound("that version has just been removed".into()))?;
            self.commit_change(change).await.map(|()| source)
        };
        accept.await.cannot(format_args!("store {}", identity.name))
    }

    /// Oldest first.
    pub async fn versions(&self, source: &StoredSource) -> Result<Vec<StoredVersion>> {
        let read = async {
            of_source(&source.id)
                .all(&self.database)
                .await?
                .into_iter()
                .map(TryInto::try_into)
                .collect::<Result<_, DbErr>>()
        };
        read.await.cannot("read the versions")
    }

    /// In the order in which they were stored.
    pub async fn tools(&self, version: &StoredVersion) -> Result<Vec<StoredTool>> {
        let read = async {
            let query =
                tool::Entity::find().filter(tool::Column::VersionId.eq(&version.id)).order_by_asc(tool::Column::Id);
            let parse = |row: tool::Model| {
                Ok(StoredTool { tool: from_json(&row.definition)?, health: from_json(&format!("\"{}\"", row.health))? })
            };
            query.all(&self.database).await?.into_iter().map(parse).collect::<Result<_, DbErr>>()
        };
        read.await.cannot("read the tools")
    }
}

fn of_source(source_id: &str) -> sea_orm::Select<version::Entity> {
    version::Entity::find().filter(version::Column::SourceId.eq(source_id)).order_by_asc(version::Column::Id)
}

async fn insert(change: &DatabaseTransaction, source: &StoredSource, new: NewVersion) -> Result<version::Model, DbErr> {
    let owner = &source.identity.owner;
    let mut files = BTreeMap::new();
    for (name, content) in new.files {
        files.insert(name, blobs::keep(change, owner, content).await?);
    }
    let row = version::Model {
        id: new_id(),
        owner_id: owner.clone(),
        source_id: source.id.clone(),
        hash: new.hash.to_string(),
        label: storable(&new.label),
        description: new.description.as_deref().map(storable),
        fingerprint: new.fingerprint.map(|fingerprint| fingerprint.to_string()),
        files: to_json(&files)?,
        warnings: to_json(&new.warnings)?,
        created_at: chrono::Utc::now(),
    };
    version::Entity::insert(row.clone().into_active_model()).exec_without_returning(change).await?;
    let tool_row = |StoredTool { tool, health }: &StoredTool| {
        let (id, owner_id, version_id, name) = (new_id(), owner.clone(), row.id.clone(), tool.name.clone());
        Ok(tool::Model { id, owner_id, version_id, name, definition: to_json(tool)?, health: health.as_str().into() }
            .into_active_model())
    };
    for tools in new.tools.chunks(TOOLS_PER_INSERT) {
        let rows = tools.iter().map(tool_row).collect::<Result<Vec<_>, DbErr>>()?;
        tool::Entity::insert_many(rows).exec_without_returning(change).await?;
    }
    Ok(row)
}

/// Removes a source's other versions, and returns those that no source has any more.
pub(crate) async fn remove_except(
    change: &DatabaseTransaction,
    source_id: &str,
    kept: &[&ContentHash],
) -> Result<Vec<ContentHash>, DbErr> {
    let mut unused = Vec::new();
    let others = of_source(source_id).filter(version::Column::Hash.is_not_in(kept.iter().map(|hash| hash.as_str())));
    for row in others.all(change).await? {
        let owner = row.owner_id.clone();
        let removed = StoredVersion::try_from(row)?;
        version::Entity::delete_by_id(&removed.id).exec(change).await?;
        for blob in removed.files.values() {
            blobs::release(change, &owner, blob).await?;
        }
        if version::Entity::find().filter(version::Column::Hash.eq(removed.hash.as_str())).one(change).await?.is_none()
        {
            unused.push(removed.hash);
        }
    }
    Ok(unused)
}
