//! From the neck down: a jumper, trousers and shoes.

use toolyard_kinetics::Bone::{self, *};
use toolyard_kinetics::glam::{Vec3, vec3};

use crate::mesh::{Parts, Ring, Sheet, chain, rigid, smooth, steps};
use crate::paint::Paint;

const SOLE_TOP: f32 = 0.016;

pub(crate) fn add_to(parts: &mut Parts) {
    trunk(parts);
    arms(parts);
    hands(parts);
    legs(parts);
}

/// Each ring is its x and y, and half of its width and depth.
fn upright(rings: &[[f32; 4]], caps: [f32; 2]) -> Sheet {
    let rings: Vec<Ring> = rings.iter().map(|&[x, y, width, depth]| (vec3(x, y, 0.0), width, depth)).collect();
    Sheet::tube(&smooth(&rings, 3), 24, caps, |_| Vec3::Z)
}

fn trunk(parts: &mut Parts) {
    let spine = chain(Vec3::Y, Hips, &[(Spine, 0.12), (Chest, 0.12), (UpperChest, 0.12)]);
    let jumper = [
        [0.0, 0.962, 0.148, 0.102],
        [0.0, 0.99, 0.154, 0.109],
        [0.0, 1.08, 0.142, 0.103],
        [0.0, 1.18, 0.143, 0.104],
        [0.0, 1.28, 0.152, 0.106],
        [0.0, 1.35, 0.168, 0.088],
        [0.0, 1.398, 0.166, 0.064],
        [0.0, 1.43, 0.098, 0.05],
        [0.0, 1.452, 0.036, 0.034],
    ];
    // Its top corners rise with the shoulders.
    let yoke = |point: Vec3| {
        let share = ((point.x.abs() - 0.04) / 0.1).clamp(0.0, 1.0) * ((point.y - 1.34) / 0.04).min(1.0);
        let shoulder = if point.x > 0.0 { LeftShoulder } else { RightShoulder };
        if share > 0.0 { (UpperChest, shoulder, share) } else { spine(point) }
    };
    parts.add(Paint::Top, &upright(&jumper, [0.01, 0.0]), yoke);
    parts.add(Paint::Top, &upright(&[[0.0, 0.932, 0.156, 0.107], [0.0, 0.968, 0.147, 0.1]], [0.005, 0.0]), spine);
    for height in [1.255, 1.22] {
        let on_jumper = |y: f32| [0.0, y, 0.1468 + (y - 1.22) * 0.09, 0.1064 + (y - 1.22) * 0.04];
        parts.add(Paint::Trim, &upright(&[on_jumper(height - 0.007), on_jumper(height + 0.007)], [0.0; 2]), spine);
    }
    let roll = |turn: f32| (vec3(0.047 * turn.sin(), 1.446 - 0.009 * turn.cos(), 0.044 * turn.cos()), 0.012, 0.017);
    let collar: Vec<Ring> = steps(-3.3, 3.3, 26).map(roll).collect();
    parts.add(Paint::Trim, &Sheet::tube(&collar, 10, [0.0; 2], |_| Vec3::Y), rigid(UpperChest));
    let neck = [[0.0, 1.42, 0.038, 0.038], [0.0, 1.48, 0.033, 0.034], [0.0, 1.55, 0.036, 0.038]];
    parts.add(Paint::Skin, &upright(&neck, [0.0; 2]), chain(Vec3::Y, UpperChest, &[(Neck, 0.06), (Head, 0.06)]));
}

fn arms(parts: &mut Parts) {
    let level = |rings: &[[f32; 2]], caps| {
        // The top of a sleeve hangs under its joint, so that the shoulder slopes when the arm is down.
        let sag = |x: f32| Vec3::Y * 0.016 * ((0.44 - x) / 0.24).clamp(0.0, 1.0);
        let ring = |&[x, radius]: &[f32; 2]| (LeftUpperArm.rest().with_x(x) - sag(x), radius, radius);
        Sheet::tube(&smooth(&rings.iter().map(ring).collect::<Vec<_>>(), 3), 16, caps, |_| Vec3::Y)
    };
    let sleeve = [
        [0.1, 0.042],
        [0.14, 0.044],
        [0.175, 0.045],
        [0.21, 0.046],
        [0.27, 0.046],
        [0.4, 0.042],
        [0.46, 0.041],
        [0.52, 0.042],
        [0.62, 0.04],
        [0.662, 0.034],
    ];
    let arm = chain(Vec3::X, LeftShoulder, &[(LeftUpperArm, 0.11), (LeftLowerArm, 0.08)]);
    parts.add_pair(Paint::Top, &level(&sleeve, [0.02, 0.012]), arm);
    parts.add_pair(Paint::Trim, &level(&[[0.66, 0.029], [0.692, 0.027]], [0.0, 0.003]), rigid(LeftLowerArm));
}

fn hands(parts: &mut Parts) {
    let palm = [[0.68, 0.021, 0.018], [0.71, 0.023, 0.017], [0.745, 0.036, 0.016], [0.787, 0.039, 0.012]];
    let palm = palm.map(|[x, width, depth]| (LeftHand.rest().with_x(x), width, depth));
    let wrist = chain(Vec3::X, LeftLowerArm, &[(LeftHand, 0.035)]);
    parts.add_pair(Paint::Skin, &Sheet::tube(&smooth(&palm, 3), 14, [0.0, 0.014], |_| Vec3::Y), wrist);
    let fingers: Vec<Bone> = Bone::ALL.into_iter().filter(|bone| bone.is_finger() && *bone == bone.on_left()).collect();
    for &[base, middle, end] in fingers.as_chunks().0 {
        let along = (end.rest() - middle.rest()).normalize();
        let ring = |bone: Bone, shift: f32, scale: f32| {
            (bone.rest() + along * shift, bone.radius() * scale, bone.radius() * scale)
        };
        let rings = [ring(base, -0.012, 1.1), ring(middle, 0.0, 1.15), ring(end, 0.0, 1.08), ring(end, 0.014, 1.0)];
        let joints = [(base, 0.016), (middle, 0.012), (end, 0.01)];
        let finger = Sheet::tube(&smooth(&rings, 4), 8, [0.006, 0.008], |_| Vec3::Y);
        parts.add_pair(Paint::Skin, &finger, chain(along, LeftHand, &joints));
    }
}

fn legs(parts: &mut Parts) {
    let trousers = [
        [0.09, 0.115, 0.046, 0.048],
        [0.09, 0.3, 0.054, 0.057],
        [0.09, 0.43, 0.055, 0.058],
        [0.09, 0.49, 0.056, 0.059],
        [0.09, 0.56, 0.06, 0.063],
        [0.087, 0.72, 0.072, 0.076],
        [0.078, 0.83, 0.081, 0.084],
        [0.066, 0.91, 0.084, 0.083],
        [0.044, 0.99, 0.076, 0.076],
    ];
    let leg = chain(Vec3::NEG_Y, Hips, &[(LeftUpperLeg, 0.14), (LeftLowerLeg, 0.1), (LeftFoot, 0.05)]);
    parts.add_pair(Paint::Trousers, &upright(&trousers, [0.0, 0.02]), leg);
    let turn_up = [[0.09, 0.108, 0.049, 0.051], [0.09, 0.138, 0.051, 0.053]];
    parts.add_pair(Paint::Trousers, &upright(&turn_up, [0.003, 0.003]), leg);
    parts.add_pair(Paint::Trim, &upright(&[[0.09, 0.05, 0.03, 0.033], [0.09, 0.13, 0.031, 0.033]], [0.0; 2]), leg);

    // Each is its z, half of its width, and its height.
    let last = [[-0.03, 0.038, 0.084], [0.02, 0.042, 0.088], [0.075, 0.046, 0.07], [0.145, 0.044, 0.052]];
    let foot = chain(Vec3::Z, LeftFoot, &[(LeftToes, 0.04)]);
    let upper = last.map(|[z, width, height]| (vec3(0.09, 0.03, z), width, height - 0.03));
    let upper = Sheet::tube(&smooth(&upper, 3), 16, [0.028, 0.042], |_| Vec3::Y);
    parts.add_pair(Paint::Shoe, &upper.map(|point| point.with_y(point.y.max(SOLE_TOP))), foot);
    let sole = last.map(|[z, width, _]| (vec3(0.09, 0.012, z), width + 0.005, 0.03));
    let sole = Sheet::tube(&smooth(&sole, 3), 20, [0.033, 0.047], |_| Vec3::Y);
    parts.add_pair(Paint::Trim, &sole.map(|point| point.with_y(point.y.clamp(0.0, SOLE_TOP + 0.008))), foot);
}
