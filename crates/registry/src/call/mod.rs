//! The call path: resolve, authorise, validate, run, bound and scrub, record.

mod authorise;
mod files;
mod record;

use std::collections::BTreeMap;
use std::time::Duration;

use record::Record;
use toolyard_egress::scrub_key_patterns;
use toolyard_types::{
    Call, Error, ErrorKind, Json, Limit, Outcome, Progress, Result, Scope, Secret, SourceRef, ToolId, text,
};

use crate::grants::advise;
use crate::resolve::{Resolved, ResolvedTool};
use crate::{Caller, Registry};

const MAX_SNAGS_SHOWN: usize = 5;

pub struct CallRequest {
    pub id: ToolId,
    pub input: Json,
    /// Run the version that this collection pins, with its grants.
    pub collection: Option<String>,
    /// Variables that go in as they are.
    pub env: BTreeMap<String, Secret>,
}

impl CallRequest {
    pub fn new(id: ToolId, input: impl Into<Json>) -> Self {
        Self { id, input: input.into(), collection: None, env: BTreeMap::new() }
    }
}

#[derive(Debug)]
pub struct Reply {
    pub result: Result<Json>,
    /// What the tool printed.
    pub log: String,
    /// What stood in the way of a call that answered all the same. Many tools return their failures.
    pub notes: Vec<String>,
    /// The run's record. A call of a tool that cannot be found has none.
    pub run_id: Option<String>,
    pub version: String,
    pub duration: Duration,
    /// The media type of each file that was stored from the output.
    pub files: Vec<String>,
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        let (log, notes, run_id, version, duration, files) = Default::default();
        Self { result: Err(error), log, notes, run_id, version, duration, files }
    }
}

impl Registry {
    pub async fn call(&self, caller: &Caller, request: CallRequest, progress: &dyn Progress) -> Reply {
        self.call_if_found(caller, request, progress).await.unwrap_or_else(Reply::from)
    }

    async fn call_if_found(
        &self,
        caller: &Caller,
        CallRequest { id, mut input, collection, env }: CallRequest,
        progress: &dyn Progress,
    ) -> Result<Reply> {
        caller.need(Scope::Run)?;
        let source = match (self.find(caller, &id.source, collection.as_deref(), progress).await?, &id.source) {
            (Some(source), _) => source,
            (None, SourceRef::Named { name, version }) if !caller.has(Scope::Install) => {
                return Err(Box::pin(self.propose_install(caller, name, version.as_deref(), progress)).await);
            }
            (None, wanted) => Box::pin(self.resolve(caller, wanted, None, progress)).await?,
        };
        let tool = source.tool(&id.tool)?;

        self.recorder.make_room().await;
        let mut record = Record::begin(&self.recorder, caller, &source, tool, &input, &env);
        let prepare = async {
            let access = authorise::access(&id, &source, tool, env)?;
            self.validate(&source, tool, &mut input)?;
            self.spend_quotas(caller, &source, tool).await.map(|()| access)
        };
        let mut outcome = match prepare.await {
            Ok(access) => {
                source
                    .runner
                    .call(Call { tool: &tool.name, input: &input, caller: &caller.user, access: &access, progress })
                    .await
            }
            Err(error) => error.into(),
        };

        let mut notes = explain_snags(&mut outcome, &source, tool);
        notes.extend(
            source
                .version
                .deprecated
                .iter()
                .map(|message| format!("{} is deprecated: {message}", source.source.identity.name)),
        );
        source.scrubber.outcome(&mut outcome);
        outcome.result = outcome.result.map_err(Error::bounded);
        if !outcome.log.is_empty() {
            scrub_key_patterns(&mut outcome.log);
        }
        let (run_id, duration) = record.end(&outcome);
        self.learn_from_call(&source, tool, &outcome).await;
        let files = self.keep_files(caller, &run_id, &outcome).await;
        Ok(Reply {
            result: outcome.result,
            log: outcome.log,
            notes,
            run_id: Some(run_id),
            version: source.version.label.clone(),
            duration,
            files,
        })
    }

    fn validate(&self, source: &Resolved, tool: &ResolvedTool, input: &mut Json) -> Result<()> {
        if input.as_str().len() as u64 > self.settings.limits.input.as_u64() {
            return Err(self.settings.limits.exceeded(Limit::Input));
        }
        Json::check_nesting(input.as_str())?;
        tool.accept(input, &source.scrubber)
    }
}

/// Puts what stood in a call's way into its error, or returns that as notes if it has no error.
fn explain_snags(outcome: &mut Outcome, source: &Resolved, tool: &ResolvedTool) -> Vec<String> {
    let advice = outcome.traffic.snags.iter().take(MAX_SNAGS_SHOWN).map(|snag| advise(snag, &source.grantee()));
    match &mut outcome.result {
        Ok(_) => {
            let note = |(mut note, command): (String, Option<String>)| {
                note.extend(command.map(|command| format!("; to allow it: {command}")));
                source.scrubber.text(&mut note);
                note
            };
            return advice.map(note).collect();
        }
        Err(error) if error.kind == ErrorKind::InvalidInput => {
            error.hint = Some(format!("toolyard show {}", text::shell_word(&source.tool_id(tool))));
        }
        Err(error) => {
            let (causes, commands): (Vec<String>, Vec<Option<String>>) = advice.unzip();
            let commands: Vec<String> = commands.into_iter().flatten().collect();
            // First, so that a long message from the tool cannot push them out.
            error.detail = Some(causes.into_iter().chain(error.detail.take()).collect::<Vec<_>>().join("\n"))
                .filter(|detail| !detail.is_empty());
            error.hint = Some(commands.join(" && ")).filter(|commands| !commands.is_empty()).or(error.hint.take());
        }
    }
    Vec::new()
}
