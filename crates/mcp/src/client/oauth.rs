//! Signing in to a remote server, and keeping the token fresh. The official SDK does the protocol.

use std::fs::File;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use async_trait::async_trait;
use parking_lot::Mutex;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, CredentialStore, InMemoryCredentialStore,
    OAuthClientConfig, OAuthHttpClient, OAuthHttpClientFuture, OAuthHttpRequest, StoredCredentials,
};
use serde::{Deserialize, Serialize};
use toolyard_egress::Scrubber;
use toolyard_types::{Access, Context, Error, ErrorKind, HostRule, Remote, Result, Secret, text};

use super::McpSource;

const CHALLENGE_FILE: &str = "challenge";
const MAX_REPLY_BYTES: usize = 1024 * 1024;
const REPLY_TIME: std::time::Duration = std::time::Duration::from_secs(30);
/// A token is renewed this many seconds early, or at half of a shorter life.
const MARGIN: u64 = 30;

/// Keeps one caller's login to one server, sealed.
#[async_trait]
pub trait LoginStore: Send + Sync {
    async fn load(&self) -> Result<Option<Secret>>;
    async fn save(&self, login: Secret) -> Result<()>;
}

/// With no id, Toolyard registers itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct OAuthClient {
    pub redirect_uri: String,
    pub id: Option<String>,
    pub secret: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Stored {
    metadata: AuthorizationMetadata,
    client: OAuthClient,
    was_registered_by_hand: bool,
    credentials: Option<StoredCredentials>,
}

pub(super) struct Login {
    source: Arc<McpSource>,
    remote: Remote,
    /// `None` until the store has been read.
    known: tokio::sync::Mutex<Option<Option<Token>>>,
    scrubber: Mutex<Arc<Scrubber>>,
}

#[derive(Clone)]
struct Token {
    value: Secret,
    renew_at: u64,
}

/// A sign-in that waits for its user.
pub struct Authorization {
    pub url: String,
    login: Arc<Login>,
    manager: AuthorizationManager,
    received: InMemoryCredentialStore,
    stored: Stored,
}

fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn failed(error: AuthError) -> Error {
    let causes =
        std::iter::successors(Some(&error as &dyn std::error::Error), |cause| cause.source()).map(ToString::to_string);
    ErrorKind::Unreachable.error(format!("cannot sign in: {}", text::head(&causes.collect::<Vec<_>>().join(": "), 800)))
}

impl Stored {
    fn token(&self) -> Option<Token> {
        let credentials = self.credentials.as_ref()?;
        let response = serde_json::to_value(&credentials.token_response).ok()?;
        let life = response["expires_in"].as_u64().map(|life| life - MARGIN.min(life / 2));
        let renew_at =
            life.zip(credentials.token_received_at).map_or(u64::MAX, |(life, start)| start.saturating_add(life));
        Some(Token { value: Secret::new(response["access_token"].as_str()?), renew_at })
    }

    fn config(&self) -> OAuthClientConfig {
        let mut config = OAuthClientConfig::new(self.client.id.clone().unwrap_or_default(), &self.client.redirect_uri);
        config.client_secret = self.client.secret.clone();
        config
    }
}

impl Login {
    pub fn new(source: &Arc<McpSource>, remote: &Remote) -> Arc<Self> {
        let (known, scrubber) = Default::default();
        Arc::new(Self { source: source.clone(), remote: remote.clone(), known, scrubber })
    }

    pub fn scrubber(&self) -> Arc<Scrubber> {
        self.scrubber.lock().clone()
    }

    /// `refused` is what the server has just turned down: a token, or the lack of one.
    pub async fn token(self: &Arc<Self>, refused: Option<Option<&Secret>>) -> Result<Option<Secret>> {
        if self.has_own_key() {
            return Ok(None);
        }
        let (login, refused) = (self.clone(), refused.map(Option::<&Secret>::cloned));
        // A refresh token works once, so a caller that goes away must not stop the new one being saved.
        tokio::spawn(async move { login.good_token(refused).await }).await.cannot("renew the login")?
    }

    async fn good_token(self: &Arc<Self>, refused: Option<Option<Secret>>) -> Result<Option<Secret>> {
        let is_good = |token: &Token| token.renew_at > now() && refused != Some(Some(token.value.clone()));
        let mut known = self.known.lock().await;
        match &*known {
            Some(Some(token)) if is_good(token) => return Ok(Some(token.value.clone())),
            Some(None) if refused.is_none() => return Ok(None),
            _ => {}
        }
        // Another process may be renewing it too.
        let lock = File::create(self.source.slot.file("login-lock")?).cannot("lock the login")?;
        let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await;
        let token = match self.read().await? {
            Some(stored) if stored.token().is_some_and(|token| !is_good(&token)) => self.renew(stored).await?,
            stored => stored.and_then(|stored| stored.token()),
        };
        token.iter().for_each(|token| Arc::make_mut(&mut self.scrubber.lock()).add("token", token.value.expose()));
        Ok(known.insert(token).clone().map(|token| token.value))
    }

    /// A failure leaves the stored login as it is.
    async fn renew(self: &Arc<Self>, stored: Stored) -> Result<Option<Token>> {
        let (mut manager, received) = self.manager().await?;
        if let Some(credentials) = stored.credentials.clone() {
            received.save(credentials).await.map_err(failed)?;
        }
        manager.set_metadata(stored.metadata.clone());
        manager.configure_client(stored.config()).map_err(failed)?;
        match manager.refresh_token().await {
            Ok(_) => self.write(stored, &received).await,
            Err(AuthError::AuthorizationRequired | AuthError::TokenRefreshRejected(_)) => Ok(None),
            Err(error) => Err(failed(error).hint("the login is kept; try again")),
        }
    }

    fn has_own_key(&self) -> bool {
        self.remote.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
    }

    /// Keeps the challenge, which says where to sign in and what to ask for.
    pub fn refused(&self, challenge: &str) -> Error {
        let name = text::shell_word(&self.source.spec.name);
        if self.has_own_key() {
            return ErrorKind::NeedsConfig
                .error(format!("{name} refused its key"))
                .hint(format!("toolyard grant {name}"));
        }
        let _ = self.source.slot.file(CHALLENGE_FILE).map(|file| std::fs::write(file, challenge));
        ErrorKind::NeedsConfig.error(format!("{name} needs you to sign in")).hint(format!("toolyard connect {name}"))
    }

    pub async fn begin(self: Arc<Self>, mut client: OAuthClient) -> Result<Authorization> {
        let ((mut manager, received), earlier) = (self.manager().await?, self.read().await?);
        let challenge =
            std::fs::read_to_string(self.source.slot.file(CHALLENGE_FILE)?).ok().filter(|text| !text.is_empty());
        let metadata = manager.resolve_metadata_from_challenge(challenge.as_deref()).await.map_err(failed)?.metadata;
        manager.set_metadata(metadata.clone());
        let mut scopes = manager.select_initial_scopes(&[]).await;
        // Nothing that one authorization server gave goes to another.
        if let Some(earlier) = earlier.filter(|earlier| earlier.metadata.token_endpoint == metadata.token_endpoint) {
            let granted = earlier.credentials.into_iter().flat_map(|credentials| credentials.granted_scopes);
            scopes.extend(granted.filter(|scope| !scopes.contains(scope)).collect::<Vec<_>>());
            if earlier.was_registered_by_hand && client.id.is_none() {
                (client.id, client.secret) = (earlier.client.id, earlier.client.secret);
            }
        }
        let (scopes, was_registered_by_hand) =
            (scopes.iter().map(String::as_str).collect::<Vec<_>>(), client.id.is_some());
        let takes_url =
            metadata.additional_fields.get("client_id_metadata_document_supported").is_some_and(|it| it == true);
        client.id = client.id.or(self.source.servers.settings.client_metadata_url.clone().filter(|_| takes_url));
        if client.id.is_none() {
            let registered = manager.register_client("Toolyard", &client.redirect_uri, &scopes).await;
            let registered =
                registered.map_err(|error| failed(error).hint("register a client there, and give its --client-id"))?;
            (client.id, client.secret) = (Some(registered.client_id), registered.client_secret);
        }
        let stored = Stored { metadata, client, was_registered_by_hand, credentials: None };
        manager.configure_client(stored.config()).map_err(failed)?;
        let url = manager.get_authorization_url(&scopes).await.map_err(failed)?;
        // It will be handed to a browser.
        HostRule::of_url(&url)
            .ok_or_else(|| ErrorKind::Unreachable.error("the server's sign-in page is not a web page"))?;
        Ok(Authorization { url, login: self, manager, received, stored })
    }

    async fn manager(self: &Arc<Self>) -> Result<(AuthorizationManager, InMemoryCredentialStore)> {
        let manager = AuthorizationManager::new_with_oauth_http_client(self.remote.url.as_str(), self.clone()).await;
        let (mut manager, received) = (manager.map_err(failed)?, InMemoryCredentialStore::default());
        manager.set_credential_store(received.clone());
        Ok((manager, received))
    }

    async fn read(&self) -> Result<Option<Stored>> {
        Ok(self.source.spec.logins.load().await?.and_then(|login| serde_json::from_str(login.expose()).ok()))
    }

    async fn write(&self, stored: Stored, received: &InMemoryCredentialStore) -> Result<Option<Token>> {
        let stored = Stored { credentials: received.load().await.map_err(failed)?, ..stored };
        self.source.spec.logins.save(Secret::new(serde_json::to_string(&stored).cannot("keep the login")?)).await?;
        Ok(stored.token())
    }
}

impl Authorization {
    pub async fn finish(self, code: &str, state: &str, issuer: Option<&str>) -> Result<()> {
        self.manager.exchange_code_for_token_with_issuer(code, state, issuer).await.map_err(failed)?;
        self.login.write(self.stored, &self.received).await?;
        self.login.source.stop().await;
        Ok(())
    }
}

/// The server chooses these URLs. A private address passes only if it is the server's own, or granted.
impl OAuthHttpClient for Login {
    fn execute(&self, OAuthHttpRequest { request, .. }: OAuthHttpRequest) -> OAuthHttpClientFuture<'_> {
        Box::pin(async move {
            let (mut access, url) = (Access::default(), request.uri().to_string());
            access.grants.hosts = self.source.spec.access.grants.hosts.clone();
            let is_own =
                HostRule::of_url(&url).zip(self.remote.host()).is_some_and(|(asked, own)| own.covers_host(&asked.host));
            let remote = Remote { url, may_be_private: is_own && self.remote.may_be_private, ..Remote::default() };
            let gateway = self.source.servers.egress.gateway_to(&remote, &access);
            let response =
                tokio::time::timeout(REPLY_TIME, gateway.fetch(request.map(Into::into), MAX_REPLY_BYTES)).await??;
            Ok(response.map(Into::into))
        })
    }
}
