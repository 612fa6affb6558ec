//! Motions that are made of others: sequences, blends and layers.

use glam::Vec3;
use serde_json::Value;
use toolyard_types::{Error, ErrorKind, Result};

use super::phases::{self, MAX_PHASES, PHASE_KEYS};
use super::spot::{Spot, advice};
use super::{ABOUT_KEYS, document};
use crate::clip::MAX_SECONDS;
use crate::controls::{Controls, Regions};
use crate::library;
use crate::timeline::{Form, Layer, Score, Sequencer};

const MAX_MOTIONS: usize = 1000;
/// Each of these is worked out for every frame.
const MAX_AT_ONCE: usize = 64;
const SHARED_KEYS: [&str; 8] = ["angles", "loop", "repeat", "speed", "mirror", "seat", "layers", "transition"];
const LAYER_KEYS: [&str; 6] = ["only", "weight", "delay", "until", "fade", "additive"];
const TRANSITION_SECONDS: f32 = 0.5;
const FADE_SECONDS: f32 = 0.3;
/// How far behind the ankles the middle of a seat is.
const SEAT_BEHIND: f32 = 0.42;

/// What is left of the limits.
pub(super) struct Composer {
    phases: usize,
    motions: usize,
    at_once: usize,
}

fn spend(left: &mut usize, amount: usize, limit: usize, what: &str) -> Result<()> {
    let refusal =
        || ErrorKind::TooLarge.error(format!("the motion passes the limit of {limit} {what}")).hint("split it");
    *left = left.checked_sub(amount).ok_or_else(refusal)?;
    Ok(())
}

fn bounded(score: Score) -> Result<Score> {
    if score.duration > MAX_SECONDS + 0.01 {
        let message = format!("the motion lasts {:.0} s; the limit is {MAX_SECONDS} s", score.duration);
        return Err(ErrorKind::TooLarge.error(message).hint("a bare duration is in milliseconds"));
    }
    Ok(score)
}

/// Whether it is only poses to go to, which can be reached from anywhere.
fn starts_anywhere(motion: &Spot) -> bool {
    let keys = ["use", "sequence", "blend", "start", "loop", "repeat", "mirror", "layers"];
    motion.value.is_object() && keys.iter().all(|key| motion.get(key).is_none())
}

impl Composer {
    pub fn new() -> Self {
        Self { phases: MAX_PHASES, motions: MAX_MOTIONS, at_once: MAX_AT_ONCE }
    }

    /// `also` are the keys that its place in another motion gives it.
    pub fn motion(&mut self, spot: &Spot, also: &[&str], entry: Option<Controls>) -> Result<Score> {
        spend(&mut self.motions, 1, MAX_MOTIONS, "motions in one")?;
        match spot.value {
            Value::String(_) => return self.borrowed(spot),
            Value::Array(_) => return bounded(self.sequence(spot, TRANSITION_SECONDS)?.finish()),
            Value::Object(_) => {}
            _ => return Err(spot.expected("a map with `phases` or `body`, or a list of those")),
        }
        let mut spot = spot.clone();
        let units = [("radians", 1.0), ("degrees", 1_f32.to_radians())];
        spot.unit = spot.read("angles", |unit| unit.choice(&units))?.unwrap_or(spot.unit);
        let own_keys = [&PHASE_KEYS[..], &["phases", "poses", "start", "travel"]].concat();
        spot.allow(&[&own_keys, &["use", "sequence", "blend"], &SHARED_KEYS, &ABOUT_KEYS, also])?;
        let transition = spot.read("transition", Spot::seconds)?.unwrap_or(TRANSITION_SECONDS);
        let made_of = ["use", "sequence", "blend"].into_iter().find_map(|key| Some((key, spot.get(key)?)));
        let mut score = match &made_of {
            Some((key, parts)) => {
                let mut others = own_keys.iter().chain(&["use", "sequence", "blend"]).filter(|other| *other != key);
                if let Some(stray) = others.find_map(|other| spot.get(other)) {
                    let hint = "put it in a motion of its own, under `sequence` or `layers`; `speed` changes a length";
                    return Err(stray.fault(format_args!("stands beside `{key}`")).hint(hint));
                }
                match *key {
                    "use" => self.borrowed(parts)?,
                    "blend" => self.blend(parts)?,
                    _ => self.sequence(parts, transition)?.finish(),
                }
            }
            None if ["phases", "body", "pose", "duration", "hold"].iter().all(|key| spot.get(key).is_none()) => {
                return Err(spot.fault("does nothing").hint("give it `phases`, `body`, `use`, `sequence` or `blend`"));
            }
            None => phases::read(&spot, entry, &mut self.phases)?,
        };
        if let Some(height) = spot.read("seat", |seat| seat.number(0.1, 1.2))? {
            score.seat = Some(Vec3::new(0.0, height, -SEAT_BEHIND));
        }
        let score = self.vary(&spot, bounded(score)?, transition)?;
        let Some(layers) = spot.read("layers", Spot::items)? else { return Ok(score) };
        spend(&mut self.at_once, layers.len(), MAX_AT_ONCE, "layers and blended motions")?;
        let layers = layers.iter().map(|layer| self.layer(layer, &score)).collect::<Result<_>>()?;
        Ok(score.wrapped(|base| Form::Layered(base, layers)))
    }

    /// Mirrors, paces, repeats and loops it.
    fn vary(&mut self, spot: &Spot, mut score: Score, transition: f32) -> Result<Score> {
        if spot.read("mirror", Spot::flag)? == Some(true) {
            score = score.wrapped(Form::Mirrored);
            score.seat = score.seat.map(|seat| seat.with_x(-seat.x));
        }
        if let Some(speed) = spot.read("speed", |speed| speed.number(0.1, 10.0))? {
            score = score.paced(speed);
        }
        let (rounds, loops) = (spot.read("repeat", Spot::count)?.unwrap_or(1), spot.read("loop", Spot::flag)?);
        if score.loops {
            let (duration, travel) = (score.duration * rounds as f32, score.travel * rounds as f32);
            score = Score { duration, travel, loops: loops != Some(false), ..score.paced(1.0) };
        } else if rounds > 1 || loops == Some(true) {
            spend(&mut self.motions, rounds - 1, MAX_MOTIONS, "motions in one")?;
            let mut sequencer = Sequencer::default();
            (0..rounds).for_each(|_| sequencer.push(score.clone(), transition));
            score = if loops == Some(true) { sequencer.finish_as_loop(transition) } else { sequencer.finish() };
        }
        bounded(score)
    }

    fn borrowed(&mut self, id: &Spot) -> Result<Score> {
        let name = id.text()?;
        let entry = library::find(&name).ok_or_else(|| {
            let hint = advice(&name, library::all().iter().map(|entry| entry.id));
            id.fault(format_args!("names `{}`, which is not in the library", toolyard_types::text::head(&name, 60)))
                .hint(hint)
        })?;
        self.motion(&Spot::root(&document(entry.source)?), &[], None)
    }

    fn sequence(&mut self, list: &Spot, transition: f32) -> Result<Sequencer> {
        let mut sequencer = Sequencer::default();
        for item in list.items()? {
            match sequencer.handover(&Controls::rest()).filter(|_| starts_anywhere(&item)) {
                Some((last, heading, offset)) => sequencer.enter(self.motion(&item, &[], Some(last))?, heading, offset),
                None => sequencer.push(self.motion(&item, &[], None)?, transition),
            }
        }
        Ok(sequencer)
    }

    fn blend(&mut self, list: &Spot) -> Result<Score> {
        let items = list.items()?;
        spend(&mut self.at_once, items.len(), MAX_AT_ONCE, "layers and blended motions")?;
        let parts = items.iter().map(|item| {
            let weight = item.read("weight", |weight| weight.number(0.001, 1000.0))?.unwrap_or(1.0);
            Ok((self.motion(item, &["weight"], None)?, weight))
        });
        let parts: Vec<(Score, f32)> = parts.collect::<Result<_>>()?;
        let total: f32 = parts.iter().map(|(_, weight)| weight).sum();
        let mean = |of: fn(&Score) -> f32| parts.iter().map(|(score, weight)| of(score) * weight / total).sum();
        let (duration, travel) = (mean(|score| score.duration), mean(|score| score.travel));
        let (loops, seat) =
            (parts.iter().all(|(score, _)| score.loops), parts.iter().find_map(|(score, _)| score.seat));
        Ok(Score { loops, travel, seat, ..Score::once(Form::Blend(parts), duration) })
    }

    fn layer(&mut self, spot: &Spot, base: &Score) -> Result<Layer> {
        let mut score = self.motion(spot, &LAYER_KEYS, None)?;
        let (delay, until) = (spot.read("delay", Spot::seconds)?, spot.read("until", Spot::seconds)?);
        let start = delay.unwrap_or(0.0);
        let is_constant = score.loops && delay.is_none() && until.is_none();
        if is_constant && base.loops {
            // Whole rounds, so that there is no seam.
            score = score.paced((base.duration / score.duration).round().max(1.0) * score.duration / base.duration);
        }
        let end = until.unwrap_or(if score.loops { base.duration } else { start + score.duration });
        if end > base.duration + 0.001 || end <= start {
            let cause = format!("runs from {start:.2} s to {end:.2} s, over a motion of {:.2} s", base.duration);
            return Err(spot.fault(cause).hint("lengthen the motion with `repeat`, or end the layer with `until`"));
        }
        let fade = spot.read("fade", Spot::seconds)?.unwrap_or(if is_constant { 0.0 } else { FADE_SECONDS });
        let regions = spot.read("only", |only| {
            only.one_or_more()?.iter().try_fold(0, |all, name| Ok::<_, Error>(all | name.choice(&Regions::NAMED)?))
        })?;
        Ok(Layer {
            regions: regions.map_or_else(|| score.moved(), Regions),
            weight: spot.read("weight", |weight| weight.number(0.0, 1.0))?.unwrap_or(1.0),
            is_additive: spot.read("additive", Spot::flag)?.unwrap_or(false),
            fade,
            end: if is_constant { f32::INFINITY } else { end },
            start,
            score,
        })
    }
}
