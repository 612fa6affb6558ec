//! Mails a one-time code. The code is made as the mail is sent, so the queue never holds one.

use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use serde::{Deserialize, Serialize};
use toolyard_store::{Purpose, Terms};
use toolyard_types::{Context, ErrorKind, Result};
use url::Url;

use crate::Registry;

/// In place of the setting, for those who keep passwords out of files.
const URL_VARIABLE: &str = "TOOLYARD_MAIL_URL";

#[derive(Serialize, Deserialize)]
pub(crate) struct Letter {
    /// Whose code it is.
    pub user: String,
    pub purpose: Purpose,
    /// With the address.
    pub terms: Terms,
}

/// Mail carries codes that sign people in.
fn with_tls(url: &str) -> Option<Url> {
    let mut url = Url::parse(url).ok()?;
    let is_local = url.host_str().and_then(toolyard_types::Host::parse).is_some_and(|host| host.is_loopback());
    if url.scheme() == "smtp" && !is_local && url.query_pairs().all(|(name, _)| name != "tls") {
        url.query_pairs_mut().append_pair("tls", "required");
    }
    Some(url)
}

impl Registry {
    fn mail_url(&self) -> Option<String> {
        std::env::var(URL_VARIABLE).ok().filter(|url| !url.is_empty()).or_else(|| self.settings.mail.url.clone())
    }

    pub(crate) fn can_mail(&self) -> bool {
        self.mail_url().is_some()
    }

    /// Fails at once on settings that would fail every mail.
    pub fn check_mail_settings(&self) -> Result<()> {
        self.mail_url().map_or(Ok(()), |_| self.mailer().map(drop))
    }

    fn mailer(&self) -> Result<(AsyncSmtpTransport<Tokio1Executor>, lettre::message::Mailbox, &str)> {
        let invalid = |cause: &str| {
            ErrorKind::Usage
                .error(format!("mail cannot be sent: {cause}"))
                .hint("docs/server.md shows how to set it up")
        };
        if self.settings.mail.url.iter().flat_map(|url| Url::parse(url)).any(|url| url.password().is_some()) {
            let error = invalid("`url` under [mail] has a password, which every backup would hold");
            return Err(error.hint(format!("put that URL in {URL_VARIABLE}")));
        }
        let transport = with_tls(&self.mail_url().unwrap_or_default())
            .and_then(|url| AsyncSmtpTransport::<Tokio1Executor>::from_url(url.as_str()).ok())
            .ok_or_else(|| invalid("its URL is not an smtp:// or smtps:// one"))?;
        let from = self
            .settings
            .mail
            .from
            .as_deref()
            .and_then(|from| from.parse().ok())
            .ok_or_else(|| invalid("`from` under [mail] is not an address"))?;
        let public_url = self
            .settings
            .server
            .public_url
            .as_ref()
            .ok_or_else(|| invalid("`public_url` under [server] is not set"))?;
        Ok((transport.build(), from, public_url.as_str().trim_end_matches('/')))
    }

    pub(super) async fn send(&self, Letter { user, purpose, terms }: Letter) -> Result<()> {
        let (transport, from, url) = self.mailer()?;
        let to = terms.email.as_deref().unwrap_or_default().parse().cannot("address the mail")?;
        let code = self.issue_code(&user, purpose, terms).await?;
        let (subject, lead, page, option) = match purpose {
            Purpose::Invitation => {
                ("You are invited to Toolyard", "To make your account, within a week", "sign-up?code=", " --sign-up")
            }
            Purpose::Reset => {
                ("Reset your Toolyard password", "To choose a new password, within an hour", "reset?code=", "")
            }
            _ => ("Verify your address for Toolyard", "To verify this address, within a week", "sign-in/", ""),
        };
        let body = format!(
            "{lead}, open:\n\n    {url}/{page}{code}\n\nOr run:\n\n    toolyard login {url}{option} --code {code}\n\nIf you did not expect this, ignore it.\n",
            code = code.expose()
        );
        let message = Message::builder()
            .from(from)
            .to(to)
            .subject(subject)
            .header(ContentType::TEXT_PLAIN)
            .body(body)
            .cannot("write the mail")?;
        transport.send(message).await.cannot("send the mail").map(drop)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_local_relay_needs_no_tls() {
        let query = |url: &str| super::with_tls(url).unwrap().query().unwrap_or_default().to_owned();
        let urls = ["smtp://a:b@relay:587", "smtp://relay?tls=opportunistic", "smtp://127.0.0.1:25", "smtps://relay"];
        assert_eq!(urls.map(query), ["tls=required", "tls=opportunistic", "", ""]);
    }
}
