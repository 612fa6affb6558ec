//! Picks the files of an author's folder as `npm pack` would, without what a tool must never see.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::path::{Component, Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde_json::Value;
use toolyard_types::{Context, Result};

use super::local::{MAX_FILES, too_large};

const SOURCE_EXTENSIONS: [&str; 8] = ["ts", "mts", "cts", "tsx", "js", "mjs", "cjs", "jsx"];

/// Paths relative to `folder`, without package.json. Nothing comes from the `hidden` folders.
pub(super) fn files(folder: &Path, manifest: &Value, hidden: &[PathBuf], shown: &str) -> Result<BTreeSet<PathBuf>> {
    let rules = Rules::of(folder, manifest);
    let (mut files, mut links) = (BTreeSet::new(), Vec::new());
    // Each folder with the ignore files of those above it, but for the top one.
    let mut pending = vec![(PathBuf::new(), Vec::<Gitignore>::new())];
    while let Some((parent, ignores)) = pending.pop() {
        let listing = fs::read_dir(folder.join(&parent)).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        for entry in listing.cannot(format_args!("list {}", folder.join(&parent).display()))? {
            let (path, relative) = (entry.path(), parent.join(entry.file_name()));
            let Ok(kind) = entry.file_type() else { continue };
            let verdict =
                ignores.iter().rev().map(|ignore| ignore.matched(&path, kind.is_dir())).find(|found| !found.is_none());
            let is_ignored =
                verdict.is_some_and(|verdict| verdict.is_ignore()) && !rules.entry_points.contains(&relative);
            if is_ignored
                || is_never_shown(&entry.file_name())
                || hidden.contains(&path)
                || !rules.keep(&relative, kind.is_dir())
            {
                continue;
            }
            if kind.is_dir() {
                pending.push((relative, ignores.iter().cloned().chain(ignore_file(&path)).collect()));
            } else if kind.is_file() {
                files.insert(relative);
            } else if kind.is_symlink() {
                links.push(relative);
            }
        }
        if files.len() + links.len() + pending.len() > MAX_FILES {
            return Err(too_large(shown));
        }
    }
    // A link counts only if it leads to a file that is packed anyway.
    links.retain(|link| {
        folder
            .join(link)
            .canonicalize()
            .is_ok_and(|target| target.strip_prefix(folder).is_ok_and(|target| files.contains(target)))
    });
    files.extend(links);
    files.remove(Path::new("package.json"));
    Ok(files)
}

/// What package.json and the top ignore file say.
struct Rules {
    ignored: Gitignore,
    /// Matches what `files` lists, if there is such a list.
    listed: Option<Gitignore>,
    entry_points: BTreeSet<PathBuf>,
    /// The first component of each path that package.json names.
    named: BTreeSet<PathBuf>,
    /// An ignored build folder that is older than its source.
    stale_output: Option<PathBuf>,
    /// There is no current build, so the bundler takes the source.
    needs_source: bool,
}

impl Rules {
    fn of(folder: &Path, manifest: &Value) -> Self {
        let ignored = ignore_file(folder).unwrap_or_else(Gitignore::empty);
        let entry_points: BTreeSet<PathBuf> =
            ["main", "module", "bin", "exports", "imports"].iter().flat_map(|key| paths_in(&manifest[key])).collect();
        let named = entry_points
            .iter()
            .cloned()
            .chain(paths_in(&manifest["files"]))
            .filter_map(|path| Some(path.iter().next()?.into()))
            .collect();
        let main_export = manifest["exports"].get(".").unwrap_or(&manifest["exports"]);
        let main = [main_export, &main_export["import"], &main_export["default"], &manifest["main"]]
            .into_iter()
            .find_map(Value::as_str);
        let main = Path::new(main.unwrap_or("index.js").trim_start_matches("./"));
        let stale_output = stale_output(folder, main, &ignored);
        let needs_source = stale_output.is_some() || !folder.join(main).exists();
        let listed = manifest["files"].as_array().map(|patterns| list_matcher(folder, patterns));
        Self { ignored, listed, entry_points, named, stale_output, needs_source }
    }

    fn keep(&self, relative: &Path, is_folder: bool) -> bool {
        let top = Path::new(relative.iter().next().unwrap_or_default());
        if self.stale_output.as_deref() == Some(top) {
            return false;
        }
        let is_ignored = self.ignored.matched_path_or_any_parents(relative, is_folder).is_ignore();
        let Some(listed) = self.listed.as_ref().filter(|_| !is_folder) else {
            return !is_ignored || self.named.contains(top);
        };
        let name = relative.to_string_lossy().to_lowercase();
        let is_always_packed =
            top == relative && ["readme", "license", "licence"].iter().any(|start| name.starts_with(start));
        let is_source = top == "src"
            || name.starts_with("tsconfig")
            || relative.extension().is_some_and(|found| SOURCE_EXTENSIONS.iter().any(|known| found == *known));
        is_always_packed
            || self.entry_points.contains(relative)
            || listed.matched_path_or_any_parents(relative, false).is_ignore()
            || (self.needs_source && is_source && !is_ignored)
    }
}

fn ignore_file(folder: &Path) -> Option<Gitignore> {
    [".npmignore", ".gitignore"]
        .iter()
        .map(|name| folder.join(name))
        .find(|file| file.is_file())
        .map(|file| Gitignore::new(file).0)
}

/// `files` has the syntax of an ignore file, but that each pattern starts at the top.
fn list_matcher(folder: &Path, patterns: &[Value]) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for pattern in patterns.iter().filter_map(Value::as_str) {
        let (sign, pattern) = pattern
            .strip_prefix('!')
            .map_or(("/", pattern), |rest| (if rest.contains('/') { "!/" } else { "!" }, rest));
        let _ = builder.add_line(None, &format!("{sign}{}", pattern.trim_start_matches("./").trim_matches('/')));
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn stale_output(folder: &Path, main: &Path, ignored: &Gitignore) -> Option<PathBuf> {
    let output = main.iter().next().filter(|output| ignored.matched(output, true).is_ignore())?;
    let source = folder.join("src").join(main.strip_prefix(output).ok()?);
    SOURCE_EXTENSIONS.iter().find(|extension| source.with_extension(extension).is_file())?;
    let built = fs::metadata(folder.join(main)).ok()?.modified().ok()?;
    let sources = ignore::WalkBuilder::new(folder.join("src")).standard_filters(false).build().flatten();
    sources.filter_map(|file| file.metadata().ok()?.modified().ok()).any(|edited| edited > built).then(|| output.into())
}

/// Dot files are where keys and history live: `.env`, `.git`, `.npmrc`, `.ssh`.
fn is_never_shown(name: &OsStr) -> bool {
    let name = name.as_encoded_bytes().to_ascii_lowercase();
    name.starts_with(b".") || name.ends_with(b".env") || name == b"node_modules"
}

/// Each path in a manifest's value.
fn paths_in(value: &Value) -> Vec<PathBuf> {
    match value {
        Value::String(path) => {
            vec![Path::new(path).components().filter(|part| matches!(part, Component::Normal(_))).collect()]
        }
        Value::Array(items) => items.iter().flat_map(paths_in).collect(),
        Value::Object(members) => members.values().flat_map(paths_in).collect(),
        _ => Vec::new(),
    }
}
