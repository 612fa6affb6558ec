//! Installing from a private registry on loopback.

use std::fs;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha512};

use crate::file_server::{FileServer, tarball};
use crate::yard::{TestYard, eventually};

const TOKEN: &str = "registry-token";

pub fn tool_that_returns(expression: &str) -> String {
    format!(
        "exports.get = {{ description: 'Returns one value.', inputSchema: {{ type: 'object' }}, execute: () => {expression} }};"
    )
}

pub fn publish(registry: &FileServer, mut manifest: Value, extra_files: &[(&str, &str)]) {
    let (name, version) =
        (manifest["name"].as_str().unwrap().to_owned(), manifest["version"].as_str().unwrap().to_owned());
    let (json, code) = (manifest.to_string(), tool_that_returns(&format!("'{version}'")));
    let archive =
        tarball(&[&[("package/package.json", json.as_str()), ("package/index.js", &code)], extra_files].concat());
    let path = format!("/{name}/-/{name}-{version}.tgz");
    let integrity = format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&archive)));
    manifest["dist"] = json!({"tarball": format!("{}{path}", registry.url), "integrity": integrity});
    registry.put(&path, archive);
    registry.put(&format!("/{name}/latest"), manifest.to_string());
    let mut document =
        registry.get(&format!("/{name}")).map_or(json!({"name": name}), |json| serde_json::from_slice(&json).unwrap());
    document["dist-tags"]["latest"] = version.as_str().into();
    document["versions"][&version] = manifest;
    registry.put(&format!("/{name}"), document.to_string());
}

pub fn yard_with_registry() -> (TestYard, FileServer) {
    let (yard, registry) = (TestYard::new().with_own_cache(), FileServer::start(Some(TOKEN)));
    let host = registry.url.trim_start_matches("http:");
    let npmrc =
        format!("\u{feff}registry={}/\r\n{host}/:_authToken=${{MY_TOKEN}}\r\nignore-scripts=false\r\n", registry.url);
    let npmrc = yard.write("npmrc", npmrc);
    (yard.env("npm_config_userconfig", &npmrc).env("MY_TOKEN", TOKEN), registry)
}

#[test]
fn an_id_without_a_version_means_the_accepted_one() {
    let (yard, registry) = yard_with_registry();
    for version in ["1.0.0", "1.2.0", "2.0.0"] {
        publish(&registry, json!({"name": "counter", "version": version}), &[]);
    }
    let get = |source: &str| yard.call(&format!("{source}::get"), json!({})).json();
    yard.run(&["add", "counter@^1"]).ok();
    assert_eq!(
        [get("counter@2"), get("counter@1.0.0"), get("counter"), get("counter@1")],
        ["2.0.0", "1.0.0", "1.2.0", "1.2.0"]
    );
    publish(&registry, json!({"name": "counter", "version": "3.0.0"}), &[]);
    assert_eq!(get("counter"), "1.2.0");
    yard.run(&["add", "counter"]).ok();
    assert_eq!(get("counter"), "3.0.0");

    let requests = registry.requests().len();
    yard.run(&["add", "counter@1.0.0"]).ok();
    assert_eq!((get("counter"), registry.requests().len()), ("1.0.0".into(), requests));
    yard.run(&["add", "counter@9"]).fails_with("No matching version");
    yard.run(&["add", "absent"]).fails_with("the registry does not have it");
}

#[test]
fn an_emptied_cache_gets_the_locked_dependencies_back() {
    let (yard, registry) = yard_with_registry();
    publish(&registry, json!({"name": "inner", "version": "1.0.0"}), &[]);
    yard.write("outer/package.json", json!({"name": "outer", "dependencies": {"inner": "^1"}}).to_string());
    yard.write("outer/index.js", tool_that_returns("require('inner').get.execute()"));
    yard.run(&["add", "./outer"]).ok();
    publish(&registry, json!({"name": "inner", "version": "1.1.0"}), &[]);
    ["packages", "builds", "npm"].iter().for_each(|part| fs::remove_dir_all(yard.cache.join(part)).unwrap());
    fs::remove_dir_all(yard.path("outer")).unwrap();
    assert_eq!(yard.call("outer::get", json!({})).json(), "1.0.0");
}

#[test]
fn a_local_name_never_falls_through_to_the_registry() {
    let (yard, registry) = yard_with_registry();
    publish(&registry, json!({"name": "mine", "version": "9.0.0"}), &[]);
    yard.write(
        "mine.tgz",
        tarball(&[
            ("package/package.json", r#"{"name":"mine","version":"1.0.0"}"#),
            ("package/index.js", &tool_that_returns("'local'")),
        ]),
    );
    yard.run(&["add", "mine.tgz"]).ok();
    assert_eq!(yard.call("mine::get", json!({})).json(), "local");
    yard.call("mine@9.0.0::get", json!({})).fails_with("has no version 9.0.0");
    yard.run(&["add", "mine"]).fails_with("toolyard remove mine && toolyard add mine");

    // A folder that was only run takes no name, and one that was added gives it back.
    yard.write("other/package.json", r#"{"name":"mine"}"#);
    yard.write("other/index.js", tool_that_returns("'other'"));
    yard.run(&["add", "./other"]).ok();
    yard.run(&["remove", "mine"]).ok();
    assert_eq!(yard.call("mine::get", json!({})).json(), "local");
    yard.run(&["remove", "mine"]).ok();
    yard.call("./other::get", json!({})).ok();
    yard.call("mine::get", json!({})).fails_with("npm's was not installed");
    assert_eq!(registry.requests(), [""; 0]);
    yard.run(&["add", "mine"]).ok();
    assert_eq!(yard.call("mine::get", json!({})).json(), "9.0.0");
}

#[test]
fn a_package_has_no_say_in_how_it_is_installed() {
    let (yard, registry) = yard_with_registry();
    let rival = FileServer::start(None);
    let scripts: Value =
        ["preinstall", "install", "postinstall", "prepare"].iter().map(|name| (*name, "exit 1")).collect();
    publish(&registry, json!({"name": "inner", "version": "1.0.0", "scripts": scripts}), &[]);
    let npmrc = format!("registry={}/\nignore-scripts=false\n", rival.url);
    let files = [("package/.npmrc", npmrc.as_str()), ("package/.pnpmfile.cjs", "throw new Error('hook')")];
    publish(
        &registry,
        json!({"name": "pushy", "version": "1.0.0", "scripts": scripts, "dependencies": {"inner": "1"}}),
        &files,
    );
    assert_eq!(yard.call("pushy::get", json!({})).json(), "1.0.0");
    assert_eq!(rival.requests(), [""; 0]);
}

#[test]
fn dependencies_must_come_from_a_registry_intact() {
    let (yard, registry) = yard_with_registry();
    let rival = FileServer::start(None);
    for (name, wanted) in [("by-git", format!("git+{}/x.git", rival.url)), ("by-url", format!("{}/x.tgz", rival.url))] {
        publish(&registry, json!({"name": name, "version": "1.0.0", "dependencies": {"x": wanted}}), &[]);
        yard.run(&["add", name]).fails_with("dependencies are refused");
    }
    publish(&registry, json!({"name": "by-path", "version": "1.0.0", "dependencies": {"x": "file:../../store"}}), &[]);
    yard.run(&["add", "by-path"]).fails_with("error: ");
    yard.run(&["add", "github:user/repo"]).fails_with("git and URL sources are not installed");

    publish(&registry, json!({"name": "swapped", "version": "1.0.0"}), &[]);
    registry.put(
        "/swapped/-/swapped-1.0.0.tgz",
        tarball(&[("package/package.json", r#"{"name":"swapped","version":"1.0.0"}"#)]),
    );
    yard.run(&["add", "swapped"]).fails_with("ntegrity");
    assert_eq!(yard.run(&["list", "--json"]).json(), json!([]));
}

#[test]
fn interrupted_and_concurrent_installs_leave_one_whole_package() {
    let (yard, registry) = yard_with_registry();
    publish(&registry, json!({"name": "busy", "version": "1.0.0"}), &[]);
    for stages in ["npm/staging", "packages"] {
        let mut interrupted = yard.command(&["add", "busy"]).spawn().unwrap();
        eventually("the install gets under way", || {
            fs::read_dir(yard.cache.join(stages)).is_ok_and(|mut stages| stages.next().is_some())
        });
        interrupted.kill().and_then(|()| interrupted.wait()).unwrap();
    }
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(yard.call("busy::get", json!({})).json(), "1.0.0"));
        }
    });
    assert_eq!(yard.run(&["list", "--json"]).json().as_array().unwrap().len(), 1);
    assert_eq!(fs::read_dir(yard.cache.join("packages")).unwrap().count(), 1);
}
