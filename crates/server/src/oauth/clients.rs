//! Who an OAuth client says that it is. Anyone may register, so nothing is stored: a client's id is
//! its own description, or the URL of one.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_registry::Registry;
use toolyard_types::{ErrorKind, Host, Result, text};
use url::Url;

const MAX_ID_BYTES: usize = 4096;
const MAX_DOCUMENT_BYTES: usize = 64 * 1024;

#[derive(Serialize, Deserialize)]
pub(super) struct Client {
    #[serde(default)]
    pub client_name: String,
    pub redirect_uris: Vec<Url>,
    #[serde(default, skip_serializing)]
    client_id: String,
}

fn is_loopback(url: &Url) -> bool {
    url.scheme() == "http" && url.host_str().and_then(Host::parse).is_some_and(|host| host.is_loopback())
}

/// HTTPS, this machine, or an app's own scheme.
fn is_safe(url: &Url) -> bool {
    let is_refused =
        ["http", "javascript", "data", "file", "vbscript", "blob", "about", "ftp", "ws"].contains(&url.scheme());
    url.fragment().is_none() && url.username().is_empty() && (is_loopback(url) || !is_refused)
}

pub(super) fn register(body: &[u8]) -> Result<Value> {
    let invalid = |cause: &str, code: &str| ErrorKind::Usage.error(cause).hint(code);
    let mut client: Client = serde_json::from_slice(body)
        .map_err(|_| invalid("`redirect_uris` is a list of URLs", "invalid_client_metadata"))?;
    client.client_name = text::head(&client.client_name, 100);
    let id = BASE64_URL_SAFE_NO_PAD.encode(json!(client).to_string());
    if client.redirect_uris.is_empty() || !client.redirect_uris.iter().all(is_safe) || id.len() > MAX_ID_BYTES {
        return Err(invalid("a redirect is to HTTPS, to this machine or to an app", "invalid_redirect_uri"));
    }
    Ok(json!({
        "client_id": id,
        "client_name": client.client_name,
        "redirect_uris": client.redirect_uris,
        "token_endpoint_auth_method": "none",
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
    }))
}

impl Client {
    pub async fn with_id(registry: &Registry, id: &str) -> Result<Self> {
        let client = match id.starts_with("https://") {
            _ if id.len() > MAX_ID_BYTES => None,
            true => serde_json::from_slice::<Self>(&registry.fetch_public(id, MAX_DOCUMENT_BYTES).await?)
                .ok()
                .filter(|client| client.client_id == id),
            false => BASE64_URL_SAFE_NO_PAD.decode(id).ok().and_then(|json| serde_json::from_slice(&json).ok()),
        };
        client.ok_or_else(|| ErrorKind::Usage.error("The app's client id is not one that this server knows."))
    }

    /// An app on this machine takes whichever port is free.
    pub fn may_redirect_to(&self, asked: &Url) -> bool {
        let with_its_port = |known: &Url| {
            let mut known = known.clone();
            is_loopback(&known) && known.set_port(asked.port()).is_ok() && known == *asked
        };
        is_safe(asked) && self.redirect_uris.iter().any(|known| known == asked || with_its_port(known))
    }
}
