//! Human motion: a language for it, checks of it, and the files that carry it. Nothing here does I/O.

mod check;
mod clip;
mod controls;
mod easing;
pub mod faults;
mod flesh;
mod gltf;
mod ik;
mod joints;
mod language;
pub mod library;
mod retarget;
pub mod rig;
mod sheet;
mod solve;
mod timeline;

pub use check::{Fault, Report, Severity, Stats, Violation};
pub use clip::{Clip, EXPRESSIONS, Flaw, FlawKind, MAX_SECONDS, Placed, Pose, RATE};
pub use glam;
pub use gltf::{Glb, MAX_BYTES as MAX_GLB_BYTES, Terms, Vrm, VrmVersion};
pub use language::{About, MAX_SOURCE_BYTES, Motion};
pub use rig::{Bone, PerBone, Side, Skeleton};
pub use sheet::Sheet;
