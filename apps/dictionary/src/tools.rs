//! The tools. What they return may go to a model, so they see only what a community has opened to one.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolyard_app::{Platform, input, tool};
use toolyard_community::Body;
use toolyard_community::web::receipt;
use toolyard_registry::Caller;
use toolyard_types::{Call, ErrorKind, Json, Result, Tool};

use crate::dictionary::{self, Dictionary, split_id};
use crate::index::search::Side;
use crate::suggestions::{self, Improvement};
use crate::translate::{Direction, translate};

#[derive(JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// A word of the language, or English.
    query: String,
    /// A language's code. Without it, all are searched.
    #[serde(default)]
    language: String,
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Translate {
    #[schemars(length(max = 400))]
    text: String,
    /// A language's code.
    language: String,
    #[serde(default)]
    direction: Direction,
}

#[derive(Deserialize, JsonSchema)]
struct SuggestWord {
    /// A language's code.
    language: String,
    /// `word`, and any of `type`, `phonemic`, `translations`, `definitions`, `examples`, `grammar`, `etymology` and
    /// `cultural_context`.
    fields: Body,
    /// For the curators: where it is from.
    #[serde(default)]
    note: String,
}

#[derive(Deserialize, JsonSchema)]
struct SuggestChange {
    /// The entry's, from a search.
    id: String,
    #[serde(flatten)]
    improvement: Improvement,
}

pub(crate) fn definitions() -> Vec<Tool> {
    vec![
        tool::<Nothing>(
            "languages",
            "Lists the community dictionaries that are open to models, with their codes and licences.",
        ),
        tool::<Search>(
            "search",
            "Looks up a word in a community's dictionary, in its language or in English, forgiving spelling.",
        ),
        tool::<Translate>(
            "translate",
            "Glosses text word by word from a community's dictionary. Cites its entries, and marks each word that it lacks.",
        ),
        tool::<SuggestWord>("suggestWord", "Suggests a new dictionary entry, for its curators to approve."),
        tool::<SuggestChange>("suggestChange", "Suggests a change to a dictionary entry, for its curators to approve."),
    ]
}

async fn open(platform: &Platform, caller: &Caller, code: &str) -> Result<Dictionary> {
    Dictionary::open(platform, caller, code).await?.for_model().ok_or_else(|| {
        let code = code.trim().to_lowercase();
        let error = ErrorKind::Denied.error(format!("the curators of {code} have not opened it to models or tools"));
        error.hint(format!("if its community agrees: toolyard dictionary set --lang {code} --model allow"))
    })
}

pub(crate) async fn call(platform: &Platform, call: Call<'_>) -> Result<Json> {
    let caller = &Caller::with_scopes(call.caller, []);
    let all = async || -> Result<Vec<Dictionary>> {
        Ok(Dictionary::all(platform, caller, "").await?.iter().filter_map(Dictionary::for_model).collect())
    };
    Ok(match call.tool {
        "languages" => {
            let describe = |it: &Dictionary| json!({"code": it.book().code, "meta": it.book().settings.meta});
            Json::of(&all().await?.iter().map(describe).collect::<Vec<_>>())
        }
        "search" => {
            let Search { query, language, limit } = input(&call)?;
            let all = if language.is_empty() { all().await? } else { vec![open(platform, caller, &language).await?] };
            let found = dictionary::search(&all, &query, Side::All, 0, limit.unwrap_or(10))?;
            Json::of(&json!({"total": found.total, "entries": found.json()}))
        }
        "translate" => {
            let Translate { text, language, direction } = input(&call)?;
            Json::of(&translate(platform, &open(platform, caller, &language).await?, None, &text, direction).await?)
        }
        "suggestWord" => {
            let SuggestWord { language, fields, note } = input(&call)?;
            let dictionary = open(platform, caller, &language).await?;
            Json::of(&receipt(&suggestions::add(platform, &dictionary, call.caller, &fields, note).await?))
        }
        _ => {
            let SuggestChange { id, improvement } = input(&call)?;
            let (code, number) = split_id(&id)?;
            let dictionary = open(platform, caller, code).await?;
            Json::of(&receipt(&suggestions::improve(platform, &dictionary, (call.caller, number), improvement).await?))
        }
    })
}
