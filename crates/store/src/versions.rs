//! Versions of sources.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use sea_orm::{ColumnTrait, Condition, DatabaseTransaction, DbErr, EntityTrait, QueryFilter, QueryOrder};
use serde::{Deserialize, Serialize};
use toolyard_types::{About, ContentHash, Context, ErrorKind, Launch, Result, compiled_once};

use crate::changes::touch;
use crate::columns::storable;
use crate::rows::{upsert, written};
use crate::tables::version::{Column, Entity, Model};
use crate::tables::{collection_tool, grant};
use crate::tools::{NewTool, StoredTool, insert_tools};
use crate::{Packed, SourceIdentity, Store, StoredSource, blobs, new_id, sources};

/// Keeps a statement under both databases' limits on parameters.
pub(crate) const ROWS_PER_STATEMENT: usize = 500;

pub type BlobsByName = BTreeMap<String, ContentHash>;

/// How a version came to be installed, which decides whether its source moves to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Acceptance {
    /// It was added. The source moves to it, and takes the name from any namesake.
    Added,
    /// The user ran a folder as it is now. The source follows, unless it was ever added. Such a
    /// version is a draft, and goes when the next one comes.
    Edited,
    /// Only a source's first version is accepted this way.
    Tried,
}

/// A remote executor that runs the tools.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Executor {
    pub url: String,
    /// The name of the stored secret that is its bearer token.
    pub secret: Option<String>,
    /// An admin named it, so its address need not be public.
    pub may_be_private: bool,
}

pub struct NewVersion {
    pub hash: ContentHash,
    pub label: String,
    pub about: About,
    pub executor: Option<Executor>,
    pub launch: Option<Launch>,
    /// Of a local package's files.
    pub fingerprint: Option<ContentHash>,
    /// What the version is rebuilt from, by name.
    pub files: BTreeMap<String, Vec<u8>>,
    pub warnings: Vec<String>,
    pub tools: Vec<NewTool>,
    /// Refuse it if the source has ever had this label.
    pub needs_new_label: bool,
}

#[derive(Clone, Debug)]
pub struct StoredVersion {
    pub id: String,
    pub owner: String,
    pub source_id: String,
    pub hash: ContentHash,
    pub label: String,
    pub about: About,
    pub executor: Option<Executor>,
    /// With none, it is a package of tools.
    pub launch: Option<Launch>,
    pub fingerprint: Option<ContentHash>,
    pub is_draft: bool,
    /// Its publisher's message.
    pub deprecated: Option<String>,
    pub is_withdrawn: bool,
    pub files: BlobsByName,
    pub warnings: Vec<String>,
    pub created_at: DateTime<Utc>,
}

impl From<Model> for StoredVersion {
    fn from(row: Model) -> Self {
        let Model { id, owner_id: owner, source_id, label, is_draft, deprecated, is_withdrawn, created_at, .. } = row;
        let (hash, fingerprint) = (ContentHash::from_stored(row.hash), row.fingerprint.map(ContentHash::from_stored));
        let (about, executor, files, warnings) = (row.about.0, row.executor.0, row.files.0, row.warnings.0);
        Self {
            id,
            owner,
            source_id,
            hash,
            label,
            about,
            executor,
            launch: row.launch.0,
            fingerprint,
            is_draft,
            deprecated,
            is_withdrawn,
            files,
            warnings,
            created_at,
        }
    }
}

impl Store {
    /// Stores a version whole or not at all. Also returns the versions that it made unused.
    #[compiled_once]
    pub async fn add_version(
        &self,
        identity: &SourceIdentity,
        new: NewVersion,
        acceptance: Acceptance,
    ) -> Result<(StoredSource, StoredVersion, Vec<ContentHash>)> {
        let label = new.label.clone();
        let add = async {
            let change = self.begin_change().await?;
            let source = sources::settle(&change, identity, &new.hash, acceptance).await?;
            if new.needs_new_label
                && of_source(&source.id).filter(Column::Label.eq(&new.label)).one(&change).await?.is_some()
            {
                return Ok(None);
            }
            let drafts = Condition::all().add(Column::IsDraft.eq(true)).add(Column::Hash.ne(new.hash.as_str()));
            let unused = remove(&change, &source.id, drafts).await?;
            let hash = new.hash.clone();
            if of_source(&source.id).filter(Column::Hash.eq(hash.as_str())).one(&change).await?.is_none() {
                insert(&change, &source, new).await?;
            }
            let version = accept(&change, &source, &hash, acceptance).await?;
            self.commit_change(change).await.map(|()| Some((source, version, unused)))
        };
        written(add.await, &identity.name)?.ok_or_else(|| label_taken(&identity.name, &label))
    }

    /// Moves a source to a version that it already has, as [`Self::add_version`] would.
    #[compiled_once]
    pub async fn accept_version(
        &self,
        identity: &SourceIdentity,
        version: &ContentHash,
        acceptance: Acceptance,
    ) -> Result<(StoredSource, StoredVersion)> {
        let write = async {
            let change = self.begin_change().await?;
            let source = sources::settle(&change, identity, version, acceptance).await?;
            let version = accept(&change, &source, version, acceptance).await?;
            self.commit_change(change).await.map(|()| (source, version))
        };
        written(write.await, &identity.name)
    }

    /// Marks a version as deprecated or withdrawn, or as neither.
    #[compiled_once]
    pub async fn mark_version(
        &self,
        version: &StoredVersion,
        deprecated: Option<&str>,
        is_withdrawn: bool,
    ) -> Result<()> {
        let write = async {
            let change = self.begin_change().await?;
            let Some(row) = Entity::find_by_id(&version.id).one(&change).await? else { return Ok(()) };
            upsert(&change, Model { deprecated: deprecated.map(storable), is_withdrawn, ..row }).await?;
            touch(&change, &version.source_id).await?;
            self.commit_change(change).await
        };
        write.await.cannot("store the version")
    }

    #[compiled_once]
    pub async fn version(&self, id: &str) -> Result<Option<StoredVersion>> {
        Ok(self.one(Entity::find_by_id(id)).await?.map(Into::into))
    }

    /// Oldest first.
    #[compiled_once]
    pub async fn versions(&self, source: &StoredSource) -> Result<Vec<StoredVersion>> {
        Ok(self.all(of_source(&source.id)).await?.into_iter().map(Into::into).collect())
    }

    /// Each source with its accepted version and that version's tools.
    pub async fn accepted_versions(
        &self,
        sources: Vec<StoredSource>,
    ) -> Result<Vec<(StoredSource, StoredVersion, Vec<StoredTool>)>> {
        let mut found = Vec::new();
        for sources in sources.chunks(ROWS_PER_STATEMENT) {
            let query = Entity::find().filter(Column::SourceId.is_in(sources.iter().map(|source| &source.id)));
            let versions = self
                .all(query.filter(Column::Hash.is_in(sources.iter().map(|source| source.accepted.as_str()))))
                .await?;
            let mut tools = BTreeMap::<String, Vec<StoredTool>>::new();
            for tool in self.tools_of(&versions.iter().map(|version| &version.id).collect::<Vec<_>>()).await? {
                tools.entry(tool.version_id.clone()).or_default().push(tool);
            }
            let mut versions: BTreeMap<_, Model> =
                versions.into_iter().map(|row| ((row.source_id.clone(), row.hash.clone()), row)).collect();
            found.extend(sources.iter().filter_map(|source| {
                let version = versions.remove(&(source.id.clone(), source.accepted.to_string()))?;
                let tools = tools.remove(&version.id).unwrap_or_default();
                Some((source.clone(), version.into(), tools))
            }));
        }
        Ok(found)
    }
}

pub fn label_taken(name: &str, label: &str) -> toolyard_types::Error {
    ErrorKind::Conflict
        .error(format!("{name}@{label} has been published, and never changes"))
        .hint("raise \"version\" in package.json")
}

fn of_source(source_id: &str) -> sea_orm::Select<Entity> {
    Entity::find().filter(Column::SourceId.eq(source_id)).order_by_asc(Column::Id)
}

/// Adding a version keeps it for good, and moves the owner's own grants to it.
#[compiled_once]
async fn accept(
    change: &DatabaseTransaction,
    source: &StoredSource,
    hash: &ContentHash,
    acceptance: Acceptance,
) -> Result<StoredVersion, DbErr> {
    let row = of_source(&source.id).filter(Column::Hash.eq(hash.as_str())).one(change).await?;
    let mut row = row.ok_or_else(|| DbErr::RecordNotFound("that version has just been removed".into()))?;
    row.is_draft &= acceptance == Acceptance::Edited;
    upsert(change, row.clone()).await?;
    let own_grants = grant::Entity::find_by_id((source.identity.owner.clone(), String::new(), source.id.clone()))
        .one(change)
        .await?;
    if let Some(mut grants) = own_grants.filter(|_| acceptance == Acceptance::Added) {
        grants.move_to(
            hash,
            collection_tool::Entity::find()
                .filter(collection_tool::Column::SourceId.eq(&source.id))
                .all(change)
                .await?,
        );
        upsert(change, grants).await?;
    }
    Ok(row.into())
}

async fn insert(change: &DatabaseTransaction, source: &StoredSource, new: NewVersion) -> Result<(), DbErr> {
    let (owner, version_id, mut files) = (&source.identity.owner, new_id(), BTreeMap::new());
    for (name, content) in new.files {
        files.insert(name, blobs::keep(change, owner, content).await?);
    }
    let row = Model {
        id: version_id.clone(),
        owner_id: owner.clone(),
        source_id: source.id.clone(),
        hash: new.hash.to_string(),
        label: storable(&new.label),
        about: Packed(new.about),
        executor: Packed(new.executor),
        launch: Packed(new.launch),
        fingerprint: new.fingerprint.map(|fingerprint| fingerprint.to_string()),
        is_draft: true,
        deprecated: None,
        is_withdrawn: false,
        files: Packed(files),
        warnings: Packed(new.warnings),
        created_at: Utc::now(),
    };
    upsert(change, row).await?;
    insert_tools(change, owner, &version_id, new.tools).await
}

/// Removes some of a source's versions, and returns those that no source has any more.
#[compiled_once]
pub(crate) async fn remove(
    change: &DatabaseTransaction,
    source_id: &str,
    which: Condition,
) -> Result<Vec<ContentHash>, DbErr> {
    let mut unused = Vec::new();
    for row in of_source(source_id).filter(which).all(change).await? {
        Entity::delete_by_id(&row.id).exec(change).await?;
        for blob in row.files.values() {
            blobs::release(change, &row.owner_id, blob).await?;
        }
        if Entity::find().filter(Column::Hash.eq(&row.hash)).one(change).await?.is_none() {
            unused.push(match row.launch.0 {
                Some(Launch::NpmServer(server)) => server.version,
                _ => ContentHash::from_stored(row.hash),
            });
        }
    }
    Ok(unused)
}
