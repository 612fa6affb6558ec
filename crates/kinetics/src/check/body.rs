//! The body against itself: joints that go too far, and limbs that go through it.

use super::{Detail, Fault, Inspection, Log, Sighting};
use crate::joints;
use crate::rig::Bone;

/// Flesh gives this much, in metres.
const GIVE: f32 = 0.02;

impl Inspection<'_> {
    pub(super) fn joints(&self, log: &mut Log) {
        for bone in Bone::ALL.into_iter().skip(1) {
            let mut known = None;
            for (index, pose) in self.clip.frames.iter().enumerate() {
                let turn = pose.turns[bone];
                // Most bones are still for most of the time.
                let strain = known.filter(|(was, _)| *was == turn).map_or_else(|| joints::strain(bone, turn), |it| it.1);
                known = Some((turn, strain));
                if strain.excess > 0.5_f32.to_radians() {
                    let sighting = Sighting::new(Fault::JointLimitExceeded, bone, strain.excess);
                    log.note(index, Sighting { detail: Detail::Joint(strain), ..sighting });
                }
            }
        }
    }

    pub(super) fn collisions(&self, log: &mut Log) {
        let whole = |bone: Bone| if bone.is_finger() { bone.parent().unwrap_or(bone) } else { bone };
        for (index, frame) in self.frames.iter().enumerate().take(self.clip.frames.len()) {
            for (limb, other, depth) in self.flesh.overlaps(&frame.capsules).filter(|it| it.2 > GIVE * self.scale) {
                let sighting = Sighting::new(Fault::SelfCollision, whole(limb), depth);
                log.note(index, Sighting { other: Some(whole(other)), ..sighting });
            }
        }
    }
}
