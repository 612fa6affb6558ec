//! What a check found, in Posers's shape, worded so that a model can mend it.

use glam::Vec3;
use serde::Serialize;

use super::{Detail, Spell};
use crate::clip::{Clip, Flaw, FlawKind};
use crate::rig::Bone;

const MAX_LISTED: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    NanRotation,
    NanPosition,
    InfiniteValue,
    UnnormalizedQuaternion,
    JointLimitExceeded,
    SelfCollision,
    BelowFloor,
    FootSliding,
    OffBalance,
    SuddenJump,
    Floating,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, Serialize)]
pub struct Violation {
    #[serde(rename = "type")]
    pub fault: Fault,
    pub severity: Severity,
    pub message: String,
    pub bone: Bone,
    /// What it runs into.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub other: Option<Bone>,
    /// When it is worst, in seconds.
    pub time: f64,
    pub from: f64,
    pub to: f64,
    /// By how much, in `unit`.
    pub value: f64,
    pub unit: &'static str,
    pub suggestion: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Stats {
    pub frames_checked: usize,
    pub total_violations: usize,
    pub error_count: usize,
    pub warning_count: usize,
    /// In seconds.
    pub duration: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub valid: bool,
    /// Errors first, in order of time. A long list is cut, and `stats` counts them all.
    pub violations: Vec<Violation>,
    pub stats: Stats,
}

fn rounded(number: f32) -> f64 {
    (f64::from(number) * 1000.0).round() / 1000.0
}

fn way(towards: Vec3) -> &'static str {
    let ways = [["to its right", "to its left"], ["down", "up"], ["back", "forward"]];
    let axis = towards.abs().max_position();
    ways[axis][usize::from(towards[axis] > 0.0)]
}

impl Violation {
    fn new(fault: Fault, bone: Bone, time: f32, (value, unit): (f32, &'static str), what: &str, fix: &str) -> Self {
        let severity = if fault == Fault::Floating { Severity::Warning } else { Severity::Error };
        let (message, time, value) = (format!("{} {what} at {time:.2} s", bone.name()), rounded(time), rounded(value));
        Self { fault, severity, message, bone, other: None, time, from: time, to: time, value, unit, suggestion: fix.into() }
    }

    pub(super) fn of_flaw(flaw: &Flaw) -> Self {
        let new = |fault, amount, what: &str, fix| Self::new(fault, flaw.bone, flaw.time, amount, what, fix);
        let again = "export the animation again";
        match flaw.kind {
            FlawKind::Overturned(angle) => {
                let what = format!("is told to turn {:.0}°, which is more than half a circle,", angle.to_degrees());
                let fix = "bare angles are radians, unless the motion has `angles: degrees`";
                new(Fault::JointLimitExceeded, (angle.abs().to_degrees() - 180.0, "degrees"), &what, fix)
            }
            FlawKind::Unnormalized(length) => {
                new(Fault::UnnormalizedQuaternion, (length, "length"), &format!("has a rotation of length {length:.3}"), again)
            }
            FlawKind::NanRotation => new(Fault::NanRotation, (0.0, ""), "has a rotation that is not a number", again),
            FlawKind::NanPosition => new(Fault::NanPosition, (0.0, ""), "has a position that is not a number", again),
            FlawKind::Infinite => new(Fault::InfiniteValue, (0.0, ""), "has an infinite value", again),
        }
    }

    pub(super) fn of_spell(spell: &Spell, clip: &Clip) -> Self {
        let (seen, last) = (&spell.worst, clip.frames.len() - 1);
        let time = |frame: usize| frame.min(last) as f32 * clip.step();
        let (metres, degrees) = ((seen.amount, "metres"), (seen.amount.to_degrees(), "degrees"));
        let (cm, turn) = (format!("{:.1} cm", seen.amount * 100.0), format!("{:.0}°", degrees.0));
        let other = seen.other.filter(|_| seen.fault == Fault::SelfCollision);
        let slower = match spell.worst_frame > last {
            true => "end the loop in the pose that it starts in",
            false => "give that phase more time, or ease it",
        };
        let (amount, what, fix) = match (seen.fault, seen.detail) {
            (_, Detail::Joint(strain)) => {
                let (name, angle, limit) = (strain.name, strain.angle.to_degrees(), strain.limit.to_degrees());
                let what = format!("has a {name} of {angle:.0}°, which is {turn} past its limit of {limit:.0}°,");
                (degrees, what, "turn it less, or share the turn with the joints beside it")
            }
            (Fault::FootSliding, Detail::Towards(slid)) => {
                let fix = "place the foot with `at`, and it will step; a loop that walks needs `travel`";
                (metres, format!("has slid {cm} {} along the floor", way(slid)), fix)
            }
            (Fault::OffBalance, Detail::Towards(over)) => {
                let fix = "add `balance: both` (or `left`, or `right`) to that body, or move a foot under the weight";
                (metres, format!("has the body's weight {cm} outside its support, {},", way(over)), fix)
            }
            (_, Detail::Towards(moved)) => (metres, format!("jumps {cm} {} in one frame", way(moved)), slower),
            (Fault::SuddenJump, _) => (degrees, format!("jumps {turn} in one frame"), slower),
            (Fault::BelowFloor, _) => {
                (metres, format!("is {cm} below the floor"), "raise it or the hips; a foot that is placed with `at` stays up")
            }
            (Fault::Floating, _) => {
                (metres, format!("floats with the body {cm} off the floor"), "give a phase in the air `flight: true`")
            }
            _ => {
                let fix = "move it further out, or add a phase that takes it round";
                (metres, format!("is {cm} inside {}", other.unwrap_or(seen.bone).name()), fix)
            }
        };
        let violation = Self::new(seen.fault, seen.bone, time(spell.worst_frame), amount, &what, fix);
        Self { other, from: rounded(time(spell.first)), to: rounded(time(spell.last)), ..violation }
    }
}

impl Report {
    pub(super) fn new(clip: &Clip, mut violations: Vec<Violation>) -> Self {
        violations.sort_by(|one, other| one.severity.cmp(&other.severity).then(one.from.total_cmp(&other.from)));
        let error_count = violations.iter().filter(|it| it.severity == Severity::Error).count();
        let stats = Stats {
            frames_checked: clip.frames.len(),
            total_violations: violations.len(),
            error_count,
            warning_count: violations.len() - error_count,
            duration: rounded(clip.duration),
        };
        violations.truncate(MAX_LISTED);
        Self { valid: error_count == 0, violations, stats }
    }
}
