//! What a path in a server's entry is granted.

use std::path::{Path, PathBuf};

use toolyard_egress::keys::is_named_as_secret;

use super::Plan;

/// In a home folder. Many programs keep their keys somewhere under each.
const SHARED_FOLDERS: [&str; 6] =
    [".cache", ".config", ".local", ".local/share", "Library", "Library/Application Support"];
/// In a home folder. Each is one program's, and has its keys.
const KEY_FOLDERS: [&str; 11] = [
    ".aws",
    ".azure",
    ".claude",
    ".codex",
    ".config/gcloud",
    ".config/gh",
    ".cursor",
    ".docker",
    ".gnupg",
    ".kube",
    ".ssh",
];

/// For a canonical path.
fn holds_too_much(folder: &Path) -> bool {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let is_one_of = |names: &[&str], folder: &Path| {
        home.iter().any(|home| names.iter().any(|name| home.join(name).canonicalize().is_ok_and(|it| it == folder)))
    };
    folder.parent().is_none()
        || home.iter().any(|home| home.starts_with(folder))
        || is_one_of(&SHARED_FOLDERS, folder)
        || is_one_of(&KEY_FOLDERS, folder)
}

/// A server that keeps a file also makes others beside it, such as a journal.
pub(super) fn take_path(name: &str, path: &Path, plan: &mut Plan) -> Option<PathBuf> {
    let parent = path.parent().unwrap_or(path).canonicalize().ok()?;
    let path =
        path.canonicalize().ok().or_else(|| path.extension().and(path.file_name()).map(|file| parent.join(file)))?;
    let is_kept = ["db", "duckdb", "jsonl", "log", "sqlite", "sqlite3"]
        .iter()
        .any(|kind| path.extension().is_some_and(|own| own == *kind))
        || (!is_named_as_secret(name)
            && ["MEMORY", "STORE", "STORAGE"].iter().any(|word| name.to_uppercase().contains(word)));
    let (granted, writable) = match path.is_dir() {
        true if holds_too_much(&path) => {
            plan.withheld.push(path.clone());
            return Some(path);
        }
        true => (path.clone(), true),
        false if is_kept && !holds_too_much(&parent) => (parent, true),
        false => (Some(path.clone()).filter(|path| path.exists())?, is_kept),
    };
    plan.folders.insert(granted, writable);
    Some(path)
}
