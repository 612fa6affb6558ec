//! Calls an operation, through egress.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::{Method, Request, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_egress::{Egress, Gateway};
use toolyard_types::{Access, Call, ErrorKind, Fields, Json, Limit, Limits, Outcome, Remote, Result, Source, text};
use url::Url;

use crate::operation::Plan;
use crate::request::Draft;

const MAX_REDIRECTS: usize = 5;

pub struct OpenApiSource {
    egress: Arc<Egress>,
    remote: Remote,
    limits: Limits,
    plans: HashMap<String, Value>,
    /// It keeps its connections between calls.
    usual: OnceLock<(Arc<Access>, Gateway)>,
}

impl OpenApiSource {
    pub fn new(egress: Arc<Egress>, remote: Remote, limits: Limits, plans: HashMap<String, Value>) -> Self {
        Self { egress, remote, limits, plans, usual: OnceLock::new() }
    }

    async fn run(&self, gateway: &Gateway, tool: &str, input: &Json) -> Result<Json> {
        let plan = self.plans.get(tool).and_then(|plan| Plan::deserialize(plan).ok());
        let plan = plan.ok_or_else(|| ErrorKind::Package.error(format!("{tool} has no request")))?;
        let (mut url, mut request) = self.request(gateway, &plan, input)?;
        for _ in 0..=MAX_REDIRECTS {
            let response = gateway.fetch(request.clone(), self.limits.output.as_u64() as usize).await?;
            let location = response.headers().get(header::LOCATION).and_then(|next| url.join(next.to_str().ok()?).ok());
            let Some(next) = location.filter(|_| response.status().is_redirection()) else { return answer(response) };
            if next.origin() != url.origin() {
                // A key, even as a placeholder, is for the API's own host.
                request.headers_mut().clear();
            }
            if ![307, 308].contains(&response.status().as_u16()) && request.method() != Method::HEAD {
                if request.method() != Method::GET && response.status() != 303 {
                    return answer(response);
                }
                (*request.method_mut(), *request.body_mut()) = (Method::GET, Bytes::new());
            }
            *request.uri_mut() =
                next.as_str().parse().map_err(|_| ErrorKind::Unreachable.error("the API redirects to no URL"))?;
            url = next;
        }
        Err(ErrorKind::Unreachable.error("the API redirects without end"))
    }

    fn request(&self, gateway: &Gateway, plan: &Plan, input: &Json) -> Result<(Url, Request<Bytes>)> {
        let (mut draft, keys) = (Draft::new(plan, &input.to_value()?)?, gateway.environment());
        let met = plan
            .security
            .iter()
            .filter(|choice| choice.iter().all(|credential| keys.contains_key(credential.secret.as_str())));
        met.max_by_key(|choice| choice.len())
            .into_iter()
            .flatten()
            .for_each(|it| draft.sign(it, keys[it.secret.as_str()]));
        let invalid =
            |what: &str| ErrorKind::InvalidInput.error(format!("invalid input: it makes {what} that cannot be sent"));
        let base = Url::parse(&gateway.fill(&self.remote.url)?).map_err(|_| invalid("a URL"))?;
        let base = plan.server.as_ref().and_then(|own| base.join(own).ok()).unwrap_or(base);
        let mut url = Url::parse(&format!("{}{}", base[..url::Position::AfterPath].trim_end_matches('/'), draft.path))
            .map_err(|_| invalid("a URL"))?;
        let query = base
            .query()
            .into_iter()
            .chain(url.query())
            .chain(draft.query.iter().map(String::as_str))
            .collect::<Vec<_>>()
            .join("&");
        url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));
        let method = plan.method.parse().map_err(|_| invalid("a method"))?;
        let mut request = gateway
            .request_to(&self.remote, method, url.as_str())?
            .body(Bytes::from(draft.body))
            .map_err(|_| invalid("a URL"))?;
        draft.headers.extend((!draft.cookies.is_empty()).then(|| ("cookie".into(), draft.cookies.join("; "))));
        for (name, value) in draft.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or_else(|| invalid("a header"))?;
            // Those that the user gave for every request stand.
            request.headers_mut().entry(name).or_insert(value);
        }
        if request.body().is_empty() && [Method::POST, Method::PUT, Method::PATCH].contains(request.method()) {
            request.headers_mut().insert(header::CONTENT_LENGTH, 0.into());
        }
        Ok((url, request))
    }
}

#[async_trait]
impl Source for OpenApiSource {
    async fn call(&self, call: Call<'_>) -> Outcome {
        let open = || self.egress.gateway_to(&self.remote, call.access);
        let (access, usual) = self.usual.get_or_init(|| (call.access.clone(), open()));
        let other = (access != call.access).then(open);
        let gateway = other.as_ref().unwrap_or(usual);
        let result = tokio::time::timeout(self.limits.time, self.run(gateway, call.tool, call.input)).await;
        let result = result.unwrap_or_else(|_| Err(self.limits.exceeded(Limit::Time)));
        let mut outcome = Outcome { result, log: String::new(), traffic: Default::default() };
        gateway.end_call(&mut outcome, Vec::new());
        outcome
    }
}

/// Its status, its body, and the headers that lead on.
fn answer(response: Response<Bytes>) -> Result<Json> {
    let (status, bytes) = (response.status(), response.body());
    let header = |name: &str| response.headers().get(name).and_then(|value| value.to_str().ok());
    if status.is_client_error() || status.is_server_error() {
        let error = ErrorKind::Tool
            .error(format!("the API answered {status}"))
            .detail(text::head(&String::from_utf8_lossy(bytes), 4000));
        return Err(toolyard_egress::wait_in(response.headers())
            .into_iter()
            .fold(error, toolyard_types::Error::retry_after));
    }
    let media_type = header("content-type").unwrap_or("application/octet-stream");
    let is_media = ["image/", "audio/", "video/"].iter().any(|kind| media_type.starts_with(kind));
    let body = match str::from_utf8(bytes).ok().filter(|_| !is_media) {
        Some(text) => {
            serde_json::from_str(text).ok().filter(|_| media_type.contains("json")).unwrap_or_else(|| Json::of(text))
        }
        None => json!({"mediaType": media_type, "data": BASE64_STANDARD.encode(bytes)}).into(),
    };
    let mut answer = Fields::from([("status".into(), Json::of(&status.as_u16()))]);
    answer.extend((!bytes.is_empty()).then(|| ("body".into(), body)));
    answer.extend(["link", "location"].iter().filter_map(|name| Some(((*name).into(), Json::of(header(name)?)))));
    Ok(Json::of(&answer))
}
