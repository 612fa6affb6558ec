//! Checks blocks: first all that the cache or a parser can answer, on every core, and then the slow validators at once.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use futures_util::future::join_all;
use rayon::prelude::*;
use toolyard_app::off_the_runtime;
use toolyard_types::{ContentHash, Context, Json, Result};

use crate::cache::{Cache, Entry, Key};
use crate::config::{Block, OnFailure};
use crate::files::{self, Files, Matchers, Patched};
use crate::plan::{Kind, Step};
use crate::project::Project;
use crate::record::{BlockResult, CacheDecision, Issue, Severity, ValidatorResult, Verdict};
use crate::run::Setting;
use crate::validators::domain::Reviewer;
use crate::validators::workshop::Workshop;
use crate::validators::{Subject, command, definition, script, shape, tool};

static CORES: LazyLock<Result<rayon::ThreadPool>> =
    LazyLock::new(|| rayon::ThreadPoolBuilder::new().stack_size(shape::USUAL_STACK).build().cannot("start threads"));

pub(crate) struct Basis {
    pub project: Arc<Project>,
    pub steps: Vec<Step>,
    pub cache: Option<Cache>,
    pub is_forced: bool,
    pub matchers: Matchers,
}

pub(crate) struct Checker<'a> {
    pub setting: &'a Setting<'a>,
    pub basis: Arc<Basis>,
    pub reviewer: Reviewer<'a>,
    pub sandboxes: tokio::sync::Semaphore,
}

#[derive(Default)]
struct Prepared {
    name: String,
    path: String,
    files: Files,
    results: Vec<ValidatorResult>,
    /// Each a step that is still to run, its place in `results`, and its key.
    due: Vec<(usize, usize, Key)>,
    cache: CacheDecision,
}

impl Basis {
    fn prepare(&self, name: String, patched: &Patched) -> Prepared {
        let (project, mut prepared) = (&*self.project, Prepared { name, ..Prepared::default() });
        let Some(block) = project.config.blocks.get(&prepared.name) else {
            prepared.results.push(ValidatorResult::new(
                "config",
                "config",
                Verdict::of([definition::not_found(project, &prepared.name)]),
            ));
            return prepared;
        };
        let name = &*prepared.name.clone();
        prepared.path =
            project.root.join(block.path(name)).components().collect::<std::path::PathBuf>().display().to_string();
        if !project.faults.is_empty() {
            prepared.results.push(ValidatorResult::new("config", "config", Verdict::of(project.faults.clone())));
        }
        let files = files::read(project, (name, block), patched, &self.matchers);
        let mut known =
            self.cache.as_ref().filter(|_| !self.is_forced).map(|cache| cache.of_block(name)).unwrap_or_default();
        let definition = ContentHash::of(Json::of(block).as_str());
        for (place, step) in self.steps.iter().enumerate() {
            let result = |verdict| ValidatorResult::new(&step.id, &step.label, verdict);
            if block.skip_validators.iter().any(|skipped| step.answers_to(skipped)) {
                prepared.results.push(result(Verdict::default()).skipped("it is in skip_validators"));
                continue;
            }
            let files = match self.at_once(step, (name, block), &files) {
                Ok(files) => files,
                Err(verdict) => {
                    prepared.results.push(result(*verdict));
                    continue;
                }
            };
            // A module can also read what the block excludes.
            let whole = matches!(step.kind, Kind::Script(_))
                .then(|| files::stamp(project, &[project.root.join(&files.path)], |_| false));
            let content = format!("{}{}", files.hash, whole.as_ref().map_or("", ContentHash::short));
            let key = Key { content, definition: definition.short().into(), validator: step.version.clone() };
            let mut entries = known.remove(&step.label).unwrap_or_default();
            if let Some(found) = entries.iter().position(|entry| entry.key == key) {
                let Entry { duration, verdict, .. } = entries.swap_remove(found);
                prepared.cache.savings.time_saved_ms += duration;
                prepared.cache.skipped_validators.push(step.label.clone());
                prepared.results.push(self.result(step, (name, block), verdict, 0).skipped("its verdict is cached"));
                continue;
            }
            let reason =
                if self.is_forced { "it was forced" } else { key.change_from(entries.first().map(|entry| &entry.key)) };
            prepared.cache.revalidation_reason.get_or_insert(reason);
            prepared.cache.savings.validators_run += 1;
            if let Kind::Shape = step.kind {
                let started = Instant::now();
                prepared.results.push(self.conclude(step, (name, block), key, shape::check(files), started));
            } else {
                prepared.due.push((place, prepared.results.len(), key));
                prepared.results.push(result(Verdict::default()));
            }
        }
        prepared.files = files.ok().filter(|_| !prepared.due.is_empty()).unwrap_or_default();
        prepared
    }

    /// The files to go on with, or else a verdict that takes no look at them.
    fn at_once<'f>(
        &self,
        step: &Step,
        block: (&str, &Block),
        files: &'f Result<Files, Box<Issue>>,
    ) -> Result<&'f Files, Box<Verdict>> {
        let (project, path) = (&*self.project, ["blocks", block.0, "path"]);
        Err(Box::new(match (&step.kind, files) {
            (Kind::Schema, _) => definition::check(project, block),
            (Kind::Unknown(place), _) => Verdict::of([definition::unknown_validator(project, step, *place)]),
            (_, Err(issue)) => Verdict::of([Issue::clone(issue)]),
            (Kind::Domain(_), Ok(files)) if files.all.iter().all(|file| file.text.trim().is_empty()) => {
                let issue = Issue::error("MISSING_IMPLEMENTATION", format!("There is no code in {}", files.path));
                Verdict::of(definition::references(project, block).into_iter().chain([project.in_config(issue, &path)]))
            }
            (Kind::Shape | Kind::Command { .. } | Kind::Tool { .. }, Ok(files)) if !files.exists => {
                let issue = Issue::error("INVALID_PATH", format!("There is no file or folder {}", files.path));
                Verdict::of([project.in_config(issue.suggest("Create it, or correct the block's `path`"), &path)])
            }
            (_, Ok(files)) => return Ok(files),
        }))
    }

    fn conclude(
        &self,
        step: &Step,
        block: (&str, &Block),
        key: Key,
        verdict: Verdict,
        started: Instant,
    ) -> ValidatorResult {
        let duration = started.elapsed().as_millis() as u64;
        if let Some(cache) = self.cache.as_ref().filter(|_| !verdict.is_inconclusive) {
            cache.put(block.0, &step.label, Entry { key, duration, verdict: verdict.clone() });
        }
        self.result(step, block, verdict, duration)
    }

    /// Faults in the definition stay out of the cache, as their lines move with any edit of the rules.
    fn result(&self, step: &Step, block: (&str, &Block), mut verdict: Verdict, duration: u64) -> ValidatorResult {
        let is_review = matches!(step.kind, Kind::Domain(_));
        if is_review {
            verdict.issues.splice(..0, definition::references(&self.project, block));
        }
        let on_failure = self.project.config.ai.as_ref().map(|ai| ai.on_failure);
        let is_waived = is_review && verdict.is_inconclusive && matches!(on_failure, Some(OnFailure::Skip));
        let result = ValidatorResult { duration, ..ValidatorResult::new(&step.id, &step.label, verdict) };
        if is_waived { result.skipped("the model failed, and on_failure is skip") } else { result }
    }

    fn finish(&self, Prepared { name, path, results, mut cache, .. }: Prepared) -> BlockResult {
        cache.savings.validators_skipped = cache.skipped_validators.len();
        cache.decision = match (cache.savings.validators_skipped, cache.savings.validators_run) {
            (0, _) => "full",
            (_, 0) => "cached",
            _ => "partial",
        };
        let has = |severity| results.iter().any(|result| result.verdict.has(severity));
        BlockResult {
            block_name: name,
            block_path: path,
            has_errors: has(Severity::Error),
            has_warnings: has(Severity::Warning),
            validators: results,
            cache: self.cache.as_ref().map(|_| cache),
        }
    }
}

impl Checker<'_> {
    /// As the blocks would be with `patched`.
    pub async fn check(&self, names: Vec<String>, patched: Arc<Patched>) -> Result<Vec<BlockResult>> {
        let (basis, overlay) = (self.basis.clone(), patched.clone());
        let mut blocks: Vec<Prepared> = off_the_runtime(move || {
            let prepare = || names.into_par_iter().map(|name| basis.prepare(name, &overlay)).collect();
            Ok(CORES.as_ref().map_err(Clone::clone)?.install(prepare))
        })
        .await?;

        let (workshop, done) = (Workshop::new(self, patched), AtomicUsize::new(0));
        let total: usize = blocks.iter().map(|block| block.due.len()).sum();
        let mut runs = Vec::with_capacity(total);
        for (number, block) in blocks.iter().enumerate() {
            for (step, place, key) in &block.due {
                let (step, workshop, done) = (&self.basis.steps[*step], &workshop, &done);
                runs.push(Box::pin(async move {
                    let result = self.run(step, block, key.clone(), workshop).await;
                    let (outcome, done) = (
                        if result.skipped {
                            "skipped"
                        } else if result.passed {
                            "passed"
                        } else {
                            "failed"
                        },
                        done.fetch_add(1, Relaxed) + 1,
                    );
                    self.setting.progress.step(&format!("[{done}/{total}] {} {outcome} {}", block.name, step.label));
                    (number, *place, result)
                }));
            }
        }
        if total > 0 {
            self.setting.progress.step(&format!("[0/{total}] Running validators"));
        }
        for (number, place, result) in join_all(runs).await {
            blocks[number].results[place] = result;
        }
        Ok(blocks.into_iter().map(|block| self.basis.finish(block)).collect())
    }

    async fn run(&self, step: &Step, prepared: &Prepared, key: Key, workshop: &Workshop<'_>) -> ValidatorResult {
        let (name, project) = (&*prepared.name, &*self.basis.project);
        let subject = Subject { name, block: &project.config.blocks[name], files: &prepared.files, step };
        let _turn = if let Kind::Domain(_) = step.kind {
            self.reviewer.turns.acquire().await
        } else {
            self.sandboxes.acquire().await
        };
        let started = Instant::now();
        let verdict = match &step.kind {
            Kind::Domain(rules) => Box::pin(self.reviewer.review(project, subject, rules)).await,
            Kind::Script(file) => Box::pin(script::check(workshop, subject, file)).await,
            Kind::Command { line, is_shared } => Box::pin(command::check(workshop, subject, line, *is_shared)).await,
            Kind::Tool { input, config } => {
                Box::pin(tool::check(self.setting, subject, input.as_ref(), config.as_ref())).await
            }
            Kind::Schema | Kind::Shape | Kind::Unknown(_) => unreachable!("those have answered by now"),
        };
        self.basis.conclude(step, (name, subject.block), key, verdict, started)
    }
}
