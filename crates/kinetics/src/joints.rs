//! Each joint's turn as three angles with everyday names, and how far a body lets them go.
//!
//! The first two angles swing a bone, and the third twists it about its own length. Both sides use the same numbers.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_PI_2};

use glam::{EulerRot, Quat, Vec3};

use crate::rig::{Bone, Side};

struct Joint {
    names: [&'static str; 3],
    /// At right angles, for the left side.
    axes: [Vec3; 3],
    /// In degrees.
    limits: [[i16; 2]; 3],
}

fn joint(bone: Bone) -> Joint {
    use Bone::*;
    const X: Vec3 = Vec3::X;
    const Y: Vec3 = Vec3::Y;
    const Z: Vec3 = Vec3::Z;
    let new = |names, axes, limits| Joint { names, axes, limits };
    let trunk =
        |bend, tilt: i16, turn: i16| new(["bend", "tilt", "turn"], [X, -Z, Y], [bend, [-tilt, tilt], [-turn, turn]]);
    let hinge = |axes, limits| new(["bend", "tilt", "twist"], axes, limits);
    match bone.on_left() {
        Hips => trunk([-360, 360], 360, 360),
        Spine => trunk([-30, 50], 30, 35),
        Chest => trunk([-25, 40], 25, 35),
        UpperChest => trunk([-20, 30], 20, 25),
        Neck => trunk([-45, 50], 35, 50),
        Head => trunk([-40, 40], 30, 50),
        Jaw => trunk([-5, 35], 10, 10),
        LeftEye => trunk([-40, 45], 10, 50),
        LeftUpperLeg => new(["forward", "out", "twist"], [-X, Z, Y], [[-40, 135], [-30, 70], [-50, 60]]),
        LeftLowerLeg => hinge([X, Z, Y], [[-6, 155], [-12, 12], [-30, 30]]),
        LeftFoot => hinge([X, Z, Y], [[-45, 60], [-35, 35], [-35, 35]]),
        LeftToes => hinge([-X, Y, Z], [[-40, 80], [-20, 20], [-20, 20]]),
        LeftShoulder => new(["up", "forward", "twist"], [Z, -Y, X], [[-15, 45], [-25, 35], [-25, 25]]),
        // Its limits are on other angles: see `arm_angles`.
        LeftUpperArm => new(["forward", "out", "twist"], [-X, Z, Y], [[-90, 65], [-90, 60], [-115, 115]]),
        LeftLowerArm => hinge([-Y, Z, -X], [[-6, 155], [-15, 15], [-100, 100]]),
        LeftHand => hinge([-Z, -Y, -X], [[-80, 85], [-45, 35], [-90, 90]]),
        LeftThumbMetacarpal | LeftThumbProximal | LeftThumbDistal => {
            hinge([Y, (X - Z) * FRAC_1_SQRT_2, (X + Z) * FRAC_1_SQRT_2], [[-60, 95], [-60, 80], [-70, 70]])
        }
        _ => hinge([-Z, -Y, -X], [[-40, 115], [-35, 35], [-35, 35]]),
    }
}

/// A turn of the left side on `bone`'s side, and the other way round.
fn sided(bone: Bone, turn: Quat) -> Quat {
    match bone.side() {
        Some(Side::Right) => Quat::from_xyzw(turn.x, -turn.y, -turn.z, turn.w),
        _ => turn,
    }
}

/// With all its angles at zero, an arm hangs down.
fn hanging() -> Quat {
    Quat::from_rotation_z(-FRAC_PI_2)
}

pub(crate) fn names(bone: Bone) -> [&'static str; 3] {
    joint(bone).names
}

/// The least and the most of each angle of [`strain`], in radians.
pub(crate) fn limits(bone: Bone) -> [[f32; 2]; 3] {
    joint(bone).limits.map(|range| range.map(|degrees| f32::from(degrees).to_radians()))
}

/// The axis that a knee or an elbow bends about.
pub(crate) fn hinge(bone: Bone) -> Vec3 {
    let axis = joint(bone).axes[0];
    if bone.side() == Some(Side::Right) { Vec3::new(axis.x, -axis.y, -axis.z) } else { axis }
}

pub(crate) fn turn(bone: Bone, [first, second, twist]: [f32; 3]) -> Quat {
    if bone == Bone::Hips {
        return Quat::from_euler(EulerRot::YXZ, twist, first, -second);
    }
    let axes = joint(bone).axes;
    let mut turn = Quat::from_scaled_axis(axes[0] * first + axes[1] * second);
    if twist != 0.0 {
        turn *= Quat::from_axis_angle(axes[2], twist);
    }
    sided(bone, if bone.on_left() == Bone::LeftUpperArm { turn * hanging() } else { turn })
}

/// How far `turn` goes about `axis`, from -π to π.
pub(crate) fn twist_about(turn: Quat, axis: Vec3) -> f32 {
    2.0 * (turn.xyz().dot(axis) * turn.w.signum()).atan2(turn.w.abs())
}

/// The inverse of [`turn`].
pub(crate) fn angles(bone: Bone, turn: Quat) -> [f32; 3] {
    if bone == Bone::Hips {
        let (twist, first, second) = turn.to_euler(EulerRot::YXZ);
        return [first, -second, twist];
    }
    let (axes, mut turn) = (joint(bone).axes, sided(bone, turn));
    if bone.on_left() == Bone::LeftUpperArm {
        turn *= hanging().conjugate();
    }
    let twist = twist_about(turn, axes[2]);
    let swing = turn * Quat::from_axis_angle(axes[2], -twist);
    let swing = (swing * swing.w.signum()).to_scaled_axis();
    [swing.dot(axes[0]), swing.dot(axes[1]), twist]
}

/// An arm can go overhead by any road, and each road leaves it with another twist. So it is limited by how far it
/// points behind and across the body, and by its twist on the road from the middle of its range.
fn arm_angles(left_turn: Quat) -> [f32; 3] {
    let (along, middle) = (left_turn * Vec3::X, Vec3::new(0.7, -0.35, 0.6).normalize());
    let easy = Quat::from_rotation_arc(Vec3::Z, middle) * turn(Bone::LeftUpperArm, [FRAC_PI_2, 0.0, -0.6]);
    let twist =
        twist_about(easy.conjugate() * Quat::from_rotation_arc(along.normalize(), middle) * left_turn, -Vec3::X);
    [(-along.z).clamp(-1.0, 1.0).asin(), (-along.x).clamp(-1.0, 1.0).asin(), twist]
}

/// The angle of a joint that is nearest to its limit, or furthest past it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strain {
    pub name: &'static str,
    pub angle: f32,
    pub limit: f32,
    /// Negative within the limit.
    pub excess: f32,
}

pub(crate) fn strain(bone: Bone, turn: Quat) -> Strain {
    let (names, angles) = match bone.on_left() {
        Bone::LeftUpperArm => (["reach behind", "reach across", "twist"], arm_angles(sided(bone, turn))),
        _ => (names(bone), angles(bone, turn)),
    };
    let strains = names.into_iter().zip(angles).zip(limits(bone)).map(|((name, angle), [least, most])| {
        let (limit, excess) = if least - angle > angle - most { (least, least - angle) } else { (most, angle - most) };
        Strain { name, angle, limit, excess }
    });
    strains.reduce(|worst, next| if next.excess > worst.excess { next } else { worst }).expect("a joint has angles")
}
