//! A conversation while a turn runs in it: the end of it in memory, and what is still to be written.

use std::collections::{BTreeMap, BTreeSet};

use chrono::Utc;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use toolyard_model::{Message, ToolCall, Usage};
use toolyard_store::{Save, Store, StoredConversation, StoredMessage, new_id};
use toolyard_types::{Error, Result, compiled_once, text};

use super::Extras;
use crate::conversations::ConversationState;
use crate::journal::{Journal, Pen};
use crate::{from_json, to_json};

const TITLE_BYTES: usize = 100;
const FIRST_READ: i64 = 32;

/// All that a turn needs to go on in another process. This is its stored form.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Memo {
    pub extras: Extras,
    /// The ids of the tools that searches have found, the latest last.
    pub found: Vec<String>,
    /// The names of the tools that the router has kept for this turn.
    pub chosen: Option<BTreeSet<String>>,
    /// An approval's id for each call's.
    pub waiting: BTreeMap<String, String>,
    /// The sources that a person has let it install, with their grants, in this turn.
    pub trusted: BTreeSet<String>,
    pub has_pages: bool,
    pub may_ignore: bool,
    /// Its caller could approve, and so may allow what the agent asks about.
    pub may_lift_asks: bool,
    pub steps: u32,
    pub calls: u32,
    pub spent: Usage,
    /// The number of the first message that whoever asked has not been told of.
    pub paused_at: i64,
    pub failure: Option<Error>,
    /// It was asked at the local command line.
    pub is_local: bool,
    /// Only whoever started it can resume it: another agent, or a client that sent variables.
    pub needs_its_caller: bool,
}

pub(super) struct Thread {
    pub row: StoredConversation,
    pub memo: Memo,
    /// Its end, from a user's message on.
    pub messages: Vec<Message>,
    /// The results of a step that has not ended, to be kept if it never does.
    pub early_results: Mutex<Vec<(ToolCall, String, bool)>>,
    unsaved: Vec<StoredMessage>,
    /// The writer and length that the database will have when the journal has caught up.
    saved: Option<(String, i64)>,
    /// With none, nothing of it is kept.
    pen: Option<Pen>,
}

impl Thread {
    pub fn new(id: String, name: Option<String>, user: &str, agent: &str, pen: Option<Pen>) -> Self {
        let (now, (title, state, memo, length)) = (Utc::now(), Default::default());
        let (owner_id, agent_id, writer) = (user.into(), agent.into(), new_id());
        let row = StoredConversation {
            id,
            name,
            owner_id,
            agent_id,
            title,
            state,
            memo,
            writer,
            length,
            created_at: now,
            updated_at: now,
        };
        Self {
            row,
            memo: Memo::default(),
            messages: Vec::new(),
            early_results: Mutex::default(),
            unsaved: Vec::new(),
            saved: None,
            pen,
        }
    }

    /// Reads back only as far as the model could be shown, so a long conversation costs no more than a full one.
    pub async fn load(
        store: &Store,
        row: StoredConversation,
        pen: Pen,
        tokens: usize,
        max_earlier: Option<u32>,
    ) -> Result<Self> {
        let (mut newest_first, mut end, mut count, mut read) = (Vec::<Message>::new(), row.length, FIRST_READ, 0);
        let latest_request = |messages: &[Message]| messages.iter().position(Message::is_from_user);
        let is_enough = |messages: &[Message], read: usize| {
            latest_request(messages).is_some_and(|place| {
                read >= tokens || max_earlier.is_some_and(|most| messages.len() - place > most as usize)
            })
        };
        while end > 0 && !is_enough(&newest_first, read) {
            let start = (end - count).max(0);
            for stored in store.messages(&row.id, start..end).await?.iter().rev() {
                read += newest_first.push_mut(from_json(&stored.content)?).tokens();
            }
            // As many as would fill the room, if the rest are like these.
            let needed = tokens.saturating_sub(read).saturating_mul(newest_first.len()) / read.max(1);
            (end, count) = (start, (needed as i64).clamp(0, 8 * count) + FIRST_READ);
        }
        newest_first.truncate(newest_first.iter().rposition(Message::is_from_user).map_or(0, |place| place + 1));
        newest_first.reverse();
        let (memo, saved) = (from_json(&row.memo)?, Some((row.writer.clone(), row.length)));
        Ok(Self {
            row: StoredConversation { writer: new_id(), ..row },
            memo,
            messages: newest_first,
            early_results: Mutex::default(),
            unsaved: Vec::new(),
            saved,
            pen: Some(pen),
        })
    }

    pub fn is_kept(&self) -> bool {
        self.pen.is_some()
    }

    /// The user's latest message.
    pub fn request(&self) -> &str {
        self.messages.iter().rfind(|message| message.is_from_user()).map_or("", Message::content)
    }

    /// The last step's calls that have no result yet, and what the model said with them.
    pub fn unanswered(&self) -> (Vec<ToolCall>, String) {
        let results = self.messages.iter().rev().map_while(|message| match message {
            Message::Tool { tool_call_id, .. } => Some(tool_call_id),
            _ => None,
        });
        let results: Vec<&String> = results.collect();
        let Some(step) = self.messages.iter().rev().nth(results.len()) else { return Default::default() };
        (step.tool_calls().iter().filter(|call| !results.contains(&&call.id)).cloned().collect(), step.content().into())
    }

    pub fn push(&mut self, message: Message) {
        if self.row.title.is_empty() {
            self.row.title = text::head(message.content().trim().lines().next().unwrap_or_default(), TITLE_BYTES);
        }
        if self.is_kept() {
            let (conversation_id, number) = (self.row.id.clone(), self.row.length);
            self.unsaved.push(StoredMessage {
                conversation_id,
                number,
                content: to_json(&message),
                created_at: Utc::now(),
            });
        }
        self.row.length += 1;
        self.messages.push(message);
    }

    pub fn push_result(&mut self, call: &ToolCall, content: String, is_error: bool) {
        self.push(Message::Tool { tool_call_id: call.id.clone(), tool_name: call.name.clone(), content, is_error });
    }

    pub fn save(&mut self, state: ConversationState) {
        if state == ConversationState::Waiting {
            self.memo.paused_at = self.row.length;
        }
        (self.row.state, self.row.memo, self.row.updated_at) = (state.as_str().into(), to_json(&self.memo), Utc::now());
        if let Some(pen) = &self.pen {
            let follows = self.saved.replace((self.row.writer.clone(), self.row.length));
            pen.write(Save { row: self.row.clone(), messages: std::mem::take(&mut self.unsaved), follows });
        }
    }

    /// An error means that it has been deleted, or that another process has written to it.
    pub fn check(&self) -> Result<()> {
        self.pen.as_ref().map_or(Ok(()), Pen::check)
    }

    #[compiled_once]
    pub async fn flush(&self, journal: &Journal) -> Result<()> {
        journal.flush().await;
        self.check()
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        if self.row.state == ConversationState::Running.as_str()
            && self.check().is_ok()
            && self.saved.as_ref().is_some_and(|(writer, _)| *writer == self.row.writer)
        {
            for (call, content, is_error) in std::mem::take(self.early_results.get_mut()) {
                self.push_result(&call, content, is_error);
            }
            self.save(ConversationState::Stopped);
        }
    }
}
