//! Bending an arm or a leg so that its end is at a point.

use glam::{Mat3, Quat, Vec3};

use crate::clip::Pose;
use crate::joints;
use crate::rig::{Bone, Side, Skeleton};

/// A limb that is quite straight would snap there, so it stops this short.
const FULL_REACH: f32 = 0.998;

#[derive(Clone, Copy)]
pub(crate) struct Limb {
    pub upper: Bone,
    pub lower: Bone,
    pub end: Bone,
}

/// The frame whose X is `along`, and whose Y is as near to `across` as can be.
pub(crate) fn frame(along: Vec3, across: Vec3) -> Quat {
    let along = along.normalize_or(Vec3::X);
    let across = across.reject_from_normalized(along).try_normalize().unwrap_or_else(|| along.any_orthonormal_vector());
    Quat::from_mat3(&Mat3::from_cols(along, across, along.cross(across))).normalize()
}

impl Limb {
    fn of(side: Side, bones: [Bone; 3]) -> Self {
        let [upper, lower, end] = bones.map(|bone| side.bone(bone));
        Self { upper, lower, end }
    }

    pub fn arm(side: Side) -> Self {
        Self::of(side, [Bone::LeftUpperArm, Bone::LeftLowerArm, Bone::LeftHand])
    }

    pub fn leg(side: Side) -> Self {
        Self::of(side, [Bone::LeftUpperLeg, Bone::LeftLowerLeg, Bone::LeftFoot])
    }

    fn segments(self, skeleton: &Skeleton) -> (Vec3, Vec3) {
        let rest = &skeleton.rest;
        (rest[self.lower] - rest[self.upper], rest[self.end] - rest[self.lower])
    }

    pub fn reach(self, skeleton: &Skeleton) -> f32 {
        let (upper, lower) = self.segments(skeleton);
        (upper + lower).length() * FULL_REACH
    }

    /// How far the hips must sink for this leg's ankle to reach `target`.
    pub fn shortfall(self, pose: &Pose, skeleton: &Skeleton, target: Vec3) -> f32 {
        let (apart, reach) = (pose.locate(skeleton, self.upper).0 - target, self.reach(skeleton));
        // Past this, sinking would be doing the splits.
        let sideways = apart.with_y(0.0).length().min(0.8 * reach);
        (apart.y - (reach * reach - sideways * sideways).sqrt()).max(0.0)
    }

    /// The turns of the upper and lower bones that bring the end to `target`, or as near as they can. The knee or
    /// elbow bends about the axis that is nearest to `hinge`.
    pub fn towards(self, pose: &Pose, skeleton: &Skeleton, target: Vec3, hinge: Vec3) -> (Quat, Quat) {
        let (root, facing) = pose.locate(skeleton, self.upper);
        let ((upper, lower), axis) = (self.segments(skeleton), joints::hinge(self.lower));
        let distance = root.distance(target).min(self.reach(skeleton));
        // The law of cosines, for bones that need not lie in the hinge's plane, nor be in line at rest.
        let fixed = upper.dot(axis) * lower.dot(axis);
        let (cosine, sine) = (upper.dot(lower) - fixed, upper.dot(axis.cross(lower)));
        let wanted = (distance * distance - upper.length_squared() - lower.length_squared()) / 2.0 - fixed;
        let bend = sine.atan2(cosine) + (wanted / cosine.hypot(sine).max(1e-9)).clamp(-1.0, 1.0).acos();
        let bent = Quat::from_axis_angle(axis, bend);
        let turned = frame(target - root, hinge) * frame(upper + bent * lower, axis).conjugate();
        ((pose.turns[self.upper] * facing.conjugate() * turned).normalize(), bent)
    }

    /// Moves the end to `target`, and keeps the way that it and the joint face.
    pub fn move_end(self, pose: &mut Pose, skeleton: &Skeleton, target: Vec3) {
        let hinge = pose.locate(skeleton, self.upper).1 * joints::hinge(self.lower);
        let facing = pose.locate(skeleton, self.end).1;
        (pose.turns[self.upper], pose.turns[self.lower]) = self.towards(pose, skeleton, target, hinge);
        pose.turns[self.end] = (pose.locate(skeleton, self.lower).1.conjugate() * facing).normalize();
    }
}
