//! Writing a clip in the motion language, with as few phases as keep it the same.

use std::f32::consts::{PI, TAU};
use std::fmt::Write;

use glam::Vec3;
use serde_json::{Map, Value, json};

use crate::clip::{Clip, EXPRESSIONS, angle_between};
use crate::joints;
use crate::rig::{Bone, PerBone, Skeleton};

const RADIANS_OFF: f32 = 0.004;
const METRES_OFF: f32 = 0.001;
const WEIGHT_OFF: f32 = 0.02;
/// Keeps the search for the next phase's end short.
const MOST_FRAMES_A_PHASE: usize = 120;

struct Key {
    angles: PerBone<Vec3>,
    hips: Vec3,
    face: [f32; EXPRESSIONS.len()],
}

/// The hips can turn for ever, so of the angles that mean the same, this takes those nearest to the last.
fn nearest(angles: Vec3, last: Vec3) -> Vec3 {
    let twin = Vec3::new(PI - angles.x, angles.y + PI, angles.z + PI);
    let [one, other] = [angles, twin].map(|angles| angles + ((last - angles) / TAU).round() * TAU);
    if one.distance(last) <= other.distance(last) { one } else { other }
}

fn is_between(from: &Key, to: &Key, key: &Key, share: f32) -> bool {
    let is_near = |bone: Bone| {
        let (eased, own) = (from.angles[bone].lerp(to.angles[bone], share), key.angles[bone]);
        let turn = |angles: Vec3| joints::turn(bone, angles.to_array());
        eased.distance(own) < RADIANS_OFF || angle_between(turn(eased), turn(own)) < RADIANS_OFF
    };
    let shows = |slot: usize| (from.face[slot] + (to.face[slot] - from.face[slot]) * share - key.face[slot]).abs();
    from.hips.lerp(to.hips, share).distance(key.hips) < METRES_OFF
        && Bone::ALL.into_iter().all(is_near)
        && (0..EXPRESSIONS.len()).all(|slot| shows(slot) < WEIGHT_OFF)
}

fn rounded(number: f32, places: i32) -> f64 {
    (f64::from(number) * 10_f64.powi(places)).round() / 10_f64.powi(places) + 0.0
}

/// What differs from `last`.
fn body(key: &Key, last: Option<&Key>) -> Value {
    let mut body = Map::new();
    let degrees = |key: &Key, bone: Bone| key.angles[bone].to_array().map(|angle| rounded(angle.to_degrees(), 2));
    for bone in Bone::ALL.into_iter().filter(|bone| *bone != Bone::RightEye) {
        let (now, was) = (degrees(key, bone), last.map(|last| degrees(last, bone)));
        let changed = (0..3).filter(|slot| was.is_none_or(|was| was[*slot] != now[*slot]));
        let mut part: Map<_, _> = changed.map(|slot| (joints::names(bone)[slot].to_owned(), now[slot].into())).collect();
        if bone == Bone::Hips && last.is_none_or(|last| last.hips != key.hips) {
            part.insert("at".into(), json!(key.hips.to_array().map(|metres| rounded(metres, 4))));
        }
        if !part.is_empty() {
            body.insert(if bone == Bone::LeftEye { "eyes" } else { bone.name() }.into(), part.into());
        }
    }
    if last.map_or(Default::default(), |last| last.face) != key.face {
        let shown = EXPRESSIONS.into_iter().zip(key.face).filter(|(_, weight)| *weight > 0.0);
        body.insert("face".into(), shown.map(|(name, weight)| (name, rounded(weight, 2))).collect());
    }
    body.into()
}

impl Clip {
    /// As a motion for the standard figure, with a phase on each line. It is JSON, and so YAML too.
    pub fn to_source(&self) -> String {
        let standard = Skeleton::standard();
        let is_standard = Bone::ALL.into_iter().all(|bone| self.skeleton.rest[bone].abs_diff_eq(bone.rest(), 1e-4));
        let clip = if is_standard { self.clone() } else { self.retarget(&standard) };
        let mut hips = Vec3::ZERO;
        let keys = clip.frames.iter().map(|pose| {
            let turn = |bone| if bone == Bone::LeftEye { pose.gaze } else { pose.turns[bone] };
            let mut angles = PerBone::from_fn(|bone| Vec3::from_array(joints::angles(bone, turn(bone))));
            hips = nearest(angles[Bone::Hips], hips);
            angles[Bone::Hips] = hips;
            Key { angles, hips: pose.hips - Bone::Hips.rest(), face: pose.face }
        });
        let keys: Vec<Key> = keys.collect();
        let mut source = format!("{{\n  \"name\": {},\n  \"angles\": \"degrees\",\n", json!(clip.name));
        if clip.loops {
            _ = writeln!(source, "  \"loop\": true,\n  \"travel\": {},", rounded(clip.travel, 4));
        }
        if let Some(seat) = clip.seat {
            _ = writeln!(source, "  \"seat\": {},", rounded(seat.y, 3));
        }
        let (mut phases, mut from) = (Vec::new(), 0);
        while from + 1 < keys.len() {
            let fits = |to: &usize| {
                let share = |at: usize| (at - from) as f32 / (to - from) as f32;
                (from + 1..*to).all(|at| is_between(&keys[from], &keys[*to], &keys[at], share(at)))
            };
            let to = (from + 2..keys.len()).take(MOST_FRAMES_A_PHASE).take_while(fits).last().unwrap_or(from + 1);
            let duration = rounded((to - from) as f32 * clip.step() * 1000.0, 3);
            phases.push(json!({"duration": duration, "body": body(&keys[to], Some(&keys[from]))}).to_string());
            from = to;
        }
        let (start, phases) = (body(&keys[0], None), phases.join(",\n    "));
        format!("{source}  \"easing\": \"linear\",\n  \"start\": {start},\n  \"phases\": [\n    {phases}\n  ]\n}}\n")
    }
}
