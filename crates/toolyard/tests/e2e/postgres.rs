//! A PostgreSQL of a test's own, which it can crash.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use crate::server::free_port;
use crate::yard::provided;

/// PostgreSQL refuses to run as root.
const NOBODY: u32 = 65534;

pub struct Postgres {
    folder: TempDir,
    port: u16,
}

impl Postgres {
    pub fn start() -> Self {
        let postgres = Self { folder: TempDir::new().unwrap(), port: free_port() };
        let _ = std::os::unix::fs::chown(postgres.folder.path(), Some(NOBODY), None);
        assert!(postgres.run("initdb", &["-U", "toolyard", "-A", "trust", "-E", "UTF8", "--no-sync"]));
        postgres.come_back();
        postgres
    }

    pub fn url(&self) -> String {
        format!("postgres://toolyard@127.0.0.1:{}/postgres", self.port)
    }

    /// With no checkpoint, so that it must recover from its log.
    pub fn crash(&self) {
        self.run("pg_ctl", &["-m", "immediate", "stop"]);
    }

    pub fn come_back(&self) {
        assert!(self.run("pg_ctl", &["-o", &format!("-h 127.0.0.1 -p {} -k ''", self.port), "-l", "log", "start"]));
    }

    fn run(&self, program: &str, args: &[&str]) -> bool {
        let mut command = Command::new(Path::new(&provided("TOOLYARD_TEST_POSTGRES_PROGRAMS")).join(program));
        if rustix::process::geteuid().is_root() {
            command.uid(NOBODY).gid(NOBODY);
        }
        command
            .args(["-D", "data"])
            .args(args)
            .current_dir(&self.folder)
            .stdout(Stdio::null())
            .status()
            .unwrap()
            .success()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.crash();
    }
}
