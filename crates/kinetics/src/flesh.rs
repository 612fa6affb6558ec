//! The body around the bones, as capsules: what can collide, what bears weight, and where the weight is.

use glam::Vec3;

use crate::clip::Placed;
use crate::rig::{Bone, HEEL, SKULL, Side, Skeleton, TOE_TIP};

pub(crate) const GRAVITY: f32 = 9.81;
/// From the middle of a seat to its edges.
pub(crate) const SEAT_REACH: f32 = 0.2;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Capsule {
    pub ends: [Vec3; 2],
    pub radius: f32,
}

impl Capsule {
    fn middle(&self) -> Vec3 {
        self.ends[0].midpoint(self.ends[1])
    }

    /// How deep the two are in each other. Negative if they are apart.
    fn overlap(&self, other: &Self) -> f32 {
        let (one, two) = (self.ends[1] - self.ends[0], other.ends[1] - other.ends[0]);
        let between = self.ends[0] - other.ends[0];
        let (first, second, both) = (one.length_squared().max(1e-9), two.length_squared().max(1e-9), one.dot(two));
        let skew = (first * second - both * both).max(1e-12);
        let along_one = ((both * two.dot(between) - second * one.dot(between)) / skew).clamp(0.0, 1.0);
        let along_two = ((both * along_one + two.dot(between)) / second).clamp(0.0, 1.0);
        let along_one = ((both * along_two - one.dot(between)) / first).clamp(0.0, 1.0);
        self.radius + other.radius - (between + one * along_one - two * along_two).length()
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    pub bone: Bone,
    /// In the T pose.
    pub shape: Capsule,
    /// Its share of the body's.
    mass: f32,
}

#[derive(Clone, Debug)]
pub(crate) struct Flesh {
    pub skeleton: Skeleton,
    pub parts: Vec<Part>,
    /// The parts that must keep out of each other, the limb first, and how near their middles are when they can touch.
    pairs: Vec<(usize, usize, f32)>,
}

fn can_collide(limb: Bone, other: Bone) -> bool {
    use Bone::*;
    let is_arm = |bone: Bone| bone.on_left() >= LeftUpperArm;
    match (limb.side(), other.side()) {
        (None, _) => false,
        // A thigh starts inside the pelvis, and folds against the belly.
        (_, None) => limb.on_left() != LeftUpperLeg || other >= UpperChest,
        _ if is_arm(limb) != is_arm(other) => is_arm(limb),
        (one, two) => one == Some(Side::Left) && two == Some(Side::Right),
    }
}

impl Flesh {
    pub fn on(skeleton: &Skeleton) -> Self {
        use Bone::*;
        let (rest, scale) = (&skeleton.rest, skeleton.scale());
        // A trunk is no wider than its shoulders, whatever the length of its legs.
        let girth = scale.min(rest[LeftUpperArm].distance(rest[RightUpperArm]) / (2.0 * LeftUpperArm.rest().x));
        let mut parts = Vec::new();
        let mut add = |bone, ends, radius: f32, mass| parts.push(Part { bone, shape: Capsule { ends, radius }, mass });
        let trunk = [
            (Hips, 0.92, 0.055, 0.11),
            (Hips, 1.0, 0.042, 0.08),
            (Spine, 1.08, 0.042, 0.07),
            (Chest, 1.16, 0.042, 0.07),
            (Chest, 1.24, 0.048, 0.08),
            (UpperChest, 1.32, 0.052, 0.08),
        ];
        for (bone, height, half_width, mass) in trunk {
            let middle = rest[Hips].lerp(rest[Neck], (height - Hips.rest().y) / (Neck.rest().y - Hips.rest().y));
            add(
                bone,
                [1.0, -1.0].map(|way| middle + Vec3::X * (way * half_width * girth)),
                bone.radius() * girth,
                mass,
            );
        }
        add(Neck, [rest[Neck], rest[Head]], Neck.radius() * girth, 0.015);
        add(Head, [rest[Head] + (SKULL - Head.rest()) * girth; 2], Head.radius() * girth, 0.065);
        for side in Side::BOTH {
            let limbs = [
                (LeftUpperLeg, LeftLowerLeg, 0.15, 0.11),
                (LeftLowerLeg, LeftFoot, 0.0, 0.045),
                // The top of an arm is part of the shoulder.
                (LeftUpperArm, LeftLowerArm, 0.45, 0.028),
                (LeftLowerArm, LeftHand, 0.0, 0.016),
                (LeftHand, LeftMiddleProximal, 0.0, 0.005),
                (LeftMiddleProximal, LeftMiddleDistal, 0.0, 0.001),
            ];
            for (bone, next, start, mass) in limbs {
                let (bone, next) = (side.bone(bone), side.bone(next));
                add(bone, [rest[bone].lerp(rest[next], start), rest[next]], bone.radius() * girth, mass);
            }
            let ([heel, ball, _], radius) = (Self::sole_at_rest(skeleton, side), LeftFoot.radius() * girth);
            let ends = [heel.1 + Vec3::new(0.0, radius, radius), ball.1 + Vec3::new(0.0, radius, -radius)];
            add(side.bone(LeftFoot), ends, radius, 0.015);
        }
        let reach = |part: &Part| part.shape.radius + part.shape.ends[0].distance(part.shape.ends[1]) / 2.0;
        let pairs = (0..parts.len()).flat_map(|limb| (0..parts.len()).map(move |other| (limb, other)));
        let pairs = pairs.filter(|(limb, other)| can_collide(parts[*limb].bone, parts[*other].bone));
        let pairs = pairs.map(|(limb, other)| (limb, other, reach(&parts[limb]) + reach(&parts[other]))).collect();
        Self { skeleton: skeleton.clone(), parts, pairs }
    }

    pub fn sole_at_rest(skeleton: &Skeleton, side: Side) -> [(Bone, Vec3); 3] {
        let (foot, toes, scale) = (side.bone(Bone::LeftFoot), side.bone(Bone::LeftToes), skeleton.scale());
        let (ankle, ball) = (skeleton.rest[foot].with_y(0.0), skeleton.rest[toes].with_y(0.0));
        let tip = ball + Vec3::Z * ((TOE_TIP - toes.rest().z) * scale);
        [(foot, ankle + Vec3::Z * (HEEL * scale)), (toes, ball), (toes, tip)]
    }

    /// The heel, the ball and the tip.
    pub fn sole(&self, placed: &Placed, side: Side) -> [Vec3; 3] {
        Self::sole_at_rest(&self.skeleton, side).map(|(bone, rest)| placed.carry(&self.skeleton, bone, rest))
    }

    /// One for each of [`Self::parts`].
    pub fn capsules(&self, placed: &Placed) -> Vec<Capsule> {
        let moved = |part: &Part| part.shape.ends.map(|end| placed.carry(&self.skeleton, part.bone, end));
        self.parts.iter().map(|part| Capsule { ends: moved(part), ..part.shape }).collect()
    }

    pub fn centre_of_mass(&self, capsules: &[Capsule]) -> Vec3 {
        let moment: Vec3 = self.parts.iter().zip(capsules).map(|(part, capsule)| capsule.middle() * part.mass).sum();
        moment / self.parts.iter().map(|part| part.mass).sum::<f32>()
    }

    /// Each limb that is in another part, that part, and how deep.
    pub fn overlaps(&self, capsules: &[Capsule]) -> impl Iterator<Item = (Bone, Bone, f32)> {
        self.pairs.iter().filter_map(|&(limb, other, near)| {
            let (one, two) = (&capsules[limb], &capsules[other]);
            let depth = (one.middle().distance_squared(two.middle()) < near * near).then(|| one.overlap(two))?;
            (depth > 0.0).then(|| (self.parts[limb].bone, self.parts[other].bone, depth))
        })
    }
}
