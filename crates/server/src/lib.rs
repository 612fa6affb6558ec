//! The HTTP API, with TPMJS's routes where it has them; the web pages; the MCP endpoints; and OAuth for those.
//!
//! Each REST route is declared once, with who may call it. The guard, the OpenAPI document and the
//! command line's client all work from that table.

mod answer;
mod audit;
mod client;
mod cluster;
mod events;
mod gate;
mod listen;
mod load;
mod mcp;
mod oauth;
mod observe;
mod openapi;
mod pages;
mod rate;
mod request;
mod routes;
mod sso;
mod table;
pub mod tpmjs;

use std::sync::Arc;

pub use client::{Api, no_query};
pub use listen::{Listeners, serve};
pub use mcp::{bridge, serve_stdio};
pub use routes::{AgentView, CreatedKey, Executed, NodeView, Pinned, RunView, Tried};
use tokio_util::sync::CancellationToken;
use toolyard_app::Platform;
use toolyard_registry::Registry;

struct Server {
    registry: Arc<Registry>,
    platform: Arc<Platform>,
    rates: rate::Rates,
    load: load::Load,
    service: toolyard_mcp::serve::Service,
    sessions: mcp::Sessions,
    logins: routes::Logins,
    is_leaving: std::sync::atomic::AtomicBool,
    /// Ends the streams that would never end by themselves.
    stopping: CancellationToken,
}

impl Server {
    fn new(platform: Arc<Platform>) -> Arc<Self> {
        let (rates, load, sessions, logins, is_leaving, stopping) = Default::default();
        let registry: Arc<Registry> = Arc::clone(&****platform);
        let service = toolyard_mcp::serve::Service::on_node(registry.node().map_or("", |node| node.id()));
        Arc::new(Self { registry, platform, rates, load, service, sessions, logins, is_leaving, stopping })
    }

    fn router(self: &Arc<Self>) -> axum::Router {
        let mut table = routes::table();
        table.0.extend(pages::table(self.platform.built_in()).0);
        sso::add_to(&mut table);
        let router = pages::add_assets(table.into_router(self.clone()), self.platform.built_in());
        observe::add_probes(oauth::add_to(mcp::add_to(router, self), self), self)
    }
}
