//! What is on a forge.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Method;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use toolyard_registry::Registry;
use toolyard_types::{Access, ErrorKind, Result, text};

use crate::{Forge, contents_of, in_url, locate};

/// Gitea gives no more.
const PAGE_SIZE: usize = 50;
const MAX_EVENTS: usize = 5000;
const MAX_COMMENTS: usize = 5000;
const MAX_REPOSITORIES: usize = 1000;

/// One of an account's repositories.
#[derive(Deserialize)]
pub struct Listed {
    pub name: String,
    pub private: bool,
    /// In Gitea, it is public, but its owner is hidden from strangers.
    #[serde(default)]
    pub internal: bool,
    pub fork: bool,
}

/// A pull request is one too.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Issue {
    pub number: i64,
    pub title: String,
    #[serde(default, deserialize_with = "text")]
    pub body: String,
    /// `open` or `closed`.
    pub state: String,
    #[serde(rename(deserialize = "user"), deserialize_with = "text")]
    pub author: String,
    #[serde(deserialize_with = "texts")]
    pub labels: Vec<String>,
    #[serde(rename(deserialize = "html_url"))]
    pub url: String,
    pub updated_at: String,
}

#[derive(Serialize, Deserialize)]
pub struct Comment {
    #[serde(rename(deserialize = "user"), deserialize_with = "text")]
    pub author: String,
    #[serde(default, deserialize_with = "text")]
    pub body: String,
    #[serde(rename(deserialize = "html_url"))]
    pub url: String,
}

#[derive(Clone, Copy)]
pub enum Deed<'a> {
    Labelled(&'a str),
    Closed,
}

pub struct Event {
    pub id: i64,
    /// A login.
    pub actor: String,
    pub created_at: String,
}

/// Of a string, a user or a label. Null is empty.
fn text_of(value: &Value) -> String {
    value.as_str().or(value["login"].as_str()).or(value["name"].as_str()).unwrap_or_default().into()
}

fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Value::deserialize(deserializer).map(|value| text_of(&value))
}

fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    Ok(Option::<Vec<Value>>::deserialize(deserializer)?.iter().flatten().map(text_of).collect())
}

impl Issue {
    pub fn has_label(&self, label: &str) -> bool {
        self.labels.iter().any(|own| own.eq_ignore_ascii_case(label))
    }
}

impl Forge {
    /// `path` ends in `?` or `&`.
    pub(crate) async fn pages<T: DeserializeOwned>(&self, path: &str, most: usize) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for page in 1..=most.div_ceil(PAGE_SIZE) {
            // GitHub reads `per_page`, and Gitea `limit`.
            let rows: Option<Vec<T>> =
                self.get(&format!("{path}per_page={PAGE_SIZE}&limit={PAGE_SIZE}&page={page}")).await?;
            let rows = rows.unwrap_or_default();
            // Gitea leaves some events out of a full page, and gives all comments at once.
            let is_last = rows.is_empty()
                || rows.len() > PAGE_SIZE
                || (self.is_github && rows.len() < PAGE_SIZE)
                || (!self.is_github && path.ends_with("comments?"));
            all.extend(rows);
            if is_last {
                break;
            }
        }
        all.truncate(most);
        Ok(all)
    }

    /// The repositories of the user or organisation at that URL, as a stranger sees them.
    pub async fn public_repositories(registry: &Registry, access: &Arc<Access>, account: &str) -> Result<Vec<Listed>> {
        let (is_github, api) = locate(&format!("{}/repos", account.trim_end_matches('/')))?;
        let mut forge = Self::at(registry, access, is_github, api.replacen("/repos/", "/users/", 1))?;
        // GitHub lists only public ones here, and its token raises the quota. Gitea would list all that it can see.
        forge.authorization.take_if(|_| !is_github);
        let mut all: Vec<Listed> = forge.pages("?", MAX_REPOSITORIES + 1).await?;
        if all.len() > MAX_REPOSITORIES {
            let error = ErrorKind::TooLarge.error(format!("{account} has more than {MAX_REPOSITORIES} repositories"));
            return Err(error.hint("name those that you want"));
        }
        all.retain(|listed| !listed.private && !listed.internal);
        Ok(all)
    }

    /// As it is on the default branch.
    pub async fn file(&self, path: &str) -> Result<Option<Vec<u8>>> {
        let Some(found) = self.find(&contents_of(path)).await? else { return Ok(None) };
        let content = found["content"].as_str().and_then(|it| BASE64_STANDARD.decode(it.replace('\n', "")).ok());
        // A forge leaves out the content of a large file.
        content.filter(|content| !content.is_empty() || found["size"] == 0).map(Some).ok_or_else(|| {
            ErrorKind::TooLarge.error(format!("{} is not a file of at most 1 MB", text::head(path, 200)))
        })
    }

    /// Newest first, with the pull requests. `state` is `open`, `closed` or `all`.
    pub async fn issues(&self, state: &str, label: Option<&str>, most: usize) -> Result<Vec<Issue>> {
        let filter = label.map(|label| format!("labels={}&", in_url(label))).unwrap_or_default();
        let mut issues: Vec<Issue> = self.pages(&format!("/issues?state={}&{filter}", in_url(state)), most).await?;
        // Gitea takes a label that does not exist for no filter.
        issues.retain(|issue| label.is_none_or(|label| issue.has_label(label)));
        Ok(issues)
    }

    pub async fn issue(&self, number: i64) -> Result<Issue> {
        self.get(&format!("/issues/{number}")).await
    }

    pub async fn comments(&self, number: i64) -> Result<Vec<Comment>> {
        self.pages(&format!("/issues/{number}/comments?"), MAX_COMMENTS).await
    }

    /// The last time that it was done to an issue, and by whom.
    pub async fn last(&self, number: i64, deed: Deed<'_>) -> Result<Option<Event>> {
        let list = if self.is_github { "events" } else { "timeline" };
        let events: Vec<Value> = self.pages(&format!("/issues/{number}/{list}?"), MAX_EVENTS).await?;
        if events.len() == MAX_EVENTS {
            return Err(ErrorKind::Limit.error(format!("#{number} passed the limit of {MAX_EVENTS} events")));
        }
        let is_it =
            |event: &&Value| match (deed, event["event"].as_str().or(event["type"].as_str()).unwrap_or_default()) {
                // In Gitea, one kind of event both adds and removes, and its body says which.
                (Deed::Labelled(label), kind) => {
                    (kind == "labeled" || (kind == "label" && event["body"] == "1"))
                        && text_of(&event["label"]).eq_ignore_ascii_case(label)
                }
                (Deed::Closed, kind) => ["closed", "close"].contains(&kind),
            };
        let actor = if self.is_github { "actor" } else { "user" };
        Ok(events.iter().rfind(is_it).map(|event| Event {
            id: event["id"].as_i64().unwrap_or(0),
            actor: text_of(&event[actor]),
            created_at: text_of(&event["created_at"]),
        }))
    }

    /// The commit at the tip of a pull request.
    pub async fn head(&self, number: i64) -> Result<String> {
        Ok(text_of(&self.get::<Value>(&format!("/pulls/{number}")).await?["head"]["sha"]))
    }

    pub async fn diff(&self, number: i64) -> Result<String> {
        let (ending, kind) = if self.is_github { ("", "application/vnd.github.diff") } else { (".diff", "text/plain") };
        let headers =
            [("accept", kind)].into_iter().chain(self.authorization.as_deref().map(|value| ("authorization", value)));
        let answer = self
            .service
            .send(Method::GET, &format!("{}/pulls/{number}{ending}", self.api), &Vec::from_iter(headers), None)
            .await?;
        Ok(String::from_utf8_lossy(answer.body()).into())
    }
}
