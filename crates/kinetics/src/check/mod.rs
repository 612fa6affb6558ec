//! Goes through a clip frame by frame, for what no body could do.

mod body;
mod continuity;
mod ground;
mod report;

use std::collections::BTreeMap;

use glam::Vec3;
pub use report::{Fault, Report, Severity, Stats, Violation};

use crate::clip::{Clip, Flaw, FlawKind, Pose};
use crate::flesh::{Capsule, Flesh};
use crate::rig::{Bone, Side};

/// A loop is followed this far into its next round, for what goes wrong across the seam.
const SECONDS_PAST_SEAM: f32 = 1.0;

/// Where one frame has the body.
struct Frame<'a> {
    pose: &'a Pose,
    hips: Vec3,
    capsules: Vec<Capsule>,
    soles: [[Vec3; 3]; 2],
    centre: Vec3,
}

/// Something that is wrong in one frame.
struct Sighting {
    fault: Fault,
    bone: Bone,
    other: Option<Bone>,
    /// The worst frame of a spell is the one that is reported.
    badness: f32,
    /// Metres or radians.
    amount: f32,
    detail: Detail,
}

#[derive(Clone, Copy)]
enum Detail {
    None,
    Joint(crate::joints::Strain),
    Towards(Vec3),
}

/// A run of frames with the same thing wrong.
struct Spell {
    first: usize,
    last: usize,
    worst_frame: usize,
    worst: Sighting,
}

struct Inspection<'a> {
    clip: &'a Clip,
    flesh: Flesh,
    frames: Vec<Frame<'a>>,
    /// Every length that is allowed grows with the figure.
    scale: f32,
}

#[derive(Default)]
struct Log(BTreeMap<(Fault, Bone, Option<Bone>), Vec<Spell>>);

impl Sighting {
    fn new(fault: Fault, bone: Bone, amount: f32) -> Self {
        Self { fault, bone, other: None, badness: amount, amount, detail: Detail::None }
    }
}

impl Log {
    fn note(&mut self, frame: usize, sighting: Sighting) {
        let spells = self.0.entry((sighting.fault, sighting.bone, sighting.other)).or_default();
        match spells.last_mut().filter(|spell| spell.last + 1 >= frame) {
            Some(spell) => {
                spell.last = frame;
                if sighting.badness > spell.worst.badness {
                    (spell.worst_frame, spell.worst) = (frame, sighting);
                }
            }
            None => spells.push(Spell { first: frame, last: frame, worst_frame: frame, worst: sighting }),
        }
    }
}

impl<'a> Inspection<'a> {
    fn of(clip: &'a Clip) -> Self {
        let (flesh, last) = (Flesh::on(&clip.skeleton), clip.frames.len() - 1);
        let again = if clip.loops { (SECONDS_PAST_SEAM / clip.step()) as usize } else { 0 };
        // A loop's last frame stands for its first, so a seam between them shows as a jump to its second.
        let order = (0..=last).map(|index| (index, 0)).chain((0..again).map(|it| (it % last + 1, it / last + 1)));
        let frames = order.map(|(index, round)| {
            let (pose, ahead) = (&clip.frames[index], Vec3::Z * (clip.travel * round as f32));
            let mut placed = pose.place(&clip.skeleton);
            placed.at.0.iter_mut().for_each(|at| *at += ahead);
            let (capsules, soles) = (flesh.capsules(&placed), Side::BOTH.map(|side| flesh.sole(&placed, side)));
            Frame { pose, hips: pose.hips + ahead, centre: flesh.centre_of_mass(&capsules), capsules, soles }
        });
        Self { frames: frames.collect(), clip, flesh, scale: clip.skeleton.scale() }
    }

    /// Whether it is one to report. A body can be off balance, or off the ground, for a moment.
    fn counts(&self, spell: &Spell) -> bool {
        let (last, seconds) = (self.clip.frames.len() - 1, (spell.last - spell.first) as f32 * self.clip.step());
        let is_held = !self.clip.loops && spell.last == last;
        match spell.worst.fault {
            Fault::SuddenJump => spell.first <= last + 1,
            _ if spell.first > last => false,
            Fault::OffBalance => is_held || seconds >= ground::SECONDS_OFF_BALANCE,
            Fault::Floating => is_held || seconds >= ground::SECONDS_AFLOAT,
            _ => true,
        }
    }
}

impl Clip {
    pub fn check(&self) -> Report {
        let (inspection, mut log) = (Inspection::of(self), Log::default());
        inspection.joints(&mut log);
        inspection.collisions(&mut log);
        inspection.floor(&mut log);
        inspection.sliding(&mut log);
        inspection.support(&mut log);
        inspection.jumps(&mut log);
        let is_overturned = |bone: Bone| {
            self.flaws.iter().any(|flaw| matches!(flaw, Flaw { kind: FlawKind::Overturned(_), .. } if flaw.bone == bone))
        };
        let spells = log.0.into_values().flatten().filter(|spell| inspection.counts(spell));
        let spells = spells.filter(|spell| spell.worst.fault != Fault::JointLimitExceeded || !is_overturned(spell.worst.bone));
        let found = spells.map(|spell| Violation::of_spell(&spell, self));
        Report::new(self, self.flaws.iter().map(Violation::of_flaw).chain(found).collect())
    }
}
