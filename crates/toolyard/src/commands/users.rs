//! `toolyard user`.

use clap::Subcommand;
use serde_json::json;
use toolyard_registry::Caller;
use toolyard_registry::accounts::Profile;
use toolyard_server::{Api, no_query};
use toolyard_store::{OWNER_ID, Purpose};
use toolyard_types::{ErrorKind, Result};

use super::ALL;
use crate::cli::Format;
use crate::session::Session;
use crate::{output, prompt};

#[derive(Subcommand)]
pub enum Command {
    /// Print a code that lets one person sign up, within a week
    Invite {
        /// Only this address can use it; it is mailed there, if mail is set up
        email: Option<String>,
        /// The team that they join
        #[arg(long, value_name = "T")]
        team: Option<String>,
    },
    /// List the users
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Make a user an admin
    Admin {
        name: String,
        /// Take that away
        #[arg(long)]
        stop: bool,
    },
    /// Remove a user, with all that they own
    Remove { name: String },
    /// Set your own password, from standard input or a prompt
    Password,
    /// Print a code that resets a user's password, within an hour; only on the server's machine
    Reset {
        #[arg(default_value = OWNER_ID)]
        name: String,
    },
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    let at = |method: &str, name: &str| format!("{method} /api/users/{}", Api::part(name));
    match command {
        Command::Invite { email, team } => {
            output::text(
                &session.ask::<String>("POST /api/invitations", json!({"email": email, "team": team})).await?,
            )?;
            output::remark("They use it with: toolyard login URL --sign-up --code CODE");
            Ok(())
        }
        Command::List { format } => {
            output::list(&session.list("/api/users", no_query(), ALL).await?, format, "", |user: &Profile| {
                vec![
                    user.name.clone(),
                    user.email.clone().unwrap_or_default(),
                    if user.is_admin { "admin" } else { "" }.into(),
                ]
            })
        }
        Command::Admin { name, stop } => {
            session.ask::<Profile>(&at("PATCH", &name), json!({"isAdmin": !stop})).await.map(drop)
        }
        Command::Remove { name } => session.ask(&at("DELETE", &name), no_query()).await,
        Command::Password => {
            let current = (session.registry.is_none() && prompt::can_ask())
                .then(|| prompt::secret("Current password"))
                .transpose()?;
            let request = json!({"password": prompt::secret("New password")?.expose(), "currentPassword": current.as_ref().map(|current| current.expose())});
            session.ask::<Profile>("PATCH /api/user/profile", request).await.map(drop)
        }
        Command::Reset { name } => {
            let registry = session.registry.as_ref().ok_or_else(|| {
                ErrorKind::Denied
                    .error("that works only on the server's own machine")
                    .hint("toolyard login URL --forgot")
            })?;
            let owner = Caller::owner();
            let code =
                registry.audited("user reset", json!({"name": name}), registry.code_for(&owner, &name, Purpose::Reset));
            output::text(code.await?.expose())?;
            output::remark("They use it with: toolyard login URL --code CODE");
            Ok(())
        }
    }
}
