//! The thread for X. It goes out through a tool that asks first, so a person reads all of it beforehand.

use serde_json::json;
use toolyard_app::Platform;
use toolyard_app::ui::count;
use toolyard_forge::without_mentions;
use toolyard_registry::approvals::State as Decision;
use toolyard_registry::{CallRequest, Caller};
use toolyard_types::{Error, ErrorKind, Result, Silent, text};

use super::posts::Post;
use crate::digest::{Activity, Digest};
use crate::entry::Kind;
use crate::markdown;

const TOOL: &str = "bot-x::postThreadToX";
const REPOSITORIES: usize = 4;
/// X takes 280, and weighs no character at more than its bytes. The rest is for names that it reads as links.
const TWEET_BYTES: usize = 220;

/// X refuses a text that it has had before, so each has its date.
pub(super) fn tweets(digest: &Digest, title: &str) -> Vec<String> {
    let of_activity = |activity: &Activity| {
        let mut entries: Vec<_> = activity.by_people().collect();
        entries.sort_by_key(|entry| entry.kind.min(Kind::Performance));
        let lines: String =
            entries.iter().take(2).map(|entry| format!("\n- {}", text::head(entry.summary(), 75))).collect();
        format!(
            "{}, {} to {}:{lines}",
            activity.name,
            count(activity.totals.commits, "commit"),
            digest.period.until.format("%-d %b")
        )
    };
    let first = format!(
        "{}\n\n{}: {}",
        text::head(title, 100),
        markdown::headline(digest),
        markdown::breakdown(&digest.totals)
    );
    let rest = digest.active().filter(|activity| activity.totals.by_people > 0).take(REPOSITORIES).map(of_activity);
    [first].into_iter().chain(rest).map(|tweet| text::head(&without_mentions(&tweet), TWEET_BYTES)).collect()
}

pub(super) async fn send(platform: &Platform, post: &mut Post) -> Result<()> {
    let (owner, state) = (Caller::owner(), &mut post.state.0);
    if let Some(id) = &state.approval {
        match platform.approval(&owner, id).await?.state {
            Decision::Pending => return Ok(()),
            decision => state.is_thread_refused = matches!(decision, Decision::Rejected | Decision::RolledBack),
        }
        state.approval = None;
    }
    if state.is_thread_refused {
        return Ok(());
    }
    let link = state.site.as_ref().map(|site| format!("The whole post, for {}: {site}", post.words.period.dates()));
    let input = json!({"texts": post.words.thread.iter().chain(&link).collect::<Vec<_>>()});
    match Box::pin(platform.call(&owner, CallRequest::new(TOOL.parse()?, input), &Silent)).await.result {
        Err(Error { kind: ErrorKind::Pending, approval: Some(id), .. }) => state.approval = Some(id.into()),
        sent => state.thread = Some(sent?.to_value()?["tweets"][0]["url"].as_str().unwrap_or_default().into()),
    }
    Ok(())
}
