//! Adds a source that is not a package of tools: an MCP server, a command or an OpenAPI document.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_mcp::config::Runner;
use toolyard_npm::{Request, check_name};
use toolyard_store::{Acceptance, GrantHolder, NewTool, NewVersion, SourceIdentity, SourceKind, Verdict};
use toolyard_types::{
    About, ContentHash, Declared, Error, ErrorKind, Health, HostRule, Invocation, Launch, NpmServer, Program, Progress,
    Remote, Result, Scope, SourceRef, Tool, text,
};

use super::Entered;
use super::entry::files_of;
use crate::catalogue::Listing;
use crate::grants::{GrantChange, check_settable};
use crate::{Caller, Registry};

pub(crate) const NPM_SERVER_ORIGIN: &str = "npm:";

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum AdditionKind {
    #[default]
    Mcp,
    Command,
    OpenApi,
}

/// In `command`, `url`, `env` and `headers`, `${NAME}` stands for a granted secret or setting.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Addition {
    pub kind: AdditionKind,
    pub name: Option<String>,
    pub description: Option<String>,
    /// A program and its arguments, such as `npx`, a package and that package's arguments.
    pub command: Vec<String>,
    pub env: BTreeMap<String, String>,
    /// The working folder.
    pub folder: Option<PathBuf>,
    /// Where relative paths in `command` start.
    pub base: Option<PathBuf>,
    /// Of a remote MCP server, or of an API in place of the one that its document gives.
    pub url: Option<String>,
    pub headers: BTreeMap<String, String>,
    /// An OpenAPI document's text.
    pub document: Option<String>,
    /// Or where to fetch it.
    pub document_url: Option<String>,
    /// Given before it first starts.
    pub grants: Vec<GrantChange>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Added {
    pub listing: Listing,
    /// Why a server did not start. It is kept, since a grant or a key may be all that it lacks.
    pub failure: Option<Error>,
}

pub(crate) struct Draft {
    pub name: String,
    pub origin: String,
    pub label: Option<String>,
    pub about: About,
    pub launch: Launch,
    pub files: BTreeMap<String, Vec<u8>>,
    pub tools: Vec<(Tool, Declared)>,
    pub warnings: Vec<String>,
}

impl Draft {
    pub fn new(name: &str, origin: String, launch: Launch) -> Self {
        let (label, about, files, tools, warnings) = Default::default();
        Self { name: source_name(name), origin, label, about, launch, files, tools, warnings }
    }
}

/// Any text, as a name that a source can have.
pub fn source_name(text: &str) -> String {
    if check_name(text).is_ok() && matches!(text.parse(), Ok(SourceRef::Named { .. })) {
        return text.into();
    }
    let words: Vec<&str> = text
        .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
        .map(|word| word.trim_matches('_'))
        .filter(|word| !word.is_empty())
        .collect();
    let name = words.join("-").to_lowercase();
    if name.is_empty() {
        format!("source-{}", &ContentHash::of(text).short()[..6])
    } else {
        name[..name.len().min(100)].into()
    }
}

pub(super) fn remote(caller: &Caller, url: &str, headers: BTreeMap<String, String>) -> Result<Remote> {
    let remote = Remote {
        url: url.trim().into(),
        headers,
        may_be_private: caller.has(Scope::Admin),
        query_keys: BTreeMap::new(),
    };
    let error =
        || ErrorKind::Usage.error("its address is not an http or https URL").hint("a user and password go in --header");
    remote.host().map(|_| remote).ok_or_else(error)
}

impl Registry {
    pub async fn add_launched(
        &self,
        caller: &Caller,
        mut addition: Addition,
        progress: &dyn Progress,
    ) -> Result<Added> {
        caller.need(Scope::Install)?;
        addition.name.as_deref().map(check_name).transpose().map_err(|_| {
            ErrorKind::Usage.error("a source's name has letters, digits, dots, hyphens and underscores")
        })?;
        addition.env.keys().try_for_each(|name| check_settable(name))?;
        let mut grants = std::mem::take(&mut addition.grants);
        for grant in &mut grants {
            caller
                .need(if grant.needs_an_admin() { Scope::Admin } else { Scope::Grants })
                .and(caller.need(Scope::Grants))?;
            grant.secrets.iter().chain(grant.env.keys()).try_for_each(|name| check_settable(name))?;
            self.settle_folders(grant)?;
        }
        let (name, description) = (addition.name.clone(), addition.description.clone());
        let mut draft = match addition.kind {
            AdditionKind::Mcp => Box::pin(self.draft_server(caller, addition, progress)).await?,
            AdditionKind::Command => self.draft_command(caller, addition)?,
            AdditionKind::OpenApi => Box::pin(self.draft_api(caller, addition, progress)).await?,
        };
        (draft.name, draft.about.description) =
            (name.map_or(draft.name, |name| source_name(&name)), description.or(draft.about.description));
        self.check_may_move_grants(caller, &draft.name).await?;
        let earlier =
            self.store.namesakes(&caller.user, &draft.name).await?.into_iter().find(|source| source.holds_name);
        if let Some(other) = earlier.as_ref().filter(|earlier| earlier.identity.origin != draft.origin) {
            let error = ErrorKind::Conflict
                .error(format!("{} is already the name of a source, from {}", draft.name, other.identity.origin));
            return Err(error.hint(format!(
                "choose another with --name, or run: toolyard remove {}",
                text::shell_word(&draft.name)
            )));
        }
        // A secret that the user puts in an API's headers is for that API.
        let own_host = draft.launch.remote().and_then(Remote::host);
        grants
            .iter_mut()
            .filter(|grant| grant.hosts.is_empty() && !grant.secrets.is_empty())
            .for_each(|grant| grant.hosts.extend(own_host.clone()));
        let is_remote = own_host.is_some();
        let (source, version) = self.keep_draft(&caller.user, draft, Acceptance::Added).await?;
        self.apply_grant(&GrantHolder::user(&caller.user), &source.id, &version.hash, &grants).await?;
        let resolved = self.load(caller, source.clone(), version.clone(), None).await?;
        let mut failure = None;
        if let Some(server) = &resolved.server {
            server.reset(false).await;
            progress.step(&format!("Starting {}", source.identity.name));
            failure = self.read_lists(caller, &resolved, true, progress).await.err();
        }
        match (failure, earlier) {
            (Some(error), Some(earlier))
                if earlier.accepted != version.hash && error.kind != ErrorKind::NeedsConfig =>
            {
                self.store.accept_version(&source.identity, &earlier.accepted, Acceptance::Added).await?;
                Err(Error { message: format!("{error}; the earlier version stays"), ..error })
            }
            (Some(error), None) if is_remote && error.kind != ErrorKind::NeedsConfig => {
                self.remove_source(&source).await.and(Err(error))
            }
            (failure, _) => {
                let version = self.store.version(&version.id).await?.unwrap_or(version);
                Ok(Added { listing: self.announce(caller, source, version, progress).await?, failure })
            }
        }
    }

    pub(crate) async fn keep_draft(&self, owner: &str, draft: Draft, acceptance: Acceptance) -> Result<Entered> {
        let Draft { name, origin, label, about, launch, files, tools, warnings } = draft;
        let kind = match launch {
            Launch::Command(_) => SourceKind::Command,
            Launch::OpenApi(_) => SourceKind::OpenApi,
            Launch::BuiltIn(_) => SourceKind::BuiltIn,
            _ => SourceKind::Mcp,
        };
        let hash = ContentHash::of(serde_json::to_vec(&(&launch, &tools)).unwrap_or_default());
        let verdict = Verdict::now(Health::Unknown, Some("it has not been called yet".into()));
        let new = NewVersion {
            label: label.filter(|label| !label.is_empty()).unwrap_or_else(|| hash.short()[..8].into()),
            hash,
            about,
            executor: None,
            launch: Some(launch),
            fingerprint: None,
            files,
            warnings,
            tools: tools
                .into_iter()
                .map(|(tool, declared)| NewTool { tool, declared, verdict: verdict.clone() })
                .collect(),
            needs_new_label: false,
        };
        self.keep(&SourceIdentity { owner: owner.into(), kind, origin, name }, new, acceptance).await
    }

    async fn draft_server(&self, caller: &Caller, addition: Addition, progress: &dyn Progress) -> Result<Draft> {
        let Addition { command, env, folder, base, url, headers, .. } = addition;
        let (runner, args) =
            url.map_or_else(|| Runner::of(&command), |url| Ok((Runner::Remote { url, headers }, Vec::new())))?;
        let (invocation, base) = (Invocation { args, env, folder }, base.unwrap_or(".".into()));
        match runner {
            Runner::Remote { url, headers } => {
                let remote = remote(caller, &url, headers)?;
                let (origin, host) = (
                    remote.url.split('?').next().unwrap_or_default().into(),
                    remote.host().map(|rule| rule.host.to_string()),
                );
                Ok(Draft::new(&host.unwrap_or_default(), origin, Launch::RemoteServer(remote)))
            }
            Runner::Npm { package, command } => match package.parse()? {
                SourceRef::Named { name, version } => {
                    let request = Request::Registry {
                        name: &name,
                        version: version.as_deref().unwrap_or("latest"),
                        lockfile: None,
                    };
                    self.draft_npm_server(request, &name, command.as_deref(), invocation, progress).await
                }
                SourceRef::Path(path) => {
                    let (origin, package) = self.read_local(caller, &base.join(path)).await?;
                    let request = Request::Local { package: &package, earlier_lockfile: None };
                    self.draft_npm_server(request, &origin, command.as_deref(), invocation, progress).await
                }
            },
            Runner::Python(tool) => {
                check_may_run_programs(caller)?;
                let (name, wanted) = (tool.command.clone(), tool.requirements[0].clone());
                let program = toolyard_program::install(&self.npm, tool, invocation, progress).await?;
                let package = wanted.split(['=', '<', '>', '~', '[']).next().unwrap_or_default();
                let pin = format!("{}==", package.to_lowercase().replace('-', "_"));
                let label = program
                    .python
                    .iter()
                    .flat_map(|python| &python.pins)
                    .find_map(|it| Some(it.strip_prefix(&pin)?.into()));
                Ok(Draft { label, ..Draft::new(&name, format!("python:{package}"), Launch::ProgramServer(program)) })
            }
            Runner::Program(command, project) => {
                let folder = invocation.folder.clone().or(project.map(|project| base.join(project)));
                let program = self.program(
                    caller,
                    &command,
                    Invocation { folder: folder.clone(), ..invocation },
                    folder.as_deref().unwrap_or(&base),
                )?;
                let script = program.invocation.args.first().map(Path::new).filter(|script| script.is_file());
                let name = script.unwrap_or(&program.path).file_stem().unwrap_or_default().display().to_string();
                // A name stays when an upgrade moves the interpreter, and the server's data goes by its origin.
                let by_name = (!command.contains('/')).then(|| Path::new(&command));
                let origin = format!("command:{}", script.or(by_name).unwrap_or(&program.path).display());
                Ok(Draft::new(&name, origin, Launch::ProgramServer(program)))
            }
        }
    }

    /// `origin` is the package's name, or its path.
    pub(crate) async fn draft_npm_server(
        &self,
        request: Request<'_>,
        origin: &str,
        command: Option<&str>,
        invocation: Invocation,
        progress: &dyn Progress,
    ) -> Result<Draft> {
        let package = self.npm.download(request, progress).await?;
        let server = NpmServer {
            package: package.name.clone(),
            version: package.version.clone(),
            file: package.command_file(command)?,
            invocation,
        };
        let draft = Draft::new(&package.name, format!("{NPM_SERVER_ORIGIN}{origin}"), Launch::NpmServer(server));
        Ok(Draft { about: package.about(), label: Some(package.label), files: files_of(package.recipe), ..draft })
    }

    fn draft_command(
        &self,
        caller: &Caller,
        Addition { command, env, folder, base, description, .. }: Addition,
    ) -> Result<Draft> {
        let (first, args) = command.split_first().ok_or_else(|| ErrorKind::Usage.error("it has no command"))?;
        let program =
            self.program(caller, first, Invocation { args: args.into(), env, folder }, &base.unwrap_or(".".into()))?;
        let name = Path::new(first).file_stem().unwrap_or_default().display().to_string();
        let line = [&name].into_iter().chain(args).map(|word| text::shell_word(word)).collect::<Vec<_>>().join(" ");
        let tool = toolyard_program::command_tool(
            description.unwrap_or_else(|| format!("Runs the command-line program `{line}`")),
        );
        let origin = format!("command:{}", program.path.display());
        Ok(Draft { tools: vec![(tool, Declared::default())], ..Draft::new(&name, origin, Launch::Command(program)) })
    }

    fn program(&self, caller: &Caller, command: &str, invocation: Invocation, base: &Path) -> Result<Program> {
        check_may_run_programs(caller)?;
        let program = toolyard_program::locate(command, invocation, base)?;
        match program.code.iter().find(|path| self.npm.hidden().any(|hidden| path.starts_with(hidden))) {
            Some(path) => Err(ErrorKind::Usage
                .error(format!("{} is in Toolyard's home or cache, which no tool may see", path.display()))),
            None => Ok(program),
        }
    }
}

fn check_may_run_programs(caller: &Caller) -> Result<()> {
    caller
        .need(Scope::Admin)
        .map_err(|_| ErrorKind::Denied.error("only an admin, with the scope `admin`, may add this machine's programs"))
}

pub(super) fn host_name(host: Option<HostRule>) -> String {
    host.map(|host| host.to_string()).unwrap_or_default()
}
