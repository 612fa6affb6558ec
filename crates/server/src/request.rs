//! Reads a request within its limits, and holds what a handler works with.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use bytes::Bytes;
use bytesize::ByteSize;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toolyard_agent::Agents;
use toolyard_registry::{Caller, Registry};
use toolyard_store::Window;
use toolyard_types::{Error, ErrorKind, Json, Progress, Result, Silent, text};

use crate::Server;
use crate::answer::{Page, Pagination, Refusal};

const LINGER_TIME: Duration = Duration::from_secs(2);
const BODY_TIME: Duration = Duration::from_secs(120);

/// Marks a request from this process's own command line, which acts as the home's owner.
#[derive(Clone)]
pub(crate) struct Local(pub Arc<dyn Progress>);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct Nothing {}

pub(crate) struct Cx {
    pub server: Arc<Server>,
    pub caller: Arc<Caller>,
    pub local: Option<Local>,
    pub params: Vec<(String, String)>,
    /// The page that was asked for.
    pub window: Window,
    /// The body of a route that takes a file.
    pub upload: Bytes,
    /// Only a page has one.
    pub visit: Option<Box<crate::pages::Visit>>,
}

impl std::ops::Deref for Cx {
    type Target = Registry;

    fn deref(&self) -> &Registry {
        &self.server.registry
    }
}

impl Cx {
    pub fn agents(&self) -> &Arc<Agents> {
        &self.server.platform
    }

    /// A part of the route's path.
    pub fn param(&self, name: &str) -> &str {
        self.params.iter().find(|(known, _)| known == name).map_or("", |(_, value)| value)
    }

    pub fn progress(&self) -> &dyn Progress {
        self.local.as_ref().map_or(&Silent, |local| &*local.0)
    }

    pub fn ahead(&self) -> Window {
        self.window.ahead()
    }

    /// From what [`Self::ahead`] gave.
    pub fn page<T>(&self, data: Vec<T>) -> Page<T> {
        let Window { limit, offset } = self.window;
        let (data, has_more) = self.window.cut(data);
        Page { success: true, pagination: Pagination { limit, offset, count: data.len(), has_more }, data }
    }

    pub fn page_of_all<T>(&self, all: Vec<T>) -> Page<T> {
        self.page(all.into_iter().skip(self.window.offset as usize).collect())
    }
}

pub(crate) async fn read_body(mut body: Body, limit: ByteSize) -> Result<Bytes> {
    let too_large = || ErrorKind::TooLarge.error(format!("the request's body passed the size limit of {limit}"));
    if body.size_hint().lower() > limit.as_u64() {
        // A client that is still sending would otherwise meet a closed connection, and never read the answer.
        tokio::spawn(tokio::time::timeout(LINGER_TIME, async move { while let Some(Ok(_)) = body.frame().await {} }));
        return Err(too_large());
    }
    match tokio::time::timeout(BODY_TIME, Limited::new(body, limit.as_u64() as usize).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(fault)) if fault.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(fault)) => Err(ErrorKind::Usage.error(format!("the request's body cannot be read: {fault}"))),
        Err(_) => Err(ErrorKind::Usage
            .error(format!("the request's body passed the time limit of {} seconds", BODY_TIME.as_secs()))),
    }
}

/// `may_hold_nul` is for a tool's input. Elsewhere a NUL would reach a database that cannot keep one.
pub(crate) fn parse_json<T: DeserializeOwned>(body: &[u8], may_hold_nul: bool) -> Result<T, Refusal> {
    let invalid = |code: &str, cause: String| Refusal::coded(code, ErrorKind::Usage.error(cause));
    let text = text::decode(body).ok_or_else(|| invalid("INVALID_JSON", "the body is not UTF-8".into()))?;
    let text = Some(text.trim()).filter(|text| !text.is_empty()).unwrap_or("{}");
    // A call's own input is checked further on, without its envelope.
    if !may_hold_nul {
        Json::check_nesting(text)?;
        refuse_nul(text.replace(r"\\", "").contains(r"\u0000"))?;
    }
    if let (true, Ok(parsed)) = (text.starts_with('{'), serde_json::from_str(text)) {
        return Ok(parsed);
    }
    Json::check_nesting(text)?;
    if let Err(fault) = serde_json::from_str::<serde::de::IgnoredAny>(text) {
        return Err(invalid("INVALID_JSON", format!("the body is not JSON: {fault}")));
    }
    match serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text)) {
        Err(fault) if text.starts_with('{') => {
            // The value is left out, as it may be a secret.
            let (field, cause) = (fault.path().to_string(), fault.inner().to_string());
            let cause = cause
                .rsplit_once(", expected")
                .filter(|_| cause.starts_with("invalid"))
                .map_or(cause.clone(), |(_, wanted)| format!("expected{wanted}"));
            Err(invalid(
                if field == "toolId" { "INVALID_TOOL_ID" } else { "INVALID_BODY" },
                format!("{}{cause}", if field == "." { String::new() } else { field + ": " }),
            ))
        }
        _ => Err(invalid("INVALID_BODY", "the body is not a JSON object".into())),
    }
}

/// `limit` and `offset` are taken out first, if the route has pages. Any unknown parameter is an error.
pub(crate) fn parse_query<T: DeserializeOwned>(query: &str, page_sizes: Option<(u32, u32)>) -> Result<(T, Window)> {
    let (usual, greatest) = page_sizes.unwrap_or_default();
    let (mut window, mut rest) = (Window::first(usual), url::form_urlencoded::Serializer::new(String::new()));
    for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
        let number =
            || value.parse::<u32>().map_err(|_| ErrorKind::Usage.error(format!("`{name}` takes a whole number")));
        refuse_nul(value.contains('\0'))?;
        match &*name {
            "limit" if page_sizes.is_some() => window.limit = number()?.clamp(1, greatest),
            "offset" if page_sizes.is_some() => window.offset = number()?,
            _ => _ = rest.append_pair(&name, &value),
        }
    }
    let rest = rest.finish();
    let parsed = serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(url::form_urlencoded::parse(
        rest.as_bytes(),
    )));
    let explain = |fault: serde_path_to_error::Error<_>| -> Error {
        ErrorKind::Usage.error(
            fault
                .to_string()
                .replace("unknown field", "unknown parameter")
                .replace("missing field", "missing parameter"),
        )
    };
    Ok((parsed.map_err(explain)?, window))
}

pub(crate) fn refuse_nul(has_one: bool) -> Result<()> {
    if has_one { Err(ErrorKind::Usage.error("the request has a NUL character in it")) } else { Ok(()) }
}
