//! What a hand is told: where to be, which way to face, and what shape to make.

use glam::{Quat, Vec3};
use toolyard_types::Result;

use super::spot::Spot;
use crate::clip::Pose;
use crate::controls::{CARRIED, CARRIERS, Controls, POINT, RELAXED, SWIVEL, hand};
use crate::ik::{Limb, frame};
use crate::joints;
use crate::rig::Side;
use crate::solve::{STANDARD, reach_hand, solve};

pub(super) const KEYS: [&str; 6] = ["at", "on", "elbow", "palm", "aim", "fingers"];

const SHAPES: [(&str, [f32; 5]); 8] = [
    ("relaxed", RELAXED),
    ("open", [-0.2, 0.0, 0.0, 0.0, 0.0]),
    ("flat", [0.5, 0.0, 0.0, 0.0, 0.0]),
    ("cupped", [0.4, 0.35, 0.38, 0.4, 0.42]),
    ("fist", [1.0; 5]),
    ("point", [1.0, 0.0, 1.0, 1.0, 1.0]),
    ("peace", [1.0, 0.0, 0.0, 1.0, 1.0]),
    ("thumbsUp", [-0.7, 1.0, 1.0, 1.0, 1.0]),
];

/// The wrist's point, its place in [`CARRIERS`], and the ways that the palm and the fingers face.
type Landmark = ([f32; 3], usize, [f32; 3], [f32; 3]);

const LANDMARKS: [(&str, Landmark); 9] = [
    ("chin", ([0.035, 1.41, 0.15], 1, [-0.3, 0.0, -1.0], [-0.25, 1.0, -0.3])),
    ("mouth", ([0.085, 1.46, 0.16], 1, [0.0, 0.0, -1.0], [-0.7, 0.7, -0.15])),
    ("eye", ([0.055, 1.49, 0.15], 1, [-0.1, 0.0, -1.0], [-0.1, 1.0, -0.1])),
    ("forehead", ([0.08, 1.57, 0.16], 1, [0.0, -0.2, -1.0], [-0.6, 0.8, -0.3])),
    ("ear", ([0.15, 1.5, 0.09], 1, [-1.0, 0.0, 0.2], [-0.1, 1.0, -0.2])),
    ("heart", ([0.04, 1.23, 0.135], 0, [0.0, 0.0, -1.0], [-0.85, 0.5, -0.1])),
    ("belly", ([0.135, 1.06, 0.125], 2, [0.0, 0.0, -1.0], [-1.0, -0.5, 0.1])),
    ("hip", ([0.185, 1.02, 0.0], 2, [-1.0, -0.3, 0.0], [-0.35, -0.55, 0.75])),
    ("back", ([0.115, 0.97, -0.135], 2, [0.0, 0.0, -1.0], [-0.8, -0.6, 0.0])),
];

const WAYS: [(&str, Vec3); 6] = [
    ("up", Vec3::Y),
    ("down", Vec3::NEG_Y),
    ("forward", Vec3::Z),
    ("back", Vec3::NEG_Z),
    ("out", Vec3::X),
    ("in", Vec3::NEG_X),
];

/// What can be worked out only once the rest of the body is posed.
#[derive(Default)]
pub(super) struct Wish {
    palm: Option<Vec3>,
    aim: Option<Vec3>,
    needs_elbow: bool,
}

fn way(spot: &Spot) -> Result<Vec3> {
    if spot.value.is_string() {
        return spot.choice(&WAYS);
    }
    spot.point(Vec3::ZERO)?.try_normalize().ok_or_else(|| spot.expected("a direction"))
}

pub(super) fn read(spot: &Spot, controls: &mut Controls, side: Side, wish: &mut Wish) -> Result<()> {
    let (goal, mut carrier) = (hand(side), None);
    match spot.get("at") {
        Some(at) if at.is("free") => controls[goal] = 0.0,
        Some(at) => {
            let point = if at.value.is_string() {
                let (point, on, palm, aim) = at.choice(&LANDMARKS)?;
                (carrier, wish.palm, wish.aim) = (Some(on), Some(palm.into()), Some(aim.into()));
                point.into()
            } else {
                carrier = Some(0);
                at.point(controls.vector(goal + POINT))?
            };
            (controls[goal], wish.needs_elbow) = (1.0, true);
            controls.set_vector(goal + POINT, point);
        }
        None => {}
    }
    let carriers: [_; 4] = std::array::from_fn(|slot| (CARRIERS[slot].0, slot));
    if let Some(on) = spot.read("on", |on| on.choice(&carriers))?.or(carrier) {
        controls.0[goal + CARRIED..][..CARRIERS.len()].fill(0.0);
        controls[goal + CARRIED + on] = 1.0;
    }
    if let Some(swivel) = spot.read("elbow", Spot::angle)? {
        (controls[goal + SWIVEL], wish.needs_elbow) = (swivel, false);
    }
    (wish.palm, wish.aim) = (spot.read("palm", way)?.or(wish.palm), spot.read("aim", way)?.or(wish.aim));
    if let Some(fingers) = spot.get("fingers") {
        let curls = match fingers.items().as_deref() {
            _ if fingers.value.is_string() => fingers.choice(&SHAPES)?.to_vec(),
            Ok(each @ [_, _, _, _, _]) => each.iter().map(|curl| curl.number(-1.0, 1.0)).collect::<Result<_>>()?,
            Ok(_) => return Err(fingers.expected("five curls, from the thumb to the little finger")),
            Err(_) => vec![fingers.number(-1.0, 1.0)?; 5],
        };
        for (finger, curl) in curls.into_iter().enumerate() {
            controls.curl(side, finger, curl);
        }
    }
    Ok(())
}

/// Twists the forearm and bends the wrist as near to the wish as they go, and returns the effort.
fn turn_hand(controls: &mut Controls, pose: &mut Pose, side: Side, wish: &Wish) -> f32 {
    let (skeleton, arm) = (&STANDARD.skeleton, Limb::arm(side));
    if wish.palm.is_none() && wish.aim.is_none() {
        return 0.0;
    }
    let slot = (0..CARRIERS.len()).find(|slot| controls[hand(side)] * controls[hand(side) + CARRIED + slot] > 0.5);
    let carrier = CARRIERS[slot.unwrap_or(0)].1.map_or(Quat::IDENTITY, |bone| pose.locate(skeleton, bone).1);
    let [bend, tilt, _] = joints::angles(arm.lower, pose.turns[arm.lower]);
    let forearm = pose.locate(skeleton, arm.upper).1 * joints::turn(arm.lower, [bend, tilt, 0.0]);
    // From here on it is a left hand, seen from its forearm.
    let seen = |way: Vec3| side.point(forearm.conjugate() * carrier * side.point(way));
    let aim = wish.aim.map_or(Vec3::X, seen).normalize();
    let [first, second, twist] = controls.angles(arm.lower);
    let wanted = wish.palm.map_or(twist, |palm| joints::twist_about(frame(aim, -seen(palm)), Vec3::NEG_X));
    let within = |angle: f32, [least, most]: [f32; 2]| angle.clamp(least * 0.9, most * 0.9);
    let twist = within(wanted, joints::limits(arm.lower)[2]);
    let swing = Quat::from_rotation_arc(Vec3::X, Quat::from_rotation_x(twist) * aim);
    let ([flex, lean, _], limits) = (joints::angles(arm.end.on_left(), swing), joints::limits(arm.end));
    let wrist = [within(flex, limits[0]), within(lean, limits[1]), 0.0];
    controls.set_angles(arm.lower, [first, second, twist]);
    controls.set_angles(arm.end, wrist);
    pose.turns[arm.lower] = joints::turn(arm.lower, [bend, tilt, twist]);
    pose.turns[arm.end] = joints::turn(arm.end, wrist);
    (wanted - twist).abs() + (flex - wrist[0]).abs() + (lean - wrist[1]).abs() + 0.15 * flex.hypot(lean)
}

/// Turns the hand as wished. An elbow that was not told where to go takes the easiest place that is clear of the body.
pub(super) fn settle(controls: &mut Controls, side: Side, wish: &Wish) {
    let (mut pose, arm, swivel) = (solve(controls), Limb::arm(side), hand(side) + SWIVEL);
    if wish.needs_elbow {
        let tries = (-2..=24).map(|step| (5.0 * step as f32).to_radians()).map(|angle| {
            let (mut controls, mut pose) = (controls.clone(), pose.clone());
            controls[swivel] = angle;
            reach_hand(&mut pose, &controls, side);
            let effort = turn_hand(&mut controls, &mut pose, side, wish);
            let capsules = STANDARD.capsules(&pose.place(&STANDARD.skeleton));
            let overlaps = STANDARD
                .overlaps(&capsules)
                .filter(|(limb, other, _)| limb.is_under(arm.upper) && !other.is_under(arm.upper.opposite()));
            let depth = overlaps.map(|(.., depth)| depth).fold(0.0, f32::max);
            let strain = (joints::strain(arm.upper, pose.turns[arm.upper]).excess + 0.1).max(0.0);
            (effort + 40.0 * depth + 5.0 * strain + 0.5 * (angle - 0.35).powi(2), angle)
        });
        controls[swivel] = tries.min_by(|one, other| one.0.total_cmp(&other.0)).map_or(0.0, |(_, angle)| angle);
        reach_hand(&mut pose, controls, side);
    }
    turn_hand(controls, &mut pose, side, wish);
}
