//! The one error type. Front ends map its kind to an exit code or a status.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Json, text};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ErrorKind {
    /// A malformed id, argument or setting.
    Usage,
    /// The tool's schema refused the input.
    InvalidInput,
    NotFound,
    /// The tool needs a key or setting that it has not been given.
    NeedsConfig,
    /// No key, or one that is wrong, expired or revoked.
    Unauthenticated,
    Denied,
    /// A person has been asked to approve it.
    Pending,
    /// It clashes with what is already there.
    Conflict,
    /// A rate limit or a quota has been used up.
    TooMany,
    /// The request passed a limit on size.
    TooLarge,
    Timeout,
    /// The tool passed a limit on memory, processes or size.
    Limit,
    /// Another server did not answer, or answered nonsense.
    Unreachable,
    /// Its caller went away, or stopped it.
    Cancelled,
    /// The tool ran and failed.
    Tool,
    /// A package could not be installed or loaded.
    Package,
    /// The machine lacks something: a sandbox, Node, disk, the database.
    System,
}

impl ErrorKind {
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Usage | Self::InvalidInput => 2,
            Self::Cancelled => 130,
            _ => 1,
        }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        Error {
            kind: self,
            message: message.into(),
            detail: None,
            hint: None,
            retry_after: None,
            approval: None,
            original: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Error {
    pub kind: ErrorKind,
    /// The cause.
    pub message: String,
    /// Evidence of several lines, such as a stack trace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// The next step, as a command where there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
    /// Seconds until trying again may work.
    #[serde(default, rename = "retryAfter", skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u32>,
    /// The id of the request that a person must answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Box<str>>,
    #[serde(skip)]
    pub original: Option<Box<Original>>,
}

/// A failure in MCP's own form, for a caller that speaks MCP.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Original {
    /// A tool's result, with `isError`.
    Result(Json),
    /// A JSON-RPC error.
    Error(Json),
}

impl Error {
    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    #[must_use]
    pub fn retry_after(self, wait: std::time::Duration) -> Self {
        Self { retry_after: Some(wait.as_secs_f64().ceil().max(1.0) as u32), ..self }
    }

    #[must_use]
    pub fn original(self, original: Original) -> Self {
        Self { original: Some(Box::new(original)), ..self }
    }

    /// The cause, the evidence and the next step, for a reader who gets one text.
    pub fn in_full(&self) -> String {
        let hint = self.hint.as_ref().map(|hint| format!("hint: {hint}"));
        [Some(self.message.clone()), self.detail.clone(), hint].into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// Cuts text that came from a package to a length that a person can read.
    #[must_use]
    pub fn bounded(self) -> Self {
        let (message, detail) = (text::head(&self.message, 4000), self.detail.map(|detail| text::head(&detail, 8000)));
        Self { message, detail, ..self }
    }

    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = Some(detail.into()).filter(|detail| !detail.trim().is_empty());
        self
    }
}

impl Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns a library's failure into a [`ErrorKind::System`] error that says what was being done.
pub trait Context<T> {
    fn cannot(self, action: impl Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn cannot(self, action: impl Display) -> Result<T> {
        self.map_err(|failure| {
            let mut message = format!("cannot {action}");
            for cause in std::iter::successors(Some(&failure as &dyn std::error::Error), |cause| cause.source()) {
                let cause = cause.to_string();
                if !message.contains(&cause) {
                    message = format!("{message}: {cause}");
                }
            }
            ErrorKind::System.error(message)
        })
    }
}
