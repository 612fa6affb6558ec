//! Collections: named sets of tools at pinned versions, with grants of their own.

mod pins;
mod settings;

use chrono::{DateTime, Utc};
pub use pins::{NewPin, PinnedTool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use settings::{CollectionChange, ExecutorChange};
use toolyard_store::{CollectionTool, Packed, StoredCollection, Window, new_id};
use toolyard_types::{ErrorKind, Result, compiled_once, text};

use crate::secrets::name_within;
use crate::{Caller, Registry};

const MAX_COLLECTIONS: u32 = 1000;
/// How many of each kind of thing a profile shows.
pub const PROFILE_LENGTH: usize = 24;
const MAX_NAME_CHARACTERS: usize = 100;
const MAX_TEXT_BYTES: usize = 4000;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewCollection {
    pub name: String,
    pub description: Option<String>,
    #[serde(default)]
    pub is_public: bool,
    /// The team that owns it. Its members can use its grants.
    pub team: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Collection {
    pub id: String,
    pub owner: String,
    pub slug: String,
    pub name: String,
    pub description: Option<String>,
    pub is_public: bool,
    /// The id of the collection that it was copied from.
    pub forked_from: Option<String>,
    pub created_at: DateTime<Utc>,
    pub tools: Vec<PinnedTool>,
    /// Only its owner and members see this and the next.
    pub executor_url: Option<String>,
    /// The names of the secrets that are its alone.
    pub variables: Vec<String>,
}

impl Registry {
    /// With `original`, a fork: it gets the tools that the caller can use, and no grants.
    pub async fn create_collection(
        &self,
        caller: &Caller,
        new: NewCollection,
        original: Option<&str>,
    ) -> Result<Collection> {
        let (id, owner_id) = (new_id(), self.owner_for(caller, new.team.as_deref(), true).await?);
        if !self
            .store
            .collections(Some(std::slice::from_ref(&owner_id)), Window { offset: MAX_COLLECTIONS - 1, limit: 1 })
            .await?
            .is_empty()
        {
            return Err(ErrorKind::Conflict.error(format!("one owner can have {MAX_COLLECTIONS} collections")));
        }
        let (mut name, mut description, mut forked_from, mut tools) = (new.name, new.description, None, Vec::new());
        if let Some(original) = original {
            let original = self.visible_collection(caller, original).await?;
            let pins = self.usable_pins(caller, &original).await?;
            tools = pins
                .into_iter()
                .map(|(pin, _)| CollectionTool { owner_id: owner_id.clone(), collection_id: id.clone(), ..pin })
                .collect();
            name = if name.is_empty() { original.name } else { name };
            (description, forked_from) = (description.or(original.description), Some(original.id));
        }
        check_text(description.as_deref())?;
        let (slug, created_at) = (slug_of(&name)?, Utc::now());
        let collection = StoredCollection {
            id,
            owner_id,
            slug,
            name,
            description,
            is_public: new.is_public,
            forked_from,
            executor: Packed(None),
            created_at,
        };
        self.store.add_collection(collection.clone(), tools).await?;
        self.describe_collection(caller, collection).await
    }

    /// The caller's and their teams', or else the public ones.
    pub async fn collections(&self, caller: &Caller, public: bool, window: Window) -> Result<Vec<Collection>> {
        let (viewer, mut described) = (self.viewer(caller).await?, Vec::new());
        let collections = match &caller.terms.collection {
            Some(only) => self.store.collection(only).await?.into_iter().skip(window.offset as usize).collect(),
            None => self.store.listed_collections((!public).then_some(&viewer.owners), window).await?,
        };
        for collection in collections
            .into_iter()
            .filter(|collection| collection.is_public || viewer.owners.contains(&collection.owner_id))
        {
            described.push(self.describe_collection(caller, collection).await?);
        }
        Ok(described)
    }

    pub async fn public_collections_of(&self, caller: &Caller, owner: &str) -> Result<Vec<Collection>> {
        let (all, mut described) =
            (self.store.listed_collections(Some(&[owner.into()]), Window::first(MAX_COLLECTIONS)).await?, Vec::new());
        for collection in all.into_iter().filter(|collection| collection.is_public).take(PROFILE_LENGTH) {
            described.push(self.describe_collection(caller, collection).await?);
        }
        Ok(described)
    }

    pub async fn collection(&self, caller: &Caller, named: &str) -> Result<Collection> {
        self.collection_within_limit(caller, Some(named)).await?;
        self.describe_collection(caller, self.visible_collection(caller, named).await?).await
    }

    pub async fn delete_collection(&self, caller: &Caller, named: &str) -> Result<()> {
        let id = self.managed_collection(caller, named).await?.id;
        match self.store.agent_with(&id).await? {
            Some(agent) => Err(ErrorKind::Conflict
                .error(format!("that collection holds the tools and grants of the agent {}", agent.uid))
                .hint(format!("it goes with its agent: toolyard agent delete {}", agent.uid))),
            None => self.discard_collection(caller, &id).await,
        }
    }

    /// Deletes it, even if it is an agent's.
    pub async fn discard_collection(&self, caller: &Caller, named: &str) -> Result<()> {
        let collection = self.managed_collection(caller, named).await?;
        if self.holds_grants(&collection, None).await? {
            caller.need(toolyard_types::Scope::Grants)?;
        }
        self.store.remove_collection(&collection).await
    }

    async fn describe_collection(&self, caller: &Caller, collection: StoredCollection) -> Result<Collection> {
        let (tools, is_inside) = (
            self.pinned_tools(caller, &collection).await?,
            self.viewer(caller).await?.owners.contains(&collection.owner_id),
        );
        let StoredCollection { id, owner_id, slug, name, description, is_public, forked_from, executor, created_at } =
            collection;
        let secrets = if is_inside { self.store.secrets(&owner_id).await? } else { Vec::new() };
        let variables = secrets.iter().filter_map(|secret| name_within(&secret.name, &id)).map(str::to_owned).collect();
        let (owner, executor_url) =
            (self.name_of(&owner_id).await?, executor.0.filter(|_| is_inside).map(|executor| executor.url));
        Ok(Collection {
            id,
            owner,
            slug,
            name,
            description,
            is_public,
            forked_from,
            created_at,
            tools,
            executor_url,
            variables,
        })
    }

    /// By its id, as `owner/slug`, or by its slug alone if it is the caller's or a team's.
    #[compiled_once]
    pub(crate) async fn visible_collection(&self, caller: &Caller, named: &str) -> Result<StoredCollection> {
        let viewer = self.viewer(caller).await?;
        let (owners, slug) = match named.split_once('/') {
            Some((owner, slug)) => (
                self.store
                    .user_called(owner.trim_start_matches('@'))
                    .await?
                    .map(|owner| owner.id)
                    .into_iter()
                    .collect(),
                slug,
            ),
            None => (viewer.owners.clone(), named),
        };
        let mut found = self.store.collection(named).await?;
        for owner in owners {
            if found.is_none() {
                found = self.store.collection_at(&owner, &slug_of(slug).unwrap_or_default()).await?;
            }
        }
        found.filter(|collection| collection.is_public || viewer.owners.contains(&collection.owner_id)).ok_or_else(
            || {
                ErrorKind::NotFound
                    .error(format!("there is no collection {}", text::head(named, 200)))
                    .hint("toolyard collection list")
            },
        )
    }

    pub(crate) async fn managed_collection(&self, caller: &Caller, named: &str) -> Result<StoredCollection> {
        let collection = self.visible_collection(caller, named).await?;
        if !self.viewer(caller).await?.managed.contains(&collection.owner_id) {
            let error =
                ErrorKind::Denied.error(format!("only its owner may change the collection {}", collection.slug));
            return Err(error.hint(format!("toolyard collection fork {}", collection.id)));
        }
        Ok(collection)
    }

    /// A key that is limited to a collection acts through it, whether or not it says so.
    pub(crate) async fn collection_within_limit<'a>(
        &self,
        caller: &'a Caller,
        asked: Option<&'a str>,
    ) -> Result<Option<&'a str>> {
        match (caller.terms.collection.as_deref(), asked) {
            (Some(only), Some(asked))
                if asked != only && Box::pin(self.visible_collection(caller, asked)).await?.id != only =>
            {
                Err(ErrorKind::Denied.error("this key reaches only one collection, and it is another"))
            }
            (only, asked) => Ok(only.or(asked)),
        }
    }

    /// For that source, or for any.
    async fn holds_grants(&self, collection: &StoredCollection, source_id: Option<&str>) -> Result<bool> {
        let grants = self.store.all_grants(&collection.owner_id).await?;
        Ok(grants
            .iter()
            .any(|row| row.collection_id == collection.id && source_id.is_none_or(|id| id == row.source_id)))
    }
}

fn slug_of(name: &str) -> Result<String> {
    let slug = name
        .to_lowercase()
        .split(|character: char| !character.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    if slug.is_empty() || name.chars().count() > MAX_NAME_CHARACTERS || name.contains(char::is_control) {
        return Err(ErrorKind::Usage.error(format!(
            "a collection's name has a letter or digit, and at most {MAX_NAME_CHARACTERS} characters"
        )));
    }
    Ok(slug)
}

fn check_text(text: Option<&str>) -> Result<()> {
    match text.is_some_and(|text| text.len() > MAX_TEXT_BYTES) {
        true => Err(ErrorKind::Usage.error(format!("a description or note has at most {MAX_TEXT_BYTES} bytes"))),
        false => Ok(()),
    }
}
