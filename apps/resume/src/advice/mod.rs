//! What can be said of a career. Only the coach and `writing` need a model.

pub(crate) mod career;
pub(crate) mod coach;
pub(crate) mod critique;
pub(crate) mod pathways;
pub(crate) mod skill_tree;
pub(crate) mod trends;
pub(crate) mod writing;
