//! One question to a model, outside any conversation.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolyard_model::structured;
use toolyard_types::Result;

use crate::Agents;

impl Agents {
    /// From the default model, at the user's cost and within the caps of one run. A team's key is used if it has one.
    pub async fn ask_model<T: DeserializeOwned + JsonSchema>(
        &self,
        user: &str,
        team: Option<&str>,
        instructions: &str,
        input: &Value,
        check: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let (model, budget) = (self.model(user, team, None).await?, self.run_budget(user).await?);
        structured(&*model, instructions, input, &budget, check).await
    }
}
