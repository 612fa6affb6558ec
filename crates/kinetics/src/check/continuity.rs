//! Sudden jumps: a move that is out of line with those around it, or quicker than a body is.

use glam::Vec3;

use super::{Detail, Fault, Inspection, Log, Sighting};
use crate::rig::Bone;

/// In a sixtieth of a second: how far a move may be out of line, and how far it may go at all.
const DEGREES: [f32; 2] = [6.0, 30.0];
/// A finger can be flicked.
const FINGER_DEGREES: [f32; 2] = [15.0, 45.0];
const METRES: [f32; 2] = [0.025, 0.2];

/// The frames that are reached by a jump, each with its size.
fn jumps(moves: &[Vec3], [out_of_line, most]: [f32; 2]) -> impl Iterator<Item = (usize, Vec3)> {
    moves.iter().enumerate().filter_map(move |(index, own)| {
        let size = own.length();
        if size <= out_of_line / 2.0 {
            return None;
        }
        // An impact changes a speed for good, and so agrees with one side. A jump agrees with neither.
        let stands_out = |span: usize| {
            let (before, after) = (index.checked_sub(span).map(|it| moves[it]), moves.get(index + span).copied());
            let (before, after) = (before.or(after).unwrap_or_default(), after.or(before).unwrap_or_default());
            let along = (*own - before).dot(after - before) / before.distance_squared(after).max(1e-12);
            own.distance(before.lerp(after, along.clamp(0.0, 1.0))) > out_of_line * (1 + span) as f32 / 2.0
        };
        (size > most || stands_out(1) || stands_out(2)).then_some((index + 1, *own))
    })
}

impl Inspection<'_> {
    pub(super) fn jumps(&self, log: &mut Log) {
        let moves: Vec<Vec3> = self.frames.array_windows().map(|[was, is]| is.hips - was.hips).collect();
        for (frame, moved) in jumps(&moves, METRES.map(|metres| metres * self.scale)) {
            let sighting = Sighting::new(Fault::SuddenJump, Bone::Hips, moved.length());
            log.note(frame, Sighting { detail: Detail::Towards(moved), other: Some(Bone::Hips), ..sighting });
        }
        for bone in Bone::ALL {
            let turned = self.frames.array_windows().map(|[was, is]| match (was.pose.turns[bone], is.pose.turns[bone]) {
                (was, is) if was == is => Vec3::ZERO,
                (was, is) => (is * was.conjugate() * was.dot(is).signum()).to_scaled_axis(),
            });
            let limits = if bone.is_finger() { FINGER_DEGREES } else { DEGREES };
            for (frame, turned) in jumps(&turned.collect::<Vec<_>>(), limits.map(f32::to_radians)) {
                log.note(frame, Sighting::new(Fault::SuddenJump, bone, turned.length()));
            }
        }
    }
}
