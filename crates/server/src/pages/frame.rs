//! Puts a page in its frame, with the navigation that its reader may use.

use askama::Template;
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Redirect, Response};
use schemars::{Schema, SchemaGenerator};
use toolyard_app::{FOREIGN_POLICY, Frame, Html, Link, assets, content_policy, ui};
use toolyard_store::Window;
use toolyard_types::{Error, ErrorKind, Json, Scope};

use crate::Server;
use crate::answer::{Answer, Page, Refusal, status_and_code};
use crate::request::Cx;
use crate::table::Handled;

const APPROVALS: &str = "/dashboard/approvals";
const DASHBOARD: &[(&str, &str)] = &[
    ("/dashboard", "Overview"),
    (APPROVALS, "Approvals"),
    ("/dashboard/collections", "Collections"),
    ("/dashboard/agents", "Agents"),
    ("/dashboard/conversations", "Conversations"),
    ("/dashboard/scenarios", "Scenarios"),
    ("/dashboard/proposals", "Proposals"),
    ("/dashboard/apps", "Apps"),
    ("/dashboard/secrets", "Secrets"),
    ("/dashboard/grants", "Grants"),
    ("/dashboard/keys", "Keys"),
    ("/dashboard/runs", "Runs"),
    ("/dashboard/decisions", "Decisions"),
    ("/dashboard/credit", "Credit"),
    ("/dashboard/account", "Account"),
];
const ADMIN: &[(&str, &str)] = &[
    ("/admin", "Stats"),
    ("/admin/users", "Users"),
    ("/admin/jobs", "Sync and jobs"),
    ("/admin/broken", "Broken tools"),
    ("/admin/reports", "Moderation"),
    ("/admin/audit", "Audit trail"),
];

/// The address that was asked for.
#[derive(Default)]
pub(crate) struct Visit {
    pub(super) base_url: String,
    pub(super) uri: Uri,
    cookies: String,
    pub(super) range: Option<String>,
    /// All of it, if it asks for another protocol.
    pub(super) upgrade: Option<Box<Parts>>,
}

impl Visit {
    pub fn of(server: &Server, head: &Parts) -> Self {
        let cookies = head.headers.get(header::COOKIE).and_then(|all| all.to_str().ok()).unwrap_or_default().into();
        let range = head.headers.get(header::RANGE).and_then(|range| Some(range.to_str().ok()?.to_owned()));
        let upgrade = head.headers.contains_key(header::UPGRADE).then(|| Box::new(head.clone()));
        Self { base_url: crate::oauth::base_url(server, head), uri: head.uri.clone(), cookies, range, upgrade }
    }
}

pub(super) enum Screen {
    Shown(Box<Frame>),
    Elsewhere(String),
    /// Its media type and its content.
    File(&'static str, Vec<u8>),
    /// Those bytes of one.
    Part(&'static str, Vec<u8>, std::ops::Range<usize>),
    /// A script whose address names its version.
    Library(Vec<u8>),
    /// A user's file, whose address names its version.
    Lasting(&'static str, Vec<u8>),
    Foreign(String),
    Failed(ErrorKind, Json),
    Upgraded(Box<Response>),
}

impl Answer for Screen {
    const PAGE_SIZES: Option<(u32, u32)> = Some((24, 100));

    fn respond(self) -> Response {
        let headers = [(header::CONTENT_SECURITY_POLICY, content_policy()), (header::REFERRER_POLICY, "same-origin")];
        match self {
            Self::Shown(frame) => (headers, axum::response::Html(Html::of(&*frame).into_string())).into_response(),
            Self::File(kind, content) => (headers, [(header::CONTENT_TYPE, kind)], content).into_response(),
            Self::Part(kind, content, range) => {
                let place = format!("bytes {}-{}/{}", range.start, range.end - 1, content.len());
                let own = [(header::CONTENT_TYPE, kind), (header::CONTENT_RANGE, &place)];
                (StatusCode::PARTIAL_CONTENT, headers, own, content[range].to_vec()).into_response()
            }
            Self::Library(script) => (super::lasting(assets::SCRIPT), script).into_response(),
            Self::Upgraded(response) => *response,
            Self::Lasting(kind, content) => {
                let own = [(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "private, max-age=604800, immutable")];
                (headers, own, content).into_response()
            }
            Self::Failed(kind, body) => crate::answer::json(status_and_code(kind).0, &body),
            Self::Foreign(html) => {
                let headers =
                    [(header::CONTENT_SECURITY_POLICY, FOREIGN_POLICY), (header::REFERRER_POLICY, "no-referrer")];
                (headers, axum::response::Html(html)).into_response()
            }
            Self::Elsewhere(path) => (headers, Redirect::to(&path)).into_response(),
        }
    }

    fn schema(_: &mut SchemaGenerator) -> Option<Schema> {
        None
    }
}

/// Of the links that `path` is under, the last is the current one.
fn links(all: &[(&str, &str)], path: &str, has_approvals: bool) -> Vec<Link> {
    let current = all
        .iter()
        .rposition(|(own, _)| path.strip_prefix(own).is_some_and(|rest| rest.is_empty() || rest.starts_with('/')));
    let link = |(place, (path, label)): (usize, &(&str, &str))| Link {
        path: (*path).into(),
        label: (*label).into(),
        is_current: current == Some(place),
        is_flagged: has_approvals && ["Dashboard", "Approvals"].contains(label),
    };
    all.iter().enumerate().map(link).collect()
}

fn areas(path: &str, is_admin: bool, has_approvals: bool) -> Vec<Link> {
    let mut all =
        vec![("/tools", "Tools"), ("/playground", "Playground"), ("/market", "Market"), ("/dashboard", "Dashboard")];
    all.extend(is_admin.then_some(("/admin", "Admin")));
    all.push(("/docs", "Docs"));
    links(&all, path, has_approvals)
}

/// An error as a page. Someone who is not signed in is sent to do that, and then comes back.
pub(crate) fn refuse(refusal: Refusal, uri: &Uri) -> Response {
    #[derive(Template)]
    #[template(path = "refusal.html")]
    struct Refused<'a> {
        title: &'a str,
        error: &'a Error,
    }
    let error = &refusal.0.error.error;
    let title = match error.kind {
        ErrorKind::Unauthenticated if !uri.path().starts_with("/sign-in") => {
            let back = uri.path_and_query().map(ui::segment).unwrap_or_default();
            return Screen::Elsewhere(format!("/sign-in?next={back}")).respond();
        }
        ErrorKind::Unauthenticated => "That link no longer works",
        ErrorKind::NotFound => "Not found",
        ErrorKind::Denied => "Not allowed",
        _ => "This page cannot be shown",
    };
    let frame = Frame {
        title: title.into(),
        areas: areas("", false, false),
        body: Html::of(&Refused { title, error }),
        ..Frame::default()
    };
    let mut response = Screen::Shown(Box::new(frame)).respond();
    *response.status_mut() = StatusCode::from_u16(status_and_code(error.kind).0).unwrap_or_default();
    response.headers_mut().extend(error.retry_after.map(|seconds| (header::RETRY_AFTER, HeaderValue::from(seconds))));
    response
}

impl Cx {
    pub(super) fn is_signed_in(&self) -> bool {
        !self.caller.user.is_empty()
    }

    pub(super) fn is_admin(&self) -> bool {
        self.caller.has(Scope::Admin)
    }

    /// Where others reach that path on this server.
    pub(crate) fn url(&self, path: &str) -> String {
        format!("{}{path}", self.visit.as_ref().map_or("", |visit| &visit.base_url))
    }

    pub(crate) fn cookie(&self, name: &str) -> Option<&str> {
        crate::gate::cookie_in(&self.visit.as_ref()?.cookies, name)
    }

    fn path(&self) -> &str {
        self.visit.as_ref().map_or("/", |visit| visit.uri.path())
    }

    /// This page with one parameter changed, from its first row. An empty value takes the parameter out.
    pub(super) fn link(&self, name: &str, value: &str) -> String {
        let query = self.visit.as_ref().and_then(|visit| visit.uri.query()).unwrap_or_default();
        let kept = url::form_urlencoded::parse(query.as_bytes()).filter(|(own, _)| own != name && own != "offset");
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(kept).extend_pairs((!value.is_empty()).then_some((name, value))).finish();
        format!("{}{}{query}", self.path(), if query.is_empty() { "" } else { "?" })
    }

    pub(super) fn pager<T>(&self, rows: &Page<T>) -> Html {
        self.pager_if(rows.pagination.has_more)
    }

    pub(super) fn pager_if(&self, has_more: bool) -> Html {
        let (Window { offset, limit }, at) = (self.window, |offset: u32| self.link("offset", &offset.to_string()));
        ui::pager(
            (offset > 0).then(|| at(offset.saturating_sub(limit))),
            has_more.then(|| at(offset.saturating_add(limit))),
        )
    }

    pub(super) async fn frame(&self, title: &str, body: Html) -> Handled<Box<Frame>> {
        let (path, mut has_approvals, mut account) = (self.path(), false, ("/sign-in", "Sign in".to_owned()));
        if self.is_signed_in() {
            has_approvals = self.has_pending_approvals(&self.caller).await?;
            account = ("/dashboard/account", self.name_of(&self.caller.user).await?);
        }
        let sections =
            [DASHBOARD, ADMIN].into_iter().find(|sections| path.starts_with(sections[0].0)).unwrap_or_default();
        Ok(Box::new(Frame {
            title: title.into(),
            areas: areas(path, self.is_admin(), has_approvals),
            sections: links(sections, path, has_approvals),
            account: links(&[(account.0, &account.1)], "", false).pop(),
            preview: None,
            body,
        }))
    }

    pub(super) async fn screen(&self, title: &str, page: impl Template + Send) -> Handled<Screen> {
        let body = Html::of(&page);
        self.frame(title, body).await.map(Screen::Shown)
    }

    pub(super) fn sections(&self, all: &[(&str, &str)]) -> Vec<Link> {
        links(all, self.path(), false)
    }
}
