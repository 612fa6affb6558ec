//! A `body`: what each part is told to do.

use std::f32::consts::PI;
use std::sync::LazyLock;

use glam::{EulerRot, Quat, Vec3};
use toolyard_types::Result;

use super::hands::{self, Wish};
use super::spot::{Spot, advice, plain};
use crate::clip::EXPRESSIONS;
use crate::controls::{Controls, FACE, GAZE, HIPS, KNEES, PITCH, POINT, RISE, SWIVEL, TURN, WATCHED, foot, hand};
use crate::joints;
use crate::rig::{Bone, Side};
use crate::solve::{STANDARD, centre_of_mass, solve};

const AXES: [&str; 3] = ["x", "y", "z"];
const WHOLE_BODY: [&str; 6] = ["knees", "y", "torso", "look", "face", "balance"];

/// Each name of a part, as it is written and as it is looked up, and its bones.
static PARTS: LazyLock<Vec<(String, String, Vec<Bone>)>> = LazyLock::new(|| {
    use Bone::*;
    let paired = [
        ("Shoulder", "shoulders", LeftShoulder),
        ("Arm", "arms", LeftUpperArm),
        ("Elbow", "elbows", LeftLowerArm),
        ("Forearm", "forearms", LeftLowerArm),
        ("Hand", "hands", LeftHand),
        ("Wrist", "wrists", LeftHand),
        ("Leg", "legs", LeftUpperLeg),
        ("Thigh", "thighs", LeftUpperLeg),
        ("Knee", "shins", LeftLowerLeg),
        ("Foot", "feet", LeftFoot),
        ("Ankle", "ankles", LeftFoot),
        ("Toes", "toes", LeftToes),
    ];
    let paired = paired.into_iter().flat_map(|(one, both, left)| {
        let right = left.opposite();
        [(format!("left{one}"), vec![left]), (format!("right{one}"), vec![right]), (both.into(), vec![left, right])]
    });
    let bones = Bone::ALL.into_iter().filter(|bone| bone.on_left() != LeftEye);
    let named = bones.map(|bone| (bone.name().to_owned(), vec![bone])).chain([("eyes".into(), vec![LeftEye])]);
    paired.chain(named).map(|(name, bones)| (name.clone(), plain(&name), bones)).collect()
});

/// Changes what `body` names, and leaves the rest.
pub(super) fn apply(body: &Spot, controls: &mut Controls) -> Result<()> {
    let mut wishes = [None, None];
    if let Some(bend) = body.read("knees", Spot::angle)? {
        controls[KNEES] = bend;
        // These show only in a leg that is off the floor, or if the bend is impossible.
        for side in Side::BOTH {
            for (bone, share) in [(Bone::LeftUpperLeg, 0.5), (Bone::LeftLowerLeg, 1.0), (Bone::LeftFoot, -0.5)] {
                controls[3 * side.bone(bone) as usize] = bend * share;
            }
            if bend < 0.0 {
                controls[foot(side)] = 0.0;
            }
        }
    }
    for (key, spot) in body.fields()? {
        match plain(key).as_str() {
            "knees" | "balance" => {}
            "y" => controls[RISE] = spot.metres()?,
            "look" => look(&spot, controls)?,
            "face" => face(&spot, controls)?,
            "torso" => {
                for bone in [Bone::Spine, Bone::Chest] {
                    named_angles(&spot, controls, bone, 0.5, &[])?;
                }
            }
            name => {
                let Some((.., bones)) = PARTS.iter().find(|part| part.1 == name) else {
                    let known = PARTS.iter().filter(|part| !part.2[0].is_finger()).map(|part| part.0.as_str());
                    return Err(spot.fault("is not a part of the body").hint(advice(key, known.chain(WHOLE_BODY))));
                };
                for bone in bones {
                    part(&spot, controls, *bone, &mut wishes)?;
                }
            }
        }
    }
    if let Some(over) = body.get("balance") {
        balance(controls, over.choice(&[("both", 0.5), ("left", 0.0), ("right", 1.0)])?);
    }
    for (side, wish) in Side::BOTH.into_iter().zip(wishes) {
        if let Some(wish) = wish {
            hands::settle(controls, side, &wish);
        }
    }
    Ok(())
}

/// Sets the angles that `spot` names. A bare number is the first of them.
fn named_angles(spot: &Spot, controls: &mut Controls, bone: Bone, share: f32, others: &[&[&str]]) -> Result<[bool; 3]> {
    let (names, first) = (joints::names(bone), 3 * bone as usize);
    if !spot.value.is_object() {
        controls[first] = spot.angle()? * share;
        return Ok([true, false, false]);
    }
    spot.allow(&[&names, &others.concat()])?;
    let mut given = [false; 3];
    for (slot, name) in names.into_iter().enumerate() {
        if let Some(angle) = spot.read(name, Spot::angle)? {
            (controls[first + slot], given[slot]) = (angle * share, true);
        }
    }
    Ok(given)
}

/// Posers's form: Euler angles from the T pose, in the order X, Y, Z.
fn euler_angles(spot: &Spot, bone: Bone) -> Result<Option<[f32; 3]>> {
    let [x, y, z] = AXES.map(|axis| spot.read(axis, Spot::angle));
    let given = [x?, y?, z?];
    if given == [None; 3] {
        return Ok(None);
    }
    let [x, y, z] = given.map(Option::unwrap_or_default);
    let overturned = [x, y, z].into_iter().find(|angle| angle.abs() > PI + 1e-3);
    Ok(Some(match overturned {
        // A flip or a spin must keep its whole circles.
        _ if bone == Bone::Hips && x * y == 0.0 => [x, -z, y],
        // Kept as it is, for the checks to report.
        Some(angle) if bone != Bone::Hips => [angle, 0.0, 0.0],
        _ => joints::angles(bone, Quat::from_euler(EulerRot::XYZ, x, y, z)),
    }))
}

fn part(spot: &Spot, controls: &mut Controls, bone: Bone, wishes: &mut [Option<Wish>; 2]) -> Result<()> {
    use Bone::*;
    const FOOT: [&str; 4] = ["at", "pitch", "turn", "knee"];
    let others: &[&str] = match bone.on_left() {
        Hips => &["at"],
        LeftFoot => &FOOT,
        LeftHand => &hands::KEYS,
        _ => &[],
    };
    let euler = euler_angles(spot, bone)?;
    if let Some(angles) = euler {
        controls.set_angles(bone, angles);
    }
    let given = named_angles(spot, controls, bone, 1.0, &[others, &AXES])?.map(|named| named || euler.is_some());
    let (side, is_turned) = (bone.side().unwrap_or(Side::Left), given.contains(&true));
    // A limb that is given angles lets go of its goal.
    match bone.on_left() {
        LeftUpperLeg | LeftLowerLeg | LeftFoot if is_turned => controls[foot(side)] = 0.0,
        LeftUpperArm if is_turned => controls[hand(side)] = 0.0,
        LeftLowerArm if given[0] => controls[hand(side)] = 0.0,
        LeftHand => hands::read(spot, controls, side, wishes[side as usize].get_or_insert_default())?,
        Hips => {
            if let Some(at) = spot.get("at") {
                controls.set_vector(HIPS, at.point(controls.vector(HIPS))?);
            }
        }
        _ => {}
    }
    if bone.on_left() == LeftFoot && FOOT.iter().any(|key| spot.get(key).is_some()) {
        let goal = foot(side);
        controls[goal] = 1.0;
        if let Some(at) = spot.get("at") {
            controls.set_vector(goal + POINT, at.point(controls.vector(goal + POINT))?);
        }
        for (key, control) in [("pitch", PITCH), ("turn", TURN), ("knee", SWIVEL)] {
            controls[goal + control] = spot.read(key, Spot::angle)?.unwrap_or(controls[goal + control]);
        }
    }
    Ok(())
}

fn look(spot: &Spot, controls: &mut Controls) -> Result<()> {
    let ahead = [0.0, 1.6, 3.0];
    let (weight, point, hands) = match spot.value.is_string() {
        false => (1.0, spot.point(Vec3::from_array(ahead))?.to_array(), [0.0; 2]),
        true => spot.choice(&[
            ("ahead", (1.0, ahead, [0.0; 2])),
            ("left", (1.0, [2.5, 1.6, 1.8], [0.0; 2])),
            ("right", (1.0, [-2.5, 1.6, 1.8], [0.0; 2])),
            ("up", (1.0, [0.0, 3.6, 2.4], [0.0; 2])),
            ("down", (1.0, [0.0, 0.0, 1.6], [0.0; 2])),
            ("leftHand", (1.0, ahead, [1.0, 0.0])),
            ("rightHand", (1.0, ahead, [0.0, 1.0])),
            ("free", (0.0, ahead, [0.0; 2])),
        ])?,
    };
    controls[GAZE] = weight;
    controls.set_vector(GAZE + POINT, Vec3::from_array(point));
    controls.0[GAZE + WATCHED..][..2].copy_from_slice(&hands);
    Ok(())
}

/// The whole face: an expression that is left out goes.
fn face(spot: &Spot, controls: &mut Controls) -> Result<()> {
    let weights = &mut controls.0[FACE..FACE + EXPRESSIONS.len()];
    weights.fill(0.0);
    if spot.value.is_string() {
        let slots: Vec<(&str, usize)> = EXPRESSIONS.into_iter().zip(0..).collect();
        weights[spot.choice(&slots)?] = if spot.is("neutral") { 0.0 } else { 1.0 };
        return Ok(());
    }
    spot.allow(&[&EXPRESSIONS])?;
    for (weight, name) in weights.iter_mut().zip(EXPRESSIONS) {
        *weight = spot.read(name, |it| it.number(0.0, 1.0))?.unwrap_or(0.0);
    }
    Ok(())
}

/// Moves the hips until the weight is over the left foot (0), the right one (1) or between them.
fn balance(controls: &mut Controls, share: f32) {
    for _ in 0..6 {
        let pose = solve(controls);
        let placed = pose.place(&STANDARD.skeleton);
        let [left, right] = Side::BOTH.map(|side| {
            let [heel, ball, _] = STANDARD.sole(&placed, side);
            heel.lerp(ball, if heel.y > ball.y + 0.01 { 1.0 } else { 0.45 })
        });
        let shift = (left.lerp(right, share) - centre_of_mass(&pose)).with_y(0.0);
        controls.set_vector(HIPS, controls.vector(HIPS) + shift * 1.15);
    }
}
