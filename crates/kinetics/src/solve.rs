//! From controls to a pose of the standard figure.

use std::sync::LazyLock;

use glam::{Quat, Vec3};

use crate::clip::Pose;
use crate::controls::{
    CARRIED, CARRIERS, Controls, FACE, FLIGHT, GAZE, HIPS, KNEES, PITCH, POINT, RISE, SWIVEL, TURN, WATCHED, foot, hand,
};
use crate::flesh::Flesh;
use crate::ik::Limb;
use crate::joints;
use crate::rig::{Bone, HEEL, PerBone, Side, Skeleton};

pub(crate) static STANDARD: LazyLock<Flesh> = LazyLock::new(|| Flesh::on(&Skeleton::standard()));

pub(crate) fn centre_of_mass(pose: &Pose) -> Vec3 {
    STANDARD.centre_of_mass(&STANDARD.capsules(&pose.place(&STANDARD.skeleton)))
}

pub(crate) fn solve(controls: &Controls) -> Pose {
    let mut pose = Pose {
        turns: PerBone::from_fn(|bone| joints::turn(bone, controls.angles(bone))),
        hips: Bone::Hips.rest() + controls.vector(HIPS),
        gaze: Quat::IDENTITY,
        face: std::array::from_fn(|slot| controls[FACE + slot].clamp(0.0, 1.0)),
    };
    pose.gaze = std::mem::replace(&mut pose.turns[Bone::LeftEye], Quat::IDENTITY);
    plant_feet(&mut pose, controls);
    pose.hips.y += controls[RISE].max(0.0);
    // A hand can follow the head, and the head can follow a hand.
    let watches_a_hand = controls[GAZE] * (controls[GAZE + WATCHED] + controls[GAZE + WATCHED + 1]) > 0.0;
    let mut first_guess = pose.clone();
    if watches_a_hand {
        reach_hands(&mut first_guess, controls);
    }
    look(&mut pose, &first_guess, controls);
    reach_hands(&mut pose, controls);
    if controls[FLIGHT] > 0.0 {
        pose.hips += (controls.vector(FLIGHT + POINT) - centre_of_mass(&pose)) * controls[FLIGHT];
    }
    pose
}

fn ease_to(pose: &mut Pose, bone: Bone, turn: Quat, weight: f32) {
    pose.turns[bone] = if weight >= 1.0 { turn } else { pose.turns[bone].slerp(turn, weight).normalize() };
}

/// Where a foot's goal puts its ankle, and how the foot faces. It rolls on its ball or its heel, and turns on its ball.
fn ankle(controls: &Controls, side: Side) -> (Vec3, Quat) {
    let (pitch, heading) = (controls[foot(side) + PITCH], controls[foot(side) + TURN] * side.sign());
    let (ankle, toes) = (Bone::LeftFoot.rest().with_x(0.0), Bone::LeftToes.rest().with_x(0.0));
    let (roll, turn) = (Quat::from_rotation_x(pitch), Quat::from_rotation_y(heading));
    let pivot = if pitch > 0.0 { toes } else { Vec3::Z * HEEL };
    let rolled = pivot + roll * (ankle - pivot);
    (controls.footing(side) + toes + turn * (rolled - toes), turn * roll)
}

fn plant_feet(pose: &mut Pose, controls: &Controls) {
    let skeleton = &STANDARD.skeleton;
    let weight = |side| controls[foot(side)].clamp(0.0, 1.0);
    let crouch = Limb::leg(Side::Left).reach(skeleton) * (1.0 - (controls[KNEES] / 2.0).cos());
    pose.hips.y -= crouch.max(-controls[RISE]);
    let shortfall = |side| Limb::leg(side).shortfall(pose, skeleton, ankle(controls, side).0) * weight(side);
    pose.hips.y -= shortfall(Side::Left).max(shortfall(Side::Right));
    for side in Side::BOTH.into_iter().filter(|side| weight(*side) > 0.0) {
        let (leg, (target, facing), goal) = (Limb::leg(side), ankle(controls, side), foot(side));
        let knee = Quat::from_rotation_y((controls[goal + TURN] + controls[goal + SWIVEL]) * side.sign());
        let (upper, lower) = leg.towards(pose, skeleton, target, knee * Vec3::X);
        let level = (pose.turns[Bone::Hips] * upper * lower).conjugate() * facing;
        for (bone, turn) in [(leg.upper, upper), (leg.lower, lower), (leg.end, level)] {
            ease_to(pose, bone, turn, weight(side));
        }
        let pressed = (1.0 - controls.footing(side).y / 0.25).clamp(0.0, 1.0) * weight(side);
        pose.turns[side.bone(Bone::LeftToes)] *= Quat::from_rotation_x(-controls[goal + PITCH].max(0.0) * pressed);
    }
}

pub(crate) fn reach_hand(pose: &mut Pose, controls: &Controls, side: Side) {
    let (skeleton, arm, goal) = (&STANDARD.skeleton, Limb::arm(side), hand(side));
    if controls[goal] <= 0.0 {
        return;
    }
    let point = side.point(controls.vector(goal + POINT));
    let (mut target, mut total) = (Vec3::ZERO, 0.0);
    for (slot, (_, carrier)) in CARRIERS.into_iter().enumerate() {
        let weight = controls[goal + CARRIED + slot];
        let carried = carrier.filter(|_| weight != 0.0).map_or(point, |bone| {
            let (at, facing) = pose.locate(skeleton, bone);
            at + facing * (point - bone.rest())
        });
        (target, total) = (target + carried * weight, total + weight);
    }
    let (target, chest) = (target / total.max(1e-6), pose.locate(skeleton, Bone::UpperChest).1);
    let along = (chest.conjugate() * (target - pose.locate(skeleton, arm.upper).0)).normalize_or(Vec3::Z);
    // Reaching forward, the elbow hangs down. Any other reach is that one, swung by the shortest way.
    let swivel = Quat::from_rotation_z(controls[goal + SWIVEL] * side.sign());
    let hinge = chest * Quat::from_rotation_arc(Vec3::Z, along) * swivel * Vec3::NEG_X;
    let (upper, lower) = arm.towards(pose, skeleton, target, hinge);
    let twist = joints::turn(arm.lower, [0.0, 0.0, controls.angles(arm.lower)[2]]);
    ease_to(pose, arm.upper, upper, controls[goal]);
    ease_to(pose, arm.lower, lower * twist, controls[goal]);
}

fn reach_hands(pose: &mut Pose, controls: &Controls) {
    for side in Side::BOTH {
        reach_hand(pose, controls, side);
    }
}

/// The neck and the head turn most of the way, on top of their own angles, and the eyes go the rest.
fn look(pose: &mut Pose, with_hands: &Pose, controls: &Controls) {
    let (skeleton, weight) = (&STANDARD.skeleton, controls[GAZE].min(1.0));
    if weight <= 0.0 {
        return;
    }
    let mut target = controls.vector(GAZE + POINT);
    for side in Side::BOTH {
        let hand = with_hands.locate(skeleton, side.bone(Bone::LeftHand)).0;
        target += (hand - controls.vector(GAZE + POINT)) * controls[GAZE + WATCHED + side as usize];
    }
    let bearing = |pose: &Pose, bone: Bone| {
        let ((at, facing), eyes) = (pose.locate(skeleton, bone), Bone::LeftEye.rest().with_x(0.0));
        let seen = facing.conjugate() * (target - at) - (eyes - bone.rest());
        ((-seen.y).atan2(seen.x.hypot(seen.z)), seen.x.atan2(seen.z))
    };
    let (down, left) = bearing(pose, Bone::UpperChest);
    let (down, left) = ((0.8 * down).clamp(-0.9, 0.9) * weight, (0.8 * left).clamp(-1.3, 1.3) * weight);
    for bone in [Bone::Neck, Bone::Head] {
        let [bend, tilt, turn] = controls.angles(bone);
        pose.turns[bone] = joints::turn(bone, [bend + down / 2.0, tilt, turn + left / 2.0]);
    }
    let (down, left) = bearing(pose, Bone::Head);
    let eyes = Quat::from_rotation_y(left.clamp(-0.6, 0.6)) * Quat::from_rotation_x(down.clamp(-0.5, 0.5));
    pose.gaze = pose.gaze.slerp(eyes, weight).normalize();
}

/// Makes the legs hold their pose by their angles, with no goal on the floor.
pub(crate) fn free_legs(controls: &mut Controls) {
    let pose = solve(controls);
    for side in Side::BOTH {
        for bone in [Bone::LeftUpperLeg, Bone::LeftLowerLeg, Bone::LeftFoot, Bone::LeftToes].map(|it| side.bone(it)) {
            controls.set_angles(bone, joints::angles(bone, pose.turns[bone]));
        }
        controls[foot(side)] = 0.0;
    }
}
