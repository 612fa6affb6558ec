//! The user's npm configuration, cut down to how registries are reached.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};

use toolyard_types::{Context, Result, Secret, text};

/// Nothing here can run a program or move files.
const KEPT: &[&str] = &[
    "_auth",
    "_authToken",
    "ca",
    "ca[]",
    "cafile",
    "cert",
    "https-proxy",
    "key",
    "local-address",
    "noproxy",
    "proxy",
    "registry",
    "strict-ssl",
];
const KEPT_FOR_A_REGISTRY: &[&str] = &["_auth", "_authToken", "_password", "cafile", "certfile", "keyfile", "username"];
const PROXY_VARIABLES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy"];
const CERTIFICATE_VARIABLES: &[&str] = &["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE"];

#[derive(Default)]
pub(super) struct Npmrc {
    entries: Vec<(String, String)>,
    pub env: BTreeMap<String, String>,
}

impl Npmrc {
    /// Reads npm's global file, the user's file and `npm_config_*`, each overriding those before.
    pub fn load() -> Self {
        let variables: BTreeMap<String, String> = env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        let from_env = settings_in(&variables);
        let setting = |entries: &[(String, String)], key: &str| {
            entries.iter().rfind(|entry| entry.0 == key).map(|entry| path(&entry.1))
        };
        let read = |file: Option<PathBuf>| {
            let bytes = file.and_then(|file| std::fs::read(file).ok()).unwrap_or_default();
            parse(&text::decode(&bytes).unwrap_or_default(), &variables)
        };
        let user = read(setting(&from_env, "userconfig").or_else(|| Some(path("~/.npmrc"))));
        let configured = |key| setting(&from_env, key).or_else(|| setting(&user, key));
        let prefix = configured("prefix")
            .or_else(|| Some(which::which("node").ok()?.canonicalize().ok()?.ancestors().nth(2)?.into()));
        let global = configured("globalconfig").or(prefix.map(|prefix| prefix.join("etc/npmrc")));
        // Debian's npm keeps its global file in /etc.
        let layers = [read(Some("/etc/npmrc".into())), read(global), user, from_env];

        let mut npmrc = Self::default();
        layers.into_iter().for_each(|layer| npmrc.overlay(layer));
        let is_passed_on =
            |name: &String| PROXY_VARIABLES.iter().chain(CERTIFICATE_VARIABLES).any(|known| known == name);
        npmrc.env = variables.into_iter().filter(|(name, _)| is_passed_on(name)).collect();
        npmrc
    }

    fn overlay(&mut self, mut layer: Vec<(String, String)>) {
        layer.retain(|(key, _)| is_kept(key));
        for (_, value) in layer.iter_mut().filter(|(key, _)| key.ends_with("file")) {
            *value = path(value).display().to_string();
        }
        self.entries.retain(|(key, _)| !layer.iter().any(|(newer, _)| newer == key));
        self.entries.extend(layer);
    }

    pub fn to_file(&self) -> String {
        self.entries.iter().map(|(key, value)| format!("{key}={value}\n")).collect()
    }

    /// The certificate and key files that it names.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let from_settings = self.entries.iter().filter(|(key, _)| key.ends_with("file")).map(|(_, value)| value);
        let from_env = CERTIFICATE_VARIABLES.iter().filter_map(|name| self.env.get(*name));
        from_settings.chain(from_env).map(Path::new).filter(|file| file.is_absolute() && file.is_file())
    }
}

/// An npm registry, as the user's npm configuration has it.
pub struct NpmRegistry {
    /// Ends in a slash.
    pub url: String,
    pub authorization: Option<Secret>,
    pub proxy: Option<String>,
    pub ca_files: Vec<PathBuf>,
}

impl NpmRegistry {
    /// The one for a package's scope or, for an empty name, the main one.
    pub async fn of(package: &str) -> Result<Self> {
        let npmrc = Npmrc::load();
        let get = |key: &str| {
            npmrc.entries.iter().rfind(|entry| entry.0 == key).map(|entry| entry.1.trim_matches(['"', '\'']).to_owned())
        };
        let configured = package
            .split_once('/')
            .and_then(|(scope, _)| get(&format!("{scope}:registry")))
            .or_else(|| get("registry"));
        let url = match configured {
            Some(url) => url,
            None => npm_default().await?.clone(),
        };
        let url = format!("{}/", url.trim_end_matches('/'));
        let address = &url[url.find("//").unwrap_or(0)..];
        // Credentials hold for every path below the one that they name.
        let credential =
            |name: &str| address.rmatch_indices('/').find_map(|(end, _)| get(&format!("{}:{name}", &address[..=end])));
        let authorization = credential("_authToken")
            .map(|token| format!("Bearer {token}"))
            .or_else(|| Some(format!("Basic {}", credential("_auth")?)));
        let ca_files =
            get("cafile").into_iter().chain(npmrc.env.get("NODE_EXTRA_CA_CERTS").cloned()).map(PathBuf::from).collect();
        Ok(Self {
            authorization: authorization.map(Secret::new),
            proxy: get("https-proxy").or_else(|| get("proxy")),
            ca_files,
            url,
        })
    }
}

async fn npm_default() -> Result<&'static String> {
    static DEFAULT: tokio::sync::OnceCell<String> = tokio::sync::OnceCell::const_new();
    let ask = async || {
        let output =
            tokio::process::Command::new("npm").args(["config", "get", "registry"]).current_dir("/").output().await;
        Ok(String::from_utf8_lossy(&output.cannot("ask npm for its registry")?.stdout).trim().to_owned())
    };
    DEFAULT.get_or_try_init(ask).await
}

fn is_kept(key: &str) -> bool {
    match key.rsplit_once(':') {
        Some((registry, name)) if registry.starts_with("//") => KEPT_FOR_A_REGISTRY.contains(&name),
        Some((scope, name)) => scope.starts_with('@') && name == "registry",
        None => KEPT.contains(&key),
    }
}

fn settings_in(variables: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let setting = |(name, value): (&String, &String)| {
        let (_, key) = name.split_at_checked(11).filter(|(prefix, _)| prefix.eq_ignore_ascii_case("npm_config_"))?;
        let key = if key.starts_with(['/', '_']) { key.to_owned() } else { key.to_ascii_lowercase().replace('_', "-") };
        (!value.is_empty()).then(|| (key, value.replace('\n', "\\n")))
    };
    variables.iter().filter_map(setting).collect()
}

/// Values keep their quotes and escapes, for the package manager to read as it would the original.
fn parse(file: &str, variables: &BTreeMap<String, String>) -> Vec<(String, String)> {
    let lines = file
        .lines()
        .map(str::trim)
        .take_while(|line| !line.starts_with('['))
        .filter(|line| !line.starts_with(['#', ';']));
    let entries = lines.filter_map(|line| line.split_once('='));
    entries.map(|(key, value)| (expand(key.trim(), variables), expand(value.trim(), variables))).collect()
}

/// Replaces `${NAME}`, since the package manager gets none of the user's environment.
fn expand(text: &str, variables: &BTreeMap<String, String>) -> String {
    let mut pieces = text.split("${");
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_once('}').unwrap_or(("", piece));
        expanded += variables.get(name.trim_end_matches('?')).map_or("", |value| value.trim());
        expanded += rest;
    }
    expanded
}

fn path(value: &str) -> PathBuf {
    let value = value.trim_matches(['"', '\'']);
    match (value.strip_prefix("~/"), env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => std::path::absolute(value).unwrap_or_default(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_layers_win_and_only_network_settings_pass() {
        let variables = [("TOKEN", "abc=="), ("NPM_CONFIG_STRICT_SSL", "false")]
            .map(|(name, value)| (name.into(), value.into()))
            .into();
        let mut npmrc = Npmrc::default();
        npmrc.overlay(parse("registry=https://old.example/\nstrict-ssl=true\n", &variables));
        let user = "; note\r\nregistry = https://new.example/\r\n//new.example:8443/:_authToken=${TOKEN}\r\n\
                    @team:registry=https://team.example/\r\nignore-scripts=false\r\n//new.example/:tokenHelper=/bin/sh\r\n";
        npmrc.overlay(parse(user, &variables));
        npmrc.overlay(settings_in(&variables));
        assert_eq!(
            npmrc.to_file(),
            "registry=https://new.example/\n//new.example:8443/:_authToken=abc==\n@team:registry=https://team.example/\nstrict-ssl=false\n"
        );
    }
}
