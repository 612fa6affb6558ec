//! Bundles and describes an installed package, in sandboxes that have no network and no keys.
//!
//! Bundling can change behaviour, so the package is described and rehearsed both ways, and the
//! bundle is kept only if the two agree.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytesize::ByteSize;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_sandbox::Shown;
use toolyard_types::{
    ContentHash, Context, EnvNeed, Error, ErrorKind, Limits, Progress, Result, Tool, compiled_once, text,
};

use crate::Npm;
use crate::machine::Machine;
use crate::worker::Worker;
use crate::worker::protocol::Request;

const RECORD_FILE: &str = "toolyard-build.json";
pub(crate) const CODE_CACHE_FILE: &str = "toolyard-code-cache";
/// The worker bounds a rehearsal itself, unless a tool spins in a timer.
const REHEARSAL_TIME: Duration = Duration::from_secs(8);
const BUNDLER_MEMORY: ByteSize = ByteSize::gib(4);
const BUNDLER_THREADS: u64 = 1024;
const MAX_TOOLS: usize = 2000;
const MAX_NAME_BYTES: usize = 200;

/// What is known of a version once it is built.
#[derive(Debug, Serialize, Deserialize)]
pub struct Build {
    pub tools: Vec<Tool>,
    /// Exports that look like tools and cannot be used.
    pub problems: Vec<Problem>,
    /// The tools that answered a sample call.
    pub rehearsed: BTreeSet<String>,
    /// For each tool, an input made up from its schema.
    pub(crate) samples: BTreeMap<String, Value>,
    /// Why it runs from `node_modules`, which starts more slowly, if it does.
    pub unbundled_because: Option<String>,
    /// How a worker finds each tool.
    pub(crate) locators: BTreeMap<String, Value>,
    has_code_cache: bool,
    #[serde(skip)]
    folder: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub export: String,
    pub message: String,
}

impl Build {
    pub(crate) fn bundle(&self) -> Option<&Path> {
        self.unbundled_because.is_none().then_some(&self.folder)
    }

    pub(crate) fn code_cache(&self) -> Option<PathBuf> {
        self.has_code_cache.then(|| self.folder.join(CODE_CACHE_FILE))
    }

    pub(crate) fn is_present(&self) -> bool {
        self.folder.is_dir()
    }
}

#[derive(Deserialize)]
pub(crate) struct Bundled {
    /// The package cannot run unbundled.
    needed: bool,
}

#[derive(Deserialize)]
struct Description {
    samples: BTreeMap<String, Value>,
    tools: Vec<FoundTool>,
    problems: Vec<Problem>,
}

#[derive(Deserialize, PartialEq)]
struct FoundTool {
    #[serde(flatten)]
    tool: Tool,
    locator: Value,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rehearsal {
    outcomes: BTreeMap<String, String>,
    missing_env: BTreeMap<String, Vec<String>>,
    optional_env: BTreeMap<String, Vec<String>>,
}

struct Trial {
    description: Description,
    rehearsal: Rehearsal,
    code_cache: Option<Vec<u8>>,
}

pub(crate) struct Builder<'a> {
    machine: &'a Machine,
    limits: Limits,
    name: &'a str,
    root: &'a Path,
    bundler: &'a Path,
}

impl Npm {
    /// The build of an installed version for this machine's Node, from the cache if it is there.
    #[compiled_once]
    pub(crate) async fn build(&self, name: &str, version: &ContentHash, progress: &dyn Progress) -> Result<Build> {
        let machine = self.machine(progress).await?;
        let folder = self.cache.builds(version).join(machine.build_name());
        if !folder.is_dir() {
            let (root, bundler) = (self.cache.package(version), self.bundler(progress).await?);
            progress.step(&format!("Bundling {name}"));
            let builder = Builder::new(&machine, &self.config.limits, name, &root, &bundler);
            let output = self.cache.stage()?;
            let (mut build, code_cache) = builder.build(output.path()).await?;
            let stage = if build.unbundled_because.is_some() { self.cache.stage()? } else { output };
            build.has_code_cache = code_cache.map(|bytes| stage.write(CODE_CACHE_FILE, bytes)).transpose()?.is_some();
            stage.write(RECORD_FILE, serde_json::to_vec(&build).cannot("record a build")?)?;
            stage.publish(&folder)?;
        }
        let record = std::fs::read(folder.join(RECORD_FILE)).and_then(|record| Ok(serde_json::from_slice(&record)?));
        let build: Build = (record.cannot(format_args!("read the build of {name}")))
            .map_err(|error| error.hint(format!("delete {}; it will be made again", folder.display())))?;
        Ok(Build { folder, ..build })
    }
}

/// Limits meant for calls must not stop a package from being described.
fn build_limits(for_calls: &Limits) -> Limits {
    let usual = Limits::default();
    Limits {
        time: for_calls.time.max(usual.time),
        memory: for_calls.memory.max(usual.memory),
        processes: for_calls.processes.max(usual.processes),
        output: ByteSize::mib(128),
        ..usual
    }
}

impl<'a> Builder<'a> {
    pub fn new(machine: &'a Machine, for_calls: &Limits, name: &'a str, root: &'a Path, bundler: &'a Path) -> Self {
        Self { machine, limits: build_limits(for_calls), name, root, bundler }
    }

    #[compiled_once]
    async fn build(&self, output: &Path) -> Result<(Build, Option<Vec<u8>>)> {
        let try_bundle = async {
            let is_needed = self.bundle(output, None).await?.needed;
            Ok::<_, Error>((is_needed, self.try_out(Some(output)).await))
        };
        let (mut trial, unbundled_because) = match tokio::join!(try_bundle, self.try_out(None)) {
            (Ok((true, bundled)), _) | (Ok((false, bundled @ Ok(_))), Err(_)) => (bundled?, None),
            (Ok((false, Ok(bundled))), Ok(plain)) => match difference(&bundled, &plain) {
                None => (bundled, None),
                Some(difference) => (plain, Some(difference)),
            },
            (Err(error) | Ok((false, Err(error))), Ok(plain)) => (plain, Some(text::head(&error.message, 300))),
            (Err(error), Err(_)) | (Ok((false, Err(_))), Err(error)) => return Err(error),
        };
        let code_cache = trial.code_cache.take();
        Ok((self.summarise(trial, unbundled_because)?, code_cache))
    }

    #[compiled_once]
    pub async fn bundle(&self, output: &Path, command: Option<&str>) -> Result<Bundled> {
        let limits = Limits { memory: BUNDLER_MEMORY, processes: BUNDLER_THREADS, ..self.limits };
        let mut worker = self.worker_within(&limits, Some(Shown::writable(output))).await?;
        let request =
            Request::Bundle { root: self.root, name: self.name, build: output, bundler: self.bundler, command };
        let bundled = worker.ask(&request, 2 * self.limits.time).await;
        bundled.map_err(|error| self.failure("bundle", error, &mut worker))
    }

    #[compiled_once]
    async fn try_out(&self, bundle: Option<&Path>) -> Result<Trial> {
        let (mut worker, description) = self.describe(bundle).await?;
        let rehearsal = worker.ask::<Rehearsal>(&Request::Rehearse, REHEARSAL_TIME).await;
        let mut code_cache = None;
        if bundle.is_some() {
            if !worker.is_ready() {
                worker = self.describe(bundle).await?.0;
            }
            let encoded = worker.ask::<String>(&Request::CodeCache, self.limits.time).await;
            code_cache = encoded.ok().and_then(|encoded| BASE64_STANDARD.decode(encoded).ok());
        }
        Ok(Trial { description, rehearsal: rehearsal.unwrap_or_default(), code_cache })
    }

    #[compiled_once]
    async fn describe(&self, bundle: Option<&Path>) -> Result<(Worker, Description)> {
        let mut worker = self.worker(bundle.map(Shown::public)).await?;
        let request = Request::Describe { root: self.root, name: self.name, build: bundle, bundler: self.bundler };
        match worker.ask(&request, self.limits.time).await {
            Ok(description) => Ok((worker, description)),
            Err(error) => Err(self.failure("load", error, &mut worker)),
        }
    }

    pub async fn worker(&self, bundle: Option<Shown>) -> Result<Worker> {
        self.worker_within(&self.limits, bundle).await
    }

    #[compiled_once]
    async fn worker_within(&self, limits: &Limits, output: Option<Shown>) -> Result<Worker> {
        let paths = [self.root, self.bundler].map(Shown::public).into_iter().chain(output).collect();
        Worker::start_offline(self.machine, limits, paths).await
    }

    fn failure(&self, verb: &str, error: Error, worker: &mut Worker) -> Error {
        if error.kind == ErrorKind::System {
            return error;
        }
        let evidence = [error.detail.unwrap_or_default(), text::tail(&worker.take_log(), 10)].join("\n");
        ErrorKind::Package
            .error(format!("cannot {verb} {}: {}", self.name, error.message))
            .detail(evidence.trim_matches('\n'))
            .bounded()
    }

    fn summarise(
        &self,
        Trial { description, rehearsal, .. }: Trial,
        unbundled_because: Option<String>,
    ) -> Result<Build> {
        if description.tools.len() > MAX_TOOLS {
            return Err(ErrorKind::Package.error(format!("{} has more than {MAX_TOOLS} tools", self.name)));
        }
        let (mut tools, mut locators, mut problems) = (Vec::new(), BTreeMap::new(), description.problems);
        for FoundTool { mut tool, locator } in description.tools {
            if !is_usable_name(&tool.name) || locators.contains_key(&tool.name) || !tool.input_schema.is_object() {
                let message = "its name or schema cannot be used".into();
                problems.push(Problem { export: text::head(&tool.name, MAX_NAME_BYTES), message });
                continue;
            }
            for (found, required) in [(&rehearsal.optional_env, false), (&rehearsal.missing_env, true)] {
                found.get(&tool.name).into_iter().flatten().for_each(|name| note_need(&mut tool.env, name, required));
            }
            tool.env.retain(|need| text::is_variable_name(&need.name));
            locators.insert(tool.name.clone(), locator);
            tools.push(tool);
        }
        if tools.is_empty() {
            let causes: Vec<String> =
                problems.iter().map(|problem| format!("{}: {}", problem.export, problem.message)).collect();
            return Err(ErrorKind::NotFound
                .error(format!("{} exports no tools", self.name))
                .detail(causes.join("\n"))
                .hint("a tool is an export with a description, an input schema and `execute`, or a function that returns one"));
        }
        Ok(Build {
            tools,
            problems,
            rehearsed: rehearsal
                .outcomes
                .into_iter()
                .filter(|(_, outcome)| outcome == "ok")
                .map(|(name, _)| name)
                .collect(),
            samples: description.samples,
            unbundled_because,
            locators,
            has_code_cache: false,
            folder: PathBuf::new(),
        })
    }
}

fn difference(bundled: &Trial, plain: &Trial) -> Option<String> {
    if bundled.description.tools != plain.description.tools {
        return Some("its tools differ once bundled".into());
    }
    let broke = |name: &&String| {
        plain.rehearsal.outcomes[*name] == "ok"
            && bundled.rehearsal.outcomes.get(*name).is_some_and(|outcome| outcome == "failed")
    };
    plain.rehearsal.outcomes.keys().find(broke).map(|name| format!("{name} fails once bundled"))
}

pub fn is_usable_name(name: &str) -> bool {
    let is_visible = name == name.trim() && !name.contains(char::is_control);
    (1..=MAX_NAME_BYTES).contains(&name.len()) && is_visible && !name.contains("::") && !name.starts_with(':')
}

fn note_need(needs: &mut Vec<EnvNeed>, name: &str, required: bool) {
    match needs.iter_mut().find(|need| need.name == name) {
        Some(need) => need.required |= required,
        None => needs.push(EnvNeed { name: name.to_owned(), description: String::new(), required, default: None }),
    }
}
