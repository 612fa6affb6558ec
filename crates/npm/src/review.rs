//! Checks a package as a registry would, before its author publishes it.

use std::sync::Arc;

use async_trait::async_trait;
use serde::Serialize;
use serde_json::Value;
use toolyard_types::{Call, ErrorKind, Progress, Result, Tool};

use crate::{Installed, Npm, Recipe, RecipeStore};

const CATEGORIES: &str = "research web data documentation engineering security statistics ops agent utilities html \
    compliance web-scraping data-processing file-operations communication database api-integration image-processing \
    text-analysis automation ai-ml monitoring doc text sandbox finance legal hr marketing cx edu sales";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Pass,
    Warning,
    Failure,
}

#[derive(Debug, Serialize)]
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

struct JustInstalled;

#[async_trait]
impl RecipeStore for JustInstalled {
    async fn recipe(&self) -> Result<Recipe> {
        Err(ErrorKind::System.error("the cache was emptied during the test").hint("run it again"))
    }
}

impl Npm {
    pub async fn review(self: &Arc<Self>, installed: &Installed, progress: &dyn Progress) -> Result<Vec<Finding>> {
        let manifest = self.installed_manifest(&installed.name, &installed.version)?;
        let build = &installed.build;
        let mut findings = review_manifest(&manifest, &build.tools);
        findings
            .extend(build.problems.iter().map(|problem| Severity::Failure.finding(&problem.export, &problem.message)));
        if let Some(cause) = &build.unbundled_because {
            findings.push(
                Severity::Warning.finding("bundle", format!("runs unbundled, which starts more slowly: {cause}")),
            );
        }
        let source = self.source(installed.name.clone(), installed.version.clone(), Box::new(JustInstalled));
        for tool in &build.tools {
            if tool.description.trim().chars().count() < 20 {
                findings.push(
                    Severity::Warning.finding(&tool.name, "agents choose by description; write at least 20 characters"),
                );
            }
            let check =
                declarations(&manifest).find(|(name, _)| tool.answers_to(name)).map(|(_, entry)| &entry["healthCheck"]);
            let keys: Vec<&str> = tool.required_env().collect();
            let (severity, message) = match check.and_then(|check| check.get("testParams")) {
                _ if !keys.is_empty() => {
                    (Severity::Pass, format!("loads; not called, as it needs {}", keys.join(", ")))
                }
                Some(input) => {
                    progress.step(&format!("Calling {}", tool.name));
                    let call = Call {
                        tool: &tool.name,
                        input: &input.clone().into(),
                        caller: "",
                        access: &Arc::default(),
                        progress,
                    };
                    match source.call(call).await.result {
                        Ok(_) => (Severity::Pass, "answers its healthCheck.testParams".into()),
                        Err(error) => (Severity::Failure, format!("fails on its healthCheck.testParams: {error}")),
                    }
                }
                None if build.rehearsed.contains(&tool.name) => (Severity::Pass, "answers a sample input".into()),
                None if check.is_some_and(|check| check["skipExecution"] == true) => {
                    (Severity::Pass, "loads; asks not to be called".into())
                }
                None => (Severity::Warning, "gave no answer to a made-up input; give it healthCheck.testParams".into()),
            };
            findings.push(severity.finding(&tool.name, message));
        }
        Ok(findings)
    }
}

fn declarations(manifest: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let entries = manifest["tpmjs"]["tools"].as_array().into_iter().flatten();
    entries.map(|entry| (entry["name"].as_str().or(entry["exportName"].as_str()).unwrap_or_default(), entry))
}

fn review_manifest(manifest: &Value, tools: &[Tool]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut report = |severity: Severity, message: String| findings.push(severity.finding("package.json", message));
    if manifest["version"].as_str().is_none_or(|version| version.parse::<nodejs_semver::Version>().is_err()) {
        report(Severity::Failure, "\"version\" is not a semantic version, such as 0.1.0".into());
    }
    let has_keyword =
        manifest["keywords"].as_array().is_some_and(|keywords| keywords.iter().any(|keyword| keyword == "tpmjs"));
    let field = &manifest["tpmjs"];
    if !has_keyword {
        report(Severity::Warning, "add \"tpmjs\" to \"keywords\", or a registry's sweep will not find it".into());
    }
    if !field.is_null() && !CATEGORIES.split(' ').any(|category| field["category"] == category) {
        report(Severity::Failure, format!("tpmjs.category must be one of: {}", CATEGORIES.replace(' ', ", ")));
    }
    for (name, entry) in declarations(manifest) {
        if !tools.iter().any(|tool| tool.answers_to(name)) {
            report(Severity::Failure, format!("tpmjs.tools declares \"{name}\", which is not exported as a tool"));
        }
        if entry["description"].as_str().is_some_and(|text| !(20..=500).contains(&text.chars().count())) {
            report(
                Severity::Failure,
                format!("the description of \"{name}\" in tpmjs.tools must have 20 to 500 characters"),
            );
        }
    }
    if field["env"]
        .as_array()
        .is_some_and(|env| env.iter().any(|need| !need["name"].is_string() || !need["description"].is_string()))
    {
        report(Severity::Failure, "each entry of tpmjs.env needs a name and a description".into());
    }
    findings
}
