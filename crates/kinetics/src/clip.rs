//! A motion as frames: what is checked, drawn and exported.

use glam::{Quat, Vec3};

use crate::rig::{BONES, Bone, PerBone, Skeleton};

/// Frames a second.
pub const RATE: f32 = 60.0;
/// The longest motion.
pub const MAX_SECONDS: f32 = 600.0;

/// VRM 1.0's preset expressions, but for those that follow the gaze.
pub const EXPRESSIONS: [&str; 14] = [
    "happy",
    "angry",
    "sad",
    "relaxed",
    "surprised",
    "neutral",
    "aa",
    "ih",
    "ou",
    "ee",
    "oh",
    "blink",
    "blinkLeft",
    "blinkRight",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Pose {
    /// Each bone's turn from the T pose, in its parent's frame.
    pub turns: PerBone<Quat>,
    pub hips: Vec3,
    /// The eyes' turn, in the head's frame.
    pub gaze: Quat,
    /// The weight of each of [`EXPRESSIONS`].
    pub face: [f32; EXPRESSIONS.len()],
}

/// Where a pose puts each bone.
#[derive(Clone, Debug)]
pub struct Placed {
    pub at: PerBone<Vec3>,
    pub facing: PerBone<Quat>,
}

impl Pose {
    pub fn at_rest(skeleton: &Skeleton) -> Self {
        let (turns, hips) = (PerBone([Quat::IDENTITY; BONES]), skeleton.rest[Bone::Hips]);
        Self { turns, hips, gaze: Quat::IDENTITY, face: Default::default() }
    }

    pub fn place(&self, skeleton: &Skeleton) -> Placed {
        let mut placed = Placed { at: PerBone([self.hips; BONES]), facing: self.turns };
        for bone in Bone::ALL {
            let Some(parent) = bone.parent() else { continue };
            placed.at[bone] = placed.carry(skeleton, parent, skeleton.rest[bone]);
            placed.facing[bone] = placed.facing[parent] * self.turns[bone];
        }
        placed
    }

    /// Where one bone is and how it faces, for less work than placing them all.
    pub(crate) fn locate(&self, skeleton: &Skeleton, bone: Bone) -> (Vec3, Quat) {
        let Some(parent) = bone.parent() else { return (self.hips, self.turns[bone]) };
        let (at, facing) = self.locate(skeleton, parent);
        (at + facing * (skeleton.rest[bone] - skeleton.rest[parent]), facing * self.turns[bone])
    }

    fn towards(&self, next: &Self, share: f32) -> Self {
        Self {
            turns: PerBone::from_fn(|bone| self.turns[bone].slerp(next.turns[bone], share)),
            hips: self.hips.lerp(next.hips, share),
            gaze: self.gaze.slerp(next.gaze, share),
            face: std::array::from_fn(|index| self.face[index] + (next.face[index] - self.face[index]) * share),
        }
    }
}

impl Placed {
    /// Where `bone` has taken a point that is at `rest` in the T pose.
    pub fn carry(&self, skeleton: &Skeleton, bone: Bone, rest: Vec3) -> Vec3 {
        self.at[bone] + self.facing[bone] * (rest - skeleton.rest[bone])
    }
}

/// The angle between two turns. Unlike an arc cosine, it is exact when they are close.
pub(crate) fn angle_between(one: Quat, other: Quat) -> f32 {
    let difference = one.conjugate() * other;
    2.0 * difference.xyz().length().atan2(difference.w.abs())
}

#[derive(Clone, Debug)]
pub struct Clip {
    pub name: String,
    pub skeleton: Skeleton,
    /// In seconds.
    pub duration: f32,
    /// At least two, evenly spaced from the start to the end.
    pub frames: Vec<Pose>,
    pub loops: bool,
    /// How far forward one round of a loop takes the figure.
    pub travel: f32,
    /// The middle of the top of a seat.
    pub seat: Option<Vec3>,
    /// What was wrong in its source, and cannot be seen in the frames.
    pub flaws: Vec<Flaw>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flaw {
    pub bone: Bone,
    pub time: f32,
    pub kind: FlawKind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FlawKind {
    /// A joint was told to turn by this many radians, which is more than half a circle.
    Overturned(f32),
    /// A rotation had this length.
    Unnormalized(f32),
    NanRotation,
    NanPosition,
    Infinite,
}

impl Clip {
    /// The times of the frames of a clip that lasts `duration`.
    pub(crate) fn times(duration: f32) -> impl ExactSizeIterator<Item = f32> + Clone {
        let steps = ((duration * RATE).round() as usize).max(1);
        (0..steps + 1).map(move |frame| duration * (frame as f32 / steps as f32))
    }

    /// Seconds from one frame to the next.
    pub fn step(&self) -> f32 {
        self.duration / (self.frames.len() - 1) as f32
    }

    /// The pose at any time, as a glTF player finds it.
    pub fn at(&self, time: f32) -> Pose {
        let place = time.clamp(0.0, self.duration) / self.step();
        let before = (place as usize).min(self.frames.len() - 2);
        self.frames[before].towards(&self.frames[before + 1], place - before as f32)
    }

    /// As on a treadmill: a loop that travels stays where it is.
    #[must_use]
    pub fn in_place(mut self) -> Self {
        let per_frame = self.travel / (self.frames.len() - 1) as f32;
        for (index, frame) in self.frames.iter_mut().enumerate() {
            frame.hips.z -= per_frame * index as f32;
        }
        Self { travel: 0.0, ..self }
    }
}
