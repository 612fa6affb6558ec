//! Which key a user's requests to a model go out with.

use std::sync::Arc;

use toolyard_model::{Model, ModelName, Models};
use toolyard_types::Result;

use crate::Registry;

/// A user, a team that lends its key, and a model.
pub(crate) type Key = (String, Option<String>, ModelName);

impl Registry {
    pub fn models(&self) -> &Models {
        &self.models
    }

    /// With no name, the default. A team that has a key for it pays before the user does.
    pub async fn model(&self, user: &str, team: Option<&str>, name: Option<&str>) -> Result<Arc<Model>> {
        let (change_count, key) =
            (self.store.change_count().await?, (user.to_owned(), team.map(str::to_owned), self.models.name(name)?));
        if let Some(model) = self.opened_models.get(change_count, &key) {
            return Ok(model);
        }
        let mut secrets = self.keeper().open_all(user).await?;
        if let Some(team) = team {
            secrets.extend(self.keeper().open_all(team).await?);
        }
        let is_admin = self.store.user(user).await?.is_some_and(|user| user.is_admin);
        let model = self.models.open(&key.2, is_admin, &|name| secrets.get(name).cloned())?;
        Ok(self.opened_models.put(change_count, key, Arc::new(model)))
    }
}
