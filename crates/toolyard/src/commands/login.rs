//! `toolyard login` and `logout`.

use clap::Args;
use serde::Deserialize;
use serde_json::json;
use toolyard_registry::accounts::Profile;
use toolyard_server::{Api, no_query};
use toolyard_types::{ErrorKind, Result, Secret};

use crate::session::{Logins, remote_url, variable};
use crate::{output, prompt};

#[derive(Args)]
pub struct Login {
    /// The server's address
    url: String,
    /// Your address or name; the password comes from a prompt or standard input
    #[arg(long)]
    email: Option<String>,
    /// Make an account
    #[arg(long)]
    sign_up: bool,
    /// The new account's name
    #[arg(long, requires = "sign_up")]
    name: Option<String>,
    /// An invitation, or a code that signs in, verifies an address or resets a password
    #[arg(long)]
    code: Option<String>,
    /// Have a reset code mailed to you
    #[arg(long, conflicts_with_all = ["sign_up", "code"])]
    forgot: bool,
}

#[derive(Deserialize)]
struct Started {
    token: Option<String>,
}

pub async fn login(options: Login) -> Result<()> {
    let url = Api::checked_url(&options.url)?;
    let Some(token) = start_session(&Api::remote(&url, None)?, options).await? else {
        output::remark(&format!(
            "If that address has an account, a code has been mailed to it. Use it with: toolyard login {url} --code CODE"
        ));
        return Ok(());
    };
    let profile: Profile =
        Api::remote(&url, Some(Secret::new(&token)))?.ask("GET /api/user/profile", no_query()).await?;
    let mut logins = Logins::read()?;
    logins.tokens.insert(url.clone(), token);
    Logins { current: Some(url.clone()), ..logins }.save()?;
    output::remark(&format!("Signed in to {url} as {}. `toolyard publish` now goes there.", profile.name));
    output::remark(&format!("For every command to act on it: export TOOLYARD_URL={url}"));
    Ok(())
}

async fn start_session(api: &Api, Login { email, sign_up, name, code, forgot, .. }: Login) -> Result<Option<String>> {
    let given = |value: Option<String>, option: &str, question: &str| match value {
        Some(value) => Ok(value),
        None if prompt::can_ask() => prompt::ask(question),
        None => Err(ErrorKind::Usage.error(format!("there is no terminal to ask on, so give {option}"))),
    };
    let started: Started = match code {
        _ if forgot => return api.ask::<()>("POST /api/auth/forgot-password", json!({"email": given(email, "--email", "Email: ")?})).await.map(|()| None),
        invitation if sign_up => {
            let (name, email) = (given(name, "--name", "Name: ")?, given(email, "--email", "Email: ")?);
            api.ask("POST /api/auth/sign-up", json!({"name": name, "email": email, "password": prompt::secret("Password")?.expose(), "invitation": invitation})).await?
        }
        Some(code) => match api.ask("POST /api/auth/redeem", json!({"code": code})).await {
            Err(error) if error.kind == ErrorKind::NeedsConfig => api.ask("POST /api/auth/redeem", json!({"code": code, "password": prompt::secret("New password")?.expose()})).await?,
            started => started?,
        },
        // With no address, a key serves.
        None if email.is_none() && variable("TOOLYARD_KEY").is_some() => Started { token: variable("TOOLYARD_KEY") },
        None if email.is_none() && !prompt::can_ask() => {
            let key = Some(prompt::secret("Key")?.expose().to_owned()).filter(|key| !key.is_empty());
            Started { token: Some(key.ok_or_else(|| ErrorKind::Usage.error("there is no terminal to ask on").hint("pipe in a key, or give --email and pipe in the password"))?) }
        }
        None => api.ask("POST /api/auth/sign-in", json!({"email": given(email, "--email", "Email or name: ")?, "password": prompt::secret("Password")?.expose()})).await?,
    };
    Ok(started.token)
}

pub async fn logout() -> Result<()> {
    let mut logins = Logins::read()?;
    let url =
        remote_url().map(|url| Api::checked_url(&url)).transpose()?.or(logins.current.clone()).unwrap_or_default();
    let token = logins.tokens.remove(&url).ok_or_else(|| ErrorKind::NotFound.error("you are not signed in"))?;
    logins.current.take_if(|current| *current == url);
    logins.save()?;
    // A key may be in use elsewhere, so it is only forgotten.
    if !token.starts_with(toolyard_registry::accounts::KEY_PREFIX)
        && let Err(error) =
            Api::remote(&url, Some(Secret::new(token)))?.ask::<()>("POST /api/auth/sign-out", no_query()).await
    {
        output::remark(&format!("note: the session was not ended on the server: {error}"));
    }
    output::remark(&format!("Signed out of {url}"));
    Ok(())
}
