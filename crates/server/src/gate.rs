//! Decides who a request is from, and whether it may go on.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use axum::http::header::{self, HeaderName};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use toolyard_registry::{Caller, ServerSettings};
use toolyard_types::{ErrorKind, Host, Result, Scope, text};

use crate::Server;
use crate::cluster::Forwarded;
use crate::rate::{Subject, network_of};

pub(crate) const SESSION_COOKIE: &str = "toolyard_session";

/// Who may call a route.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Anyone,
    /// Anyone, under the tighter limit for guessing passwords and sending mail.
    SigningIn,
    /// With the scope `search`, or anyone if the listing is public.
    Reader,
    SignedIn,
    With(Scope),
    /// Without the scope, a caller who may run tools gets a pending approval.
    WithOrApproval(Scope),
}

/// The other end of the connection.
#[derive(Clone, Copy)]
pub(crate) struct Peer(pub IpAddr);

impl Server {
    /// A route that `is_for_any_site` takes calls from any web page, and so takes no cookie.
    pub(crate) async fn admit(
        &self,
        head: &Parts,
        access: Access,
        key_in_path: Option<&str>,
        is_for_any_site: bool,
    ) -> Result<Arc<Caller>> {
        let caller = self.identify(head, access, key_in_path, is_for_any_site).await?;
        match caller.terms.consent {
            Some(_) if access != Access::Anyone => Err(ErrorKind::Unauthenticated.error("that token is only for MCP")),
            _ => Ok(caller),
        }
    }

    /// A token from OAuth is for the one endpoint that its user saw.
    pub(crate) async fn admit_to_mcp(&self, head: &Parts, may_be_public: bool) -> Result<Arc<Caller>> {
        let is_public = may_be_public
            && self.registry.settings().server.public_listing
            && !head.headers.contains_key(header::AUTHORIZATION);
        let caller =
            self.identify(head, if is_public { Access::Reader } else { Access::SignedIn }, None, false).await?;
        match &caller.terms.consent {
            Some(consent) if consent.audience != "/" && consent.audience != head.uri.path().trim_end_matches('/') => {
                Err(ErrorKind::Unauthenticated.error("that token is for another endpoint"))
            }
            _ => Ok(caller),
        }
    }

    /// Guesses from many addresses still meet one limit.
    pub(crate) async fn count_attempt(&self, account: &str) -> Result<()> {
        let account = Subject::SignInTo(text::head(account.trim(), 300).to_lowercase());
        self.spend(account, self.registry.settings().server.rate.sign_in).await
    }

    async fn identify(
        &self,
        head: &Parts,
        access: Access,
        key_in_path: Option<&str>,
        is_for_any_site: bool,
    ) -> Result<Arc<Caller>> {
        let settings = &self.registry.settings().server;
        check_site(head, settings, is_for_any_site)?;
        let address = network_of(address_of(head, settings));
        let is_counted = head.extensions.get::<Forwarded>().is_some();
        if !is_counted {
            self.spend(Subject::Address(address), settings.rate.address).await?;
        }
        if access == Access::SigningIn {
            self.spend(Subject::SignInFrom(address), settings.rate.sign_in).await?;
        }
        let bearer = text_of(head, &header::AUTHORIZATION)
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        let key = key_in_path.or(bearer.map(|(_, key)| key.trim())).or_else(|| {
            cookie_in(text_of(head, &header::COOKIE)?, SESSION_COOKIE)
                .filter(|_| !is_for_any_site && !is_linked_call(head))
        });
        let caller = match key {
            Some(key) => self.registry.authenticate(key).await,
            None => Err(ErrorKind::Unauthenticated
                .error("this needs a key, sent as `Authorization: Bearer KEY`")
                .hint("toolyard key create")),
        };
        let caller = match caller {
            Err(error) if error.kind == ErrorKind::Unauthenticated => {
                self.spend(Subject::Anonymous(address), settings.rate.anonymous).await?;
                let is_open = matches!(access, Access::Anyone | Access::SigningIn)
                    || (access == Access::Reader && settings.public_listing && key.is_none());
                return if is_open { Ok(Arc::new(Caller::with_scopes("", [Scope::Search]))) } else { Err(error) };
            }
            caller => caller?,
        };
        if !is_counted {
            let per_minute = caller.terms.calls_per_minute.map_or(settings.rate.key, |own| own.min(settings.rate.key));
            self.spend(Subject::Key(caller.key.clone()), per_minute).await?;
        }
        match access {
            Access::Reader => caller.need(Scope::Search)?,
            Access::WithOrApproval(_)
                if caller.has(Scope::Run) && caller.terms.collection.is_none() && caller.terms.source.is_none() => {}
            Access::With(scope) | Access::WithOrApproval(scope) => caller.need(scope)?,
            Access::Anyone | Access::SigningIn | Access::SignedIn => {}
        }
        Ok(caller)
    }
}

fn text_of<'a>(head: &'a Parts, name: &HeaderName) -> Option<&'a str> {
    head.headers.get(name)?.to_str().ok()
}

pub(crate) fn cookie_in<'a>(cookies: &'a str, name: &str) -> Option<&'a str> {
    cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix(name)?.strip_prefix('='))
}

/// A link on another site sends the cookie and no `Origin`. It may open a page, but never call the API.
fn is_linked_call(head: &Parts) -> bool {
    let is_from_elsewhere = |site: &axum::http::HeaderValue| site != "same-origin" && site != "none";
    head.uri.path().starts_with("/api/") && head.headers.get("sec-fetch-site").is_some_and(is_from_elsewhere)
}

/// A web page elsewhere can point its own name at this machine, or send a request with the user's cookie.
fn check_site(head: &Parts, settings: &ServerSettings, is_for_any_site: bool) -> Result<()> {
    let (named, public) = (text_of(head, &header::HOST).unwrap_or_default(), settings.public_url.as_ref());
    let is_ours = |host: Host| {
        matches!(host, Host::Address(_))
            || host.is_loopback()
            || public.and_then(|url| Host::parse(url.host_str()?)) == Some(host)
    };
    if !named.parse::<Authority>().ok().and_then(|authority| Host::parse(authority.host())).is_some_and(is_ours) {
        let error =
            ErrorKind::Denied.error(format!("this server does not answer to the name `{}`", text::head(named, 100)));
        return Err(error.hint("set `public_url` under [server] in toolyard.toml"));
    }
    let is_own_origin = |origin: &[u8]| {
        origin.strip_prefix(b"http://") == Some(named.as_bytes())
            || public.is_some_and(|url| url.origin().ascii_serialization().as_bytes() == origin)
    };
    if !is_for_any_site && head.headers.get(header::ORIGIN).is_some_and(|origin| !is_own_origin(origin.as_bytes())) {
        return Err(ErrorKind::Denied.error("requests from other sites' pages are refused"));
    }
    Ok(())
}

/// The nearest address that is not a trusted proxy's. Those beyond it are the client's own word.
pub(crate) fn address_of(head: &Parts, settings: &ServerSettings) -> IpAddr {
    let mut address = head.extensions.get::<Peer>().map_or(Ipv4Addr::LOCALHOST.into(), |peer| peer.0);
    let mut hops = head
        .headers
        .get_all("x-forwarded-for")
        .iter()
        .rev()
        .flat_map(|list| list.to_str().unwrap_or_default().rsplit(','));
    while settings.trusted_proxies.iter().any(|network| network.contains(&address.to_canonical()))
        && let Some(earlier) = hops.next().and_then(|hop| hop.trim().parse().ok())
    {
        address = earlier;
    }
    address
}
