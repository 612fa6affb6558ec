//! The motion language: JSON or YAML in, and a motion out.

mod body;
mod compose;
mod hands;
mod phases;
mod spot;
mod transcribe;

use std::f32::consts::PI;

use serde::Serialize;
use serde_json::Value;
use toolyard_types::{ErrorKind, Result, text};

use self::compose::Composer;
use self::spot::Spot;
use crate::clip::{Clip, Flaw, FlawKind, RATE};
use crate::rig::{Bone, Skeleton};
use crate::solve::solve;
use crate::timeline::Score;

pub const MAX_SOURCE_BYTES: usize = 64 << 20;
const ABOUT_KEYS: [&str; 8] = ["id", "name", "description", "tags", "author", "mood", "intensity", "$schema"];
const MOODS: [&str; 7] = ["neutral", "happy", "sad", "angry", "surprised", "relaxed", "afraid"];

/// What a motion says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct About {
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    /// `neutral`, `happy`, `sad`, `angry`, `surprised`, `relaxed` or `afraid`.
    pub mood: String,
    /// From 0 to 1.
    pub intensity: f32,
    pub loops: bool,
}

impl About {
    fn read(motion: &Spot) -> Result<Self> {
        let tags = motion.get("tags").filter(|tags| tags.value.as_array().is_none_or(|tags| !tags.is_empty()));
        let tags = tags.as_ref().map(Spot::one_or_more).transpose()?.unwrap_or_default();
        let mood = motion.read("mood", |mood| mood.choice(&MOODS.map(|mood| (mood, mood))))?;
        let name = motion.get("name").or_else(|| motion.get("id"));
        Ok(Self {
            name: text::head(&name.as_ref().map(Spot::text).transpose()?.unwrap_or_default(), 200),
            description: motion.read("description", Spot::text)?.unwrap_or_default(),
            tags: tags.iter().take(50).map(Spot::text).collect::<Result<_>>()?,
            mood: mood.unwrap_or(MOODS[0]).into(),
            intensity: motion.read("intensity", |intensity| intensity.number(0.0, 1.0))?.unwrap_or(0.5),
            loops: motion.read("loop", Spot::flag)?.unwrap_or(false),
        })
    }

    /// Without working the motion out.
    pub(crate) fn of(source: &str) -> Result<Self> {
        Self::read(&Spot::root(&document(source)?))
    }
}

fn document(source: &str) -> Result<Value> {
    if source.len() > MAX_SOURCE_BYTES {
        return Err(ErrorKind::TooLarge.error(format!("the motion passes the limit of {} MiB", MAX_SOURCE_BYTES >> 20)));
    }
    // JSON is YAML too, but is read many times quicker as itself.
    if let Ok(value) = serde_json::from_str(source) {
        return Ok(value);
    }
    let mut options = serde_saphyr::Options::default();
    // `y` and `on` are keys here.
    (options.strict_booleans, options.with_snippet) = (true, false);
    if let Some(budget) = &mut options.budget {
        let room = source.len() + 100_000;
        (budget.max_events, budget.max_nodes, budget.max_total_scalar_bytes) = (2 * room, room, 4 * room);
        (budget.max_reader_input_bytes, budget.enforce_alias_anchor_ratio) = (None, false);
    }
    serde_saphyr::from_str_with_options(source, options).map_err(|fault| {
        let cause = text::head(&fault.to_string(), 500);
        ErrorKind::InvalidInput.error(format!("the motion is neither JSON nor YAML: {cause}"))
    })
}

#[derive(Clone, Debug)]
pub struct Motion {
    pub about: About,
    score: Score,
}

impl Motion {
    /// From JSON or YAML.
    pub fn parse(source: &str) -> Result<Self> {
        Self::from_value(&document(source.trim_start_matches('\u{feff}'))?)
    }

    pub fn from_value(value: &Value) -> Result<Self> {
        let motion = Spot::root(value);
        let score = Composer::new().motion(&motion, &[], None)?;
        Ok(Self { about: About { loops: score.loops, ..About::read(&motion)? }, score })
    }

    /// In seconds.
    pub fn duration(&self) -> f32 {
        self.score.duration.max(1.0 / RATE)
    }

    /// Its frames, on the standard figure. A loop gives one round.
    pub fn clip(&self) -> Clip {
        let Score { loops, travel, seat, .. } = self.score;
        let mut overturned = std::collections::BTreeMap::<Bone, (f32, f32)>::new();
        let frames = Clip::times(self.duration()).map(|time| {
            let controls = self.score.at(time);
            for bone in Bone::ALL.into_iter().skip(1) {
                for angle in controls.angles(bone).into_iter().filter(|angle| angle.abs() > PI + 0.01) {
                    let worst = overturned.entry(bone).or_default();
                    if angle.abs() > worst.1.abs() {
                        *worst = (time, angle);
                    }
                }
            }
            solve(&controls)
        });
        let frames = frames.collect();
        let flaws =
            overturned.into_iter().map(|(bone, (time, angle))| Flaw { bone, time, kind: FlawKind::Overturned(angle) });
        let (name, skeleton) = (self.about.name.clone(), Skeleton::standard());
        Clip { name, skeleton, duration: self.duration(), frames, loops, travel, seat, flaws: flaws.collect() }
    }
}
