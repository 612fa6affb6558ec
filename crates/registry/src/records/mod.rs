//! The record of each run, and the figures made from the records.

mod pages;
mod popularity;
mod recorder;
mod usage;

use chrono::{DateTime, Utc};
pub use pages::{PAGE_BYTES, Page};
pub(crate) use popularity::Kept;
pub use popularity::{Popularity, ToolUse};
pub(crate) use recorder::{Recorder, texts_of};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{Run, RunFile, RunFilter, RunHosts, Window};
use toolyard_types::{Error, ErrorKind, Result, Scope, Silent, SourceRef, ToolId};
pub(crate) use usage::by_day;
pub use usage::{Stats, Usage, UsageBy, UsageQuery};

use crate::{Caller, Registry};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RunRecord {
    pub id: String,
    /// With its version.
    pub tool: String,
    /// The key that made the call, if one did.
    pub key_id: Option<String>,
    pub started_at: DateTime<Utc>,
    pub duration_ms: f64,
    /// `ok` or `failed`.
    pub status: String,
    /// The start of its JSON.
    pub input: String,
    pub output: Option<String>,
    pub error: Option<Error>,
    pub log: String,
    pub hosts: RunHosts,
    /// The media type of each file that was stored from the output. Only a run that is asked for by its id has them.
    pub files: Vec<String>,
}

impl RunRecord {
    /// Its status, but for a call that only asked for an approval.
    pub fn outcome(&self) -> &str {
        if self.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Pending) {
            "asked first"
        } else {
            &self.status
        }
    }
}

impl From<Run> for RunRecord {
    fn from(
        Run { id, key_id, source, version, tool, started_at, duration, input, result, log, hosts, .. }: Run,
    ) -> Self {
        Self {
            tool: format!("{source}@{version}::{tool}"),
            key_id: Some(key_id).filter(|id| !id.is_empty()),
            duration_ms: duration.as_micros() as f64 / 1000.0,
            status: if result.is_ok() { "ok" } else { "failed" }.into(),
            output: result.as_ref().ok().cloned(),
            error: result.err(),
            files: Vec::new(),
            id,
            started_at,
            input,
            log,
            hosts,
        }
    }
}

impl Registry {
    /// Their inputs and outputs go. The counts of use stay.
    pub async fn forget_runs(&self, user: &str) -> Result<()> {
        self.recorder.flush().await?;
        self.store.remove_runs_of(user).await
    }

    /// Newest first. `about` is a run's id, a tool's id or a source.
    pub async fn runs(&self, caller: &Caller, about: Option<&str>, window: Window) -> Result<Vec<RunRecord>> {
        let (mut source, mut tool) = (None, None);
        if let Some(about) = about {
            if let Ok(run) = self.run(caller, about).await {
                return Ok(vec![run]);
            }
            let wanted: SourceRef;
            (wanted, tool) = match about.parse::<ToolId>() {
                Ok(id) => (id.source, Some(id.tool)),
                Err(_) => (about.parse()?, None),
            };
            let name = match (self.stored_source(caller, &wanted).await, wanted) {
                (Ok(source), _) => source.identity.name,
                (Err(_), SourceRef::Named { name, .. }) => name,
                (Err(_), SourceRef::Path(_)) => return Ok(Vec::new()),
            };
            // Runs are recorded under a tool's own name, and it may have been asked for by another.
            if let Ok(found) =
                self.look_up(caller, &SourceRef::Named { name: name.clone(), version: None }, None, &Silent).await
            {
                tool = tool.map(|tool| found.tool(&tool).map_or(tool, |found| found.name.clone()));
            }
            source = Some(name);
        }
        self.runs_where(
            caller,
            RunFilter { source: source.as_deref(), tool: tool.as_deref(), ..RunFilter::default() },
            window,
        )
        .await
    }

    pub async fn run(&self, caller: &Caller, id: &str) -> Result<RunRecord> {
        let run =
            self.runs_where(caller, RunFilter { id: Some(id), ..RunFilter::default() }, Window::first(1)).await?.pop();
        let run = run.ok_or_else(|| ErrorKind::NotFound.error("you have no run of that id").hint("toolyard logs"))?;
        Ok(RunRecord { files: self.store.run_file_types(id).await?, ..run })
    }

    pub async fn run_file(&self, caller: &Caller, id: &str, number: i64) -> Result<RunFile> {
        self.run(caller, id).await?;
        self.store
            .run_file(id, number)
            .await?
            .ok_or_else(|| ErrorKind::NotFound.error(format!("that run has no file {number}")))
    }

    /// Without the scope `usage`, a key sees only the runs that it made.
    async fn runs_where(&self, caller: &Caller, filter: RunFilter<'_>, window: Window) -> Result<Vec<RunRecord>> {
        self.recorder.flush().await?;
        let filter = RunFilter { key_id: (!caller.has(Scope::Usage)).then_some(&caller.key), ..filter };
        Ok(self.store.runs(&caller.user, filter, window).await?.into_iter().map(Into::into).collect())
    }
}
