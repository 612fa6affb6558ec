//! The MCP endpoints: what each serves, and where.

mod bridge;
mod content;
mod endpoint;
mod extras;
mod finder;
mod http;
mod roaming;
mod sessions;
mod tpmjs;

use std::sync::Arc;

use axum::routing::any;
use axum::{Extension, Router};
pub use bridge::bridge;
use endpoint::{Endpoint, Manner};
pub(crate) use sessions::Sessions;
use toolyard_mcp::serve::Service;
use toolyard_registry::catalogue::Extent;
use toolyard_registry::{Caller, Registry};

use crate::Server;
use crate::observe::RouteName;

const ADDRESSES: [(&str, Manner); 10] = [
    ("/mcp", Manner::Own),
    ("/sse", Manner::Own),
    ("/mcp/sse", Manner::Own),
    ("/mcp/sources/{*source}", Manner::Own),
    ("/mcp/collections/{user}/{slug}", Manner::Own),
    ("/{user}/collections/{slug}/mcp", Manner::Tpmjs),
    ("/api/mcp/{user}/{slug}/{transport}", Manner::Tpmjs),
    ("/api/mcp/registry/{transport}", Manner::Tpmjs),
    ("/api/mcp/connected/{transport}", Manner::Connected),
    ("/mcp/", Manner::Own),
];

pub(crate) fn add_to(router: Router, server: &Arc<Server>) -> Router {
    ADDRESSES.into_iter().fold(router, |router, (path, manner)| {
        let server = server.clone();
        router.route(
            path,
            any(async move |request| (Extension(RouteName(path)), http::serve(server, manner, request).await)),
        )
    })
}

/// Serves one client on standard input and output, until that input ends.
pub async fn serve_stdio(registry: Arc<Registry>, caller: Caller, extent: Extent) -> toolyard_types::Result<()> {
    registry.shelf(&caller, &extent).await?;
    let (limits, dialect) = (registry.settings().limits, registry.settings().mcp.schemas);
    let endpoint = Arc::new(Endpoint { registry, caller: caller.into(), extent, manner: Manner::Own, dialect });
    Arc::new(Service::default()).serve_lines(endpoint, tokio::io::stdin(), tokio::io::stdout(), &limits).await;
    Ok(())
}
