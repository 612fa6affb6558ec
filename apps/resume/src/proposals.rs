//! A tool's change to a stored resume, which waits for its owner in the approval queue.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_registry::approvals::{Action, Answered, AppChange, Approval, State};
use toolyard_store::Window;
use toolyard_types::{ContentHash, Context, ErrorKind, Result};

use crate::document::{difference, edit, pretty, schema};
use crate::{Cx, NAME, library};

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Change {
    Patch(Value),
    Whole(Value),
}

#[derive(Serialize, Deserialize)]
struct Payload {
    name: String,
    change: Change,
    /// Of the lines that the approver saw added and removed.
    effect: ContentHash,
}

impl Change {
    fn applied_to(&self, resume: &Value) -> Result<Value> {
        match self {
            Self::Patch(patch) => edit::apply(resume, patch),
            Self::Whole(whole) => schema::check(whole).map(|()| whole.clone()),
        }
    }
}

/// The values that a change takes away and brings, wherever they are, as other edits move lines and commas.
fn effect(before: &Value, after: &Value) -> ContentHash {
    let mut counts = std::collections::BTreeMap::<String, i64>::new();
    for (text, step) in [(pretty(before), -1), (pretty(after), 1)] {
        let values = text
            .lines()
            .map(|line| line.trim().trim_end_matches(','))
            .filter(|line| !line.ends_with(['[', ']', '{', '}']));
        values.for_each(|line| *counts.entry(line.into()).or_default() += step);
    }
    ContentHash::of_parts(
        counts.iter().filter(|(_, count)| **count != 0).map(|(line, count)| format!("{count} {line}")),
    )
}

pub(crate) async fn propose(cx: &Cx<'_>, name: &str, change: Change, reason: &str) -> Result<Value> {
    let last = library::current(cx, name).await?;
    let after = change.applied_to(&last.content)?;
    let details = difference(&last.content, &after);
    if details.is_empty() {
        return Ok(json!({"status": "unchanged"}));
    }
    let (name, reason) = (last.name, toolyard_types::text::head(reason.trim(), 200));
    let change = AppChange {
        app: NAME.into(),
        asker: cx.user().into(),
        summary: crate::document::joined([&*format!("change the resume {name}"), &reason], ": "),
        details: details.clone(),
        link: Some(format!("/apps/{NAME}/{}/coach?gistname={name}", cx.name_of(cx.user()).await?)),
        payload: json!(Payload { name, change, effect: effect(&last.content, &after) }),
    };
    let id = cx.propose_change(cx.user(), change).await?.id;
    let next = format!("the resume changes once its owner approves: toolyard approve {id}");
    Ok(json!({"status": "pending", "approval": id, "next": next, "difference": details.join("\n")}))
}

/// Those of one resume that wait, the oldest first, each with its lines.
pub(crate) async fn waiting(cx: &Cx<'_>, name: &str) -> Result<Vec<(Approval, String)>> {
    let all = cx.approvals(&Cx::of_user(cx.user()), Some(State::Pending), Window::first(500)).await?;
    let own = all.into_iter().rev().filter_map(|approval| match &approval.action {
        Action::App(change) if change.app == NAME && change.asker == cx.user() && change.payload["name"] == name => {
            let lines = change.details.join("\n");
            Some((approval, lines))
        }
        _ => None,
    });
    Ok(own.collect())
}

fn payload_of(approved: &Answered<'_>) -> Result<Payload> {
    serde_json::from_value(approved.change.payload.clone()).cannot("read the change")
}

/// Other changes may have come since, as long as this one still does what was shown.
pub(crate) async fn apply(cx: &Cx<'_>, approved: Answered<'_>) -> Result<Value> {
    let Payload { name, change, effect: shown } = payload_of(&approved)?;
    let last = library::current(cx, &name).await?;
    let after = change.applied_to(&last.content).ok().filter(|after| effect(&last.content, after) == shown);
    let stale = || ErrorKind::Conflict.error(format!("{name} has changed, and this would no longer do what it shows"));
    let after = after.ok_or_else(|| stale().hint("reject it, and ask for it again"))?;
    let number =
        library::save(cx, &name, Some(&last), after, &format!("Approved: {}", approved.change.summary)).await?;
    Ok(json!([last.number, number]))
}

pub(crate) async fn take_back(cx: &Cx<'_>, approved: Answered<'_>, undo: Value) -> Result<()> {
    let (name, [before, after]) =
        (payload_of(&approved)?.name, serde_json::from_value(undo).cannot("read the change")?);
    if library::current(cx, &name).await?.content != library::version(cx, &name, after).await?.content {
        let error = ErrorKind::Conflict.error(format!("{name} has changed since, and those changes would be lost"));
        return Err(error.hint(format!("toolyard resume undo {name} --to {before}")));
    }
    library::undo(cx, &name, Some(before)).await.map(drop)
}
