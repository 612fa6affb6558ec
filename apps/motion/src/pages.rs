//! The library and the editor, under `/apps/motion`.

use std::sync::LazyLock;

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::assets::{Asset, SCRIPT, STYLE, folder_of};
use toolyard_app::off_the_runtime;
use toolyard_app::{Html, Page, Platform, Visit, ui};
use toolyard_registry::CallRequest;
use toolyard_types::{ErrorKind, Json, Result, Scope, Silent};

use crate::shelf::{Listed, Shelf, id_of};
use crate::subject::{Subject, source_of};
use crate::{Motions, NAME, command, picture, writing};

pub(crate) const ASSETS: &[Asset] = &[
    ("motion.css", STYLE, include_str!("../assets/motion.css")),
    ("editor.js", SCRIPT, include_str!("../assets/editor.js")),
    ("preview.js", SCRIPT, include_str!("../assets/preview.js")),
];
const GLB: &str = "model/gltf-binary";

#[derive(Template)]
#[template(path = "library.html")]
struct Library<'a> {
    assets: String,
    query: &'a str,
    motions: &'a [Listed],
}

#[derive(Template)]
#[template(path = "editor.html")]
struct Editor<'a> {
    assets: String,
    id: &'a str,
    source: &'a str,
    is_own: bool,
    manual: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Form {
    q: String,
    id: String,
    motion: String,
}

fn data(value: Value) -> Page {
    Page::File { media_type: "application/json", content: json!({"data": value}).to_string().into() }
}

fn invalid(fault: impl std::fmt::Display) -> toolyard_types::Error {
    ErrorKind::InvalidInput.error(format!("the request is not valid: {fault}"))
}

fn editor(id: &str, source: &str, is_own: bool) -> Page {
    let manual = writing::MANUAL.split_once('\n').map_or("", |(_, rest)| rest);
    let body = Html::of(&Editor { assets: folder_of(&Motions), id, source, is_own, manual });
    Page::Shown { title: if id.is_empty() { "New motion" } else { id }.into(), body, has_more: false }
}

/// What the editor shows after each change. It is no tool call, since each key that is typed would be a run in the log.
fn preview(source: String) -> Result<Value> {
    let clip = Subject::of(source).clip()?;
    let (report, clip) = (clip.check(), clip.in_place());
    let seat = clip.seat.map(|seat| seat.to_array());
    Ok(json!({"report": report, "seat": seat, "vrma": BASE64_STANDARD.encode(clip.to_vrma())}))
}

pub(crate) async fn answer(platform: &Platform, visit: Visit<'_>) -> Result<Page> {
    if visit.caller.user.is_empty() {
        return Err(ErrorKind::Unauthenticated.error("sign in first"));
    }
    visit.caller.need(Scope::Run)?;
    let shelf = Shelf { platform, owner: &visit.caller.user };
    let path: Vec<&str> = visit.path.split('/').filter(|part| !part.is_empty()).collect();
    let form = |body| serde_json::from_slice::<Form>(body).map_err(invalid);
    Ok(match (&path[..], visit.body) {
        ([], None) => {
            let query: Form = serde_urlencoded::from_str(visit.query).map_err(invalid)?;
            let (motions, has_more) = visit.window.over(shelf.list(&query.q).await?);
            let library = Library { assets: folder_of(&Motions), query: &query.q, motions: &motions };
            Page::Shown { title: "Motions".into(), body: Html::of(&library), has_more }
        }
        (["new"], None) => editor("", &command::starter("New motion", "", &[]), false),
        (["edit", id], None) => {
            let (source, is_own) = shelf.find(id).await?;
            editor(&id_of(id)?, &source, is_own)
        }
        (["pictures", id], None) => {
            let subject = Subject::of(shelf.find(id).await?.0);
            let drawn = off_the_runtime(move || subject.clip().and_then(|clip| picture::thumbnail(&clip)));
            Page::File { media_type: "image/png", content: drawn.await? }
        }
        (["figure.vrm"], None) => {
            static FIGURE: LazyLock<Vec<u8>> = LazyLock::new(|| toolyard_figure::LOOKS[0].vrm());
            Page::File { media_type: GLB, content: off_the_runtime(|| Ok(FIGURE.clone())).await? }
        }
        (["api", "preview"], Some(body)) => {
            let source = form(body)?.motion;
            data(off_the_runtime(|| preview(source)).await?)
        }
        (["api", "open"], Some(body)) => {
            let file = body.to_vec();
            data(json!({"source": off_the_runtime(move || source_of(&file)).await?}))
        }
        (["api", "remove"], Some(body)) => data(json!(shelf.remove(&form(body)?.id).await?)),
        (["api", "tools", tool], Some(body)) => {
            let input: Json = serde_json::from_slice(body).map_err(invalid)?;
            let request = CallRequest::new(format!("{NAME}::{tool}").parse()?, input);
            data(Box::pin(platform.call(visit.caller, request, &Silent)).await.result?.to_value()?)
        }
        _ => return Err(ErrorKind::NotFound.error("there is no such page")),
    })
}
