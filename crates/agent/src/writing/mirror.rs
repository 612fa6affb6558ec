//! Shows proposals on the home's forge, as issues and pull requests, and takes the answers that are given there.

use std::sync::Arc;
use std::time::Instant;

use serde_json::json;
use toolyard_forge::{Deed, Forge, Issue, Posting, without_mentions};
use toolyard_registry::Caller;
use toolyard_registry::approvals::State;
use toolyard_store::{OWNER_ID, Window};
use toolyard_types::{ErrorKind, Result, Silent};

use super::{Case, Purpose, Spec, Stage};
use crate::Agents;
use crate::tending::Chores;

const TICK: std::time::Duration = std::time::Duration::from_millis(500);
const CASES: u32 = 500;

impl Agents {
    /// It posts at once, and asks the forge for news only as often as the settings say.
    pub(crate) async fn tend_forge(self: Arc<Self>) {
        let (mut chores, mut seen, mut polled) = (Chores::default(), None, None::<Instant>);
        while self.settings().forge.repository.is_some() {
            let count = self.store().change_count().await.ok();
            let polls = polled.is_none_or(|time| time.elapsed() >= self.settings().forge.every);
            if std::mem::replace(&mut seen, count) != count || polls {
                polled = if polls { Some(Instant::now()) } else { polled };
                if let Err(error) = Box::pin(self.visit_forge(polls, &mut chores)).await {
                    tracing::warn!("the forge: {}", error.in_full().escape_debug());
                }
            }
            tokio::time::sleep(TICK).await;
        }
    }

    async fn visit_forge(self: &Arc<Self>, polls: bool, chores: &mut Chores) -> Result<()> {
        let Some(forge) = Forge::of_home(self).await?.map(Arc::new) else { return Ok(()) };
        // Other users' ideas are private, and the forge may not be.
        let owners = self.viewer(&Caller::owner()).await?.managed.clone();
        for case in self.cases(Some(&owners), Window::first(CASES)).await? {
            let is_behind =
                case.row.mirrored != case.row.state && (case.stage.is_open() || !case.row.mirrored.is_empty());
            if !case.row.approval_id.is_empty() && (is_behind || (polls && case.stage.is_open())) {
                let (agents, forge, name) =
                    (self.clone(), forge.clone(), format!("the forge's copy of {}", case.row.id));
                chores.start(name.clone(), async move {
                    agents.alone(&name, Box::pin(agents.mirror(&forge, &case.row.id))).await.map(drop)
                });
            }
        }
        if polls { self.start_labelled(&forge, chores).await } else { Ok(()) }
    }

    async fn mirror(&self, forge: &Forge, id: &str) -> Result<()> {
        let Some(case) = self.case(id).await? else { return Ok(()) };
        if case.row.mirrored == case.row.state {
            return self.take_answer(forge, &case).await;
        }
        let post = async |step: &str, posting: Posting<'_>, body: &str| {
            Ok::<_, toolyard_types::Error>(
                forge.post(self, OWNER_ID, Some(&format!("{id} {step}")), posting, body).await?["number"].as_i64(),
            )
        };
        let title =
            format!("[Tool Idea] {} {}", ["Write", "Change", "Mend", "Retire"][case.purpose as usize], case.tool_id());
        let issue = post("issue", Posting::Issue { title: &title }, &self.issue_body(&case)).await?.unwrap_or_default();
        let (mut pull, mut head) = (case.row.pull, case.row.head.clone());
        if case.stage == Stage::Review {
            let release = self.release_of(&case.row.owner_id, &case.row.approval_id).await?;
            let (branch, title) =
                (format!("self-evolution/{}-{id}", release.name), format!("{} {}", release.name, release.version));
            let files = release
                .files
                .iter()
                .map(|(name, text)| (name.as_str(), text))
                .chain([("pnpm-lock.yaml", &release.lockfile)])
                .map(|(name, text)| (format!("tools/{}/{name}", release.name), text.clone()))
                .collect();
            head = forge.push(&branch, &title, &files).await?;
            let given = toolyard_registry::approvals::Action::Release(Box::new(release)).terms().join("\n");
            let body = format!(
                "The code for #{issue}, at {head}.\n\n{}\n\n{}",
                fenced(&given),
                self.how_to_answer("put it live")
            );
            pull = post("pull", Posting::Pull { title: &title, branch: &branch }, &body).await?;
        } else if !case.stage.is_open() {
            let news = format!("{} is now: {}.", case.tool_id(), case.stage.as_str().replace('_', " "));
            post(case.stage.as_str(), Posting::Comment { on: issue }, &news).await?;
            // A pull request whose code is live stays, for a person to merge.
            for number in [Some(issue), pull.filter(|_| case.stage != Stage::Live)]
                .into_iter()
                .flatten()
                .filter(|_| case.stage != Stage::Failed)
            {
                forge
                    .close(number)
                    .await
                    .or_else(|error| if error.kind == ErrorKind::Tool { Ok(()) } else { Err(error) })?;
            }
        }
        let note = self.store().change_proposal(id, |row| {
            (row.issue, row.pull, row.head, row.mirrored) = (Some(issue), pull, head, case.row.state.clone())
        });
        note.await.map(drop)
    }

    fn how_to_answer(&self, effect: &str) -> String {
        format!(
            "To {effect}, an approver adds the label `{}`. Closing this rejects it.",
            self.settings().forge.labels.join("` or `")
        )
    }

    fn issue_body(&self, case: &Case) -> String {
        // The rest may repeat a private talk.
        let Spec { name, description, input_schema, output_schema, hosts, secrets, .. } = &case.brief.spec;
        let shown = json!({"name": name, "description": description, "inputSchema": input_schema, "outputSchema": output_schema, "hosts": hosts, "secrets": secrets});
        let effect = if case.purpose == Purpose::Retire { "retire it" } else { "have it built" };
        format!("{}\n\n{}", fenced(&format!("{shown:#}")), self.how_to_answer(effect))
    }

    /// The Toolyard user whom the settings let this login act as.
    pub(super) async fn approver(&self, login: &str) -> Result<Option<Caller>> {
        match self.settings().forge.approvers.iter().find(|(known, _)| known.eq_ignore_ascii_case(login)) {
            Some((_, user)) => self.acting_as(user).await.map(Some),
            None => Ok(None),
        }
    }

    /// Only the forge's record of who labelled or closed it counts, never any text.
    async fn take_answer(&self, forge: &Forge, case: &Case) -> Result<()> {
        let number = match case.stage {
            Stage::Proposed => case.row.issue,
            Stage::Review => case.row.pull,
            _ => None,
        };
        let Some(number) = number else { return Ok(()) };
        let issue: Issue = forge.issue(number).await?;
        let labels = self.settings().forge.labels.iter().filter(|label| issue.has_label(label));
        let deeds = labels
            .map(|label| (Deed::Labelled(label), State::Approved))
            .chain((issue.state == "closed").then_some((Deed::Closed, State::Rejected)));
        for (deed, decision) in deeds.collect::<Vec<_>>() {
            let actor = forge.last(number, deed).await?.map(|event| event.actor).unwrap_or_default();
            let Some(approver) = self.approver(&actor).await? else { continue };
            let is_as_posted = match case.stage {
                Stage::Review => forge.head(number).await? == case.row.head,
                _ => issue.body.replace('\r', "").split("\n\n<!-- toolyard").next() == Some(&self.issue_body(case)),
            };
            if decision == State::Approved && !is_as_posted {
                let news = format!(
                    "This has been edited, so its label approves nothing. The original is: toolyard approve {}",
                    case.row.approval_id
                );
                return forge
                    .post(
                        self,
                        OWNER_ID,
                        Some(&format!("{} edited", case.row.approval_id)),
                        Posting::Comment { on: number },
                        &news,
                    )
                    .await
                    .map(drop);
            }
            return match self.decide(&approver, &case.row.approval_id, decision, &Silent).await {
                Err(error) if error.kind != ErrorKind::Conflict => Err(error),
                _ => Ok(()),
            };
        }
        Ok(())
    }
}

/// An indented block, which nothing in it can end.
fn fenced(text: &str) -> String {
    let lines: Vec<String> =
        without_mentions(text).replace(['\r', '\0'], "").lines().map(|line| format!("    {line}")).collect();
    format!("As proposed:\n\n{}", lines.join("\n"))
}
