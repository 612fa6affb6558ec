//! The body against the floor: going through it, sliding on it, and being held up by it.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::{Detail, Fault, Frame, Inspection, Log, Sighting};
use crate::flesh::{GRAVITY, SEAT_REACH};
use crate::rig::{Bone, Side};

// Lengths are in metres.
const DEPTH: f32 = 0.012;
/// A sole that is lower than this is planted.
const PLANTED: f32 = 0.008;
const SLIDE: f32 = 0.02;
/// Anything that is lower than this can bear weight.
const TOUCHING: f32 = 0.02;
const HALF_A_SOLE: f32 = 0.045;
const OVERHANG: f32 = 0.02;
/// Longer than a walker stands on one foot.
pub(super) const SECONDS_OFF_BALANCE: f32 = 0.6;
pub(super) const SECONDS_AFLOAT: f32 = 0.25;

impl Inspection<'_> {
    pub(super) fn floor(&self, log: &mut Log) {
        for (index, frame) in self.frames.iter().enumerate().take(self.clip.frames.len()) {
            let parts = self.flesh.parts.iter().zip(&frame.capsules);
            let parts = parts.map(|(part, it)| (part.bone, it.ends[0].y.min(it.ends[1].y) - it.radius));
            let soles = Side::BOTH.into_iter().zip(frame.soles);
            let soles = soles.flat_map(|(side, sole)| sole.map(|point| (side.bone(Bone::LeftFoot), point.y)));
            for (bone, height) in parts.chain(soles).filter(|(_, height)| *height < -DEPTH * self.scale) {
                log.note(index, Sighting::new(Fault::BelowFloor, bone, -height));
            }
        }
    }

    /// A figure that hovers low enough to bear weight must not glide. One that jumps only passes through.
    fn floor_under(&self, frames: [&Frame; 2]) -> f32 {
        let [was, is] = frames.map(|frame| frame.soles.iter().flatten().map(|it| it.y).fold(f32::MAX, f32::min));
        let hovers = (PLANTED * self.scale..TOUCHING * self.scale).contains(&is) && (is - was).abs() < 1e-4;
        if hovers { is } else { 0.0 }
    }

    /// A foot may roll or pivot, so only the planted point of it that moves least counts.
    pub(super) fn sliding(&self, log: &mut Log) {
        for side in Side::BOTH {
            let (mut slid, mut since) = (Vec3::ZERO, None);
            for (index, [before, now]) in self.frames.array_windows().enumerate() {
                let points = before.soles[side as usize].into_iter().zip(now.soles[side as usize]);
                let floor = self.floor_under([before, now]);
                let planted = points.filter(|(was, is)| was.y.max(is.y) - floor < PLANTED * self.scale);
                let moves = planted.map(|(was, is)| (is - was).with_y(0.0));
                let Some(least) = moves.min_by(|one, other| one.length().total_cmp(&other.length())) else {
                    (slid, since) = (Vec3::ZERO, None);
                    continue;
                };
                slid += least;
                if least.length() < 5e-5 {
                    since = None;
                } else if let (first, true) = (*since.get_or_insert(index), slid.length() > SLIDE * self.scale) {
                    let sighting = || Sighting::new(Fault::FootSliding, side.bone(Bone::LeftFoot), slid.length());
                    for frame in first..=index + 1 {
                        let badness = if frame > index { slid.length() } else { 0.0 };
                        log.note(frame, Sighting { detail: Detail::Towards(slid), badness, ..sighting() });
                    }
                    since = Some(index + 1);
                }
            }
        }
    }

    /// The points that bear weight, each with its reach.
    fn supports(&self, frame: &Frame) -> Vec<(Vec2, f32)> {
        let touching = TOUCHING * self.scale;
        let mut supports = Vec::new();
        for sole in frame.soles {
            supports.extend(sole.iter().filter(|it| it.y < touching).map(|it| (it.xz(), 0.0)));
        }
        let is_seated = |end: Vec3, radius: f32| {
            let seat = self.clip.seat.map(|seat| (end - Vec3::Y * radius - seat).abs());
            seat.is_some_and(|off| off.y < 2.0 * touching && off.x.max(off.z) < (SEAT_REACH + 0.05) * self.scale)
        };
        for capsule in &frame.capsules {
            let low = capsule
                .ends
                .into_iter()
                .filter(|end| end.y - capsule.radius < touching || is_seated(*end, capsule.radius));
            supports.extend(low.map(|end| (end.xz(), capsule.radius.min(HALF_A_SOLE * self.scale))));
        }
        supports
    }

    pub(super) fn support(&self, log: &mut Log) {
        let ways: [Vec2; 32] = std::array::from_fn(|way| Vec2::from_angle(way as f32 * TAU / 32.0));
        for (index, frame) in self.frames.iter().enumerate() {
            let supports = self.supports(frame);
            if supports.is_empty() {
                self.falling(index, log);
                continue;
            }
            // The distance from their convex hull is the most that it passes them all by, in any one direction.
            let past = |way: Vec2| {
                let each = supports.iter().map(|(point, reach)| (frame.centre.xz() - *point).dot(way) - reach);
                (each.fold(f32::INFINITY, f32::min), way)
            };
            let furthest = ways.into_iter().map(past).max_by(|one, other| one.0.total_cmp(&other.0));
            if let Some((distance, way)) = furthest.filter(|(distance, _)| *distance > OVERHANG * self.scale) {
                let detail = Detail::Towards(Vec3::new(way.x, 0.0, way.y));
                log.note(index, Sighting { detail, ..Sighting::new(Fault::OffBalance, Bone::Hips, distance) });
            }
        }
    }

    /// With nothing under it, the body must fall as things do.
    fn falling(&self, index: usize, log: &mut Log) {
        const SPAN: usize = 3;
        let height = |index: usize| self.frames[index.min(self.frames.len() - 1)].centre.y;
        let bend = height(index + SPAN) - 2.0 * height(index) + height(index.saturating_sub(SPAN));
        let pull = -bend / (SPAN as f32 * self.clip.step()).powi(2);
        if (pull / (GRAVITY * self.scale) - 1.0).abs() > 0.5 || index + 1 == self.frames.len() {
            let bottoms = self.frames[index].capsules.iter().flat_map(|it| it.ends.map(|end| end.y - it.radius));
            log.note(index, Sighting::new(Fault::Floating, Bone::Hips, bottoms.fold(f32::INFINITY, f32::min)));
        }
    }
}
