//! `toolyard agent ask`, `chat` and `resume`.

use std::io::IsTerminal;

use clap::Args;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_agent::Extras;
use toolyard_server::Api;
use toolyard_types::{Context, Error, ErrorKind, Result, text};

use super::defining::Parts;
use crate::cli::Format;
use crate::commands::{approve, asked_to_stop};
use crate::session::Session;
use crate::{output, prompt};

const MAX_MESSAGE_BYTES: usize = 3 << 20;
const SHOWN_BYTES: usize = 200;

#[derive(Args)]
pub struct Ask {
    /// The message, or - to read it from standard input
    #[arg(required = true)]
    text: Vec<String>,
    /// An agent that has been defined
    #[arg(long, value_name = "A")]
    agent: Option<String>,
    #[command(flatten)]
    setting: Setting,
    #[command(flatten)]
    format: Format,
}

#[derive(Args)]
pub struct Chat {
    agent: Option<String>,
    #[command(flatten)]
    setting: Setting,
}

#[derive(Args)]
struct Setting {
    /// Go on with this conversation, or start one of this name
    #[arg(long, short = 'c', value_name = "ID")]
    conversation: Option<String>,
    #[command(flatten)]
    parts: Parts,
    /// Wait for an approval from elsewhere, and do not ask or exit
    #[arg(long)]
    wait: bool,
}

#[derive(Args)]
pub struct Resume {
    conversation: String,
    /// Wait for an approval from elsewhere, and do not ask or exit
    #[arg(long)]
    wait: bool,
    #[command(flatten)]
    format: Format,
}

impl Setting {
    fn request(&self, session: &Session, agent: Option<&str>, message: &str) -> Result<Value> {
        let parts = &self.parts;
        let extras = Extras {
            tools: parts
                .tools
                .iter()
                .map(|tool| session.anchored(session.source(tool)?, ".".as_ref()))
                .collect::<Result<_>>()?,
            collections: parts.collections.clone(),
            model: parts.model.clone(),
            system_prompt: parts.prompt.clone(),
            search: parts.search,
            memory: parts.memory,
            rules: parts.rules(Vec::new()),
            max_steps: parts.max_steps,
            max_cost: parts.max_cost,
            ..Extras::default()
        };
        let with = Some(extras).filter(|extras| *extras != Extras::default());
        Ok(json!({"agent": agent, "message": message, "conversationId": self.conversation, "with": with}))
    }
}

/// What a stream has said so far.
#[derive(Default)]
struct Heard {
    /// Text is printed as it comes. Otherwise only the answer is, at the end.
    is_live: bool,
    is_mid_line: bool,
    conversation: String,
    calls: Vec<Value>,
    usage: Value,
    end: Option<Result<Value>>,
}

impl Heard {
    fn hear(&mut self, event: &str, data: Value) {
        let said = |name: &str| data[name].as_str().map_or_else(|| data[name].to_string(), str::to_owned);
        let short = |name: &str| text::head(&said(name), SHOWN_BYTES).replace('\n', " ");
        if event != "chunk" {
            self.end_line();
        }
        match event {
            "start" => self.conversation = said("conversationId"),
            "chunk" if self.is_live => {
                output::piece(&said("text"));
                self.is_mid_line = !said("text").ends_with('\n');
            }
            "tool_call" => {
                output::remark(&format!(
                    "> {} {}",
                    data["toolId"].as_str().unwrap_or(&said("toolName")),
                    short("input")
                ));
                self.calls.retain(|call| call["id"] != data["toolCallId"] || call.get("result").is_some());
                self.calls.push(json!({"id": data["toolCallId"], "name": data["toolName"], "toolId": data["toolId"], "input": data["input"]}));
            }
            "tool_result" => {
                output::remark(&format!(
                    "< {}{}",
                    if data["isError"] == true { "error: " } else { "" },
                    short("output")
                ));
                if let Some(call) = self.calls.iter_mut().rfind(|call| call["id"] == data["toolCallId"]) {
                    (call["result"], call["isError"]) = (data["output"].clone(), data["isError"].clone());
                }
            }
            "waiting" => {
                output::remark(&format!("Waiting: {}\nhint: toolyard approve {}", said("message"), said("approval")))
            }
            "tokens" => self.usage = data,
            "complete" => self.end = Some(Ok(data)),
            "error" => self.end = Error::deserialize(data).ok().map(Err),
            _ => {}
        }
    }

    fn end_line(&mut self) {
        if std::mem::take(&mut self.is_mid_line) {
            output::piece("\n");
        }
    }

    /// At a terminal, an approval is asked for on the spot.
    async fn follow(&mut self, session: &Session, mut route: String, mut request: Value, wait: bool) -> Result<Value> {
        loop {
            (request["stream"], request["wait"]) = (true.into(), wait.into());
            let streamed = tokio::select! {
                streamed = session.stream(&route, &request, |event, data| self.hear(event, data)) => streamed,
                () = asked_to_stop() => Err(ErrorKind::Cancelled.error("the run was stopped")),
            };
            self.end_line();
            let cut_off = || {
                Err(ErrorKind::Unreachable
                    .error("the answer was cut off")
                    .hint(format!("toolyard agent resume {}", self.conversation)))
            };
            let ended = streamed.and_then(|()| self.end.take().unwrap_or_else(cut_off));
            let Some(id) = ended.as_ref().err().and_then(|error| error.approval.clone()).filter(|_| prompt::can_ask())
            else {
                return ended;
            };
            match approve::on_the_spot(session, &id).await {
                Err(error) if [ErrorKind::Denied, ErrorKind::Cancelled].contains(&error.kind) => return ended,
                answered => answered?,
            }
            (route, request) = (resume_route(&self.conversation), json!({}));
        }
    }

    fn print(&self, complete: Value, format: Format) -> Result<()> {
        if format.json {
            let (content, id) = (&complete["content"], &self.conversation);
            return output::json(
                &json!({"content": content, "conversationId": id, "toolCalls": self.calls, "usage": self.usage}),
            );
        }
        if self.is_live { Ok(()) } else { output::text(complete["content"].as_str().unwrap_or_default()) }
    }

    fn sign_off(&self) {
        let cost = self.usage["cost"]
            .as_f64()
            .filter(|cost| *cost > 0.0)
            .map(|cost| format!(", ${cost:.4}"))
            .unwrap_or_default();
        output::remark(&format!("({} tokens{cost}; conversation {})", self.usage["totalTokens"], self.conversation));
    }
}

fn resume_route(conversation: &str) -> String {
    format!("POST /api/conversations/{}/resume", Api::part(conversation))
}

async fn once(session: &Session, route: String, request: Value, wait: bool, format: Format) -> Result<()> {
    let mut heard = Heard { is_live: std::io::stdout().is_terminal() && !format.json, ..Heard::default() };
    let complete = heard.follow(session, route, request, wait).await?;
    heard.print(complete, format).map(|()| heard.sign_off())
}

pub async fn ask(session: &Session, Ask { text, agent, setting, format }: Ask) -> Result<()> {
    let mut message = text.join(" ");
    if message == "-" {
        let bytes = toolyard_files::read_bounded(std::io::stdin(), MAX_MESSAGE_BYTES).cannot("read standard input")?;
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(ErrorKind::TooLarge
                .error(format!("the message passed the size limit of {} MiB", MAX_MESSAGE_BYTES >> 20)));
        }
        message = text::decode(&bytes).ok_or_else(|| ErrorKind::Usage.error("the message is not UTF-8"))?.into();
    }
    let request = setting.request(session, agent.as_deref(), &message)?;
    once(session, "POST /api/conversations".into(), request, setting.wait, format).await
}

pub async fn resume(session: &Session, Resume { conversation, wait, format }: Resume) -> Result<()> {
    once(session, resume_route(&conversation), json!({}), wait, format).await
}

/// At a terminal, an error ends only that message. From a pipe, it ends the command.
pub async fn chat(session: &Session, Chat { agent, mut setting }: Chat) -> Result<()> {
    let (is_interactive, lines) = (prompt::can_ask(), prompt::Lines::new()?);
    if is_interactive {
        output::remark("Type a message. Ctrl-C stops an answer, and Ctrl-D ends the chat.");
    }
    loop {
        let line = tokio::select! {
            line = lines.next("you: ") => line?,
            () = asked_to_stop() => None,
        };
        let Some(message) = line else { break };
        if message.is_empty() {
            continue;
        }
        let (mut heard, request) =
            (Heard { is_live: true, ..Heard::default() }, setting.request(session, agent.as_deref(), &message)?);
        let ended = heard.follow(session, "POST /api/conversations".into(), request, setting.wait).await;
        let has_begun = !heard.conversation.is_empty();
        setting.conversation = has_begun.then_some(heard.conversation).or(setting.conversation);
        match ended {
            Err(error) if is_interactive && setting.conversation.is_some() => output::error(&error),
            ended => drop(ended?),
        }
    }
    setting
        .conversation
        .iter()
        .for_each(|id| output::remark(&format!("To go on later: toolyard agent chat -c {}", text::shell_word(id))));
    Ok(())
}
