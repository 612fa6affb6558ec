//! How long work tells a waiting user what it is doing.

pub trait Progress: Send + Sync {
    /// Replaces the description of the work in hand.
    fn step(&self, description: &str);
    /// Says something that should still be on show when the work is done.
    fn notice(&self, message: &str);
}

pub struct Silent;

impl Progress for Silent {
    fn step(&self, _: &str) {}
    fn notice(&self, _: &str) {}
}
