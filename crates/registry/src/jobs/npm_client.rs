//! Reads JSON from the npm registry and its neighbours, and backs off when they ask.

use std::time::Duration;

use reqwest::{Certificate, Client, Proxy, StatusCode, header};
use serde::de::DeserializeOwned;
use toolyard_npm::NpmRegistry;
use toolyard_types::{Context, ErrorKind, Result};

const ATTEMPTS: u32 = 5;
const FIRST_WAIT: Duration = Duration::from_millis(500);
/// A longer wait goes back to the job queue.
const LONGEST_WAIT: Duration = Duration::from_secs(60);
const MAX_BODY_BYTES: usize = 128 * 1024 * 1024;

pub(super) struct NpmClient {
    client: Client,
    registry: NpmRegistry,
}

impl NpmClient {
    /// For the registry that has this package or, with an empty name, the main one.
    pub async fn of(package: &str) -> Result<Self> {
        let registry = NpmRegistry::of(package).await?;
        let roots = registry
            .ca_files
            .iter()
            .filter_map(|file| Certificate::from_pem_bundle(&std::fs::read(file).ok()?).ok())
            .flatten();
        let mut client = Client::builder()
            .user_agent("toolyard")
            .connect_timeout(Duration::from_secs(10))
            .read_timeout(Duration::from_secs(60))
            .tls_certs_merge(roots);
        if let Some(proxy) = &registry.proxy {
            client = client.proxy(Proxy::all(proxy).cannot("use npm's proxy")?.no_proxy(reqwest::NoProxy::from_env()));
        }
        Ok(Self { client: client.build().cannot("set up the npm client")?, registry })
    }

    pub fn url_of(&self, path: &str) -> String {
        format!("{}{path}", self.registry.url)
    }

    pub fn package_url(&self, name: &str) -> String {
        self.url_of(&name.replace('/', "%2f"))
    }

    /// `None` means that there is no such document. Credentials go to the registry alone.
    pub async fn get<T: DeserializeOwned>(&self, url: &str) -> Result<Option<T>> {
        let shown = url::Url::parse(url)
            .map(|url| format!("{}{}", url.host_str().unwrap_or_default(), url.path()))
            .unwrap_or_default();
        let failed = |cause: String| ErrorKind::Unreachable.error(format!("cannot read {shown}: {cause}"));
        let unreachable = |fault: reqwest::Error| {
            failed(
                Err::<(), _>(fault.without_url())
                    .cannot("connect")
                    .err()
                    .map(|error| error.message)
                    .unwrap_or_default(),
            )
        };
        for attempt in 1.. {
            let mut request = self.client.get(url).header(header::ACCEPT, "application/json");
            if let Some(credentials) =
                self.registry.authorization.as_ref().filter(|_| url.starts_with(&self.registry.url))
            {
                request = request.header(header::AUTHORIZATION, credentials.expose());
            }
            let mut response = request.send().await.map_err(unreachable)?;
            let status = response.status();
            if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() {
                let wait = toolyard_egress::wait_in(response.headers()).unwrap_or(FIRST_WAIT * 2u32.pow(attempt - 1));
                if attempt == ATTEMPTS || wait > LONGEST_WAIT {
                    return Err(failed(status.to_string()).retry_after(wait));
                }
                tokio::time::sleep(wait).await;
                continue;
            }
            if status == StatusCode::NOT_FOUND {
                break;
            }
            if !status.is_success() {
                return Err(failed(status.to_string()));
            }
            let mut body = Vec::new();
            while let Some(chunk) = response.chunk().await.map_err(unreachable)?.filter(|_| body.len() < MAX_BODY_BYTES)
            {
                body.extend(chunk);
            }
            return serde_json::from_slice(&body).map(Some).map_err(|fault| failed(fault.to_string()));
        }
        Ok(None)
    }
}
