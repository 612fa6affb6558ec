//! What the parts share: the fixtures installed for each contender, and the arithmetic.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::Instant;

use serde_json::Value;
use tempfile::TempDir;
use toolyard_registry::{CallRequest, Home, Registry};
use toolyard_types::{Json, Silent, ToolId};

static TOOLYARD: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os("TOOLYARD_BENCH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_toolyard").into()).into());

pub struct Rig {
    pub node: PathBuf,
    pub deno: PathBuf,
    pub fixtures: Vec<Fixture>,
    /// Kept between runs: the cache, and the peers' installs.
    pub lasting: PathBuf,
    pub yard: Yard,
}

pub struct Fixture {
    pub name: String,
    pub folder: PathBuf,
    pub id: ToolId,
    pub input: Json,
    /// Imports the tool from an ordinary `npm install`, calls it and prints the result.
    pub script: PathBuf,
}

pub struct Yard {
    pub home: TempDir,
    pub cache: PathBuf,
}

impl Yard {
    pub fn new(node: &Path, cache: PathBuf) -> Self {
        let yard = Self { home: TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap(), cache };
        yard.configure(node, "");
        yard
    }

    pub fn configure(&self, node: &Path, settings: &str) {
        fs::write(self.home.path().join("toolyard.toml"), format!("node.path = {node:?}\n{settings}")).unwrap();
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&*TOOLYARD);
        command
            .env("TOOLYARD_HOME", self.home.path())
            .env("TOOLYARD_CACHE", &self.cache)
            .env_remove("TOOLYARD_DATABASE_URL");
        command
    }

    pub fn home(&self) -> Home {
        Home { launcher: TOOLYARD.clone(), ..Home::at(self.home.path(), &self.cache).unwrap() }
    }

    pub async fn registry(&self) -> Registry {
        let home = self.home();
        let npm = home.npm().unwrap();
        npm.keep_spares(&Silent).await.unwrap();
        Registry::open(&home, npm).await.unwrap()
    }
}

impl Rig {
    pub fn set_up() -> Self {
        let program = |variable| PathBuf::from(std::env::var_os(variable).expect("run this with scripts/bench"));
        let (node, deno) = (program("TOOLYARD_BENCH_NODE"), program("TOOLYARD_BENCH_DENO"));
        let lasting = Path::new(env!("CARGO_TARGET_TMPDIR")).join("bench");
        let yard = Yard::new(&node, lasting.join("cache"));
        let mut folders: Vec<PathBuf> =
            fs::read_dir(fixtures().join("tools")).unwrap().map(|entry| entry.unwrap().path()).collect();
        folders.sort();
        let fixtures = folders.into_iter().map(|folder| Fixture::install(folder, &yard, &lasting)).collect();
        let version =
            |program: &Path| timed(Command::new(program).arg("--version")).1.lines().next().unwrap().to_owned();
        println!("Node {}, {}", version(&node), version(&deno));
        Self { node, deno, fixtures, lasting, yard }
    }

    pub fn fixture(&self, name: &str) -> &Fixture {
        self.fixtures.iter().find(|fixture| fixture.name == name).unwrap()
    }

    /// Extra certificates in the environment would slow a peer's start by tens of milliseconds.
    pub fn peer(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear().env("DENO_DIR", self.lasting.join("deno")).env("DENO_NO_UPDATE_CHECK", "1");
        command
    }
}

impl Fixture {
    pub fn request(&self) -> CallRequest {
        CallRequest::new(self.id.clone(), self.input.clone())
    }

    fn install(folder: PathBuf, yard: &Yard, lasting: &Path) -> Self {
        let name = folder.file_name().unwrap().to_str().unwrap().to_owned();
        let cases: Value = serde_json::from_slice(&fs::read(folder.join("cases.json")).unwrap()).unwrap();
        let (tool, input) = (cases["calls"][0]["tool"].as_str().unwrap(), cases["calls"][0]["input"].clone());
        let added = timed(yard.command().arg("add").arg(&folder)).1;
        let package = added.split_once("::").unwrap().0;

        let project = lasting.join("peers").join(&name);
        if !project.join("package-lock.json").exists() {
            timed(&mut npm_install(&project, &folder));
        }
        let script = project.join("call.mjs");
        let source = format!(
            "import {{ {tool} }} from '{package}';\nconsole.log(JSON.stringify(await {tool}.execute({input}, {{}})));\n"
        );
        fs::write(&script, source).unwrap();
        Self { id: format!("{package}::{tool}").parse().unwrap(), name, folder, input: input.into(), script }
    }
}

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fixtures").canonicalize().unwrap()
}

pub fn npm_install(project: &Path, package: &Path) -> Command {
    fs::create_dir_all(project).unwrap();
    let mut command = Command::new("npm");
    command
        .args(["install", "--ignore-scripts", "--install-links", "--no-audit", "--no-fund", "--prefix"])
        .arg(project)
        .arg(package);
    command
}

pub fn milliseconds(since: Instant) -> f64 {
    since.elapsed().as_secs_f64() * 1000.0
}

/// Milliseconds from start to exit, and what it printed.
pub fn timed(command: &mut Command) -> (f64, String) {
    let started = Instant::now();
    let output = command.stdin(Stdio::null()).output().unwrap();
    let elapsed = milliseconds(started);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    (elapsed, String::from_utf8(output.stdout).unwrap())
}

pub fn median(samples: &[f64]) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// Prints a Markdown table, with the median of each column.
pub fn print_table(title: &str, columns: &[&str], rows: &[(&str, Vec<f64>)]) {
    println!("\n{title}\n\n| Fixture | {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len() + 1));
    let print = |name: &str, cells: &[f64]| {
        println!("| {name} |{}", cells.iter().map(|cell| format!(" {cell:.1} |")).collect::<String>())
    };
    rows.iter().for_each(|(name, cells)| print(name, cells));
    let column = |place: usize| rows.iter().map(|(_, cells)| cells[place]).collect::<Vec<_>>();
    print("**median**", &(0..columns.len()).map(|place| median(&column(place))).collect::<Vec<_>>());
}

/// A size from a process's status file.
pub fn status_megabytes(process: &str, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let kib = status.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next()?.parse::<f64>().ok());
    kib.unwrap() * 1024.0 / 1e6
}
