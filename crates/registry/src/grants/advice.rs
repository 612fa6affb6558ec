//! Says what a call lacked, and the exact command that gives it.

use toolyard_types::text::shell_word;
use toolyard_types::{Access, Endpoint, Error, ErrorKind, Launch, Place, Refusal, Remote, Snag, Tool};

use super::suggest::well_known_host;
use crate::resolve::Resolved;

/// Settings that a tool needs and that are plainly not secret.
const PLAIN_ENDINGS: &[&str] =
    &["_BASE_URL", "_DIR", "_DOMAIN", "_ENDPOINT", "_HOST", "_MODEL", "_PATH", "_PORT", "_REGION"];

/// A cause, and the command that removes it, if there is one.
pub(crate) fn advise(snag: &Snag, source: &str) -> (String, Option<String>) {
    let grant = |options: String| Some(format!("toolyard grant {source} {options}"));
    let host = |endpoint: &Endpoint| format!("--host {}", shell_word(&endpoint.to_string()));
    match snag {
        Snag::Unreachable { endpoint, cause } if cause.contains("certificate") => (
            format!(
                "{endpoint} was not trusted: {cause}; a private authority goes in `ca_files` under [network] in toolyard.toml"
            ),
            None,
        ),
        Snag::Unreachable { endpoint, cause } => (format!("{endpoint} could not be reached: {cause}"), None),
        Snag::Refused { endpoint, why } => match why {
            Refusal::NotGranted => {
                (format!("a connection to {endpoint} was refused, as that host is not granted"), grant(host(endpoint)))
            }
            Refusal::NotPublic(address) => {
                let address = Endpoint { host: (*address).into(), port: endpoint.port };
                (
                    format!("a connection to {endpoint} was refused, as it leads to {address}, which is not public"),
                    grant(host(&address)),
                )
            }
            Refusal::OtherName(other) => {
                (format!("a connection to {endpoint} was refused, as it then asked for {other}"), None)
            }
            Refusal::NotHttp { secret: Some(secret) } => (
                format!(
                    "a connection to {endpoint} was refused: it is not HTTP, so {secret} cannot be swapped into it"
                ),
                grant(format!("--secret {secret} {} --raw", host(endpoint))),
            ),
            Refusal::NotHttp { secret: None } => (
                format!("a connection to {endpoint} was refused: it is not HTTP, so its port must be granted"),
                grant(format!("--host {}", shell_word(&format!("{}:{}", endpoint.host, endpoint.port)))),
            ),
        },
        Snag::Unswapped { endpoint, secret, place } => {
            let (why, option) = match place {
                Place::OtherHost => ("that host is not granted for it".into(), Some(String::new())),
                Place::PlainHttp => ("the request did not use HTTPS".into(), None),
                Place::Query(name) => (
                    format!("the grant does not name the query parameter {name}"),
                    Some(format!(" --query={}", shell_word(name))),
                ),
                Place::Field(name) => (
                    format!("the grant does not name the body field {name}"),
                    Some(format!(" --field={}", shell_word(name))),
                ),
                Place::Elsewhere => {
                    ("it was not in a header, a query parameter or a body field".into(), Some(" --raw".into()))
                }
            };
            let command = option.and_then(|option| grant(format!("--secret {secret} {}{option}", host(endpoint))));
            (format!("{endpoint} got a placeholder for {secret}, as {why}"), command)
        }
    }
}

/// Why the tool cannot run yet, if it lacks a variable that it needs or a secret that it was granted.
pub(crate) fn missing_variables(source: &Resolved, access: &Access, tool: &Tool) -> Option<Error> {
    // A secret that the package says it can do without, or that only its other tools use, may be unset.
    let is_described = |name: &str| source.tools.iter().flat_map(|tool| &tool.env).any(|need| need.name == name);
    let granted = access.grants.secrets.keys().map(String::as_str).filter(|name| !is_described(name));
    let (launch, mut missing) = (source.version.launch.as_ref(), Vec::new());
    for name in tool.required_env().chain(granted).chain(launch.iter().flat_map(|launch| launch.variables())) {
        missing.extend((!access.provides(name) && !missing.contains(&name)).then_some(name));
    }
    if missing.is_empty() {
        return None;
    }
    let (reference, mut commands) = (source.grantee(), Vec::new());
    let team = source.loan.as_ref().map(|loan| format!(" --team {}", loan.team)).unwrap_or_default();
    for name in &missing {
        let (is_granted, is_stored) =
            (access.grants.secrets.contains_key(*name), source.stored_secrets.contains(*name));
        if !is_granted && !is_stored && PLAIN_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
            commands.push(format!("toolyard grant {reference} --env {name}=VALUE"));
            continue;
        }
        commands.extend((!is_stored).then(|| format!("toolyard secret set {name}{team}")));
        let remote = launch.and_then(Launch::remote);
        let host = remote.and_then(Remote::host).or_else(|| well_known_host(name));
        let mut host = host.map(|host| format!(" --host {}", shell_word(&host.to_string()))).unwrap_or_default();
        host.extend(
            remote
                .and_then(|remote| remote.query_keys.get(*name))
                .map(|query| format!(" --query={}", shell_word(query))),
        );
        commands.extend((!is_granted).then(|| format!("toolyard grant {reference} --secret {name}{host}")));
    }
    Some(
        ErrorKind::NeedsConfig
            .error(format!("{} needs {}", tool.name, missing.join(" and ")))
            .hint(commands.join(" && ")),
    )
}
