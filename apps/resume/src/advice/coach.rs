//! A chat about one stored resume. The coach has the app's own tools, so its edits wait for approval as any tool's do.

use std::borrow::Cow;
use std::sync::LazyLock;

use sea_orm::EntityTrait;
use serde_json::{Value, json};
use toolyard_model::{Chat, Message, Prompt, ToolCall, ToolSpec};
use toolyard_store::Packed;
use toolyard_types::{Context, ErrorKind, Result, text};

use super::writing::for_a_model;
use crate::document::invalid;
use crate::tables::{chat, put};
use crate::{Cx, library, tools};

const MAX_STEPS: usize = 8;
const MAX_MESSAGE_BYTES: usize = 32 * 1024;
const MAX_RESULT_BYTES: usize = 12 * 1024;
const MESSAGES_KEPT: usize = 200;
/// The registry's name for each tool, ours, and the only fields that the coach may give.
const TOOLS: [(&str, &str, &[&str]); 10] = [
    ("updateResume", "edit", &["patch", "reason"]),
    ("searchJobs", "match", &["query", "limit"]),
    ("filterJobs", "match", &["query", "remote", "minSalary", "limit"]),
    ("refreshJobMatches", "match", &[]),
    ("showJobs", "jobs", &["ids"]),
    ("getJobInsights", "trends", &[]),
    ("analyzeSkills", "skills", &[]),
    ("saveJobFeedback", "feedback", &["jobId", "verdict", "reason"]),
    ("findPathways", "pathways", &[]),
    ("critiqueResume", "critique", &["jobId"]),
];

static SPECS: LazyLock<Vec<ToolSpec>> = LazyLock::new(|| {
    let all = tools::definitions();
    let spec = |(name, ours, fields): (&str, &str, &[&str])| {
        let mut tool = all.iter().find(|tool| tool.name == ours)?.clone();
        tool.input_schema["properties"].as_object_mut()?.retain(|field, _| fields.contains(&field.as_str()));
        Some(ToolSpec { name: name.into(), description: tool.description, input_schema: tool.input_schema })
    };
    TOOLS.into_iter().filter_map(spec).collect()
});

pub(crate) async fn messages(cx: &Cx<'_>, name: &str) -> Result<Vec<Message>> {
    let found = chat::Entity::find_by_id((cx.user().to_owned(), library::name(name)?)).one(cx.database()).await;
    Ok(found.cannot("read the chat")?.map(|row| row.messages.0).unwrap_or_default())
}

pub(crate) async fn keep(cx: &Cx<'_>, name: &str, messages: Vec<Message>) -> Result<()> {
    put(
        cx.database(),
        vec![chat::Model { owner_id: cx.user().into(), name: library::name(name)?, messages: Packed(messages) }],
    )
    .await
}

/// The latest whole turns that `fit`, and always the last.
fn latest_turns(messages: &[Message], fit: impl Fn(&[Message]) -> bool) -> &[Message] {
    let mut starts = (0..messages.len()).filter(|at| messages[*at].is_from_user());
    let last = starts.next_back().unwrap_or(0);
    &messages[starts.find(|at| fit(&messages[*at..])).unwrap_or(last)..]
}

async fn run(cx: &Cx<'_>, name: &str, call: &ToolCall) -> Result<Value> {
    let (_, tool, fields) =
        TOOLS.iter().find(|tool| tool.0 == call.name).ok_or_else(|| invalid("there is no such tool"))?;
    let mut input = call.input.as_object().cloned().ok_or_else(|| invalid("the input must be a JSON object"))?;
    input.retain(|field, value| fields.contains(&field.as_str()) && !value.is_null());
    input.insert("stored".into(), name.into());
    cx.progress.step(&format!("The coach is using {}", call.name));
    tools::run(cx, tool, input.into()).await
}

pub(crate) async fn talk(cx: &Cx<'_>, name: &str, said: &str) -> Result<Value> {
    if !(1..=MAX_MESSAGE_BYTES).contains(&said.trim().len()) {
        return Err(invalid(format!("a message must have from 1 to {MAX_MESSAGE_BYTES} bytes")));
    }
    let (resume, (model, budget)) = (library::current(cx, name).await?.content, cx.model_with_budget().await?);
    let system = format!("{}\n{}", include_str!("../prompts/coach.md"), for_a_model(&resume));
    let (mut all, mut approvals) = (messages(cx, name).await?, Vec::new());
    let earlier = all.len();
    all.push(Message::user(said.trim()));
    for _ in 0..MAX_STEPS {
        let mut prompt = Prompt { system: &system, tools: SPECS.iter().collect(), ..Prompt::default() };
        let room = cx.models().context_tokens(None).saturating_sub(prompt.tokens());
        let turns = latest_turns(&all, |turns| turns.iter().map(Message::tokens).sum::<usize>() <= room);
        prompt.messages = turns.iter().map(Cow::Borrowed).collect();
        let answer = model.chat(&prompt, &budget, &|_| {}).await?.message;
        let (calls, reply) = (answer.tool_calls().to_vec(), answer.content().to_owned());
        all.push(answer);
        if calls.is_empty() {
            // Read again, as another turn may have ended meanwhile.
            let all = [messages(cx, name).await?, all.split_off(earlier)].concat();
            keep(cx, name, latest_turns(&all, |turns| turns.len() <= MESSAGES_KEPT).into()).await?;
            return Ok(json!({"reply": reply, "approvals": approvals}));
        }
        for call in calls {
            let result = run(cx, name, &call).await;
            approvals.extend(result.iter().filter_map(|result| result.get("approval").cloned()));
            let (is_error, content) =
                (result.is_err(), result.map_or_else(|error| error.in_full(), |it| it.to_string()));
            let content = text::head(&content, MAX_RESULT_BYTES);
            all.push(Message::Tool { tool_call_id: call.id, tool_name: call.name, content, is_error });
        }
    }
    Err(ErrorKind::Limit
        .error(format!("the coach had no answer after {MAX_STEPS} steps"))
        .hint("ask for one thing at a time"))
}
