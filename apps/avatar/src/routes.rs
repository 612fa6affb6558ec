//! The page, and the routes that its scripts call.

use askama::Template;
use serde::Deserialize;
use toolyard_app::{Chat, Html, Page, Platform, Visit, assets, ui};
use toolyard_community::web::{Asked, data, no_such_page, sent};
use toolyard_types::{ErrorKind, Result, Scope};

use crate::judge::{self, REACTIONS};
use crate::repertoire::{self, Repertoire};
use crate::uploads::{self, Label};

pub(crate) async fn answer(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    let (caller, user) = (visit.caller, visit.caller.user.as_str());
    if user.is_empty() {
        return Err(ErrorKind::Unauthenticated.error("sign in first"));
    }
    caller.need(if visit.path.starts_with("api/uploads") { Scope::Collections } else { Scope::Run })?;
    match (visit.path, visit.body) {
        ("", None) => page(platform, visit).await,
        ("api/repertoire", None) => Repertoire::of(platform, user).await.map(data),
        ("api/judge", Some(_)) => judge::judge(platform, user, sent(visit)?).await.map(data),
        ("api/uploads", Some(content)) => {
            let asked = Asked::of(visit);
            let [file_name, name, reaction] = ["file", "name", "reaction"].map(|it| asked.text(it).to_owned());
            uploads::add(platform, user, content.into(), Label { file_name, name, reaction }).await.map(data)
        }
        ("api/uploads/remove", Some(_)) => {
            #[derive(Deserialize)]
            #[serde(deny_unknown_fields)]
            struct Unwanted {
                id: String,
            }
            uploads::remove(platform, user, &sent::<Unwanted>(visit)?.id).await.map(data)
        }
        (path, None) if let Some(id) = path.strip_prefix("api/files/") => {
            Ok(Page::Lasting { media_type: "model/gltf-binary", content: repertoire::file(platform, user, id).await? })
        }
        _ => Err(no_such_page()),
    }
}

async fn page(platform: &Platform, visit: &Visit<'_>) -> Result<Page> {
    #[derive(Template)]
    #[template(path = "avatar.html")]
    struct Shown<'a> {
        chat: Chat,
        user: &'a str,
        folder: String,
        reactions: Vec<(String, String)>,
    }
    let asked = Asked::of(visit);
    let given = |name| Some(asked.text(name).to_owned()).filter(|text| !text.is_empty());
    let shown = Shown {
        chat: Chat::open(platform, visit.caller, given("agent"), given("conversation")).await?,
        user: &visit.caller.user,
        folder: assets::folder_of(&crate::Avatar),
        reactions: REACTIONS.iter().map(|it| (it.name.clone(), format!("When a reply {}", it.about))).collect(),
    };
    Ok(Page::Shown { title: "Avatar".into(), body: Html::of(&shown), has_more: false })
}
