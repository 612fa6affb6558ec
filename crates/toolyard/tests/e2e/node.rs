//! Finding or getting Node, with a loopback mock of its download site.

use std::os::unix::fs::symlink;

use toolyard_types::ContentHash;

use crate::file_server::{FileServer, tarball};
use crate::yard::{TestYard, node};

/// A machine whose `PATH` has this Node, or none.
fn machine(major: Option<u32>, mirror: &FileServer) -> TestYard {
    let yard = TestYard::new().with_empty_cache().with(&format!("node.mirror = '{}'", mirror.url));
    let bin = yard.path("bin");
    std::fs::create_dir(&bin).unwrap();
    major.inspect(|major| symlink(node(*major), bin.join("node")).unwrap());
    yard.env("PATH", bin.to_str().unwrap())
}

/// Publishes a build whose `node` runs the real Node 24, and returns the archive's path.
fn publish(mirror: &FileServer) -> String {
    let system = if cfg!(target_os = "macos") { "darwin" } else { "linux" };
    let name = format!("node-v24.16.0-{system}-{}", if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" });
    let archive = tarball(&[(&format!("{name}/bin/node"), &format!("#!/bin/sh\nexec '{}' \"$@\"\n", node(24)))]);
    let checksums = format!("{}  {name}.tar.xz\n{}  {name}.tar.gz\n", ContentHash::of(""), ContentHash::of(&archive));
    mirror.put("/v24.16.0/SHASUMS256.txt", checksums);
    let path = format!("/v24.16.0/{name}.tar.gz");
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
    assert_eq!(node_in_use(&machine(Some(24), &mirror)), "24");
    assert_eq!(mirror.requests(), [""; 0]);
}

#[test]
fn node_24_is_downloaded_once_in_place_of_node_20() {
    let mirror = FileServer::start(None);
    publish(&mirror);
    let yard = machine(Some(20), &mirror);
    assert_eq!([node_in_use(&yard), node_in_use(&yard)], ["24", "24"]);
    assert_eq!(mirror.requests().len(), 2);
}

#[test]
fn node_20_serves_when_the_download_cannot_be_had() {
    assert_eq!(node_in_use(&machine(Some(20), &FileServer::start(None))), "20");
}

#[test]
fn a_download_that_fails_its_checksum_is_never_run() {
    let mirror = FileServer::start(None);
    mirror.put(&publish(&mirror), tarball(&[("node/bin/node", "")]));
    let yard = machine(None, &mirror);
    yard.run(&["add", "anything"]).fails_with("does not match its published SHA-256").fails_with("install Node 22");
    assert!(!yard.cache.join("programs").exists());
}
