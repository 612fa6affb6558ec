//! Requests that Toolyard makes itself, to a URL that a user gave, under the same rules as a tool's.

use bytes::Bytes;
use http_body_util::{BodyExt, Full, Limited};
use hyper::{Request, Response};
use toolyard_types::{Endpoint, ErrorKind, Host, Result, Snag};

use crate::Gateway;

impl Gateway {
    /// Follows no redirect.
    pub async fn fetch(&self, request: Request<Bytes>, max_bytes: usize) -> Result<Response<Bytes>> {
        let url = request.uri();
        let host = url.host().and_then(Host::parse).ok_or_else(|| ErrorKind::Usage.error("the URL has no host"))?;
        let endpoint =
            Endpoint { host, port: url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 }) };
        let request = request.map(|body| Full::new(body).map_err(std::io::Error::other).boxed_unsync());
        self.begin_call();
        let unreachable = |cause: &dyn std::fmt::Display| {
            ErrorKind::Unreachable.error(format!("{endpoint} could not be reached: {cause}"))
        };
        let (head, body) = match self.shared.upstreams.send(&self.shared, &endpoint, false, request).await {
            Ok(response) => response.into_parts(),
            Err(error) => {
                self.shared.fail(&endpoint, &error);
                return Err(match self.shared.take_traffic().snags.pop() {
                    Some(Snag::Refused { .. }) => ErrorKind::Denied
                        .error(format!("{endpoint} is not on the public web, and only an admin may name such a host")),
                    Some(Snag::Unreachable { cause, .. }) => unreachable(&cause),
                    _ => unreachable(&error),
                });
            }
        };
        let body = Limited::new(body, max_bytes).collect().await.map_err(|cause| unreachable(&cause))?;
        Ok(Response::from_parts(head, body.to_bytes()))
    }
}
