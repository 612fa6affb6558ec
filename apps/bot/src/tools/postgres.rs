//! One statement on PostgreSQL, in a transaction of its own.

use std::time::Duration;

use futures_util::TryStreamExt;
use serde_json::{Value, json};
use sqlx::postgres::{PgConnectOptions, PgSslMode};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Executor, PgConnection, Row, SqlSafeStr, Statement as _};
use toolyard_egress::may_connect;
use toolyard_types::{Endpoint, Error, ErrorKind, Host, Result};
use url::Url;

use super::Cx;
use super::sql::{Statement, late};

const SECRET: &str = "DATABASE_URL";
const CONNECT_TIME: Duration = Duration::from_secs(10);
const QUERY_CANCELED: &str = "57014";
const MAX_BYTES: usize = 8 << 20;

pub(super) async fn run(cx: &Cx, statement: &Statement, writes: bool) -> Result<Value> {
    let options = options(cx).await?;
    let run = async { execute(&mut options.connect().await?, statement, writes).await };
    let patience = CONNECT_TIME + Duration::from_millis(statement.timeout_ms.into());
    tokio::time::timeout(patience, run).await.map_err(|_| late(statement.timeout_ms))?.map_err(|fault| {
        match fault.as_database_error() {
            Some(fault) if fault.code().as_deref() == Some(QUERY_CANCELED) => late(statement.timeout_ms),
            Some(fault) => ErrorKind::Tool.error(fault.message()),
            None => ErrorKind::Tool.error(fault.to_string()),
        }
    })
}

/// Built field by field, so that neither the URL nor this process's environment can bring in a file or another host.
async fn options(cx: &Cx) -> Result<PgConnectOptions> {
    let hint = |error: Error| error.hint(format!("toolyard grant bot-sql --secret {SECRET} --host HOST:PORT"));
    let url = cx
        .access
        .values
        .get(SECRET)
        .and_then(|url| Url::parse(url.expose()).ok())
        .filter(|url| url.scheme().starts_with("postgres"));
    let url = url.ok_or_else(|| {
        hint(
            ErrorKind::NeedsConfig.error(format!("no `file` was given, and no postgres:// URL is granted as {SECRET}")),
        )
    })?;
    let (named, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(5432));
    cx.secret_for(SECRET, named).map_err(hint)?;
    let addresses = tokio::net::lookup_host(format!("{named}:{port}"))
        .await
        .map_err(|fault| ErrorKind::Unreachable.error(format!("{named} cannot be found: {fault}")))?;
    let is_allowed = |address: &_| {
        Host::parse(named).is_some_and(|host| may_connect(&cx.access.grants, &Endpoint { host, port }, *address))
    };
    let address = addresses.map(|address| address.ip()).filter(is_allowed).min();
    let address = address.ok_or_else(|| {
        hint(ErrorKind::Denied.error(format!("{named}:{port}, or the address that it leads to, is not granted")))
    })?;
    let mode =
        url.query_pairs().find(|(name, _)| name == "sslmode").map_or(Ok(PgSslMode::Prefer), |(_, mode)| mode.parse());
    let mode = mode.map_err(|_| ErrorKind::NeedsConfig.error(format!("{SECRET} has an unknown `sslmode`")))?;
    // A certificate ties a name to its server. Without one, only the address that was judged will do.
    let host = if matches!(mode, PgSslMode::VerifyFull) { named.into() } else { address.to_string() };
    let [user, password, database] =
        [url.username(), url.password().unwrap_or_default(), url.path().trim_start_matches('/')]
            .map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy());
    Ok(PgConnectOptions::new_without_pgpass()
        .host(&host)
        .port(port)
        .ssl_mode(mode)
        .username(&user)
        .password(&password)
        .database(&database)
        .disable_statement_logging())
}

async fn execute(
    connection: &mut PgConnection,
    Statement { query, params, max_rows, timeout_ms, .. }: &Statement,
    writes: bool,
) -> sqlx::Result<Value> {
    let (query, mode) = (query.trim().trim_end_matches(';'), if writes { "WRITE" } else { "ONLY" });
    // A first query fixes the transaction's mode.
    connection
        .execute(AssertSqlSafe(format!("BEGIN READ {mode}; SET LOCAL statement_timeout = {timeout_ms}; SELECT 1")))
        .await?;
    let prepared = connection.prepare(AssertSqlSafe(query).into_sql_str()).await?;
    let columns: Vec<&str> = prepared.columns().iter().map(Column::name).collect();
    if columns.is_empty() && !writes {
        return Err(sqlx::Error::InvalidArgument("that statement returns no rows; executeSql makes changes".into()));
    }
    let first_word = query.split_whitespace().next().unwrap_or_default().to_lowercase();
    let is_plain = columns.is_empty() || ["explain", "show"].contains(&first_word.as_str());
    // PostgreSQL spells each of its types in JSON. The names are ours, since a statement may repeat its own.
    let names = (0..columns.len()).map(|place| format!("c{place}")).collect::<Vec<_>>().join(", ");
    let wrapped = format!(
        "WITH answer ({names}) AS (\n{query}\n) SELECT to_json(answer)::text FROM answer LIMIT {}",
        max_rows + 1
    );
    let bound = params.iter().fold(
        sqlx::query(AssertSqlSafe(if is_plain { query.into() } else { wrapped })).persistent(false),
        |bound, value| match value {
            Value::Bool(value) => bound.bind(*value),
            Value::Number(number) if number.is_i64() => bound.bind(number.as_i64()),
            Value::Number(number) => bound.bind(number.as_f64()),
            Value::Null | Value::String(_) => bound.bind(value.as_str().map(str::to_owned)),
            other => bound.bind(other.to_string()),
        },
    );
    sqlx::Connection::clear_cached_statements(connection).await?;
    let answer = if columns.is_empty() {
        json!({"changes": bound.execute(&mut *connection).await?.rows_affected()})
    } else {
        let (mut stream, mut rows, mut bytes, mut is_cut) = (bound.fetch(&mut *connection), Vec::new(), 0, false);
        while let Some(row) = stream.try_next().await? {
            let text: &str = row.try_get_unchecked(0)?;
            bytes += text.len();
            is_cut |= rows.len() == *max_rows as usize || bytes > MAX_BYTES;
            let fields = || serde_json::from_str::<serde_json::Map<_, _>>(text).ok().filter(|_| !is_plain);
            rows.extend((!is_cut).then(|| fields().map_or(json!([text]), |fields| fields.into_values().collect())));
        }
        json!({"columns": columns, "rows": rows, "isCut": is_cut})
    };
    connection.execute(if writes { "COMMIT" } else { "ROLLBACK" }).await.map(|_| answer)
}
