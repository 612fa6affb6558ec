//! Reads the files of a block, and tells when other files have changed.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use globset::GlobSet;
use parking_lot::Mutex;
use toolyard_types::ContentHash;
use walkdir::WalkDir;

use crate::config::{Block, Pattern};
use crate::project::Project;
use crate::record::Issue;

const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_BLOCK_BYTES: usize = 64 << 20;
const MAX_FILES: usize = 20_000;
const UNREAD_FOLDERS: [&str; 4] = ["node_modules", ".git", ".turbo", ".blocks"];
/// Under `src`, these are names of source folders.
const OUTPUT_FOLDERS: [&str; 3] = ["dist", "build", "coverage"];
const LOCK_FILES: [&str; 6] =
    ["package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock", "bun.lockb"];

/// The text that some files would have, by their paths as reports show them.
pub(crate) type Patched = BTreeMap<String, String>;

pub(crate) struct File {
    pub path: String,
    pub text: String,
}

#[derive(Default)]
pub(crate) struct Files {
    /// The block's own, as reports show it.
    pub path: String,
    pub exists: bool,
    pub is_folder: bool,
    /// Those that are text.
    pub all: Vec<File>,
    /// Of all of them.
    pub hash: String,
}

/// Most blocks exclude the same things, and compiling a pattern takes longer than reading a block.
#[derive(Default)]
pub(crate) struct Matchers(Mutex<HashMap<Vec<Pattern>, Arc<GlobSet>>>);

impl File {
    /// The line and the column, in characters, of a byte.
    pub fn position(&self, offset: usize) -> (u64, u64) {
        let before = &self.text[..self.text.floor_char_boundary(offset)];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count();
        (before.matches('\n').count() as u64 + 1, column as u64 + 1)
    }
}

/// A block's files go to a model, so none that usually holds a key is among them.
fn is_unread(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    if is_folder {
        let is_in_source = || path.parent().is_some_and(|parent| parent.ends_with("src"));
        return UNREAD_FOLDERS.contains(&name) || (OUTPUT_FOLDERS.contains(&name) && !is_in_source());
    }
    LOCK_FILES.contains(&name)
        || name == ".DS_Store"
        || toolyard_files::holds_keys(name.as_ref())
        || [".pem", ".key"].iter().any(|ending| name.ends_with(ending))
}

pub(crate) fn read(
    project: &Project,
    (name, block): (&str, &Block),
    patched: &Patched,
    matchers: &Matchers,
) -> Result<Files, Box<Issue>> {
    let invalid =
        |message: String| Box::new(project.in_config(Issue::error("INVALID_PATH", message), &["blocks", name, "path"]));
    let top = project
        .reach
        .resolve_in(&project.root, Path::new(&block.path(name)))
        .map_err(|error| Box::new(Issue { suggestion: error.hint, ..*invalid(error.message) }))?;
    if top.iter().any(|part| part == ".git") {
        return Err(invalid("Nothing in .git is read".into()));
    }
    let mut files = Files { path: project.shown(&top), ..Files::default() };
    let Ok(metadata) = top.metadata() else { return Ok(files) };
    (files.exists, files.is_folder) = (true, metadata.is_dir());
    let compile = || GlobSet::new(block.exclude.iter().map(|pattern| &pattern.0)).unwrap_or_default().into();
    let excluded = matchers.0.lock().entry(block.exclude.clone()).or_insert_with(compile).clone();
    let is_wanted = |entry: &walkdir::DirEntry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_dir());
        let leads_astray = || {
            let inside = |real: PathBuf| {
                project.reach.reads(&real) && !is_unread(&real, is_folder) && !real.iter().any(|part| part == ".git")
            };
            entry.path_is_symlink() && !path.canonicalize().is_ok_and(inside)
        };
        let is_excluded = || {
            [&top, &project.root].iter().any(|base| path.strip_prefix(base).is_ok_and(|rest| excluded.is_match(rest)))
        };
        let is_top_folder = entry.depth() == 0 && is_folder;
        is_top_folder
            || !(is_unread(path, is_folder)
                || project.reach.hides(path)
                || project.written.iter().any(|own| own == path)
                || is_excluded()
                || leads_astray())
    };
    let (mut hashes, mut total) = (Vec::new(), 0);
    // To follow links, a walk opens every folder above its top, so it does that only for a block that may have some.
    let walk =
        |follows| WalkDir::new(&top).follow_links(follows).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let mut plain = Vec::from_iter(walk(false).take(MAX_FILES));
    let may_have_links = plain.len() == MAX_FILES || plain.iter().flatten().any(walkdir::DirEntry::path_is_symlink);
    plain.retain(|_| !may_have_links);
    for entry in plain.into_iter().chain(may_have_links.then(|| walk(true)).into_iter().flatten()) {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_file() => entry,
            Err(fault) if !fault.path().is_some_and(Path::is_symlink) => {
                let cause = fault.io_error().map(|cause| format!(": {cause}")).unwrap_or_default();
                return Err(invalid(format!("Cannot read the block: {fault}{cause}")));
            }
            _ => continue,
        };
        let path = project.shown(entry.path());
        let bytes = patched.get(&path).map_or_else(|| read_bounded(entry.path()), |text| Ok(text.clone().into()));
        let bytes = bytes.map_err(|fault| invalid(format!("Cannot read {path}: {fault}")))?;

        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        let is_binary = text.matches('\0').count() > if is_malformed { 0 } else { 1 + text.len() / 100 }
            && !crate::validators::shape::is_source(&path);
        hashes.extend([path.clone(), ContentHash::of(if is_binary { &bytes } else { text.as_bytes() }).to_string()]);
        total += if is_binary { 0 } else { bytes.len() };
        if (!is_binary && bytes.len() as u64 > MAX_FILE_BYTES)
            || total > MAX_BLOCK_BYTES
            || hashes.len() > 2 * MAX_FILES
        {
            let limits = format!(
                "{} MiB of text a file, {} MiB in all, or {MAX_FILES} files",
                MAX_FILE_BYTES >> 20,
                MAX_BLOCK_BYTES >> 20
            );
            let issue = invalid(format!("At {path}, the block passed its limit of {limits}"));
            return Err(Box::new(issue.suggest("List what is not code under `exclude`, or split the block")));
        }
        files.all.extend((!is_binary).then(|| File { path, text: text.into_owned() }));
    }
    files.hash = ContentHash::of_parts(hashes).short().into();
    Ok(files)
}

fn read_bounded(path: &Path) -> std::io::Result<Vec<u8>> {
    toolyard_files::read_bounded(std::fs::File::open(path)?, MAX_FILE_BYTES as usize)
}

/// What is under a path, but for dependencies and what git ignores.
pub(crate) fn walk(project: &Project, path: &Path) -> impl Iterator<Item = ignore::DirEntry> + use<> {
    let reach = project.reach.clone();
    let is_wanted = move |entry: &ignore::DirEntry| {
        !["node_modules", ".git", ".blocks"].iter().any(|name| entry.file_name() == *name) && !reach.hides(entry.path())
    };
    let mut walk = ignore::WalkBuilder::new(path);
    walk.hidden(false).ignore(false).parents(false).git_global(false).require_git(false).sort_by_file_name(Ord::cmp);
    walk.filter_entry(is_wanted).build().flatten()
}

/// Changes when a file under these paths does, unless `is_left_out` says so of it or of a folder above it.
pub(crate) fn stamp(project: &Project, paths: &[PathBuf], is_left_out: impl Fn(&Path) -> bool) -> ContentHash {
    // This run's output may be going to a file in the project.
    let streams: Vec<_> = ["/dev/stdout", "/dev/stderr"]
        .iter()
        .filter_map(|stream| std::fs::metadata(stream).ok())
        .map(|it| (it.dev(), it.ino()))
        .collect();
    let entries = paths
        .iter()
        .flat_map(|path| walk(project, path))
        .filter(|entry| !project.written.iter().any(|own| own == entry.path()));
    ContentHash::of_parts(entries.filter(|entry| !entry.path().ancestors().any(&is_left_out)).filter_map(|entry| {
        let file = entry
            .path()
            .metadata()
            .ok()
            .filter(|file| file.is_file() && !streams.contains(&(file.dev(), file.ino())))?;
        Some(format!("{} {} {}.{}", entry.path().display(), file.len(), file.ctime(), file.ctime_nsec()))
    }))
}
