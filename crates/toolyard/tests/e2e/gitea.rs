//! A real Gitea on a free port, with one repository and three users who can all write to it.

use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::server::{Answer, Running, free_port, http};
use crate::yard::{TestYard, eventually, provided};

const PASSWORD: &str = "correct horse";

pub struct Gitea {
    pub url: String,
    /// Of the user `robot`.
    pub token: String,
    _process: Running,
    _folder: TempDir,
}

impl Gitea {
    pub fn start() -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let settings = format!(
            "I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true\n[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = {port}\nOFFLINE_MODE = true\n\
             DISABLE_SSH = true\n[database]\nDB_TYPE = sqlite3\nSQLITE_JOURNAL_MODE = WAL\nSQLITE_TIMEOUT = 20000\n\
             [security]\nINSTALL_LOCK = true\nPASSWORD_HASH_ALGO = pbkdf2_v1\n[cron.update_checker]\nENABLED = false\n"
        );
        std::fs::write(folder.path().join("app.ini"), settings).unwrap();
        let gitea = |line: &str| {
            let mut command = Command::new(provided("TOOLYARD_TEST_GITEA"));
            command.args(line.split(' ')).arg("--work-path").arg(folder.path());
            command.arg("--config").arg(folder.path().join("app.ini")).env("HOME", folder.path());
            command.stdout(Stdio::null());
            command
        };
        let run = |command: &mut Command| assert!(command.status().unwrap().success());
        run(&mut gitea("migrate"));
        let admin = "admin user create --admin --username robot --email robot@example.com --must-change-password=false";
        run(gitea(admin).args(["--password", PASSWORD]));
        let _process = Running(gitea("web").spawn().unwrap());
        let mut gitea =
            Self { url: format!("http://127.0.0.1:{port}"), token: String::new(), _process, _folder: folder };
        eventually("Gitea listens", || http().get(format!("{}/api/healthz", gitea.url)).send().is_ok());
        gitea.api("robot", "POST /user/repos", json!({"name": "tools", "auto_init": true}));
        for name in ["approver", "member"] {
            let email = format!("{name}@example.com");
            let user = json!({"username": name, "email": email, "password": PASSWORD, "must_change_password": false});
            gitea.api("robot", "POST /admin/users", user);
            gitea.ask("robot", &format!("PUT /collaborators/{name}"), json!({"permission": "write"}));
        }
        for name in ["approved", "triage"] {
            gitea.ask("robot", "POST /labels", json!({"name": name, "color": "#00aa00"}));
        }
        let terms = json!({"name": "toolyard", "scopes": ["write:issue", "write:repository"]});
        gitea.token = gitea.api("robot", "POST /users/robot/tokens", terms)["sha1"].as_str().unwrap().into();
        gitea
    }

    pub fn api(&self, user: &str, route: &str, body: Value) -> Value {
        let (method, path) = route.split_once(' ').unwrap();
        let request = http().request(method.parse().unwrap(), format!("{}/api/v1{path}", self.url));
        let request = request.basic_auth(user, Some(PASSWORD)).header("content-type", "application/json");
        let answer = Answer::from(request.body(body.to_string()));
        assert!(answer.status < 300, "{route}: {}", answer.json);
        answer.json
    }

    /// The path is within the repository.
    pub fn ask(&self, user: &str, route: &str, body: Value) -> Value {
        self.api(user, &route.replace(" /", " /repos/robot/tools/"), body)
    }

    pub fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.ask("robot", &format!("GET {path}"), json!({}))).unwrap()
    }

    /// It is taken off first, so that this user is who set it.
    pub fn label(&self, user: &str, number: &Value, label: &str) {
        self.ask(user, &format!("DELETE /issues/{number}/labels"), json!({}));
        self.ask(user, &format!("POST /issues/{number}/labels"), json!({"labels": [label]}));
    }

    /// Waits for a comment that has these words.
    pub fn comment_with(&self, words: &str) {
        eventually(words, || {
            self.list("/issues/comments").iter().any(|it| it["body"].as_str().unwrap().contains(words))
        });
    }
}

impl TestYard {
    /// `url` leads to the forge.
    pub fn with_forge(self, gitea: &Gitea, url: &str) -> Self {
        let yard = self.with(&format!(
            "[forge]\nrepository = '{url}/robot/tools'\nevery = '500ms'\napprovers = {{ approver = 'owner' }}\n\
             agents = {{ triage = 'crew/helper' }}"
        ));
        yard.set_secret("GITHUB_TOKEN", &gitea.token);
        yard
    }
}
