//! Which project a command means, and which of its blocks.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::json;
use toolyard_app::{Platform, Reach};
use toolyard_types::{Access, Context, ErrorKind, Result, text};

use crate::files::walk;
use crate::project::{Project, config_in};
use crate::validators::shape::is_source;

pub(super) enum Selection {
    All,
    Named(Vec<String>),
    Within(PathBuf),
}

/// The folders that the owner means by working in `root`: it, and the repository that it is in.
pub(super) fn reach_from(root: &Path, platform: &Platform, access: &Access) -> Reach {
    let holds_home =
        |folder: &Path| folder.parent().is_none() || dirs::home_dir().is_some_and(|home| home.starts_with(folder));
    let repository =
        root.ancestors().take_while(|folder| !holds_home(folder)).find(|folder| folder.join(".git").exists());
    Reach::granted(platform, crate::NAME, access).and(repository.unwrap_or(root), true).and(root, true)
}

/// A stranger's repository has validators too, so grants hold only where a granted folder shows that they are meant.
fn is_meant_for(root: &Path, access: &Access) -> bool {
    access.grants == Default::default()
        || access.grants.folders.keys().any(|folder| root.starts_with(folder) || folder.starts_with(root))
}

impl Selection {
    /// `access` is left with only what holds in that project.
    pub async fn open(
        &self,
        platform: &Platform,
        access: &mut Arc<Access>,
        config: Option<&str>,
    ) -> Result<(Project, Vec<String>)> {
        let (mut root, mut within) = (super::working_folder()?, None);
        if let Self::Within(typed) = self {
            let folder = within.insert(typed.canonicalize().cannot(format_args!("open {}", typed.display()))?);
            let nearest = folder.ancestors().find(|above| config_in(above).is_some()).filter(|_| config.is_none());
            root = nearest.map_or(root, Path::to_owned);
        }
        let is_withheld = !is_meant_for(&root, access);
        if is_withheld {
            *access = Arc::default();
        }
        let reach = within.iter().fold(reach_from(&root, platform, access), |reach, folder| reach.and(folder, true));
        let mut project = Project::open(platform, root, config, reach, None).await?;
        if is_withheld {
            let command = format!("toolyard grant check --dir {}", text::shell_word(&project.root.to_string_lossy()));
            project.notes.push(format!("This project gets none of the grants of check. To change that: {command}"));
        }
        let names = match (self, within) {
            (_, Some(folder)) => blocks_within(&mut project, &folder)?,
            (Self::Named(names), _) if names.is_empty() => {
                return Err(ErrorKind::Usage
                    .error("no block was named")
                    .hint("toolyard check run BLOCK, or: toolyard check run --all"));
            }
            (Self::Named(names), _) => names.clone(),
            _ => project.config.blocks.keys().cloned().collect(),
        };
        Ok((project, names))
    }
}

/// The blocks in the folder, or the one that it is in. Code there that is in no block is a block of its own, unless it is the whole project.
fn blocks_within(project: &mut Project, folder: &Path) -> Result<Vec<String>> {
    let overlaps = |path: PathBuf| path.starts_with(folder) || folder.starts_with(path);
    let blocks = project.config.blocks.iter().filter(|(name, block)| {
        folder == project.root || project.reach.resolve(&project.root.join(block.path(name))).is_ok_and(overlaps)
    });
    let mut names: Vec<String> = blocks.map(|(name, _)| name.clone()).collect();
    let taken: Vec<PathBuf> = names
        .iter()
        .filter_map(|name| project.reach.resolve(&project.root.join(project.config.blocks[name].path(name))).ok())
        .collect();
    let is_loose = |entry: ignore::DirEntry| {
        is_source(&entry.path().to_string_lossy()) && !taken.iter().any(|block| entry.path().starts_with(block))
    };
    if names.is_empty() || (folder != project.root && walk(project, folder).any(is_loose)) {
        let exclude: Vec<String> = taken.iter().map(|block| globset::escape(&project.shown(block))).collect();
        let path = Some(project.shown(folder)).filter(|path| !path.is_empty()).unwrap_or(".".into());
        let block = json!({"description": "Code that no block describes. Only the shared rules hold for it.", "path": path, "exclude": exclude});
        project.config.blocks.insert(path.clone(), serde_json::from_value(block).cannot("make a block")?);
        names.push(path);
    }
    Ok(names)
}
