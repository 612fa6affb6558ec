//! Requests that Toolyard makes itself, to a URL that a user gave, under the same rules as a tool's.

use std::sync::Arc;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::header::{self, HeaderName, HeaderValue};
use hyper::http::request::Builder;
use hyper::{Method, Request, Response};
use toolyard_types::{Access, Endpoint, Error, ErrorKind, Host, Remote, Result, Snag, compiled_once, template};

use crate::http::{Body, reply, swap};
use crate::{Egress, Gateway, is_public_host};

impl Egress {
    /// A gateway that can reach `remote`, whatever else `access` allows.
    pub fn gateway_to(self: &Arc<Self>, remote: &Remote, access: &Access) -> Gateway {
        let mut access = access.clone();
        access.grants.hosts.extend(remote.host().filter(|rule| remote.may_be_private || is_public_host(&rule.host)));
        self.gateway(access.into())
    }
}

impl Gateway {
    /// Puts this gateway's settings and placeholders in a template.
    pub fn fill(&self, text: &str) -> Result<String> {
        let environment = self.environment();
        template::fill(text, |name| environment.get(name).copied())
    }

    /// A request with the headers that `remote` always gets.
    pub fn request_to(&self, remote: &Remote, method: Method, url: &str) -> Result<Builder> {
        let mut request = Request::builder().method(method).uri(url);
        for (name, value) in &remote.headers {
            let header = HeaderName::try_from(name).ok().zip(HeaderValue::try_from(self.fill(value)?).ok());
            let (name, value) =
                header.ok_or_else(|| ErrorKind::Usage.error(format!("the header {name} is not valid")))?;
            request = request.header(name, value);
        }
        Ok(request)
    }

    /// Swaps placeholders as for a tool, and follows no redirect. The body streams.
    #[compiled_once]
    pub async fn send(&self, request: Request<Bytes>) -> Result<Response<Body>> {
        self.send_noting(request, &mut false).await
    }

    pub(crate) async fn send_noting(
        &self,
        request: Request<Bytes>,
        may_have_arrived: &mut bool,
    ) -> Result<Response<Body>> {
        let (mut head, body) = request.into_parts();
        let host =
            head.uri.host().and_then(Host::parse).ok_or_else(|| ErrorKind::Usage.error("the URL has no host"))?;
        let (is_tls, is_head) = (head.uri.scheme_str() == Some("https"), head.method == Method::HEAD);
        let endpoint = Endpoint { host, port: head.uri.port_u16().unwrap_or(if is_tls { 443 } else { 80 }) };
        let agent = HeaderValue::from_static(concat!("toolyard/", env!("CARGO_PKG_VERSION")));
        head.headers.entry(header::USER_AGENT).or_insert(agent);
        let (shared, _in_call) = (&self.shared, self.begin_call());
        let exchange = async {
            let (mut body, mut restorer) = (Full::new(body).map_err(std::io::Error::other).boxed_unsync(), None);
            if !shared.placeholders.is_empty() {
                let swapped = swap::request(shared, &endpoint, is_tls, &mut head, body).await?;
                (body, restorer) = (swapped.0, Some(swapped.1));
            }
            let sent = shared.upstreams.send(shared, &endpoint, false, Request::from_parts(head, body)).await;
            *may_have_arrived = !sent.as_ref().is_err_and(|error| error.is_connect());
            let response = sent.map_err(std::io::Error::other)?;
            shared.reach(&endpoint);
            let response = response.map(|body| body.map_err(std::io::Error::other).boxed_unsync());
            match restorer {
                Some(restorer) => reply::restore(response, restorer, is_head).await,
                None => Ok(response),
            }
        };
        exchange.await.map_err(|error| {
            shared.fail(&endpoint, &error);
            let cause = match shared.last_snag_at(&endpoint) {
                Some(Snag::Refused { .. }) if !shared.access.grants.confine_network() => {
                    return ErrorKind::Denied
                        .error(format!("{endpoint} is not on the public web, and only an admin may name such a host"));
                }
                Some(Snag::Refused { .. }) => return ErrorKind::Denied.error(format!("{endpoint} is not granted")),
                Some(Snag::Unreachable { cause, .. }) => cause,
                _ => error.to_string(),
            };
            ErrorKind::Unreachable.error(format!("{endpoint} could not be reached: {cause}"))
        })
    }

    pub async fn fetch(&self, request: Request<Bytes>, max_bytes: usize) -> Result<Response<Bytes>> {
        let (head, body) = self.send(request).await?.into_parts();
        Ok(Response::from_parts(head, read_reply(body, max_bytes).await?))
    }
}

pub async fn read_reply(body: Body, max_bytes: usize) -> Result<Bytes> {
    let explain = |cause: Box<dyn std::error::Error + Send + Sync>| -> Error {
        match cause.is::<LengthLimitError>() {
            true => ErrorKind::Limit.error(format!("the reply passed the size limit of {max_bytes} bytes")),
            false => ErrorKind::Unreachable.error(format!("the reply was cut off: {cause}")),
        }
    };
    Ok(Limited::new(body, max_bytes).collect().await.map_err(explain)?.to_bytes())
}
