//! `toolyard grant` and `revoke`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use serde::Serialize;
use toolyard_registry::{Evidence, GrantChange, Suggestion, check_variable_name};
use toolyard_types::text::shell_word;
use toolyard_types::{Context, ErrorKind, Grants, HostRule, Result, SourceRef, ToolId};

use super::Session;
use crate::cli::{Format, GrantOptions};
use crate::output;

pub async fn grant(session: &Session<'_>, source: Option<&str>, options: GrantOptions, format: Format) -> Result<()> {
    let Session { registry, caller, progress } = session;
    if options.env.iter().any(|setting| !setting.contains('=')) {
        return Err(ErrorKind::Usage.error("--env takes NAME=VALUE").hint("for a key, use --secret NAME"));
    }
    let change = parse_change(options)?;
    let Some(source) = source else { return print(&registry.all_grants(caller).await?, format) };
    let source = parse_source(source)?;
    change.secrets.iter().try_for_each(|name| check_variable_name(name))?;
    let mut grants = registry.grants(caller, &source, *progress).await?;

    // All questions come first, so that a refusal leaves nothing half granted.
    let mut changes = Vec::new();
    for secret in change.secrets.iter().filter(|_| change.hosts.is_empty()) {
        if grants.secrets.get(secret).is_none_or(|grant| grant.hosts.is_empty()) {
            let suggestions = registry.suggest_hosts(caller, &source, secret, *progress).await?;
            progress.clear();
            let hosts = choose_hosts(&source, secret, &suggestions, &change)?;
            changes.push(GrantChange { secrets: vec![secret.clone()], hosts, ..GrantChange::default() });
        }
    }
    let stored = registry.secrets(caller).await?;
    for change in [change.clone()].into_iter().chain(changes).filter(|change| !change.is_empty()) {
        grants = registry.grant(caller, &source, change, *progress).await?;
    }
    progress.clear();
    for name in change.secrets.iter().filter(|name| stored.iter().all(|secret| secret.name != **name)) {
        output::remark(&format!("note: {name} is not set yet; run: toolyard secret set {name}"));
    }
    print(&[(source.to_string(), grants)], format)
}

pub async fn revoke(session: &Session<'_>, source: &str, options: GrantOptions, format: Format) -> Result<()> {
    let source = parse_source(source)?;
    let left = session.registry.revoke(&session.caller, &source, parse_change(options)?).await?;
    print(&[(source.to_string(), left)], format)
}

/// Grants hold for all of a source's tools, which someone who names one tool should know.
fn parse_source(typed: &str) -> Result<SourceRef> {
    match typed.parse::<ToolId>() {
        Ok(id) => Err(ErrorKind::Usage
            .error("grants are for a whole source, not one tool")
            .hint(format!("name {} instead", id.source))),
        Err(_) => typed.parse(),
    }
}

fn parse_change(GrantOptions { secret, host, query, field, raw, dir, env }: GrantOptions) -> Result<GrantChange> {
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
    })
}

fn choose_hosts(
    source: &SourceRef,
    secret: &str,
    suggestions: &[Suggestion],
    change: &GrantChange,
) -> Result<Vec<HostRule>> {
    let describe = |Suggestion { host, evidence }: &Suggestion| match evidence {
        Evidence::WellKnown => format!("{host} (the usual host for this key)"),
        Evidence::Declared => format!("{host} (the package asks for it)"),
        Evidence::InCode => format!("{host} (found in the package's code)"),
    };
    let mut hosts = Vec::new();
    if std::io::stdin().is_terminal() && std::io::stderr().is_terminal() {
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
        .hint(format!("toolyard grant {} --secret {secret} {}", shell_word(&source.to_string()), options.join(" "))))
}

fn ask(question: &str) -> Result<String> {
    let mut answer = String::new();
    match write!(std::io::stderr(), "{question}")
        .and_then(|()| std::io::stdin().read_line(&mut answer))
        .cannot("ask")?
    {
        0 => Err(ErrorKind::Usage.error("no answer was given, so nothing was granted")),
        _ => Ok(answer.trim().to_owned()),
    }
}

#[derive(Serialize)]
struct Row<'a> {
    source: &'a str,
    #[serde(flatten)]
    grants: &'a Grants,
}

fn print(all: &[(String, Grants)], format: Format) -> Result<()> {
    if format.json {
        return output::json(&all.iter().map(|(source, grants)| Row { source, grants }).collect::<Vec<_>>());
    }
    if all.is_empty() {
        output::remark("Nothing is granted.");
    }
    all.iter()
        .try_for_each(|(source, grants)| output::text(&format!("{source}\n{}", output::indent(&describe(grants), 2))))
}

fn describe(grants: &Grants) -> String {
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
    rows.push(row(
        "network",
        if grants.confine_network() { "granted hosts only" } else { "the public web, and granted hosts" }.into(),
    ));
    output::table(&rows)
}
