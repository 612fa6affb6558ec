//! What the pages' forms post, and the registry's route for rendering.

use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::{Page, Visit};
use toolyard_registry::CallRequest;
use toolyard_types::{Context, Result, Scope, Silent};

use super::{Query, host, json_page, need, not_found, page_of};
use crate::advice::coach;
use crate::document::{self, invalid};
use crate::import::Content;
use crate::library::USUAL_NAME;
use crate::render::Options;
use crate::{Cx, NAME, library};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Form {
    resume: Value,
    /// The one that the form showed.
    version: i64,
    to: Option<i64>,
    is_published: bool,
    allows_rewrites: bool,
}

pub(super) async fn post(cx: &Cx<'_>, visit: &Visit<'_>, path: &[&str], query: &Query, body: &[u8]) -> Result<Page> {
    let form = || -> Result<Form> {
        serde_json::from_value(document::parse(body, "the body")?)
            .map_err(|fault| invalid(format!("the body is not valid: {fault}")))
    };
    let resume_in =
        |form: Form| Some(form.resume).filter(Value::is_object).ok_or_else(|| invalid("`resume` must be an object"));
    let data = match path {
        ["theme", theme @ ..] => {
            let options = Options { theme: Some(&theme.join("/")), ..Options::default() };
            return page_of(&host(cx, visit), &resume_in(form()?)?, options).await;
        }
        ["tools", tool] => {
            need(visit, Scope::Run)?;
            let request = CallRequest::new(format!("{NAME}::{tool}").parse()?, document::parse(body, "the body")?);
            cx.call(visit.caller, request, &Silent).await.result?.to_value()?
        }
        // From here on, a person acts: a key that could do these could approve its own edits.
        ["import"] => {
            need(visit, Scope::Run).and(need(visit, Scope::Approve))?;
            let (bytes, file) =
                (body.to_vec(), toolyard_types::text::head(query.file.as_deref().unwrap_or("the file"), 200));
            let content =
                tokio::task::spawn_blocking(move || Content::of(&bytes, &file)).await.cannot("read the file")??;
            content.keep(cx, query.gistname.as_deref().unwrap_or(USUAL_NAME)).await?
        }
        ["stored", name, action] => {
            need(visit, Scope::Run)
                .and(need(visit, if *action == "publish" { Scope::Publish } else { Scope::Approve }))?;
            let form = form()?;
            match *action {
                "publish" => json!(library::publish(cx, name, form.is_published, form.allows_rewrites).await?),
                "undo" => json!({"version": library::undo(cx, name, form.to).await?}),
                "remove" => json!(library::remove(cx, name).await?),
                "forget-chat" => json!(coach::keep(cx, name, Vec::new()).await?),
                "save" => {
                    let last = library::version(cx, name, form.version).await?;
                    json!({"version": library::save(cx, name, Some(&last), resume_in(form)?, "Edited").await?})
                }
                _ => return Err(not_found()),
            }
        }
        _ => return Err(not_found()),
    };
    Ok(json_page(&json!({"data": data})))
}
