//! SQL on a granted SQLite file, or on the PostgreSQL of a granted `DATABASE_URL`. Each statement goes in the decision log first.

use std::path::{Path, PathBuf};
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_agent::Outcome;
use toolyard_app::Reach;
use toolyard_types::{Access, ErrorKind, Grants, Result, text};

use super::{Cx, Table, code, postgres};

const SOURCE: &str = "sql";
/// Of an answer's rows, as JSON.
pub(super) const MAX_BYTES: usize = 8 << 20;

pub(super) fn add_to(table: &mut Table) {
    table.add(
        SOURCE,
        "querySql",
        "Runs one read-only SQL statement on a SQLite file or a PostgreSQL database.",
        |cx, input| run(cx, input, false),
    );
    table
        .add(
            SOURCE,
            "executeSql",
            "Runs one SQL statement that changes a SQLite file or a PostgreSQL database.",
            |cx, input| run(cx, input, true),
        )
        .asks_first();
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct Statement {
    #[schemars(length(min = 1, max = 100_000))]
    pub query: String,
    /// For ? in SQLite, or $1 and so on in PostgreSQL.
    #[serde(default)]
    pub params: Vec<Value>,
    /// The absolute path of a SQLite file. With none, it is PostgreSQL.
    file: Option<PathBuf>,
    #[serde(default = "usual::<100>")]
    #[schemars(range(min = 1, max = 10_000))]
    pub max_rows: u32,
    #[serde(default = "usual::<5000>")]
    #[schemars(range(min = 1, max = 60_000))]
    pub timeout_ms: u32,
}

fn usual<const N: u32>() -> u32 {
    N
}

async fn run(cx: Cx, statement: Statement, writes: bool) -> Result<Value> {
    let Statement { query, params, file, timeout_ms, .. } = &statement;
    let context = json!({"query": query, "params": params, "file": file, "writes": writes});
    cx.record([&cx.user, "", ""], "QUERY", query, &context, Outcome::Pending).await;
    let result = match file {
        Some(file) => on_sqlite(&cx, &statement, file, writes).await,
        None => postgres::run(&cx, &statement, writes).await,
    };
    let (said, outcome) = match &result {
        Ok(answer) => (
            format!(
                "It gave {} rows, and changed {}.",
                answer["rows"].as_array().map_or(0, Vec::len),
                answer["changes"].as_u64().unwrap_or(0)
            ),
            Outcome::Success,
        ),
        Err(error) => (error.message.clone(), Outcome::Failure),
    };
    cx.record(
        [&cx.user, "", ""],
        "QUERY",
        &said,
        &json!({"query": text::head(query, 200), "timeoutMs": timeout_ms}),
        outcome,
    )
    .await;
    result
}

async fn on_sqlite(
    cx: &Cx,
    Statement { query, params, max_rows, timeout_ms, .. }: &Statement,
    file: &Path,
    writes: bool,
) -> Result<Value> {
    if file.is_relative() {
        return Err(ErrorKind::InvalidInput.error("invalid input: `file` must be an absolute path"));
    }
    let (reach, node) = (Reach::granted(cx, "bot-sql", &cx.access), code::node(cx).await?);
    let file = reach.resolve(file)?;
    if !writes && !file.is_file() {
        return Err(ErrorKind::NotFound.error(format!("there is no file {}", file.display())));
    }
    // SQLite keeps its journal and its write-ahead log beside the file.
    let folder = file.parent().unwrap_or(&file);
    let has_log = ["-wal", "-journal"].iter().any(|ending| Path::new(&format!("{}{ending}", file.display())).exists());
    let grant =
        |mode| format!("toolyard grant bot-sql --dir {}", text::shell_word(&format!("{}{mode}", folder.display())));
    if writes && !(reach.writes(&file) && reach.writes(folder)) {
        return Err(ErrorKind::Denied
            .error("a change needs the file's folder, granted for writing")
            .hint(grant(":rw")));
    }
    if has_log && !reach.reads(folder) {
        return Err(ErrorKind::Denied.error("its latest changes are in a log beside it").hint(grant("")));
    }
    let access = Access {
        grants: Grants { folders: cx.access.grants.folders.clone(), ..Grants::default() },
        ..Access::default()
    };
    let input =
        json!({"file": file, "query": query, "params": params, "maxRows": max_rows, "maxBytes": MAX_BYTES, "writes": writes, "hasLog": has_log}).to_string();
    let ran = code::run(cx, node, &["--no-warnings", "--eval", include_str!("../../js/sqlite.cjs")], &input, access);
    let ran = tokio::time::timeout(Duration::from_millis((*timeout_ms).into()), ran)
        .await
        .map_err(|_| late(*timeout_ms))??;
    let answer: Value = serde_json::from_str(ran["stdout"].as_str().unwrap_or_default())
        .unwrap_or_else(|_| json!({"error": ran["stderr"]}));
    answer["error"].as_str().map(|cause| ErrorKind::Tool.error(cause)).map_or(Ok(answer), Err)
}

pub(super) fn late(timeout_ms: u32) -> toolyard_types::Error {
    ErrorKind::Timeout
        .error(format!("the statement passed its time limit of {timeout_ms} ms"))
        .hint("raise `timeoutMs`")
}
