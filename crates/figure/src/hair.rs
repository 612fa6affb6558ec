//! Hair: a cap, and locks that are combed over it.
//!
//! A place on the hair is two angles in degrees: around from the front towards the left, and down from the crown.

use std::f32::consts::PI;

use toolyard_kinetics::Bone;
use toolyard_kinetics::glam::{Vec3, vec3};

use crate::head::{MIDDLE, RADII};
use crate::mesh::{Parts, Ring, Sheet, rigid, steps};
use crate::paint::Paint;

#[derive(Clone, Copy)]
pub(crate) enum Cut {
    Bob,
    Crop,
    Bun,
}

/// Below the widest part of the head, hair hangs. `tuck` is how sharply it turns in there.
fn place(around: f32, down: f32, lift: f32, tuck: f32) -> Vec3 {
    let (around, over, hanging) =
        (around.to_radians(), down.min(90.0).to_radians(), (down - 90.0).max(0.0).to_radians());
    let reach = over.sin() * (1.0 - tuck * hanging.powi(3));
    // The head is a little square.
    let reach = reach * (1.0 + 0.045 * (2.0 * around).sin().powi(2));
    MIDDLE + (RADII + lift) * vec3(around.sin() * reach, over.cos() - hanging, around.cos() * reach)
}

struct Lock {
    /// Around, at its root and at its tip.
    around: [f32; 2],
    /// Down, at its tip.
    length: f32,
    width: f32,
    lift: f32,
    tuck: f32,
    /// How far its tip stands out.
    flick: f32,
}

impl Lock {
    fn sheet(&self) -> Sheet {
        let ring = |along: f32| -> Ring {
            let around = self.around[0] + (self.around[1] - self.around[0]) * along * along;
            let down = 2.0 + (self.length - 2.0) * along;
            let lift = 0.004 + self.lift * (PI * (0.12 + 0.72 * along)).sin() + self.flick * along.powi(4);
            let girth = (0.15 + down.min(90.0).to_radians().sin()) / 1.15 * (1.0 - along.powi(6)).powf(0.8);
            (place(around, down, lift, self.tuck), self.width * girth, 0.009 * girth)
        };
        let rings: Vec<Ring> = steps(0.0, 1.0, 14).map(|step| ring(1.0 - (1.0 - step).powf(1.4))).collect();
        Sheet::tube(&rings, 8, [0.0; 2], |point| point - MIDDLE.with_y(MIDDLE.y.min(point.y)))
    }
}

/// Each lock is where it starts and ends around the head, its length, and its width in millimetres.
fn fringe(locks: &[[f32; 4]], flick: f32) -> impl Iterator<Item = Lock> {
    locks.iter().zip([0.011, 0.014].into_iter().cycle()).map(move |(&[root, tip, length, width], lift)| Lock {
        around: [root, tip],
        length,
        width: width / 1000.0,
        lift,
        tuck: 0.3,
        flick,
    })
}

/// Locks from one temple round the back to the other, with their lengths at the temples and at the nape.
fn back(temple: f32, lengths: [f32; 2], lift: f32, tuck: f32, flick: f32) -> impl Iterator<Item = Lock> {
    steps(temple, 360.0 - temple, 12).zip([0.0, 1.0].into_iter().cycle()).map(move |(around, odd)| {
        let behind = 1.0 - ((around - 180.0) / (180.0 - temple)).powi(2);
        let length = lengths[0] + (lengths[1] - lengths[0]) * behind * behind - 4.0 * odd;
        Lock { around: [around; 2], length, width: 0.033, lift: lift + 0.002 * odd, tuck, flick }
    })
}

pub(crate) fn add_to(parts: &mut Parts, cut: Cut) {
    let head = rigid(Bone::Head);
    let (nape, tuck) = if matches!(cut, Cut::Bob) { (140.0, 0.2) } else { (124.0, 0.9) };
    let edge = |around: f32| {
        let behind = 180.0 - (around - 180.0).abs();
        let ear = if matches!(cut, Cut::Bob) { 55.0 } else { 95.0 };
        48.0 + 42.0 * ((behind - 35.0) / 35.0).clamp(0.0, 1.0) + (nape - 90.0) * ((behind - ear) / 30.0).clamp(0.0, 1.0)
    };
    let row = |share: f32| steps(0.0, 360.0, 36).take(36).map(|it| place(it, edge(it) * share, 0.005, tuck)).collect();
    parts.add(Paint::Hair, &Sheet { rows: steps(1.0, 0.0, 14).map(row).collect(), is_round: true }, head);

    let locks: Vec<Lock> = match cut {
        Cut::Bob => {
            let swept = [
                [-48.0, -60.0, 128.0, 24.0],
                [-22.0, -46.0, 84.0, 27.0],
                [-2.0, -24.0, 76.0, 27.0],
                [16.0, -3.0, 77.0, 25.0],
                [28.0, 20.0, 68.0, 17.0],
                [38.0, 49.0, 84.0, 24.0],
                [54.0, 61.0, 128.0, 22.0],
            ];
            fringe(&swept, 0.0).chain(back(72.0, [150.0, 150.0], 0.02, 0.2, 0.0)).collect()
        }
        Cut::Crop => {
            let tousled = [
                [-66.0, -72.0, 106.0, 20.0],
                [-48.0, -54.0, 76.0, 26.0],
                [-34.0, -26.0, 66.0, 26.0],
                [-18.0, -2.0, 70.0, 27.0],
                [2.0, 22.0, 69.0, 27.0],
                [24.0, 44.0, 72.0, 27.0],
                [46.0, 60.0, 80.0, 25.0],
                [66.0, 72.0, 106.0, 20.0],
            ];
            let tuft = |around: f32| Lock {
                around: [around - 25.0, around],
                length: 48.0,
                width: 0.042,
                lift: 0.02,
                tuck: 0.0,
                flick: 0.016,
            };
            let tufts = steps(20.0, 335.0, 7).map(tuft);
            fringe(&tousled, 0.006).chain(back(86.0, [94.0, 132.0], 0.012, 0.6, 0.002)).chain(tufts).collect()
        }
        Cut::Bun => {
            let parted = [[52.0, 68.0, 132.0, 17.0], [24.0, 58.0, 90.0, 28.0], [7.0, 34.0, 72.0, 25.0]];
            let other = parted.map(|[root, tip, length, width]| [-root, -tip, length, width]);
            let bun = vec3(0.0, 1.735, -0.058);
            parts.add(Paint::Hair, &Sheet::ball(bun, vec3(0.052, 0.046, 0.05)), head);
            let band = Sheet::ball(Vec3::ZERO, vec3(0.054, 0.014, 0.054));
            parts.add(Paint::Top, &band.map(|point| point.rotate_x(-0.5) + bun + vec3(0.0, -0.016, 0.009)), head);
            fringe(&parted, 0.0).chain(fringe(&other, 0.0)).chain(back(80.0, [98.0, 128.0], 0.008, 0.9, 0.0)).collect()
        }
    };
    locks.iter().for_each(|lock| parts.add(Paint::Hair, &lock.sheet(), head));
}
