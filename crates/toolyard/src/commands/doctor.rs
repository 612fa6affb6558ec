//! `toolyard doctor`.

use toolyard_npm::{Checkup, Finding, Severity};
use toolyard_registry::{Caller, Home, Registry};
use toolyard_sandbox::Method;
use toolyard_types::{Error, Result};

use super::author::report;
use crate::cli::Format;
use crate::progress::Terminal;

const APPARMOR_SWITCH: &str = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns";

pub async fn doctor(format: Format, progress: &Terminal) -> Result<()> {
    let home = Home::from_env()?;
    let mut findings = vec![
        Severity::Pass.finding("home", home.folder.display().to_string()),
        Severity::Pass.finding("cache", home.cache.display().to_string()),
    ];
    let npm = home.npm()?;
    match Registry::open(&home, npm.clone()).await {
        Ok(registry) => {
            findings.push(Severity::Pass.finding("database", home.database.describe()));
            findings.push(match registry.check_secrets(&Caller::owner()).await {
                Ok(count) => Severity::Pass.finding("secrets", format!("{count} stored, and all of them open")),
                Err(error) => failure("secrets", error),
            });
        }
        Err(error) => findings.push(failure("database", error)),
    }
    match npm.check_up(progress).await {
        Ok(checkup) => findings.extend(machine_findings(checkup)),
        Err(error) => findings.push(failure("sandbox", error)),
    }
    report(&findings, format)
}

fn machine_findings(Checkup { node_path, node_version, method, passed_over }: Checkup) -> Vec<Finding> {
    let mut findings = vec![
        Severity::Pass.finding("node", format!("{node_version} at {}", node_path.display())),
        Severity::Pass.finding(
            "sandbox",
            format!("{} passed the self-test of files, environment, processes and network", method.name()),
        ),
    ];
    for (stronger, cause) in passed_over {
        let is_apparmor =
            stronger == Method::Namespaces && std::fs::read(APPARMOR_SWITCH).is_ok_and(|on| on.starts_with(b"1"));
        let fix = if is_apparmor {
            "; AppArmor restricts them: install packaging/apparmor/toolyard, as docs/sandbox.md says"
        } else {
            ""
        };
        findings
            .push(Severity::Warning.finding("sandbox", format!("{} cannot be used: {cause}{fix}", stronger.name())));
    }
    findings.extend(method.coarser_limits().into_iter().map(|limit| Severity::Warning.finding("sandbox", limit)));
    findings
}

fn failure(subject: &str, error: Error) -> Finding {
    let parts: Vec<String> = [Some(error.message), error.detail, error.hint].into_iter().flatten().collect();
    Severity::Failure.finding(subject, parts.join("; "))
}
