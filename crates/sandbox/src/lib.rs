//! Starts a confined process.
//!
//! Namespaces cannot be entered from a process with threads, so the binary runs itself again as a
//! single-threaded launcher. The launcher confines the program, then stays beside it, out of its
//! sight, and kills all of it when the control socket closes.

#![allow(unsafe_code)]

mod control;
mod descriptors;
mod doors;
mod heap;
mod launcher;
mod process;
mod spec;
mod usage;

pub use doors::{Doors, MAX_PORTS, Refusals};
pub use heap::release_free_memory;
pub use launcher::become_launcher_if_asked;
pub use process::{Exit, Process, Sandbox, Streams, raise_open_file_limit};
pub use spec::{Budget, Method, Network, Shown, Spec};
pub use usage::Usage;
