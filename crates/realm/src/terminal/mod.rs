//! One player's terminal: keys in, and changed cells out.

mod camera;
mod delta;
mod keys;
mod lettering;
mod panels;
mod picture;
mod scene;
mod screen;
mod session;
mod steering;

pub use session::{ENTER, LEAVE, Session};
