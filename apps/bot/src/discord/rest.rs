//! Discord's REST API.

use std::time::Duration;

use serde_json::{Value, json};
use toolyard_egress::is_unsure;
use toolyard_types::{ContentHash, Context, ErrorKind, Result, Secret, text};
use twilight_http::error::ErrorType;
use twilight_http::request::{Method, RequestBuilder};
use twilight_http::{Client, Response};
use twilight_model::http::attachment::Attachment;
use twilight_model::id::Id;

use super::pacing::{paced, route_of};
use crate::settings::Settings;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// With any wait for a rate limit. It is well inside the minutes for which Discord remembers a nonce.
const PATIENCE: Duration = Duration::from_secs(30);
const NONCE_LENGTH: usize = 25;

pub(crate) struct Discord {
    http: Client,
    pub(super) token: Secret,
}

#[derive(Clone, Default)]
pub(crate) struct Outgoing<'a> {
    pub channel: i64,
    /// The same for the same message.
    pub key: &'a str,
    pub text: &'a str,
    pub reply_to: Option<i64>,
    /// Each a label, an id and one of Discord's styles.
    pub buttons: Vec<(&'a str, String, u8)>,
    /// Its name and its content.
    pub file: Option<(&'a str, Vec<u8>)>,
}

impl Discord {
    pub fn new(settings: &Settings, token: Secret) -> Self {
        // twilight takes whichever is the process's.
        let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
        let proxy = settings
            .api
            .iter()
            .map(|api| (api[url::Position::BeforeHost..url::Position::AfterPort].to_owned(), api.scheme() == "http"));
        let builder = proxy.fold(Client::builder(), |builder, (host, is_plain)| builder.proxy(host, is_plain));
        Self { http: builder.token(token.expose().into()).build(), token }
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        self.ask(Method::Get, path, None).await
    }

    pub async fn find(&self, path: &str) -> Result<Option<Value>> {
        match self.get(path).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }

    /// For requests that do the same however often they are made.
    pub async fn ask(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        let request = body
            .iter()
            .fold(RequestBuilder::raw(method, path.into()), |request, body| request.json(body))
            .build()
            .cannot("write a request")?;
        retried(&route_of(method.name(), path), || self.http.request::<Value>(request.clone())).await
    }

    /// It pings nobody. Discord drops a second message with the same nonce, so trying again is safe for a while.
    pub async fn say(&self, Outgoing { channel, key, text, reply_to, buttons, file }: Outgoing<'_>) -> Result<Value> {
        let channel = Id::new_checked(channel.unsigned_abs())
            .ok_or_else(|| ErrorKind::InvalidInput.error("that is no channel's id"))?;
        let mut message = json!({
            "content": text,
            "nonce": ContentHash::of(key).as_str()[..NONCE_LENGTH],
            "enforce_nonce": true,
            "allowed_mentions": {"parse": [], "replied_user": false},
        });
        reply_to.iter().for_each(|id| {
            message["message_reference"] = json!({"message_id": id.to_string(), "fail_if_not_exists": false})
        });
        if !buttons.is_empty() {
            let buttons = buttons
                .iter()
                .map(|(label, id, style)| json!({"type": 2, "label": label, "custom_id": id, "style": style}));
            message["components"] = json!([{"type": 1, "components": buttons.collect::<Value>()}]);
        }
        file.iter().for_each(|(name, _)| message["attachments"] = json!([{"id": "0", "filename": name}]));
        let (payload, files) = (
            message.to_string(),
            Vec::from_iter(file.map(|(name, content)| Attachment::from_bytes(name.into(), content, 0))),
        );
        let sent = retried(&route_of("POST", &format!("channels/{channel}/messages")), || {
            self.http.create_message(channel).attachments(&files).payload_json(payload.as_bytes()).into_future()
        })
        .await?;
        Ok(json!({"id": sent["id"]}))
    }
}

async fn retried<T, F: Future<Output = Result<Response<T>, twilight_http::Error>>>(
    route: &str,
    send: impl Fn() -> F,
) -> Result<Value> {
    let unsure = |cause: &dyn std::fmt::Display| ErrorKind::Timeout.error(format!("Discord gave no answer: {cause}"));
    let attempt = async || {
        let response = paced(route, send()).await.map_err(|fault| match fault.kind() {
            ErrorType::Response { status, body, .. } if !status.is_server_error() && status.get() != 401 => {
                let kind = if status.get() == 404 { ErrorKind::NotFound } else { ErrorKind::Denied };
                kind.error(format!("Discord answered {status}"))
                    .detail(text::head(&String::from_utf8_lossy(body), 1000))
            }
            ErrorType::Response { status, .. } if status.is_server_error() => unsure(status),
            ErrorType::Response { .. } | ErrorType::Unauthorized => ErrorKind::NeedsConfig
                .error("Discord refused the token")
                .hint(format!("toolyard secret set {}", super::TOKEN)),
            _ => unsure(&fault),
        });
        Ok(serde_json::from_slice(&response?.bytes().await.map_err(|fault| unsure(&fault))?).unwrap_or_default())
    };
    let all = async {
        for retry in 0..RETRIES {
            match attempt().await {
                Err(error) if is_unsure(&error) => tokio::time::sleep(FIRST_PAUSE * 2_u32.pow(retry)).await,
                answered => return answered,
            }
        }
        attempt().await
    };
    tokio::time::timeout(PATIENCE, all).await.unwrap_or_else(|late| Err(unsure(&late)))
}
