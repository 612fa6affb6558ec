//! What went wrong with a request, and whether to try it again.

use std::time::Duration;

use reqwest::header::HeaderMap;
use serde_json::Value;
use toolyard_egress::wait_in;
use toolyard_types::{Error, ErrorKind, text};

const MAX_CAUSE_BYTES: usize = 1000;
/// How providers say that a prompt does not fit.
const OVERFLOW_WORDS: [&str; 7] = [
    "context length",
    "context size",
    "context window",
    "context_length",
    "maximum number of tokens allowed",
    "prompt is too long",
    "too large for model",
];

pub(crate) struct Failure {
    pub error: Box<Error>,
    pub may_pass: bool,
    /// What the provider asked for.
    pub wait: Option<Duration>,
}

impl Failure {
    pub fn lasting(error: Error) -> Self {
        Self { error: error.into(), may_pass: false, wait: None }
    }

    pub fn passing(cause: String) -> Self {
        Self { error: ErrorKind::Unreachable.error(cause).into(), may_pass: true, wait: None }
    }

    pub fn of(fault: &genai::Error, model: &str, key_name: Option<&str>) -> Self {
        let inner = if let genai::Error::WebStream { error, .. } = fault { error.downcast_ref() } else { None };
        match inner.unwrap_or(fault) {
            genai::Error::HttpError { status, body, headers, .. } => {
                Self::of_status(status.as_u16(), body, headers, model, key_name)
            }
            genai::Error::ChatResponse { body, .. } => {
                Self::passing(format!("{model} failed: {}", cause_in(&body.to_string())))
            }
            genai::Error::WebStream { error, .. } => {
                let causes = std::iter::successors(Some(&**error as &dyn std::error::Error), |cause| cause.source());
                Self::passing(format!(
                    "{model} could not be reached: {}",
                    causes.last().map(ToString::to_string).unwrap_or_default()
                ))
            }
            other => {
                let cause = text::head(other.to_string().lines().last().unwrap_or_default(), MAX_CAUSE_BYTES);
                Self::lasting(
                    ErrorKind::Unreachable.error(format!("{model} gave an answer that cannot be read: {cause}")),
                )
            }
        }
    }

    fn of_status(status: u16, body: &str, headers: &HeaderMap, model: &str, key_name: Option<&str>) -> Self {
        let (message, lower) = (format!("{model} answered {status}: {}", cause_in(body)), body.to_lowercase());
        match status {
            401 | 403 => Self::lasting(Error {
                hint: key_name
                    .map(|name| format!("check {name}, in the environment or with: toolyard secret set {name}")),
                ..ErrorKind::NeedsConfig.error(message)
            }),
            400 | 413 | 422 if status == 413 || OVERFLOW_WORDS.iter().any(|words| lower.contains(words)) => {
                Self::lasting(ErrorKind::TooLarge.error(message))
            }
            429 => Self {
                error: ErrorKind::TooMany.error(message).into(),
                may_pass: !lower.contains("insufficient_quota"),
                wait: wait_in(headers),
            },
            408 | 409 | 500.. => Self { wait: wait_in(headers), ..Self::passing(message) },
            404 => Self::lasting(
                ErrorKind::Unreachable.error(message).hint("check the model's name, and the provider's address"),
            ),
            _ => Self::lasting(ErrorKind::Unreachable.error(message)),
        }
    }
}

pub(crate) fn cause_in(body: &str) -> String {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    let said = ["/error/message", "/message", "/error"].iter().find_map(|path| parsed.pointer(path)?.as_str());
    text::head(said.unwrap_or(body).trim(), MAX_CAUSE_BYTES)
}
