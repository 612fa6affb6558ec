//! The pages of one resume, at `/{user}/{view}`. Jobs and decisions are always those of the user who looks.

use askama::Template;
use toolyard_app::{Html, Page, Visit, ui};
use toolyard_model::Message;
use toolyard_registry::approvals::Approval;
use toolyard_store::Window;
use toolyard_types::{ErrorKind, Result, Scope};

use super::timeline::Timeline;
use super::{Found, Query, find, json_page, need, not_found, shown};
use crate::advice::coach;
use crate::advice::critique::{self, Critique};
use crate::advice::pathways::{self, Pathway};
use crate::advice::skill_tree::{self, Branch};
use crate::document::{Loose, difference, pretty};
use crate::jobs::matching::{self, MAX_MATCHES, Match, Wish};
use crate::jobs::{feedback, graph};
use crate::render::theme;
use crate::tables::{self, resume};
use crate::tools::job_if_any;
use crate::{Cx, library, proposals};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Audience {
    Anyone,
    SignedIn,
    Owner,
}

const VIEWS: [(&str, &str, Audience); 14] = [
    ("dashboard", "Overview", Audience::Anyone),
    ("jobs", "Jobs", Audience::SignedIn),
    ("jobs-graph", "Graph", Audience::SignedIn),
    ("pathways", "Pathways", Audience::SignedIn),
    ("timeline", "Timeline", Audience::Anyone),
    ("skills", "Skills", Audience::Anyone),
    ("ats", "Critique", Audience::Anyone),
    ("coach", "Coach", Audience::Owner),
    ("letter", "Letter", Audience::SignedIn),
    ("interview", "Interview", Audience::SignedIn),
    ("suggestions", "Suggestions", Audience::SignedIn),
    ("decisions", "Decisions", Audience::SignedIn),
    ("json", "JSON", Audience::Anyone),
    ("history", "History", Audience::Owner),
];
const JOBS_TO_CHOOSE: usize = 30;

struct View<'a> {
    cx: &'a Cx<'a>,
    found: Found,
    query: &'a Query,
    window: Window,
}

pub(super) async fn page(cx: &Cx<'_>, visit: &Visit<'_>, user: &str, name: &str, query: &Query) -> Result<Page> {
    let known = VIEWS.iter().find(|view| view.0 == name.trim_end_matches(".json")).ok_or_else(not_found)?;
    if known.2 > Audience::Anyone {
        need(visit, Scope::Run)?;
    }
    let view = View { cx, found: find(cx, user, query).await?, query, window: visit.window };
    let (resume, mut has_more) = (&view.found.resume, false);
    let body = match name {
        "dashboard" => view.dashboard().await?,
        "jobs" => view.jobs(&mut has_more).await?,
        "jobs-graph" => Html::of(&Graph { data: view.link("/jobs-graph.json") }),
        "jobs-graph.json" => return Ok(json_page(&graph::of(&view.matches(MAX_MATCHES).await?))),
        "pathways" => Html::of(&Pathways { pathways: or_none(pathways::of(cx, resume).await)? }),
        "timeline" => Html::of(&Timeline::of(resume, &or_none(pathways::of(cx, resume).await)?)),
        "skills" => Html::of(&SkillTree { branches: skill_tree::of(cx, resume).await? }),
        "ats" => {
            Html::of(&Scored { critique: critique::of(resume, job_if_any(cx, query.job.as_deref()).await?.as_ref()) })
        }
        "coach" => view.coach().await?,
        "letter" | "interview" | "suggestions" => view.writing(name).await?,
        "decisions" => view.decisions(&mut has_more).await?,
        "json" => Html::of(&Source { text: pretty(resume), own: view.own().ok() }),
        "history" => view.history(&mut has_more).await?,
        _ => return Err(not_found()),
    };
    #[derive(Template)]
    #[template(path = "view.html")]
    struct Framed<'a> {
        view: &'a View<'a>,
        /// Each a path and a label.
        tabs: Vec<(String, &'a str)>,
        current: &'a str,
        body: Html,
    }
    let audience = [Audience::Anyone, Audience::SignedIn, Audience::Owner]
        [usize::from(!cx.user().is_empty()) + usize::from(view.found.is_own)];
    let tabs = VIEWS.iter().filter(|it| it.2 <= audience).map(|it| (view.link(&format!("/{}", it.0)), it.1)).collect();
    Ok(shown(
        &format!("{}: {}", view.title(), known.1),
        &Framed { view: &view, tabs, current: known.1, body },
        has_more,
    ))
}

/// A resume with nothing to match by still has its pages.
fn or_none<T>(found: Result<Vec<T>>) -> Result<Vec<T>> {
    found.or_else(|error| if error.kind == ErrorKind::InvalidInput { Ok(Vec::new()) } else { Err(error) })
}

#[derive(Template)]
#[template(path = "graph.html")]
struct Graph {
    data: String,
}

#[derive(Template)]
#[template(path = "pathways.html")]
struct Pathways {
    pathways: Vec<Pathway>,
}

#[derive(Template)]
#[template(path = "skills.html")]
struct SkillTree {
    branches: Vec<Branch>,
}

#[derive(Template)]
#[template(path = "critique.html")]
struct Scored {
    critique: Critique,
}

#[derive(Template)]
#[template(path = "source.html")]
struct Source<'a> {
    text: String,
    own: Option<&'a resume::Model>,
}

impl View<'_> {
    fn title(&self) -> &str {
        Some(self.found.resume["basics"].text("name")).filter(|name| !name.is_empty()).unwrap_or(&self.found.user)
    }

    fn label(&self) -> &str {
        self.found.resume["basics"].text("label")
    }

    fn link(&self, rest: &str) -> String {
        self.found.link(self.query, rest)
    }

    fn link_with(&self, rest: &str, name: &str, value: &str) -> String {
        let link = self.link(rest);
        format!("{link}{}{name}={}", if link.contains('?') { '&' } else { '?' }, ui::segment(value))
    }

    fn own(&self) -> Result<&resume::Model> {
        let own = self.found.stored.as_ref().filter(|_| self.found.is_own);
        own.ok_or_else(|| {
            ErrorKind::Denied.error("that page is for a stored resume's owner").hint("toolyard resume import gist:USER")
        })
    }

    async fn matches(&self, limit: usize) -> Result<Vec<Match>> {
        let (query, remote, limit) = (self.query.q.clone(), self.query.remote.is_some(), Some(limit.min(MAX_MATCHES)));
        let found = matching::find(self.cx, &self.found.resume, &Wish { query, remote, limit, min_salary: None }).await;
        or_none(found.map(|found| found.matches))
    }

    fn windowed<T>(&self, all: Vec<T>, has_more: &mut bool) -> Vec<T> {
        let (shown, is_cut) = self.window.over(all);
        *has_more = is_cut;
        shown
    }

    async fn dashboard(&self) -> Result<Html> {
        #[derive(Template)]
        #[template(path = "dashboard.html")]
        struct Dashboard<'a> {
            view: &'a View<'a>,
            own: Option<&'a resume::Model>,
            themes: Vec<String>,
        }
        let owner = self.found.stored.as_ref().map_or(self.cx.user(), |stored| &stored.owner_id);
        let themes = theme::installed(&Cx::acting_for(self.cx, owner)).await?;
        Ok(Html::of(&Dashboard { view: self, own: self.own().ok(), themes }))
    }

    async fn jobs(&self, has_more: &mut bool) -> Result<Html> {
        #[derive(Template)]
        #[template(path = "jobs.html")]
        struct Jobs<'a> {
            view: &'a View<'a>,
            matches: Vec<Match>,
        }
        let all = self.matches(self.window.ahead().end()).await?;
        Ok(Html::of(&Jobs { view: self, matches: self.windowed(all, has_more) }))
    }

    async fn decisions(&self, has_more: &mut bool) -> Result<Html> {
        #[derive(Template)]
        #[template(path = "decisions.html")]
        struct Decisions {
            decisions: Vec<tables::feedback::Model>,
        }
        Ok(Html::of(&Decisions { decisions: self.windowed(feedback::all(self.cx).await?, has_more) }))
    }

    async fn writing(&self, kind: &str) -> Result<Html> {
        #[derive(Template)]
        #[template(path = "writing.html")]
        struct Writing<'a> {
            kind: &'a str,
            input: serde_json::Value,
            jobs: Vec<(String, String)>,
            chosen: &'a str,
        }
        let label = |title: &str, company: &str| crate::document::joined([title, company], ", ");
        let best = self.matches(JOBS_TO_CHOOSE).await?.into_iter().map(|it| it.posting);
        let mut jobs: Vec<_> = best.map(|it| (it.id, label(&it.title, &it.company))).collect();
        let chosen = self.query.job.as_deref().unwrap_or_default();
        if let Some(job) =
            job_if_any(self.cx, self.query.job.as_deref()).await?.filter(|_| jobs.iter().all(|it| it.0 != chosen))
        {
            jobs.push((chosen.into(), label(job.text("title"), job.text("company"))));
        }
        jobs.splice(..0, (kind != "letter").then(|| (String::new(), "No one job".into())));
        let input =
            serde_json::json!({"kind": kind, "resume": crate::advice::writing::for_a_model(&self.found.resume)});
        Ok(Html::of(&Writing { kind, input, jobs, chosen }))
    }

    async fn coach(&self) -> Result<Html> {
        #[derive(Template)]
        #[template(path = "coach.html")]
        struct Coach<'a> {
            view: &'a View<'a>,
            own: &'a resume::Model,
            messages: Vec<Message>,
            waiting: Vec<(Approval, String)>,
        }
        let own = self.own()?;
        let (messages, waiting) =
            (coach::messages(self.cx, &own.name).await?, proposals::waiting(self.cx, &own.name).await?);
        Ok(Html::of(&Coach { view: self, own, messages, waiting }))
    }

    async fn history(&self, has_more: &mut bool) -> Result<Html> {
        #[derive(Template)]
        #[template(path = "history.html")]
        struct History<'a> {
            own: &'a resume::Model,
            /// Each with how it differs from the one before.
            versions: Vec<(&'a tables::version::Model, String)>,
        }
        let own = self.own()?;
        let all = library::history(self.cx, &own.name, self.window.ahead()).await?;
        let changes =
            |at: usize| all.get(at + 1).map(|before| difference(&before.content, &all[at].content).join("\n"));
        let versions = all.iter().enumerate().map(|(at, version)| (version, changes(at).unwrap_or_default()));
        let (versions, is_cut) = self.window.cut(versions);
        *has_more = is_cut;
        Ok(Html::of(&History { own, versions }))
    }
}
