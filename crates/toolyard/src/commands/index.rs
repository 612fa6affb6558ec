//! `toolyard index` and `score-search`.

use std::path::Path;

use toolyard_registry::catalogue::Evaluation;
use toolyard_types::Result;

use crate::cli::Format;
use crate::output;
use crate::progress::Terminal;
use crate::session::open_registry;

pub async fn index(progress: &Terminal) -> Result<()> {
    open_registry().await?.index_fully(progress).await?;
    output::remark("Every tool is indexed.");
    Ok(())
}

pub async fn score(folder: &Path, format: Format, progress: &Terminal) -> Result<()> {
    match open_registry().await?.evaluate_search(folder, progress).await? {
        scores if format.json => output::json(&scores),
        Evaluation { tools, queries, recall_at_1, recall_at_5, ndcg_at_10 } => output::text(&format!(
            "{tools} tools, {queries} queries\nRecall@1  {recall_at_1:.3}\nRecall@5  {recall_at_5:.3}\nnDCG@10   {ndcg_at_10:.3}"
        )),
    }
}
