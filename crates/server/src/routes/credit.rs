//! Prepaid credit, and statements of it.

use axum::body::Body;
use axum::http::header;
use axum::response::{IntoResponse, Response};
use chrono::SecondsFormat;
use schemars::JsonSchema;
use serde::Deserialize;
use toolyard_files::csv::as_text;
use toolyard_registry::market::{Issue, LedgerLine};
use toolyard_store::Window;
use toolyard_types::{Context, Credit, Result, Scope};

use crate::answer::{Data, Page, data};
use crate::gate::Access::With;
use crate::request::Cx;
use crate::table::{Handled, Table};

const EXPORTED_AT_ONCE: u32 = 1000;
const HEADING: &str = "number,time,kind,amount,balance,other party,for,reference\n";

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /api/credit", With(Scope::Usage), "Show your balance", balance);
    table.add("POST /api/credit", With(Scope::Admin), "Issue credit, or take some back", issue);
    table.add("GET /api/credit/statement", With(Scope::Usage), "List what you have paid and earned", statement);
    table.add("GET /api/credit/statement.csv", With(Scope::Usage), "All of that as CSV, oldest first", export);
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Whose {
    /// The team's, in place of your own.
    team: Option<String>,
}

async fn balance(cx: Cx, Whose { team }: Whose) -> Handled<Data<Credit>> {
    Ok(data(cx.balance(&cx.caller, team.as_deref()).await?))
}

async fn issue(cx: Cx, issue: Issue) -> Handled<Data<Credit>> {
    Ok(data(cx.issue_credit(&cx.caller, issue).await?))
}

async fn statement(cx: Cx, Whose { team }: Whose) -> Handled<Page<LedgerLine>> {
    Ok(cx.page(cx.statement(&cx.caller, team.as_deref(), None, cx.ahead()).await?))
}

async fn export(cx: Cx, Whose { team }: Whose) -> Handled<Response> {
    cx.balance(&cx.caller, team.as_deref()).await?;
    let next = async |(cx, team, after): (Cx, Option<String>, i64)| {
        let lines = cx.statement(&cx.caller, team.as_deref(), Some(after), Window::first(EXPORTED_AT_ONCE)).await?;
        let Some(last) = lines.last().map(|line| line.number) else { return Ok(None) };
        Result::<_>::Ok(Some((to_csv(lines)?, (cx, team, last))))
    };
    let rows = futures_util::stream::try_unfold((cx, team, 0), next);
    let body =
        Body::from_stream(futures_util::StreamExt::chain(futures_util::stream::iter([Ok(HEADING.into())]), rows));
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=statement.csv"),
    ];
    Ok((headers, body).into_response())
}

fn to_csv(lines: Vec<LedgerLine>) -> Result<Vec<u8>> {
    let mut csv = csv::WriterBuilder::new().quote_style(csv::QuoteStyle::NonNumeric).from_writer(Vec::new());
    for LedgerLine { number, created_at, kind, amount, balance, other, what, reference } in lines {
        let time = created_at.to_rfc3339_opts(SecondsFormat::Secs, true);
        let row = (number, time, kind, amount, balance, as_text(&other), as_text(&what), reference);
        csv.serialize(row).cannot("write the statement")?;
    }
    csv.into_inner().cannot("write the statement")
}
