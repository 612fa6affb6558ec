//! What one call may use.

use std::time::{Duration, Instant};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// With no report of progress.
    #[serde(with = "humantime_serde")]
    pub time: Duration,
    #[serde(with = "humantime_serde")]
    pub total_time: Duration,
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
            total_time: Duration::from_secs(30 * 60),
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
    TotalTime,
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
            Limit::TotalTime => {
                ("tool", "total time", "total_time", humantime::format_duration(self.total_time).to_string())
            }
            Limit::Memory => ("tool", "memory", "memory", self.memory.to_string()),
            Limit::Processes => ("tool", "process", "processes", format!("{} processes and threads", self.processes)),
            Limit::Scratch => ("tool", "scratch space", "scratch", self.scratch.to_string()),
            Limit::Input => ("input", "input size", "input", self.input.to_string()),
            Limit::Output => ("result", "output size", "output", self.output.to_string()),
        };
        let kind = match limit {
            Limit::Time | Limit::TotalTime => ErrorKind::Timeout,
            Limit::Input => ErrorKind::TooLarge,
            _ => ErrorKind::Limit,
        };
        kind.error(format!("the {subject} passed the {name} limit of {value}"))
            .hint(format!("to allow more, raise `{setting}` under [limits] in toolyard.toml"))
    }
}

/// Keeps a call to both limits on time.
pub struct Clock {
    limits: Limits,
    started: Instant,
    last_progress: Instant,
}

impl Clock {
    /// A longer limit would pass the end of the system's clock.
    const FOR_EVER: Duration = Duration::from_secs(1 << 30);

    pub fn start(limits: &Limits) -> Self {
        let now = Instant::now();
        Self { limits: *limits, started: now, last_progress: now }
    }

    pub fn progressed(&mut self) {
        self.last_progress = Instant::now();
    }

    pub fn deadline(&self) -> Instant {
        self.silent_end().min(self.total_end())
    }

    pub fn total_end(&self) -> Instant {
        self.started + self.limits.total_time.max(self.limits.time).min(Self::FOR_EVER)
    }

    /// The error for the limit that has been passed.
    pub fn exceeded(&self) -> Error {
        let is_total = self.last_progress > self.started && Instant::now() >= self.total_end();
        self.limits.exceeded(if is_total { Limit::TotalTime } else { Limit::Time })
    }

    fn silent_end(&self) -> Instant {
        self.last_progress + self.limits.time.min(Self::FOR_EVER)
    }
}
