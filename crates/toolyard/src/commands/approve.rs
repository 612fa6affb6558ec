//! `toolyard approve`.

use clap::Args;
use serde_json::json;
use toolyard_registry::approvals::{Approval, State};
use toolyard_server::{Api, no_query};
use toolyard_types::{ErrorKind, Result};

use super::ALL;
use crate::cli::Format;
use crate::session::Session;
use crate::{output, prompt};

#[derive(Args)]
pub struct Approve {
    /// The request's id
    id: Option<String>,
    /// Refuse it
    #[arg(long, requires = "id")]
    reject: bool,
    /// Take back one that was approved
    #[arg(long, requires = "id", conflicts_with = "reject")]
    roll_back: bool,
    /// Also list those that have been answered
    #[arg(long, conflicts_with = "id")]
    all: bool,
    #[command(flatten)]
    format: Format,
}

pub async fn approve(session: &Session, Approve { id, reject, roll_back, all, format }: Approve) -> Result<()> {
    let Some(id) = id else {
        let approvals: Vec<Approval> =
            session.list("/api/approvals", json!({"state": (!all).then_some("pending")}), ALL).await?;
        output::list(&approvals, format, "Nothing is waiting.", |approval| {
            vec![
                approval.id.clone(),
                approval.state.as_str().into(),
                approval.requested_by.clone(),
                approval.summary.clone(),
            ]
        })?;
        let waiting = approvals.iter().filter(|approval| approval.state == State::Pending && !format.json);
        return waiting
            .filter(|approval| !details(approval).is_empty())
            .try_for_each(|approval| output::text(&format!("\n{}:{}", approval.id, details(approval))));
    };
    let path = format!("/api/approvals/{}", Api::part(&id));
    let (mut verb, mut done) = if roll_back { ("roll-back", "Rolled back") } else { ("approve", "Approved") };
    // The command is often pasted from an agent's message, which may not have said what it does.
    if verb == "approve" && !reject && prompt::can_ask() {
        let approval: Approval = session.ask(&format!("GET {path}"), no_query()).await?;
        let (details, Approval { requested_by, summary, .. }) = (details(&approval), approval);
        if !prompt::confirm(&format!("A key of {requested_by} asks to {summary}.{details}\nApprove?"))? {
            output::remark("It is still waiting.");
            return Ok(());
        }
    }
    if reject {
        (verb, done) = ("reject", "Rejected");
    }
    let approval: Approval = session.ask(&format!("POST {path}/{verb}"), no_query()).await?;
    output::remark(&format!("{done}: {}{}", approval.summary, details(&approval)));
    for name in approval.unset_secrets.iter().filter(|_| verb == "approve") {
        match prompt::can_ask() {
            true => super::secrets::set(session, name, None).await?,
            false => output::remark(&format!("note: {name} is not set yet; run: toolyard secret set {name}")),
        }
    }
    // A server takes the next step by itself, and a home may have none.
    if let Some(proposal) = approval.action.proposal().filter(|_| session.registry.is_some()) {
        super::proposals::build(session, proposal)
            .await
            .or_else(|error| if error.kind == ErrorKind::Conflict { Ok(()) } else { Err(error) })?;
    }
    if format.json { output::json(&approval) } else { Ok(()) }
}

/// For an agent that the person at this terminal is talking with. No is a refusal, which the agent is told of.
pub(super) async fn on_the_spot(session: &Session, id: &str) -> Result<()> {
    let path = format!("/api/approvals/{}", Api::part(id));
    let mut approval: Approval = session.ask(&format!("GET {path}"), no_query()).await?;
    if approval.state == State::Pending {
        let is_approved =
            prompt::confirm_afresh(&format!("The agent asks to {}.{}", approval.summary, details(&approval))).await?;
        approval =
            session.ask(&format!("POST {path}/{}", if is_approved { "approve" } else { "reject" }), no_query()).await?;
    }
    for name in approval.unset_secrets.iter().filter(|_| approval.state == State::Approved) {
        super::secrets::set(session, name, None).await?;
    }
    Ok(())
}

fn details(approval: &Approval) -> String {
    approval.action.details().iter().map(|line| format!("\n  {line}")).collect()
}
