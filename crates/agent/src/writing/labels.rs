//! A label on an issue starts an agent, whose answer is posted back.

use std::sync::Arc;

use chrono::{DateTime, TimeDelta};
use serde_json::json;
use toolyard_forge::{Deed, Forge, Issue, Posting, without_mentions};
use toolyard_registry::Caller;
use toolyard_store::OWNER_ID;
use toolyard_types::{ContentHash, Context, ErrorKind, Result, Scope, Silent, text};

use crate::tending::Chores;
use crate::{Agents, Ask};

const ISSUES: usize = 50;
const LABELLING_TIME: TimeDelta = TimeDelta::seconds(2);
const MAX_ANSWER_BYTES: usize = 50_000;

impl Agents {
    pub(super) async fn start_labelled(self: &Arc<Self>, forge: &Arc<Forge>, chores: &mut Chores) -> Result<()> {
        for (label, agent) in self.settings().forge.agents.clone() {
            for issue in forge.issues("open", Some(&label), ISSUES).await? {
                let (agents, forge, label, agent) = (self.clone(), forge.clone(), label.clone(), agent.clone());
                let name = format!("the label {label} of {}", issue.url);
                chores.start(name.clone(), async move {
                    agents.alone(&name, Box::pin(agents.answer_issue(&forge, &issue, &label, &agent))).await.map(drop)
                });
            }
        }
        Ok(())
    }

    /// Once for each time that an approver sets the label, and as that approver.
    async fn answer_issue(self: &Arc<Self>, forge: &Forge, issue: &Issue, label: &str, agent: &str) -> Result<()> {
        // Who set it takes requests to find out, and cannot have changed while the issue has not.
        let settled = format!("forge/{}", ContentHash::of_parts([&issue.url, label]).short());
        let (updated_at, answered): (String, i64) = self.store().note(&settled).await?.unwrap_or_default();
        if updated_at == issue.updated_at {
            return Ok(());
        }
        let Some(event) = forge.last(issue.number, Deed::Labelled(label)).await? else { return Ok(()) };
        if let Some(approver) = self.approver(&event.actor).await?.filter(|_| event.id != answered) {
            let (caller, name) = (
                Caller::with_scopes(&approver.user, [Scope::Search, Scope::Run]),
                format!("issue {} event {}", issue.number, event.id),
            );
            let run = async {
                if let Ok(earlier) = self.conversation(&caller, Some(agent), &name).await {
                    return self.resume(&caller, &earlier.id, Default::default(), &Silent).await.map(Some);
                }
                // No forge's REST API says when a body was edited, so any later change may have been that.
                let time = |text: &str| DateTime::parse_from_rfc3339(text).cannot("read the forge's time");
                if issue.author != event.actor && time(&issue.updated_at)? - time(&event.created_at)? > LABELLING_TIME {
                    return Ok(None);
                }
                let message = format!(
                    "Answer this issue.\n{}",
                    json!({"title": issue.title, "body": issue.body, "author": issue.author})
                );
                self.begin(
                    &caller,
                    Some(agent),
                    Ask { message, conversation: Some(name.clone()), ..Ask::default() },
                    &Silent,
                )
                .await?
                .run(&Silent)
                .await
                .map(Some)
            };
            let answer = match run.await {
                Ok(None) => "This has changed since its label was set. Set the label again.".into(),
                Ok(Some(finished)) => without_mentions(&text::head(&finished.text, MAX_ANSWER_BYTES)),
                Err(error) if error.kind == ErrorKind::Pending => return Ok(()),
                Err(error) => {
                    tracing::warn!("the agent for {}: {}", issue.url, error.in_full().escape_debug());
                    "The agent could not answer. The server's log says why. Set the label again to retry.".into()
                }
            };
            forge.post(self, OWNER_ID, Some(&name), Posting::Comment { on: issue.number }, &answer).await?;
        }
        self.store().put_note(&settled, &(&issue.updated_at, event.id)).await
    }
}
