//! Keyframes, in and out.

use glam::{Quat, Vec3, Vec4};
use serde_json::{Value, json};
use toolyard_types::Result;

use super::glb::{Glb, damaged, index};
use crate::clip::Clip;

/// Ten minutes of cubic keys, at 120 a second.
const MAX_VALUES: usize = 220_000;

#[derive(Clone, Copy, PartialEq)]
enum Interpolation {
    Step,
    Linear,
    Cubic,
}

pub(super) struct Track {
    times: Vec<f32>,
    /// A cubic track has a tangent before and after each value.
    values: Vec<Vec4>,
    interpolation: Interpolation,
    is_rotation: bool,
}

impl Track {
    pub fn read(glb: &Glb, sampler: &Value, is_rotation: bool) -> Result<Self> {
        let accessor = |key: &str| index(&sampler[key]).ok_or_else(|| damaged("a channel has no keyframes"));
        // Every channel may share one accessor, so the file's size bounds nothing.
        if ["input", "output"].iter().any(|key| {
            accessor(key).is_ok_and(|place| {
                index(&glb.json["accessors"][place]["count"]).is_some_and(|count| count > MAX_VALUES)
            })
        }) {
            return Err(
                toolyard_types::ErrorKind::TooLarge.error(format!("a channel has more than {MAX_VALUES} values"))
            );
        }
        let times = glb.floats(accessor("input")?, "SCALAR")?;
        let values: Vec<Vec4> = match is_rotation {
            true => glb.floats(accessor("output")?, "VEC4")?.chunks(4).map(Vec4::from_slice).collect(),
            false => {
                glb.floats(accessor("output")?, "VEC3")?.chunks(3).map(|it| Vec3::from_slice(it).extend(0.0)).collect()
            }
        };
        let (interpolation, per_key) = match sampler["interpolation"].as_str() {
            Some("STEP") => (Interpolation::Step, 1),
            Some("CUBICSPLINE") => (Interpolation::Cubic, 3),
            _ => (Interpolation::Linear, 1),
        };
        if values.len() != times.len() * per_key {
            return Err(damaged(format_args!("a channel has {} times and {} values", times.len(), values.len())));
        }
        if !times.is_sorted() || !times.iter().all(|time| time.is_finite()) {
            return Err(damaged("a channel's times are out of order"));
        }
        Ok(Self { times, values, interpolation, is_rotation })
    }

    pub fn end(&self) -> f32 {
        self.times[self.times.len() - 1]
    }

    fn value(&self, key: usize) -> Vec4 {
        self.values[if self.interpolation == Interpolation::Cubic { 3 * key + 1 } else { key }]
    }

    pub fn keys(&self) -> impl Iterator<Item = (f32, Vec4)> {
        self.times.iter().enumerate().map(|(key, time)| (*time, self.value(key)))
    }

    /// Nothing, where the keyframes are not numbers.
    pub fn at(&self, time: f32) -> Option<Vec4> {
        let whole = |value: Vec4| match self.is_rotation {
            true => value.try_normalize(),
            false => value.is_finite().then_some(value),
        };
        let next = self.times.partition_point(|key| *key <= time);
        let key = next.saturating_sub(1);
        if next == 0 || next == self.times.len() || self.interpolation == Interpolation::Step {
            return whole(self.value(key));
        }
        let span = self.times[next] - self.times[key];
        let (from, to, share) = (whole(self.value(key))?, whole(self.value(next))?, (time - self.times[key]) / span);
        whole(match self.interpolation {
            Interpolation::Cubic => {
                let (leaving, arriving) = (self.values[3 * key + 2] * span, self.values[3 * next] * span);
                let [along, out, back] = crate::easing::hermite(share);
                from.lerp(to, along) + leaving * out + arriving * back
            }
            _ if self.is_rotation => Quat::from_vec4(from).slerp(Quat::from_vec4(to), share).into(),
            _ => from.lerp(to, share),
        })
    }
}

/// Writes one animation.
pub(super) struct Recorder<'a> {
    glb: &'a mut Glb,
    clip: &'a Clip,
    /// The accessors of the times: of every frame, and of the two ends.
    times: [Option<usize>; 2],
    samplers: Vec<Value>,
    channels: Vec<Value>,
}

impl<'a> Recorder<'a> {
    pub fn new(glb: &'a mut Glb, clip: &'a Clip) -> Self {
        Self { glb, clip, times: [None; 2], samplers: Vec::new(), channels: Vec::new() }
    }

    pub fn rotation(&mut self, node: usize, turns: impl Iterator<Item = Quat>) {
        // Some players do not take the short way round.
        let mut last = Quat::IDENTITY;
        let turns = turns.flat_map(|turn| {
            last = if turn.dot(last) < 0.0 { -turn } else { turn }.normalize();
            last.to_array()
        });
        self.channel(node, "rotation", "VEC4", turns.collect());
    }

    pub fn translation(&mut self, node: usize, places: impl Iterator<Item = Vec3>) {
        self.channel(node, "translation", "VEC3", places.flat_map(|place| place.to_array()).collect());
    }

    fn channel(&mut self, node: usize, path: &str, kind: &str, mut values: Vec<f32>) {
        let width = values.len() / self.clip.frames.len();
        let is_still = values.iter().enumerate().all(|(at, value)| (value - values[at % width]).abs() < 1e-6);
        if is_still {
            values.truncate(2 * width);
        }
        let input = *self.times[usize::from(is_still)].get_or_insert_with(|| {
            let duration = self.clip.duration;
            let times = if is_still { vec![0.0, duration] } else { Clip::times(duration).collect() };
            self.glb.push_floats(&times, "SCALAR", None)
        });
        self.channels.push(json!({"sampler": self.samplers.len(), "target": {"node": node, "path": path}}));
        self.samplers.push(json!({"input": input, "output": self.glb.push_floats(&values, kind, None)}));
    }

    /// It becomes the file's first animation, which is the one that players take.
    pub fn finish(self) {
        let Self { glb, clip, samplers, channels, .. } = self;
        let extras = json!({"loop": clip.loops, "travel": clip.travel, "seat": clip.seat.map(|seat| seat.to_array())});
        glb.push(
            "animations",
            json!({"name": clip.name, "samplers": samplers, "channels": channels, "extras": extras}),
        );
        if let Some(animations) = glb.json["animations"].as_array_mut() {
            animations.rotate_right(1);
        }
    }
}
