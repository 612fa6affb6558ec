//! Git repositories in a yard's working folder, and a look at pages in the browser.

use std::process::Command;

use crate::server::TestServer;
use crate::yard::{TestYard, fixture, node};

pub const PERSON: &str = "Author <author@example.com>";

impl TestYard {
    /// The repository is made if it is not there.
    pub fn git(&self, repository: &str, line: &str) -> String {
        self.git_at(repository, &Vec::from_iter(line.split(' ')), &chrono::Utc::now().to_rfc3339())
    }

    pub fn git_at(&self, repository: &str, arguments: &[&str], time: &str) -> String {
        let run = |arguments: &[&str]| {
            let mut git = Command::new("git");
            git.args(["-c", "user.name=Author", "-c", "user.email=author@example.com"]).args(arguments);
            git.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_COMMITTER_DATE", time), ("GIT_AUTHOR_DATE", time)]);
            let output = git.env("no_proxy", "*").current_dir(self.path(repository)).output().unwrap();
            assert!(output.status.success(), "git {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
            String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
        };
        if !self.path(repository).join(".git").exists() {
            std::fs::create_dir_all(self.path(repository)).unwrap();
            run(&["init", "--initial-branch=main"]);
        }
        run(arguments)
    }

    /// Of all that is in its folder, and these files.
    pub fn commit(&self, repository: &str, author: &str, time: &str, message: &str, files: &[(&str, &str)]) {
        files.iter().for_each(|(name, text)| drop(self.write(&format!("{repository}/{name}"), text)));
        self.git(repository, "add --all");
        self.git_at(repository, &["commit", "--allow-empty", "--author", author, "--message", message], time);
    }
}

impl TestServer {
    /// From that path it follows links by their names, and must see some words on each page.
    pub fn browse(&self, path: &str, steps: &[(&str, &str)]) {
        let mut script = Command::new(node());
        script.args([&fixture("browser/tour.mjs"), &self.sign_in_link, path, &serde_json::json!(steps).to_string()]);
        assert!(script.status().unwrap().success());
    }
}
