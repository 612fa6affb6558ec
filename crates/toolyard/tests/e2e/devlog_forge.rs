//! `devlog` and `weave` with a real Gitea.

use std::io::Write;
use std::process::{Command, Stdio};

use chrono::{TimeDelta, Utc};
use serde_json::json;

use crate::gitea::Gitea;
use crate::repositories::PERSON;
use crate::server::column;
use crate::weave::RETRY;
use crate::yard::{TestYard, eventually};

fn days_ago(days: i64) -> String {
    (Utc::now() - TimeDelta::days(days)).to_rfc3339()
}

fn push(yard: &TestYard, gitea: &Gitea, name: &str) {
    let url = gitea.url.replace("://", &format!("://robot:{}@", gitea.token));
    yard.git(name, &format!("push --force {url}/robot/{name} HEAD:main"));
}

/// `open` is public, and `closed` is private.
fn with_repositories(yard: TestYard, gitea: &Gitea) -> TestYard {
    for name in ["open", "closed"] {
        gitea.api("robot", "POST /user/repos", json!({"name": name, "private": name == "closed"}));
        yard.commit(
            name,
            PERSON,
            &days_ago(3),
            &format!("feat: start {name} for @approver, fixes #1"),
            &[("http.ts", RETRY)],
        );
        push(&yard, gitea, name);
    }
    yard
}

#[test]
fn repositories_come_from_a_forge_and_a_private_one_needs_its_token() {
    let gitea = Gitea::start();
    let (yard, account) = (with_repositories(TestYard::new(), &gitea), format!("{}/robot", gitea.url));
    // It is for GitHub, and so must not be sent.
    yard.set_secret("GITHUB_TOKEN", &gitea.token);
    yard.shell(&format!("weave add {account}/closed")).fails_with("needs a token");
    yard.shell(&format!("weave add {account}/open.git {account}/closed --secret GITHUB_TOKEN")).ok();
    assert_eq!(yard.shell("weave run --json").json()["matchCount"], 1);
    let count = || yard.shell(&format!("devlog {account}/open --json")).json()["totals"]["commits"].clone();
    assert_eq!(count(), 1);
    for round in 2..4 {
        yard.git("open", &format!("mv {} {round}.ts", if round == 2 { "http.ts" } else { "2.ts" }));
        yard.commit("open", PERSON, &days_ago(1), "Move it", &[]);
        push(&yard, &gitea, "open");
        let synced = &yard.shell("weave sync --json").json()[1];
        assert_eq!([&synced["parsed"], &synced["removed"], &count()], [1, 1, round]);
    }
    yard.git("open", "reset --hard HEAD~2");
    push(&yard, &gitea, "open");
    assert_eq!((count(), &yard.shell("weave sync --json").json()[1]["parsed"]), (json!(1), &json!(1)));
    let all = yard.shell(&format!("devlog {account} --secret GITHUB_TOKEN --json")).json();
    assert_eq!(
        column(&all["repositories"], "name")
            .iter()
            .filter(|name| ["open", "closed"].contains(name))
            .collect::<Vec<_>>(),
        [&"open"]
    );

    let write = || yard.call("devlog::write", json!({"repositories": [format!("{account}/closed")]}));
    write().fails_with("not on the public web");
    let host = gitea.url.trim_start_matches("http://");
    yard.shell(&format!("grant devlog --host {host}")).ok();
    write().fails_with("needs a token");
    yard.shell(&format!("grant devlog --secret GITHUB_TOKEN --host {host}")).ok();
    assert!(write().ok().stdout.contains("start closed"));
}

#[test]
fn a_server_publishes_each_period_once() {
    let gitea = Gitea::start();
    let (yard, url) = (with_repositories(TestYard::new().on_postgres(), &gitea), &gitea.url);
    let blog = "{\n    \"site\": {\"title\": \"Notes\"},\n    \"posts\": [\n        {\"title\": \"Old\"}\n    ]\n}\n";
    yard.commit("tools", PERSON, &days_ago(30), "Start the blog", &[("site/blog.json", blog)]);
    push(&yard, &gitea, "tools");
    yard.commit("code/unnamed", PERSON, &days_ago(2), "Add a secret plan", &[]);
    yard.git("busy", "status");
    let mut import = Command::new("git")
        .args(["fast-import", "--quiet"])
        .current_dir(yard.path("busy"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    for number in 0..700 {
        let (time, message) =
            (Utc::now().timestamp() - 5 * 86_400 + number * 400, format!("Step {number} {}", "é ".repeat(40)));
        let commit =
            format!("commit refs/heads/main\ncommitter {PERSON} {time} +0000\ndata {}\n{message}\n", message.len());
        import.stdin.as_mut().unwrap().write_all(commit.as_bytes()).unwrap();
    }
    assert!(import.wait().unwrap().success());
    let yard = yard.with_forge(&gitea, url).with(&format!(
        "[apps.devlog]\nrepositories = ['{url}/robot', 'code', 'busy']\nwhen = '1s'\nissue = '{url}/robot/tools'\n\
         blog = '{url}/robot/tools'\nblog_file = 'site/blog.json'\nmerge = true"
    ));
    yard.shell("app enable devlog").ok();
    let server = yard.serve();
    eventually("the issue is opened", || !gitea.list("/issues?type=issues").is_empty());
    eventually("the post is proposed", || !gitea.list("/pulls?state=all").is_empty());
    eventually("the post is merged", || gitea.list("/pulls?state=closed").len() == 1);
    let mut again = yard.shell("devlog --publish");
    eventually("the server is done with it", || {
        again = yard.shell("devlog --publish");
        again.code == 0
    });
    assert!(again.stdout.contains("(merged)"), "{again:?}");

    let (issues, comments) = (gitea.list("/issues?state=all&type=issues"), gitea.list("/issues/comments"));
    assert_eq!((issues.len(), comments.len(), gitea.list("/pulls?state=all").len()), (1, 1, 1));
    assert_eq!(column(&issues[0]["labels"], "name"), ["automated", "blog-post"]);
    let parts = [&issues[0], &comments[0]].map(|part| part["body"].as_str().unwrap());
    assert!(parts.iter().all(|part| part.len() < 65_536) && parts[1].contains("Step 0 "));
    let whole = parts.concat();
    assert!(whole.contains("start open for @\u{200b}approver, fixes #\u{200b}1") && !whole.contains("@approver"));
    assert!(!whole.contains("closed") && !whole.contains("secret plan"));
    yard.git("tools", &format!("-c pull.ff=only pull {url}/robot/tools main"));
    let written = std::fs::read_to_string(yard.path("tools/site/blog.json")).unwrap();
    assert!(written.starts_with("{\n    \"site\": {\"title\": \"Notes\"},\n"));
    let entry = &serde_json::from_str::<serde_json::Value>(&written).unwrap()["posts"][0];
    let source = yard.path("tools/site").join(entry["source"].as_str().unwrap());
    assert!(std::fs::read_to_string(&source).unwrap().starts_with("## Summary\n\n701 commits in 2 repositories"));
    assert!(std::fs::read(source.with_extension("png")).unwrap().starts_with(b"\x89PNG"));

    assert_eq!(server.user(&yard, "other").get("/apps/devlog").status, 403);
    server.browse("/apps/devlog", &[("", "unnamed"), (entry["title"].as_str().unwrap(), "701 commits")]);
}
