//! One file for each kind of validator.

mod answer;
pub(crate) mod command;
pub(crate) mod definition;
pub(crate) mod domain;
pub(crate) mod parts;
pub(crate) mod script;
pub(crate) mod shape;
pub(crate) mod tool;
pub(crate) mod workshop;

use crate::config::Block;
use crate::files::Files;
use crate::plan::Step;

/// A block, and the validator that is to look at it.
#[derive(Clone, Copy)]
pub(crate) struct Subject<'a> {
    pub name: &'a str,
    pub block: &'a Block,
    pub files: &'a Files,
    pub step: &'a Step,
}

/// How a built-in validator says what it looked at.
#[derive(Default, serde::Serialize)]
#[serde(rename_all = "camelCase")]
struct Context<'a> {
    files_analyzed: Vec<&'a str>,
    rules_applied: Vec<&'a str>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    philosophy: &'a [String],
    summary: String,
}

impl Context<'_> {
    fn json(&self) -> Option<toolyard_types::Json> {
        Some(toolyard_types::Json::of(self))
    }
}
