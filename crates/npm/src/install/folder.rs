//! Packs an author's folder as it is now, without what the tool must never see.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use ignore::gitignore::Gitignore;
use serde_json::Value;
use toolyard_types::{Context, ErrorKind, Result};

use super::local::{MAX_SIZE, parse_manifest, too_large};

pub(super) const MAX_FILES: usize = 50_000;

/// The manifest, and an uncompressed archive that depends only on the files' names and contents.
pub(super) fn pack(folder: &Path, shown: &str) -> Result<(Value, Vec<u8>)> {
    let manifest = fs::read(folder.join("package.json")).map_err(|cause| {
        ErrorKind::NotFound
            .error(format!("cannot read the package.json of {shown}: {cause}"))
            .hint("`toolyard new NAME` starts a tool package")
    })?;
    let mut manifest = parse_manifest(&manifest, shown)?;
    if manifest["version"].is_null() {
        manifest["version"] = "0.0.0".into();
    }
    let mut archive = tar::Builder::new(Vec::new());
    let mut add = |path: &Path, contents: &[u8], is_program: bool| {
        let mut header = tar::Header::new_gnu();
        header.set_size(contents.len() as u64);
        header.set_mode(if is_program { 0o755 } else { 0o644 });
        archive.append_data(&mut header, Path::new("package").join(path), contents).cannot("pack the folder")
    };
    add(Path::new("package.json"), format!("{manifest:#}\n").as_bytes(), false)?;
    let mut size = 0;
    for relative in files(folder, &manifest, shown)? {
        let path = folder.join(&relative);
        let metadata = fs::metadata(&path).cannot(format_args!("read {}", path.display()))?;
        size += metadata.len();
        if size > MAX_SIZE.as_u64() {
            return Err(too_large(shown));
        }
        let contents = fs::read(&path).cannot(format_args!("read {}", path.display()))?;
        add(&relative, &contents, metadata.permissions().mode() & 0o100 != 0)?;
    }
    Ok((manifest, archive.into_inner().cannot("pack the folder")?))
}

/// As with `npm pack`, an ignore file is obeyed except where package.json names the path.
fn files(folder: &Path, manifest: &Value, shown: &str) -> Result<BTreeSet<PathBuf>> {
    let ignore_file = [".npmignore", ".gitignore"].iter().map(|name| folder.join(name)).find(|file| file.is_file());
    let ignored = ignore_file.map_or_else(Gitignore::empty, |file| Gitignore::new(file).0);
    let mut named = BTreeSet::new();
    ["main", "module", "exports", "imports", "files"].iter().for_each(|key| top_names(&manifest[key], &mut named));
    if let Some(output) = stale_output(folder, manifest, &ignored) {
        named.remove(output);
    }
    let is_left_out = |relative: &Path, is_folder: bool| {
        let is_named = relative.iter().next().is_some_and(|top| named.contains(top));
        relative.iter().any(is_never_shown)
            || (!is_named && ignored.matched_path_or_any_parents(relative, is_folder).is_ignore())
    };

    let mut files = BTreeSet::new();
    let mut pending = vec![PathBuf::new()];
    while let Some(parent) = pending.pop() {
        let listing = fs::read_dir(folder.join(&parent)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in listing.cannot(format_args!("list {}", folder.join(&parent).display()))? {
            let relative = parent.join(entry.file_name());
            let Ok(kind) = entry.file_type() else { continue };
            if is_left_out(&relative, kind.is_dir()) || relative == Path::new("package.json") {
                continue;
            }
            // A link counts only if it leads to a file that would be packed anyway.
            let is_inner_link = || {
                let target = entry.path().canonicalize().ok().filter(|target| target.is_file());
                target.is_some_and(|target| target.strip_prefix(folder).is_ok_and(|target| !is_left_out(target, false)))
            };
            if kind.is_dir() {
                pending.push(relative);
            } else if kind.is_file() || (kind.is_symlink() && is_inner_link()) {
                files.insert(relative);
            }
        }
        if files.len() + pending.len() > MAX_FILES {
            return Err(too_large(shown));
        }
    }
    Ok(files)
}

/// The ignored folder that the entry point was compiled into, if its source has been edited since.
/// Without that folder, the bundler takes the source.
fn stale_output<'a>(folder: &Path, manifest: &'a Value, ignored: &Gitignore) -> Option<&'a OsStr> {
    let main_export = manifest["exports"].get(".").unwrap_or(&manifest["exports"]);
    let entry = [main_export, &main_export["import"], &main_export["default"], &manifest["main"]]
        .into_iter()
        .find_map(Value::as_str)?;
    let entry = Path::new(entry.trim_start_matches("./"));
    let output = entry.iter().next().filter(|output| ignored.matched(output, true).is_ignore())?;
    let source = folder.join("src").join(entry.strip_prefix(output).ok()?);
    ["ts", "mts", "tsx", "js"].iter().find(|extension| source.with_extension(extension).is_file())?;
    let built = fs::metadata(folder.join(entry)).ok()?.modified().ok()?;
    let sources = ignore::WalkBuilder::new(folder.join("src")).standard_filters(false).build().flatten();
    sources.filter_map(|file| file.metadata().ok()?.modified().ok()).any(|edited| edited > built).then_some(output)
}

/// Dot files are where keys and history live: `.env`, `.git`, `.npmrc`, `.ssh`.
fn is_never_shown(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes().to_ascii_lowercase();
    name.starts_with(b".") || name.ends_with(b".env") || name == b"node_modules"
}

/// The first component of each path in a manifest's value.
fn top_names<'a>(value: &'a Value, names: &mut BTreeSet<&'a OsStr>) {
    match value {
        Value::String(path) => {
            let first = Path::new(path).components().find(|component| matches!(component, Component::Normal(_)));
            names.extend(first.map(Component::as_os_str));
        }
        Value::Array(items) => items.iter().for_each(|item| top_names(item, names)),
        Value::Object(members) => members.values().for_each(|member| top_names(member, names)),
        _ => {}
    }
}
