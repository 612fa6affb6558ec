//! The shapes of answers, and the one place where an error becomes a status.

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{Deserialize, Serialize};
use toolyard_types::{Error, ErrorKind};

pub(crate) trait Answer: Send + 'static {
    /// The usual and the greatest `limit`, for a list.
    const PAGE_SIZES: Option<(u32, u32)> = None;
    const STATUS: u16 = 200;

    fn respond(self) -> Response;
    /// Of its JSON, if that is what it is.
    fn schema(generator: &mut SchemaGenerator) -> Option<Schema>;
}

/// The usual envelope.
#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Data<T> {
    success: bool,
    pub data: T,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(inline)]
pub(crate) struct Page<T> {
    pub success: bool,
    pub data: Vec<T>,
    pub pagination: Pagination,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Pagination {
    pub limit: u32,
    pub offset: u32,
    /// On this page.
    pub count: usize,
    pub has_more: bool,
}

/// JSON with no envelope.
pub(crate) struct Bare<T>(pub T);

pub(crate) struct Created<A>(pub A);

/// An answer with a cookie to set, and the name of whoever that signs in.
pub(crate) struct WithCookie<A>(pub A, pub Option<String>, pub Option<String>);

pub(crate) fn data<T>(data: T) -> Data<T> {
    Data { success: true, data }
}

pub(crate) fn json(status: u16, body: &impl Serialize) -> Response {
    let mut response = Response::new(Body::from(serde_json::to_vec(body).unwrap_or_default()));
    *response.status_mut() = StatusCode::from_u16(status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

impl<T: Serialize + JsonSchema + Send + 'static> Answer for Bare<T> {
    fn respond(self) -> Response {
        json(200, &self.0)
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Some(generator.subschema_for::<T>())
    }
}

impl<T: Serialize + JsonSchema + Send + 'static> Answer for Data<T> {
    fn respond(self) -> Response {
        json(200, &self)
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Bare::<Self>::schema(generator)
    }
}

impl<T: Serialize + JsonSchema + Send + 'static> Answer for Page<T> {
    const PAGE_SIZES: Option<(u32, u32)> = Some((20, 1000));

    fn respond(self) -> Response {
        json(200, &self)
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        Bare::<Self>::schema(generator)
    }
}

impl<A: Answer> Answer for WithCookie<A> {
    fn respond(self) -> Response {
        let mut response = self.0.respond();
        self.2.map(|name| response.extensions_mut().insert(crate::audit::SignedIn(name)));
        response
            .headers_mut()
            .extend(self.1.and_then(|cookie| Some((header::SET_COOKIE, HeaderValue::try_from(cookie).ok()?))));
        response
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        A::schema(generator)
    }
}

impl<A: Answer> Answer for Created<A> {
    const STATUS: u16 = 201;

    fn respond(self) -> Response {
        let mut response = self.0.respond();
        *response.status_mut() = StatusCode::CREATED;
        response
    }

    fn schema(generator: &mut SchemaGenerator) -> Option<Schema> {
        A::schema(generator)
    }
}

impl Answer for Response {
    fn respond(self) -> Response {
        self
    }

    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }
}

/// An error on its way out, with what some routes add to it.
pub(crate) struct Refusal(pub Box<RefusalBody>);

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Failure")]
pub(crate) struct RefusalBody {
    success: bool,
    pub error: CodedError,
    /// More that the route has to say, such as a failed run's id and log.
    #[serde(flatten)]
    pub extra: serde_json::Map<String, serde_json::Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub(crate) struct CodedError {
    pub code: String,
    #[serde(flatten)]
    pub error: Error,
}

/// The codes are TPMJS's, where it has one.
pub(crate) fn status_and_code(kind: ErrorKind) -> (u16, &'static str) {
    match kind {
        ErrorKind::Usage => (400, "INVALID_REQUEST"),
        ErrorKind::InvalidInput => (400, "INVALID_PARAMS"),
        ErrorKind::Unauthenticated => (401, "UNAUTHORIZED"),
        ErrorKind::Denied => (403, "FORBIDDEN"),
        ErrorKind::Pending => (403, "APPROVAL_REQUIRED"),
        ErrorKind::NotFound => (404, "NOT_FOUND"),
        ErrorKind::Conflict => (409, "CONFLICT"),
        ErrorKind::TooLarge => (413, "TOO_LARGE"),
        ErrorKind::NeedsConfig => (422, "TOOL_CONFIGURATION_REQUIRED"),
        ErrorKind::Tool | ErrorKind::Limit | ErrorKind::Cancelled => (422, "TOOL_ERROR"),
        ErrorKind::Package => (422, "TOOL_BROKEN"),
        ErrorKind::TooMany => (429, "RATE_LIMITED"),
        ErrorKind::Unreachable => (502, "EXECUTOR_UNREACHABLE"),
        ErrorKind::System => (503, "REGISTRY_UNAVAILABLE"),
        ErrorKind::Timeout => (504, "EXECUTION_TIMEOUT"),
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::coded(status_and_code(error.kind).1, error)
    }
}

impl Refusal {
    pub fn coded(code: &str, error: Error) -> Self {
        Self(Box::new(RefusalBody {
            success: false,
            error: CodedError { code: code.into(), error: error.bounded() },
            extra: Default::default(),
        }))
    }

    pub fn with(mut self, name: &str, value: impl Serialize) -> Self {
        self.0.extra.insert(name.into(), serde_json::to_value(value).unwrap_or_default());
        self
    }

    /// In the REST API's shape, or the executor protocol's.
    pub fn respond(self, is_executor: bool) -> Response {
        let (error, extra) = (&self.0.error.error, &self.0.extra);
        // Overload is counted, and logging each refusal would add to it.
        if error.kind == ErrorKind::System && error.retry_after.is_none() {
            tracing::warn!("{}", error.message.escape_debug());
        }
        let mut response = if is_executor {
            let (status, mut failure) = toolyard_executor::wire::Failure::of(
                error,
                extra.get("executionTimeMs").and_then(|time| time.as_f64()).unwrap_or(0.0),
            );
            failure.available_exports = extra.get("availableExports").and_then(|names| Vec::deserialize(names).ok());
            json(status, &failure)
        } else {
            json(status_and_code(error.kind).0, &self.0)
        };
        response
            .headers_mut()
            .extend(error.retry_after.map(|seconds| (header::RETRY_AFTER, HeaderValue::from(seconds))));
        if error.kind == ErrorKind::Unauthenticated {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}
