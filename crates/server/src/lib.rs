//! The HTTP API: TPMJS's routes where it has them, and others in the same style.
//!
//! Each route is declared once, with who may call it. The guard, the OpenAPI document and the
//! command line's client all work from that table.

mod answer;
mod client;
mod gate;
mod listen;
mod openapi;
mod rate;
mod request;
mod routes;
mod table;
pub mod tpmjs;

use std::sync::Arc;

pub use client::{Api, no_query};
pub use listen::serve;
pub use routes::{CreatedKey, Executed, Pinned};
use toolyard_registry::Registry;

struct Server {
    registry: Arc<Registry>,
    rates: rate::Rates,
}

fn router(registry: Arc<Registry>) -> axum::Router {
    routes::table().into_router(Arc::new(Server { registry, rates: rate::Rates::default() }))
}
