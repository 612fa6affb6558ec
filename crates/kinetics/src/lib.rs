//! Human motion: a language for it, checks of it, and the files that carry it. Nothing here does I/O.

mod clip;
mod easing;
mod gltf;
pub mod rig;

pub use clip::{Clip, EXPRESSIONS, Flaw, FlawKind, MAX_SECONDS, Placed, Pose, RATE};
pub use glam;
pub use gltf::{Glb, MAX_BYTES as MAX_GLB_BYTES, Terms, Vrm, VrmVersion};
pub use rig::{Bone, PerBone, Side, Skeleton};
