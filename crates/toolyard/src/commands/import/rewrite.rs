//! `import --write` and `--undo`.

use std::path::Path;

use serde_json::{Value, json};
use toolyard_mcp::config::{Backup, ConfigFile, Entry};
use toolyard_registry::{Caller, Registry};
use toolyard_types::{ContentHash, Context, ErrorKind, Result, Secret};

use super::{about, read};
use crate::output;

/// A client starts it with no shell, and with little of the user's environment.
pub(super) fn own_entry() -> Result<Value> {
    let mut entry = json!({"command": std::env::current_exe().cannot("find the toolyard binary")?, "args": ["mcp"]});
    for name in ["TOOLYARD_HOME", "TOOLYARD_CACHE", "XDG_DATA_HOME", "XDG_CACHE_HOME"] {
        if let Some(folder) = crate::session::variable(name) {
            entry["env"][name] = json!(std::path::absolute(folder).cannot("find the working folder")?);
        }
    }
    Ok(entry)
}

fn backup_name(path: &Path) -> String {
    format!("import {}", ContentHash::of(path.as_os_str().as_encoded_bytes()).short())
}

/// What was replaced has keys in it, so it is kept sealed. Oldest first.
async fn backups(registry: &Registry, path: &Path) -> Result<Vec<Backup>> {
    let sealed = registry.sealed(&Caller::owner(), &backup_name(path)).await?;
    sealed.map_or(Ok(Vec::new()), |sealed| serde_json::from_str(sealed.expose()).cannot("read what was replaced"))
}

async fn keep(registry: &Registry, path: &Path, backups: &[Backup]) -> Result<()> {
    let text = Secret::new(serde_json::to_string(backups).cannot("keep what is replaced")?);
    registry.keep_sealed(&Caller::owner(), &backup_name(path), (!backups.is_empty()).then_some(text)).await
}

pub(super) async fn rewrite(registry: &Registry, path: &Path, entries: &[&Entry], own: &Value) -> Result<()> {
    // Read again, as the client may have written to it meanwhile.
    let (mut file, mut all) = (read(path)?, backups(registry, path).await?);
    all.extend(file.replace(entries, own).map_err(|error| about(path, error))?);
    keep(registry, path, &all).await?;
    save(path, file)
}

pub(super) async fn undo(registry: &Registry, path: &Path) -> Result<()> {
    let (mut file, mut left) = (read(path)?, Vec::new());
    let all = backups(registry, path).await?;
    if all.is_empty() {
        return Err(ErrorKind::NotFound.error(format!("Toolyard has not changed {}", path.display())));
    }
    for backup in all.into_iter().rev() {
        if let Err(error) = file.restore(&backup) {
            output::remark(&format!("warning: {error}; add that as an empty object and undo again to get its servers"));
            left.insert(0, backup);
        }
    }
    save(path, file)?;
    output::remark("Restored its servers; restart the client. They stay in Toolyard too.");
    keep(registry, path, &left).await
}

fn save(path: &Path, file: ConfigFile) -> Result<()> {
    toolyard_files::replace(path, file.into_bytes(), toolyard_files::Keep::Document)
}
