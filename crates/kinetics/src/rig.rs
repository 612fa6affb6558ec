//! The 55 bones of VRM 1.0, and the standard figure that motions are written for.
//!
//! Metres, with Y up. The figure faces +Z, and its left hand lies at +X. At rest it stands in a T with its palms down,
//! and no bone is turned.

use std::ops::{Index, IndexMut};

use glam::Vec3;
use serde::{Serialize, Serializer};

/// To the top of the head.
pub const HEIGHT: f32 = 1.7;
/// The middle of the skull, which is a ball of the head's radius.
pub const SKULL: Vec3 = Vec3::new(0.0, 1.595, 0.01);
/// Where the sole ends, behind and before the ankle.
pub const HEEL: f32 = -0.06;
pub const TOE_TIP: f32 = 0.19;

macro_rules! bones {
    ($($bone:ident $name:literal $parent:ident $rest:tt $radius:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Bone { $($bone),* }

        impl Bone {
            /// Each comes after its parent.
            pub const ALL: [Self; BONES] = [$(Self::$bone),*];
        }

        static TABLE: [(&str, Bone, [f32; 3], f32); BONES] = [$(($name, Bone::$parent, $rest, $radius)),*];
    };
}

pub const BONES: usize = 55;
const PER_SIDE: usize = 23;

bones! {
    Hips "hips" Hips [0.0, 0.95, 0.0] 0.1;
    Spine "spine" Hips [0.0, 1.04, 0.0] 0.09;
    Chest "chest" Spine [0.0, 1.16, 0.0] 0.095;
    UpperChest "upperChest" Chest [0.0, 1.28, 0.0] 0.095;
    Neck "neck" UpperChest [0.0, 1.43, 0.0] 0.045;
    Head "head" Neck [0.0, 1.51, 0.0] 0.105;
    LeftEye "leftEye" Head [0.035, 1.6, 0.08] 0.012;
    RightEye "rightEye" Head [-0.035, 1.6, 0.08] 0.012;
    Jaw "jaw" Head [0.0, 1.53, 0.03] 0.03;
    LeftUpperLeg "leftUpperLeg" Hips [0.09, 0.9, 0.0] 0.068;
    LeftLowerLeg "leftLowerLeg" LeftUpperLeg [0.09, 0.49, 0.0] 0.048;
    LeftFoot "leftFoot" LeftLowerLeg [0.09, 0.08, 0.0] 0.035;
    LeftToes "leftToes" LeftFoot [0.09, 0.02, 0.12] 0.02;
    LeftShoulder "leftShoulder" UpperChest [0.04, 1.39, 0.0] 0.045;
    LeftUpperArm "leftUpperArm" LeftShoulder [0.18, 1.39, 0.0] 0.04;
    LeftLowerArm "leftLowerArm" LeftUpperArm [0.46, 1.39, 0.0] 0.033;
    LeftHand "leftHand" LeftLowerArm [0.71, 1.39, 0.0] 0.025;
    LeftThumbMetacarpal "leftThumbMetacarpal" LeftHand [0.73, 1.385, 0.02] 0.011;
    LeftThumbProximal "leftThumbProximal" LeftThumbMetacarpal [0.755, 1.385, 0.045] 0.01;
    LeftThumbDistal "leftThumbDistal" LeftThumbProximal [0.777, 1.385, 0.067] 0.009;
    LeftIndexProximal "leftIndexProximal" LeftHand [0.795, 1.39, 0.028] 0.009;
    LeftIndexIntermediate "leftIndexIntermediate" LeftIndexProximal [0.83, 1.39, 0.028] 0.008;
    LeftIndexDistal "leftIndexDistal" LeftIndexIntermediate [0.854, 1.39, 0.028] 0.008;
    LeftMiddleProximal "leftMiddleProximal" LeftHand [0.797, 1.39, 0.009] 0.009;
    LeftMiddleIntermediate "leftMiddleIntermediate" LeftMiddleProximal [0.835, 1.39, 0.009] 0.008;
    LeftMiddleDistal "leftMiddleDistal" LeftMiddleIntermediate [0.861, 1.39, 0.009] 0.008;
    LeftRingProximal "leftRingProximal" LeftHand [0.794, 1.39, -0.01] 0.009;
    LeftRingIntermediate "leftRingIntermediate" LeftRingProximal [0.829, 1.39, -0.01] 0.008;
    LeftRingDistal "leftRingDistal" LeftRingIntermediate [0.853, 1.39, -0.01] 0.008;
    LeftLittleProximal "leftLittleProximal" LeftHand [0.788, 1.39, -0.028] 0.009;
    LeftLittleIntermediate "leftLittleIntermediate" LeftLittleProximal [0.816, 1.39, -0.028] 0.008;
    LeftLittleDistal "leftLittleDistal" LeftLittleIntermediate [0.835, 1.39, -0.028] 0.008;
    RightUpperLeg "rightUpperLeg" Hips [-0.09, 0.9, 0.0] 0.068;
    RightLowerLeg "rightLowerLeg" RightUpperLeg [-0.09, 0.49, 0.0] 0.048;
    RightFoot "rightFoot" RightLowerLeg [-0.09, 0.08, 0.0] 0.035;
    RightToes "rightToes" RightFoot [-0.09, 0.02, 0.12] 0.02;
    RightShoulder "rightShoulder" UpperChest [-0.04, 1.39, 0.0] 0.045;
    RightUpperArm "rightUpperArm" RightShoulder [-0.18, 1.39, 0.0] 0.04;
    RightLowerArm "rightLowerArm" RightUpperArm [-0.46, 1.39, 0.0] 0.033;
    RightHand "rightHand" RightLowerArm [-0.71, 1.39, 0.0] 0.025;
    RightThumbMetacarpal "rightThumbMetacarpal" RightHand [-0.73, 1.385, 0.02] 0.011;
    RightThumbProximal "rightThumbProximal" RightThumbMetacarpal [-0.755, 1.385, 0.045] 0.01;
    RightThumbDistal "rightThumbDistal" RightThumbProximal [-0.777, 1.385, 0.067] 0.009;
    RightIndexProximal "rightIndexProximal" RightHand [-0.795, 1.39, 0.028] 0.009;
    RightIndexIntermediate "rightIndexIntermediate" RightIndexProximal [-0.83, 1.39, 0.028] 0.008;
    RightIndexDistal "rightIndexDistal" RightIndexIntermediate [-0.854, 1.39, 0.028] 0.008;
    RightMiddleProximal "rightMiddleProximal" RightHand [-0.797, 1.39, 0.009] 0.009;
    RightMiddleIntermediate "rightMiddleIntermediate" RightMiddleProximal [-0.835, 1.39, 0.009] 0.008;
    RightMiddleDistal "rightMiddleDistal" RightMiddleIntermediate [-0.861, 1.39, 0.009] 0.008;
    RightRingProximal "rightRingProximal" RightHand [-0.794, 1.39, -0.01] 0.009;
    RightRingIntermediate "rightRingIntermediate" RightRingProximal [-0.829, 1.39, -0.01] 0.008;
    RightRingDistal "rightRingDistal" RightRingIntermediate [-0.853, 1.39, -0.01] 0.008;
    RightLittleProximal "rightLittleProximal" RightHand [-0.788, 1.39, -0.028] 0.009;
    RightLittleIntermediate "rightLittleIntermediate" RightLittleProximal [-0.816, 1.39, -0.028] 0.008;
    RightLittleDistal "rightLittleDistal" RightLittleIntermediate [-0.835, 1.39, -0.028] 0.008;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Left,
    Right,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Left, Self::Right];

    /// Of the X axis, on this side.
    pub fn sign(self) -> f32 {
        if self == Self::Left { 1.0 } else { -1.0 }
    }

    /// A point or direction of the left side, on this one.
    pub fn point(self, left: Vec3) -> Vec3 {
        left.with_x(left.x * self.sign())
    }

    /// A bone of the left side, on this one.
    pub fn bone(self, left: Bone) -> Bone {
        if self == Self::Left { left } else { left.opposite() }
    }
}

impl Bone {
    /// As VRM 1.0 spells it.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|bone| bone.name() == name)
    }

    pub fn parent(self) -> Option<Self> {
        (self != Self::Hips).then(|| TABLE[self as usize].1)
    }

    /// Where its joint is in the standard figure at rest, from the floor between the feet.
    pub fn rest(self) -> Vec3 {
        Vec3::from_array(TABLE[self as usize].2)
    }

    /// Of the flesh around it. For the trunk, this is half the depth: it is about 0.1 m wider than it is deep.
    pub fn radius(self) -> f32 {
        TABLE[self as usize].3
    }

    pub fn side(self) -> Option<Side> {
        match self {
            Self::LeftEye => Some(Side::Left),
            Self::RightEye => Some(Side::Right),
            _ if self >= Self::RightUpperLeg => Some(Side::Right),
            _ => (self >= Self::LeftUpperLeg).then_some(Side::Left),
        }
    }

    /// The same bone on the other side, or itself.
    pub fn opposite(self) -> Self {
        match (self, self.side()) {
            (Self::LeftEye, _) => Self::RightEye,
            (Self::RightEye, _) => Self::LeftEye,
            (_, Some(Side::Left)) => Self::ALL[self as usize + PER_SIDE],
            (_, Some(Side::Right)) => Self::ALL[self as usize - PER_SIDE],
            (_, None) => self,
        }
    }

    /// The same bone on the left side, or itself.
    pub fn on_left(self) -> Self {
        if self.side() == Some(Side::Right) { self.opposite() } else { self }
    }

    pub fn is_finger(self) -> bool {
        self.on_left() > Self::LeftHand
    }

    /// Whether it is `ancestor`, or hangs from it.
    pub fn is_under(self, ancestor: Self) -> bool {
        std::iter::successors(Some(self), |bone| bone.parent()).any(|bone| bone == ancestor)
    }

    /// Whether every VRM has it.
    pub fn is_required(self) -> bool {
        use Bone::*;
        matches!(
            self.on_left(),
            Hips | Spine | Head | LeftUpperLeg | LeftLowerLeg | LeftFoot | LeftUpperArm | LeftLowerArm | LeftHand
        )
    }
}

impl Serialize for Bone {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A value for each bone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PerBone<T>(pub [T; BONES]);

impl<T> PerBone<T> {
    pub fn from_fn(value: impl FnMut(Bone) -> T) -> Self {
        Self(Bone::ALL.map(value))
    }
}

impl<T> Index<Bone> for PerBone<T> {
    type Output = T;

    fn index(&self, bone: Bone) -> &T {
        &self.0[bone as usize]
    }
}

impl<T> IndexMut<Bone> for PerBone<T> {
    fn index_mut(&mut self, bone: Bone) -> &mut T {
        &mut self.0[bone as usize]
    }
}

/// A figure's proportions: where each joint is at rest, facing +Z.
#[derive(Clone, Debug, PartialEq)]
pub struct Skeleton {
    pub rest: PerBone<Vec3>,
    /// A bone that the figure lacks has a likely place, and is never turned.
    pub has: PerBone<bool>,
}

impl Skeleton {
    pub fn standard() -> Self {
        Self { rest: PerBone::from_fn(Bone::rest), has: PerBone([true; BONES]) }
    }

    /// From the joints that a figure has, among which are the hips.
    pub(crate) fn from_joints(joints: &PerBone<Option<Vec3>>) -> Self {
        let mut rest = PerBone::from_fn(|bone| joints[bone].unwrap_or_default());
        let scale = rest[Bone::Hips].y / Bone::Hips.rest().y;
        for bone in Bone::ALL.into_iter().filter(|bone| joints[*bone].is_none()) {
            let Some(parent) = bone.parent() else { continue };
            rest[bone] = rest[parent] + (bone.rest() - parent.rest()) * scale;
        }
        Self { rest, has: PerBone::from_fn(|bone| joints[bone].is_some()) }
    }

    /// The height of its hips, against the standard figure's.
    pub fn scale(&self) -> f32 {
        self.rest[Bone::Hips].y / Bone::Hips.rest().y
    }

    /// The nearest bone above `bone` that the figure has.
    pub fn parent(&self, bone: Bone) -> Option<Bone> {
        std::iter::successors(bone.parent(), |bone| bone.parent()).find(|bone| self.has[*bone])
    }
}
