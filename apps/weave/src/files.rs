//! Which of a folder's files its authors wrote: not those that are ignored, vendored or generated.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use ignore::WalkBuilder;
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use regex::Regex;
use toolyard_app::Reach;
use toolyard_types::{Context, ErrorKind, Result, text};

const MAX_FILES: usize = 200_000;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A file that is younger may change again within one tick of the disk's clock.
const SETTLED: Duration = Duration::from_secs(2);
const TOOLS_FOLDERS: &str = ".git .next .nuxt .svelte-kit .tox .venv .yarn __generated__ __pycache__";
/// These are also common names for source folders, so they are output only beside a manifest.
const OUTPUT: [&str; 5] = ["build", "coverage", "dist", "out", "target"];
const MANIFESTS: [&str; 5] = ["package.json", "Cargo.toml", "pyproject.toml", "setup.py", "pom.xml"];

pub(crate) struct Listed {
    pub path: String,
    /// Empty if it cannot be trusted.
    pub stamp: String,
}

fn is_foreign(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    TOOLS_FOLDERS.split(' ').any(|own| own == name)
        || toolyard_git::is_vendored(&name)
        || (OUTPUT.contains(&&*name) && MANIFESTS.iter().any(|manifest| folder.with_file_name(manifest).exists()))
        || folder.join(".git").exists()
}

/// What `.gitattributes` calls vendored or generated.
fn marked(root: &Path) -> Gitignore {
    let (mut patterns, file) = (GitignoreBuilder::new(root), root.join(".gitattributes"));
    let bytes = file.symlink_metadata().is_ok_and(|it| it.is_file()).then(|| std::fs::read(&file).ok()).flatten();
    for line in bytes.as_deref().and_then(text::decode).unwrap_or_default().lines() {
        let mut words = line.split_whitespace();
        let (Some(pattern), Some(mark)) =
            (words.next(), words.find(|it| it.contains("linguist-vendored") || it.contains("linguist-generated")))
        else {
            continue;
        };
        let is_unset = mark.starts_with('-') || mark.ends_with("=false");
        let _ = patterns.add_line(None, &format!("{}{pattern}", if is_unset { "!" } else { "" }));
    }
    patterns.build().unwrap_or_else(|_| Gitignore::empty())
}

/// Links are not followed. With the files, the paths of those that are too large.
pub(crate) fn list(root: &Path, reach: Reach) -> Result<(Vec<Listed>, Vec<String>)> {
    let (is_in_git, marked) = (root.join(".git").exists() || toolyard_git::is_tracked(root), marked(root));
    let mut walk = WalkBuilder::new(root);
    walk.hidden(false).git_global(false).require_git(is_in_git).parents(is_in_git);
    // A mirror lies in the home, which is hidden.
    let is_mirror = reach.hides(root);
    walk.filter_entry(move |entry| {
        !entry.file_type().is_some_and(|kind| kind.is_dir())
            || !(is_foreign(entry.path()) || (!is_mirror && reach.hides(entry.path())))
    });
    let (mut all, mut too_large) = (Vec::new(), Vec::new());
    for entry in walk.build() {
        let entry = match entry {
            Err(fault) if fault.io_error().is_none() => continue,
            entry => entry.cannot(format_args!("list {}", root.display()))?,
        };
        let path = entry.path().strip_prefix(root).ok().and_then(Path::to_str).unwrap_or_default();
        let is_wanted = entry.file_type().is_some_and(|kind| kind.is_file())
            && crate::facts::is_read(path)
            && !marked.matched(path, false).is_ignore();
        let Some(about) = is_wanted.then(|| entry.metadata().ok()).flatten() else { continue };
        if about.len() > MAX_FILE_BYTES {
            too_large.push(path.into());
            continue;
        }
        let is_settled = about.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > SETTLED));
        let stamp = format!("{} {} {} {}", crate::facts::FORMAT, about.len(), about.ctime(), about.ctime_nsec());
        all.push(Listed { path: path.into(), stamp: if is_settled { stamp } else { String::new() } });
        if all.len() > MAX_FILES {
            let error = ErrorKind::TooLarge.error(format!("{} has more than {MAX_FILES} files", root.display()));
            return Err(error.hint("add its parts one by one, or list what is not yours in a .ignore file"));
        }
    }
    Ok((all, too_large))
}

/// By its name, by a comment near its top, or because it is minified.
pub(crate) fn is_generated(path: &str, text: &str) -> bool {
    static MARKS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r"([.-]min\.(js|css)|\.bundle\.js|\.pb\.(go|cc|h)|_pb2(_grpc)?\.pyi?|[._](gen|generated)\.\w+|\.(g|freezed)\.dart)$",
            r"(?im-u)^[ \t]*(//|/\*|\*|#|--)[ -~]*(@generated|generat[ -~]*do not (edit|modify)|do not edit([.!]*[ \t*/\r]*$| this file| manually| by hand|[ -~]*generat)|(auto-?|automatically )generated (by|from|file|code)|(file|code) (is|was) (auto-?|automatically )?generated)",
        ]
        .map(|pattern| Regex::new(pattern).expect("it is a pattern"))
    });
    let top = text.match_indices('\n').nth(20).map_or(text, |(end, _)| &text[..end]);
    MARKS[0].is_match(path) || MARKS[1].is_match(top) || text.len() > 2000 + 200 * text.lines().count()
}
