//! Has a model write an approved tool, and mend it until its tests, its examples and `check` pass.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolyard_model::structured;
use toolyard_registry::approvals::Action;
use toolyard_registry::written::{Release, Trial};
use toolyard_registry::{CallRequest, Caller};
use toolyard_store::GrantHolder;
use toolyard_types::{Context, ErrorKind, Progress, Result, Scope, Silent, ToolId, text};

use super::spec::{CODE, TESTS, Written};
use super::{Case, Spec};
use crate::Agents;
use crate::decisions::Outcome;

/// A person must be able to read it all.
const MAX_WRITTEN_BYTES: usize = 64 * 1024;
const MAX_FAULT_BYTES: usize = 4000;

type Files = BTreeMap<String, String>;

impl Agents {
    pub(super) async fn release_of(&self, owner: &str, approval: &str) -> Result<Release> {
        match self.approval(&Caller::with_scopes(owner, []), approval).await?.action {
            Action::Release(release) => Ok(*release),
            _ => Err(ErrorKind::NotFound.error("that request has no code")),
        }
    }

    pub(super) async fn build(&self, case: &Case, progress: &dyn Progress) -> Result<Release> {
        let (owner, spec, settings) = (&case.row.owner_id, &case.brief.spec, self.settings());
        let model = self.model(owner, None, case.brief.model.as_deref()).await?;
        let budget = self.run_budget(owner).await?;
        let (mut count, mut held, mut live) = Default::default();
        if let Some(source) = self.written_source(owner, &case.row.name).await? {
            let (versions, releases) =
                (self.store().versions(&source).await?, self.store().releases(&source.id).await?);
            let accepted = versions.iter().find(|version| version.hash == source.accepted).map(|version| &version.id);
            for release in releases.iter().filter(|release| Some(&release.version_id) == accepted) {
                live = self.release_of(owner, &release.approval_id).await?.files;
            }
            (count, held) = (
                versions.len(),
                self.store()
                    .grants(&GrantHolder::user(owner), &source.id)
                    .await?
                    .map(|row| row.grants.0)
                    .unwrap_or_default(),
            );
        }
        let (version, mut input) = (format!("{}.0.0", count + 1), json!({"spec": spec}));
        if let Some(base) = &case.brief.base {
            (input["current"], input["failure"]) =
                (json!(self.release_of(owner, base).await?.files), json!(case.brief.failure));
        }
        let fits = |written: &Written| match written.code.len() + written.tests.len() {
            ..=MAX_WRITTEN_BYTES => Ok(()),
            _ => Err(format!("it is longer than {MAX_WRITTEN_BYTES} bytes")),
        };
        let (tries, mut faults) = (settings.writing.repairs + 1, Vec::new());
        for attempt in 1..=tries {
            progress.step(&format!("Writing {}, try {attempt} of {tries}", case.tool_id()));
            let written = structured(&*model, include_str!("../prompts/write.md"), &input, &budget, fits).await?;
            let files = spec.package(&version, &written);
            let (tried, checked) =
                tokio::join!(self.try_out(spec, &files), self.check_written(owner, spec, &files, &model.name));
            faults = checked?;
            match tried {
                Err(error) if error.kind == ErrorKind::System => return Err(error),
                Err(error) => faults.push(text::head(&error.in_full(), MAX_FAULT_BYTES)),
                Ok(Trial { hash, .. }) if !faults.is_empty() => self.npm().discard(&hash),
                Ok(Trial { hash, lockfile, tests_passed, outputs }) => {
                    let checks = vec![
                        format!("{tests_passed} of its own tests"),
                        format!("{} of the examples", outputs.len()),
                        "toolyard check".into(),
                    ];
                    self.log_step(
                        case,
                        "BUILD_TOOL",
                        &format!("Try {attempt} passed {}.", checks.join(", ")),
                        Outcome::Success,
                    )
                    .await;
                    let (proposal, name, patch) = (case.row.id.clone(), case.row.name.clone(), patch(&live, &files));
                    return Ok(Release {
                        proposal,
                        name,
                        version,
                        hash,
                        files,
                        patch,
                        lockfile,
                        grants: spec.grants(),
                        held,
                        checks,
                    });
                }
            }
            self.log_step(
                case,
                "BUILD_TOOL",
                &format!("Try {attempt} failed: {}", faults.join("\n")),
                Outcome::Failure,
            )
            .await;
            input["lastTry"] = json!({"written": written, "faults": faults});
        }
        Err(ErrorKind::Package
            .error(format!("it did not pass in {tries} tries"))
            .detail(faults.join("\n"))
            .hint(format!("toolyard proposal build {}", case.row.id)))
    }

    /// The examples' outputs are a model's guesses, so real ones need only fit the schema. They run if they need no network.
    async fn try_out(&self, spec: &Spec, files: &Files) -> Result<Trial> {
        let is_offline = spec.hosts.is_empty() && spec.secrets.is_empty();
        let inputs: Vec<&Value> = spec.examples.iter().filter(|_| is_offline).map(|example| &example.input).collect();
        let trial = self.try_written(files, TESTS, &spec.name, &inputs).await?;
        for (input, output) in inputs.iter().zip(&trial.outputs) {
            if let Err(error) = output.as_ref().map_err(Clone::clone).and_then(|output| spec.check_output(output)) {
                self.npm().discard(&trial.hash);
                return Err(ErrorKind::Package
                    .error(format!("with the input {input}, it gave no output that fits the schema"))
                    .detail(error.in_full()));
            }
        }
        Ok(trial)
    }

    /// What `check` finds wrong.
    async fn check_written(&self, owner: &str, spec: &Spec, files: &Files, model: &str) -> Result<Vec<String>> {
        let (caller, id) = (Caller::with_scopes(owner, [Scope::Search, Scope::Run]), "check::run".parse::<ToolId>()?);
        self.show(&caller, &id.source, Some(&id.tool), &Silent).await?;
        let mut rules: Value = serde_saphyr::from_str(include_str!("rules.yml")).cannot("read the rules")?;
        let block = json!({"description": spec.description, "path": "tool", "hosts": spec.hosts, "secrets": spec.secrets, "examples": spec.examples});
        (rules["ai"], rules["blocks"]) = (json!({"model": model}), json!({&spec.name: block}));
        let sent = json!({"blocks.yml": rules.to_string(), format!("tool/{CODE}"): files[CODE], format!("tool/{TESTS}"): files[TESTS]});
        let brief =
            self.call(&caller, CallRequest::new(id, json!({"files": sent})), &Silent).await.result?.to_value()?;
        let errors =
            brief["issues"][&spec.name].as_array().into_iter().flatten().filter(|issue| issue["type"] == "error");
        let mut faults: Vec<String> = errors.map(|issue| format!("check: {issue}")).collect();
        faults.extend((brief["passed"] != true && faults.is_empty()).then(|| "check did not pass".into()));
        Ok(faults)
    }
}

fn patch(before: &Files, after: &Files) -> String {
    let of_file = |name: &str| {
        let diff = similar::TextDiff::from_lines(before.get(name).map_or("", String::as_str), after[name].as_str());
        diff.unified_diff().header(&format!("a/{name}"), &format!("b/{name}")).to_string()
    };
    [CODE, TESTS, "package.json", "index.js"].map(of_file).concat()
}
