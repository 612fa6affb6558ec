//! Decides whether an agent's idea for a tool becomes a proposal.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_model::{Budget, Chat, structured};
use toolyard_registry::Caller;
use toolyard_registry::catalogue::ToolQuery;
use toolyard_store::{StoredConversation, Window, new_id};
use toolyard_types::{ContentHash, ErrorKind, Result, text};

use super::{Brief, Case, Purpose, Spec, Stage};
use crate::Agents;
use crate::decisions::Outcome;

const HITS: u32 = 5;
const EARLIER_SHOWN: usize = 100;
const MAX_OPEN: usize = 50;
const MAX_OPEN_OF_ONE_USER: usize = 10;
const SHOWN_BYTES: usize = 300;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Screening {
    reason: String,
    #[schemars(range(min = 0, max = 1))]
    confidence: f64,
    met_by: Option<String>,
    same_as: Option<String>,
}

impl Agents {
    /// `request` is the user's own message: nothing that a tool has returned counts as asking. Returns what to tell the agent.
    pub(crate) async fn propose_tool(
        &self,
        (caller, conversation, request): (&Caller, &StoredConversation, &str),
        input: &Value,
        (screener, writer, budget): (&dyn Chat, Option<String>, &Budget),
    ) -> Result<String> {
        let mut spec: Spec = serde_path_to_error::deserialize(input)
            .map_err(|fault| ErrorKind::InvalidInput.error(format!("invalid input: {fault}")))?;
        spec.check()?;
        // A team's agent writes for the team. Any other writes for whoever asks.
        let (viewer, agent) = (self.viewer(caller).await?, self.store().agent(&conversation.agent_id).await?);
        let owner = agent
            .map(|agent| agent.owner_id)
            .filter(|owner| viewer.owners.contains(owner))
            .unwrap_or(caller.user.clone());
        let (name, mut earlier) =
            (spec.source_name(), self.cases(Some(std::slice::from_ref(&owner)), Window::first(u32::MAX)).await?);
        let source = self.written_source(&owner, &name).await?.filter(|source| source.holds_name);
        let base = earlier
            .iter()
            .filter(|case| case.row.name == name && case.stage == Stage::Live && source.is_some())
            .max_by_key(|case| case.row.created_at);
        let base = base.map(|case| case.row.approval_id.clone());
        // To reject some code is not to reject its idea.
        earlier.retain(|case| {
            case.stage.is_open()
                || (case.stage == Stage::Rejected
                    && case.row.failure.is_empty()
                    && [Purpose::New, Purpose::Change].contains(&case.purpose))
        });

        let query = ToolQuery { text: Some(format!("{}\n{}", spec.name, spec.description)), ..ToolQuery::default() };
        let mut hits = self.search(caller, query, Window::first(HITS)).await?.hits;
        hits.retain(|hit| hit.package.name != name);
        let gist = |id: &str, description: &str| json!({"id": id, "description": text::head(description, SHOWN_BYTES)});
        let shown = json!({
            "message": text::head(request, 4000),
            "proposal": {"name": spec.name, "description": spec.description, "useCase": spec.use_case, "isChange": base.is_some()},
            "foundTools": hits.iter().map(|hit| gist(&hit.entry.id, &hit.entry.tool.description)).collect::<Value>(),
            "earlierProposals": earlier.iter().take(EARLIER_SHOWN).map(|case| gist(&case.row.id, &format!("{} {}", case.brief.spec.description, case.brief.spec.use_case))).collect::<Value>(),
        });
        let Screening { reason, confidence, met_by, same_as } =
            structured(screener, include_str!("../prompts/screen.md"), &shown, budget, |_| Ok(())).await?;

        let is_same = |case: &&Case| {
            same_as.as_ref() == Some(&case.row.id)
                || (case.row.name == name && (case.stage.is_open() || base.is_none()))
        };
        let open = || earlier.iter().filter(|case| case.stage.is_open());
        let refusal = match earlier.iter().find(is_same) {
            _ if confidence < self.settings().writing.confidence => {
                "The user did not ask for it outright. Just answer them.".into()
            }
            Some(case) if case.stage == Stage::Rejected => {
                "A person has rejected that idea before. Do not propose it again.".into()
            }
            Some(case) if case.purpose == Purpose::Retire => {
                format!("Its retirement, {}, must be answered first.", case.row.id)
            }
            Some(case) => {
                self.store().set_star(&caller.user, &case.subject(), true).await?;
                format!(
                    "A proposal for {}, {}, is open already, and now has this user's vote.",
                    case.tool_id(),
                    case.row.id
                )
            }
            None if let Some(hit) = hits.iter().find(|hit| met_by.as_ref() == Some(&hit.entry.id)) => {
                format!("{} does that already. Search for it, and call it.", hit.entry.id)
            }
            None if open().count() >= MAX_OPEN
                || open().filter(|case| case.brief.requester == caller.user).count() >= MAX_OPEN_OF_ONE_USER =>
            {
                "Too many proposals are waiting for a person.".into()
            }
            None => {
                let (id, purpose) = (
                    ContentHash::of(new_id()).as_str()[..12].into(),
                    if base.is_some() { Purpose::Change } else { Purpose::New },
                );
                let (requester, agent_id, place) =
                    (caller.user.clone(), conversation.agent_id.clone(), conversation.name.clone());
                let brief = Brief { spec, reason, requester, agent_id, place, model: writer, base, failure: None };
                // Or a server would take the new row for one that a crash has left, and ask about it too.
                let lease = format!("proposal {id}");
                let open = async {
                    let case = self.open_case(id, &owner, purpose, brief).await?;
                    self.store().set_star(&caller.user, &case.subject(), true).await?;
                    self.ask_about(case).await
                };
                let case = self
                    .alone(&lease, open)
                    .await?
                    .ok_or_else(|| ErrorKind::Conflict.error("it is proposed already"))?;
                return Ok(format!(
                    "It is proposal {}. Nothing is built until a person approves it: toolyard approve {}",
                    case.row.id, case.row.approval_id
                ));
            }
        };
        let context = json!({"tool": name, "confidence": confidence, "refusal": refusal});
        self.record(
            [&caller.user, &conversation.agent_id, &conversation.id],
            "PROPOSE_TOOL",
            &reason,
            &context,
            Outcome::Failure,
        )
        .await;
        Ok(format!("It was not proposed. {refusal}"))
    }
}
