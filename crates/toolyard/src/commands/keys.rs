//! `toolyard key`.

use std::num::NonZeroU32;
use std::time::Duration;

use chrono::{TimeDelta, Utc};
use clap::Subcommand;
use toolyard_registry::accounts::{Key, NewKey};
use toolyard_server::{Api, CreatedKey, no_query};
use toolyard_types::{ErrorKind, Result};

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::session::Session;

#[derive(Subcommand)]
pub enum Command {
    /// Make a key, and print it alone
    Create {
        /// What it may do, in place of search, run and collections; also usage, install, publish, secrets, grants, approve, keys, teams, admin
        #[arg(long, value_name = "S", value_delimiter = ',')]
        scope: Vec<String>,
        /// What to call it in lists
        #[arg(long)]
        name: Option<String>,
        /// How long it lasts, such as 12h or 90d
        #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
        expires: Option<Duration>,
        /// It reaches only this collection, with the collection's grants
        #[arg(long, value_name = "C")]
        collection: Option<String>,
        /// It reaches only this source
        #[arg(long)]
        source: Option<String>,
        /// Requests a minute
        #[arg(long, value_name = "N")]
        rate: Option<NonZeroU32>,
    },
    /// List your keys
    List {
        #[command(flatten)]
        format: Format,
    },
    /// Revoke a key
    Revoke {
        /// Its id or name
        key: String,
    },
}

pub async fn dispatch(session: &Session, command: Command) -> Result<()> {
    match command {
        Command::Create { scope, name, expires, collection, source, rate } => {
            let end = |life| {
                TimeDelta::from_std(life)
                    .ok()
                    .and_then(|life| Utc::now().checked_add_signed(life))
                    .ok_or_else(|| ErrorKind::Usage.error("--expires is too far off"))
            };
            let (scopes, expires_at) =
                (scope.iter().map(|scope| scope.parse()).collect::<Result<_>>()?, expires.map(end).transpose()?);
            let created: CreatedKey = session
                .ask(
                    "POST /api/user/tpmjs-api-keys",
                    NewKey { name, scopes, expires_at, collection, source, calls_per_minute: rate },
                )
                .await?;
            output::text(&created.key)
        }
        Command::List { format } => {
            let keys: Vec<Key> = session.list("/api/user/tpmjs-api-keys", no_query(), ALL).await?;
            output::list(
                &keys,
                format,
                "No keys yet. Make one with `toolyard key create`.",
                |Key { id, name, terms, expires_at, .. }| {
                    let scopes = terms.scopes.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
                    let limits = terms.collection.iter().chain(&terms.source).map(|only| format!("only {only}"));
                    [id.clone(), name.clone(), scopes]
                        .into_iter()
                        .chain(limits)
                        .chain(expires_at.map(|end| format!("until {}", output::time(end))))
                        .collect()
                },
            )
        }
        Command::Revoke { key } => {
            session.ask(&format!("DELETE /api/user/tpmjs-api-keys/{}", Api::part(&key)), no_query()).await
        }
    }
}
