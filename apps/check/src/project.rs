//! A project: its folder, and its rules with those of its shared sources merged in.

use std::path::{Path, PathBuf};

use serde_json::Value;
use toolyard_app::off_the_runtime;
use toolyard_app::{Platform, Reach};
use toolyard_types::{Endpoint, Error, ErrorKind, Grants, Host, Result, text};

use crate::config::store::Address;
use crate::config::{Config, Document, Place, Source};
use crate::record::Issue;

pub(crate) const CONFIG_NAMES: [&str; 2] = ["blocks.yml", "blocks.yaml"];
const MAX_SOURCES: usize = 100;

pub(crate) struct Project {
    /// Canonical. Paths in the rules start here.
    pub root: PathBuf,
    /// The repository that it is in, if that may be read, or else the same.
    pub top: PathBuf,
    /// Files that a run writes, and so must take no notice of.
    pub written: Vec<PathBuf>,
    pub reach: Reach,
    pub config: Config,
    pub document: Document,
    /// The files that the rules came from.
    pub files: Vec<PathBuf>,
    pub notes: Vec<String>,
    /// They fail every block.
    pub faults: Vec<Issue>,
}

/// The usual file of rules in a folder.
pub(crate) fn config_in(folder: &Path) -> Option<&'static str> {
    CONFIG_NAMES.into_iter().find(|name| folder.join(name).exists())
}

impl Project {
    /// With `grants`, sources must be within them. The home's owner, at the command line, may read any.
    pub async fn open(
        platform: &Platform,
        root: PathBuf,
        config: Option<&str>,
        reach: Reach,
        grants: Option<&Grants>,
    ) -> Result<Self> {
        let name = config.or(config_in(&root)).unwrap_or(CONFIG_NAMES[0]).to_owned();
        let file = if grants.is_some() { reach.resolve(&root.join(&name))? } else { root.join(&name) };
        let read = off_the_runtime({
            let (file, memos) = (file.clone(), grants.is_none().then(|| platform.folder().join(crate::NAME)));
            move || {
                Document::read(&file, name, memos.as_deref()).and_then(|document| Ok((document.config()?, document)))
            }
        });
        let (own, document) = read.await.map_err(|error| match error.kind {
            ErrorKind::NotFound => error.hint("toolyard check init"),
            _ => error,
        })?;
        let (config, notes, faults) = (Config::default(), document.misspellings(), Vec::new());
        let sources = document.typed(&["sources"])?.unwrap_or_default();
        let top = root
            .ancestors()
            .take_while(|folder| reach.reads(folder))
            .find(|folder| folder.join(".git").exists())
            .unwrap_or(&root)
            .to_owned();
        // Only the file itself can let a failure of the model pass.
        let on_failure = own.ai.as_ref().map(|ai| ai.on_failure).unwrap_or_default();
        let mut project =
            Self { root, top, written: Vec::new(), reach, config, document, files: vec![file.clone()], notes, faults };
        project.merge(sources, &file, grants).await?;
        project.config.overlay(own);
        project.config.ai.iter_mut().for_each(|ai| ai.on_failure = on_failure);
        project.written.extend(project.cache_file());
        project.note_idle_rules();
        Ok(project)
    }

    async fn merge(&mut self, sources: Vec<Source>, from: &Path, grants: Option<&Grants>) -> Result<()> {
        for Source { place, .. } in sources {
            let find = |path: &Path| {
                let beside = from.parent().map(|folder| folder.join(path)).filter(|_| !self.root.join(path).exists());
                let file = beside.unwrap_or_else(|| self.root.join(path));
                if grants.is_some() { self.reach.resolve(&file) } else { Ok(file) }
            };
            let config = match place {
                Place::File { path } => {
                    let file = find(Path::new(&path))?;
                    self.files.push(file.clone());
                    if self.files.len() > MAX_SOURCES {
                        return Err(ErrorKind::Usage
                            .error(format!("the sources passed the limit of {MAX_SOURCES} files"))
                            .hint(format!("check that {path} does not lead back to itself")));
                    }
                    let document = Document::read(&file, path, None)?;
                    self.notes.extend(document.misspellings());
                    let config = document.config()?;
                    Box::pin(self.merge(document.typed(&["sources"])?.unwrap_or_default(), &file, grants)).await?;
                    config
                }
                Place::Database { url } => {
                    let address = Address::parse(&url, find)?;
                    match &address {
                        Address::Postgres(url) => grants.map_or(Ok(()), |grants| check_granted(url, grants))?,
                        Address::Sqlite(file) if file.is_file() => self.files.push(file.clone()),
                        Address::Sqlite(_) => {
                            let message = format!("The store {url} does not exist, so its rules cannot be checked");
                            let next = format!("toolyard check store init {}", text::shell_word(&url));
                            self.faults.push(
                                self.in_config(Issue::error("SOURCE_NOT_FOUND", message).suggest(next), &["sources"]),
                            );
                            continue;
                        }
                    }
                    address.pull().await?
                }
            };
            self.config.overlay(config);
        }
        Ok(())
    }

    /// Where the rules put the cache, if that is within reach.
    pub fn cache_file(&self) -> Option<PathBuf> {
        let path =
            self.root.join(self.config.cache.as_ref().and_then(|cache| cache.path.as_deref()).unwrap_or(".blocks"));
        self.reach
            .resolve(&if path.extension().is_some_and(|it| it == "json") { path } else { path.join("cache.json") })
            .ok()
    }

    fn note_idle_rules(&mut self) {
        let validators = self.config.validators();
        for (name, block) in &self.config.blocks {
            let is_idle = |own: &&String| {
                *own != crate::config::DOMAIN && validators.iter().all(|validator| validator.name != **own)
            };
            let note = |own: &String| {
                self.document.fault(&["blocks", name, "validators", own], "no validator has this name").message
            };
            self.notes.extend(block.validators.keys().filter(is_idle).map(note));
        }
    }

    pub fn in_config(&self, issue: Issue, path: &[&str]) -> Issue {
        let (line, column) = self.document.position(path).unzip();
        Issue { file: Some(self.document.name.clone()), line, column, ..issue }
    }

    /// What a custom validator gets as `config`: the file as it is written, over all that was merged.
    pub fn for_scripts(&self) -> Value {
        fn overlay(base: &mut Value, top: &Value) {
            match (base, top) {
                (Value::Object(base), Value::Object(top)) => {
                    top.iter().for_each(|(key, value)| overlay(base.entry(key).or_insert(Value::Null), value));
                }
                (base, top) => base.clone_from(top),
            }
        }
        let mut whole = self.config.to_value();
        overlay(&mut whole, &self.document.value);
        whole["philosophy"] = self.config.philosophy.clone().into();
        whole
    }

    /// As reports name a file.
    pub fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into_owned()
    }
}

fn check_granted(url: &url::Url, grants: &Grants) -> Result<(), Error> {
    let (named, port) = (url.host_str().unwrap_or_default(), url.port().unwrap_or(5432));
    // Any other option could name a second host, or a file.
    if url.query_pairs().any(|(name, _)| name != "sslmode") {
        return Err(ErrorKind::Denied.error("in a call, the URL of a store takes no option but `sslmode`"));
    }
    match Host::parse(named)
        .is_some_and(|host| grants.hosts.iter().any(|rule| rule.covers(&Endpoint { host: host.clone(), port })))
    {
        true => Ok(()),
        false => Err(ErrorKind::Denied
            .error(format!("the store at {named}:{port} is not granted"))
            .hint(format!("toolyard grant check --host {}", text::shell_word(&format!("{named}:{port}"))))),
    }
}
