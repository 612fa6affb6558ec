//! Installs what `uvx` would run, into an environment of its own in the cache.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use toolyard_npm::{Executable, Npm, Stage};
use toolyard_sandbox::{Exit, Shown};
use toolyard_types::{ContentHash, ErrorKind, Invocation, Program, Progress, PythonEnvironment, Result, text};

use crate::locate::{add_program, answer_of, find, outermost};

/// The user's choice of index, and how to reach it.
const PASSED_VARIABLES: [&str; 12] = [
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NO_PROXY",
    "SSL_CERT_FILE",
    "UV_DEFAULT_INDEX",
    "UV_EXTRA_INDEX_URL",
    "UV_INDEX",
    "UV_INDEX_URL",
    "UV_NATIVE_TLS",
    "http_proxy",
    "https_proxy",
    "no_proxy",
];
const PINS_FILE: &str = "pins.txt";

pub struct PythonTool {
    pub command: String,
    pub requirements: Vec<String>,
    /// A version of Python, such as 3.12.
    pub python: Option<String>,
}

pub async fn install(npm: &Npm, tool: PythonTool, invocation: Invocation, progress: &dyn Progress) -> Result<Program> {
    let mut search = std::process::Command::new(uv()?);
    search.args(["python", "find", "--system", "--no-project", "--"]).args(&tool.python).current_dir("/");
    let interpreter = answer_of(&mut search).and_then(|path| path.canonicalize().ok()).ok_or_else(|| {
        let version = tool.python.as_deref().unwrap_or_default();
        ErrorKind::NeedsConfig.error("uv finds no Python for it").hint(format!("uv python install {version}"))
    })?;
    let mut environment = PythonEnvironment { interpreter, requirements: tool.requirements, pins: BTreeSet::new() };
    let stage = build(npm, &environment, progress).await?;
    if tool.command.contains('/') || !stage.path().join("bin").join(&tool.command).is_file() {
        return Err(ErrorKind::Package
            .error(format!("{} has no command {}", environment.requirements[0], tool.command))
            .hint("name both, as in: uvx --from PACKAGE COMMAND"));
    }
    environment.pins = installed_in(stage.path());
    stage.publish(&folder_of(npm, &environment))?;
    Ok(Program {
        path: tool.command.into(),
        code: files_of(&environment.interpreter),
        python: Some(environment),
        invocation,
    })
}

/// Its folder, made again with the same versions if the cache has lost it.
pub(crate) async fn present(npm: &Npm, environment: &PythonEnvironment, progress: &dyn Progress) -> Result<PathBuf> {
    let folder = folder_of(npm, environment);
    if !folder.is_dir() {
        Box::pin(build(npm, environment, progress)).await?.publish(&folder)?;
    }
    Ok(folder)
}

fn folder_of(npm: &Npm, environment: &PythonEnvironment) -> PathBuf {
    npm.program_folder(&format!("python-{}", ContentHash::of(format!("{environment:?}")).short()))
}

fn uv() -> Result<PathBuf> {
    find("uv", Path::new("/"))
        .map_err(|_| ErrorKind::NeedsConfig.error("it needs uv, which is not on the PATH").hint("install uv"))
}

fn files_of(program: &Path) -> BTreeSet<PathBuf> {
    let mut code = BTreeSet::new();
    add_program(program, &mut code, 16);
    outermost(code)
}

async fn build(npm: &Npm, environment: &PythonEnvironment, progress: &dyn Progress) -> Result<Stage> {
    let (uv, stage, wanted) = (uv()?, npm.stage()?, environment.requirements.join(" "));
    progress.step(&format!("Installing {wanted}"));
    let shown_as = |path: &Path| path.display().to_string();
    let settings: BTreeMap<String, String> =
        PASSED_VARIABLES.iter().filter_map(|name| Some(((*name).into(), std::env::var(name).ok()?))).collect();
    let mut shown: Vec<Shown> = files_of(&uv).union(&files_of(&environment.interpreter)).map(Shown::readable).collect();
    let local_files = environment.requirements.iter().map(Path::new).filter(|path| path.is_absolute());
    shown.extend(
        local_files
            .chain(settings.get("SSL_CERT_FILE").map(Path::new))
            .filter(|path| path.exists())
            .map(Shown::readable),
    );
    shown.push(Shown::writable(stage.path()));
    let run = async |args: Vec<String>, builds: bool| {
        // Code that builds a package must not see an index's credentials.
        let invocation =
            &Invocation { env: if builds { BTreeMap::new() } else { settings.clone() }, ..Invocation::default() };
        let more_args =
            ["--no-cache", "--no-config", "--no-python-downloads"].map(String::from).into_iter().chain(args).collect();
        let executable = Executable { path: &uv, shown: shown.clone(), search_path: Vec::new(), invocation, more_args };
        match npm.run_installer(executable, builds, progress).await? {
            (Exit(0), _) => Ok(()),
            (_, log) => Err(ErrorKind::Package.error(format!("cannot install {wanted}")).detail(text::tail(&log, 12))),
        }
    };
    let python = format!("--python={}", environment.interpreter.display());
    run(vec!["venv".into(), "--relocatable".into(), "--allow-existing".into(), python, shown_as(stage.path())], false)
        .await?;
    stage.write(PINS_FILE, environment.pins.iter().map(|pin| format!("{pin}\n")).collect::<String>())?;
    let install = |option: &str| {
        let places = [("python", "bin/python"), ("constraints", PINS_FILE)];
        let places = places.map(|(name, file)| format!("--{name}={}", stage.path().join(file).display()));
        let start = ["pip", "install", option].map(String::from).into_iter().chain(places);
        start.chain(["--".into()]).chain(environment.requirements.clone()).collect()
    };
    if let Err(without_building) = run(install("--no-build"), false).await {
        run(install("--compile-bytecode"), true).await.map_err(|error| {
            let details = [without_building.detail, error.detail.clone()].into_iter().flatten().collect::<Vec<_>>();
            error.detail(details.join("\nand when built from source:\n"))
        })?;
    }
    // The environment is read-only from now on, and Python would compile it at each start.
    let python = stage.path().join("bin/python");
    let more_args = ["-m", "compileall", "-q", "-j0", &shown_as(&stage.path().join("lib"))].map(String::from).into();
    let compile =
        Executable { path: &python, shown, search_path: Vec::new(), invocation: &Invocation::default(), more_args };
    npm.run_installer(compile, true, progress).await?;
    Ok(stage)
}

fn installed_in(environment: &Path) -> BTreeSet<String> {
    let entries = |folder: PathBuf| std::fs::read_dir(folder).into_iter().flatten().flatten();
    let packages = entries(environment.join("lib")).flat_map(|python| entries(python.path().join("site-packages")));
    packages
        .filter_map(|entry| Some(entry.file_name().to_str()?.strip_suffix(".dist-info")?.replacen('-', "==", 1)))
        .collect()
}
