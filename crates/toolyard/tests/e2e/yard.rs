//! `TestYard`: a home of its own for each test, on a cache that the tests share.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;
use toolyard_registry::{Home, Registry};
use toolyard_sandbox::Method;
use toolyard_types::Silent;

const ORDINARY_USER: u32 = 4242;

pub fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().to_owned()
}

pub fn fixture(name: &str) -> String {
    repository().join("fixtures").join(name).display().to_string()
}

/// Something that `scripts/test` has installed or started.
pub fn provided(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set: run the tests with scripts/test"))
}

pub fn node() -> String {
    provided("TOOLYARD_TEST_NODE")
}

pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        assert!(Instant::now() < deadline, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The URL of an empty PostgreSQL database.
/// As the superuser, in the database `postgres`.
pub fn psql(statement: &str) {
    let initdb = Path::new(&provided("TOOLYARD_TEST_POSTGRES_PROGRAMS")).join("initdb").canonicalize().unwrap();
    let (mut psql, server) = (Command::new(initdb.with_file_name("psql")), provided("TOOLYARD_TEST_POSTGRES"));
    assert!(psql.args([&format!("{server}/postgres"), "-qc", statement]).status().unwrap().success());
}

pub fn new_database() -> String {
    let name = format!("test_{}", toolyard_store::new_id().replace('-', ""));
    psql(&format!("CREATE DATABASE {name}"));
    format!("{}/{name}", provided("TOOLYARD_TEST_POSTGRES"))
}

pub struct OnDrop<F: FnMut()>(pub F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

pub struct TestYard {
    _folder: TempDir,
    root: PathBuf,
    binary: PathBuf,
    pub cache: PathBuf,
    settings: toml::Table,
    env: Vec<(String, String)>,
    user: Option<u32>,
}

impl TestYard {
    /// On SQLite, but in the second pass of `scripts/test`.
    pub fn new() -> Self {
        match std::env::var_os("TOOLYARD_TEST_ALL_ON_POSTGRES") {
            Some(_) => Self::on_sqlite().on_postgres(),
            None => Self::on_sqlite(),
        }
    }

    pub fn on_sqlite() -> Self {
        let folder = TempDir::new().unwrap();
        let root = folder.path().canonicalize().unwrap();
        fs::create_dir(root.join("home")).unwrap();
        let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let binary = env!("CARGO_BIN_EXE_toolyard").into();
        Self { _folder: folder, root, binary, cache, settings: toml::Table::new(), env: Vec::new(), user: None }
            .with("search.model = 'none'")
    }

    /// One yard for each sandbox of this platform.
    pub fn in_each_sandbox() -> impl Iterator<Item = (Method, Self)> {
        Method::CANDIDATES
            .iter()
            .map(|&method| (method, Self::new().with(&format!("sandbox.method = '{}'", method.name()))))
    }

    /// Replaces tables of `toolyard.toml`.
    pub fn with(mut self, settings: &str) -> Self {
        self.settings.extend(settings.parse::<toml::Table>().unwrap());
        fs::write(self.path("home/toolyard.toml"), self.settings.to_string()).unwrap();
        self
    }

    pub fn env(mut self, name: &str, value: &str) -> Self {
        self.env.push((name.into(), value.into()));
        self
    }

    pub fn on_postgres(self) -> Self {
        self.env("TOOLYARD_DATABASE_URL", &new_database())
    }

    /// Each command is then run by that one.
    pub fn through(mut self, command: &str) -> Self {
        let script = format!("#!/bin/sh\nexec {command} {:?} \"$@\"\n", self.binary);
        self.binary = self.write("through", script).into();
        fs::set_permissions(&self.binary, PermissionsExt::from_mode(0o755)).unwrap();
        self
    }

    /// Writes a package whose tools are given as name and JavaScript object, and returns its path.
    pub fn package(&self, manifest: Value, tools: &[(&str, &str)]) -> String {
        let folder = manifest["name"].as_str().unwrap().replace(['@', '/'], "");
        self.write(&format!("{folder}/package.json"), manifest.to_string());
        let export = |(name, rest): &(&str, &str)| {
            format!(
                "exports.{name} = {{ description: 'A tool that a test has written.', inputSchema: {{ type: 'object' }}, {rest} }};\n"
            )
        };
        self.write(&format!("{folder}/index.js"), tools.iter().map(export).collect::<String>());
        format!("./{folder}")
    }

    pub fn with_empty_cache(mut self) -> Self {
        self.cache = self.path("cache");
        self
    }

    /// A cache with the package manager and the bundler in it, and no packages.
    pub fn with_own_cache(self) -> Self {
        Self::new().run(&["add", &fixture("unruly")]).ok();
        let programs = self.cache.join("programs");
        let yard = self.with_empty_cache();
        fs::create_dir(&yard.cache).unwrap();
        assert!(Command::new("cp").arg("-R").arg(programs).arg(&yard.cache).status().unwrap().success());
        yard
    }

    /// If the tests run as root, commands run as someone else from here on.
    pub fn for_ordinary_user(self) -> Self {
        if !rustix::process::geteuid().is_root() {
            return self;
        }
        let mut yard = self.with_own_cache();
        fs::copy(&yard.binary, yard.root.join("toolyard")).unwrap();
        yard.binary = yard.root.join("toolyard");
        fs::set_permissions(&yard.root, PermissionsExt::from_mode(0o700)).unwrap();
        assert!(
            Command::new("chown").arg("-R").arg(ORDINARY_USER.to_string()).arg(&yard.root).status().unwrap().success()
        );
        yard.user = Some(ORDINARY_USER);
        let home = yard.root.display().to_string();
        yard.env("HOME", &home)
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Writes a file in the working folder, and returns its path.
    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(relative);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path.ancestors().take_while(|part| *part != self.root).for_each(|part| chown(part, self.user, None).unwrap());
        path.display().to_string()
    }

    /// Copies a fixture of one file into the working folder, and adds it.
    pub fn adding(self, name: &str) -> Self {
        for file in ["package.json", "index.js"] {
            self.write(&format!("{name}/{file}"), fs::read(format!("{}/{file}", fixture(name))).unwrap());
        }
        self.run(&["add", &format!("./{name}")]).ok();
        self
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .args(args)
            .current_dir(&self.root)
            .env_remove("TOOLYARD_DATABASE_URL")
            .env_remove("TOOLYARD_URL")
            .env_remove("TOOLYARD_KEY");
        command
            .env("TOOLYARD_HOME", self.path("home"))
            .env("TOOLYARD_CACHE", &self.cache)
            .envs(self.env.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command
    }

    pub fn run(&self, args: &[&str]) -> Output {
        self.run_with_stdin(args, "")
    }

    pub fn run_with_stdin(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> Output {
        let mut child = self.command(args).spawn().unwrap();
        // A command may refuse its input before reading all of it.
        let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap().replace(self.root.to_str().unwrap(), "[YARD]");
        Output {
            command: args.join(" "),
            code: output.status.code().unwrap(),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub fn set_secret(&self, name: &str, value: &str) {
        self.run_with_stdin(&["secret", "set", name], format!("{value}\n")).ok();
    }

    /// Runs a command whose arguments have no spaces in them.
    pub fn shell(&self, line: &str) -> Output {
        self.run(&line.split_whitespace().collect::<Vec<_>>())
    }

    pub fn call(&self, tool: &str, input: Value) -> Output {
        self.run(&["run", tool, &input.to_string()])
    }

    /// The same home, opened in this process with a running pool, as a server opens it.
    pub async fn registry(&self) -> Arc<Registry> {
        let mut home = Home::at(&self.path("home"), &self.cache).unwrap();
        home.launcher = self.binary.clone();
        let npm = home.npm().unwrap();
        npm.keep_spares(&Silent).await.unwrap();
        Arc::new(Registry::open(&home, npm).await.unwrap())
    }
}

#[derive(Debug)]
pub struct Output {
    command: String,
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    #[track_caller]
    pub fn ok(self) -> Self {
        assert_eq!(self.code, 0, "toolyard {}\n{}{}", self.command, self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().stdout).unwrap()
    }

    #[track_caller]
    pub fn fails_with(self, message: &str) -> Self {
        assert!(self.code != 0 && self.stderr.contains(message), "expected a failure with `{message}`, got {self:#?}");
        self
    }

    /// What it printed, which is one line.
    #[track_caller]
    pub fn line(self) -> String {
        self.ok().stdout.trim_end().to_owned()
    }

    /// The command that a failure or a note says to run, without the program's name.
    #[track_caller]
    pub fn advice(&self) -> &str {
        self.stderr.trim_end().rsplit_once(": toolyard ").unwrap_or_else(|| panic!("no advice in {self:#?}")).1
    }

    /// For snapshots. Progress is left out, as it depends on what the cache has.
    pub fn transcript(&self) -> String {
        let is_progress = |line: &&str| {
            [
                "Installing ",
                "Bundling ",
                "Testing ",
                "Downloading ",
                "Calling ",
                "Publishing ",
                "Searching ",
                "Starting ",
                "Reading ",
                "Indexing ",
            ]
            .iter()
            .any(|step| line.starts_with(step))
        };
        let stderr: String =
            self.stderr.lines().filter(|line| !is_progress(line)).map(|line| format!("! {line}\n")).collect();
        format!("$ toolyard {}\n{}{stderr}exit {}\n", self.command, self.stdout, self.code)
    }
}
