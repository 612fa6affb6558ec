//! Mails a one-time code. The code is made as the mail is sent, so the queue never holds one.

use lettre::message::header::ContentType;
use lettre::{AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor};
use serde::{Deserialize, Serialize};
use toolyard_store::{Purpose, Terms};
use toolyard_types::{Context, ErrorKind, Result};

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
        let transport = AsyncSmtpTransport::<Tokio1Executor>::from_url(&self.mail_url().unwrap_or_default())
            .map_err(|_| invalid("its URL is not an smtp:// or smtps:// one"))?;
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
