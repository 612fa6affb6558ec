//! The tool `devlog::write`.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolyard_app::Platform;
use toolyard_git::Opener;
use toolyard_types::{Call, Json, Result, Silent, Tool};

use crate::period::Period;
use crate::request::Request;
use crate::settings::Settings;
use crate::{markdown, prose};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Input {
    /// Absolute paths of granted folders, or URLs of repositories or accounts on GitHub or Gitea.
    #[schemars(length(min = 1, max = 200))]
    repositories: Vec<String>,
    /// Such as 2027-01-31 or `2 weeks ago`. The default is seven days before `until`.
    since: Option<String>,
    /// The default is now.
    until: Option<String>,
    /// Only commits whose author's name or address has one of these.
    #[serde(default)]
    authors: Vec<String>,
    /// Return the data, with every commit, in place of a post.
    #[serde(default)]
    data: bool,
    /// Have a model write the post, in the first person.
    #[serde(default)]
    prose: bool,
}

pub(crate) fn definition() -> Tool {
    toolyard_app::tool::<Input>(
        "write",
        "Summarises what changed in git repositories, as a Markdown post: commits, features, fixes and the most-changed files.",
    )
}

pub(crate) async fn call(platform: &Platform, call: Call<'_>) -> Result<Json> {
    let Input { repositories, since, until, authors, data, prose } = toolyard_app::input(&call)?;
    let (opener, usual) = (Opener::of_call(platform, crate::NAME, &call), Settings::default());
    let period = Period::parse(since.as_deref(), until.as_deref(), usual.days)?;
    let digest =
        Request { places: repositories, authors, ..Request::of(&usual, period) }.digest(&opener, &Silent).await?;
    Ok(match (data, prose) {
        (true, _) => Json::of(&digest),
        (_, true) => Json::of(&prose::write(&opener, &digest).await?),
        _ => json!({"title": markdown::title(&digest), "markdown": markdown::post(&digest)}).into(),
    })
}
