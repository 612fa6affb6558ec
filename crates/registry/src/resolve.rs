//! From a source's name to a version that is ready to call.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use nodejs_semver::{Range, Version};
use parking_lot::Mutex;
use toolyard_egress::Scrubber;
use toolyard_schema::InputSchema;
use toolyard_store::{Acceptance, StoredSource, StoredVersion};
use toolyard_types::{Access, Error, ErrorKind, Health, Progress, Result, Source, SourceRef, Tool, text};

use crate::install::{REGISTRY_ORIGIN, StoredRecipe};
use crate::{Caller, Registry};

/// Ranges can be spelt in endless ways, and each spelling is an entry.
const MAX_CACHED: usize = 10_000;
/// A shorter value, such as an imported `DEBUG=true`, would match ordinary text.
const MIN_SCRUBBED_BYTES: usize = 8;
const MIN_SCRUBBED_BYTES_IF_GRANTED: usize = 4;

/// What names meant at one change count.
#[derive(Default)]
pub(crate) struct Cache(Mutex<(i64, ByCallerAndName)>);

type ByCallerAndName = HashMap<(String, SourceRef), Arc<Resolved>>;

pub(crate) struct Resolved {
    pub source: StoredSource,
    pub version: StoredVersion,
    pub tools: Vec<ResolvedTool>,
    pub access: Arc<Access>,
    /// Why a granted secret cannot be opened, if one cannot.
    pub locked_secret: Option<Error>,
    /// The names of all of the caller's secrets, granted or not.
    pub stored_secrets: BTreeSet<String>,
    pub scrubber: Scrubber,
    pub runner: Arc<dyn Source>,
}

pub(crate) struct ResolvedTool {
    pub tool: Tool,
    pub health: Health,
    schema: OnceLock<Result<InputSchema>>,
}

impl ResolvedTool {
    pub fn schema(&self) -> Result<&InputSchema> {
        self.schema.get_or_init(|| InputSchema::compile(&self.tool.input_schema)).as_ref().map_err(Clone::clone)
    }
}

impl Resolved {
    pub fn tool(&self, name: &str) -> Result<&ResolvedTool> {
        let exact = self.tools.iter().find(|tool| tool.tool.name == name);
        exact.or_else(|| self.tools.iter().find(|tool| tool.tool.answers_to(name))).ok_or_else(|| {
            let names = self.tools.iter().map(|tool| tool.tool.name.as_str());
            let hint = match closest(name, names.clone()) {
                Some(closest) => format!("did you mean {closest}?"),
                None => format!("it has {}", text::head(&names.collect::<Vec<_>>().join(", "), 300)),
            };
            let about_it = self.version.warnings.iter().find(|warning| warning.starts_with(&format!("{name}: ")));
            let error = ErrorKind::NotFound.error(format!("{} has no tool {name}", self.source.identity.name));
            error.detail(about_it.cloned().unwrap_or_default()).hint(hint)
        })
    }

    /// The shortest way to name exactly this version.
    pub fn reference(&self) -> String {
        let (identity, is_accepted) = (&self.source.identity, self.source.accepted == self.version.hash);
        match (is_accepted && self.source.holds_name, identity.origin.as_str()) {
            (true, _) => identity.name.clone(),
            (false, REGISTRY_ORIGIN) => format!("{}@{}", identity.name, self.version.label),
            (false, path) => path.to_owned(),
        }
    }

    /// How to name the source in `grant`, whatever its version.
    pub fn grantee(&self) -> String {
        let identity = &self.source.identity;
        if self.source.holds_name || identity.origin == REGISTRY_ORIGIN { &identity.name } else { &identity.origin }
            .clone()
    }

    pub fn tool_id(&self, tool: &Tool) -> String {
        format!("{}::{}", self.reference(), tool.name)
    }
}

impl Registry {
    /// Finds the source, and installs it if it is missing and the caller may.
    pub(crate) async fn resolve(
        &self,
        caller: &Caller,
        wanted: &SourceRef,
        progress: &dyn Progress,
    ) -> Result<Arc<Resolved>> {
        let (name, range) = match wanted {
            SourceRef::Path(path) => return self.install_local(caller, path, Acceptance::Edited, progress).await,
            SourceRef::Named { name, version } => (name, version.as_deref()),
        };
        let (change_count, key) = (self.store.change_count().await?, (caller.user.clone(), wanted.clone()));
        {
            let (cached_at, entries) = &mut *self.resolved.0.lock();
            if std::mem::replace(cached_at, change_count) != change_count || entries.len() > MAX_CACHED {
                entries.clear();
            }
            if let Some(resolved) = entries.get(&key) {
                return Ok(resolved.clone());
            }
        }
        let Some(resolved) = self.find_installed(caller, name, range).await? else {
            return self.install_published(caller, name, range, Acceptance::Tried, progress).await;
        };
        let (cached_at, entries) = &mut *self.resolved.0.lock();
        // Putting a lost key back changes no count.
        if *cached_at == change_count && resolved.locked_secret.is_none() {
            return Ok(entries.entry(key).or_insert(resolved).clone());
        }
        Ok(resolved)
    }

    pub(crate) async fn find_installed(
        &self,
        caller: &Caller,
        name: &str,
        range: Option<&str>,
    ) -> Result<Option<Arc<Resolved>>> {
        let Some(source) = self.store.source_named(&caller.user, name).await? else { return Ok(None) };
        match choose(&source, self.store.versions(&source).await?, range) {
            Some(version) => self.load(source, version).await.map(Some),
            None if source.identity.origin == REGISTRY_ORIGIN => Ok(None),
            // A private name never falls through to npm.
            None => Err(ErrorKind::NotFound
                .error(format!(
                    "{name} comes from {}, and has no version {}",
                    source.identity.origin,
                    range.unwrap_or_default()
                ))
                .hint(format!("toolyard list {}", text::shell_word(name)))),
        }
    }

    pub(crate) async fn load(&self, source: StoredSource, version: StoredVersion) -> Result<Arc<Resolved>> {
        // A user calls only their own sources, so its owner is the caller.
        let user = &source.identity.owner;
        let (grants, secrets) = (self.store.grants(user, &source).await?, self.open_secrets(user).await?);
        let tools = self.store.tools(&version).await?;
        let tools = tools.into_iter().map(|stored| ResolvedTool {
            tool: stored.tool,
            health: stored.health,
            schema: OnceLock::new(),
        });
        let recipe = StoredRecipe {
            store: self.store.clone(),
            owner: source.identity.owner.clone(),
            files: version.files.clone(),
        };
        let runner = self.npm.source(source.identity.name.clone(), version.hash.clone(), Box::new(recipe));
        let mut access = Access { grants, ..Access::default() };
        let (stored_secrets, mut scrubber, mut locked_secret) =
            (secrets.keys().cloned().collect(), Scrubber::default(), None);
        for (name, secret) in secrets {
            let is_granted = access.grants.secrets.contains_key(&name);
            match secret {
                Ok(value) => {
                    if value.expose().len()
                        >= if is_granted { MIN_SCRUBBED_BYTES_IF_GRANTED } else { MIN_SCRUBBED_BYTES }
                    {
                        scrubber.add(&name, value.expose());
                    }
                    access.values.extend(is_granted.then_some((name, value)));
                }
                Err(error) if is_granted => locked_secret = Some(error),
                Err(_) => {}
            }
        }
        let (tools, access) = (tools.collect(), Arc::new(access));
        Ok(Arc::new(Resolved { source, version, tools, access, locked_secret, stored_secrets, scrubber, runner }))
    }

    pub(crate) async fn not_installed(&self, caller: &Caller, wanted: &SourceRef) -> Error {
        let sources = self.store.sources(&caller.user).await.unwrap_or_default();
        let wanted = wanted.to_string();
        let names = sources
            .iter()
            .map(|source| source.identity.name.as_str())
            .filter(|name| !wanted.starts_with(&format!("{name}@")));
        let hint = match closest(&wanted, names) {
            Some(closest) => format!("did you mean {closest}?"),
            None => format!("toolyard add {}", text::shell_word(&wanted)),
        };
        ErrorKind::NotFound.error(format!("{wanted} is not installed")).hint(hint)
    }
}

/// The accepted version if it is in the range, or else the highest that is. A tag matches none.
pub(crate) fn choose(
    source: &StoredSource,
    versions: Vec<StoredVersion>,
    range: Option<&str>,
) -> Option<StoredVersion> {
    let is_accepted = |version: &StoredVersion| version.hash == source.accepted;
    let Some(range) = range else { return versions.into_iter().find(is_accepted) };
    let range = Range::parse(range).ok()?;
    let number = |version: &StoredVersion| Version::parse(&version.label).ok().filter(|number| range.satisfies(number));
    versions
        .into_iter()
        .filter(|version| number(version).is_some())
        .max_by_key(|version| (is_accepted(version), number(version)))
}

fn closest<'a>(typed: &str, names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let scored =
        names.map(|name| (strsim::normalized_damerau_levenshtein(&typed.to_lowercase(), &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.75).max_by(|left, right| left.0.total_cmp(&right.0)).map(|(_, name)| name)
}
