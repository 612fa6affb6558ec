//! Which key a user's requests to a model go out with.

use std::sync::Arc;

use toolyard_model::{Model, ModelName, Models};
use toolyard_store::{ModelUsage, Window};
use toolyard_types::{ErrorKind, Result};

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
        let (model, is_lent) = match self.opened_models.get(change_count, &key) {
            Some(opened) => opened,
            None => self.opened_models.put(change_count, key.clone(), self.open_model(user, team, &key.2).await?),
        };
        if is_lent {
            self.check_lent_spending(user).await?;
        }
        Ok(model)
    }

    /// Also says whether someone else pays.
    async fn open_model(&self, user: &str, team: Option<&str>, name: &ModelName) -> Result<(Arc<Model>, bool)> {
        let own = self.keeper().open_all(user).await?;
        let teams = match team {
            Some(team) => self.keeper().open_all(team).await?,
            None => Default::default(),
        };
        let is_admin = self.store.user(user).await?.is_some_and(|user| user.is_admin);
        let model = self.models.open(name, is_admin, &|name| teams.get(name).or(own.get(name)).cloned())?;
        let is_lent =
            !is_admin && model.key_name().is_some_and(|key| teams.contains_key(key) || !own.contains_key(key));
        Ok((Arc::new(model), is_lent))
    }

    async fn check_lent_spending(&self, user: &str) -> Result<()> {
        let today = chrono::Utc::now().date_naive().to_string();
        let rows = self.store.model_usage(Some(user), &today, Window::first(u32::MAX)).await?;
        let cap = self.settings.models.lent_daily_cost;
        if rows.iter().map(ModelUsage::dollars).sum::<f64>() >= cap {
            let error = ErrorKind::Limit.error(format!("a key is lent only until its user has spent ${cap} in a day"));
            return Err(
                error.hint("wait until midnight UTC, or ask an admin to raise `lent_daily_cost` under [models]")
            );
        }
        Ok(())
    }
}
