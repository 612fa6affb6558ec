//! Another company's HTTP API, for built-in tools: what is safe to repeat is, and what is not never is.

use std::time::{Duration, SystemTime};

use bytes::Bytes;
use hyper::{HeaderMap, Method, Request, Response, header};
use serde_json::Value;
use toolyard_types::{Error, ErrorKind, Result, compiled_once, text};

use crate::{Gateway, read_reply};

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// A service that asks for longer gets an error passed on instead.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const ANSWER_TIME: Duration = Duration::from_secs(180);
const READ_TIME: Duration = Duration::from_secs(30);
const MAX_REPLY_BYTES: usize = 32 << 20;

pub struct Service {
    /// As messages call it.
    pub name: String,
    pub gateway: Gateway,
}

/// Whether a request that failed so may have taken effect all the same.
pub fn is_unsure(error: &Error) -> bool {
    error.kind == ErrorKind::Timeout
}

impl Service {
    /// The value of `Authorization` for a granted secret, with its placeholder.
    pub fn bearer(&self, secret: &str) -> Result<String> {
        Ok(format!("Bearer {}", self.gateway.fill(&format!("${{{secret}}}"))?))
    }

    /// The answer as JSON. An empty one is null.
    pub async fn json(
        &self,
        method: Method,
        url: &str,
        authorization: Option<&str>,
        body: Option<&Value>,
    ) -> Result<Value> {
        self.signed_json(method, url, &|| Ok(authorization.map(String::from)), body).await
    }

    /// `sign` gives `Authorization` anew for each try, since a nonce is good for one.
    pub async fn signed_json(
        &self,
        method: Method,
        url: &str,
        sign: &(dyn Fn() -> Result<Option<String>> + Sync),
        body: Option<&Value>,
    ) -> Result<Value> {
        let request = || {
            let signature = sign()?;
            let signed = signature.as_deref().map(|value| ("authorization", value));
            self.request(
                &method,
                url,
                &Vec::from_iter(signed.into_iter().chain([("accept", "application/json")])),
                body,
            )
        };
        let (is_safe, answer) = (method.is_safe(), self.persist(&request).await?);
        if answer.status().is_redirection() {
            return Err(ErrorKind::NotFound.error(format!("{} says that this has moved", self.name)));
        }
        serde_json::from_slice(if answer.body().is_empty() { b"null" } else { answer.body() }).map_err(|_| {
            if is_safe { ErrorKind::Unreachable } else { ErrorKind::Timeout }
                .error(format!("{} did not answer in JSON", self.name))
        })
    }

    /// A status of 400 or more is an error. No redirect is followed.
    #[compiled_once]
    pub async fn send(
        &self,
        method: Method,
        url: &str,
        headers: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Response<Bytes>> {
        self.persist(&|| self.request(&method, url, headers, body)).await
    }

    fn request(
        &self,
        method: &Method,
        url: &str,
        headers: &[(&str, &str)],
        body: Option<&Value>,
    ) -> Result<Request<Bytes>> {
        let headers = headers.iter().copied().chain(body.map(|_| ("content-type", "application/json")));
        let request = headers
            .fold(Request::builder().method(method).uri(url), |request, (name, value)| request.header(name, value));
        let request = request.body(Bytes::from(body.map(Value::to_string).unwrap_or_default()));
        request
            .map_err(|_| ErrorKind::InvalidInput.error(format!("that makes no request that {} could take", self.name)))
    }

    async fn persist(&self, request: &(dyn Fn() -> Result<Request<Bytes>> + Sync)) -> Result<Response<Bytes>> {
        let mut retries = 0;
        loop {
            let error = match self.attempt(request()?).await {
                Ok(answer) => return Ok(answer),
                Err(error) if is_unsure(&error) => {
                    return Err(error.hint("it may have taken effect all the same: look before you try again"));
                }
                Err(error) => error,
            };
            let may_pass = [ErrorKind::TooMany, ErrorKind::Unreachable].contains(&error.kind);
            let pause = error
                .retry_after
                .map_or(FIRST_PAUSE * 2_u32.pow(retries), |seconds| Duration::from_secs(seconds.into()));
            if !may_pass || retries == RETRIES || pause > LONGEST_PAUSE {
                return Err(error);
            }
            retries += 1;
            tokio::time::sleep(pause).await;
        }
    }

    /// `Unreachable` and `TooMany` mean that it is safe to try again.
    async fn attempt(&self, request: Request<Bytes>) -> Result<Response<Bytes>> {
        let (is_safe, mut may_have_arrived) = (request.method().is_safe(), false);
        let is_signed = request.headers().contains_key(header::AUTHORIZATION);
        let lost = if is_safe { ErrorKind::Unreachable } else { ErrorKind::Timeout };
        let exchange = async {
            let (head, body) = self.gateway.send_noting(request, &mut may_have_arrived).await?.into_parts();
            Ok(Response::from_parts(head, read_reply(body, MAX_REPLY_BYTES).await?))
        };
        let answer: Result<Response<Bytes>> =
            match tokio::time::timeout(if is_safe { READ_TIME } else { ANSWER_TIME }, exchange).await {
                Ok(answer) => answer,
                Err(_) => Err(lost.error(format!("{} did not answer in time", self.name))),
            };
        let answer = answer
            .map_err(|error| Error { kind: if may_have_arrived && !is_safe { lost } else { error.kind }, ..error })?;
        let wait = wait_in(answer.headers());
        let kind = match answer.status().as_u16() {
            ..400 => return Ok(answer),
            429 => ErrorKind::TooMany,
            403 if wait.is_some() => ErrorKind::TooMany,
            401 | 403 => ErrorKind::Denied,
            404 | 410 => ErrorKind::NotFound,
            409 => ErrorKind::Conflict,
            400..500 => ErrorKind::Tool,
            _ => lost,
        };
        let error = kind.error(format!("{} answered {}", self.name, answer.status()));
        let has_no_key = answer.status() == 401 && !is_signed;
        let error = if has_no_key {
            error.hint("give this source a key: toolyard grant SOURCE --secret NAME --host HOST")
        } else {
            error
        };
        Err(wait
            .into_iter()
            .fold(error.detail(text::head(&String::from_utf8_lossy(answer.body()), 1000)), Error::retry_after))
    }
}

/// By `Retry-After`, or by the time at which GitHub's or X's spent quota comes back.
fn wait_in(headers: &HeaderMap) -> Option<Duration> {
    let number = |name: &str| {
        headers.get(name)?.to_str().ok()?.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into()))
    };
    let reset = ["x-ratelimit", "x-rate-limit"].iter().find_map(|prefix| {
        number(&format!("{prefix}-remaining")).filter(Duration::is_zero)?;
        Some(number(&format!("{prefix}-reset"))?.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?))
    });
    number(header::RETRY_AFTER.as_str()).or(reset)
}
