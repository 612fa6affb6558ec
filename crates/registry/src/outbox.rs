//! Posts to other services. Each is noted before it is sent, so that no failure or crash makes it go out twice.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use serde_json::Value;
use toolyard_egress::{Service, is_unsure};
use toolyard_store::{Outgoing, new_id};
use toolyard_types::{Access, ContentHash, Context, Error, ErrorKind, Result};

use crate::approvals::{Action, State};
use crate::{Caller, Registry};

/// After this, a person may well mean to say the same thing again.
const REPEAT_AFTER: TimeDelta = TimeDelta::days(1);

#[derive(Clone, Copy)]
pub struct Post<'a> {
    pub user: &'a str,
    /// The same for the same post.
    pub key: &'a str,
    /// The key is only its content, and so stands for it for a day.
    pub is_by_content: bool,
    /// For a person who must look whether it is there.
    pub what: &'a str,
    /// Whose rate limit it counts against, and each limit's posts and minutes.
    pub account: &'a str,
    pub limits: &'a [(u32, i64)],
}

impl Post<'_> {
    pub fn id(&self) -> String {
        ContentHash::of_parts([self.user, self.key]).short().into()
    }
}

impl Registry {
    /// It reaches what `access` allows, and swaps in that access's secrets.
    pub fn service(&self, name: &str, access: &Arc<Access>) -> Service {
        Service { name: name.into(), gateway: self.egress.gateway(access.clone()) }
    }

    /// Returns what the service answered, now or the first time. If an earlier try has no known outcome, `find`
    /// looks for the post at the service. If that does not show it, a person decides whether to `send` again.
    pub async fn post_once(
        &self,
        post: Post<'_>,
        find: impl Future<Output = Result<Option<Value>>>,
        send: impl Future<Output = Result<Value>>,
    ) -> Result<Value> {
        if let Some(earlier) = self.store.outgoing(&post.id()).await? {
            let is_past = post.is_by_content && Utc::now() - earlier.created_at > REPEAT_AFTER;
            match &earlier.answer {
                Some(answer) if !is_past => return serde_json::from_str(answer).cannot("read the outbox"),
                Some(_) => {}
                None if let Some(found) = find.await? => return self.settle(earlier, found).await,
                None => self.may_repeat(post, &earlier).await?,
            }
            self.store.release_outgoing(&earlier).await?;
        }
        let (owner_id, account) = (post.user.into(), post.account.into());
        let row =
            Outgoing { id: post.id(), owner_id, account, attempt: new_id(), answer: None, created_at: Utc::now() };
        if !self.store.claim_outgoing(row.clone()).await? {
            return Err(ErrorKind::Conflict.error("the same post is being sent now"));
        }
        // Counted once it is noted, so that posts which start together cannot all take the last place.
        match async {
            self.keep_to_limits(post).await?;
            send.await
        }
        .await
        {
            Ok(answer) => self.settle(row, answer).await,
            Err(error) if is_unsure(&error) => {
                let asked = self.may_repeat(post, &row).await.err().unwrap_or(error.clone());
                Err(asked.detail(error.message))
            }
            Err(error) => self.store.release_outgoing(&row).await.and(Err(error)),
        }
    }

    async fn keep_to_limits(&self, post: Post<'_>) -> Result<()> {
        for &(posts, minutes) in post.limits {
            let is_free_at =
                self.store.outgoing_time(post.account, posts).await?.map(|time| time + TimeDelta::minutes(minutes));
            if let Some(Ok(wait)) = is_free_at.map(|time| (time - Utc::now()).to_std()) {
                return Err(ErrorKind::TooMany
                    .error(format!("the service takes {posts} posts in {minutes} minutes"))
                    .retry_after(wait));
            }
        }
        Ok(())
    }

    async fn settle(&self, row: Outgoing, answer: Value) -> Result<Value> {
        self.store.settle_outgoing(Outgoing { answer: Some(answer.to_string()), ..row }).await.map(|()| answer)
    }

    async fn may_repeat(&self, post: Post<'_>, row: &Outgoing) -> Result<(), Error> {
        let request = format!("repost {}", row.attempt);
        match self.approval_for(post.user, &request).await?.map(|approval| approval.state) {
            Some(State::Approved) => Ok(()),
            Some(State::Pending) | None => {
                let action = Action::Repost { what: toolyard_types::text::head(post.what, 1000) };
                Err(self.propose(&Caller::with_scopes(post.user, []), request, async { Ok(action) }).await)
            }
            Some(_) => {
                Err(ErrorKind::Denied
                    .error("it may have been posted already, and a person has said not to send it again"))
            }
        }
    }
}
