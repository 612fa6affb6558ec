//! Moving a clip onto a figure of other proportions.

use glam::{Quat, Vec3};

use crate::clip::{Clip, Pose};
use crate::flesh::Flesh;
use crate::ik::Limb;
use crate::joints::twist_about;
use crate::rig::{Bone, Side, Skeleton};

impl Clip {
    /// Each bone keeps the way that it faces, and distances grow with the height of the hips. The legs are then bent
    /// again, so that a foot that was planted stays so.
    #[must_use]
    pub fn retarget(&self, onto: &Skeleton) -> Self {
        let (from, scale) = (&self.skeleton, onto.scale() / self.skeleton.scale());
        let frames = self.frames.iter().map(|frame| {
            let (was, mut pose) = (frame.place(from), Pose { hips: frame.hips * scale, ..frame.clone() });
            // The turn of a bone that the figure lacks passes to those below it.
            for bone in Bone::ALL {
                let above = onto.parent(bone).map_or(Quat::IDENTITY, |parent| was.facing[parent].conjugate());
                if !onto.has[bone] {
                    pose.turns[bone] = Quat::IDENTITY;
                } else if onto.parent(bone) != bone.parent() {
                    pose.turns[bone] = (above * was.facing[bone]).normalize();
                }
            }
            let ankles = Side::BOTH.map(|side| {
                // The point that the foot rolls on is the one that must not move.
                let foot = side.bone(Bone::LeftFoot);
                let heel_is_up = (was.facing[foot] * Vec3::Z).y < 0.0;
                let pivot = |skeleton| Flesh::sole_at_rest(skeleton, side)[usize::from(heel_is_up)].1;
                let level = Quat::from_rotation_y(twist_about(was.facing[foot], Vec3::Y));
                let ball = |skeleton| Flesh::sole_at_rest(skeleton, side)[1].1;
                let spread = (ball(onto) - ball(from) * scale) * Vec3::Z;
                let planted = was.carry(from, foot, pivot(from)) * scale
                    + level * (pivot(onto) - ball(onto) - (pivot(from) - ball(from)) * scale)
                    + spread;
                (Limb::leg(side), planted + was.facing[foot] * (onto.rest[foot] - pivot(onto)))
            });
            // The hips sink for a foot that is out of reach below them.
            let is_upright = (was.facing[Bone::Hips] * Vec3::Y).y.max(0.0);
            let sinking = ankles.map(|(leg, ankle)| leg.shortfall(&pose, onto, ankle) * is_upright);
            pose.hips.y -= sinking[0].max(sinking[1]);
            for (leg, ankle) in ankles {
                leg.move_end(&mut pose, onto, ankle);
            }
            pose
        });
        Self {
            name: self.name.clone(),
            skeleton: onto.clone(),
            frames: frames.collect(),
            travel: self.travel * scale,
            seat: self.seat.map(|seat| seat * scale),
            flaws: self.flaws.clone(),
            ..*self
        }
    }
}
