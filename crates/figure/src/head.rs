//! The head's shape, and what sits on it and never moves.

use std::f32::consts::{FRAC_PI_2, TAU};

use toolyard_kinetics::Bone;
use toolyard_kinetics::glam::{Vec3, vec3};

use crate::Look;
use crate::face::EYE;
use crate::mesh::{Parts, Ring, Sheet, rigid, smooth, steps};
use crate::paint::Paint;

/// Where it is widest. It is larger than the rig's skull, as a drawn figure's is.
pub(crate) const MIDDLE: Vec3 = vec3(0.0, 1.607, 0.004);
pub(crate) const RADII: Vec3 = vec3(0.104, 0.114, 0.104);
const TO_CHIN: f32 = 0.124;
/// Above 2, a cross-section is squarer than an ellipse, which leaves room for the eyes.
const SQUARENESS: f32 = 2.3;

/// The cross-section at a height.
fn section(y: f32) -> Ring {
    let (up, down) = (((y - MIDDLE.y) / RADII.y).clamp(0.0, 1.0), ((MIDDLE.y - y) / TO_CHIN).clamp(0.0, 1.0));
    let dome = (1.0 - up * up).sqrt();
    let (width, depth) = ((1.0 - down.powf(2.3)).powf(0.56), (1.0 - down.powf(2.7)).sqrt());
    (vec3(0.0, y, MIDDLE.z + 0.042 * down.powf(2.2)), RADII.x * dome * width, RADII.z * dome * depth)
}

/// The point of the face at `x` and `y`, raised by `lift`.
pub(crate) fn on_face(x: f32, y: f32, lift: f32) -> Vec3 {
    let (middle, width, depth) = section(y);
    let share = (1.0 - (x / width).abs().min(1.0).powf(SQUARENESS)).powf(1.0 / SQUARENESS);
    vec3(x, y, middle.z + depth * share + lift)
}

/// The face is lit as a ball is, so that an eyelid is lit exactly as the skin beneath it.
pub(crate) fn light_as_a_ball(parts: &mut Parts, paint: Paint) {
    let mesh = parts.0.entry(paint).or_default();
    mesh.normals = mesh.points.iter().map(|point| (*point - MIDDLE).normalize()).collect();
}

pub(crate) fn add_to(parts: &mut Parts, look: &Look) {
    let (head, squared) = (rigid(Bone::Head), |value: f32| value.abs().powf(2.0 / SQUARENESS).copysign(value));
    let row = |angle: f32| {
        let (middle, width, depth) = section(MIDDLE.y + angle.sin() * if angle < 0.0 { TO_CHIN } else { RADII.y });
        let point = |turn: f32| middle + vec3(width * squared(turn.sin()), 0.0, depth * squared(turn.cos()));
        steps(0.0, TAU, 40).take(40).map(point).collect()
    };
    parts.add(Paint::Face, &Sheet { rows: steps(-FRAC_PI_2, FRAC_PI_2, 28).map(row).collect(), is_round: true }, head);
    light_as_a_ball(parts, Paint::Face);
    parts.add(Paint::Nose, &Sheet::ball(on_face(0.0, 1.559, -0.001), vec3(0.0062, 0.0048, 0.007)), head);
    let ear = Sheet::ball(Vec3::ZERO, vec3(0.015, 0.023, 0.009));
    parts.add_pair(Paint::Skin, &ear.map(|point| point.rotate_y(0.6) + vec3(0.103, 1.578, 0.004)), head);
    if look.has_glasses {
        let wire = |path: Vec<Vec3>, deep: Vec3| {
            let rings: Vec<Ring> = path.into_iter().map(|point| (point, 0.0016, 0.0016)).collect();
            Sheet::tube(&smooth(&rings, 2), 6, [0.0; 2], |_| deep)
        };
        let lens = |x: f32, y: f32| vec3(x, EYE.y + y, 0.121 - 3.2 * x * x);
        let rim = steps(0.0, TAU, 20).map(|turn| lens(EYE.x + 0.033 * turn.cos(), 0.03 * turn.sin()));
        let bridge = vec![lens(0.0, 0.008), lens(0.006, 0.007), lens(EYE.x - 0.032, 0.004)];
        let arm = vec![lens(EYE.x + 0.033, 0.004), vec3(0.099, 1.597, 0.07), vec3(0.106, 1.6, 0.0)];
        for piece in [wire(rim.collect(), Vec3::Z), wire(bridge, Vec3::Z), wire(arm, Vec3::Y)] {
            parts.add_pair(Paint::Frames, &piece, head);
        }
    }
}
