//! Issues and pull requests, on GitHub and Gitea. Their APIs are close, and each difference is noted where it is met.

mod posting;
mod reading;

use std::collections::BTreeSet;
use std::sync::Arc;

use hyper::Method;
pub use posting::{Posting, without_mentions};
pub use reading::{Comment, Deed, Event, Issue, Listed};
use serde::de::DeserializeOwned;
use serde_json::Value;
use toolyard_egress::Service;
use toolyard_egress::in_url;
use toolyard_registry::Registry;
use toolyard_types::{Access, ErrorKind, Grants, HostRule, Result, SecretGrant, text};
use url::Url;

/// One repository.
pub struct Forge {
    service: Service,
    is_github: bool,
    /// Of the repository, with no slash at its end.
    api: String,
    authorization: Option<String>,
}

/// Whether it is GitHub's, and its API's address.
fn locate(repository: &str) -> Result<(bool, String)> {
    let typed = repository.trim().trim_end_matches('/').trim_end_matches(".git");
    let url = Url::parse(typed)
        .or_else(|_| Url::parse(&format!("https://github.com/{}", typed.trim_start_matches("github.com/"))));
    let located =
        url.ok().filter(|url| url.scheme().starts_with("http") && url.username().is_empty()).and_then(|url| {
            let parts: Vec<&str> = url.path_segments()?.collect();
            let (base, [owner, name]) = parts.split_last_chunk()?;
            Some(match url.host_str()?.trim_start_matches("www.") {
                "github.com" if base.is_empty() => (true, format!("https://api.github.com/repos/{owner}/{name}")),
                "github.com" => return None,
                _ => (
                    false,
                    format!(
                        "{}/{}api/v1/repos/{owner}/{name}",
                        url.origin().ascii_serialization(),
                        base.iter().map(|part| format!("{part}/")).collect::<String>()
                    ),
                ),
            })
        });
    located.ok_or_else(|| {
        let error = ErrorKind::InvalidInput.error(format!("`{}` is not a repository", text::head(repository, 200)));
        error.hint("write its URL, or OWNER/NAME for one on GitHub")
    })
}

/// The name of whichever secret has been granted for that URL's host.
pub fn token_for<'a>(access: &'a Access, url: &str) -> Option<&'a str> {
    let api = HostRule::of_url(url)?;
    let is_for_it = |rule: &HostRule| {
        rule.covers_host(&api.host) && (rule.port.is_none() || api.port.is_none() || rule.port == api.port)
    };
    let mut secrets = access.grants.secrets.iter();
    let found = secrets.find(|(name, grant)| access.values.contains_key(*name) && grant.hosts.iter().any(is_for_it));
    found.map(|(name, _)| name.as_str())
}

/// For a repository or an account that the home's owner named, and which is so its own grant. With no `secret`, the
/// token in the settings goes to the forge in the settings, or to GitHub if there is none.
pub async fn owners_access(registry: &Registry, url: &str, secret: Option<&str>) -> Result<Arc<Access>> {
    let hosts_of = |url: &str| {
        let mut hosts = BTreeSet::from_iter(HostRule::of_url(url));
        let github = BTreeSet::from_iter(
            ["https://github.com", "https://api.github.com"].into_iter().filter_map(HostRule::of_url),
        );
        if !hosts.is_disjoint(&github) {
            hosts.extend(github);
        }
        hosts
    };
    let (settings, hosts) = (&registry.settings().forge, hosts_of(url));
    let home =
        settings.repository.as_deref().map(locate).transpose()?.map_or("https://github.com".into(), |(_, api)| api);
    let token = match secret {
        Some(name) => Some((name, registry.secret_of_home(name).await?)),
        None if hosts == hosts_of(&home) => match registry.secret_of_home(&settings.token).await {
            Err(error) if error.kind == ErrorKind::NeedsConfig => None,
            value => Some((&*settings.token, value?)),
        },
        None => None,
    };
    let mut access = Access::default();
    if let Some((name, value)) = token {
        access.grants.secrets.insert(name.into(), SecretGrant { hosts: hosts.clone(), ..SecretGrant::default() });
        access.values.insert(name.into(), value);
    }
    access.grants.hosts = hosts;
    Ok(Arc::new(access))
}

fn contents_of(path: &str) -> String {
    format!("/contents/{}", path.split('/').map(in_url).collect::<Vec<_>>().join("/"))
}

impl Forge {
    /// Its token is whichever secret has been granted for its host.
    pub fn open(registry: &Registry, access: &Arc<Access>, repository: &str) -> Result<Self> {
        let (is_github, api) = locate(repository)?;
        Self::at(registry, access, is_github, api)
    }

    fn at(registry: &Registry, access: &Arc<Access>, is_github: bool, api: String) -> Result<Self> {
        let service = registry.service(if is_github { "GitHub" } else { "Gitea" }, access);
        let authorization = token_for(access, &api).map(|name| service.bearer(name)).transpose()?;
        Ok(Self { authorization, service, is_github, api })
    }

    /// The one in the settings, with the token of the home's owner.
    pub async fn of_home(registry: &Registry) -> Result<Option<Self>> {
        let settings = &registry.settings().forge;
        let Some(repository) = &settings.repository else { return Ok(None) };
        let grant = SecretGrant {
            hosts: HostRule::of_url(&locate(repository)?.1).into_iter().collect(),
            ..SecretGrant::default()
        };
        let grants = Grants { secrets: [(settings.token.clone(), grant)].into(), ..Grants::default() };
        let values = [(settings.token.clone(), registry.secret_of_home(&settings.token).await?)].into();
        Self::open(registry, &Arc::new(Access { grants, values, ..Access::default() }), repository).map(Some)
    }

    async fn ask(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value> {
        self.service.json(method, &format!("{}{path}", self.api), self.authorization.as_deref(), body.as_ref()).await
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> Result<T> {
        serde_json::from_value(self.ask(Method::GET, path, None).await?).map_err(|fault| {
            ErrorKind::Unreachable.error(format!("{} answered what cannot be read: {fault}", self.service.name))
        })
    }

    async fn find(&self, path: &str) -> Result<Option<Value>> {
        match self.get(path).await {
            Err(error) if error.kind == ErrorKind::NotFound => Ok(None),
            found => found.map(Some),
        }
    }
}
