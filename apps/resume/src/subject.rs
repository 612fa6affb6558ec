//! Which resume a tool or a command means.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use toolyard_types::{ErrorKind, Result};

use crate::document::{check_size, invalid};
use crate::library::USUAL_NAME;
use crate::{Cx, gist, library, tailor};

/// Which resume is meant.
#[derive(Default, Deserialize, JsonSchema)]
pub(crate) struct Subject {
    /// A JSON Resume.
    pub resume: Option<Map<String, Value>>,
    /// Or the name of a stored one. The default is `resume`.
    pub stored: Option<String>,
    /// Or a gist, as `USER` or `USER/FILE`.
    pub gist: Option<String>,
}

impl Subject {
    /// Its name, if it is a stored one.
    pub fn name(&self) -> Option<&str> {
        (self.resume.is_none() && self.gist.is_none()).then(|| self.stored.as_deref().unwrap_or(USUAL_NAME))
    }

    pub async fn read(&self, cx: &Cx<'_>) -> Result<Value> {
        match (&self.resume, &self.stored, &self.gist) {
            (Some(resume), None, None) => {
                let resume = Value::Object(resume.clone());
                check_size(resume.to_string().len()).map(|()| resume)
            }
            (None, name, None) => Ok(library::current(cx, name.as_deref().unwrap_or(USUAL_NAME)).await?.content.0),
            (None, None, Some(gist)) => {
                let (user, file) =
                    gist.split_once('/').map_or((gist.as_str(), None), |(user, file)| (user, Some(file)));
                gist::read(cx, user, file).await
            }
            _ => Err(invalid("give only one of `resume`, `stored` and `gist`")),
        }
    }

    /// For what can do without one: null if none is named and none is stored.
    pub async fn read_if_any(&self, cx: &Cx<'_>) -> Result<Value> {
        match self.read(cx).await {
            Err(error) if error.kind == ErrorKind::NotFound && self.name().is_some() && self.stored.is_none() => {
                Ok(Value::Null)
            }
            read => read,
        }
    }

    pub async fn rewrite(
        &self,
        cx: &Cx<'_>,
        resume: &Value,
        instruction: &str,
    ) -> Result<(Value, Vec<tailor::Change>)> {
        let name = self.name().map(library::name).transpose()?.or(self.gist.clone()).unwrap_or_default();
        tailor::rewrite(cx, resume, tailor::Request { instruction, name: &name, is_for_visitor: false }).await
    }
}
