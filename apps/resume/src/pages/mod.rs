//! The registry's URLs, and the app's own pages, under `/apps/resume`.

mod actions;
mod own;
mod timeline;
mod views;

use askama::Template;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::assets::{Asset, SCRIPT, STYLE};
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_store::OWNER_ID;
use toolyard_types::{Error, ErrorKind, Result, Scope};

use crate::document::{invalid, schema};
use crate::library::USUAL_NAME;
use crate::render::{Format, Options, render, theme};
use crate::tables::resume;
use crate::{Cx, gist, library, tailor};

const ROOT: &str = "/apps/resume";
pub(crate) const ASSETS: &[Asset] = &[
    ("resume.css", STYLE, include_str!("../../assets/resume.css")),
    ("resume.js", SCRIPT, include_str!("../../assets/resume.js")),
    ("graph.js", SCRIPT, include_str!("../../assets/graph.js")),
    ("tree.js", SCRIPT, include_str!("../../assets/tree.js")),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Query {
    theme: Option<String>,
    gistname: Option<String>,
    llm: Option<String>,
    /// The rest are for our own pages.
    job: Option<String>,
    q: Option<String>,
    remote: Option<String>,
    file: Option<String>,
}

/// A resume that an address names.
struct Found {
    user: String,
    resume: Value,
    /// With none, it is a gist.
    stored: Option<resume::Model>,
    is_own: bool,
}

fn not_found() -> Error {
    ErrorKind::NotFound.error("there is no such page")
}

fn json_page(value: &Value) -> Page {
    Page::File { media_type: Format::Json.media_type(), content: value.to_string().into() }
}

fn shown(title: &str, body: &impl Template, has_more: bool) -> Page {
    #[derive(Template)]
    #[template(path = "with-assets.html")]
    struct WithAssets(String, Html);
    let body = Html::of(&WithAssets(toolyard_app::assets::folder_of(&crate::Resume), Html::of(body)));
    Page::Shown { title: title.into(), body, has_more }
}

fn need(visit: &Visit<'_>, scope: Scope) -> Result<()> {
    if visit.caller.user.is_empty() {
        Err(ErrorKind::Unauthenticated.error("sign in first"))
    } else {
        visit.caller.need(scope)
    }
}

/// Whose installed themes serve a resume that nobody here owns.
fn host<'a>(platform: &'a Platform, visit: &Visit<'_>) -> Cx<'a> {
    Cx::acting_for(platform, if visit.caller.has(Scope::Run) { &visit.caller.user } else { OWNER_ID })
}

pub(crate) async fn answer(platform: &Platform, visit: Visit<'_>) -> Result<Page> {
    let query: Query =
        serde_urlencoded::from_str(visit.query).map_err(|fault| invalid(format!("the query is not valid: {fault}")))?;
    let path: Vec<&str> = visit.path.split('/').filter(|part| !part.is_empty()).collect();
    // A key that may not run tools sees what a visitor sees.
    let cx = Cx::acting_for(platform, if visit.caller.has(Scope::Run) { &visit.caller.user } else { "" });
    match (&path[..], visit.body) {
        (["api", rest @ ..], Some(body)) => Box::pin(actions::post(&cx, &visit, rest, &query, body)).await,
        (_, Some(_)) => Err(not_found()),
        (["api", "themes"], _) => Ok(json_page(&json!(theme::installed(&host(platform, &visit)).await?))),
        (["api", "schema"], _) => Ok(json_page(&schema::RESUME.describe())),
        (["api", "job-schema"], _) => Ok(json_page(&schema::JOB.describe())),
        ([] | ["-", ..], _) => {
            need(&visit, Scope::Run)?;
            Box::pin(own::page(&cx, path.get(1..).unwrap_or_default(), visit.window)).await
        }
        (["api", "resume", file] | [file], _) => Box::pin(rendered(&cx, &visit, file, &query)).await,
        ([user, view], _) if *user != "api" => Box::pin(views::page(&cx, &visit, user, view, &query)).await,
        _ => Err(not_found()),
    }
}

/// A private resume is passed over as a missing one is, so nothing shows that it is there.
async fn find(cx: &Cx<'_>, user: &str, query: &Query) -> Result<Found> {
    let file = query.gistname.as_deref().filter(|name| !name.is_empty());
    let (account, name) = (cx.store().user_called(user).await?, library::name(file.unwrap_or(USUAL_NAME)));
    if let (Some(account), Ok(name)) = (account.filter(|it| it.name.eq_ignore_ascii_case(user)), name) {
        let (owner, is_own) = (Cx::acting_for(cx, &account.id), account.id == cx.user());
        if let Some(stored) = library::find(&owner, &name).await?.filter(|it| is_own || it.is_published) {
            let resume = library::current(&owner, &name).await?.content.0;
            return Ok(Found { user: account.name, resume, stored: Some(stored), is_own });
        }
    }
    Ok(Found { user: user.into(), resume: gist::read(cx, user, file).await?, stored: None, is_own: false })
}

impl Found {
    /// `rest` is an extension or a page.
    fn link(&self, query: &Query, rest: &str) -> String {
        let file = query.gistname.as_deref().filter(|name| !name.is_empty() && *name != USUAL_NAME);
        let query = file.map(|name| format!("?gistname={}", ui::segment(name))).unwrap_or_default();
        format!("{ROOT}/{}{rest}{query}", ui::segment(&self.user))
    }

    async fn rewritten(&self, cx: &Cx<'_>, instruction: &str) -> Result<Value> {
        let open = self.stored.as_ref().filter(|stored| stored.allows_rewrites && !self.is_own);
        let payer = Cx::acting_for(cx, open.map_or(cx.user(), |stored| &stored.owner_id));
        if payer.user().is_empty() {
            return Err(ErrorKind::Denied.error("visitors may not have this resume rewritten").hint(
                "sign in to use your own model key, or have its owner run: toolyard resume publish --allow-rewrites",
            ));
        }
        let name = self.stored.as_ref().filter(|it| it.owner_id == payer.user()).map_or(&self.user, |it| &it.name);
        let request = tailor::Request { instruction, name, is_for_visitor: open.is_some() };
        Ok(tailor::rewrite(&payer, &self.resume, request).await?.0)
    }
}

async fn rendered(cx: &Cx<'_>, visit: &Visit<'_>, file: &str, query: &Query) -> Result<Page> {
    let (user, extension) = file.rsplit_once('.').unwrap_or((file, "html"));
    let (format, mut found) = (Format::of_extension(extension)?, find(cx, user, query).await?);
    let themes = found.stored.as_ref().map_or_else(|| host(cx, visit), |stored| Cx::acting_for(cx, &stored.owner_id));
    if query.theme.as_ref().is_some_and(|name| name.eq_ignore_ascii_case("random")) {
        let (all, random) = (theme::installed(&themes).await?, std::hash::RandomState::new());
        let chosen = &all[std::hash::BuildHasher::hash_one(&random, 0) as usize % all.len()];
        let kept = url::form_urlencoded::parse(visit.query.as_bytes()).filter(|(name, _)| name != "theme");
        let query = url::form_urlencoded::Serializer::new(String::new())
            .extend_pairs(kept)
            .append_pair("theme", chosen)
            .finish();
        return Ok(Page::Elsewhere(format!("{ROOT}/{}?{query}", ui::segment(file))));
    }
    if let Some(instruction) = query.llm.as_deref().filter(|it| !it.is_empty()) {
        found.resume = found.rewritten(cx, instruction).await?;
    }
    let url = format!("{}{}", visit.base_url, found.link(query, ""));
    page_of(&themes, &found.resume, Options { format, theme: query.theme.as_deref(), url: Some(&url) }).await
}

async fn page_of(cx: &Cx<'_>, resume: &Value, options: Options<'_>) -> Result<Page> {
    let format = options.format;
    // The registry's clients expect 400 from a theme that fails.
    let content = render(cx, resume, options).await.map_err(|error| match error.kind {
        ErrorKind::Tool | ErrorKind::Package => Error { kind: ErrorKind::InvalidInput, detail: None, ..error },
        _ => error,
    })?;
    Ok(match format {
        Format::Html => Page::Foreign(String::from_utf8_lossy(&content).into_owned()),
        _ => Page::File { media_type: format.media_type(), content },
    })
}
