//! The endless land: what the seed makes, and what players have changed.

mod chunk;
mod land;
mod map;
mod path;
mod sites;
mod tile;

pub use chunk::{CHUNK, Chunk};
pub use land::Land;
pub use map::{Edit, Map};
pub use sites::{Site, SiteKind};
pub use tile::{Ground, Thing, Tile};
