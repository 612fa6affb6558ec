//! The world's time. It passes only while the world runs, at an hour a minute.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

use crate::palette::Light;

pub const TICKS_A_SECOND: u64 = 15;
const TICKS_AN_HOUR: u64 = 60 * TICKS_A_SECOND;
const FIRST_HOUR: u64 = 8;

/// Ticks since the world was made.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct Clock(pub u64);

impl Clock {
    pub fn after(self, seconds: u64) -> Self {
        Self(self.0 + seconds * TICKS_A_SECOND)
    }

    pub fn day(self) -> u64 {
        (self.0 / TICKS_AN_HOUR + FIRST_HOUR) / 24 + 1
    }

    /// With its fraction.
    pub fn hour(self) -> f32 {
        ((self.0 + FIRST_HOUR * TICKS_AN_HOUR) % (24 * TICKS_AN_HOUR)) as f32 / TICKS_AN_HOUR as f32
    }

    pub fn part_of_day(self) -> &'static str {
        match self.hour() as u32 {
            3..5 => "dawn",
            5..12 => "morning",
            12..19 => "afternoon",
            19..23 => "evening",
            _ => "night",
        }
    }

    pub fn light(self) -> Light {
        match self.hour() as u32 {
            5..21 => Light::Day,
            3..5 | 21..23 => Light::Dusk,
            _ => Light::Night,
        }
    }
}

impl Display for Clock {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "day {}, {}", self.day(), self.part_of_day())
    }
}
