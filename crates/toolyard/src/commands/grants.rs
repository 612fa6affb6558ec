//! `toolyard grant` and `revoke`.

use std::path::PathBuf;

use clap::Args;
use serde_json::json;
use toolyard_registry::grants::{Evidence, GrantChange, SourceGrants, Suggestion};
use toolyard_registry::secrets::check_variable_name;
use toolyard_types::text::shell_word;
use toolyard_types::{ErrorKind, Grants, HostRule, Result, ToolId};

use super::ALL;
use crate::cli::Format;
use crate::output;
use crate::prompt::{ask, can_ask};
use crate::session::Session;

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    given: Given,
    /// For calls through this collection, with its owner's secrets
    #[arg(long, value_name = "C")]
    collection: Option<String>,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
#[group(requires = "source", multiple = true)]
struct Given {
    /// A stored secret, for the hosts given beside it
    #[arg(long, value_name = "NAME")]
    secret: Vec<String>,
    /// A host or *.domain; without a port, 80 and 443; without --secret, it gets no secret
    #[arg(long, value_name = "HOST[:PORT]")]
    host: Vec<String>,
    /// A query parameter that the secret may go in, besides headers
    #[arg(long, value_name = "NAME", requires = "secret")]
    query: Vec<String>,
    /// A field of a JSON or form body that the secret may go in, such as api_key or auth.key
    #[arg(long, value_name = "NAME", requires = "secret")]
    field: Vec<String>,
    /// The tool holds the secret's real value: for request signing and database protocols
    #[arg(long, requires = "secret")]
    raw: bool,
    /// A folder or file, read-only unless it ends in :rw
    #[arg(long, value_name = "PATH[:rw]")]
    dir: Vec<String>,
    /// A setting that is not secret
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// An MCP server may have your client's model write for it
    #[arg(long)]
    sampling: bool,
}

pub async fn grant(
    session: &Session,
    source: Option<&str>,
    Options { given, collection, format }: Options,
) -> Result<()> {
    if given.env.iter().any(|setting| !setting.contains('=')) {
        return Err(ErrorKind::Usage.error("--env takes NAME=VALUE").hint("for a key, use --secret NAME"));
    }
    let (change, source) = (parse_change(given)?, source.map(|source| whole_source(session, source)).transpose()?);
    change.secrets.iter().try_for_each(|name| check_variable_name(name))?;
    let held = async || {
        session.list::<SourceGrants>("/api/grants", json!({"source": source, "collection": collection}), ALL).await
    };
    let Some(source) = source.filter(|_| !change.is_empty()) else { return print(&held().await?, format) };

    // All questions come first, so that a refusal leaves nothing half granted.
    let mut changes = vec![change.clone()];
    for secret in change.secrets.iter().filter(|_| change.hosts.is_empty()) {
        if held().await?.iter().all(|held| held.grants.secrets.get(secret).is_none_or(|grant| grant.hosts.is_empty())) {
            let suggestions = session
                .list(
                    "/api/grants/suggestions",
                    json!({"source": source, "collection": collection, "secret": secret}),
                    ALL,
                )
                .await?;
            let named = shell_word(source)
                + &collection
                    .as_ref()
                    .map(|collection| format!(" --collection {}", shell_word(collection)))
                    .unwrap_or_default();
            changes.push(GrantChange {
                secrets: vec![secret.clone()],
                hosts: choose_hosts(&named, secret, &suggestions, &change)?,
                ..GrantChange::default()
            });
        }
    }
    let mut grants = Grants::default();
    for change in changes {
        grants = session
            .ask("POST /api/grants", json!({"source": source, "collection": collection, "grant": change}))
            .await?;
    }
    if let (None, Ok(stored)) = (&collection, super::secrets::list(session, None).await) {
        for name in change.secrets.iter().filter(|name| stored.iter().all(|secret| secret.name != **name)) {
            output::remark(&format!("note: {name} is not set yet; run: toolyard secret set {name}"));
        }
    }
    print(&[SourceGrants { source: source.into(), grants }], format)
}

pub async fn revoke(session: &Session, source: &str, Options { given, collection, format }: Options) -> Result<()> {
    let request =
        json!({"source": whole_source(session, source)?, "collection": collection, "grant": parse_change(given)?});
    print(
        &[SourceGrants { source: source.into(), grants: session.ask("POST /api/grants/revoke", request).await? }],
        format,
    )
}

/// Grants hold for all of a source's tools, which someone who names one tool should know.
fn whole_source<'a>(session: &Session, typed: &'a str) -> Result<&'a str> {
    match typed.parse::<ToolId>() {
        Ok(id) => Err(ErrorKind::Usage
            .error("grants are for a whole source, not one tool")
            .hint(format!("name {} instead", id.source))),
        Err(_) => session.source(typed),
    }
}

fn parse_change(Given { secret, host, query, field, raw, dir, env, sampling }: Given) -> Result<GrantChange> {
    let folder = |typed: String| {
        let (path, writable) =
            typed.strip_suffix(":rw").map_or((typed.strip_suffix(":ro").unwrap_or(&typed), false), |path| (path, true));
        // A shell leaves the tilde in --dir=~/notes.
        let in_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
        (in_home.unwrap_or_else(|| PathBuf::from(path)), writable)
    };
    let setting = |typed: String| {
        typed.split_once('=').map_or((typed.clone(), String::new()), |(name, value)| (name.into(), value.into()))
    };
    Ok(GrantChange {
        secrets: secret,
        hosts: host.iter().map(|host| host.parse()).collect::<Result<_>>()?,
        query,
        fields: field,
        raw,
        folders: dir.into_iter().map(folder).collect(),
        env: env.into_iter().map(setting).collect(),
        sampling,
    })
}

fn choose_hosts(source: &str, secret: &str, suggestions: &[Suggestion], change: &GrantChange) -> Result<Vec<HostRule>> {
    let describe = |Suggestion { host, evidence }: &Suggestion| match evidence {
        Evidence::WellKnown => format!("{host} (the usual host for this key)"),
        Evidence::Declared => format!("{host} (the package asks for it)"),
        Evidence::InCode => format!("{host} (found in the package's code)"),
    };
    let mut hosts = Vec::new();
    if can_ask() {
        for suggestion in suggestions {
            let by_default = suggestion.evidence == Evidence::WellKnown;
            let answer = ask(&format!(
                "Send {secret} to {}? {} ",
                describe(suggestion),
                if by_default { "[Y/n]" } else { "[y/N]" }
            ))?;
            if matches!(answer.to_lowercase().as_str(), "y" | "yes") || (answer.is_empty() && by_default) {
                hosts.push(suggestion.host.clone());
            }
        }
        if hosts.is_empty() {
            hosts = ask(&format!("Hosts that may get {secret}: "))?
                .split([' ', ','])
                .filter(|host| !host.is_empty())
                .map(str::parse)
                .collect::<Result<_>>()?;
        }
    }
    if !hosts.is_empty() {
        return Ok(hosts);
    }
    let best = suggestions.iter().filter(|suggestion| suggestion.evidence == suggestions[0].evidence);
    // URLs in code are often only links, so just the likeliest goes in the command.
    let best = best.take(if suggestions.first().is_some_and(|first| first.evidence == Evidence::InCode) {
        1
    } else {
        usize::MAX
    });
    let mut options: Vec<String> =
        best.map(|suggestion| format!("--host {}", shell_word(&suggestion.host.to_string()))).collect();
    options.extend(options.is_empty().then(|| "--host HOST".into()));
    options.extend(change.query.iter().map(|name| format!("--query={}", shell_word(name))));
    options.extend(change.fields.iter().map(|name| format!("--field={}", shell_word(name))));
    options.extend(change.raw.then(|| "--raw".into()));
    Err(ErrorKind::Usage
        .error(format!("{secret} needs the hosts that it may be sent to, so nothing was granted"))
        .detail(suggestions.iter().map(describe).collect::<Vec<_>>().join("\n"))
        .hint(format!("toolyard grant {source} --secret {secret} {}", options.join(" "))))
}

fn print(all: &[SourceGrants], format: Format) -> Result<()> {
    if format.json {
        return output::json(&all);
    }
    if all.is_empty() {
        output::remark("Nothing is granted.");
    }
    all.iter().try_for_each(|SourceGrants { source, grants }| {
        output::text(&format!("{source}\n{}", output::indent(&describe(grants), 2)))
    })
}

pub(super) fn describe(grants: &Grants) -> String {
    let row = |kind: &str, what: String| vec![kind.to_owned(), what];
    let secrets = grants.secrets.iter().map(|(name, grant)| {
        let hosts: Vec<String> = grant.hosts.iter().map(ToString::to_string).collect();
        let query = grant.query.iter().map(|name| format!(", query {name}"));
        let places: String = query.chain(grant.fields.iter().map(|name| format!(", field {name}"))).collect();
        let how = if grant.raw { "raw: the tool holds the value".into() } else { format!("in headers{places}") };
        row(
            "secret",
            format!("{name} for {} ({how})", if hosts.is_empty() { "no host".into() } else { hosts.join(", ") }),
        )
    });
    let mut rows: Vec<Vec<String>> = secrets.collect();
    rows.extend(grants.hosts.iter().map(|host| row("host", host.to_string())));
    let mode = |writable: &bool| if *writable { "read and write" } else { "read only" };
    rows.extend(
        grants.folders.iter().map(|(path, writable)| row("dir", format!("{} ({})", path.display(), mode(writable)))),
    );
    rows.extend(grants.env.iter().map(|(name, value)| row("env", format!("{name}={value}"))));
    rows.extend(grants.sampling.then(|| row("sampling", "it may use your client's model".into())));
    rows.push(row(
        "network",
        if grants.confine_network() { "granted hosts only" } else { "the public web, and granted hosts" }.into(),
    ));
    output::table(&rows)
}
