//! How long ticks and frames take.

use std::collections::VecDeque;
use std::time::Instant;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

const SAMPLES_KEPT: usize = 4096;

#[derive(Default)]
pub(crate) struct Meter(Mutex<(u64, VecDeque<f32>)>);

/// The times are of the latest, in milliseconds.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    pub count: u64,
    pub median: f32,
    pub p99: f32,
}

impl Meter {
    pub fn add(&self, since: Instant) {
        let (count, samples) = &mut *self.0.lock();
        *count += 1;
        samples.truncate(SAMPLES_KEPT - 1);
        samples.push_front(since.elapsed().as_secs_f32() * 1000.0);
    }

    pub fn read(&self) -> Reading {
        let (count, samples) = self.0.lock().clone();
        let mut samples = Vec::from(samples);
        samples.sort_by(f32::total_cmp);
        let at = |percent: usize| samples.get(samples.len() * percent / 100).copied().unwrap_or(0.0);
        Reading { count, median: at(50), p99: at(99) }
    }
}
