//! Issues and pull requests. The token is whichever secret has been granted for the repository's host.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_forge::{Forge, Posting};
use toolyard_types::{ContentHash, Json, Result};

use super::{Cx, Table};

const SOURCE: &str = "forge";

pub(super) fn add_to(table: &mut Table) {
    table.add(
        SOURCE,
        "listIssues",
        "Lists the issues and pull requests of a GitHub or Gitea repository, newest first.",
        list,
    );
    table.add(SOURCE, "readIssue", "Reads a GitHub or Gitea issue or pull request, with its comments.", read);
    table.add(SOURCE, "readDiff", "Gives the diff of a GitHub or Gitea pull request.", diff);
    table.add(SOURCE, "createIssue", "Opens an issue on GitHub or Gitea.", create).asks_first();
    table.add(SOURCE, "commentOnIssue", "Comments on a GitHub or Gitea issue or pull request.", comment).asks_first();
    table.add(SOURCE, "closeIssue", "Closes a GitHub or Gitea issue or pull request.", close).asks_first();
    table
        .add(
            SOURCE,
            "createPullRequest",
            "Puts files on a new branch on GitHub or Gitea, and opens a pull request for it.",
            pull,
        )
        .asks_first();
}

#[derive(Deserialize, JsonSchema)]
struct In<T> {
    /// Its URL, or OWNER/NAME on GitHub.
    repository: String,
    #[serde(flatten)]
    rest: T,
}

impl<T> In<T> {
    fn open(self, cx: &Cx) -> Result<(Forge, T)> {
        Ok((Forge::open(cx, &cx.access, &self.repository)?, self.rest))
    }
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    /// The default is open.
    #[schemars(regex(pattern = "^(open|closed|all)$"))]
    state: Option<String>,
    label: Option<String>,
    /// The default is 30.
    #[schemars(range(min = 1, max = 500))]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Numbered {
    number: i64,
}

#[derive(Deserialize, JsonSchema)]
struct Titled {
    #[schemars(length(min = 1, max = 255))]
    title: String,
    #[serde(default)]
    body: String,
}

#[derive(Deserialize, JsonSchema)]
struct Remark {
    number: i64,
    #[schemars(length(min = 1))]
    body: String,
}

#[derive(Deserialize, JsonSchema)]
struct Change {
    #[serde(flatten)]
    titled: Titled,
    /// The whole new text of each file, by its path.
    #[schemars(extend("minProperties" = 1, "maxProperties" = 20))]
    files: BTreeMap<String, String>,
}

async fn list(cx: Cx, input: In<Listing>) -> Result<Value> {
    let (forge, Listing { state, label, limit }) = input.open(&cx)?;
    let mut issues = forge.issues(state.as_deref().unwrap_or("open"), label.as_deref(), limit.unwrap_or(30)).await?;
    issues.iter_mut().for_each(|issue| issue.body = toolyard_types::text::head(&issue.body, 200));
    Ok(json!({"issues": issues}))
}

async fn read(cx: Cx, input: In<Numbered>) -> Result<Value> {
    let (forge, Numbered { number }) = input.open(&cx)?;
    let (issue, comments) = tokio::try_join!(forge.issue(number), forge.comments(number))?;
    Ok(json!({"issue": issue, "comments": comments}))
}

async fn diff(cx: Cx, input: In<Numbered>) -> Result<Value> {
    let (forge, Numbered { number }) = input.open(&cx)?;
    Ok(json!({"diff": forge.diff(number).await?}))
}

async fn create(cx: Cx, input: In<Titled>) -> Result<Value> {
    let (forge, Titled { title, body }) = input.open(&cx)?;
    forge.post(&cx, &cx.user, None, Posting::Issue { title: &title }, &body).await
}

async fn comment(cx: Cx, input: In<Remark>) -> Result<Value> {
    let (forge, Remark { number, body }) = input.open(&cx)?;
    forge.post(&cx, &cx.user, None, Posting::Comment { on: number }, &body).await
}

async fn close(cx: Cx, input: In<Numbered>) -> Result<Value> {
    let (forge, Numbered { number }) = input.open(&cx)?;
    forge.close(number).await.map(|()| json!({"number": number, "state": "closed"}))
}

async fn pull(cx: Cx, input: In<Change>) -> Result<Value> {
    let (forge, Change { titled: Titled { title, body }, files }) = input.open(&cx)?;
    // Named for its content, so that no call writes over a branch that is there.
    let branch = format!("toolyard/{}", &ContentHash::of(Json::of(&(&title, &files)).as_str()).as_str()[..12]);
    forge.push(&branch, &title, &files).await?;
    forge.post(&cx, &cx.user, None, Posting::Pull { title: &title, branch: &branch }, &body).await
}
