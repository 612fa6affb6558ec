//! `toolyard backup`, `restore`, `move-to-postgres`, `prune`, `audit` and `nodes`.

use std::path::Path;

use bytesize::ByteSize;
use serde_json::json;
use toolyard_registry::audit::AuditEntry;
use toolyard_registry::backup::AppTables;
use toolyard_registry::{Home, Registry};
use toolyard_server::{NodeView, no_query};
use toolyard_types::{ErrorKind, Result};

use crate::cli::Format;
use crate::output;
use crate::session::{Session, open_registry, remote_url};

fn app_tables() -> AppTables {
    super::apps::ALL.iter().map(|app| (app.name(), app.migrations())).collect()
}

/// With `TOOLYARD_URL` set, its user would take this home for that server's.
fn own_home() -> Result<Home> {
    match remote_url() {
        Some(_) => {
            Err(ErrorKind::Usage.error("that works only on the server's own machine").hint("unset TOOLYARD_URL"))
        }
        None => Home::from_env(),
    }
}

pub async fn backup(file: &Path, with_key: bool) -> Result<()> {
    let (home, registry) = (own_home()?, open_registry().await?);
    if with_key && !home.key_is_a_file() {
        return Err(ErrorKind::Usage
            .error("the key is in TOOLYARD_SECRET_KEY, which is yours to keep")
            .hint("leave out --with-key"));
    }
    registry.audited("backup", json!({"name": file}), registry.back_up(file, with_key, app_tables())).await?;
    output::remark(&format!("Wrote {}", file.display()));
    if !with_key && home.key_is_a_file() && home.key_file().exists() {
        let key = home.key_file();
        output::remark(&format!("Its secrets open only with {}: keep a copy of that elsewhere", key.display()));
    }
    Ok(())
}

pub async fn restore(file: &Path) -> Result<()> {
    let home = own_home()?;
    home.restore(file, app_tables).await?;
    let registry = open_registry().await?;
    registry.audited("restore", json!({"name": file}), async { Ok(()) }).await?;
    output::remark(&format!("Restored to {}", home.database.describe()));
    if let Err(error) = Registry::check_key(&registry).await {
        output::remark(&format!("warning: {error}; the secrets are kept, and open once the key is back"));
    }
    Ok(())
}

pub async fn move_to_postgres() -> Result<()> {
    let home = own_home()?;
    let set_aside = home.move_to_postgres(app_tables).await?;
    open_registry().await?.audited("move-to-postgres", json!({}), async { Ok(()) }).await?;
    output::remark(&format!("Moved to PostgreSQL. The old database is kept as {}", set_aside.display()));
    if home.key_is_a_file() && home.key_file().exists() {
        output::remark(&format!("Give each other node TOOLYARD_SECRET_KEY, from {}", home.key_file().display()));
    }
    Ok(())
}

pub async fn prune(to: Option<ByteSize>) -> Result<()> {
    let (before, after) = own_home()?.npm()?.collect(to).await?;
    output::remark(&format!("Packages took {before} of the cache, and now take {after}"));
    Ok(())
}

pub async fn audit(session: &Session, user: Option<String>, limit: usize, format: Format) -> Result<()> {
    let entries: Vec<AuditEntry> = session.list("/api/audit", json!({"user": user}), limit).await?;
    output::list(&entries, format, "Nothing yet.", |entry| {
        let status = entry.status.map_or("?".into(), |status| status.to_string());
        let (who, action) = (format!("{} {}", entry.actor, entry.address), entry.action.clone());
        vec![output::time(entry.at), who, status, action, entry.details.to_string()]
    })
}

pub async fn nodes(session: &Session, format: Format) -> Result<()> {
    let nodes: Vec<NodeView> = session.list("/api/nodes", no_query(), super::ALL).await?;
    output::list(&nodes, format, "No node is up. Only servers on PostgreSQL are nodes.", |node| {
        vec![node.id.clone(), node.address.clone()]
    })
}
