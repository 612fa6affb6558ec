//! Triangles, and the two shapes that everything is made of: a sheet, and a tube.

use std::collections::BTreeMap;
use std::f32::consts::{FRAC_PI_2, TAU};

use toolyard_kinetics::Bone;
use toolyard_kinetics::glam::Vec3;

use crate::paint::Paint;

/// Two bones, and the second one's share.
pub(crate) type Skin = (Bone, Bone, f32);

/// Rows of points. Seen from the front, each row runs to the right and the next is above it.
pub(crate) struct Sheet {
    pub rows: Vec<Vec<Vec3>>,
    /// Each row's end joins its start.
    pub is_round: bool,
}

#[derive(Default)]
pub(crate) struct Mesh {
    pub points: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    pub skins: Vec<Skin>,
    pub triangles: Vec<[u16; 3]>,
}

#[derive(Default)]
pub(crate) struct Parts(pub BTreeMap<Paint, Mesh>);

/// `count + 1` numbers, from `from` to `to`.
pub(crate) fn steps(from: f32, to: f32, count: usize) -> impl Iterator<Item = f32> + Clone {
    (0..=count).map(move |step| from + (to - from) * step as f32 / count as f32)
}

pub(crate) fn rigid(bone: Bone) -> impl Fn(Vec3) -> Skin + Copy {
    move |_| (bone, bone, 0.0)
}

/// Each bone hands over to the next, around that one's joint, over its given distance along `axis`.
pub(crate) fn chain(axis: Vec3, first: Bone, later: &[(Bone, f32)]) -> impl Fn(Vec3) -> Skin + Copy {
    move |point| {
        let mut before = first;
        for &(bone, blend) in later {
            let share = ((point - bone.rest()).dot(axis) / blend + 0.5).max(0.0);
            if share < 1.0 {
                return (before, bone, share * share * (3.0 - 2.0 * share));
            }
            before = bone;
        }
        (before, before, 0.0)
    }
}

/// A cross-section of a tube: its middle, and half of its width and of its depth.
pub(crate) type Ring = (Vec3, f32, f32);

/// A Catmull-Rom curve through these rings, with `detail` steps from each to the next.
pub(crate) fn smooth(rings: &[Ring], detail: usize) -> Vec<Ring> {
    let between = |place: usize, t: f32| {
        let (t2, t3) = (t * t, t * t * t);
        let shares = [2.0 * t2 - t - t3, 2.0 - 5.0 * t2 + 3.0 * t3, t + 4.0 * t2 - 3.0 * t3, t3 - t2];
        shares.into_iter().enumerate().fold((Vec3::ZERO, 0.0, 0.0), |sum: Ring, (offset, share)| {
            let (ring, share) = (rings[(place + offset).saturating_sub(1).min(rings.len() - 1)], share / 2.0);
            (sum.0 + ring.0 * share, sum.1 + ring.1 * share, sum.2 + ring.2 * share)
        })
    };
    let last = (rings.len() - 1) * detail;
    (0..=last).map(|step| between(step / detail, (step % detail) as f32 / detail as f32)).collect()
}

impl Sheet {
    /// `deep` is the way that a ring's depth points, at a place. `caps` are the lengths of the domes on its two ends.
    pub fn tube(rings: &[Ring], sides: usize, caps: [f32; 2], deep: impl Fn(Vec3) -> Vec3) -> Self {
        let last = rings.len() - 1;
        let row = |place: usize, shift: f32, scale: f32| -> Vec<Vec3> {
            let (middle, width, depth) = rings[place];
            let along = (rings[(place + 1).min(last)].0 - rings[place.saturating_sub(1)].0).normalize();
            let across = deep(middle).cross(along).normalize();
            let (wide, deep) = (across * width * scale, along.cross(across) * depth * scale);
            let around = steps(0.0, TAU, sides).take(sides);
            around.map(|angle| middle + along * shift + wide * angle.cos() + deep * angle.sin()).collect()
        };
        let dome = |place, length: f32, angle: f32| row(place, length * angle.sin(), angle.cos().max(0.0));
        let start = steps(FRAC_PI_2, 0.0, 4).take(4).filter(|_| caps[0] > 0.0).map(|angle| dome(0, -caps[0], angle));
        let end = steps(0.0, FRAC_PI_2, 4).skip(1).filter(|_| caps[1] > 0.0).map(|angle| dome(last, caps[1], angle));
        Self { rows: start.chain((0..=last).map(|place| row(place, 0.0, 1.0))).chain(end).collect(), is_round: true }
    }

    /// An ellipsoid.
    pub fn ball(middle: Vec3, radii: Vec3) -> Self {
        let rings = [-1e-4, 1e-4].map(|rise| (middle + Vec3::Y * rise, radii.x, radii.z));
        Self::tube(&rings, 14, [radii.y; 2], |_| Vec3::Z)
    }

    pub fn map(mut self, moved: impl Fn(Vec3) -> Vec3) -> Self {
        self.rows.iter_mut().flatten().for_each(|point| *point = moved(*point));
        self
    }

    pub fn mirrored(&self) -> Self {
        let flip = |row: &Vec<Vec3>| row.iter().rev().map(|point| point.with_x(-point.x)).collect();
        Self { rows: self.rows.iter().map(flip).collect(), is_round: self.is_round }
    }
}

impl Parts {
    pub fn add(&mut self, paint: Paint, sheet: &Sheet, skin: impl Fn(Vec3) -> Skin) {
        let mesh = self.0.entry(paint).or_default();
        let (first, width) = (mesh.points.len(), sheet.rows[0].len());
        mesh.points.extend(sheet.rows.iter().flatten());
        mesh.skins.extend(mesh.points[first..].iter().map(|point| skin(*point)));
        mesh.normals.resize(mesh.points.len(), Vec3::ZERO);
        for row in 0..sheet.rows.len() - 1 {
            for column in 0..width - usize::from(!sheet.is_round) {
                let at = |up: usize, right: usize| first + (row + up) * width + (column + right) % width;
                let [a, b, c, d] = [at(0, 0), at(0, 1), at(1, 1), at(1, 0)];
                let normal = (mesh.points[c] - mesh.points[a]).cross(mesh.points[d] - mesh.points[b]);
                [a, b, c, d].into_iter().for_each(|corner| mesh.normals[corner] += normal.normalize_or_zero());
                mesh.triangles.extend([[a, b, c], [a, c, d]].map(|corners| corners.map(|corner| corner as u16)));
            }
        }
        mesh.normals[first..].iter_mut().for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
    }

    /// Adds a part of the left side, and its twin on the right.
    pub fn add_pair(&mut self, paint: Paint, left: &Sheet, skin: impl Fn(Vec3) -> Skin + Copy) {
        self.add(paint, left, skin);
        self.add(paint, &left.mirrored(), |point| {
            let (first, second, share) = skin(point.with_x(-point.x));
            (first.opposite(), second.opposite(), share)
        });
    }
}
