//! Users, teams and who is in them.

use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use toolyard_types::{Result, compiled_once};

use crate::tables::user::{Column, Entity};
use crate::tables::{identity, member};
use crate::{Identity, Member, Store, User, Window, new_id};

/// The user that the local command line acts as. The first migration makes it.
pub const OWNER_ID: &str = "owner";
/// The team, of no members, that owns what `sync` finds.
pub const CATALOGUE_ID: &str = "catalogue";

impl User {
    /// One who comes through another service, and never signs in. Nobody can sign up under a name with a dot.
    pub fn guest(service: &str, id: impl std::fmt::Display) -> Self {
        let name = format!("{service}.{id}");
        Self { id: name.clone(), ..Self::named(&name) }
    }

    pub fn is_guest(&self) -> bool {
        self.name.contains('.')
    }

    /// One who cannot sign in yet.
    pub fn named(name: &str) -> Self {
        let (id, name, created_at) = (new_id(), name.to_owned(), chrono::Utc::now());
        Self { id, name, email: None, is_verified: false, password: None, is_admin: false, is_team: false, created_at }
    }
}

impl Store {
    pub async fn add_user(&self, user: User) -> Result<User> {
        self.put(user.clone(), "that name or email address").await.map(|()| user)
    }

    pub async fn change_user(&self, id: &str, change: impl FnOnce(&mut User) -> Result<()>) -> Result<User> {
        self.amend(Entity::find_by_id(id), "that name or email address", change).await
    }

    /// With all that the user owns.
    pub async fn remove_user(&self, id: &str) -> Result<()> {
        self.delete(Entity::delete_many().filter(Column::Id.eq(id))).await.map(drop)
    }

    #[compiled_once]
    pub async fn user(&self, id: &str) -> Result<Option<User>> {
        self.one(Entity::find_by_id(id)).await
    }

    pub async fn user_called(&self, name_or_email: &str) -> Result<Option<User>> {
        let column = if name_or_email.contains('@') { Column::Email } else { Column::Name };
        self.one(Entity::find().filter(column.eq(name_or_email.trim().to_lowercase()))).await
    }

    pub async fn user_with_identity(&self, issuer: &str, subject: &str) -> Result<Option<User>> {
        match self.one(identity::Entity::find_by_id((issuer.to_owned(), subject.to_owned()))).await? {
            Some(identity) => self.user(&identity.owner_id).await,
            None => Ok(None),
        }
    }

    pub async fn has_identity(&self, user: &str) -> Result<bool> {
        Ok(self.one(identity::Entity::find().filter(identity::Column::OwnerId.eq(user))).await?.is_some())
    }

    pub async fn put_identity(&self, identity: Identity) -> Result<()> {
        self.put_quietly(identity, "the identity").await
    }

    /// People or teams, by name.
    pub async fn users(&self, is_team: bool, window: Window) -> Result<Vec<User>> {
        self.all(
            window.of(Entity::find()
                .filter(Column::IsTeam.eq(is_team))
                .filter(Column::Id.ne(CATALOGUE_ID))
                .order_by_asc(Column::Name)),
        )
        .await
    }

    pub async fn members(&self, team: &str) -> Result<Vec<Member>> {
        self.all(member::Entity::find().filter(member::Column::OwnerId.eq(team)).order_by_asc(member::Column::UserId))
            .await
    }

    /// The oldest team first.
    pub async fn memberships(&self, user: &str) -> Result<Vec<Member>> {
        self.all(member::Entity::find().filter(member::Column::UserId.eq(user)).order_by_asc(member::Column::OwnerId))
            .await
    }

    pub async fn put_member(&self, member: Member) -> Result<()> {
        self.put(member, "the member").await
    }

    pub async fn remove_member(&self, team: &str, user: &str) -> Result<bool> {
        self.delete(
            member::Entity::delete_many()
                .filter(member::Column::OwnerId.eq(team))
                .filter(member::Column::UserId.eq(user)),
        )
        .await
    }
}
