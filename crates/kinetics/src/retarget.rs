//! Moving a clip onto a figure of other proportions.

use glam::{Quat, Vec3};

use crate::clip::{Clip, Placed, Pose};
use crate::easing::hermite;
use crate::flesh::Flesh;
use crate::ik::Limb;
use crate::joints::twist_about;
use crate::rig::{Bone, Side, Skeleton};

/// Where the other figure's ankle goes for its sole to meet the floor as this one's does, and how much that matters:
/// 1 on the floor, and 0 well above it.
fn footing(was: &Placed, from: &Skeleton, onto: &Skeleton, side: Side) -> (Vec3, f32) {
    let (foot, toes, scale) = (side.bone(Bone::LeftFoot), side.bone(Bone::LeftToes), onto.scale() / from.scale());
    let (own, other) = (Flesh::sole_at_rest(from, side), Flesh::sole_at_rest(onto, side));
    // A foot rolls on its heel or its ball, or on its tip if it has no toes to bend.
    let pivot = if (was.facing[foot] * Vec3::Z).y >= 0.0 { 0 } else { 2 - usize::from(onto.has[toes]) };
    let touching = was.carry(from, own[pivot].0, own[pivot].1);
    let [own_ball, other_ball] = [own[1].1 * scale, other[1].1];
    let level = Quat::from_rotation_y(twist_about(was.facing[foot], Vec3::Y));
    let longer = level * (other[pivot].1 - other_ball - (own[pivot].1 * scale - own_ball));
    let bone = if pivot == 1 { toes } else { foot };
    let up_to_ankle =
        was.facing[bone] * (onto.rest[bone] - other[pivot].1) + was.facing[foot] * (onto.rest[foot] - onto.rest[bone]);
    let ankle = touching * scale + longer + (other_ball - own_ball) * Vec3::Z + up_to_ankle;
    (ankle, 1.0 - hermite((touching.y / (0.4 * from.scale())).clamp(0.0, 1.0))[0])
}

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
                let (leg, (ankle, nearness)) = (Limb::leg(side), footing(&was, from, onto, side));
                (leg, pose.locate(onto, leg.end).0.lerp(ankle, nearness), nearness)
            });
            let sinking = ankles.map(|(leg, ankle, nearness)| leg.shortfall(&pose, onto, ankle) * nearness);
            pose.hips.y -= sinking[0].max(sinking[1]);
            for (leg, ankle, _) in ankles {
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
