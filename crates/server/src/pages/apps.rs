//! The list of apps, and the way to each one's own pages.

use askama::Template;

use toolyard_app::{App, AppStatus, Html, Page, Visit, ui};
use toolyard_types::{ErrorKind, Scope};

use super::Plain;
use super::frame::Screen;

use crate::gate::Access::{Reader, With};
use crate::request::Cx;
use crate::table::{Handled, Table, Takes};

pub(super) fn add_to(table: &mut Table) {
    table.add("GET /dashboard/apps", With(Scope::Search), "Apps", list);
    table.add("GET /apps/{app}", Reader, "An app", page);
    table.add("GET /apps/{app}/{*path}", Reader, "A page of an app", page);
    table.add("GET /assets/libraries/{*path}", Reader, "A script that pages import", library);
    table.add("POST /apps/{app}/{*path}", Reader, "A route of an app", post).takes = Takes::Upload;
}

pub(super) fn add_addresses(table: &mut Table, apps: &[&dyn App]) {
    for route in apps.iter().flat_map(|app| app.addresses()) {
        match route.starts_with("GET ") {
            true => _ = table.add(route, Reader, "A route of an app", page),
            false => table.add(route, Reader, "A route of an app", post).takes = Takes::Upload,
        }
    }
}

/// The app that is asked for, and the path within it.
fn target(cx: &Cx) -> Handled<(&'static dyn App, String)> {
    let (platform, rest) = (&cx.server.platform, cx.param("path"));
    let asked = cx.visit.as_ref().map_or("", |visit| visit.uri.path());
    let within = |route: &&str| {
        let path = route.split_once(' ')?.1;
        let is_it = path.strip_suffix("{*path}").map_or(path == asked, |start| asked.starts_with(start));
        is_it.then(|| path[1..].replace("{*path}", rest))
    };
    let own = platform.built_in().iter().find_map(|app| Some((*app, app.addresses().iter().find_map(within)?)));
    own.map_or_else(|| Ok((platform.app(cx.param("app"))?, rest.into())), Ok)
}

async fn list(cx: Cx, _: Plain) -> Handled<Screen> {
    #[derive(Template)]
    #[template(path = "apps.html")]
    struct Apps<'a> {
        cx: &'a Cx,
        apps: Vec<AppStatus>,
    }
    cx.screen("Apps", Apps { cx: &cx, apps: cx.server.platform.apps().await? }).await
}

async fn library(cx: Cx, _: Plain) -> Handled<Screen> {
    Ok(Screen::Library(cx.server.platform.library_script(cx.param("path")).await?))
}

async fn page(cx: Cx, _: Plain) -> Handled<Screen> {
    visit(&cx, None).await
}

async fn post(cx: Cx, _: Plain) -> Handled<Screen> {
    visit(&cx, Some(&cx.upload)).await
}

async fn visit(cx: &Cx, body: Option<&[u8]>) -> Handled<Screen> {
    #[derive(Template)]
    #[template(ext = "html", source = "{{ self.0 }}{{ self.1 }}")]
    struct Paged(Html, Html);
    let platform = &cx.server.platform;
    let (app, path) = target(cx)?;
    if !platform.is_enabled(app).await? {
        let error = ErrorKind::NotFound.error(format!("the app {} is not enabled", app.name()));
        return Err(error.hint(format!("toolyard app enable {}", app.name())).into());
    }
    if cx.caller.terms.collection.is_some() || cx.caller.terms.source.is_some() {
        return Err(ErrorKind::Denied.error("a key that is limited to a collection or source opens no app").into());
    }
    let (base_url, query) = cx.visit.as_ref().map_or(("", None), |asked| (&*asked.base_url, asked.uri.query()));
    let (path, query) = (path.as_str(), query.unwrap_or_default());
    let visit = Visit { caller: &cx.caller, path, window: cx.window, query, body, base_url };
    Ok(match app.page(platform, visit).await? {
        Page::Shown { title, body, has_more } => cx.screen(&title, Paged(body, cx.pager_if(has_more))).await?,
        Page::File { media_type, content } => {
            let is_played = media_type.starts_with("audio/") || media_type.starts_with("video/");
            let header = cx.visit.as_ref().and_then(|asked| asked.range.as_deref()).filter(|_| is_played);
            match header.and_then(|header| super::ranges::asked(header, content.len())) {
                Some(range) => Screen::Part(media_type, content, range),
                None => Screen::File(media_type, content),
            }
        }
        Page::Lasting { media_type, content } => Screen::Lasting(media_type, content),
        Page::Failed(kind, body) => Screen::Failed(kind, body),
        Page::Socket(socket) => super::sockets::open(cx, socket).await?,
        Page::Foreign(html) => Screen::Foreign(html),
        Page::Elsewhere(path) => Screen::Elsewhere(path),
    })
}
