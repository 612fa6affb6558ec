//! The list of runs, and each run beside what came before it.

use std::collections::HashMap;

use askama::Template;
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Result, Scope};

use crate::history::{self, Run};
use crate::record::{Brief, Issue, Severity};
use crate::report::text::{of_spending, of_summary};

/// A block that has issues, or had some the last time that it was checked.
struct Change<'a> {
    name: &'a str,
    /// With none, it had not been checked.
    before: Option<Vec<Issue>>,
    after: &'a [Issue],
}

impl Brief {
    fn blocks(&self) -> impl Iterator<Item = (&str, &[Issue])> {
        let clean = self.clean_blocks.iter().map(|name| (name.as_str(), &[][..]));
        self.issues.iter().map(|(name, issues)| (name.as_str(), &issues[..])).chain(clean)
    }
}

fn badge(severity: &Severity) -> Html {
    ui::badge(["bad", "warn", ""][*severity as usize], severity.as_str())
}

pub(crate) async fn show(platform: &Platform, Visit { caller, path, window, .. }: Visit<'_>) -> Result<Page> {
    if caller.user.is_empty() {
        return Err(ErrorKind::Unauthenticated.error("sign in first"));
    }
    caller.need(Scope::Usage)?;
    if !path.is_empty() {
        return one(platform, history::find(platform, &caller.user, path).await?, window).await;
    }
    #[derive(Template)]
    #[template(path = "runs.html")]
    struct Runs<'a> {
        runs: &'a [Run],
    }
    let (runs, has_more) = window.cut(history::list(platform, &caller.user, window.ahead()).await?);
    Ok(Page::Shown { title: "Checks".into(), body: Html::of(&Runs { runs: &runs }), has_more })
}

async fn one(platform: &Platform, run: Run, window: Window) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "run.html")]
    struct Shown<'a> {
        run: &'a Run,
        changes: Vec<Change<'a>>,
    }
    let (mut before, mut last) = (HashMap::<String, Vec<Issue>>::new(), history::before(platform, &run).await?);
    while let Some(earlier) = last.take() {
        earlier
            .brief
            .blocks()
            .for_each(|(name, issues)| _ = before.entry(name.into()).or_insert_with(|| issues.into()));
        if run.brief.blocks().any(|(name, _)| !before.contains_key(name)) {
            last = history::before(platform, &earlier).await?;
        }
    }
    let all = run.brief.blocks().map(|(name, after)| Change { name, before: before.remove(name), after });
    let all = all
        .filter(|change| !change.after.is_empty() || change.before.as_ref().is_some_and(|issues| !issues.is_empty()));
    let (changes, has_more) = window.over(all);
    Ok(Page::Shown { title: run.name.clone(), body: Html::of(&Shown { run: &run, changes }), has_more })
}
