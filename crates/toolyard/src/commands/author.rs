//! `toolyard new` and `test`.

use std::path::Path;

use toolyard_npm::{Finding, Severity};
use toolyard_types::{ErrorKind, Result, text};

use super::Session;
use crate::cli::Format;
use crate::output;

pub fn new(name: &str) -> Result<()> {
    let folder = toolyard_npm::scaffold(name)?.display().to_string();
    let id = text::shell_word(&format!("{folder}::countWords"));
    output::remark(&format!("Made {folder}. Its tool is in src/index.ts. Try it:"));
    output::remark(&format!(r#"  toolyard run {id} '{{"text":"one two three"}}'"#));
    Ok(())
}

pub async fn test(session: &Session<'_>, folder: &Path, format: Format) -> Result<()> {
    let findings = session.registry.review(&session.caller, folder, session.progress).await?;
    session.progress.clear();
    report(&findings, format)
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
