//! The API's client. The command line uses it for a remote server and for its own home alike.

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{Method, Request, Response, header};
use bytes::Bytes;
use futures_util::StreamExt;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sse_stream::SseStream;
use toolyard_app::Platform;
use toolyard_registry::Reply;
use toolyard_types::{Context, Error, ErrorKind, Host, Json, Progress, Result, Secret};
use tower_service::Service;
use url::Url;

use crate::answer::{Data, Page, RefusalBody};
use crate::request::Local;
use crate::routes::Executed;
use crate::tpmjs::{SearchAnswer, ToolView};

const PAGE_SIZE: usize = 1000;

pub enum Api {
    /// Requests go straight to the routes, as the home's owner.
    Local {
        router: axum::Router,
        progress: Arc<dyn Progress>,
    },
    Remote {
        client: reqwest::Client,
        url: String,
        key: Option<Secret>,
    },
}

pub fn no_query() -> serde_json::Value {
    serde_json::json!({})
}

impl Api {
    pub fn local(platform: Arc<Platform>, progress: Arc<dyn Progress>) -> Self {
        Self::Local { router: crate::Server::new(platform).router(), progress }
    }

    pub fn remote(url: &str, key: Option<Secret>) -> Result<Self> {
        let (url, client) = (
            Self::checked_url(url)?,
            reqwest::Client::builder()
                .connect_timeout(Duration::from_secs(10))
                .redirect(reqwest::redirect::Policy::none()),
        );
        let is_loopback =
            Url::parse(&url).ok().and_then(|url| Host::parse(url.host_str()?)).is_some_and(|host| host.is_loopback());
        // Loading the system's certificates takes longer than a whole call.
        let client = if url.starts_with("http:") { client.tls_certs_only([]) } else { client };
        let client = if is_loopback { client.no_proxy() } else { client };
        Ok(Self::Remote { client: client.build().cannot("set up the client")?, url, key })
    }

    /// A server's address, in its one spelling.
    pub fn checked_url(typed: &str) -> Result<String> {
        let url = Url::parse(typed.trim())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()) && url.username().is_empty());
        let url = url
            .ok_or_else(|| ErrorKind::Usage.error("a server's address is a URL, such as https://tools.example.com"))?;
        Ok(url.as_str().trim_end_matches('/').trim_end_matches("/api").to_owned())
    }

    /// `text` as one part of a path.
    pub fn part(text: &str) -> String {
        utf8_percent_encode(text, NON_ALPHANUMERIC).to_string()
    }

    /// `route` is a method and a path. `input` is the query of a GET or DELETE, and otherwise the body.
    pub async fn ask<T: DeserializeOwned>(&self, route: &str, input: impl Serialize) -> Result<T> {
        Ok(self.ask_bare::<Data<T>>(route, input).await?.map_err(error_of)?.data)
    }

    /// Follows a list's pages, for up to `limit` items.
    pub async fn list<T: DeserializeOwned>(&self, path: &str, query: impl Serialize, limit: usize) -> Result<Vec<T>> {
        let (mut query, mut items) = (serde_json::to_value(query).cannot("write the request")?, Vec::new());
        while items.len() < limit {
            (query["offset"], query["limit"]) = (items.len().into(), (limit - items.len()).min(PAGE_SIZE).into());
            let page: Page<T> = self.ask_bare(&format!("GET {path}"), &query).await?.map_err(error_of)?;
            items.extend(page.data);
            if !page.pagination.has_more {
                break;
            }
        }
        Ok(items)
    }

    /// Also returns why the ranking went by keywords alone, if it did.
    pub async fn search(&self, mut query: serde_json::Value, limit: usize) -> Result<(Vec<ToolView>, Option<String>)> {
        let (mut tools, mut note, mut offset) = (Vec::new(), None, 0);
        while tools.len() < limit {
            // A page lacks the tools that a rule denies, so its length is no guide to where the next starts.
            let size = (limit - tools.len()).min(PAGE_SIZE);
            (query["offset"], query["limit"]) = (offset.into(), size.into());
            offset += size;
            let page: SearchAnswer = self.ask_bare("GET /api/tools/search", &query).await?.map_err(error_of)?;
            tools.extend(page.results.tools);
            note = page.note;
            if !page.pagination.has_more || page.pagination.count == 0 {
                break;
            }
        }
        Ok((tools, note))
    }

    pub async fn upload<T: DeserializeOwned>(&self, path: &str, query: impl Serialize, file: Vec<u8>) -> Result<T> {
        Ok(self
            .exchange::<Data<T>>(Method::POST, &with_query(path, query)?, file.into())
            .await?
            .map_err(error_of)?
            .data)
    }

    pub async fn execute(&self, tool_id: &str, params: Json, collection: Option<&str>) -> Result<Reply> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Call<'a> {
            tool_id: &'a str,
            params: Json,
            collection: Option<&'a str>,
        }
        Ok(
            match self.ask_bare::<Executed>("POST /api/registry/execute", Call { tool_id, params, collection }).await? {
                Ok(Executed { result, meta, .. }) => {
                    Reply { result: Ok(result), notes: meta.notes, ..ErrorKind::Tool.error("").into() }
                }
                Err(refusal) => {
                    let text = |name: &str| Some(refusal.extra.get(name)?.as_str()?.to_owned());
                    Reply { log: text("log").unwrap_or_default(), run_id: text("runId"), ..error_of(refusal).into() }
                }
            },
        )
    }

    async fn ask_bare<T: DeserializeOwned>(
        &self,
        route: &str,
        input: impl Serialize,
    ) -> Result<Result<T, RefusalBody>> {
        let (method, path) = route.split_once(' ').unwrap_or(("GET", route));
        let method: Method = method.parse().cannot("write the request")?;
        if method == Method::GET || method == Method::DELETE {
            return self.exchange(method, &with_query(path, input)?, Bytes::new()).await;
        }
        self.exchange(method, path, serde_json::to_vec(&input).cannot("write the request")?.into()).await
    }

    pub(crate) fn request(&self, method: Method, target: &str) -> Result<reqwest::RequestBuilder> {
        let Self::Remote { client, url, key } = self else { return Err(ErrorKind::Usage.error("that needs a server")) };
        let request = client.request(method, format!("{url}{target}")).header(header::CONTENT_TYPE, "application/json");
        Ok(key.iter().fold(request, |request, key| request.bearer_auth(key.expose())))
    }

    /// Posts `input`, and gives `hear` the name and data of each event of the answer.
    pub async fn stream(
        &self,
        route: &str,
        input: impl Serialize,
        mut hear: impl FnMut(&str, serde_json::Value),
    ) -> Result<()> {
        let body = serde_json::to_vec(&input).cannot("write the request")?;
        let response = self.send(Method::POST, route.trim_start_matches("POST "), body.into()).await?;
        if !response.status().is_success() {
            return read(response).await?.map_err(error_of);
        }
        let mut events = SseStream::new(response.into_body());
        while let Some(Ok(event)) = events.next().await {
            hear(
                &event.event.unwrap_or_default(),
                serde_json::from_str(&event.data.unwrap_or_default()).unwrap_or_default(),
            );
        }
        Ok(())
    }

    async fn exchange<T: DeserializeOwned>(
        &self,
        method: Method,
        target: &str,
        body: Bytes,
    ) -> Result<Result<T, RefusalBody>> {
        read(self.send(method, target, body).await?).await
    }

    async fn send(&self, method: Method, target: &str, body: Bytes) -> Result<Response<Body>> {
        match self {
            Self::Local { router, progress } => {
                let request = Request::builder()
                    .method(method)
                    .uri(target)
                    .extension(Local(progress.clone()))
                    .body(Body::from(body));
                let Ok(response) = router.clone().call(request.cannot("write the request")?).await;
                Ok(response)
            }
            Self::Remote { url, .. } => {
                let sent = self.request(method, target)?.body(body).send().await.map_err(reqwest::Error::without_url);
                let response = sent.cannot(format_args!("reach {url}")).map_err(|error| {
                    Error { kind: ErrorKind::Unreachable, ..error }
                        .hint("check that the server is up, and TOOLYARD_URL")
                })?;
                Ok(Response::from(response).map(Body::new))
            }
        }
    }
}

async fn read<T: DeserializeOwned>(response: Response<Body>) -> Result<Result<T, RefusalBody>> {
    let status = response.status();
    let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.cannot("read the answer")?;
    let parsed = if status.is_success() {
        serde_json::from_slice(&body).map(Ok)
    } else {
        serde_json::from_slice(&body).map(Err)
    };
    parsed.map_err(|fault| {
        ErrorKind::Unreachable.error(format!("the server answered {status}, and not as Toolyard does: {fault}"))
    })
}

fn error_of(refusal: RefusalBody) -> Error {
    refusal.error.error
}

/// What is null is left out.
fn with_query(path: &str, query: impl Serialize) -> Result<String> {
    let mut query = serde_json::to_value(query).cannot("write the request")?;
    query.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    Ok(format!("{path}?{}", serde_urlencoded::to_string(query).cannot("write the request")?))
}
