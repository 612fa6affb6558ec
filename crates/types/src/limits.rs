//! What one call may use.

use std::time::Duration;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    #[serde(with = "humantime_serde")]
    pub time: Duration,
    pub memory: ByteSize,
    /// Processes and threads together, as the kernel counts them.
    pub processes: u64,
    pub scratch: ByteSize,
    pub input: ByteSize,
    pub output: ByteSize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(60),
            memory: ByteSize::mib(512),
            processes: 128,
            scratch: ByteSize::mib(256),
            input: ByteSize::mib(32),
            output: ByteSize::mib(32),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Processes,
    Scratch,
    Input,
    Output,
}

impl Limits {
    /// The error for passing `limit`, which names it, its value and its setting.
    pub fn exceeded(&self, limit: Limit) -> Error {
        let (subject, name, setting, value) = match limit {
            Limit::Time => ("tool", "time", "time", humantime::format_duration(self.time).to_string()),
            Limit::Memory => ("tool", "memory", "memory", self.memory.to_string()),
            Limit::Processes => ("tool", "process", "processes", format!("{} processes and threads", self.processes)),
            Limit::Scratch => ("tool", "scratch space", "scratch", self.scratch.to_string()),
            Limit::Input => ("input", "input size", "input", self.input.to_string()),
            Limit::Output => ("result", "output size", "output", self.output.to_string()),
        };
        let kind = match limit {
            Limit::Time => ErrorKind::Timeout,
            Limit::Input => ErrorKind::TooLarge,
            _ => ErrorKind::Limit,
        };
        kind.error(format!("the {subject} passed the {name} limit of {value}"))
            .hint(format!("to allow more, raise `{setting}` under [limits] in toolyard.toml"))
    }
}
