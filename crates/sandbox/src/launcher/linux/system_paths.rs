//! The parts of the system that programs need, and that hold nothing of the user's.

use std::path::Path;

use crate::{Network, Shown};

const PROGRAMS: &[&str] = &[
    "/bin",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ssl/certs",
    "/lib",
    "/lib64",
    "/usr/bin",
    "/usr/lib",
    "/usr/lib64",
    "/usr/share/ca-certificates",
    "/usr/share/icu",
    "/usr/share/nodejs",
    "/usr/share/zoneinfo",
];

const HOST_NETWORK: &[&str] = &[
    "/etc/ca-certificates",
    "/etc/hosts",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/etc/resolv.conf",
    "/etc/ssl/cert.pem",
    "/usr/local/share/ca-certificates",
];

pub(super) const DEVICES: &[&str] = &["/dev/full", "/dev/null", "/dev/random", "/dev/urandom", "/dev/zero"];

pub(super) fn present(network: Network) -> impl Iterator<Item = Shown> {
    let for_network = if network == Network::Host { HOST_NETWORK } else { &[] };
    PROGRAMS.iter().chain(for_network).filter(|path| Path::new(path).exists()).map(Shown::public)
}
