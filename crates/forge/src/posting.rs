//! Changes to a forge. Each can be tried again after a crash, and is then made once.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::Method;
use serde_json::{Value, json};
use toolyard_registry::{Post, Registry};
use toolyard_types::{ErrorKind, Json, Result, compiled_once};

use crate::{Forge, contents_of, encoded};

/// GitHub takes 65,536, with the mark.
const MAX_BODY_CHARACTERS: usize = 65_400;
/// GitHub's, as posts and minutes.
const LIMITS: [(u32, i64); 2] = [(80, 1), (500, 60)];
const SEARCHED_ISSUES: usize = 100;
const SEARCHED_LABELS: usize = 1000;

#[derive(serde::Serialize)]
pub enum Posting<'a> {
    Issue {
        title: &'a str,
    },
    Comment {
        on: i64,
    },
    /// Into the default branch.
    Pull {
        title: &'a str,
        branch: &'a str,
    },
}

/// For text from a model or a stranger, so that it notifies nobody.
pub fn without_mentions(text: &str) -> String {
    text.replace('@', "@\u{200b}")
}

impl Forge {
    /// Returns its `number` and `url`. With no `key`, the same words are the same post.
    #[compiled_once]
    pub async fn post<'a>(
        &'a self,
        registry: &Registry,
        user: &str,
        key: Option<&'a str>,
        posting: Posting<'a>,
        body: &str,
    ) -> Result<Value> {
        if body.chars().count() > MAX_BODY_CHARACTERS {
            return Err(
                ErrorKind::TooLarge.error(format!("a post on a forge has at most {MAX_BODY_CHARACTERS} characters"))
            );
        }
        let what = match posting {
            Posting::Issue { title } | Posting::Pull { title, .. } => format!("“{title}” at {}", self.api),
            Posting::Comment { on } => format!("a comment on #{on} at {}", self.api),
        };
        let whole_key = Json::of(&(&self.api, key.ok_or((&posting, body)))).to_string();
        let post = Post {
            user,
            key: &whole_key,
            is_by_content: key.is_none(),
            what: &what,
            // GitHub counts across repositories.
            account: self.api.split("/repos/").next().unwrap_or_default(),
            limits: &LIMITS,
        };
        let mark = format!("<!-- toolyard {} -->", post.id());
        let find = async {
            Ok(match posting {
                Posting::Comment { on } => self
                    .comments(on)
                    .await?
                    .iter()
                    .rfind(|it| it.body.contains(&mark))
                    .map(|it| json!({"number": on, "url": it.url})),
                _ => self
                    .issues("all", None, SEARCHED_ISSUES)
                    .await?
                    .iter()
                    .find(|it| it.body.contains(&mark))
                    .map(|it| json!({"number": it.number, "url": it.url})),
            })
        };
        let send = async {
            let body = format!("{body}\n\n{mark}");
            let (path, fields, number) = match posting {
                Posting::Issue { title } => ("/issues".into(), json!({"title": title, "body": body}), None),
                Posting::Comment { on } => (format!("/issues/{on}/comments"), json!({"body": body}), Some(json!(on))),
                Posting::Pull { title, branch } => (
                    "/pulls".into(),
                    json!({"title": title, "body": body, "head": branch, "base": self.default_branch().await?}),
                    None,
                ),
            };
            let made = self.ask(Method::POST, &path, Some(fields)).await?;
            Ok(json!({"number": number.as_ref().unwrap_or(&made["number"]), "url": made["html_url"]}))
        };
        registry.post_once(post, find, send).await
    }

    pub async fn close(&self, number: i64) -> Result<()> {
        self.ask(Method::PATCH, &format!("/issues/{number}"), Some(json!({"state": "closed"}))).await.map(drop)
    }

    /// Labels that the repository lacks are made.
    pub async fn label(&self, number: i64, labels: &[&str]) -> Result<()> {
        // GitHub makes them itself, and Gitea would pass over them.
        if !self.is_github {
            let known: Vec<Value> = self.pages("/labels?", SEARCHED_LABELS).await?;
            for name in labels.iter().filter(|name| known.iter().all(|label| label["name"] != **name)) {
                self.ask(Method::POST, "/labels", Some(json!({"name": name, "color": "#ededed"}))).await?;
            }
        }
        self.ask(Method::POST, &format!("/issues/{number}/labels"), Some(json!({"labels": labels}))).await.map(drop)
    }

    /// Squashes a pull request into its base, unless something has been pushed to it since the commit `head`.
    pub async fn merge(&self, number: i64, head: &str) -> Result<()> {
        if self.get::<Value>(&format!("/pulls/{number}")).await?["merged"] == true {
            return Ok(());
        }
        let (method, fields) = match self.is_github {
            true => (Method::PUT, json!({"merge_method": "squash", "sha": head})),
            false => (Method::POST, json!({"Do": "squash", "head_commit_id": head})),
        };
        self.ask(method, &format!("/pulls/{number}/merge"), Some(fields)).await.map(drop)
    }

    async fn default_branch(&self) -> Result<String> {
        Ok(self.get::<Value>("").await?["default_branch"].as_str().unwrap_or("main").into())
    }

    async fn tip(&self, branch: &str) -> Result<Option<String>> {
        let found = self.find(&format!("/branches/{}", encoded(branch))).await?;
        Ok(found.and_then(|branch| Some(branch["commit"][if self.is_github { "sha" } else { "id" }].as_str()?.into())))
    }

    /// Makes the branch if need be, gives it these files, and returns its last commit. It never writes to the default branch.
    pub async fn push(
        &self,
        branch: &str,
        message: &str,
        files: &BTreeMap<String, impl AsRef<[u8]> + Sync>,
    ) -> Result<String> {
        let base = self.default_branch().await?;
        if branch.trim_start_matches("refs/").trim_start_matches("heads/") == base {
            return Err(ErrorKind::Denied
                .error(format!("{base} is the default branch, which takes changes only by a pull request")));
        }
        if let Some(path) = files.keys().find(|path| path.split('/').any(|part| ["", ".", ".."].contains(&part))) {
            return Err(ErrorKind::InvalidInput.error(format!("{path} is not a path in a repository")));
        }
        if self.tip(branch).await?.is_none() {
            let (path, fields) = match self.is_github {
                true => ("/git/refs", json!({"ref": format!("refs/heads/{branch}"), "sha": self.tip(&base).await?})),
                false => ("/branches", json!({"new_branch_name": branch, "old_ref_name": base})),
            };
            self.ask(Method::POST, path, Some(fields)).await?;
        }
        for (path, text) in files {
            let (path, content) = (contents_of(path), BASE64_STANDARD.encode(text));
            let old = self.find(&format!("{path}?ref={}", encoded(branch))).await?;
            if old.as_ref().and_then(|old| old["content"].as_str()).is_some_and(|old| old.replace('\n', "") == content)
            {
                continue;
            }
            let mut fields = json!({"branch": branch, "message": message, "content": content});
            old.iter().for_each(|old| fields["sha"] = old["sha"].clone());
            // Gitea makes a file with POST.
            self.ask(if old.is_none() && !self.is_github { Method::POST } else { Method::PUT }, &path, Some(fields))
                .await?;
        }
        self.tip(branch).await?.ok_or_else(|| ErrorKind::NotFound.error(format!("the branch {branch} is gone")))
    }
}
