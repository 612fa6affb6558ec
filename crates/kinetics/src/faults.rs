//! Plants faults in the library's motions, to measure how many the checks catch.
//!
//! What counts as a fault is set here from anatomy and plain geometry. It shares the rig's limbs with the checks, and
//! none of their limits.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use fastrand::Rng;
use glam::{Quat, Vec3};
use toolyard_types::Result;

use crate::check::{Fault, Severity};
use crate::clip::{Clip, Pose};
use crate::easing::hermite;
use crate::ik::Limb;
use crate::library;
use crate::rig::{Bone, HEEL, SKULL, Side, TOE_TIP};

pub const KINDS: [Fault; 6] = [
    Fault::JointLimitExceeded,
    Fault::SelfCollision,
    Fault::BelowFloor,
    Fault::FootSliding,
    Fault::OffBalance,
    Fault::SuddenJump,
];

/// A left or middle joint, an axis, and the degrees about it at which an ordinary body stops.
const RANGES: [(Bone, Vec3, f32); 14] = [
    (Bone::LeftLowerLeg, Vec3::NEG_X, 5.0),
    (Bone::LeftLowerLeg, Vec3::X, 155.0),
    (Bone::LeftLowerLeg, Vec3::Z, 10.0),
    (Bone::LeftLowerArm, Vec3::Y, 5.0),
    (Bone::LeftLowerArm, Vec3::NEG_Y, 155.0),
    (Bone::LeftUpperLeg, Vec3::X, 40.0),
    (Bone::LeftUpperLeg, Vec3::Y, 60.0),
    (Bone::LeftFoot, Vec3::NEG_X, 50.0),
    (Bone::LeftFoot, Vec3::Z, 35.0),
    (Bone::LeftHand, Vec3::Z, 85.0),
    (Bone::LeftUpperArm, Vec3::Y, 65.0),
    (Bone::LeftIndexProximal, Vec3::Z, 45.0),
    (Bone::Neck, Vec3::Y, 55.0),
    (Bone::Spine, Vec3::NEG_X, 35.0),
];

#[derive(Debug)]
pub struct Planted {
    pub motion: &'static str,
    pub fault: Fault,
    /// A finding must name one of these.
    pub bones: Vec<Bone>,
    pub frames: Range<usize>,
    /// Degrees or centimetres.
    pub size: f32,
    pub is_caught: bool,
}

struct Planter<'a> {
    clip: Clip,
    random: &'a mut Rng,
    frames: Range<usize>,
    side: Side,
}

impl Planter<'_> {
    fn between(&mut self, least: f32, most: f32) -> f32 {
        least + (most - least) * self.random.f32()
    }

    fn level_way(&mut self) -> Vec3 {
        Quat::from_rotation_y(self.between(0.0, TAU)) * Vec3::Z
    }

    fn soles(&self, frame: usize, side: Side) -> [Vec3; 3] {
        let (placed, foot) = (self.clip.frames[frame].place(&self.clip.skeleton), side.bone(Bone::LeftFoot));
        let toes = side.bone(Bone::LeftToes);
        let under = |bone: Bone, z: f32| placed.carry(&self.clip.skeleton, bone, Vec3::new(bone.rest().x, 0.0, z));
        [under(foot, HEEL), under(toes, toes.rest().z), under(toes, TOE_TIP)]
    }

    fn is_planted(&self, side: Side, mut frames: Range<usize>) -> bool {
        frames.all(|frame| self.soles(frame, side).iter().any(|point| point.y.abs() < 0.002))
    }

    /// Chooses when, if the clip is long enough.
    fn during(&mut self, least: f32, most: f32) -> Option<()> {
        let length = (self.between(least, most) / self.clip.step()) as usize;
        let start = self.random.usize(..self.clip.frames.len().checked_sub(length + 2).filter(|room| *room > 0)?) + 1;
        self.frames = start..start + length;
        Some(())
    }

    /// Eases a change in and out, over `ramp` of the time at each end, so that it is no sudden jump as well.
    fn ease(&mut self, ramp: f32, change: impl Fn(&mut Pose, f32)) {
        let Range { start, end } = self.frames;
        for (frame, pose) in self.clip.frames[start..end].iter_mut().enumerate() {
            let share = frame as f32 / (end - 1 - start) as f32;
            change(pose, hermite((share.min(1.0 - share) / ramp).min(1.0))[0]);
        }
    }

    /// 4° to 25° past the end of a joint's range.
    fn overturn(&mut self) -> Option<(Vec<Bone>, f32)> {
        self.during(0.4, 1.0)?;
        let ((left, axis, range), past) = (RANGES[self.random.usize(..RANGES.len())], self.between(4.0, 25.0));
        let (bone, sign) = (self.side.bone(left), if left.side().is_some() { self.side.sign() } else { 1.0 });
        let turn = Quat::from_axis_angle(axis * Vec3::new(1.0, sign, sign), (range + past).to_radians().min(PI - 0.01));
        self.ease(0.45, |pose, weight| pose.turns[bone] = pose.turns[bone].slerp(turn, weight));
        Some((vec![bone], past))
    }

    /// A wrist 1 to 5 cm under the skin of the trunk, the head or a thigh, or an ankle in the other shin.
    fn pierce(&mut self) -> Option<(Vec<Bone>, f32)> {
        self.during(0.5, 1.2)?;
        let (depth, side, skeleton) = (self.between(0.01, 0.05), self.side, self.clip.skeleton.clone());
        let other_shin = side.bone(Bone::RightLowerLeg);
        let (limb, bone, middle) = match self.random.u8(..5) {
            0 => (Limb::arm(side), Bone::Head, SKULL),
            1 => (Limb::arm(side), Bone::Chest, Vec3::Y * self.between(1.17, 1.27)),
            2 => (Limb::arm(side), Bone::Spine, Vec3::Y * self.between(1.04, 1.12)),
            3 => (Limb::arm(side), side.bone(Bone::LeftUpperLeg), side.point(Vec3::new(0.09, 0.82, 0.0))),
            _ => (Limb::leg(side), other_shin, other_shin.rest().with_y(self.between(0.2, 0.35))),
        };
        let point = middle + Quat::from_rotation_y(self.between(-0.4, 0.4)) * Vec3::Z * (bone.radius() - depth);
        let target = |pose: &Pose| pose.place(&skeleton).carry(&skeleton, bone, point);
        self.ease(0.45, |pose, weight| {
            let goal = pose.locate(&skeleton, limb.end).0.lerp(target(pose), weight);
            limb.move_end(pose, &skeleton, goal);
        });
        let deepest = &self.clip.frames[self.frames.start.midpoint(self.frames.end)];
        let has_reached = deepest.locate(&skeleton, limb.end).0.distance(target(deepest)) < 0.002;
        has_reached.then(|| (vec![limb.lower, limb.end, bone], depth * 100.0))
    }

    /// A planted foot 1.5 to 6 cm into the floor.
    fn sink(&mut self) -> Option<(Vec<Bone>, f32)> {
        self.during(0.2, 0.8)?;
        let depth = self.between(0.015, 0.06);
        self.is_planted(self.side, self.frames.clone()).then_some(())?;
        self.ease(0.4, |pose, weight| pose.hips.y -= depth * weight);
        Some((vec![self.side.bone(Bone::LeftFoot)], depth * 100.0))
    }

    /// A planted foot dragged 3 to 12 cm, and left there.
    fn drag(&mut self) -> Option<(Vec<Bone>, f32)> {
        self.during(0.15, 1.5)?;
        self.is_planted(self.side, self.frames.clone()).then_some(())?;
        let (slide, leg) = (self.level_way() * self.between(0.03, 0.12), Limb::leg(self.side));
        let (Range { start, end }, Clip { frames, skeleton, .. }) = (self.frames.clone(), &mut self.clip);
        for (frame, pose) in frames.iter_mut().enumerate().skip(start) {
            let share = ((frame - start) as f32 / (end - 1 - start) as f32).min(1.0);
            let goal = pose.locate(skeleton, leg.end).0 + slide * hermite(share)[0];
            pose.hips.y -= leg.shortfall(pose, skeleton, goal);
            leg.move_end(pose, skeleton, goal);
        }
        Some((vec![leg.end], slide.length() * 100.0))
    }

    /// The whole body leant on its planted feet for 0.7 s or more, with its weight 4 to 12 cm past them.
    fn topple(&mut self) -> Option<(Vec<Bone>, f32)> {
        self.during(1.3, 2.2)?;
        let stands = Side::BOTH.into_iter().all(|side| self.is_planted(side, self.frames.clone()));
        (stands && self.clip.seat.is_none()).then_some(())?;
        let (way, past, skeleton) = (self.level_way(), self.between(0.04, 0.12), self.clip.skeleton.clone());
        let feet = self.frames.clone().flat_map(|frame| Side::BOTH.map(|side| self.soles(frame, side)));
        let edge = feet.flatten().map(|point| point.dot(way)).fold(f32::MIN, f32::max) + 0.04 * way.x.abs();
        let lean = |pose: &mut Pose, distance: f32| {
            let ankles = Side::BOTH.map(|side| (Limb::leg(side), pose.locate(&skeleton, Limb::leg(side).end).0));
            pose.hips += way * distance;
            for (leg, ankle) in ankles {
                pose.hips.y -= leg.shortfall(pose, &skeleton, ankle);
            }
            for (leg, ankle) in ankles {
                leg.move_end(pose, &skeleton, ankle);
            }
        };
        self.ease(0.22, |pose, weight| {
            let mut leant = pose.clone();
            for _ in 0..6 {
                let short = edge + past - weight_at(&leant, &skeleton).dot(way);
                lean(&mut leant, short);
            }
            lean(pose, (leant.hips - pose.hips).dot(way) * weight);
        });
        Some((vec![Bone::Hips], past * 100.0))
    }

    /// A bone off by 10° to 35°, or the body by 4 to 12 cm, for a few frames or for good.
    fn jolt(&mut self) -> Option<(Vec<Bone>, f32)> {
        self.during(0.02, 0.1)?;
        let end = if self.random.bool() { self.frames.end } else { self.clip.frames.len() };
        let (way, degrees, metres) = (self.level_way(), self.between(10.0, 35.0), self.between(0.04, 0.12));
        let axis = Quat::from_rotation_x(self.between(0.0, TAU)) * way;
        let bones: Vec<Bone> = Bone::ALL.into_iter().filter(|it| it.is_required() || *it == Bone::Neck).collect();
        let bone = self.random.choice(bones).filter(|_| self.random.u8(..5) > 0);
        for pose in &mut self.clip.frames[self.frames.start..end] {
            match bone {
                Some(bone) => pose.turns[bone] = Quat::from_axis_angle(axis, degrees.to_radians()) * pose.turns[bone],
                None => pose.hips += way * metres,
            }
        }
        Some(bone.map_or((vec![Bone::Hips], metres * 100.0), |bone| (vec![bone], degrees)))
    }
}

/// The centre of mass, from each segment's usual share of a body's weight.
fn weight_at(pose: &Pose, skeleton: &crate::rig::Skeleton) -> Vec3 {
    use Bone::*;
    let at = pose.place(skeleton).at;
    let limbs = [(LeftUpperLeg, LeftLowerLeg, 0.1), (LeftLowerLeg, LeftFoot, 0.061), (LeftUpperArm, LeftHand, 0.05)];
    let limbs =
        Side::BOTH.into_iter().flat_map(|side| limbs.map(|(from, to, share)| (side.bone(from), side.bone(to), share)));
    let segments = limbs.chain([(Hips, Chest, 0.281), (Chest, Neck, 0.216), (Head, Head, 0.081)]);
    segments.map(|(from, to, share)| at[from].midpoint(at[to]) * share).sum()
}

/// Plants `each` faults of every kind, one to a motion, and checks them. One is caught if an error of its kind names its
/// bone and its time.
pub fn trial(seed: u64, each: usize) -> Result<Vec<Planted>> {
    let clips = library::all().iter().map(|entry| Ok((entry.id, entry.motion()?.clip())));
    let (clips, mut random, mut all) = (clips.collect::<Result<Vec<_>>>()?, Rng::with_seed(seed), Vec::new());
    while all.len() < each * KINDS.len() {
        let (fault, (motion, clip)) = (KINDS[all.len() % KINDS.len()], &clips[random.usize(..clips.len())]);
        let side = Side::BOTH[random.usize(..2)];
        let mut planter = Planter { clip: clip.clone(), random: &mut random, frames: 0..0, side };
        let planted = match fault {
            Fault::JointLimitExceeded => planter.overturn(),
            Fault::SelfCollision => planter.pierce(),
            Fault::BelowFloor => planter.sink(),
            Fault::FootSliding => planter.drag(),
            Fault::OffBalance => planter.topple(),
            _ => planter.jolt(),
        };
        let Some((bones, size)) = planted else { continue };
        let [from, to] = [planter.frames.start, planter.frames.end].map(|frame| f64::from(frame as f32 * clip.step()));
        let is_caught = planter.clip.check().violations.iter().any(|found| {
            let is_then = found.from <= to + 0.001 && found.to >= from - 0.001;
            (found.fault, found.severity) == (fault, Severity::Error) && bones.contains(&found.bone) && is_then
        });
        all.push(Planted { motion, fault, bones, frames: planter.frames, size, is_caught });
    }
    Ok(all)
}
