//! What the project's own scripts and commands see from their sandbox: the project, or a patched copy of it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::OnceCell;
use toolyard_app::off_the_runtime;
use toolyard_egress::keys::looks_secret;
use toolyard_egress::{Scrubber, scrub_key_patterns};
use toolyard_registry::secrets::DotEnv;
use toolyard_types::{Access, Context, ErrorKind, Outcome, Result, text};

use super::script::Runner;
use crate::checker::Checker;
use crate::files::{Patched, walk};
use crate::project::Project;
use crate::record::Verdict;
use crate::run::Setting;

const MAX_COPIED_BYTES: u64 = 1 << 30;

pub(crate) struct Workshop<'a> {
    pub setting: &'a Setting<'a>,
    pub project: &'a Arc<Project>,
    patched: Arc<Patched>,
    view: OnceCell<Result<View>>,
    /// This and the next are by validator.
    pub(super) shared_runs: Mutex<HashMap<String, Arc<OnceCell<Outcome>>>>,
    pub(super) idle: Mutex<HashMap<String, Vec<Runner>>>,
}

pub(super) struct View {
    pub folder: PathBuf,
    pub access: Arc<Access>,
    scrubber: Scrubber,
    _copy: Option<TempDir>,
}

impl<'a> Workshop<'a> {
    pub fn new(checker: &'a Checker<'a>, patched: Arc<Patched>) -> Self {
        Self {
            setting: checker.setting,
            project: &checker.basis.project,
            patched,
            view: OnceCell::new(),
            idle: Mutex::default(),
            shared_runs: Mutex::default(),
        }
    }

    pub(super) async fn view(&self) -> Result<&View> {
        let (project, patched, access) = (self.project.clone(), self.patched.clone(), self.setting.access.clone());
        let make = || off_the_runtime(move || View::of(&project, &patched, Access::clone(&access)));
        self.view.get_or_init(make).await.as_ref().map_err(Clone::clone)
    }
}

impl View {
    fn of(project: &Project, patched: &Patched, mut access: Access) -> Result<Self> {
        let copy = (!patched.is_empty()).then(|| copy_of(project, patched)).transpose()?;
        let folder = copy
            .as_ref()
            .map_or(Ok(project.top.clone()), |copy| copy.path().canonicalize())
            .cannot("copy the project")?;
        let inside = project.root.strip_prefix(&project.top).into_iter().flat_map(Path::components);
        let (top, folder) = (folder.clone(), folder.components().chain(inside).collect::<PathBuf>());
        // Only a grant lets a validator write, and a trial of a patch never touches the real files.
        let granted = std::mem::take(&mut access.grants.folders);
        let is_granted =
            |path: &Path| granted.iter().rfind(|(above, _)| path.starts_with(above)).is_some_and(|(_, writes)| *writes);
        let near = project.reach.folders().map(|path| (path.to_owned(), copy.is_none() && is_granted(path)));
        access.grants.folders =
            near.chain([(top, is_granted(&project.top)), (folder.clone(), is_granted(&project.root))]).collect();

        let in_file = project.reach.resolve(&project.root.join(".env")).ok().and_then(|file| std::fs::read(file).ok());
        let in_file =
            in_file.and_then(|bytes| DotEnv::parse(&bytes).ok()).map_or_else(BTreeMap::new, |file| file.values);
        let mut scrubber = Scrubber::default();
        for (name, value) in
            in_file.iter().chain(&access.values).filter(|(name, value)| looks_secret(name, value.expose()))
        {
            scrubber.add(name, value.expose());
        }
        Ok(Self { folder, access: access.into(), scrubber, _copy: copy })
    }

    /// Takes the keys out of an outcome, and has `read` make a verdict of it.
    pub fn verdict(
        &self,
        mut outcome: Outcome,
        read: impl FnOnce(serde_json::Value, &mut String) -> Result<Verdict>,
    ) -> Verdict {
        self.scrubber.outcome(&mut outcome);
        let Outcome { result, mut log, traffic } = outcome;
        let verdict = result.and_then(|answer| read(answer.to_value()?, &mut log));
        let mut verdict = verdict.unwrap_or_else(|error| Verdict::failed(error.bounded()));
        for refused in traffic.refused() {
            let host = text::shell_word(&format!("{}:{}", refused.host, refused.port));
            log += &format!("\nA connection was refused. To allow it: toolyard grant check --host {host}");
            verdict.is_inconclusive |= !verdict.issues.iter().any(|issue| issue.line.is_some());
        }
        let texts =
            verdict.issues.iter_mut().flat_map(|issue| [&mut issue.message].into_iter().chain(&mut issue.suggestion));
        texts.chain([&mut log]).for_each(scrub_key_patterns);
        Verdict { output: log.trim().into(), ..verdict }
    }
}

/// Dependencies, and what git ignores, are links to the real ones.
fn copy_of(project: &Project, patched: &Patched) -> Result<TempDir> {
    let copy = TempDir::new().cannot("copy the project")?;
    let entries: Vec<_> = walk(project, &project.top).filter(|entry| !entry.path_is_symlink()).collect();
    let copied: HashSet<&Path> = entries.iter().map(ignore::DirEntry::path).collect();
    if entries.iter().filter_map(|entry| Some(entry.metadata().ok()?.len())).sum::<u64>() > MAX_COPIED_BYTES {
        return Err(
            ErrorKind::Limit.error("a patch is tried in a copy of the project, which passed the limit of 1 GiB")
        );
    }
    if let Some(path) = patched.keys().find(|path| !copied.contains(&*project.root.join(path))) {
        return Err(ErrorKind::Denied
            .error(format!("{path} is a link, or ignored, or outside the project, so no patch of it can be tried")));
    }
    let fill = || -> std::io::Result<()> {
        for path in entries.iter().map(ignore::DirEntry::path) {
            let (shown, place) =
                (project.shown(path), copy.path().join(path.strip_prefix(&project.top).unwrap_or(Path::new(""))));
            if let Some(text) = patched.get(&shown) {
                std::fs::write(place, text)?;
            } else if path.is_file() {
                std::fs::copy(path, place)?;
            } else if path.is_dir() {
                std::fs::create_dir_all(&place)?;
                for inside in path.read_dir()?.flatten().filter(|inside| !copied.contains(&*inside.path())) {
                    std::os::unix::fs::symlink(inside.path(), place.join(inside.file_name()))?;
                }
            }
        }
        Ok(())
    };
    fill().cannot("copy the project").map(|()| copy)
}
