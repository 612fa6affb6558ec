//! The tools.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use toolyard_app::{Platform, input, tool};
use toolyard_community::Body;
use toolyard_community::web::receipt;
use toolyard_store::Window;
use toolyard_types::{Call, Json, Result, Tool};

use crate::collection::{Collection, DIRECTORY, PASSAGES};
use crate::today;

#[derive(JsonSchema)]
struct Nothing {}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Words, or what it should be about.
    query: String,
    /// Only this author's.
    #[serde(default)]
    author: String,
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct FindBusiness {
    /// A name, or what is wanted.
    #[serde(default)]
    query: String,
    #[serde(default)]
    category: String,
    #[schemars(range(min = 1, max = 100))]
    limit: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
struct Submit {
    fields: Body,
    /// For the moderators.
    #[serde(default)]
    note: String,
}

pub(crate) fn definitions() -> Vec<Tool> {
    vec![
        tool::<Search>("search", "Finds quotes and passages by their words or their meaning, each with its citation."),
        tool::<Nothing>("today", "Gives the quote of the day, with its citation."),
        tool::<Submit>(
            "submit",
            "Submits a quote for moderators to approve. Its fields are text and author, and any of work, translator, \
             division, paragraph and url.",
        ),
        tool::<FindBusiness>("findBusiness", "Searches the community's business directory by name or category."),
        tool::<Submit>(
            "submitBusiness",
            "Submits a business listing for moderators to approve. Its fields are name and category, and any of \
             description, address, city, phone, email, website and hours.",
        ),
    ]
}

pub(crate) async fn call(platform: &Platform, call: Call<'_>) -> Result<Json> {
    let search = async |collection: &'static Collection, words: &str, group: &str, limit: Option<u32>| {
        let found = collection.search(platform, words, group, Window::first(limit.unwrap_or(10))).await?;
        Ok(Json::of(&json!({"total": found.total, "results": found.items})))
    };
    match call.tool {
        "today" => Ok(Json::of(&today::quote(platform).await?.ok_or_else(today::none_yet)?)),
        "search" => {
            let Search { query, author, limit } = input(&call)?;
            search(&PASSAGES, &query, &author, limit).await
        }
        "findBusiness" => {
            let FindBusiness { query, category, limit } = input(&call)?;
            search(&DIRECTORY, &query, &category, limit).await
        }
        name => {
            let (Submit { fields, note }, collection) =
                (input(&call)?, if name == "submit" { &PASSAGES } else { &DIRECTORY });
            Ok(Json::of(&receipt(&collection.submit(platform, call.caller, &fields, note).await?)))
        }
    }
}
