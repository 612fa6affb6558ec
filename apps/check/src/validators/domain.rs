//! The validator `domain`: a model reads a block against the rules. A finding counts only if its quote is in the code.

use std::collections::HashSet;
use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::sync::{OnceCell, Semaphore};
use toolyard_model::{Answer, Budget, Caps, Chat, Message, Model, ModelName, OnText, Prompt, Usage, structured};
use toolyard_types::{Error, ErrorKind, Result, text};

use super::parts::{self, Piece};
use super::{Context, Subject};
use crate::config::{Block, OnFailure, Rule};
use crate::project::Project;
use crate::record::{Issue, Severity, Spent, Verdict};
use crate::run::Setting;

pub(crate) const INSTRUCTIONS: &str = include_str!("../prompts/review.md");
/// For a file that names a provider alone. The first is Blocks's default.
const USUAL_MODELS: [&str; 3] = ["openai:gpt-4o-mini", "anthropic:claude-haiku-4-5", "google:gemini-3.5-flash"];
/// Models overlook more as a prompt grows, whatever their context.
const MAX_PART_BYTES: usize = 60_000;
const MIN_PART_BYTES: usize = 1000;
/// The instructions, the answer's schema and a first answer.
const OVERHEAD_BYTES: usize = 4000;
const MAX_LISTED_FILES: usize = 100;
/// After so many requests in a row that never reached the model, the rest fail at once.
const MAX_FAILURES: usize = 3;

#[derive(Deserialize, JsonSchema)]
struct Review {
    findings: Vec<Finding>,
    /// One sentence.
    summary: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Finding {
    /// The id of the rule, if it is about one.
    rule: Option<String>,
    file: String,
    quote: String,
    message: String,
    severity: Severity,
    suggestion: Option<String>,
}

pub(crate) struct Reviewer<'a> {
    setting: &'a Setting<'a>,
    name: ModelName,
    model: OnceCell<Result<Arc<Model>>>,
    budget: Arc<Budget>,
    /// For blocks. The next is for requests, of which a large block makes several.
    pub turns: Semaphore,
    requests: Semaphore,
    failures: Mutex<Vec<Error>>,
}

/// One block's requests, with the last prompt and reply of each.
pub(crate) struct Exchange<'a> {
    reviewer: &'a Reviewer<'a>,
    budget: Arc<Budget>,
    said: Mutex<IndexMap<String, String>>,
}

/// `--model`, or else the rules', or else Toolyard's default, or else Blocks's.
pub(crate) fn model_name(setting: &Setting<'_>, project: &Project) -> Result<ModelName> {
    let (models, ai) = (setting.platform.models(), project.config.ai.clone().unwrap_or_default());
    let named = match (&setting.options.model, ai.provider, ai.model) {
        (Some(named), ..) => return models.name(Some(named)),
        (_, None, None) => {
            return models.name(None).or_else(|error| match error.kind {
                ErrorKind::NeedsConfig => USUAL_MODELS[0].parse(),
                _ => Err(error),
            });
        }
        (_, None, Some(model)) if model.contains(':') => model,
        (_, provider, Some(model)) => format!("{}:{model}", provider.as_deref().unwrap_or("openai")),
        (_, Some(provider), None) => {
            let usual = USUAL_MODELS.iter().find(|usual| usual.starts_with(&format!("{}:", provider.to_lowercase())));
            usual.ok_or_else(|| project.document.fault(&["ai"], "it needs a `model`"))?.to_string()
        }
    };
    models
        .name(Some(&named))
        .map_err(|error| Error { hint: error.hint, ..project.document.fault(&["ai"], &error.message) })
}

/// All that a model is told of a block but its code. What blocks share comes first, for providers that cache.
pub(crate) fn briefing(project: &Project, (name, block): (&str, &Block), rules: &[Rule]) -> Value {
    let config = &project.config;
    json!({"project": config.name, "philosophy": config.philosophy, "domain": config.domain, "rules": rules, "block": name, "definition": block})
}

impl<'a> Reviewer<'a> {
    pub async fn new(setting: &'a Setting<'a>, name: ModelName) -> Result<Self> {
        let caps = Caps { cost: Some(setting.platform.settings().models.run_cost), tokens: None };
        Ok(Self {
            setting,
            name,
            model: OnceCell::new(),
            budget: setting.platform.daily_budget(&setting.caller.user).await?.for_run(caps, Usage::default()),
            turns: Semaphore::new(setting.options.concurrency),
            requests: Semaphore::new(setting.options.concurrency),
            failures: Mutex::default(),
        })
    }

    pub fn spent(&self) -> Option<Spent> {
        let usage = self.budget.spent();
        (usage.total_tokens > 0).then(|| Spent { model: self.name.to_string(), usage })
    }

    pub fn exchange(&self) -> Exchange<'_> {
        Exchange {
            reviewer: self,
            budget: self.budget.for_run(Caps::default(), Usage::default()),
            said: Mutex::default(),
        }
    }

    /// How much code fits beside `briefing`. A third is kept for what JSON's escapes add.
    pub fn room_beside(&self, briefing: &Value) -> Result<usize> {
        let context = self.setting.platform.models().context_tokens(Some(&self.name.to_string()));
        let room = Message::bytes_in(context).saturating_sub(briefing.to_string().len() + OVERHEAD_BYTES) / 3 * 2;
        if room < MIN_PART_BYTES {
            let error =
                ErrorKind::Limit.error(format!("the rules alone fill the {context} tokens that {} is sent", self.name));
            return Err(error.hint("raise `context_tokens` under [models], or OLLAMA_CONTEXT_LENGTH"));
        }
        Ok(room.min(MAX_PART_BYTES))
    }

    pub async fn review(
        &self,
        project: &Project,
        Subject { name, block, files, step }: Subject<'_>,
        shared: &[Rule],
    ) -> Verdict {
        let (rules, exchange) = (block.rules(&step.label, shared), self.exchange());
        let (mut briefing, paths) =
            (briefing(project, (name, block), &rules), files.all.iter().map(|file| file.path.as_str()));
        briefing["allFiles"] = paths.clone().take(MAX_LISTED_FILES).collect();
        let parts = self.room_beside(&briefing).map(|room| parts::split(&files.all, room));
        let (mut failure, parts) = (parts.as_ref().err().cloned(), parts.unwrap_or_default());
        let mut reviews = Vec::new();
        for (number, part) in (1..).zip(&parts) {
            let (briefing, place) = (&briefing, (parts.len() > 1).then(|| format!("{number} of {}", parts.len())));
            reviews.push(exchange.review(briefing, place, part));
        }
        let (mut issues, mut summaries, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for (found, outcome) in futures_util::future::join_all(reviews).await {
            // Parts overlap, and a second answer repeats the first.
            issues.extend(found.into_iter().filter(|issue| {
                seen.insert((issue.place(), issue.rule.clone().unwrap_or(issue.message.clone()), issue.severity))
            }));
            match outcome {
                Ok(summary) => summaries.extend(summary),
                Err(error) => failure = Some(error),
            }
        }
        let severity = match project.config.ai.as_ref().map(|ai| ai.on_failure).unwrap_or_default() {
            OnFailure::Error => Severity::Error,
            OnFailure::Warn => Severity::Warning,
            OnFailure::Skip => Severity::Info,
        };
        issues.extend(failure.clone().map(|error| Issue::of_failure(severity, "AI_VALIDATION_FAILED", error)));
        let context = Context {
            files_analyzed: paths.collect(),
            rules_applied: rules.iter().map(|rule| rule.id.as_str()).collect(),
            philosophy: &project.config.philosophy,
            summary: summaries.join(" "),
        };
        Verdict {
            issues,
            context: context.json(),
            ai: exchange.record().map(Into::into),
            output: String::new(),
            is_inconclusive: failure.is_some(),
        }
    }

    async fn open(&self) -> Result<Arc<Model>> {
        let Setting { platform, caller, options, .. } = self.setting;
        match platform.models().open_with(&self.name, &options.variables)? {
            Some(model) => Ok(Arc::new(model)),
            None => platform.model(&caller.user, None, Some(&self.name.to_string())).await,
        }
    }
}

impl Exchange<'_> {
    pub async fn ask<T: DeserializeOwned + JsonSchema>(
        &self,
        instructions: &str,
        input: impl FnOnce() -> Value,
        check: impl Fn(&T) -> Result<(), String>,
    ) -> Result<T> {
        let _turn = self.reviewer.requests.acquire().await;
        structured(self, instructions, &input(), &self.budget, check).await
    }

    /// The findings that were verified, in any answer, and the summary of one in which all were.
    async fn review(
        &self,
        briefing: &Value,
        place: Option<String>,
        part: &[Piece<'_>],
    ) -> (Vec<Issue>, Result<Option<String>>) {
        let input = || {
            let mut input = briefing.clone();
            place.iter().for_each(|place| input["part"] = json!(place));
            input["files"] = json!(part);
            input
        };
        let verified = Mutex::new(Vec::new());
        let check = |review: &Review| {
            let (issues, faults) = verify(&review.findings, part);
            let mut verified = verified.lock();
            verified.retain(|old: &Issue| issues.iter().all(|new| new.place() != old.place()));
            verified.extend(issues);
            if faults.is_empty() {
                Ok(())
            } else {
                Err(faults.join("; ") + ". Copy each quote exactly, or drop its finding")
            }
        };
        let outcome = self.ask(INSTRUCTIONS, input, check).await;
        (verified.into_inner(), outcome.map(|review| review.summary))
    }

    fn record(self) -> Option<Value> {
        let (usage, name) = (self.budget.spent(), &self.reviewer.name);
        let (prompts, responses): (Vec<String>, Vec<String>) = self.said.into_inner().into_iter().unzip();
        (!prompts.is_empty()).then(|| {
            json!({
                "provider": name.provider,
                "model": name.name,
                "prompt": prompts.join("\n\n"),
                "response": responses.join("\n\n"),
                "tokensUsed": {"input": usage.input_tokens, "output": usage.output_tokens},
                "cost": usage.cost,
            })
        })
    }
}

#[async_trait]
impl Chat for Exchange<'_> {
    async fn chat(&self, prompt: &Prompt<'_>, budget: &Budget, on_text: OnText<'_>) -> Result<Answer> {
        let reviewer = self.reviewer;
        if let Some(error) = reviewer.failures.lock().get(MAX_FAILURES - 1) {
            return Err(error.clone());
        }
        let model = reviewer.model.get_or_init(|| reviewer.open()).await.clone()?;
        let answer = model.chat(prompt, budget, on_text).await;
        match &answer {
            Ok(Answer { message, .. }) => {
                reviewer.failures.lock().clear();
                self.said.lock().insert(prompt.messages[0].content().into(), message.content().into());
            }
            Err(error) if [ErrorKind::Unreachable, ErrorKind::Timeout].contains(&error.kind) => {
                reviewer.failures.lock().push(error.clone())
            }
            Err(_) => {}
        }
        answer
    }
}

/// The findings whose quotes are in the code, and what is wrong with the others.
fn verify(findings: &[Finding], part: &[Piece<'_>]) -> (Vec<Issue>, Vec<String>) {
    let (mut issues, mut faults, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    for Finding { rule, file, quote, message, severity, suggestion } in findings {
        let pieces = parts::named(part, file).into_iter();
        let places: Vec<_> = pieces
            .flat_map(|piece| parts::occurrences(piece.text, quote).into_iter().map(move |at| (piece, at)))
            .collect();
        // The same words, quoted twice for one rule, mean two places.
        let free = places.iter().find(|(piece, at)| taken.insert((&piece.file.path, piece.start + at.start, rule)));
        let Some((piece, at)) = free.or(places.first()) else {
            faults.push(format!("{} has no code {}", text::head(file, 200), json!(text::head(quote, 200))));
            continue;
        };
        let issue = Issue::new(*severity, "DOMAIN_SEMANTIC_ISSUE", message).at(piece.file, piece.start + at.start);
        issues.push(Issue {
            rule: rule.clone(),
            quote: Some(piece.text[at.clone()].into()),
            suggestion: suggestion.clone(),
            ..issue
        });
    }
    (issues, faults)
}
