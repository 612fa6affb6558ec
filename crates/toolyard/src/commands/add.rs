//! `toolyard add`.

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use serde_json::json;
use toolyard_mcp::config::{Plan, Planner, Server, Variables};
use toolyard_registry::catalogue::Listing;
use toolyard_registry::grants::{GrantChange, well_known_host};
use toolyard_registry::{Added, Addition, AdditionKind, source_name};
use toolyard_types::text::shell_word;
use toolyard_types::{Context, ErrorKind, HostRule, Result, text};

use super::servers::{Connect, connect};
use crate::cli::Format;
use crate::session::Session;
use crate::{output, prompt};

#[derive(Args)]
#[command(group(clap::ArgGroup::new("kind").args(["mcp", "command", "openapi"]).multiple(true)))]
pub struct Add {
    /// name, name@version, name@range, ./folder or file.tgz
    #[arg(required = true)]
    sources: Vec<String>,
    /// It is an MCP server: an npm package, a URL or, with --command, any program
    #[arg(long)]
    mcp: bool,
    /// It is a command-line program
    #[arg(long)]
    command: bool,
    /// It is an OpenAPI document: a file or a URL
    #[arg(long, conflicts_with_all = ["mcp", "command"])]
    openapi: bool,
    /// What to call it
    #[arg(long, value_name = "N", requires = "kind")]
    name: Option<String>,
    /// What a command is for, so that search finds it
    #[arg(long, value_name = "TEXT", requires = "kind")]
    description: Option<String>,
    /// For each request to a URL, such as 'Authorization: Bearer ${TOKEN}' with the stored secret TOKEN
    #[arg(long, value_name = "NAME: VALUE", requires = "kind")]
    header: Vec<String>,
    /// Where the API is, in place of what its document says
    #[arg(long, value_name = "URL", requires = "openapi")]
    url: Option<String>,
    /// Have this remote executor run them
    #[arg(long, value_name = "URL", conflicts_with = "kind")]
    executor: Option<String>,
    /// The stored secret that is the executor's key
    #[arg(long, value_name = "NAME", requires = "executor")]
    executor_secret: Option<String>,
    #[command(flatten)]
    format: Format,
    /// The server's or the program's own arguments
    #[arg(last = true, requires = "kind")]
    args: Vec<String>,
}

pub async fn add(session: &Session, options: Add) -> Result<()> {
    if options.mcp || options.command || options.openapi {
        return add_launched(session, options).await;
    }
    let (executor, mut listings) =
        (options.executor.map(|url| json!({"url": url, "secret": options.executor_secret})), Vec::new());
    for source in options.sources.iter().map(|source| session.source(source)).collect::<Result<Vec<_>>>()? {
        let listing = session.ask("POST /api/sources", json!({"source": source, "executor": executor})).await?;
        announce(&listing, listing.holds_grants, options.format)?;
        listings.push(listing);
    }
    if options.format.json { output::json(&super::catalogue::rows(&listings)) } else { Ok(()) }
}

fn announce(listing: &Listing, keeps_grants: bool, format: Format) -> Result<()> {
    let name = &listing.package.name;
    output::remark(&format!("Added {name}@{}", listing.package.version));
    if keeps_grants {
        output::remark(&format!("It keeps its grants, and gains none. See them with: toolyard grant {name}"));
    }
    listing.warnings.iter().for_each(|warning| output::remark(&format!("warning: {warning}")));
    listing.tools.iter().filter(|_| !format.json).try_for_each(|entry| output::text(&entry.id))
}

async fn add_launched(
    session: &Session,
    Add { sources, mcp, command, openapi, name, description, header, url, format, args, .. }: Add,
) -> Result<()> {
    let [target] = &sources[..] else {
        return Err(ErrorKind::Usage.error("add one of these at a time").hint("its own arguments go after --"));
    };
    let headers = header
        .iter()
        .map(|header| header.split_once(':').map(|(name, value)| (name.trim().into(), value.trim().into())));
    let headers: BTreeMap<_, _> =
        headers.collect::<Option<_>>().ok_or_else(|| ErrorKind::Usage.error("--header takes 'NAME: VALUE'"))?;
    let (is_url, base) = (
        HostRule::of_url(target).is_some() || target.contains("://"),
        std::env::current_dir().cannot("find the working folder")?,
    );
    if (!headers.is_empty() && !is_url && !openapi) || (!args.is_empty() && (is_url || openapi)) {
        return Err(
            ErrorKind::Usage.error("--header is for a URL or an API, and arguments are for a package or a program")
        );
    }
    let words = (!command).then(|| "npx".to_owned()).into_iter().chain([target.clone()]).chain(args).collect();
    let server = match (openapi, is_url) {
        (true, _) => Server { url: Some(url.unwrap_or_default()), headers, ..Server::default() },
        (false, true) => Server { url: Some(target.clone()), headers, ..Server::default() },
        (false, false) => Server { words, ..Server::default() },
    };
    let label = name.clone().unwrap_or_else(|| {
        source_name(
            HostRule::of_url(target)
                .map_or(target.clone(), |rule| rule.to_string())
                .rsplit('/')
                .next()
                .unwrap_or_default(),
        )
    });
    let mut plan = plan(session, &label, &Server { is_plain_program: command && !mcp, ..server }, &base, None).await?;
    for (name, _) in plan.secrets.iter().filter(|(_, found)| found.value.is_some()) {
        output::remark(&format!("note: what looked like a key is now the stored secret {name}"));
    }
    // Only `import` grants what arguments name.
    let (folders, _) = (std::mem::take(&mut plan.folders), std::mem::take(&mut plan.hosts));
    let mut addition = Addition { name, description, base: Some(base), ..store_keys(session, plan).await? };
    if openapi {
        (addition.kind, addition.url) = (AdditionKind::OpenApi, addition.url.filter(|url| !url.is_empty()));
        (addition.document, addition.document_url) =
            if is_url { (None, Some(target.clone())) } else { (Some(read_text(Path::new(target))?), None) };
    } else if !mcp {
        addition.kind = AdditionKind::Command;
    }
    let Added { listing, failure } = session.ask("POST /api/servers", addition).await?;
    announce(&listing, false, format)?;
    let name = listing.package.name.clone();
    let folders: String = folders
        .iter()
        .map(|(path, writable)| {
            format!(" --dir {}{}", shell_word(&path.to_string_lossy()), if *writable { ":rw" } else { "" })
        })
        .collect();
    let grant = (!folders.is_empty() && !listing.holds_grants)
        .then(|| format!("toolyard grant {}{folders}", shell_word(&name)));
    match failure {
        Some(error)
            if error.hint.as_ref().is_some_and(|hint| hint.starts_with("toolyard connect")) && prompt::can_ask() =>
        {
            return connect(session, Connect { source: name, ..Connect::default() }).await;
        }
        Some(error) if error.kind == ErrorKind::NeedsConfig || grant.is_some() => {
            output::remark(&format!("note: it has no tools until it starts: {}", error.message));
            grant.or(error.hint).iter().for_each(|hint| output::remark(&format!("hint: {hint}")));
        }
        Some(error) if error.hint.is_none() => {
            return Err(
                error.hint(format!("it is kept; if it lacks a key or a folder: toolyard grant {}", shell_word(&name)))
            );
        }
        Some(error) => return Err(error),
        None => {
            grant.iter().for_each(|grant| output::remark(&format!("note: it sees no folder until you run: {grant}")))
        }
    }
    if format.json { output::json(&super::catalogue::rows(&[listing])) } else { Ok(()) }
}

fn read_text(file: &Path) -> Result<String> {
    let bytes = toolyard_files::read(file, toolyard_registry::MAX_DOCUMENT_BYTES)?;
    text::decode(&bytes)
        .map(Into::into)
        .ok_or_else(|| ErrorKind::Usage.error(format!("{} is not UTF-8", file.display())).hint("save it as UTF-8"))
}

/// A key never takes the name of a stored secret that is not this source's alone.
pub(super) async fn plan(
    session: &Session,
    source: &str,
    server: &Server,
    project: &Path,
    variable: Option<Variables<'_>>,
) -> Result<Plan> {
    let stored = super::secrets::list(session, None).await.unwrap_or_default();
    let is_taken = |name: &str| stored.iter().any(|secret| secret.name == name && secret.granted_to != [source]);
    let (planner, mut server) = (Planner { source, project, variable, is_taken: &is_taken }, server.clone());
    if let Some(file) = server.env_file.take().map(|file| planner.locate(&file)) {
        for (name, value) in super::secrets::read_dotenv(&file)?.values {
            server.env.entry(name).or_insert(value.expose().into());
        }
    }
    let mut plan = planner.plan(&server)?;
    for found in plan.secrets.values_mut().filter(|found| !found.grant.raw && plan.server.url.is_none()) {
        found.grant.hosts.extend(well_known_host(&found.variable));
    }
    Ok(plan)
}

/// Stores a plan's keys, and returns the rest of it.
pub(super) async fn store_keys(
    session: &Session,
    Plan { server, secrets, settings, folders, hosts, .. }: Plan,
) -> Result<Addition> {
    let values: BTreeMap<_, _> =
        secrets.iter().filter_map(|(name, found)| Some((name.clone(), found.value.clone()?))).collect();
    if !values.is_empty() {
        super::secrets::store(session, None, &values).await?;
    }
    let for_secrets = secrets.into_iter().map(|(name, found)| GrantChange {
        secrets: vec![name],
        hosts: found.grant.hosts.into_iter().collect(),
        query: found.grant.query.into_iter().collect(),
        raw: found.grant.raw,
        ..GrantChange::default()
    });
    let rest = GrantChange { hosts: hosts.into_iter().collect(), folders, env: settings, ..GrantChange::default() };
    let grants = for_secrets.chain([rest]).filter(|change| !change.is_empty()).collect();
    let Server { words: command, url, env, headers, folder, .. } = server;
    Ok(Addition { command, url, env, headers, folder: folder.map(Into::into), grants, ..Addition::default() })
}
