//! Looks for spam among Hacker News's new stories, and drafts replies. That site takes posts only from people.

use futures_util::{StreamExt, TryStreamExt, stream};
use hyper::Method;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_types::{Result, text};

use super::{Cx, Table};

const API: &str = "https://hacker-news.firebaseio.com/v0";
const AT_ONCE: usize = 8;

pub(super) fn add_to(table: &mut Table) {
    table.add(
        "hackernews",
        "watchHackerNews",
        "Finds spam among the Hacker News stories that are new since the last call, and drafts a reply to each.",
        watch,
    );
}

#[derive(Deserialize, JsonSchema)]
struct Watch {
    /// How many stories to read. The default is 30.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Verdicts {
    spam: Vec<Spam>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Spam {
    id: u64,
    reason: String,
    draft: String,
}

async fn watch(cx: Cx, Watch { limit }: Watch) -> Result<Value> {
    let (service, note, limit) = (cx.service("Hacker News"), format!("hacker news/{}", cx.user), limit.unwrap_or(30));
    let (last, newest): (Option<u64>, _) = (
        cx.store().note(&note).await?,
        service.json(Method::GET, &format!("{API}/newstories.json"), None, None).await?,
    );
    let mut ids: Vec<u64> =
        newest.as_array().into_iter().flatten().filter_map(Value::as_u64).filter(|id| Some(*id) > last).collect();
    ids.sort_unstable();
    // A first call starts from the newest. Later ones skip none.
    ids.drain(..if last.is_none() { ids.len().saturating_sub(limit) } else { 0 });
    let unread = ids.drain(limit.min(ids.len())..).len();
    let urls: Vec<String> = ids.iter().map(|id| format!("{API}/item/{id}.json")).collect();
    let reads: Vec<_> = urls.iter().map(|url| service.json(Method::GET, url, None, None)).collect();
    let items: Vec<Value> = stream::iter(reads).buffered(AT_ONCE).try_collect().await?;
    let story = |item: &Value| json!({"id": item["id"], "title": item["title"], "url": item["url"], "text": text::head(item["text"].as_str().unwrap_or_default(), 1000)});
    let stories: Vec<Value> =
        items.iter().filter(|item| item["title"].is_string() && item["dead"] != true).map(story).collect();
    let find = |id: u64| stories.iter().find(|story| story["id"] == id).ok_or(format!("there is no story {id}"));
    let mut found = Vec::new();
    if !stories.is_empty() {
        let check = |verdicts: &Verdicts| verdicts.spam.iter().try_for_each(|spam| find(spam.id).map(drop));
        found = cx.ask_model(include_str!("../prompts/spam.md"), &json!(stories), check).await?.spam;
    }
    cx.store().put_note(&note, &ids.last().copied().or(last).unwrap_or(0)).await?;
    let shown = |Spam { id, reason, draft }: &Spam| json!({"story": find(*id).ok(), "discussion": format!("https://news.ycombinator.com/item?id={id}"), "reason": reason, "draft": draft});
    Ok(json!({"read": stories.len(), "unread": unread, "spam": found.iter().map(shown).collect::<Value>()}))
}
