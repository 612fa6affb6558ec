//! Commits, as `git log` selects them. Their lines are counted by several processes at once.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Output, Stdio};
use std::sync::mpsc;
use std::thread;

use toolyard_types::{Context, ErrorKind, Result};

use crate::Repository;
use crate::origin::{is_repository, page_of};
use crate::program::{ask, cannot_run, drain, git, printed};

const FORMAT: &str = "--format=%H%x00%P%x00%ct%x00%aN%x00%aE%x00%B%x00";
/// Neighbours share most of their objects, so each process gets them in runs.
const RUN: usize = 32;
const MOST_PROCESSES: usize = 8;
const MAX_COMMITS: usize = 2_000_000;

#[derive(Clone, Default)]
pub struct Span {
    /// This and the next are inclusive, in Unix time, and go by when a commit was made.
    pub since: i64,
    pub until: i64,
    /// A part of a name or an address, in any case.
    pub authors: Vec<String>,
    pub has_all_branches: bool,
    pub counts_lines: bool,
}

pub struct Commit {
    pub id: String,
    pub is_merge: bool,
    pub time: i64,
    /// This and the next are as `.mailmap` has them.
    pub author: String,
    pub email: String,
    pub message: String,
    /// A merge has none.
    pub changes: Vec<Change>,
}

/// A binary file has no lines.
pub struct Change {
    pub path: String,
    /// Where it was before, if it was renamed.
    pub old_path: Option<String>,
    pub added: u64,
    pub removed: u64,
}

impl Repository {
    /// The top of the repository that this folder is in.
    pub fn top(&self) -> Result<&Path> {
        self.folder.ancestors().find(|folder| is_repository(folder)).ok_or_else(|| {
            let error = ErrorKind::InvalidInput.error(format!("{} is not in a git repository", self.folder.display()));
            error.hint("name a repository, a folder of them, or a URL")
        })
    }

    /// Where its remote `origin` can be seen in a browser.
    pub fn page(&self) -> Option<String> {
        page_of(&ask(&self.folder, &["config", "--local", "--no-includes", "remote.origin.url"]).ok()?)
    }

    /// A repository can keep its objects anywhere, so being in a granted folder is not enough.
    fn check_reach(&self) -> Result<()> {
        let (Some(reach), top) = (&self.reach, self.top()?) else { return Ok(()) };
        reach.resolve(top)?;
        let objects = top.join(ask(top, &["rev-parse", "--git-path", "objects"])?);
        let entries = [objects.read_dir(), objects.join("pack").read_dir()].into_iter().flatten().flatten().flatten();
        let counts = ask(top, &["-c", "core.quotePath=false", "count-objects", "-v"])?;
        let borrowed = counts.lines().filter_map(|line| line.strip_prefix("alternate: "));
        // git quotes an odd path, which then is not absolute, and is refused.
        let mut all = [objects].into_iter().chain(entries.map(|entry| entry.path())).chain(borrowed.map(Into::into));
        all.try_for_each(|path| match path.is_absolute() {
            true => reach.resolve(&path).map(drop),
            false => Err(ErrorKind::Denied.error(format!("{} borrows objects from {}", top.display(), path.display()))),
        })
    }

    /// The newest first.
    pub fn commits(&self, span: &Span) -> Result<Vec<Commit>> {
        self.check_reach()?;
        let mut list = git(&self.folder, &["rev-list", "--no-commit-header", "--encoding=UTF-8", FORMAT]);
        list.args([format!("--max-age={}", span.since.max(0)), format!("--min-age={}", span.until.max(0))]);
        // git's own filter knows no `.mailmap` here, and no case beyond ASCII.
        let authors: Vec<String> = span.authors.iter().map(|author| author.to_lowercase()).collect();
        let is_wanted = |commit: &Commit| {
            authors.is_empty() || {
                let own = format!("{} <{}>", commit.author, commit.email).to_lowercase();
                authors.iter().any(|author| own.contains(author))
            }
        };
        list.args(["--branches", "--remotes"].iter().filter(|_| span.has_all_branches));
        // A new repository has no HEAD.
        let mut list = list.args(["--ignore-missing", "HEAD", "--"]).spawn().map_err(cannot_run)?;
        let (listed, complaints) = (list.stdout.take(), list.stderr.take());
        let (runs, queue) = mpsc::channel::<String>();
        let queue = std::sync::Mutex::new(queue);
        let processes = thread::available_parallelism().map_or(1, usize::from).min(MOST_PROCESSES);
        thread::scope(|scope| {
            let (complaints, mut counters) = (scope.spawn(|| drain(complaints)), Vec::new());
            let mut hand_out = |run: &[Commit]| {
                if span.counts_lines && !run.is_empty() {
                    let _ = runs.send(run.iter().flat_map(|commit| [&*commit.id, "\n"]).collect());
                    if counters.len() < processes {
                        counters.push(scope.spawn(|| self.count_lines(&|| queue.lock().ok()?.recv().ok())));
                    }
                }
            };
            let mut commits = Vec::new();
            if let Some(mut listed) = listed.map(|pipe| BufReader::with_capacity(1 << 16, pipe)) {
                for commit in std::iter::from_fn(|| next_commit(&mut listed)).filter(is_wanted).take(MAX_COMMITS + 1) {
                    commits.push(commit);
                    if commits.len() % RUN == 0 {
                        hand_out(&commits[commits.len() - RUN..]);
                    }
                }
            }
            hand_out(&commits[commits.len() / RUN * RUN..]);
            drop(runs);
            let (status, stderr) = (list.wait(), complaints.join().unwrap_or_default());
            if commits.len() > MAX_COMMITS {
                let error = ErrorKind::TooLarge.error(format!("that is more than {MAX_COMMITS} commits"));
                return Err(error.hint("ask for a shorter time"));
            }
            printed(&self.folder, status.map(|status| Output { status, stdout: Vec::new(), stderr }))?;
            let mut changes = HashMap::new();
            for counter in counters {
                changes.extend(counter.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
            }
            commits.iter_mut().for_each(|commit| commit.changes = changes.remove(&commit.id).unwrap_or_default());
            Ok(commits)
        })
    }

    /// It takes a run whenever it has finished the one before last, so no process is left with more than its share.
    fn count_lines(&self, next_run: &dyn Fn() -> Option<String>) -> Result<Vec<(String, Vec<Change>)>> {
        let options = "diff-tree --stdin -r -M -z --root --numstat --no-ext-diff --no-textconv --no-relative";
        let mut command = git(&self.folder, &Vec::from_iter(options.split(' ')));
        let mut child = command.stdin(Stdio::piped()).spawn().map_err(cannot_run)?;
        let (input, output, complaints) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = thread::scope(|scope| {
            let (complaints, (done, finished)) = (scope.spawn(|| drain(complaints)), mpsc::channel());
            let reader = scope.spawn(move || {
                let (mut all, Some(mut output)) = (Vec::new(), output.map(BufReader::new)) else { return Vec::new() };
                while output.read_until(b'\n', &mut all).is_ok_and(|read| read > 0) {
                    if all.ends_with(END_OF_RUN.as_bytes()) {
                        all.truncate(all.len() - END_OF_RUN.len());
                        let _ = done.send(());
                    }
                }
                all
            });
            if let Some(mut input) = input {
                for (place, run) in std::iter::from_fn(next_run).enumerate() {
                    let is_sent = input.write_all((run + END_OF_RUN).as_bytes()).is_ok();
                    if !is_sent || (place > 0 && finished.recv().is_err()) {
                        break;
                    }
                }
            }
            (reader.join().unwrap_or_default(), complaints.join().unwrap_or_default())
        });
        let status = child.wait().cannot("count lines")?;
        let hint = "a partial clone lacks the files to count: leave lines out with --no-lines";
        printed(&self.folder, Ok(Output { status, stdout, stderr }))
            .map(|it| changes_in(&it))
            .map_err(|it| it.hint(hint))
    }
}

/// git echoes a line that is no commit, and flushes. No path has two slashes in a row.
const END_OF_RUN: &str = "//\n";

fn next_commit(listed: &mut impl BufRead) -> Option<Commit> {
    let mut field = || {
        let mut bytes = Vec::new();
        listed.read_until(0, &mut bytes).ok().and_then(|_| bytes.pop())?;
        Some(String::from_utf8_lossy_owned(bytes))
    };
    let (id, is_merge, time) = (field()?.trim().into(), field()?.contains(' '), field()?.parse().unwrap_or(0));
    Some(Commit { id, is_merge, time, author: field()?, email: field()?, message: field()?, changes: Vec::new() })
}

fn changes_in(output: &[u8]) -> Vec<(String, Vec<Change>)> {
    let (mut fields, mut all) = (output.split(|byte| *byte == 0).map(String::from_utf8_lossy), Vec::new());
    while let Some(field) = fields.next() {
        let mut parts = field.splitn(3, '\t');
        let (Some(added), Some(removed), Some(path)) = (parts.next(), parts.next(), parts.next()) else {
            all.push((field.to_string(), Vec::new()));
            continue;
        };
        // A rename has its old and new paths in fields of their own.
        let old_path = path.is_empty().then(|| fields.next().unwrap_or_default().into());
        let path = if path.is_empty() { fields.next().unwrap_or_default().into() } else { path.into() };
        if let Some((_, changes)) = all.last_mut() {
            changes.push(Change {
                path,
                old_path,
                added: added.parse().unwrap_or(0),
                removed: removed.parse().unwrap_or(0),
            });
        }
    }
    all
}
