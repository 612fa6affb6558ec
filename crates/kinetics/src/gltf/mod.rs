//! Binary glTF, and the two formats that are built on it.

mod glb;
mod scene;
mod tracks;
mod vrm;
mod vrma;

pub use glb::{Glb, MAX_BYTES};
pub use vrm::{Terms, Vrm, VrmVersion};
