//! `toolyard new`, `test`, `publish` and `withdraw`.

use std::path::Path;

use serde_json::json;
use toolyard_npm::{Finding, Severity};
use toolyard_registry::{Caller, Published};
use toolyard_types::{ErrorKind, Progress, Result, text};

use super::versions::describe_changes;
use crate::cli::Format;
use crate::output;
use crate::progress::Terminal;
use crate::session::{Session, open_registry};

pub fn new(name: &str) -> Result<()> {
    let folder = toolyard_npm::scaffold(name)?.display().to_string();
    let id = text::shell_word(&format!("{folder}::countWords"));
    output::remark(&format!("Made {folder}. Its tool is in src/index.ts. Try it:"));
    output::remark(&format!(r#"  toolyard run {id} '{{"text":"one two three"}}'"#));
    Ok(())
}

pub async fn test(folder: &Path, format: Format, progress: &Terminal) -> Result<()> {
    report(&open_registry().await?.review(&Caller::owner(), folder, progress).await?, format)
}

pub async fn publish(session: &Session, folder: &Path, team: Option<String>) -> Result<()> {
    let (_, package) = open_registry().await?.read_local(&Caller::owner(), folder).await?;
    session.progress.step(&format!("Publishing {}@{}", package.name, package.label));
    let Published { listing, findings, changes } =
        session.upload("/api/sources/publish", json!({"team": team}), package.archive()?).await?;
    for finding in findings.iter().filter(|finding| finding.severity == Severity::Warning) {
        output::remark(&format!("warning: {}: {}", finding.subject, finding.message));
    }
    let place = if session.registry.is_some() { " to this home" } else { "" };
    output::remark(&format!(
        "Published {}@{}{place}{}",
        listing.package.name,
        listing.package.version,
        describe_changes(&changes)
    ));
    listing.tools.iter().try_for_each(|entry| output::text(&entry.id))
}

pub async fn withdraw(session: &Session, version: &str) -> Result<()> {
    session.ask::<()>("DELETE /api/sources/versions", json!({"source": version})).await?;
    output::remark(&format!("Withdrew {version}"));
    Ok(())
}

/// Prints findings, and fails if any of them is a failure.
pub(super) fn report(findings: &[Finding], format: Format) -> Result<()> {
    let cells = |finding: &Finding| {
        let mark = match finding.severity {
            Severity::Pass => "ok",
            Severity::Warning => "warning",
            Severity::Failure => "FAILED",
        };
        vec![mark.to_owned(), finding.subject.clone(), finding.message.clone()]
    };
    match format.json {
        true => output::json(&findings)?,
        false => output::text(&output::table(&findings.iter().map(cells).collect::<Vec<_>>()))?,
    }
    match findings.iter().filter(|finding| finding.severity == Severity::Failure).count() {
        0 => Ok(()),
        1 => Err(ErrorKind::Package.error("1 check failed")),
        failures => Err(ErrorKind::Package.error(format!("{failures} checks failed"))),
    }
}
