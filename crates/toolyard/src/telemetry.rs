//! The log, and traces. Only Toolyard's own events go out: a library's may hold the requests and rows that pass through it.

use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::SpanExporter;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use toolyard_registry::SPANS;
use toolyard_types::{Context, ErrorKind, Result};
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::session::variable;

/// Dropping it sends the last spans.
pub struct Telemetry(Option<SdkTracerProvider>);

pub fn logs_json() -> bool {
    variable("TOOLYARD_LOG_FORMAT").is_some_and(|format| format.eq_ignore_ascii_case("json"))
}

pub fn start(is_server: bool) -> Result<Telemetry> {
    let level = variable("TOOLYARD_LOG").map_or(Ok(LevelFilter::WARN), |level| level.parse());
    let level = level.map_err(|_| ErrorKind::Usage.error("TOOLYARD_LOG is off, error, warn, info, debug or trace"))?;
    let events = Targets::new().with_target("toolyard", level).with_target(SPANS, LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    let lines = match logs_json() {
        true => lines
            .json()
            .flatten_event(true)
            .with_filter(events.with_target(crate::output::REMARKS, LevelFilter::INFO))
            .boxed(),
        false => lines.with_filter(events).boxed(),
    };
    let has_collector =
        ["OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"].map(variable) != [None, None];
    let provider = (is_server && has_collector).then(provider).transpose()?;
    let traces = provider.as_ref().map(|provider| {
        let layer = tracing_opentelemetry::layer().with_tracer(provider.tracer("toolyard"));
        let layer = layer.with_location(false).with_threads(false).with_tracked_inactivity(false).with_target(false);
        layer.with_filter(Targets::new().with_target(SPANS, LevelFilter::INFO))
    });
    tracing_subscriber::registry().with(lines).with(traces).init();
    Ok(Telemetry(provider))
}

fn provider() -> Result<SdkTracerProvider> {
    let name = variable("OTEL_SERVICE_NAME").unwrap_or("toolyard".into());
    let exporter = SpanExporter::builder().with_http().build().cannot("set up the export of traces")?;
    let resource = Resource::builder().with_service_name(name).build();
    Ok(SdkTracerProvider::builder().with_resource(resource).with_batch_exporter(exporter).build())
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        self.0.iter().for_each(|provider| _ = provider.shutdown());
    }
}
