//! An npm package's command, as a server on standard input and output.
//!
//! It is bundled and given to a spare if a trial shows that it answers the same that way. Otherwise
//! it starts as `npx` would start it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use toolyard_sandbox::Shown;
use toolyard_types::{Access, ContentHash, Error, ErrorKind, Invocation, NpmServer, Result, compiled_once, template};

use crate::build::{Builder, CODE_CACHE_FILE};
use crate::hosting::{Executable, Started, Surroundings, filled};
use crate::worker::protocol::{Load, Request, Serving};
use crate::{Npm, RecipeStore};

const TRIAL_TIME: Duration = Duration::from_secs(10);
const STAND_IN: &str = "trial-0123456789abcdef0123456789abcdef";

/// The file of the command that `npx` would run, or of the one that is named.
pub(crate) fn command_file(manifest: &Value, name: &str, command: Option<&str>) -> Result<String> {
    let (commands, short) = (&manifest["bin"], name.rsplit('/').next().unwrap_or(name));
    let mut files: Vec<&str> =
        commands.as_object().into_iter().flatten().filter_map(|(_, file)| file.as_str()).collect();
    files.dedup();
    let only = files.first().copied().filter(|_| files.len() == 1 && command.is_none());
    let file = commands.as_str().or(commands[command.unwrap_or(short)].as_str()).or(only);
    let file =
        file.map(|file| file.trim_start_matches("./")).filter(|file| !file.starts_with('/') && !file.contains(".."));
    file.map(str::to_owned).ok_or_else(|| match commands.as_object().filter(|commands| !commands.is_empty()) {
        Some(commands) => ErrorKind::Usage
            .error(format!("{name} has these commands: {}", commands.keys().cloned().collect::<Vec<_>>().join(", ")))
            .hint(format!("toolyard add --mcp --command npx -- -p {name} COMMAND")),
        None => ErrorKind::Package
            .error(format!("{name} has no command, so it is not an MCP server"))
            .hint("for a package of tools, leave out --mcp"),
    })
}

impl Npm {
    #[compiled_once]
    pub async fn start_server<'a>(
        &'a self,
        server: &NpmServer,
        recipes: &dyn RecipeStore,
        around: Surroundings<'a>,
    ) -> Result<Started> {
        let NpmServer { package: name, version, file, invocation } = server;
        let hold = self.held(name, version, recipes, around.progress).await?;
        let (machine, root) = (self.machine(around.progress).await?, self.cache.package(version));
        let build = Box::pin(self.server_build(server, around)).await?;
        let code_cache = build.join(CODE_CACHE_FILE);
        if !code_cache.exists() {
            let text = |path: &Path| path.display().to_string().replace("${", "$${");
            let own = [text(&machine.runtime.join("serve.cjs")), text(&root), name.clone(), file.clone()];
            let invocation =
                &Invocation { args: own.into_iter().chain(invocation.args.clone()).collect(), ..invocation.clone() };
            let (shown, search_path, more_args) = (vec![Shown::public(&root)], Vec::new(), Vec::new());
            let executable = Executable { path: &machine.node.path, shown, search_path, invocation, more_args };
            return self.start_holding(executable, around, self.config.limits, hold).await;
        }
        let (mut paths, home) = around.folders(&machine)?;
        paths.extend([&root, &build].map(Shown::public));
        let worker = self.pool.take_fresh(&machine, paths, around.access).await?;
        let (args, mut env) =
            worker.gateway().map(|gateway| filled(invocation, gateway)).transpose()?.unwrap_or_default();
        home.iter().for_each(|home| _ = env.entry("HOME".into()).or_insert(home.display().to_string()));
        let load = Load { root: &root, name, build: Some(&build), code_cache: Some(&code_cache), env };
        let folder = invocation.folder.as_deref().or(home.as_deref());
        worker.hand_over(&Request::Serve(Serving { load, file, args: &args, folder }), hold).await
    }

    /// A folder that has a code cache if the bundle passed its trial. Settings can change what a
    /// server does, so each set of them has a trial of its own.
    async fn server_build(&self, server: &NpmServer, around: Surroundings<'_>) -> Result<PathBuf> {
        let (machine, (args, env)) =
            (self.machine(around.progress).await?, for_trial(&server.invocation, around.access)?);
        let key = ContentHash::of(format!("{:?}", (&server.file, &args, &env)));
        let folder = self.cache.builds(&server.version).join(format!("{}-{}", machine.build_name(), key.short()));
        if folder.is_dir() {
            return Ok(folder);
        }
        let (root, bundler) = (self.cache.package(&server.version), self.bundler(around.progress).await?);
        around.progress.step(&format!("Bundling {}", server.package));
        let builder = Builder::new(&machine, &self.config.limits, &server.package, &root, &bundler);
        let output = self.cache.stage()?;
        let try_out = async |build: Option<&Path>| {
            let mut worker = builder.worker(build.map(Shown::public)).await?;
            let load = Load { root: &root, name: &server.package, build, code_cache: None, env: env.clone() };
            let request = Request::TryServer(Serving { load, file: &server.file, args: &args, folder: None });
            Ok::<_, Error>((worker.ask::<Value>(&request, TRIAL_TIME).await?, worker))
        };
        let bundled = async {
            builder.bundle(output.path(), Some(&server.file)).await?;
            let (answers, mut worker) = try_out(Some(output.path())).await?;
            Ok::<_, Error>((answers, worker.ask::<String>(&Request::CodeCache, TRIAL_TIME).await?))
        };
        let code_cache = match tokio::join!(bundled, try_out(None)) {
            (Ok((bundled, code_cache)), Ok((plain, _))) if bundled == plain => BASE64_STANDARD.decode(code_cache).ok(),
            (Err(error), _) | (_, Err(error)) => {
                tracing::debug!("{} runs unbundled: {error}", server.package);
                if error.kind == ErrorKind::System { return Err(error) } else { None }
            }
            _ => None,
        };
        match code_cache {
            Some(code_cache) => output.write(CODE_CACHE_FILE, code_cache).and_then(|()| output.publish(&folder))?,
            None => self.cache.stage()?.publish(&folder)?,
        }
        Ok(folder)
    }
}

/// A trial has the caller's settings, stand-ins for secrets, and a scratch folder for each granted one.
fn for_trial(invocation: &Invocation, access: &Access) -> Result<(Vec<String>, BTreeMap<String, String>)> {
    let grants = &access.grants;
    let fill = |text: &String| match grants.folders.keys().any(|folder| Path::new(text).starts_with(folder)) {
        true => Ok(".".to_owned()),
        false => template::fill(text, |name| Some(grants.env.get(name).map_or(STAND_IN, String::as_str))),
    };
    let mut env = grants.env.clone();
    env.extend(grants.secrets.keys().map(|name| (name.clone(), STAND_IN.into())));
    for (name, value) in &invocation.env {
        env.insert(name.clone(), fill(value)?);
    }
    Ok((invocation.args.iter().map(fill).collect::<Result<_>>()?, env))
}
