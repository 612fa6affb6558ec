//! A motion through time: phases, and the ways in which motions are put together.

use std::f32::consts::PI;
use std::sync::Arc;

use glam::{Quat, Vec3};

use crate::controls::{COUNT, Controls, FLIGHT, POINT, Regions, TURN, foot};
use crate::easing::{Easing, hermite};
use crate::flesh::GRAVITY;
use crate::rig::Side;

#[derive(Clone, Debug)]
pub(crate) struct Segment {
    pub start: f32,
    pub duration: f32,
    pub from: Controls,
    pub to: Controls,
    pub easing: Easing,
    pub flight: Option<Flight>,
}

/// The centre of mass's way through the air, which may span several segments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Flight {
    pub start: f32,
    pub duration: f32,
    pub from: Vec3,
    pub to: Vec3,
}

impl Segment {
    pub fn new(start: f32, duration: f32, mut from: Controls, mut to: Controls, easing: Easing) -> Self {
        from.share_goals(&mut to);
        Self { start, duration, from, to, easing, flight: None }
    }

    fn slope(&self, control: usize) -> f32 {
        (self.to[control] - self.from[control]) / self.duration
    }

    /// The speed at which a smooth segment meets its neighbour. It never takes a control past either pose.
    fn slope_beside(&self, neighbour: Option<&Self>, control: usize) -> f32 {
        let Some(neighbour) = neighbour.filter(|it| it.flight.is_some() == self.flight.is_some()) else { return 0.0 };
        let (own, other) = (self.slope(control), neighbour.slope(control));
        match neighbour.easing {
            _ if own * other <= 0.0 => 0.0,
            Easing::Smooth => 2.0 * own * other / (own + other),
            Easing::Linear => other.abs().min(3.0 * own.abs()).copysign(own),
            _ => 0.0,
        }
    }

    fn at(&self, time: f32, before: Option<&Self>, after: Option<&Self>) -> Controls {
        let share = ((time - self.start) / self.duration).clamp(0.0, 1.0);
        let (eased, [_, leaving, arriving]) = (self.easing.at(share), hermite(share));
        let mut now = Controls(std::array::from_fn(|it| self.from[it] + (self.to[it] - self.from[it]) * eased));
        if self.easing == Easing::Smooth {
            for control in (0..COUNT).filter(|control| self.from[*control] != self.to[*control]) {
                let slopes =
                    self.slope_beside(before, control) * leaving + self.slope_beside(after, control) * arriving;
                now[control] += slopes * self.duration;
            }
        }
        self.take_steps(&mut now, share);
        if let Some(flight) = self.flight {
            let flown = (time - flight.start).clamp(0.0, flight.duration);
            let height = GRAVITY / 2.0 * flown * (flight.duration - flown);
            now[FLIGHT] = 1.0;
            now.set_vector(FLIGHT + POINT, flight.from.lerp(flight.to, flown / flight.duration) + Vec3::Y * height);
        }
        now
    }

    /// A foot that goes from one place on the floor to another is lifted on the way. Two take turns.
    fn take_steps(&self, now: &mut Controls, share: f32) {
        let length = |side| self.from.footing(side).distance(self.to.footing(side));
        let is_down = |controls: &Controls, side| controls[foot(side)] == 1.0 && controls.footing(side).y < 0.005;
        let steps = |side| is_down(&self.from, side) && is_down(&self.to, side) && length(side) > 0.005;
        for side in Side::BOTH.into_iter().filter(|side| is_down(&self.from, *side) != is_down(&self.to, *side)) {
            // One that leaves the floor rises before it swings, and one that lands drops last.
            let (down, up) = if is_down(&self.from, side) { (&self.from, &self.to) } else { (&self.to, &self.from) };
            let (point, clearance) = (foot(side) + POINT, up.footing(side).y.min(0.05));
            if clearance >= 0.005 {
                let (swinging, cleared) = (now.vector(point), (now[point + 1] / clearance).clamp(0.0, 1.0));
                now.set_vector(point, down.vector(point).lerp(swinging, hermite(cleared)[0]).with_y(swinging.y));
            }
        }
        for side in Side::BOTH.into_iter().filter(|side| steps(*side)) {
            let both = Side::BOTH.into_iter().all(steps);
            let share = if both { (2.0 * share - side as usize as f32).clamp(0.0, 1.0) } else { share };
            for control in [POINT, POINT + 1, POINT + 2, TURN].map(|offset| foot(side) + offset) {
                now[control] = self.from[control] + (self.to[control] - self.from[control]) * hermite(share)[0];
            }
            now[foot(side) + POINT + 1] += (0.03 + 0.08 * length(side)) * (PI * share).sin().max(0.0);
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Layer {
    pub score: Score,
    pub regions: Regions,
    pub weight: f32,
    pub start: f32,
    pub end: f32,
    /// Seconds to fade in, and to fade out.
    pub fade: f32,
    pub is_additive: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Entrance {
    start: f32,
    score: Score,
    heading: f32,
    offset: Vec3,
}

#[derive(Debug)]
pub(crate) enum Form {
    Phases(Vec<Segment>),
    Sequence(Vec<Entrance>),
    Layered(Score, Vec<Layer>),
    /// Each is stretched to the one length.
    Blend(Vec<(Score, f32)>),
    /// At that speed.
    Paced(Score, f32),
    Mirrored(Score),
}

#[derive(Clone, Debug)]
pub(crate) struct Score {
    pub form: Arc<Form>,
    pub duration: f32,
    pub loops: bool,
    /// Metres forward in each round of a loop.
    pub travel: f32,
    pub seat: Option<Vec3>,
}

impl Score {
    pub fn once(form: Form, duration: f32) -> Self {
        Self { form: Arc::new(form), duration, loops: false, travel: 0.0, seat: None }
    }

    /// One that is like this one, and made from it.
    pub fn wrapped(&self, form: impl FnOnce(Self) -> Form) -> Self {
        Self { form: Arc::new(form(self.clone())), ..*self }
    }

    pub fn paced(&self, speed: f32) -> Self {
        Self { duration: self.duration / speed, ..self.wrapped(|inner| Form::Paced(inner, speed)) }
    }

    /// A loop goes on for ever, and anything else holds its last pose.
    pub fn at(&self, time: f32) -> Controls {
        if !self.loops || time <= self.duration {
            return self.within(time.clamp(0.0, self.duration));
        }
        let rounds = (time / self.duration).floor();
        let mut now = self.within(time - rounds * self.duration);
        now.relocate(0.0, Vec3::Z * (rounds * self.travel));
        now
    }

    fn within(&self, time: f32) -> Controls {
        match &*self.form {
            Form::Phases(segments) => {
                let index = segments.partition_point(|segment| segment.start <= time).saturating_sub(1);
                let before = index.checked_sub(1).map(|it| &segments[it]).or(segments.last().filter(|_| self.loops));
                let after = segments.get(index + 1).or(segments.first().filter(|_| self.loops));
                segments[index].at(time, before, after)
            }
            Form::Sequence(entrances) => {
                let entrance = &entrances[entrances.partition_point(|it| it.start <= time).saturating_sub(1)];
                let mut now = entrance.score.at(time - entrance.start);
                now.relocate(entrance.heading, entrance.offset);
                now
            }
            Form::Layered(base, layers) => {
                let mut now = base.at(time);
                for layer in layers.iter().filter(|layer| (layer.start..=layer.end).contains(&time)) {
                    layer.cover(&mut now, time, base.travel * time / base.duration);
                }
                now
            }
            Form::Blend(parts) => {
                let (mut now, mut total) = (Controls::rest(), 0.0);
                for (score, weight) in parts {
                    total += weight;
                    now.mix(&score.at(time / self.duration * score.duration), weight / total, Regions::ALL);
                }
                now
            }
            Form::Paced(inner, speed) => inner.at(time * speed),
            Form::Mirrored(inner) => {
                let mut now = inner.at(time);
                now.mirror();
                now
            }
        }
    }

    /// The regions that it ever takes from their rest.
    pub fn moved(&self) -> Regions {
        let (rest, mut moved) = (Controls::rest(), 0);
        let looks = (self.duration * 20.0).ceil().clamp(8.0, 400.0);
        for look in 0..=looks as usize {
            let mut now = self.at(self.duration * look as f32 / looks);
            let mut rest = rest.clone();
            now.share_goals(&mut rest);
            moved |=
                (0..COUNT).filter(|it| (now[*it] - rest[*it]).abs() > 1e-4).fold(0, |all, it| all | Regions::of(it).0);
        }
        Regions(moved)
    }
}

impl Layer {
    fn cover(&self, base: &mut Controls, time: f32, travelled: f32) {
        let faded = |elapsed: f32, fade: f32| if elapsed >= fade { 1.0 } else { hermite(elapsed / fade)[0] };
        let weight = self.weight * faded(time - self.start, self.fade) * faded(self.end - time, self.fade);
        let mut own = self.score.at(time - self.start);
        if self.is_additive {
            return base.add(&own, &Controls::rest(), weight, self.regions);
        }
        if self.score.travel == 0.0 {
            own.relocate(0.0, Vec3::Z * travelled);
        }
        base.mix(&own, weight, self.regions);
    }
}

/// Puts motions one after another. Each starts where the last one stood, and faces its way.
#[derive(Default)]
pub(crate) struct Sequencer {
    entrances: Vec<Entrance>,
    pub duration: f32,
    seat: Option<Vec3>,
}

impl Sequencer {
    fn last_pose(&self) -> Option<Controls> {
        let last = self.entrances.last()?;
        let mut pose = last.score.at(last.score.duration);
        pose.relocate(last.heading, last.offset);
        pose.unwind();
        Some(pose)
    }

    /// The last pose, as seen by a motion that starts as `first` does, and where that motion goes.
    pub fn handover(&self, first: &Controls) -> Option<(Controls, f32, Vec3)> {
        let mut last = self.last_pose()?;
        let ((was_heading, was_at), (own_heading, own_at)) = (last.stance(), first.stance());
        let heading = was_heading - own_heading;
        let offset = was_at - Quat::from_rotation_y(heading) * own_at;
        last.relocate(0.0, -offset);
        last.relocate(-heading, Vec3::ZERO);
        Some((last, heading, offset))
    }

    pub fn enter(&mut self, score: Score, heading: f32, offset: Vec3) {
        self.seat = self.seat.or(score.seat.map(|seat| Quat::from_rotation_y(heading) * seat + offset));
        let start = self.duration;
        self.duration += score.duration;
        self.entrances.push(Entrance { start, score, heading, offset });
    }

    fn bridge(&mut self, from: Controls, to: Controls, seconds: f32, heading: f32, offset: Vec3) {
        let segment = Segment::new(0.0, seconds.max(1e-3), from, to, Easing::InOut);
        if seconds > 0.0 && (0..COUNT).any(|it| (segment.from[it] - segment.to[it]).abs() > 2e-3) {
            self.enter(Score::once(Form::Phases(vec![segment]), seconds), heading, offset);
        }
    }

    /// If it starts in another pose than the last one ended in, the figure takes `transition` seconds to get there.
    pub fn push(&mut self, score: Score, transition: f32) {
        let first = score.at(0.0);
        let Some((last, heading, offset)) = self.handover(&first) else { return self.enter(score, 0.0, Vec3::ZERO) };
        self.bridge(last, first, transition, heading, offset);
        self.enter(score, heading, offset);
    }

    pub fn finish(self) -> Score {
        Score { seat: self.seat, ..Score::once(Form::Sequence(self.entrances), self.duration) }
    }

    /// Leads back to the first pose, as far forward as the figure has come.
    pub fn finish_as_loop(mut self, transition: f32) -> Score {
        let (mut first, mut travel) = (self.entrances[0].score.at(0.0), 0.0);
        if let Some(last) = self.last_pose() {
            travel = Some(last.stance().1.z - first.stance().1.z).filter(|far| far.abs() > 1e-3).unwrap_or(0.0);
            first.relocate(0.0, Vec3::Z * travel);
            self.bridge(last, first, transition, 0.0, Vec3::ZERO);
        }
        Score { loops: true, travel, ..self.finish() }
    }
}
