//! Runs a tool with no secrets and no network, to see whether it works.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use toolyard_egress::{Scrubber, scrub_key_patterns};
use toolyard_store::{Verdict, new_id};
use toolyard_types::{
    Access, Call, CleanupStep, Declared, Error, ErrorKind, Grants, Health, Json, Outcome, Silent, Source, Tool, text,
};

/// Probes one version's tools in turn, within one allowance of time. Its worker goes with it.
pub(crate) struct Prober {
    runner: Arc<dyn Source>,
    /// A caller of its own, so that no two probes share a worker.
    caller: String,
    access: Arc<Access>,
    deadline: Instant,
}

impl Prober {
    pub fn new(runner: Arc<dyn Source>, time: Duration) -> Self {
        let access = Access { grants: Grants { is_offline: true, ..Grants::default() }, ..Access::default() };
        Self { runner, caller: new_id(), access: access.into(), deadline: Instant::now() + time }
    }

    pub async fn probe(&self, tool: &Tool, declared: &Declared) -> Verdict {
        let (health, detail) = self.judge(tool, declared).await;
        Verdict::now(health, Some(detail).filter(|detail| !detail.is_empty()))
    }

    async fn judge(&self, tool: &Tool, Declared { health_check: check, sample, .. }: &Declared) -> (Health, String) {
        let needed: Vec<&str> = tool.required_env().collect();
        if !needed.is_empty() {
            return (Health::NeedsConfig, format!("needs {}", needed.join(", ")));
        }
        if check.skip_execution {
            return (Health::Unknown, "it asks not to be called".into());
        }
        let now = chrono::Utc::now().timestamp_millis().to_string();
        let stamped = |params: Value| {
            let mut params = Json::from(params);
            params.change_strings(|text| text.contains("{{timestamp}}").then(|| text.replace("{{timestamp}}", &now)));
            params
        };
        let mut input = stamped(check.test_params.as_ref().unwrap_or(sample).clone());
        // A failure on an input that we made up may be the input's fault.
        let is_fair = check.test_params.is_some()
            || tool.input_schema["properties"].as_object().is_none_or(|fields| fields.is_empty());
        let outcome = match crate::resolve::accept(tool, &OnceLock::new(), &mut input, &Scrubber::default()) {
            Ok(()) => self.call(&tool.name, &input).await,
            Err(error) => Some(error.into()),
        };
        let Some(Outcome { result, traffic, .. }) = outcome else {
            return (Health::Unknown, "it did not answer in time".into());
        };
        if let Some(host) = traffic.refused().first() {
            return (Health::Unknown, format!("it needs the network, to reach {host}"));
        }
        let error = match result.map(|output| output.to_value().unwrap_or_default()) {
            Err(error) => error,
            Ok(output) => match returned_failure(&output) {
                Some(message) => ErrorKind::Tool.error(message),
                None => {
                    for step in &check.cleanup {
                        self.call(&step.tool, &stamped(cleanup_params(step, &output))).await;
                    }
                    return (Health::Working, String::new());
                }
            },
        };
        let blamed: Vec<&str> =
            tool.env.iter().map(|need| need.name.as_str()).filter(|name| error.message.contains(name)).collect();
        match error.kind {
            ErrorKind::System => (Health::Unknown, describe_failure(&error)),
            ErrorKind::Tool if !blamed.is_empty() => (Health::NeedsConfig, format!("needs {}", blamed.join(", "))),
            ErrorKind::Tool | ErrorKind::InvalidInput if !is_fair => {
                (Health::Unknown, format!("it refused a made-up input: {}", describe_failure(&error)))
            }
            ErrorKind::InvalidInput if check.test_params.is_none() => (Health::Unknown, describe_failure(&error)),
            _ => (Health::Broken, describe_failure(&error)),
        }
    }

    async fn call(&self, tool: &str, input: &Json) -> Option<Outcome> {
        let call = self.runner.call(Call {
            tool,
            input,
            caller: &self.caller,
            access: &self.access,
            progress: &Silent,
            listener: &Silent,
        });
        if Instant::now() < self.deadline { timeout_at(self.deadline, call).await.ok() } else { None }
    }
}

impl Drop for Prober {
    fn drop(&mut self) {
        self.runner.release(&self.caller);
    }
}

pub(crate) fn describe_failure(error: &Error) -> String {
    let mut message = text::head(&error.message, 500);
    scrub_key_patterns(&mut message);
    message
}

/// Many tools return their failures.
pub(super) fn returned_failure(output: &Value) -> Option<String> {
    let has_failed = output["success"] == false
        || output["error"] == true
        || output["error"].as_str().is_some_and(|error| !error.is_empty());
    has_failed
        .then(|| output["error"].as_str().or(output["message"].as_str()).unwrap_or("it returned a failure").to_owned())
}

fn cleanup_params(step: &CleanupStep, output: &Value) -> Value {
    let mapped = step.mapping.iter().filter_map(|(name, path)| {
        Some((name.clone(), output.pointer(&format!("/{}", path.replace('.', "/")))?.clone()))
    });
    step.params.clone().into_iter().chain(mapped).collect()
}
