//! What an operator sees: probes, metrics, and a span and a log line for each request. None of it holds a URL or a body.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Request, StatusCode, header};
use axum::response::Response;
use axum::routing::get;
use metrics::{counter, gauge, histogram};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use toolyard_registry::SPANS;
use toolyard_types::{Context, Result};
use tower_service::Service;
use tracing::Instrument;
use tracing::field::Empty;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use crate::Server;

const DATABASE_TIME: Duration = Duration::from_secs(2);
const BUCKETS: [f64; 12] = [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0, 30.0, 120.0];
const UPKEEP_INTERVAL: Duration = Duration::from_secs(5);

/// On a response: the pattern of the route that gave it.
#[derive(Clone, Copy)]
pub(crate) struct RouteName(pub &'static str);

pub(crate) async fn observed(mut router: Router, request: Request<Body>) -> Response {
    let (began, method) = (Instant::now(), request.method().clone());
    let span = tracing::info_span!(
        target: SPANS, "request", otel.kind = "server", otel.status_code = Empty,
        http.request.method = %method, http.route = Empty, http.response.status_code = Empty,
    );
    if !span.is_disabled() {
        let _ = span.set_parent(TraceContextPropagator::new().extract(&trace_headers(request.headers())));
    }
    let Ok(response) = toolyard_store::arriving_now(router.call(request)).instrument(span.clone()).await;
    let Some(&RouteName(route)) = response.extensions().get() else { return response };
    let (status, seconds) = (response.status(), began.elapsed().as_secs_f64());
    span.record("http.route", route).record("http.response.status_code", i64::from(status.as_u16()));
    if status.is_server_error() {
        span.record("otel.status_code", "error");
    }
    tracing::info!(%method, route, status = status.as_u16(), seconds, "answered");
    counter!("toolyard_requests_total", "route" => route, "status" => status.as_str().to_owned()).increment(1);
    histogram!("toolyard_request_seconds", "route" => route).record(seconds);
    response
}

fn trace_headers(headers: &HeaderMap) -> std::collections::HashMap<String, String> {
    let read = |name: &str| Some((name.to_owned(), headers.get(name)?.to_str().ok()?.to_owned()));
    ["traceparent", "tracestate"].into_iter().filter_map(read).collect()
}

/// They take no key and no rate, and answer to any name.
pub(crate) fn add_probes(router: Router, server: &Arc<Server>) -> Router {
    let server = server.clone();
    let ready = async move || {
        if server.is_leaving.load(Ordering::Relaxed) {
            return (StatusCode::SERVICE_UNAVAILABLE, "stopping\n");
        }
        match tokio::time::timeout(DATABASE_TIME, server.registry.store().change_count()).await {
            Ok(Ok(_)) => (StatusCode::OK, "ready\n"),
            _ => (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n"),
        }
    };
    router.route("/livez", get(async || "alive\n")).route("/readyz", get(ready))
}

/// Nothing is counted until this is called.
pub(crate) fn metrics(server: Arc<Server>) -> Result<Router> {
    let builder = PrometheusBuilder::new().set_buckets(&BUCKETS);
    let handle = builder.and_then(PrometheusBuilder::install_recorder).cannot("keep metrics")?;
    tokio::spawn(keep_up(handle.clone()));
    let render = async move || {
        let registry = &server.registry;
        gauge!("toolyard_requests_in_hand").set(server.load.total() as f64);
        gauge!("toolyard_idle_workers").set(registry.npm().idle_workers() as f64);
        gauge!("toolyard_running_servers").set(registry.servers().running().len() as f64);
        gauge!("toolyard_unwritten_runs").set(registry.unwritten_runs() as f64);
        gauge!("toolyard_nodes").set(registry.node().map_or(1, |node| node.size()));
        let due = tokio::time::timeout(DATABASE_TIME, registry.store().due_jobs()).await.ok().and_then(Result::ok);
        gauge!("toolyard_database_up").set(u8::from(due.is_some()));
        due.inspect(|count| gauge!("toolyard_due_jobs").set(*count as f64));
        ([(header::CONTENT_TYPE, "text/plain; version=0.0.4")], handle.render())
    };
    Ok(Router::new().route("/metrics", get(render)))
}

/// Samples would otherwise pile up while nobody reads them.
async fn keep_up(handle: PrometheusHandle) {
    loop {
        tokio::time::sleep(UPKEEP_INTERVAL).await;
        handle.run_upkeep();
    }
}
