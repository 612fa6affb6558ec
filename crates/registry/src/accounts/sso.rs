//! Single sign-on: OpenID Connect's authorization code flow, with PKCE.
//!
//! The ID token comes straight from the provider over TLS, which stands for its signature (OpenID Connect Core, 3.1.3.7).

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use bytes::Bytes;
use chrono::Utc;
use serde::Deserialize;
use serde_json::Value;
use sha2::{Digest, Sha256};
use toolyard_store::{Identity, OWNER_ID, User};
use toolyard_types::{Access, Context, Error, ErrorKind, Host, Remote, Result, Secret, text};
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::random_text;
use super::users::{checked_email, checked_name};
use crate::Registry;
use crate::settings::SsoSettings;

const MAX_REPLY_BYTES: usize = 1 << 20;
const ANSWER_TIME: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
struct Provider {
    issuer: String,
    authorization_endpoint: Url,
    token_endpoint: Url,
    userinfo_endpoint: Option<Url>,
}

/// One browser's try at signing in. All that ties its steps together comes from a secret in that browser's cookie.
pub struct SsoAttempt<'a> {
    pub secret: &'a Secret,
    pub redirect_uri: &'a str,
}

impl SsoAttempt<'_> {
    pub fn new_secret() -> Result<Secret> {
        random_text().map(Secret::new)
    }

    fn derived(&self, purpose: &str) -> String {
        digest(&format!("{purpose} {}", self.secret.expose()))
    }
}

fn digest(text: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(text))
}

fn refused(cause: impl std::fmt::Display) -> Error {
    ErrorKind::Denied.error(format!("single sign-on failed: {cause}")).hint("try again, or ask an admin")
}

impl Registry {
    fn sso(&self) -> Result<&SsoSettings> {
        self.settings.sso.as_ref().ok_or_else(|| ErrorKind::NotFound.error("this server has no single sign-on"))
    }

    /// Returns the provider's page.
    pub async fn begin_sso(&self, attempt: SsoAttempt<'_>) -> Result<Url> {
        let (settings, mut page) = (self.sso()?, self.provider().await?.authorization_endpoint);
        page.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &settings.client_id),
            ("redirect_uri", attempt.redirect_uri),
            ("scope", &settings.scopes.join(" ")),
            ("state", &attempt.derived("state")),
            ("nonce", &attempt.derived("nonce")),
            ("code_challenge", &digest(&attempt.derived("verifier"))),
            ("code_challenge_method", "S256"),
        ]);
        Ok(page)
    }

    /// Returns a session.
    pub async fn finish_sso(&self, attempt: SsoAttempt<'_>, state: &str, code: &str) -> Result<Secret> {
        if state != attempt.derived("state") {
            return Err(refused("it was not begun in this browser"));
        }
        let (settings, provider) = (self.sso()?, self.provider().await?);
        let secret = self.secret_of_home(&settings.client_secret).await?;
        let client =
            [&settings.client_id, secret.expose()].map(|part| byte_serialize(part.as_bytes()).collect::<String>());
        let form = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("redirect_uri", attempt.redirect_uri),
            ("code_verifier", &attempt.derived("verifier")),
        ];
        let (basic, form) = (BASE64_STANDARD.encode(client.join(":")), serde_urlencoded::to_string(form).ok());
        let tokens = self.ask_provider(&provider.token_endpoint, Some(format!("Basic {basic}")), form).await?;
        let mut claims = claims_of(&tokens["id_token"], &provider, settings, &attempt.derived("nonce"))?;
        if let Some((endpoint, token)) = provider.userinfo_endpoint.zip(tokens["access_token"].as_str()) {
            let mut more = self.ask_provider(&endpoint, Some(format!("Bearer {token}")), None).await?;
            if more["sub"] == claims["sub"]
                && let Some((claims, more)) = claims.as_object_mut().zip(more.as_object_mut())
            {
                claims.append(more);
            }
        }
        let user = self.user_with(&provider.issuer, &claims).await?;
        self.session_for(
            &user.id,
            chrono::TimeDelta::from_std(settings.session).unwrap_or(super::SESSION_LIFE).min(super::SESSION_LIFE),
        )
        .await
    }

    async fn provider(&self) -> Result<Provider> {
        let issuer = self.sso()?.issuer.trim_end_matches('/');
        let document =
            format!("{issuer}/.well-known/openid-configuration").parse().cannot("read `issuer` under [sso]")?;
        let provider: Provider = serde_json::from_value(self.ask_provider(&document, None, None).await?)
            .cannot("read the provider's document")?;
        if provider.issuer.trim_end_matches('/') != issuer {
            return Err(refused(format!("the provider calls itself {}", text::head(&provider.issuer, 200))));
        }
        Ok(provider)
    }

    async fn ask_provider(&self, url: &Url, authorization: Option<String>, form: Option<String>) -> Result<Value> {
        if url.scheme() != "https" && !url.host_str().and_then(Host::parse).is_some_and(|host| host.is_loopback()) {
            return Err(refused(format!("{url} is not HTTPS")));
        }
        let request = match form {
            Some(_) => hyper::Request::post(url.as_str()).header("content-type", "application/x-www-form-urlencoded"),
            None => hyper::Request::get(url.as_str()),
        };
        let request = authorization.iter().fold(request, |request, value| request.header("authorization", value));
        let request = request.body(Bytes::from(form.unwrap_or_default())).cannot("write the request")?;
        let remote = Remote { url: url.to_string(), may_be_private: true, ..Remote::default() };
        let gateway = self.egress.gateway_to(&remote, &Access::default());
        let answer = tokio::time::timeout(ANSWER_TIME, gateway.fetch(request, MAX_REPLY_BYTES)).await;
        let answer = answer.cannot("hear from the provider")??;
        let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let fault =
            || format!("the provider answered {} {}", answer.status(), body["error"].as_str().unwrap_or_default());
        if answer.status().is_success() { Ok(body) } else { Err(refused(text::head(&fault(), 200))) }
    }

    async fn user_with(&self, issuer: &str, claims: &Value) -> Result<User> {
        let (settings, text_of) = (self.sso()?, |name: &str| claims[name].as_str().filter(|text| !text.contains('\0')));
        let is_in = |groups: &[String]| {
            let own = &claims[&settings.groups_claim];
            own.as_array()
                .map_or(std::slice::from_ref(own), Vec::as_slice)
                .iter()
                .any(|own| groups.iter().any(|it| own == it))
        };
        let email = text_of("email").filter(|_| claims["email_verified"] == true).and_then(|it| checked_email(it).ok());
        let domain = email.as_ref().and_then(|email| Some(email.rsplit_once('@')?.1));
        let has_domain =
            settings.domains.iter().any(|own| own == "*" || domain.is_some_and(|it| own.eq_ignore_ascii_case(it)));
        if !has_domain && !is_in(&settings.groups) && !is_in(&settings.admin_groups) {
            return Err(refused("you are in none of the domains and groups that may use this server"));
        }
        let subject = text_of("sub").ok_or_else(|| refused("the provider named nobody"))?;
        let user = match self.store.user_with_identity(issuer, subject).await? {
            Some(user) => user,
            None => {
                let user = self.first_sign_in(email, text_of("preferred_username")).await?;
                let identity = Identity { issuer: issuer.into(), subject: subject.into(), owner_id: user.id.clone() };
                self.store.put_identity(identity).await.map(|()| user)?
            }
        };
        let is_admin = is_in(&settings.admin_groups);
        if settings.admin_groups.is_empty() || user.is_admin == is_admin || user.id == OWNER_ID {
            return Ok(user);
        }
        let apply = |user: &mut User| {
            user.is_admin = is_admin;
            Ok(())
        };
        self.store.change_user(&user.id, apply).await
    }

    /// Anyone can put any address on an account, so a match proves nothing and joins no two people.
    async fn first_sign_in(&self, mut email: Option<String>, wanted: Option<&str>) -> Result<User> {
        let typed = wanted.or(email.as_deref()).unwrap_or_default().split('@').next().unwrap_or_default();
        let plain: String =
            typed.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '-' }).take(30).collect();
        let stem = checked_name(&plain).unwrap_or("user".into());
        if let Some(address) = &email
            && self.store.user_called(address).await?.is_some()
        {
            email = None;
        }
        let mut name = stem.clone();
        for number in 2.. {
            if self.store.user_called(&name).await?.is_none() {
                break;
            }
            name = format!("{stem}-{number}");
        }
        self.store.add_user(User { email, is_verified: true, ..User::named(&name) }).await
    }
}

fn claims_of(id_token: &Value, provider: &Provider, settings: &SsoSettings, nonce: &str) -> Result<Value> {
    let read =
        || serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(id_token.as_str()?.split('.').nth(1)?).ok()?).ok();
    let claims: Value = read().ok_or_else(|| refused("the provider gave no ID token"))?;
    let checks = [
        (claims["iss"] == *provider.issuer, "is from another issuer"),
        (
            claims["aud"] == *settings.client_id || claims["aud"] == serde_json::json!([settings.client_id]),
            "is for another client",
        ),
        (claims["exp"].as_f64().is_some_and(|end| end > Utc::now().timestamp() as f64), "has expired"),
        (claims["nonce"] == nonce, "is for another sign-in"),
    ];
    checks
        .iter()
        .find(|(holds, _)| !holds)
        .map_or(Ok(claims), |(_, fault)| Err(refused(format!("the ID token {fault}"))))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_id_token_is_for_this_client_and_this_sign_in() {
        let url = "https://id.test";
        let provider = json!({"issuer": url, "authorization_endpoint": url, "token_endpoint": url});
        let provider = serde_json::from_value(provider).unwrap();
        let settings = serde_json::from_value(json!({"issuer": url, "client_id": "yard"})).unwrap();
        let check = |name: &str, value: Value| {
            let mut claims = json!({"iss": url, "aud": "yard", "exp": u32::MAX, "nonce": "once"});
            claims[name] = value;
            let token = format!("e30.{}.", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
            claims_of(&token.into(), &provider, &settings, "once").is_ok()
        };
        assert!(check("aud", json!(["yard"])));
        let wrong = [
            ("iss", json!("https://id.test.evil")),
            ("aud", json!(["yard", "b"])),
            ("exp", json!(1)),
            ("nonce", Value::Null),
        ];
        assert!(wrong.into_iter().all(|(name, value)| !check(name, value)));
    }
}
