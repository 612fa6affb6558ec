//! What a server asks of its client. Its grants decide what reaches the caller.

use std::path::Path;

use serde_json::json;
use tokio_util::sync::CancellationToken;
use toolyard_types::{ErrorKind, Fields, Json, Listener, Result, Wishes};
use url::Url;

use super::connection::Connection;
use crate::message::{FieldsExt, Message, fields, no_such_method};

/// A question that nobody answers must not keep a server running with grants that it has lost.
pub(super) struct UntilRetired<'a>(pub &'a CancellationToken, pub &'a dyn Listener);

#[async_trait::async_trait]
impl Listener for UntilRetired<'_> {
    fn notify(&self, method: &str, params: Fields) {
        self.1.notify(method, params);
    }

    async fn ask(&self, questions: Fields) -> Result<Fields> {
        self.0.run_until_cancelled(self.1.ask(questions)).await.unwrap_or_else(|| Err(super::peer::stopped()))
    }

    fn wishes(&self) -> Wishes {
        self.1.wishes()
    }
}

impl Connection {
    /// A session serves clients that come later, so it starts with all that any of them might answer.
    pub fn all_capabilities() -> Fields {
        fields(json!({"elicitation": {"form": {}, "url": {}}, "roots": {}, "sampling": {"tools": {}}}))
    }

    pub fn allowed(&self, mut capabilities: Fields) -> Fields {
        capabilities.retain(|name, _| name != "sampling" || self.access.grants.sampling);
        if !self.access.grants.folders.is_empty() {
            capabilities.entry("roots".into()).or_default();
        }
        capabilities
    }

    /// Answers a request from a server that has a session.
    pub async fn respond(&self, Message { id, method, params, .. }: Message, listener: &dyn Listener) {
        let question =
            Json::of(&Fields::from([("method".into(), Json::of(&method)), ("params".into(), Json::of(&params))]));
        let answers = self.answer([("question".into(), question)].into(), listener).await;
        self.wire.send_later(Message::response(
            id,
            answers.map(|mut answers| answers.remove("question").unwrap_or_default()),
        ));
    }

    pub async fn answer(&self, questions: Fields, listener: &dyn Listener) -> Result<Fields> {
        let (mut answers, mut passed_on, mut about_roots) = (Fields::new(), Fields::new(), Vec::new());
        for (key, question) in questions {
            match question.fields().read::<String>("method").unwrap_or_default().as_str() {
                "ping" => _ = answers.insert(key, Json::default()),
                "roots/list" if !listener.wishes().capabilities.contains_key("roots") => {
                    _ = answers.insert(key, self.roots(None))
                }
                "roots/list" => {
                    about_roots.push(key.clone());
                    passed_on.insert(key, question);
                }
                "sampling/createMessage" if !self.access.grants.sampling => {
                    let error = ErrorKind::Denied.error("the server asked to use your model, and that is not granted");
                    return Err(error.hint(format!("toolyard grant {} --sampling", self.grantee)));
                }
                "sampling/createMessage" | "elicitation/create" => _ = passed_on.insert(key, question),
                other => return Err(no_such_method(other)),
            }
        }
        if !passed_on.is_empty() {
            answers.extend(listener.ask(passed_on).await?);
        }
        for key in about_roots {
            answers.entry(key).and_modify(|answer| *answer = self.roots(answer.fields().read("roots")));
        }
        Ok(answers)
    }

    /// The caller's roots that are in granted folders, or else those folders.
    fn roots(&self, callers: Option<Vec<Json>>) -> Json {
        let granted = || self.access.grants.folders.keys();
        let is_granted = |root: &Json| {
            let path = root.fields().read::<Url>("uri").and_then(|url| url.to_file_path().ok());
            path.is_some_and(|path| granted().any(|folder| path.starts_with(folder)))
        };
        let root = |folder: &Path| {
            Some(json!({"uri": Url::from_file_path(folder).ok()?, "name": folder.file_name()?.to_str()?}).into())
        };
        let mut roots: Vec<Json> = callers.into_iter().flatten().filter(is_granted).collect();
        if roots.is_empty() {
            roots = granted().filter(|folder| folder.is_dir()).filter_map(|folder| root(folder)).collect();
        }
        Json::of(&Fields::from([("roots".into(), Json::of(&roots))]))
    }
}
