//! Which tools may run, and which must wait for a person.

use schemars::JsonSchema;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder};
use serde::{Deserialize, Serialize};
use toolyard_types::Result;

use crate::tables::rule::{Column, Entity};
use crate::{Store, StoredRule};

/// From the loosest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    Allow,
    Ask,
    Deny,
}

impl Store {
    pub async fn rules(&self, owners: &[&str]) -> Result<Vec<StoredRule>> {
        self.all(Entity::find().filter(Column::OwnerId.is_in(owners.iter().copied())).order_by_asc(Column::Pattern))
            .await
    }

    pub async fn put_rule(&self, rule: StoredRule) -> Result<()> {
        self.put(rule, "the rule").await
    }

    /// Whether it was there.
    pub async fn remove_rule(&self, owner: &str, pattern: &str) -> Result<bool> {
        self.delete(Entity::delete_many().filter(Column::OwnerId.eq(owner)).filter(Column::Pattern.eq(pattern))).await
    }
}
