//! Starts `fixtures/network-mock.mjs`, with a certificate from an authority of its own.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::Value;
use tempfile::TempDir;

const CERTIFIED: [&str; 6] = ["a.test", "b.test", "far.test", "api.exa.ai", "api.tavily.com", "localhost"];

pub struct NetworkMock {
    pub folder: TempDir,
    ports: Value,
    process: Child,
}

impl NetworkMock {
    pub fn start(node: impl AsRef<Path>) -> Self {
        let folder = TempDir::new().unwrap();
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Mock authority");
        let (authority, key) = (
            CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap(),
            KeyPair::generate().unwrap(),
        );
        let certificate =
            CertificateParams::new(CERTIFIED.map(String::from)).unwrap().signed_by(&key, &authority).unwrap();
        for (name, contents) in
            [("ca.pem", authority.pem()), ("cert.pem", certificate.pem()), ("key.pem", key.serialize_pem())]
        {
            fs::write(folder.path().join(name), contents).unwrap();
        }
        let mut command = Command::new(node.as_ref());
        command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/network-mock.mjs")).arg(folder.path());
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let ports = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { folder, ports: serde_json::from_str(&ports).unwrap(), process }
    }

    /// Of the server `http`, `https` or `raw`.
    pub fn port(&self, server: &str) -> u64 {
        self.ports[server].as_u64().unwrap()
    }

    /// Settings that trust the mock, and send these hosts to it. Its certificate lacks the last one.
    pub fn settings(&self) -> String {
        let hosts = ["a.test", "b.test", "api.exa.ai", "api.tavily.com", "impostor.test"].map(|host| {
            format!(
                "'{host}:80' = '127.0.0.1:{}'\n'{host}:443' = '127.0.0.1:{}'\n",
                self.port("http"),
                self.port("https")
            )
        });
        format!("[network]\nca_files = [{:?}]\n[network.hosts]\n{}", self.folder.path().join("ca.pem"), hosts.concat())
    }

    /// The requests that have come since this was last called.
    pub fn take_requests(&self) -> Vec<Value> {
        let file = self.folder.path().join("requests.jsonl");
        let requests = fs::read_to_string(&file).unwrap_or_default();
        fs::write(file, "").unwrap();
        requests.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Drop for NetworkMock {
    fn drop(&mut self) {
        // Waiting closes its input, at which it ends.
        let _ = self.process.wait();
    }
}
