//! Keys, sessions and one-time codes. Only their hashes are kept.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use schemars::JsonSchema;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::{Deserialize, Serialize};
use toolyard_types::{ContentHash, Result, Scope};

use crate::tables::token::{Column, Entity};
use crate::{Packed, Store, Token};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Key,
    Session,
    SignIn,
    Verification,
    Reset,
    Invitation,
    /// OAuth's authorization code, its refresh token and its access token.
    Consent,
    Connection,
    Access,
}

/// What a user has agreed to let an OAuth client do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Consent {
    pub client_id: String,
    pub redirect_uri: String,
    /// PKCE's.
    pub challenge: String,
    /// The path of the one MCP endpoint that its tokens are for. `/` means all of them.
    pub audience: String,
}

/// What a token is good for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Terms {
    pub scopes: BTreeSet<Scope>,
    /// The id of the one collection that a key reaches.
    pub collection: Option<String>,
    /// The name of the one source that a key reaches.
    pub source: Option<String>,
    pub calls_per_minute: Option<NonZeroU32>,
    /// The address that a code was made for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// The id of the team that an invitation leads into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub consent: Option<Box<Consent>>,
}

impl Store {
    pub async fn add_token(&self, token: Token) -> Result<()> {
        self.put(token, "the key").await
    }

    pub async fn token(&self, hash: &ContentHash) -> Result<Option<Token>> {
        self.one(Entity::find().filter(Column::Hash.eq(hash.as_str()))).await
    }

    pub async fn token_with_id(&self, id: &str) -> Result<Option<Token>> {
        self.one(Entity::find_by_id(id)).await
    }

    pub async fn change_token(&self, id: &str, change: impl FnOnce(&mut Token) -> Result<()>) -> Result<Token> {
        self.amend(Entity::find_by_id(id), "the key", change).await
    }

    /// Oldest first.
    pub async fn tokens(&self, owner: &str, purpose: Purpose) -> Result<Vec<Token>> {
        self.all(
            Entity::find()
                .filter(Column::OwnerId.eq(owner))
                .filter(Column::Purpose.eq(Packed(purpose)))
                .order_by_asc(Column::Id),
        )
        .await
    }

    /// Whether any was there. Of two who spend one code at once, only one gets `true`.
    pub async fn remove_tokens(&self, owner: &str, ids: &[&str]) -> Result<bool> {
        self.delete(
            Entity::delete_many().filter(Column::OwnerId.eq(owner)).filter(Column::Id.is_in(ids.iter().copied())),
        )
        .await
    }

    pub async fn remove_expired_tokens(&self) -> Result<()> {
        self.delete(Entity::delete_many().filter(Column::ExpiresAt.lt(chrono::Utc::now()))).await.map(drop)
    }
}
