//! The HTTP API, with TPMJS's routes where it has them; the web pages; the MCP endpoints; and OAuth for those.
//!
//! Each REST route is declared once, with who may call it. The guard, the OpenAPI document and the
//! command line's client all work from that table.

mod answer;
mod client;
mod events;
mod gate;
mod listen;
mod mcp;
mod oauth;
mod openapi;
mod pages;
mod rate;
mod request;
mod routes;
mod table;
pub mod tpmjs;

use std::sync::Arc;

pub use client::{Api, no_query};
pub use listen::serve;
pub use mcp::{bridge, serve_stdio};
pub use routes::{AgentView, CreatedKey, Executed, Pinned, RunView, Tried};
use tokio_util::sync::CancellationToken;
use toolyard_app::Platform;
use toolyard_registry::Registry;

struct Server {
    registry: Arc<Registry>,
    platform: Arc<Platform>,
    rates: rate::Rates,
    service: toolyard_mcp::serve::Service,
    sessions: mcp::Sessions,
    logins: routes::Logins,
    /// Ends the streams that would never end by themselves.
    stopping: CancellationToken,
}

fn router(platform: Arc<Platform>, stopping: CancellationToken) -> axum::Router {
    let (rates, service, sessions, logins) = Default::default();
    let server =
        Arc::new(Server { registry: Arc::clone(&****platform), platform, rates, service, sessions, logins, stopping });
    let mut table = routes::table();
    table.0.extend(pages::table(server.platform.built_in()).0);
    oauth::add_to(
        mcp::add_to(pages::add_assets(table.into_router(server.clone()), server.platform.built_in()), &server),
        &server,
    )
}
