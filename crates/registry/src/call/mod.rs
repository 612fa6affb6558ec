//! The call path: resolve, authorise, validate, run, bound and scrub, record.

pub(crate) mod authorise;
mod files;
mod record;
mod script;

use std::collections::BTreeMap;
use std::time::Duration;

pub use files::take_media;
pub(crate) use record::Record;
use toolyard_egress::{Scrubbing, scrub_key_patterns};
use toolyard_mcp::message::FieldsExt;
use toolyard_store::Permission;
use toolyard_types::{
    Call, Error, ErrorKind, Fields, Json, Limit, Listener, Outcome, Progress, Result, Scope, Secret, Silent, SourceRef,
    ToolId, compiled_once, text,
};

use tracing::Instrument;

use crate::grants::advise;
use crate::market::{Offering, tool_key};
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
    pub caution: Caution,
}

/// When a call waits for a person, though no rule says that it must.
#[derive(Clone, Copy, PartialEq)]
pub enum Caution {
    Never,
    /// If the tool holds a secret, a folder or a host.
    IfGranted,
    Always,
}

impl CallRequest {
    pub fn new(id: ToolId, input: impl Into<Json>) -> Self {
        Self { id, input: input.into(), collection: None, env: BTreeMap::new(), caution: Caution::Never }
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
    /// The result is an MCP server's, and in that protocol's form.
    pub is_mcp: bool,
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        let (log, notes, run_id, version, duration, files, is_mcp) = Default::default();
        Self { result: Err(error), log, notes, run_id, version, duration, files, is_mcp }
    }
}

impl Reply {
    /// A program wants an MCP tool's data, and not the blocks that it came in.
    pub fn plain(self) -> Result<Json> {
        let (result, is_mcp) = (self.result?, self.is_mcp);
        let mut fields = if is_mcp { result.fields() } else { Fields::new() };
        let only_text = match fields.read::<Vec<Fields>>("content").as_deref() {
            Some([only]) => only.read::<String>("text"),
            _ => None,
        };
        let from_text = || {
            only_text.map(|text| {
                serde_json::from_str(&text)
                    .ok()
                    .filter(|_| text.starts_with(['{', '[']))
                    .unwrap_or_else(|| Json::of(&text))
            })
        };
        Ok(fields.remove("structuredContent").or_else(from_text).unwrap_or(result))
    }
}

impl Registry {
    #[compiled_once]
    pub async fn call(&self, caller: &Caller, request: CallRequest, progress: &dyn Progress) -> Reply {
        self.call_with(caller, request, progress, &Silent).await
    }

    /// `listener` hears from the tool while it runs, and answers its questions.
    pub async fn call_with(
        &self,
        caller: &Caller,
        request: CallRequest,
        progress: &dyn Progress,
        listener: &dyn Listener,
    ) -> Reply {
        self.call_if_found(caller, request, progress, listener).await.unwrap_or_else(Reply::from)
    }

    #[compiled_once]
    async fn call_if_found(
        &self,
        caller: &Caller,
        CallRequest { id, mut input, collection, env, caution }: CallRequest,
        progress: &dyn Progress,
        listener: &dyn Listener,
    ) -> Result<Reply> {
        caller.need(Scope::Run)?;
        let mut source = match (self.find(caller, &id.source, collection.as_deref(), progress).await?, &id.source) {
            (Some(source), _) => source,
            (None, SourceRef::Named { name, version }) if !caller.has(Scope::Install) => {
                return Err(Box::pin(self.propose_install(caller, name, version.as_deref(), progress)).await);
            }
            (None, wanted) => Box::pin(self.resolve(caller, wanted, None, progress)).await?,
        };
        if source.split.is_some() && matches!(id.source, SourceRef::Named { version: None, .. }) {
            source = Box::pin(self.take_turns(caller, source)).await?;
        }
        if source.server.is_some() && source.is_whole() && source.tool(&id.tool).is_err() {
            Box::pin(self.look_for_new_tool(caller, &id, &source, progress)).await?;
            source = Box::pin(self.look_up(caller, &id.source, collection.as_deref(), progress)).await?;
        }
        let tool = source.tool(&id.tool)?;

        self.recorder.make_room().await?;
        let mut record = Record::begin(&self.recorder, caller, &source, tool, &input, &env);
        let mut hold = None;
        let prepare = async {
            let access = authorise::access(&id.source, &source, tool, env)?;
            self.validate(&source, tool, &mut input)?;
            if source.may_cost {
                let (key, label) = (tool_key(&source.source.id, &tool.name), source.tool_id(&tool.name));
                let offering = Offering { key: &key, seller: &source.source.identity.owner, label: &label };
                hold = Box::pin(self.hold_price(caller, offering)).await?.map(Box::new);
            }
            let asks = caution == Caution::Always || (caution == Caution::IfGranted && source.holds_access());
            let permission = tool.permission.max(if asks { Permission::Ask } else { Permission::Allow });
            if permission != Permission::Allow {
                Box::pin(self.apply_rule(caller, &source, (&tool.name, permission), &input, &access.sent)).await?;
            }
            self.spend_quotas(caller, &source, tool).await.map(|()| access)
        };
        let mut outcome = match prepare.await {
            Ok(access) => {
                let listener = &Scrubbing(Some(&source.scrubber), listener);
                let call =
                    Call { tool: &tool.name, input: &input, caller: &caller.user, access: &access, progress, listener };
                let span = tracing::info_span!(
                    target: crate::SPANS, "call", source = source.source.identity.name, tool = tool.name, run = record.id(),
                );
                let mut outcome = source.runner.call(call).instrument(span).await;
                if let Some(live) = source.server.as_ref().and_then(|server| server.redefined()) {
                    let held = Box::pin(self.hold_changes(caller, &source, live)).await;
                    outcome.result =
                        outcome.result.map_err(|error| if error.kind == ErrorKind::Pending { held } else { error });
                }
                outcome
            }
            Err(error) => error.into(),
        };

        let mut notes = finish(&mut outcome, &source, &tool.name);
        notes.extend(
            source
                .version
                .deprecated
                .iter()
                .map(|message| format!("{} is deprecated: {message}", source.source.identity.name)),
        );
        if let Some(hold) = hold
            && let Err(error) = Box::pin(hold.settle(&outcome.result, record.id())).await
        {
            outcome.result = outcome.result.and(Err(error));
        }
        let (run_id, duration) = record.end(&outcome);
        self.learn_from_call(&source, tool, &outcome).await;
        if crate::written::is_written(&source.source)
            && let Err(error) = Box::pin(self.tally_written(&source, &outcome, duration)).await
        {
            tracing::warn!("{error}");
        }
        let files = self.keep_files(caller, &run_id, &outcome).await;
        Ok(Reply {
            result: outcome.result,
            log: outcome.log,
            notes,
            run_id: Some(run_id),
            version: source.version.label.clone(),
            duration,
            files,
            is_mcp: tool.mcp.is_some(),
        })
    }

    /// A server may have gained the tool, or may not have started until now.
    async fn look_for_new_tool(
        &self,
        caller: &Caller,
        id: &ToolId,
        source: &Resolved,
        progress: &dyn Progress,
    ) -> Result<()> {
        if source.permission(&id.tool) == Permission::Deny {
            return Ok(());
        }
        let found = self.read_lists(caller, source, false, progress).await;
        let is_held =
            source.held.lock().as_ref().is_some_and(|(live, _)| live.tools.iter().any(|tool| tool.name == id.tool));
        if is_held || source.tools.is_empty() { found } else { Ok(()) }
    }

    fn validate(&self, source: &Resolved, tool: &ResolvedTool, input: &mut Json) -> Result<()> {
        if input.as_str().len() as u64 > self.settings.limits.input.as_u64() {
            return Err(self.settings.limits.exceeded(Limit::Input));
        }
        Json::check_nesting(input.as_str())?;
        match source.version.launch {
            Some(_) => tool.check(input, &source.scrubber),
            None => tool.accept(input, &source.scrubber),
        }
    }
}

/// Bounds and scrubs an outcome, and returns its notes.
pub(crate) fn finish(outcome: &mut Outcome, source: &Resolved, tool: &str) -> Vec<String> {
    let notes = explain_snags(outcome, source, tool);
    source.scrubber.outcome(outcome);
    if let Err(error) = &mut outcome.result {
        *error = error.clone().bounded();
    }
    if !outcome.log.is_empty() {
        scrub_key_patterns(&mut outcome.log);
    }
    notes
}

/// Puts what stood in a call's way into its error, or returns that as notes if it has no error.
fn explain_snags(outcome: &mut Outcome, source: &Resolved, tool: &str) -> Vec<String> {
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
