//! Fetches a document that someone has named, under egress's rules.

use std::time::Duration;

use bytes::Bytes;
use toolyard_types::{Access, Context, ErrorKind, Remote, Result};
use url::Url;

use crate::Registry;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const MAX_REDIRECTS: usize = 5;

impl Registry {
    /// For a URL from a stranger.
    pub async fn fetch_public(&self, url: &str, max_bytes: usize) -> Result<Bytes> {
        Ok(self.download(&Remote { url: url.into(), ..Remote::default() }, max_bytes).await?.0)
    }

    /// For a URL that the settings name, or that the home's owner has typed, which is its own grant.
    pub async fn fetch_trusted(&self, url: &str, max_bytes: usize) -> Result<Bytes> {
        Ok(self.download(&Remote { url: url.into(), may_be_private: true, ..Remote::default() }, max_bytes).await?.0)
    }

    /// Also returns where it was found.
    pub(crate) async fn download(&self, named: &Remote, max_bytes: usize) -> Result<(Bytes, Url)> {
        let gateway = self.egress.gateway_to(named, &Access::default());
        let mut url = Url::parse(&named.url).map_err(|_| ErrorKind::Usage.error("that is not a URL"))?;
        for _ in 0..=MAX_REDIRECTS {
            let request = hyper::Request::get(url.as_str()).body(Bytes::new()).cannot("write the request")?;
            let late = |_| ErrorKind::Timeout.error("the document did not come in time");
            let response =
                tokio::time::timeout(TIME_LIMIT, gateway.fetch(request, max_bytes)).await.map_err(late)??;
            match response.headers().get("location").and_then(|next| url.join(next.to_str().ok()?).ok()) {
                _ if response.status().is_success() => return Ok((response.into_body(), url)),
                Some(next) => url = next,
                None => {
                    return Err(
                        ErrorKind::Unreachable.error(format!("the document's server answered {}", response.status()))
                    );
                }
            }
        }
        Err(ErrorKind::Unreachable.error("the document's server redirects without end"))
    }
}
