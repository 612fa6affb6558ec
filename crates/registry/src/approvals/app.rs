//! Changes that an app proposes. The queue keeps and shows them, and the app applies them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{ContentHash, ErrorKind, Result, compiled_once};

use super::{Action, Approval};
use crate::{APP_KIND, Caller, Registry};

/// Visitors who have not signed in count as one asker.
const MAX_PENDING_OF_VISITORS: u64 = 1000;
const MAX_BYTES: usize = 1024 * 1024;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AppChange {
    pub app: String,
    /// The id of the user who asks. It is empty for a visitor.
    pub asker: String,
    /// All that it would do, to follow "asks to".
    pub summary: String,
    /// Lines for the person who decides. Those that start with `+` or `-` are shown as in a patch.
    pub details: Vec<String>,
    /// The path of a page that shows more.
    pub link: Option<String>,
    /// For the app alone to read.
    pub payload: Value,
}

/// A change that a person has answered.
#[derive(Clone, Copy)]
pub struct Answered<'a> {
    /// The approval's.
    pub id: &'a str,
    /// The id of the user or team in whose queue it is.
    pub owner: &'a str,
    /// The owner, an admin of that team, or an admin of the home.
    pub decider: &'a Caller,
    pub change: &'a AppChange,
}

pub enum Verdict {
    Apply,
    Discard,
    /// With what applying it returned.
    TakeBack(Value),
}

impl Registry {
    /// Puts a change in the queue of `owner`, the id of a user or a team. Asking again gets the one that is waiting.
    #[compiled_once]
    pub async fn propose_change(&self, owner: &str, change: AppChange) -> Result<Approval> {
        let whole = serde_json::json!(change).to_string();
        if whole.len() > MAX_BYTES {
            return Err(ErrorKind::TooLarge
                .error(format!("a change that a person must read passed the limit of {} KiB", MAX_BYTES / 1024)));
        }
        let room = if change.asker.is_empty() { MAX_PENDING_OF_VISITORS } else { super::MAX_PENDING };
        let asker = format!("{} {} ", change.app, change.asker);
        self.file(owner, &asker, &ContentHash::of(whole), room, async { Ok(Action::App(Box::new(change))) }).await
    }

    pub(super) async fn tell_app(&self, answered: Answered<'_>, verdict: Verdict) -> Result<Value> {
        let apps = self.built_ins.lock().get(APP_KIND).and_then(std::sync::Weak::upgrade);
        apps.ok_or_else(|| ErrorKind::System.error("this Toolyard has no apps"))?.settle(answered, verdict).await
    }
}
