//! One statement on PostgreSQL, in a transaction of its own.

use std::time::Duration;

use futures_util::TryStreamExt;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use sqlx::postgres::{PgConnectOptions, PgRow, PgSslMode};
use sqlx::{AssertSqlSafe, Column, ConnectOptions, Executor, PgConnection, Row, SqlSafeStr, Statement as _, TypeInfo};
use toolyard_egress::may_connect;
use toolyard_types::{Endpoint, Error, ErrorKind, Host, Result};
use url::Url;

use super::Cx;
use super::sql::{MAX_BYTES, Statement, late};

/// A superuser is a member of every role.
const REACHES_THE_MACHINE: &str =
    "SELECT pg_has_role('pg_read_server_files', 'MEMBER') OR pg_has_role('pg_execute_server_program', 'MEMBER')";
const SECRET: &str = "DATABASE_URL";
const CONNECT_TIME: Duration = Duration::from_secs(10);
const QUERY_CANCELED: &str = "57014";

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

/// Built field by field, so that the URL cannot bring in a file or another host.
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
    let usual = if address.is_loopback() { PgSslMode::Prefer } else { PgSslMode::VerifyFull };
    let mode = url.query_pairs().find(|(name, _)| name == "sslmode").map_or(Ok(usual), |(_, mode)| mode.parse());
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

async fn execute(connection: &mut PgConnection, statement: &Statement, writes: bool) -> sqlx::Result<Value> {
    let Statement { query, params, max_rows, timeout_ms, .. } = statement;
    if query.contains('\0') || params.iter().filter_map(Value::as_str).any(|text| text.contains('\0')) {
        return Err(sqlx::Error::InvalidArgument("PostgreSQL takes no NUL in text".into()));
    }
    // A first query fixes the transaction's mode.
    let mode = if writes { "WRITE" } else { "ONLY" };
    let begin = format!("BEGIN READ {mode}; SET LOCAL statement_timeout = {timeout_ms}; SELECT 1; SAVEPOINT start");
    connection.execute(AssertSqlSafe(begin)).await?;
    if !writes && sqlx::query_scalar(REACHES_THE_MACHINE).fetch_one(&mut *connection).await? {
        let cause = "that role can read the server's files, so querySql refuses it; make one that may only SELECT";
        return Err(sqlx::Error::InvalidArgument(cause.into()));
    }
    // This refuses anything but one whole statement.
    let prepared = connection.prepare(AssertSqlSafe(query.as_str()).into_sql_str()).await?;
    let columns: Vec<&str> = prepared.columns().iter().map(Column::name).collect();
    if columns.is_empty() && !writes {
        return Err(sqlx::Error::InvalidArgument("that statement returns no rows; executeSql makes changes".into()));
    }
    // EXPLAIN, SHOW and a WITH that writes cannot be wrapped.
    let wrapped = wrap(query, columns.len(), *max_rows);
    let is_wrapped = connection.prepare(AssertSqlSafe(wrapped.as_str()).into_sql_str()).await.is_ok();
    connection.execute("ROLLBACK TO start; RELEASE start").await?;
    let mut sql = if is_wrapped { wrapped } else { query.clone() };
    if !params.is_empty() {
        // Unlike a bound value, a literal takes the type that its place calls for.
        connection.execute(AssertSqlSafe(format!("PREPARE asked AS {sql}"))).await?;
        sql = format!("EXECUTE asked ({})", params.iter().map(literal).collect::<Vec<_>>().join(", "));
    }
    let answer = if columns.is_empty() {
        json!({"changes": connection.execute(AssertSqlSafe(sql)).await?.rows_affected()})
    } else {
        let (mut stream, mut rows, mut bytes, mut is_cut) =
            (connection.fetch(AssertSqlSafe(sql)), Vec::new(), 0, false);
        while let Some(row) = stream.try_next().await? {
            let texts = (0..row.len())
                .map(|place| row.try_get_unchecked(place))
                .collect::<sqlx::Result<Vec<Option<&str>>>>()?;
            bytes += texts.iter().flatten().map(|text| text.len()).sum::<usize>();
            is_cut |= rows.len() == *max_rows as usize || bytes > MAX_BYTES;
            if !is_cut {
                rows.push(if is_wrapped { unwrap(texts[0].unwrap_or_default())? } else { as_printed(&row, &texts) });
            } else if !writes {
                break;
            }
        }
        json!({"columns": columns, "rows": rows, "isCut": is_cut})
    };
    if !writes && answer["isCut"] == true {
        // Hanging up ends the statement, and rolls it back. Anything more would wait for all its rows.
        return Ok(answer);
    }
    // A pooler would hand the name on to its next client.
    connection.execute("DEALLOCATE ALL").await?;
    connection.execute(if writes { "COMMIT" } else { "ROLLBACK" }).await.map(|_| answer)
}

/// PostgreSQL then spells each type in JSON, and cuts what is too long. The names are ours, since a statement may repeat its own.
fn wrap(query: &str, columns: usize, max_rows: u32) -> String {
    let is_remark = |rest: &str| {
        rest.lines()
            .all(|line| line.trim().is_empty() || line.trim().starts_with("--") && !line.contains(['\'', '"', '$']))
    };
    let query = query.rsplit_once(';').filter(|(_, rest)| is_remark(rest)).map_or(query, |(statement, _)| statement);
    let names = (0..columns).map(|place| format!("c{place}")).collect::<Vec<_>>().join(", ");
    let row = format!("left(to_json(toolyard_answer)::text, {})", MAX_BYTES + 1);
    format!("WITH toolyard_answer ({names}) AS (\n{query}\n) SELECT {row} FROM toolyard_answer LIMIT {}", max_rows + 1)
}

fn unwrap(row: &str) -> sqlx::Result<Vec<Value>> {
    let fields: IndexMap<&str, &RawValue> =
        serde_json::from_str(row).map_err(|fault| sqlx::Error::Decode(fault.into()))?;
    Ok(fields.values().map(|field| exact(field.get())).collect())
}

fn as_printed(row: &PgRow, texts: &[Option<&str>]) -> Vec<Value> {
    let value = |text: &str, kind: &str| match kind {
        "BOOL" => json!(text == "t"),
        "INT2" | "INT4" | "INT8" | "FLOAT4" | "FLOAT8" | "NUMERIC" | "JSON" | "JSONB" => exact(text),
        _ => json!(text),
    };
    texts
        .iter()
        .zip(row.columns())
        .map(|(text, column)| text.map_or(Value::Null, |text| value(text, column.type_info().name())))
        .collect()
}

/// A number that a double would round stays text.
fn exact(json: &str) -> Value {
    let digits = |number: &str| {
        number.split('e').next().unwrap_or_default().replace(['-', '.'], "").trim_matches('0').to_owned()
    };
    let is_exact = |value: &Value| !value.is_f64() || digits(&value.to_string()) == digits(json);
    serde_json::from_str(json).ok().filter(is_exact).unwrap_or_else(|| json.into())
}

fn literal(value: &Value) -> String {
    let text = match value {
        Value::Null => return "NULL".into(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    format!("E'{}'", text.replace('\\', r"\\").replace('\'', "''"))
}
