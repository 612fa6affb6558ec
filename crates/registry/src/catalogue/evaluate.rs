//! Scores search on a set of tools and labelled queries, with the indexing and ranking that real searches get.

use std::collections::HashSet;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_search::{Index, Query};
use toolyard_types::{Context, ErrorKind, Health, Progress, Result, Tool, text};

use super::document::document;
use super::{Entry, Hit, Package};
use crate::Registry;

const DEPTH: usize = 10;

/// Each score is a mean over the queries.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evaluation {
    pub tools: usize,
    pub queries: usize,
    pub recall_at_1: f64,
    pub recall_at_5: f64,
    pub ndcg_at_10: f64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Described {
    name: String,
    description: Option<String>,
    #[serde(default)]
    input_schema: Value,
}

#[derive(Deserialize)]
struct Labelled {
    query: String,
    relevant: HashSet<String>,
}

impl Registry {
    /// `folder` has tools.jsonl and queries.jsonl. The catalogue plays no part, and stays as it is.
    pub async fn evaluate_search(&self, folder: &Path, progress: &dyn Progress) -> Result<Evaluation> {
        let (tools, queries): (Vec<Described>, Vec<Labelled>) =
            (read_lines(&folder.join("tools.jsonl"))?, read_lines(&folder.join("queries.jsonl"))?);
        let names: HashSet<&String> = tools.iter().map(|tool| &tool.name).collect();
        if let Some(unfit) = queries
            .iter()
            .find(|query| query.relevant.is_empty() || !query.relevant.iter().all(|name| names.contains(name)))
        {
            return Err(ErrorKind::Usage.error(format!(
                "the query `{}` needs `relevant` names, all from tools.jsonl",
                text::head(&unfit.query, 80)
            )));
        }
        let mut scores = Evaluation { tools: tools.len(), queries: queries.len(), ..Evaluation::default() };
        let scratch = tempfile::tempdir().cannot("make a folder for the index")?;
        let index = Index::open(&scratch.path().join("index"), &self.finder.meanings)?;
        let mut update = index.update()?;
        tools.into_iter().try_for_each(|tool| update.add(&document(&hit_of(tool), None)))?;
        update.commit("").and_then(|()| index.refresh())?;
        index.embed_missing(None, progress).await?;
        progress.step("Searching");
        for Labelled { query, mut relevant } in queries {
            let (found, wanted) =
                (index.search(&Query { text: Some(query), limit: DEPTH, ..Query::default() }).await?, relevant.len());
            // A score must not pass for the model's when the model had no part in it.
            if let Some(shortfall) = found.shortfall {
                return Err(ErrorKind::System.error(shortfall));
            }
            let hits =
                found.hits.iter().map(|payload| serde_json::from_slice::<Hit>(payload).cannot("read the search index"));
            let ranks: Vec<usize> = hits
                .collect::<Result<Vec<_>>>()?
                .iter()
                .enumerate()
                .filter(|(_, hit)| relevant.remove(&hit.entry.tool.name))
                .map(|(rank, _)| rank)
                .collect();
            let (gain, share) = (|rank: usize| 1.0 / (rank as f64 + 2.0).log2(), 1.0 / scores.queries as f64);
            let recall = |depth: usize| ranks.iter().filter(|rank| **rank < depth).count() as f64 / wanted as f64;
            scores.recall_at_1 += share * recall(1);
            scores.recall_at_5 += share * recall(5);
            scores.ndcg_at_10 +=
                share * ranks.iter().copied().map(gain).sum::<f64>() / (0..wanted.min(DEPTH)).map(gain).sum::<f64>();
        }
        Ok(scores)
    }
}

fn hit_of(Described { name, description, input_schema }: Described) -> Hit {
    let tool =
        Tool { name: name.clone(), description: description.unwrap_or_default(), input_schema, ..Tool::default() };
    let entry = Entry { id: name, tool, health: Health::Unknown, health_detail: None, checked_at: None, quality: 0.0 };
    Hit { package: Package { source_id: "set".into(), ..Package::default() }, entry }
}

fn read_lines<T: DeserializeOwned>(file: &Path) -> Result<Vec<T>> {
    let invalid = |cause: String| {
        ErrorKind::Usage.error(format!("{} {cause}", file.display())).hint("docs/search.md shows the format")
    };
    let bytes = std::fs::read(file).map_err(|cause| invalid(format!("cannot be read: {cause}")))?;
    let text = text::decode(&bytes).ok_or_else(|| invalid("is not UTF-8".into()))?;
    let items = serde_json::Deserializer::from_str(&text)
        .into_iter()
        .collect::<Result<Vec<T>, _>>()
        .map_err(|fault| invalid(format!("is not valid: {fault}")))?;
    Some(items).filter(|items| !items.is_empty()).ok_or_else(|| invalid("is empty".into()))
}
