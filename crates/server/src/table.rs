//! The table of routes, and the steps that every request takes.

use std::sync::Arc;

use axum::Router;
use axum::extract::{FromRequestParts, RawPathParams, Request};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, on, options};
use bytes::Bytes;
use bytesize::ByteSize;
use futures_util::future::BoxFuture;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::DeserializeOwned;
use toolyard_registry::Caller;
use toolyard_registry::audit::Audited;
use toolyard_types::{ErrorKind, Scope, text};

use crate::Server;
use crate::answer::{Answer, Refusal};
use crate::gate::{Access, address_of};
use crate::observe::RouteName;
use crate::request::{Cx, Local, Nothing, parse_json, parse_query, read_body, refuse_nul};

const USUAL_BODY: ByteSize = ByteSize::mib(4);
const UPLOAD: ByteSize = ByteSize::mib(256);
/// Room in a call for all but the tool's input.
const ENVELOPE: ByteSize = ByteSize::mib(1);
/// For clients that cannot send a header.
pub(crate) const KEY_PREFIX: &str = "/k/{key}";

pub(crate) type Handled<A> = Result<A, Refusal>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Takes {
    Query,
    Json,
    /// JSON with a tool's input in it.
    Call,
    /// JSON with a whole document in it.
    Document,
    /// A file as the body, and a query.
    Upload,
}

type Handler = Box<dyn Fn(Cx, &str, Takes) -> Handled<BoxFuture<'static, Handled<Response>>> + Send + Sync>;

pub(crate) struct Route {
    pub method: Method,
    pub path: &'static str,
    pub access: Access,
    pub summary: &'static str,
    /// Its part of the reference.
    pub group: &'static str,
    pub takes: Takes,
    /// It is of the executor protocol, which has its own errors and is open to any site's pages.
    pub is_executor: bool,
    pub takes_key_in_path: bool,
    /// It is for a browser, and so are its errors.
    pub is_page: bool,
    /// In a cluster, a user's requests to all such routes go to one node, which has their state in memory.
    pub stays_on_one_node: bool,
    pub status: u16,
    pub page_sizes: Option<(u32, u32)>,
    pub input_schema: fn(&mut SchemaGenerator) -> Schema,
    pub output_schema: fn(&mut SchemaGenerator) -> Option<Schema>,
    handler: Handler,
}

#[derive(Default)]
pub(crate) struct Table(pub Vec<Route>);

impl Table {
    /// `route` is a method and a path. A handler's input is the query of a GET or DELETE, and otherwise the body.
    pub fn add<I, A, F>(
        &mut self,
        route: &'static str,
        access: Access,
        summary: &'static str,
        handler: fn(Cx, I) -> F,
    ) -> &mut Route
    where
        I: DeserializeOwned + JsonSchema + 'static,
        A: Answer,
        F: Future<Output = Handled<A>> + Send + 'static,
    {
        let (method, path) = route.split_once(' ').expect("a route is a method and a path");
        self.add_at(method, path, access, summary, handler)
    }

    pub fn add_at<I, A, F>(
        &mut self,
        method: &str,
        path: &'static str,
        access: Access,
        summary: &'static str,
        handler: fn(Cx, I) -> F,
    ) -> &mut Route
    where
        I: DeserializeOwned + JsonSchema + 'static,
        A: Answer,
        F: Future<Output = Handled<A>> + Send + 'static,
    {
        let method: Method = method.parse().expect("a route starts with a method");
        let handler: Handler = Box::new(move |mut cx, query, takes| {
            let input;
            (input, cx.window) = match takes {
                Takes::Query | Takes::Upload => parse_query(query, A::PAGE_SIZES)?,
                Takes::Json | Takes::Call | Takes::Document => (
                    parse_json(&std::mem::take(&mut cx.upload), takes == Takes::Call)?,
                    parse_query::<Nothing>(query, None)?.1,
                ),
            };
            let handled = handler(cx, input);
            Ok(Box::pin(async { handled.await.map(Answer::respond) }))
        });
        let takes = if method == Method::GET || method == Method::DELETE { Takes::Query } else { Takes::Json };
        let (input_schema, output_schema, page_sizes) = (I::json_schema, A::schema, A::PAGE_SIZES);
        self.0.push_mut(Route {
            method,
            path,
            access,
            summary,
            group: "",
            takes,
            is_executor: false,
            takes_key_in_path: false,
            is_page: false,
            stays_on_one_node: false,
            status: A::STATUS,
            page_sizes,
            input_schema,
            output_schema,
            handler,
        })
    }

    pub fn into_router(self, server: Arc<Server>) -> Router {
        let mut router = Router::new();
        for route in self.0.into_iter().map(Arc::new) {
            for path in route.paths() {
                let (server, handled) = (server.clone(), route.clone());
                let filter = MethodFilter::try_from(route.method.clone()).expect("only the usual methods are used");
                router =
                    router.route(&path, on(filter, move |request| async move { handled.serve(server, request).await }));
                if route.is_executor {
                    router = router.route(&path, options(preflight));
                }
            }
        }
        let not_found = async |request: Request| {
            if request.headers().get(header::ACCEPT).is_some_and(|types| types.as_bytes().starts_with(b"text/html")) {
                return crate::pages::refuse(ErrorKind::NotFound.error("there is no such page").into(), request.uri());
            }
            // A path that is not known may still have a key in it.
            let path = Some(request.uri().path()).filter(|path| !path.contains("/k/")).unwrap_or("at that path");
            Refusal::from(
                ErrorKind::NotFound
                    .error(format!("there is no route {}", text::head(path, 200)))
                    .hint("/api/openapi.json lists them"),
            )
            .respond(false)
        };
        let wrong_method = async || {
            (
                StatusCode::METHOD_NOT_ALLOWED,
                Refusal::from(ErrorKind::Usage.error("this route does not take that method")).respond(false),
            )
        };
        router.fallback(not_found).method_not_allowed_fallback(wrong_method)
    }
}

impl Route {
    pub fn paths(&self) -> impl Iterator<Item = String> + use<> {
        [self.path.to_owned()].into_iter().chain(self.takes_key_in_path.then(|| format!("{KEY_PREFIX}{}", self.path)))
    }

    /// A page's own GET has no `Origin`, and so keeps its cookie.
    fn is_for_any_site(&self, server: &Server, request: &Request) -> bool {
        let is_shared = || {
            let (app, path) = request.uri().path().strip_prefix("/apps/")?.split_once('/')?;
            Some(server.platform.app(app).ok()?.is_for_any_site(path))
        };
        self.is_executor
            || (self.method == Method::GET
                && request.headers().contains_key(header::ORIGIN)
                && is_shared() == Some(true))
    }

    async fn serve(&self, server: Arc<Server>, request: Request) -> Response {
        let is_for_a_person = self.is_page && self.method == Method::GET && !request.uri().path().contains("/api/");
        let page = is_for_a_person.then(|| request.uri().clone());
        let (mut audited, is_for_any_site) = (None, self.is_for_any_site(&server, &request));
        let mut response =
            self.handle(server.clone(), request, is_for_any_site, &mut audited).await.unwrap_or_else(|refusal| {
                match page {
                    Some(page) => crate::pages::refuse(refusal, &page),
                    None => refusal.respond(self.is_executor),
                }
            });
        if let Some(entry) = audited {
            Box::pin(crate::audit::end(&server, *entry, &mut response)).await;
        }
        response.extensions_mut().insert(RouteName(self.path));
        let headers = response.headers_mut();
        headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        if is_for_any_site {
            headers.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        }
        response
    }

    /// The body is read only after the caller is known.
    async fn handle(
        &self,
        server: Arc<Server>,
        request: Request,
        is_for_any_site: bool,
        audited: &mut Option<Box<Audited>>,
    ) -> Handled<Response> {
        let (mut head, body) = request.into_parts();
        let params = RawPathParams::from_request_parts(&mut head, &())
            .await
            .map_err(|_| ErrorKind::Usage.error("the path is not UTF-8"))?;
        let params: Vec<(String, String)> = params.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let (local, key) = (
            head.extensions.remove::<Local>(),
            params.iter().find(|(name, _)| name == "key").map(|(_, key)| key.as_str()),
        );
        let caller = match local {
            Some(_) => Arc::new(Caller::owner()),
            None => server.admit(&head, self.access, key, is_for_any_site).await?,
        };
        refuse_nul(params.iter().any(|(_, value)| value.contains('\0')))?;
        let place = server.load.enter(&caller.user, server.registry.settings().server.max_requests)?;
        let upload = match self.takes {
            Takes::Query => Bytes::new(),
            Takes::Json => read_body(body, USUAL_BODY).await?,
            Takes::Call => {
                read_body(
                    body,
                    ByteSize(server.registry.settings().limits.input.as_u64().saturating_add(ENVELOPE.as_u64())),
                )
                .await?
            }
            // A stranger on a public listing gets no more room than a form needs.
            Takes::Upload | Takes::Document if caller.user.is_empty() => read_body(body, USUAL_BODY).await?,
            Takes::Upload | Takes::Document => read_body(body, UPLOAD).await?,
        };
        if self.stays_on_one_node
            && local.is_none()
            && let Some(response) = Box::pin(server.forward_to_node_of(&caller.user, &head, &upload)).await?
        {
            return Ok(response);
        }
        let visit = self.is_page.then(|| Box::new(crate::pages::Visit::of(&server, &head)));
        let cx = Cx { server, caller, local, params, window: toolyard_store::Window::first(0), upload, visit };
        let query = head.uri.query().unwrap_or_default();
        if self.is_audited(cx.caller.has(Scope::Admin)) {
            let address = cx.local.is_none().then(|| address_of(&head, &cx.settings().server).to_string());
            *audited = Some(Box::pin(self.begin_audit(&cx, query, address.unwrap_or_default())).await?.into());
        }
        (self.handler)(cx, query, self.takes)?.await.map(|response| place.until_the_end_of(response))
    }
}

async fn preflight() -> Response {
    let headers = [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, OPTIONS"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "Content-Type, Authorization, X-TPMJS-Protocol-Version"),
    ];
    (StatusCode::NO_CONTENT, headers).into_response()
}
