//! The tools. Each syncs first, which keeps its answer fresh, and shows that the caller may read every repository.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolyard_app::{Platform, input, tool};
use toolyard_git::Opener;
use toolyard_types::{Call, ErrorKind, Json, Result, Silent, Tool};

use crate::group::Group;
use crate::search::USUAL_LIMIT;

#[derive(Deserialize, JsonSchema)]
struct In<T> {
    /// A named set of repositories. The default is `default`.
    group: Option<String>,
    #[serde(flatten)]
    rest: T,
}

#[derive(Deserialize, JsonSchema)]
struct Adding {
    /// Absolute paths of granted folders, or URLs on GitHub or Gitea.
    #[schemars(length(min = 1, max = 200))]
    repositories: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Running {
    /// The most of each list to return. The default is 10.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<usize>,
    /// Have a model describe the closest pairs.
    #[serde(default)]
    prose: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Searching {
    /// What the function does, in a few words.
    query: Option<String>,
    /// In place of a query: whole functions to find copies of, however they are named.
    #[schemars(length(max = 1_000_000))]
    code: Option<String>,
    /// With `code`: a file name whose ending tells its language, such as a.ts.
    file: Option<String>,
    /// The default is 10.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

pub(crate) fn definitions() -> Vec<Tool> {
    vec![
        tool::<In<Adding>>("add", "Adds code repositories to a group, so that they can be searched and compared."),
        tool::<In<Running>>(
            "run",
            "Compares a group's repositories: duplicated functions, modules worth sharing, and shared terms and dependencies.",
        ),
        tool::<In<Searching>>(
            "search",
            "Finds functions that are already written in a group's repositories, by words or by similar code. \
             Call it before writing a helper.",
        ),
    ]
}

pub(crate) async fn call(platform: &Platform, call: Call<'_>) -> Result<Json> {
    let opener = Opener::of_call(platform, crate::NAME, &call);
    let group = Group::named(&opener, input::<In<serde_json::Value>>(&call)?.group.as_deref())?;
    if call.tool == "add" {
        let Adding { repositories } = input::<In<_>>(&call)?.rest;
        return Ok(json!({"added": group.add(&repositories, None, &Silent).await?}).into());
    }
    group.sync(&Silent).await?;
    if call.tool == "run" {
        let Running { limit, prose } = input::<In<_>>(&call)?.rest;
        let (mut report, limit) = (group.run(prose).await?, limit.unwrap_or(USUAL_LIMIT));
        report.weaves.truncate(limit);
        report.gains.truncate(limit);
        report.modules.truncate(limit);
        report.matches.truncate(limit);
        return Ok(Json::of(&report));
    }
    let Searching { query, code, file, limit } = input::<In<_>>(&call)?.rest;
    let hits = match (query, code.zip(file), limit.unwrap_or(USUAL_LIMIT)) {
        (Some(query), None, limit) => group.search(&query, limit).await?,
        (None, Some((code, file)), limit) => group.search_like(&file, code, limit).await?,
        _ => return Err(ErrorKind::InvalidInput.error("give either `query`, or `code` with `file`")),
    };
    Ok(json!({"functions": hits}).into())
}
