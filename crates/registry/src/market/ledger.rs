//! Issuing credit, and statements of it.

use chrono::{DateTime, Utc};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_store::{LedgerEntry, Posting, Window};
use toolyard_types::{Credit, ErrorKind, Result, Scope, text};

use crate::{Caller, Registry};

const MAX_NOTE_CHARACTERS: usize = 200;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Issue {
    /// The name of a user or a team.
    pub user: String,
    /// Less than zero takes credit back.
    pub amount: Credit,
    #[serde(default)]
    pub note: String,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LedgerLine {
    /// From 1, with no gaps.
    pub number: i64,
    pub created_at: DateTime<Utc>,
    /// `issue`, `charge` or `earning`.
    pub kind: String,
    pub amount: Credit,
    /// After it.
    pub balance: Credit,
    /// The admin, the publisher or the caller.
    pub other: String,
    /// The tool, the agent, or an admin's note.
    pub what: String,
    /// The id of the run or the conversation.
    pub reference: String,
}

impl Registry {
    /// Returns the new balance.
    pub async fn issue_credit(&self, caller: &Caller, Issue { user, amount, note }: Issue) -> Result<Credit> {
        caller.need(Scope::Admin)?;
        if amount == Credit(0) || note.chars().count() > MAX_NOTE_CHARACTERS {
            return Err(ErrorKind::Usage
                .error(format!("the amount is not 0, and the note has at most {MAX_NOTE_CHARACTERS} characters")));
        }
        let user = self.store.user_called(&user).await?.ok_or_else(|| {
            ErrorKind::NotFound.error(format!("there is no user or team called {}", text::head(&user, 100)))
        })?;
        let (account, other) = (user.id.clone(), self.name_of(&caller.user).await?);
        let posting = Posting { account, kind: "issue", amount, other, what: note, reference: String::new() };
        let (was_posted, balance) =
            (self.store.post_to_ledger(None, vec![posting]).await?, self.store.balance(&user.id).await?);
        was_posted.then_some(balance).ok_or_else(|| {
            ErrorKind::Conflict.error(format!("{} has {balance}, which cannot change by {amount}", user.name))
        })
    }

    pub async fn balance(&self, caller: &Caller, team: Option<&str>) -> Result<Credit> {
        self.store.balance(&self.owner_for(caller, team, true).await?).await
    }

    /// Newest first or, with `after`, oldest first from after the line of that number.
    pub async fn statement(
        &self,
        caller: &Caller,
        team: Option<&str>,
        after: Option<i64>,
        window: Window,
    ) -> Result<Vec<LedgerLine>> {
        let line = |LedgerEntry { number, kind, amount, balance, other, what, reference, created_at, .. }| LedgerLine {
            number,
            created_at,
            kind,
            amount: Credit(amount),
            balance: Credit(balance),
            other,
            what,
            reference,
        };
        Ok(self
            .store
            .ledger(&self.owner_for(caller, team, true).await?, after, window)
            .await?
            .into_iter()
            .map(line)
            .collect())
    }
}
