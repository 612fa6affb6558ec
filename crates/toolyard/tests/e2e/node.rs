//! Finding or getting Node, with a loopback mock of its download site.

use std::os::unix::fs::PermissionsExt;

use toolyard_types::ContentHash;

use crate::file_server::{FileServer, tarball};
use crate::yard::{TestYard, node};

/// A machine whose `PATH` has the real Node, saying that it is of this version.
fn machine(version: &str, mirror: &FileServer) -> TestYard {
    let yard = TestYard::new().with_empty_cache().with(&format!("node.mirror = '{}'", mirror.url));
    let script =
        format!("#!/bin/sh\n'{}' \"$@\" | /usr/bin/sed 's/\"version\":\"[^\"]*/\"version\":\"{version}/'\n", node());
    std::fs::set_permissions(yard.write("bin/node", script), PermissionsExt::from_mode(0o755)).unwrap();
    let bin = yard.path("bin");
    yard.env("PATH", bin.to_str().unwrap())
}

/// Publishes a build whose `node` runs the real Node, and returns the archive's path.
fn publish(mirror: &FileServer) -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let name = format!("node-v26.15.1-{system}-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" });
    let archive = tarball(&[(&format!("{name}/bin/node"), &format!("#!/bin/sh\nexec '{}' \"$@\"\n", node()))]);
    let checksums = format!("{}  {name}.tar.xz\n{}  {name}.tar.gz\n", ContentHash::of(""), ContentHash::of(&archive));
    mirror.put("/v26.15.1/SHASUMS256.txt", checksums);
    let path = format!("/v26.15.1/{name}.tar.gz");
    mirror.put(&path, archive);
    path
}

fn node_in_use(yard: &TestYard) -> String {
    let findings = yard.run(&["doctor", "--json"]).json();
    let finding = findings.as_array().unwrap().iter().find(|finding| finding["subject"] == "node").unwrap();
    finding["message"].as_str().unwrap()[..2].to_owned()
}

#[test]
fn a_recent_node_on_path_needs_no_download() {
    let mirror = FileServer::start(None);
    assert_eq!(node_in_use(&machine("27.0.0", &mirror)), "27");
    assert_eq!(mirror.requests(), [""; 0]);
}

#[test]
fn node_is_downloaded_once_in_place_of_an_old_one() {
    let mirror = FileServer::start(None);
    publish(&mirror);
    let yard = machine("24.0.0", &mirror);
    assert_eq!([node_in_use(&yard), node_in_use(&yard)], ["26", "26"]);
    assert_eq!(mirror.requests().len(), 2);
}

#[test]
fn a_download_that_fails_its_checksum_is_never_run() {
    let mirror = FileServer::start(None);
    mirror.put(&publish(&mirror), tarball(&[("node/bin/node", "")]));
    let yard = machine("24.0.0", &mirror);
    yard.run(&["add", "anything"]).fails_with("does not match its published SHA-256").fails_with("install Node 26");
    assert!(!yard.cache.join("programs").exists());
}
