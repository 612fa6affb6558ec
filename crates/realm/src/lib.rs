//! A world's terrain, rules and routines, and its view in a terminal. Nothing here does I/O or reads a clock.

pub mod actions;
pub mod actor;
pub mod art;
mod clock;
mod life;
pub mod palette;
mod point;
mod rules;
pub mod terminal;
pub mod terrain;
pub mod words;
mod world;

pub use clock::{Clock, TICKS_A_SECOND};
pub use point::{Facing, Point};
pub use rules::looking::{Person, View};
pub use world::{Address, Saved, Who, World};

/// Why the rules do not allow something, as a sentence for whoever tried it.
pub type Refusal = String;
