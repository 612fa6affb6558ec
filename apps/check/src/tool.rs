//! The tool `check::run`, with which a coding agent checks its own work.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use schemars::JsonSchema;
use serde::Deserialize;
use tempfile::TempDir;
use toolyard_app::off_the_runtime;
use toolyard_app::{Platform, Reach};
use toolyard_registry::Caller;
use toolyard_types::{Access, Call, Context, ErrorKind, Json, Listener, Progress, Result, Scope, Tool, text};

use crate::NAME;
use crate::project::Project;
use crate::run::{Options, Setting, USUAL_CONCURRENCY};

const MAX_SENT_FILES: usize = 10_000;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Input {
    /// The project's absolute path. Leave it out if only one folder is granted.
    folder: Option<PathBuf>,
    /// In place of a folder: the text of each file, by its path, with blocks.yml among them.
    files: Option<BTreeMap<String, String>>,
    /// The names of the blocks to check. With none, all are.
    blocks: Vec<String>,
    /// The file of rules, if it is not blocks.yml.
    config: Option<String>,
    /// Also have a model propose a patch for each block with issues. It is not applied.
    fix: bool,
}

pub(crate) fn definition() -> Tool {
    toolyard_app::tool::<Input>(
        "run",
        "Checks a project's code against the rules in its blocks.yml, and returns each issue with its file and line. \
         Call it after changing code, and again until `passed` is true.",
    )
}

struct Reports<'a>(&'a dyn Listener, AtomicU64);

impl Progress for Reports<'_> {
    fn step(&self, description: &str) {
        self.0.report(self.1.fetch_add(1, Relaxed) + 1, description);
    }

    fn notice(&self, message: &str) {
        self.step(message);
    }
}

pub(crate) async fn call(platform: &Platform, call: Call<'_>) -> Result<Json> {
    let (Input { folder, files, blocks, config, fix }, started) = (toolyard_app::input(&call)?, Instant::now());
    let (mut reach, mut sent, mut access) = (Reach::granted(platform, NAME, call.access), None, call.access.clone());
    let root = match (folder, files) {
        (Some(folder), None) if folder.is_absolute() => reach.resolve(&folder)?,
        (None, None) if let [only] = reach.folders().collect::<Vec<_>>()[..] => reach.resolve(only)?,
        (None, Some(files)) => {
            let root = sent
                .insert(off_the_runtime(move || unpack(&files)).await?)
                .path()
                .canonicalize()
                .cannot("keep the files")?;
            // Validators among those files are anyone's code, so they get nothing that was granted.
            access = Arc::new(Access::default());
            reach = Reach::granted(platform, NAME, &access).and(&root, false);
            root
        }
        _ => {
            let error = ErrorKind::InvalidInput.error("give either `folder`, as an absolute path, or `files`");
            return Err(error.detail("A folder must be granted first: toolyard grant check --dir PATH"));
        }
    };
    let project = Project::open(platform, root, config.as_deref(), reach, Some(&access.grants)).await?;
    let names = if blocks.is_empty() { project.config.blocks.keys().cloned().collect() } else { blocks };
    let setting = Setting {
        platform,
        caller: Caller::with_scopes(call.caller, [Scope::Search, Scope::Run]),
        access,
        progress: &Reports(call.listener, 0.into()),
        options: Options {
            concurrency: USUAL_CONCURRENCY.into(),
            fixes: fix,
            alias: sent.as_ref().map(|_| "files sent with the call"),
            ..Options::default()
        },
    };
    Ok(Json::of(&setting.run(Arc::new(project), names, started).await?.brief()))
}

fn unpack(files: &BTreeMap<String, String>) -> Result<TempDir> {
    if files.len() > MAX_SENT_FILES {
        return Err(ErrorKind::TooLarge.error(format!("a call can send {MAX_SENT_FILES} files")));
    }
    let folder = TempDir::new().cannot("keep the files")?;
    for (path, content) in files {
        let invalid =
            |cause: &str| ErrorKind::InvalidInput.error(format!("cannot keep {}: {cause}", text::head(path, 200)));
        if !Path::new(path).components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir)) {
            return Err(invalid("its path must be inside the project"));
        }
        let file = folder.path().join(path);
        let written =
            std::fs::create_dir_all(file.parent().unwrap_or(&file)).and_then(|()| std::fs::write(&file, content));
        written.map_err(|fault| invalid(&fault.to_string()))?;
    }
    Ok(folder)
}
