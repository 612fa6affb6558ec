//! `sync`, against a real Verdaccio and against a mock of npm's other services, with only loopback in reach.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::file_server::FileServer;
use crate::installing::publish;
use crate::isolation::in_isolation;
use crate::server::{Running, column, free_port};
use crate::yard::{TestYard, eventually, node, provided};

#[test]
fn it_follows_a_verdaccio_through_publishing_deprecating_and_unpublishing() {
    let yard = TestYard::new().with_own_cache();
    in_isolation(|_| {
        let address = format!("127.0.0.1:{}", free_port());
        let config = yard.write("verdaccio.yaml", "storage: ./storage\nauth: { htpasswd: { file: ./users } }\nuplinks: {}\npackages: { '**': { access: $all, publish: $all, unpublish: $all } }\n");
        let mut verdaccio = Command::new(node());
        verdaccio
            .arg(provided("TOOLYARD_TEST_PEERS") + "/node_modules/verdaccio/bin/verdaccio")
            .args(["--config", &config, "--listen", &address]);
        let _verdaccio = Running(verdaccio.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        eventually("Verdaccio listens", || std::net::TcpStream::connect(&address).is_ok());
        let npmrc = yard.write(
            "npmrc",
            format!(
                "registry=http://{address}/\n//{address}/:_authToken=none\ncache={}\n",
                yard.path("npm-cache").display()
            ),
        );
        let yard = yard.env("npm_config_userconfig", &npmrc);
        let npm = |args: &[&str]| {
            let output = Command::new("npm")
                .args(args)
                .args(["--userconfig", &npmrc])
                .current_dir(yard.path(""))
                .output()
                .unwrap();
            assert!(output.status.success(), "{output:?}");
        };
        let release = |name: &str, version: &str, keyword: &str| {
            npm(&[
                "publish",
                &yard.package(
                    json!({"name": name, "version": version, "keywords": [keyword]}),
                    &[("get", &format!("execute: () => '{version}'"))],
                ),
            ]);
        };
        release("@lab/first", "1.0.0", "tpmjs");
        release("second", "1.0.0", "tpm-tool");
        release("tpmjs-in-name-only", "1.0.0", "other");
        assert_eq!(yard.shell("sync").ok().stdout, "@lab/first@1.0.0\nsecond@1.0.0\n");

        release("@lab/first", "1.1.0", "tpmjs");
        npm(&["deprecate", "@lab/first@1.0.0", "use 1.1"]);
        npm(&["unpublish", "second", "--force"]);
        assert_eq!(yard.shell("sync").line(), "@lab/first@1.1.0");
        assert_eq!(yard.call("@lab/first::get", json!({})).json(), "1.1.0");
        assert!(yard.call("@lab/first@1.0.0::get", json!({})).ok().stderr.contains("deprecated: use 1.1"));
        yard.call("second::get", json!({})).fails_with("has been withdrawn");
    });
}

#[test]
fn it_pages_backs_off_keeps_its_cursor_and_runs_on_a_schedule() {
    let yard = TestYard::new().with_own_cache();
    in_isolation(|_| {
        let npm = FileServer::start(None);
        let settings = |more: &str| {
            format!(
                "[sync]\nkeywords = ['tpmjs']\nchanges_url = '{0}/feed'\ndownloads_url = '{0}/counts'\n{more}",
                npm.url
            )
        };
        let npmrc = yard.write("npmrc", format!("registry={}/", npm.url));
        let yard = yard.with(&settings("")).env("npm_config_userconfig", &npmrc);
        let put = |path: &str, body: Value| npm.put(path, body.to_string());
        let page = |from: usize| format!("/-/v1/search?text=keywords%3Atpmjs&size=250&from={from}");
        for (from, name) in ["first", "throws"].into_iter().enumerate() {
            put(
                &page(from),
                json!({"objects": [{"package": {"name": name, "keywords": ["tpmjs"]}, "downloads": {"monthly": 999}}], "total": 2}),
            );
        }
        put(&page(2), json!({"objects": [], "total": 2}));
        publish(&npm, json!({"name": "first", "version": "1.0.0"}), &[]);
        publish(
            &npm,
            json!({"name": "throws", "version": "1.0.0", "main": "bad.js"}),
            &[("package/bad.js", "throw new Error('on import')")],
        );
        put("/feed/", json!({"update_seq": 7}));
        npm.busy.lock().unwrap().insert(page(1));
        yard.shell("sync").ok();
        assert_eq!(npm.requests().iter().filter(|path| **path == page(1)).count(), 2);
        assert_eq!(column(&yard.shell("list --json").json(), "health"), ["working", "broken"]);
        assert_eq!(yard.shell("show first::get --json").json()["quality"], 0.6);

        publish(&npm, json!({"name": "by-field", "version": "1.0.0", "tpmjs": {"category": "ops"}}), &[]);
        publish(&npm, json!({"name": "unrelated", "version": "1.0.0"}), &[]);
        put(
            "/feed/_changes?since=7&limit=1000",
            json!({"results": [{"seq": 8, "id": "by-field"}, {"seq": 9, "id": "unrelated"}], "last_seq": 9}),
        );
        put("/feed/_changes?since=9&limit=1000", json!({"results": [], "last_seq": 9}));
        put("/counts/point/last-month/by-field", json!({"downloads": 42}));
        let yard = yard.with(&settings("every = '1s'"));
        let server = yard.serve();
        let colleague = server.user(&yard, "colleague");
        eventually("the schedule imports it", || {
            colleague.get("/api/tools/by-field/get").json["data"]["package"]["npmDownloadsLastMonth"] == 42
        });
        assert_eq!(colleague.call("by-field::get", json!({})).result(), "1.0.0");
        colleague.get("/api/tools/unrelated").fails(404, "not installed");
        let asked = |part: &str| npm.requests().iter().filter(|path| path.contains(part)).count();
        eventually("it syncs again", || asked("since=9") > 1);
        assert_eq!([asked("since=7"), asked("throws-1.0.0.tgz")], [1, 1]);
    });
}
