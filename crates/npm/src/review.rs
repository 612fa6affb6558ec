//! Checks a package as a registry would, before its author publishes it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::manifest::{check_field, declarations};
use crate::{Build, Installed};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Pass,
    Warning,
    Failure,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub severity: Severity,
    /// The file or tool that it is about.
    pub subject: String,
    pub message: String,
}

impl Severity {
    pub fn finding(self, subject: &str, message: impl Into<String>) -> Finding {
        Finding { severity: self, subject: subject.to_owned(), message: message.into() }
    }
}

impl Installed {
    /// All that can be checked without calling a tool.
    pub fn review(&self, build: &Build) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut report = |severity: Severity, message: String| findings.push(severity.finding("package.json", message));
        if self.label.parse::<nodejs_semver::Version>().is_err() {
            report(Severity::Failure, "\"version\" is not a semantic version, such as 0.1.0".into());
        }
        if !self.about().keywords.iter().any(|keyword| keyword == "tpmjs") {
            report(Severity::Warning, "add \"tpmjs\" to \"keywords\", or a registry's sweep will not find it".into());
        }
        let field = &self.manifest["tpmjs"];
        for fault in check_field(field).into_iter().filter(|_| !field.is_null()) {
            report(Severity::Failure, format!("tpmjs.{} {}", fault.path, fault.message));
        }
        for (name, _) in declarations(field).filter(|(name, _)| !build.tools.iter().any(|tool| tool.answers_to(name))) {
            report(Severity::Failure, format!("tpmjs.tools declares \"{name}\", which is not exported as a tool"));
        }
        findings
            .extend(build.problems.iter().map(|problem| Severity::Failure.finding(&problem.export, &problem.message)));
        findings.extend(build.unbundled_because.iter().map(|cause| {
            Severity::Warning.finding("bundle", format!("runs unbundled, which starts more slowly: {cause}"))
        }));
        let terse = build.tools.iter().filter(|tool| tool.description.trim().chars().count() < 20);
        findings.extend(terse.map(|tool| {
            Severity::Warning.finding(&tool.name, "agents choose by description; write at least 20 characters")
        }));
        findings
    }
}
