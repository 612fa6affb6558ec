//! Runs the package manager, in a sandbox with the network, the npm configuration and its store.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;
use tempfile::NamedTempFile;
use toolyard_sandbox::{Exit, Network, Shown, Spec};
use toolyard_types::{Context, Error, ErrorKind, Limits, Progress, Result, compiled_once, text};

use super::npmrc::Npmrc;
use super::{ARCHIVE_FILE, LOCKFILE, Recipe, lockfile};
use crate::cache::{Cache, Stage};
use crate::machine::Machine;
use crate::worker::run_to_end;

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);

const OPTIONS: &[&str] = &[
    "--prod",
    "--ignore-scripts",
    "--ignore-pnpmfile",
    "--ignore-workspace",
    "--no-runtime",
    "--reporter=append-only",
    "--config.auto-install-peers=true",
    "--config.block-exotic-subdeps=true",
    // As with npm, a version can be installed as soon as it is published.
    "--config.minimum-release-age=0",
    // pnpm's own pauses add up to over a minute before it reports that it is offline.
    "--config.fetch-retry-mintimeout=300",
    "--config.fetch-retry-maxtimeout=3000",
    "--config.strict-peer-dependencies=false",
    "--config.update-notifier=false",
];

pub(super) enum Versions {
    Resolve,
    /// Writes the lockfile, and downloads no package.
    OnlyResolve,
    Locked,
}

pub(super) struct Pnpm<'a> {
    pub program: PathBuf,
    pub machine: Arc<Machine>,
    pub cache: &'a Cache,
}

impl Pnpm<'_> {
    /// Installs the recipe into a stage, and brings its lockfile up to date.
    #[compiled_once]
    pub async fn install(
        &self,
        what: &str,
        recipe: &mut Recipe,
        versions: Versions,
        progress: &dyn Progress,
    ) -> Result<Stage> {
        progress.step(&format!("Installing {what}"));
        let (project, _store) = (self.cache.package_manager_stage()?, self.cache.hold_store()?);
        project.write("package.json", &recipe.manifest)?;
        recipe.archive.as_ref().map(|archive| project.write(ARCHIVE_FILE, archive)).transpose()?;
        if !recipe.lockfile.is_empty() {
            project.write(LOCKFILE, &recipe.lockfile)?;
        }
        let area = self.cache.package_manager_area();
        let mut profile =
            NetworkProfile::new(&self.machine, self.cache, [Shown::public(&self.program), Shown::writable(&area)])?;
        profile.spec.program = self.program.clone();
        profile.spec.args = vec![
            "install".into(),
            format!("--dir={}", project.path().display()),
            format!("--store-dir={}", area.join("store").display()),
            format!("--npmrc-auth-file={}", profile.npmrc_path().display()),
            format!("--config.cache-dir={}", area.join("metadata").display()),
            format!("--config.node-version={}", self.machine.node.version),
        ];
        let for_versions: &[&str] = match versions {
            Versions::Resolve => &["--no-frozen-lockfile"],
            Versions::OnlyResolve => &["--no-frozen-lockfile", "--lockfile-only"],
            Versions::Locked => &["--frozen-lockfile", "--trust-lockfile"],
        };
        profile.spec.args.extend(OPTIONS.iter().chain(for_versions).map(|option| (*option).to_owned()));
        let show_progress = |output: &[u8]| {
            if let Some(counts) =
                String::from_utf8_lossy(output).lines().rev().find_map(|line| line.strip_prefix("Progress: "))
            {
                progress.step(&format!("Installing {what}: {counts}"));
            }
        };
        let (exit, log) = profile.run(&self.machine, show_progress).await?;
        if exit != Exit(0) {
            return Err(explain(what, &log));
        }
        recipe.lockfile = fs::read(project.path().join(LOCKFILE)).cannot("read the lockfile")?;
        lockfile::check(&recipe.lockfile)?;
        let _ = fs::remove_file(project.path().join(ARCHIVE_FILE));
        Ok(project)
    }
}

/// The only sandbox that has the machine's network and the registries' credentials.
pub(super) struct NetworkProfile {
    pub spec: Spec,
    npmrc: NamedTempFile,
    _stage: Stage,
}

impl NetworkProfile {
    pub fn new(machine: &Machine, cache: &Cache, paths: impl IntoIterator<Item = Shown>) -> Result<Self> {
        let settings = Npmrc::load();
        let stage = cache.stage()?;
        let mut npmrc = NamedTempFile::new_in(stage.path()).cannot("write to the cache")?;
        npmrc.write_all(settings.to_file().as_bytes()).cannot("write to the cache")?;
        let paths = settings.files().chain([npmrc.path()]).map(Shown::readable).chain(paths).collect();
        let mut spec = machine.node_spec(&installer_limits(), paths);
        spec.network = Network::Host;
        spec.env.extend(settings.env);
        Ok(Self { spec, npmrc, _stage: stage })
    }

    pub fn npmrc_path(&self) -> &Path {
        self.npmrc.path()
    }

    pub async fn run(self, machine: &Machine, on_output: impl FnMut(&[u8])) -> Result<(Exit, String)> {
        run_to_end(&machine.sandbox, self.spec, TIME_LIMIT, on_output).await
    }
}

pub(crate) fn installer_limits() -> Limits {
    Limits { memory: ByteSize::gib(4), processes: 2048, scratch: ByteSize::gib(1), ..Limits::default() }
}

fn explain(what: &str, log: &str) -> Error {
    let report = log.rsplit_once("Error: ").map_or(log, |(_, report)| report);
    let cause = report.lines().find_map(|line| line.split_once("╰─▶ ").map(|(_, cause)| cause));
    let cause = text::head(cause.unwrap_or_default().trim_start_matches("Failed to resolve dependency tree: "), 400);
    let code = report.split_whitespace().next().unwrap_or_default();
    match code {
        "ERR_PNPM_FETCH_404" => ErrorKind::NotFound
            .error(format!("cannot install {what}: the registry does not have it, or one of its dependencies"))
            .detail(cause)
            .hint("check the name; a folder is written ./name, and a private package needs `npm login`"),
        "ERR_PNPM_NO_MATCHING_VERSION" => ErrorKind::NotFound
            .error(format!("cannot install {what}: {cause}"))
            .hint(format!("npm view {} versions", text::shell_word(what))),
        _ if code.contains("EXOTIC") || code.contains("_GIT_") || cause.contains("Tarball server") => {
            lockfile::refusal(&cause)
        }
        _ => ErrorKind::Package
            .error(format!("cannot install {what}"))
            .detail(text::tail(report, 12))
            .hint("if the registry could not be reached, check the network and `npm config get registry`"),
    }
}
