//! All that a motion sets at one moment, as a row of numbers that can be eased, mixed and added.

use std::f32::consts::{PI, TAU};
use std::ops::{Index, IndexMut, Range};

use glam::{Quat, Vec3};

use crate::clip::EXPRESSIONS;
use crate::rig::{BONES, Bone, Side};

/// The hips' offset from where they rest. Three angles for each bone come before it.
pub(crate) const HIPS: usize = 3 * BONES;
pub(crate) const KNEES: usize = HIPS + 3;
pub(crate) const RISE: usize = KNEES + 1;
pub(crate) const FACE: usize = RISE + 1;
const GOALS: usize = FACE + EXPRESSIONS.len();
/// Each goal starts with its weight, and then its point. A hand's or a foot's X is outward on its own side.
pub(crate) const POINT: usize = 1;
/// How far the knee or elbow is swung outward.
pub(crate) const SWIVEL: usize = 4;
pub(crate) const PITCH: usize = 5;
pub(crate) const TURN: usize = 6;
/// The weight of each of [`CARRIERS`], for a hand.
pub(crate) const CARRIED: usize = 5;
/// The weight of each hand, for the gaze.
pub(crate) const WATCHED: usize = 4;
const GOAL: usize = 9;
pub(crate) const GAZE: usize = GOALS + 4 * GOAL;
/// Where the centre of mass must be.
pub(crate) const FLIGHT: usize = GAZE + GOAL;
pub(crate) const COUNT: usize = FLIGHT + GOAL;

/// What a hand's goal can move with.
pub(crate) const CARRIERS: [(&str, Option<Bone>); 4] =
    [("chest", Some(Bone::UpperChest)), ("head", Some(Bone::Head)), ("hips", Some(Bone::Hips)), ("world", None)];

pub(crate) const fn foot(side: Side) -> usize {
    GOALS + side as usize * GOAL
}

pub(crate) const fn hand(side: Side) -> usize {
    GOALS + (2 + side as usize) * GOAL
}

fn goals() -> impl Iterator<Item = (usize, Range<usize>)> {
    (GOALS..COUNT).step_by(GOAL).map(|weight| (weight, weight + 1..weight + GOAL))
}

/// A set of the body's regions, which a layer takes over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Regions(pub u8);

impl Regions {
    pub const ALL: Self = Self(255);
    pub const NAMED: [(&str, u8); 12] = [
        ("hips", 1),
        ("torso", 2),
        ("head", 4),
        ("face", 8),
        ("leftArm", 16),
        ("rightArm", 32),
        ("leftLeg", 64),
        ("rightLeg", 128),
        ("arms", 16 | 32),
        ("legs", 64 | 128),
        ("upperBody", 2 | 4 | 8 | 16 | 32),
        ("lowerBody", 1 | 64 | 128),
    ];

    pub fn of(control: usize) -> Self {
        Self(match control {
            ..HIPS => {
                let bone = Bone::ALL[control / 3];
                match (bone.on_left(), bone.side().map_or(0, |side| side as u8)) {
                    (Bone::Hips, _) => 1,
                    (left, _) if left < Bone::Neck => 2,
                    (left, _) if left <= Bone::Jaw => 4,
                    (left, side) if left <= Bone::LeftToes => 64 << side,
                    (_, side) => 16 << side,
                }
            }
            FACE..GOALS => 8,
            GOALS..FLIGHT => [64, 128, 16, 32, 4][(control - GOALS) / GOAL],
            _ => 1,
        })
    }

    fn has(self, control: usize) -> bool {
        self.0 & Self::of(control).0 != 0
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Controls(pub [f32; COUNT]);

impl Index<usize> for Controls {
    type Output = f32;

    fn index(&self, control: usize) -> &f32 {
        &self.0[control]
    }
}

impl IndexMut<usize> for Controls {
    fn index_mut(&mut self, control: usize) -> &mut f32 {
        &mut self.0[control]
    }
}

/// The curl of the thumb and of each finger, in a hand at ease.
pub(crate) const RELAXED: [f32; 5] = [0.25, 0.12, 0.18, 0.22, 0.26];

impl Controls {
    /// Standing at ease, with both feet planted.
    pub fn rest() -> Self {
        let mut rest = Self([0.0; COUNT]);
        for side in Side::BOTH {
            rest.set_angles(side.bone(Bone::LeftUpperArm), [0.0, 8_f32.to_radians(), 0.0]);
            rest.set_angles(side.bone(Bone::LeftLowerArm), [12_f32.to_radians(), 0.0, 0.0]);
            for (finger, curl) in RELAXED.into_iter().enumerate() {
                rest.curl(side, finger, curl);
            }
            (rest[foot(side)], rest[foot(side) + POINT], rest[foot(side) + TURN]) = (1.0, 0.11, 6_f32.to_radians());
            rest[hand(side) + CARRIED] = 1.0;
        }
        rest
    }

    pub fn vector(&self, at: usize) -> Vec3 {
        Vec3::from_slice(&self.0[at..])
    }

    pub fn set_vector(&mut self, at: usize, vector: Vec3) {
        vector.write_to_slice(&mut self.0[at..]);
    }

    pub fn angles(&self, bone: Bone) -> [f32; 3] {
        self.vector(3 * bone as usize).to_array()
    }

    pub fn set_angles(&mut self, bone: Bone, angles: [f32; 3]) {
        self.set_vector(3 * bone as usize, Vec3::from_array(angles));
    }

    /// The thumb is finger 0. A curl of 0 is straight, and 1 is a fist.
    pub fn curl(&mut self, side: Side, finger: usize, curl: f32) {
        let full: [[f32; 2]; 3] = match finger {
            0 => [[15.0, 35.0], [45.0, 10.0], [55.0, 0.0]],
            _ => [[85.0, 0.0], [100.0, 0.0], [65.0, 0.0]],
        };
        for (knuckle, [bend, tilt]) in full.into_iter().enumerate() {
            let bone = side.bone(Bone::ALL[Bone::LeftThumbMetacarpal as usize + 3 * finger + knuckle]);
            self.set_angles(bone, [(bend * curl).to_radians(), (tilt * curl).to_radians(), 0.0]);
        }
    }

    /// Where a foot's goal is, in the world.
    pub fn footing(&self, side: Side) -> Vec3 {
        side.point(self.vector(foot(side) + POINT))
    }

    /// A goal that is off has no point of its own. Giving it the other's makes it fade in place.
    pub fn share_goals(&mut self, other: &mut Self) {
        for (weight, rest) in goals() {
            if self[weight] == 0.0 {
                self.0[rest.clone()].copy_from_slice(&other.0[rest]);
            } else if other[weight] == 0.0 {
                other.0[rest.clone()].copy_from_slice(&self.0[rest]);
            }
        }
    }

    /// Goes `share` of the way to `other`, in those regions.
    pub fn mix(&mut self, other: &Self, share: f32, regions: Regions) {
        let mut shares = [share; COUNT];
        for (weight, rest) in goals() {
            let theirs = share * other[weight];
            shares[rest].fill(theirs / ((1.0 - share) * self[weight] + theirs).max(1e-9));
        }
        for control in (0..COUNT).filter(|control| regions.has(*control)) {
            self[control] += (other[control] - self[control]) * shares[control];
        }
    }

    /// Adds `share` of how `other` differs from `rest`. Goals cannot be added, and are left.
    pub fn add(&mut self, other: &Self, rest: &Self, share: f32, regions: Regions) {
        for control in (0..GOALS).filter(|control| regions.has(*control)) {
            self[control] += (other[control] - rest[control]) * share;
        }
    }

    pub fn mirror(&mut self) {
        let was = self.clone();
        for bone in Bone::ALL {
            let [first, second, twist] = was.angles(bone);
            match bone <= Bone::Jaw {
                true => self.set_angles(bone, [first, -second, -twist]),
                false => self.set_angles(bone.opposite(), [first, second, twist]),
            }
        }
        for goal in [foot(Side::Left), hand(Side::Left)] {
            self.0[goal..goal + 2 * GOAL].rotate_left(GOAL);
        }
        for sideways in [HIPS, GAZE + POINT, FLIGHT + POINT] {
            self[sideways] = -self[sideways];
        }
        self.0.swap(GAZE + WATCHED, GAZE + WATCHED + 1);
        // The two winks are the last expressions.
        self.0.swap(GOALS - 2, GOALS - 1);
    }

    /// Turns the whole figure about the origin, and then moves it.
    pub fn relocate(&mut self, heading: f32, offset: Vec3) {
        let turn = Quat::from_rotation_y(heading);
        let moved = |point: Vec3| turn * point + offset;
        for point in [HIPS, GAZE + POINT, FLIGHT + POINT] {
            self.set_vector(point, moved(self.vector(point)));
        }
        self[3 * Bone::Hips as usize + 2] += heading;
        for side in Side::BOTH {
            // A foot turns on its ball.
            let ball = Vec3::Z * Bone::LeftToes.rest().z;
            self.set_vector(foot(side) + POINT, side.point(moved(self.footing(side) + ball) - ball));
            self[foot(side) + TURN] += heading * side.sign();
            if self[hand(side) + CARRIED + 3] > 0.5 {
                self.set_vector(hand(side) + POINT, side.point(moved(side.point(self.vector(hand(side) + POINT)))));
            }
        }
    }

    /// Which way the feet face, and the point between their balls.
    pub fn stance(&self) -> (f32, Vec3) {
        let [left, right] = Side::BOTH;
        let heading = (self[foot(left) + TURN] - self[foot(right) + TURN]) / 2.0;
        (heading, self.footing(left).midpoint(self.footing(right)).with_y(0.0) + Vec3::Z * Bone::LeftToes.rest().z)
    }

    /// Takes whole circles out of a flip or a spin, so that what follows does not turn back through them.
    pub fn unwind(&mut self) {
        let circles = |angle: f32| ((angle + PI) / TAU).floor() * TAU;
        let spun = circles(self.stance().0);
        for side in Side::BOTH {
            self[foot(side) + TURN] -= spun * side.sign();
        }
        let ([bend, tilt, turn], heading) = (self.angles(Bone::Hips), self.stance().0);
        self.set_angles(Bone::Hips, [bend - circles(bend), tilt - circles(tilt), turn - circles(turn - heading)]);
    }
}
