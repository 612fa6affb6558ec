//! A motion's own poses and phases.

use std::collections::HashMap;

use glam::Vec3;
use toolyard_types::{ErrorKind, Result};

use super::body;
use super::spot::{Spot, advice, plain};
use crate::clip::MAX_SECONDS;
use crate::controls::{Controls, foot};
use crate::easing::Easing;
use crate::flesh::GRAVITY;
use crate::rig::{Bone, Side};
use crate::solve::{centre_of_mass, free_legs, solve};
use crate::timeline::{Flight, Form, Score, Segment};

/// In one phase, which solves each again whenever it repeats.
const MAX_POSES: usize = 16;

pub(super) const MAX_PHASES: usize = 40_000;
pub(super) const PHASE_KEYS: [&str; 6] = ["duration", "easing", "pose", "body", "hold", "flight"];
const DEFAULT_SECONDS: f32 = 0.5;

#[derive(Clone)]
struct Step<'a> {
    /// A hold has none.
    phase: Option<Spot<'a>>,
    seconds: f32,
    easing: Easing,
    flies: bool,
}

fn easing(spot: &Spot) -> Result<Easing> {
    match spot.items().as_deref() {
        Ok([x1, y1, x2, y2]) => Ok(Easing::Bezier([
            x1.number(0.0, 1.0)?,
            y1.number(-2.0, 3.0)?,
            x2.number(0.0, 1.0)?,
            y2.number(-2.0, 3.0)?,
        ])),
        _ => spot.choice(&Easing::NAMED),
    }
}

pub(super) fn check_length(seconds: f32) -> Result<()> {
    if seconds > MAX_SECONDS + 0.5 {
        let message = format!("the motion lasts {seconds:.0} s; the limit is {MAX_SECONDS} s");
        return Err(ErrorKind::TooLarge.error(message).hint("split it; a bare duration is in milliseconds"));
    }
    Ok(())
}

fn too_many_phases() -> toolyard_types::Error {
    ErrorKind::TooLarge.error(format!("the motion passes the limit of {MAX_PHASES} phases")).hint("split it")
}

/// Lays out a phase, or a group of them, with its repeats.
fn flatten<'a>(phase: &Spot<'a>, usual: Easing, repeat: usize, steps: &mut Vec<Step<'a>>) -> Result<()> {
    let (first, easing) = (steps.len(), phase.read("easing", easing)?.unwrap_or(usual));
    let hold = phase.read("hold", Spot::seconds)?.filter(|seconds| *seconds > 0.0);
    if let Some(group) = phase.get("phases") {
        if let Some(stray) = ["body", "pose"].into_iter().find_map(|key| phase.get(key)) {
            return Err(stray.fault("stands beside `phases`").hint("move it into a phase, or into `start`"));
        }
        for inner in group.items()? {
            inner.allow(&[&PHASE_KEYS, &["name", "phases", "repeat"]])?;
            flatten(&inner, easing, inner.read("repeat", Spot::count)?.unwrap_or(1), steps)?;
        }
    } else if hold.is_none() || ["body", "pose", "duration"].iter().any(|key| phase.get(key).is_some()) {
        steps.push(Step { phase: Some(phase.clone()), seconds: DEFAULT_SECONDS, easing, flies: false });
    }
    let mut seconds = phase.read("duration", |spot| match spot.seconds()? {
        ..0.001 => Err(spot.fault("takes no time").hint("give it a time, or put a first pose in `start`")),
        seconds => Ok(seconds),
    })?;
    if let Some(flight) = phase.get("flight").filter(|flight| flight.flag() != Ok(false)) {
        if flight.flag().is_err() {
            seconds = Some(2.0 * (2.0 * flight.number(0.01, 20.0)? / GRAVITY).sqrt());
        }
        steps[first..].iter_mut().for_each(|step| step.flies = true);
    }
    if let Some(seconds) = seconds {
        let stretch = seconds / steps[first..].iter().map(|step| step.seconds).sum::<f32>();
        steps[first..].iter_mut().for_each(|step| step.seconds *= stretch);
    }
    steps.extend(hold.map(|seconds| Step { phase: None, seconds, easing: Easing::InOut, flies: false }));
    let end = steps.len();
    if first + (end - first) * repeat > MAX_PHASES {
        return Err(too_many_phases());
    }
    for _ in 1..repeat {
        steps.extend_from_within(first..end);
    }
    Ok(())
}

struct Reader<'a> {
    steps: Vec<Step<'a>>,
    poses: HashMap<String, (&'a str, Spot<'a>)>,
    start: Controls,
}

impl Reader<'_> {
    fn take_pose(&self, name: &Spot, now: &mut Controls) -> Result<()> {
        match (self.poses.get(&plain(&name.text()?)), name.is("start")) {
            (Some((_, pose)), _) => body::apply(pose, now)?,
            (None, true) => *now = self.start.clone(),
            (None, false) if name.is("rest") => {
                // At rest where it now stands, with a flip's whole circles kept.
                let (mut unwound, mut rest) = (now.clone(), Controls::rest());
                unwound.unwind();
                let ((heading, at), own) = (now.stance(), rest.stance().1);
                rest.relocate(heading, at - glam::Quat::from_rotation_y(heading) * own);
                for angle in 0..2 {
                    rest[angle] = now[angle] - unwound[angle];
                }
                *now = rest;
            }
            (None, false) => {
                let known = self.poses.values().map(|(name, _)| *name).chain(["rest", "start"]);
                return Err(name.fault("is not in `poses`").hint(advice(&name.text()?, known)));
            }
        }
        Ok(())
    }

    /// The segments, and the last pose. The first one sets out from `entry`, for a pose that is built on `now`.
    fn play(&self, mut entry: Option<Controls>, mut now: Controls) -> Result<(Vec<Segment>, Controls)> {
        let (mut segments, mut time, mut takeoff) = (Vec::<Segment>::new(), 0.0_f64, None);
        for (index, step) in self.steps.iter().enumerate() {
            let mut from = entry.take().unwrap_or_else(|| now.clone());
            let lands = step.flies && self.steps.get(index + 1).is_none_or(|next| !next.flies);
            if step.flies {
                takeoff.get_or_insert_with(|| (index, centre_of_mass(&solve(&from))));
                free_legs(&mut from);
                free_legs(&mut now);
                for side in Side::BOTH {
                    now[foot(side)] = f32::from(lands);
                    now.set_angles(side.bone(Bone::LeftToes), [0.0; 3]);
                }
            }
            if let Some(phase) = &step.phase {
                let names = phase.read("pose", Spot::one_or_more)?.unwrap_or_default();
                if names.len() > MAX_POSES {
                    return Err(phase.fault(format_args!("has more than {MAX_POSES} poses")));
                }
                for name in names {
                    self.take_pose(&name, &mut now)?;
                }
                phase.read("body", |body| body::apply(body, &mut now))?;
            }
            let mut to = now.clone();
            if step.flies {
                free_legs(&mut to);
            }
            segments.push(Segment::new(time as f32, step.seconds, from, to, step.easing));
            time += f64::from(step.seconds);
            if let Some((first, from)) = takeoff.take_if(|_| lands) {
                let start = segments[first].start;
                let flight = Flight { start, duration: time as f32 - start, from, to: centre_of_mass(&solve(&now)) };
                segments[first..].iter_mut().for_each(|segment| segment.flight = Some(flight));
            }
        }
        Ok((segments, now))
    }
}

/// `entry` is the pose that the motion before this one left, and `budget` the phases that are still allowed.
pub(super) fn read(motion: &Spot, entry: Option<Controls>, budget: &mut usize) -> Result<Score> {
    let poses = motion.read("poses", Spot::fields)?.unwrap_or_default();
    let poses = poses.into_iter().map(|(name, pose)| (plain(name), (name, pose))).collect();
    let mut reader = Reader { steps: Vec::new(), poses, start: Controls::rest() };
    flatten(motion, Easing::InOut, 1, &mut reader.steps)?;
    check_length(reader.steps.iter().map(|step| step.seconds).sum())?;
    *budget = budget.checked_sub(reader.steps.len()).ok_or_else(too_many_phases)?;
    let mut now = Controls::rest();
    match motion.get("start") {
        Some(start) if start.value.is_object() => body::apply(&start, &mut now)?,
        Some(names) => names.one_or_more()?.iter().try_for_each(|name| reader.take_pose(name, &mut now))?,
        None => {}
    }
    reader.start = now.clone();
    let loops = motion.read("loop", Spot::flag)?.unwrap_or(false);
    let travel = motion.read("travel", |it| if loops { it.metres() } else { Err(it.fault("needs `loop: true`")) })?;
    let travel = travel.unwrap_or(0.0);
    if loops {
        // A loop starts as it ends.
        now = reader.play(None, now)?.1;
        now.relocate(0.0, Vec3::NEG_Z * travel);
        now.unwind();
    }
    let segments = reader.play(entry, now)?.0;
    let duration = segments.last().map_or(0.0, |last| last.start + last.duration);
    Ok(Score { loops, travel, ..Score::once(Form::Phases(segments), duration) })
}
