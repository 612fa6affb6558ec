//! Reads and replaces files, and holds what every reader of YAML, CSV or dates must heed.

pub mod csv;
pub mod dates;
pub mod sheet;

use std::ffi::OsStr;
use std::fs::{File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use toolyard_types::{Context, ErrorKind, Result};

/// One byte more than `limit`, if there is more.
pub fn read_bounded(from: impl Read, limit: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(limit.min(8192));
    from.take(limit as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

/// It may be a pipe.
pub fn read(file: &Path, max_bytes: usize) -> Result<Vec<u8>> {
    if !file.exists() || file.is_dir() {
        return Err(ErrorKind::NotFound.error(format!("there is no file {}", file.display())));
    }
    let bytes = File::open(file).and_then(|opened| read_bounded(opened, max_bytes));
    let bytes = bytes.cannot(format_args!("read {}", file.display()))?;
    if bytes.len() > max_bytes {
        let error = format!("{} passed the size limit of {} MiB", file.display(), max_bytes >> 20);
        return Err(ErrorKind::TooLarge.error(error));
    }
    Ok(bytes)
}

#[derive(Clone, Copy, PartialEq)]
pub enum Keep {
    /// It can be made again, so it is not synced, and its folder is made if need be. Only its owner reads it.
    Cache,
    /// The same, for anyone whom the umask allows.
    SharedCache,
    /// A user's own file, which keeps its permissions and any link to it.
    Document,
    /// The same, but only its owner reads it.
    Secret,
}

/// Whoever reads it, and whatever crashes, it is either the old file or the new.
pub fn replace(file: &Path, content: impl AsRef<[u8]>, keep: Keep) -> Result<()> {
    let is_lasting = matches!(keep, Keep::Document | Keep::Secret);
    let write = || -> io::Result<()> {
        let old = file.metadata().ok().filter(|_| is_lasting);
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            // Such as /dev/stdout.
            return std::fs::write(file, content);
        }
        let file = if old.is_some() { file.canonicalize()? } else { std::path::absolute(file)? };
        let folder = file.parent().unwrap_or(&file);
        if !is_lasting {
            std::fs::create_dir_all(folder)?;
        }
        let mode = if matches!(keep, Keep::Cache | Keep::Secret) { 0o600 } else { 0o666 };
        let mut new = tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        if let Some(old) = old.filter(|_| keep == Keep::Document) {
            new.as_file().set_permissions(old.permissions())?;
        }
        new.write_all(content.as_ref())?;
        if !is_lasting {
            return Ok(new.persist(&file).map(drop)?);
        }
        new.as_file().sync_all()?;
        new.persist(&file)?;
        File::open(folder)?.sync_all()
    };
    write().cannot(format_args!("write {}", file.display()))
}

/// Whether a file or folder of that name is one where keys usually are.
pub fn holds_keys(name: &OsStr) -> bool {
    let name = name.to_string_lossy().to_ascii_lowercase();
    [".aws", ".git", ".git-credentials", ".netrc", ".npmrc", ".pypirc", ".ssh"].contains(&&*name)
        || name.starts_with(".env")
        || name.ends_with(".env")
}

/// `no`, `on`, `007` and `12e45678` are words. The limits grow with the text, and still stop aliases that multiply.
pub fn yaml_options(text: &str) -> serde_saphyr::Options {
    let mut options = serde_saphyr::Options::default();
    (options.strict_booleans, options.leading_zero_numbers_as_strings) = (true, true);
    options.non_finite_float_policy = serde_saphyr::NonFiniteFloatPolicy::AsString;
    options.allow_numeric_underscores = false;
    if let Some(budget) = &mut options.budget {
        let room = text.len() + 1_000_000;
        (budget.max_events, budget.max_nodes, budget.max_total_scalar_bytes) = (2 * room, room, 16 * room);
        // Every entry of a list may well use one anchor.
        (budget.max_reader_input_bytes, budget.enforce_alias_anchor_ratio) = (None, false);
    }
    options
}

/// In words for the file's author, and not for a programmer.
pub fn yaml_fault(fault: &serde_saphyr::Error) -> String {
    fault.render_with_formatter(&serde_saphyr::UserMessageFormatter)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_document_keeps_its_link_and_its_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let (file, link) = (folder.path().join("file"), folder.path().join("link"));
        replace(&file, "old", Keep::Secret).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        replace(&link, "new", Keep::Document).unwrap();
        assert_eq!(
            (read(&file, 3).unwrap(), file.metadata().unwrap().permissions().mode() & 0o777),
            ("new".into(), 0o600)
        );
        assert_eq!(read(&link, 2).unwrap_err().kind, ErrorKind::TooLarge);
    }
}
