//! The bot's built-in tools, against the mocks in `fixtures/services`.

mod comics;
#[cfg(feature = "devlog")]
mod devlog;
#[cfg(feature = "check")]
mod github;
mod local;
mod posting;
mod reading;
mod sql;

use std::fs;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use serde_json::{Value, json};

use crate::mcp_client::listening;
use crate::server::{Answer, Running, http};
use crate::yard::{Output, TestYard};

const HOSTS: [&str; 6] =
    ["api.github.com", "api.openai.com", "api.val.town", "api.x.com", "hacker-news.firebaseio.com", "site.test"];

struct Services {
    url: String,
    _process: Running,
}

impl Services {
    /// With a yard that finds each host at the mock.
    fn start() -> (Self, TestYard) {
        let (yard, mut authority, key) = (TestYard::new(), CertificateParams::default(), KeyPair::generate().unwrap());
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "Mock authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let certificate = CertificateParams::new(HOSTS.map(String::from)).unwrap().signed_by(&key, &authority).unwrap();
        fs::write(yard.path("cert.pem"), certificate.pem()).unwrap();
        fs::write(yard.path("key.pem"), key.serialize_pem()).unwrap();
        let (_process, url) = listening("services/server.mjs", &[yard.path("").to_str().unwrap()]);
        let services = Self { url, _process };
        let (port, trusted) = (services.tell("port", json!({})), yard.write("ca.pem", authority.pem()));
        let hosts = HOSTS.map(|host| format!("'{host}:443' = '127.0.0.1:{port}'\n")).concat();
        (services, yard.with(&format!("[network]\nca_files = [{trusted:?}]\n[network.hosts]\n{hosts}")))
    }

    fn tell(&self, path: &str, body: Value) -> Value {
        Answer::from(http().post(format!("{}/{path}", self.url)).body(body.to_string())).ok()
    }

    fn fail(&self, faults: Value) {
        self.tell("faults", faults);
    }

    /// This and the next take the requests since either was last called.
    fn bodies(&self) -> Vec<Value> {
        let requests = self.tell("requests", json!({}));
        requests.as_array().unwrap().iter().map(|it| it["body"].clone()).filter(|body| !body.is_null()).collect()
    }

    fn lines(&self) -> Vec<String> {
        crate::server::column(&self.tell("requests", json!({})), "line").into_iter().map(String::from).collect()
    }
}

impl TestYard {
    /// With the value that the mocks take.
    fn grant_key(&self, source: &str, secret: &str, host: &str) {
        self.set_secret(secret, &secret.to_lowercase());
        self.shell(&format!("grant {source} --secret {secret} --host {host}")).ok();
    }

    /// For a tool that must ask first.
    #[track_caller]
    fn call_approved(&self, tool: &str, input: Value) -> Output {
        self.shell(self.call(tool, input.clone()).fails_with("asks before this tool runs").advice()).ok();
        self.call(tool, input)
    }
}
