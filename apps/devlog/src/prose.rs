//! A first-person post by a model. It is asked again until all that it says can be found in the data.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolyard_git::Opener;
use toolyard_types::{ErrorKind, Result, text};

use crate::checking::{Facts, Report};
use crate::digest::{Activity, Digest};
use crate::entry::Kind;
use crate::markdown;

const SHOWN_COMMITS: usize = 120;
const SHOWN_REPOSITORIES: usize = 30;

#[derive(Deserialize, JsonSchema)]
struct Draft {
    #[schemars(length(min = 5, max = 120), regex(pattern = "^[^\\n]*$"))]
    title: String,
    /// In Markdown, without the title.
    #[schemars(length(max = 20_000))]
    body: String,
}

#[derive(Serialize)]
pub(crate) struct Prose {
    pub title: String,
    pub markdown: String,
    pub report: Report,
}

fn brief(digest: &Digest) -> Value {
    let each = SHOWN_COMMITS / digest.active().count().clamp(1, SHOWN_REPOSITORIES);
    let of_activity = |activity: &Activity| {
        let mut entries: Vec<_> = activity.by_people().collect();
        entries.sort_by_key(|entry| (!entry.is_breaking, entry.kind > Kind::Performance));
        let commits = entries.iter().take(each).map(|it| {
            json!({"id": it.short_id(), "subject": text::head(&it.subject, 200), "body": text::head(&it.body, 200)})
        });
        let summary = format!("{} commits: {}", activity.totals.commits, markdown::breakdown(&activity.totals));
        json!({"name": activity.name, "url": activity.url, "summary": summary, "commits": commits.collect::<Vec<_>>()})
    };
    let notable = digest.notable.iter().map(|it| {
        json!({"repository": it.repository, "id": it.id.get(..8), "subject": text::head(&it.subject, 200), "reason": it.reason})
    });
    json!({
        "period": digest.period.dates(),
        "summary": format!("{}: {}", markdown::headline(digest), markdown::breakdown(&digest.totals)),
        "themes": digest.themes,
        "mostChangedFiles": digest.most_changed_files,
        "notable": notable.collect::<Vec<_>>(),
        "links": digest.links,
        "repositories": digest.active().take(SHOWN_REPOSITORIES).map(of_activity).collect::<Vec<_>>(),
    })
}

pub(crate) async fn write(opener: &Opener<'_>, digest: &Digest) -> Result<Prose> {
    if digest.totals.by_people == 0 {
        return Err(ErrorKind::NotFound
            .error(format!("nobody made a commit from {}", digest.period.dates()))
            .hint("try --since"));
    }
    let (brief, whole) = (brief(digest), |draft: &Draft| format!("# {}\n\n{}", draft.title.trim(), draft.body.trim()));
    let facts = Facts::of(digest, &brief);
    let check = |draft: &Draft| facts.check(&whole(draft)).map(drop);
    let draft: Draft = opener.platform.ask_model(opener.user, None, include_str!("prose.md"), &brief, check).await?;
    let report = facts.check(&whole(&draft)).map_err(|fault| ErrorKind::Unreachable.error(fault))?;
    Ok(Prose { markdown: whole(&draft), title: draft.title.trim().into(), report })
}
