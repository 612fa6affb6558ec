//! The rules, which are the same for players, outside agents and characters.

mod building;
mod holding;
pub(crate) mod looking;
mod talking;
mod walking;

pub(crate) use building::WORKS;
pub(crate) use talking::EARSHOT;
pub(crate) use walking::{TICKS_A_STEP, TICKS_A_STROLL};

use crate::actions::{Action, Spot};
use crate::{Clock, Point, Refusal, TICKS_A_SECOND, Who, World};

pub(crate) const REACH: i32 = 3;
/// So many seconds' worth of acts can be done at once.
const BURST_SECONDS: u64 = 10;

impl World {
    /// Returns what happened, in a sentence. A walk has only begun.
    pub fn act(&mut self, who: Who, action: Action) -> Result<String, Refusal> {
        let effort = if matches!(action, Action::Say(_)) { TICKS_A_SECOND } else { 2 };
        let (now, live) = (self.clock, &mut self.actors[who].live);
        if live.rested_at > now.after(BURST_SECONDS) {
            return Err("Not so fast. Try again in a second.".into());
        }
        live.rested_at = Clock(live.rested_at.0.max(now.0) + effort);
        match action {
            Action::Walk(walk) => self.walk(who, walk),
            Action::Say(say) => self.say(who, say),
            Action::Take(spot) => self.take(who, spot),
            Action::Give(give) => self.give(who, give),
            Action::Build(build) => self.build(who, build),
            Action::Demolish(spot) => self.demolish(who, spot),
            Action::Greet(named) => self.greet(who, &named.name),
            Action::CreateCharacter(new) => self.create_character(who, new),
            Action::Reflect(reflection) => self.reflect(who, reflection),
            Action::OfferQuest(quest) => self.offer_quest(who, quest),
        }
    }

    /// The tile that was asked for, or else those within `range`, starting from the one in front.
    fn spots(&self, who: Who, spot: Spot, range: i32) -> Result<Vec<Point>, Refusal> {
        let (at, facing) = (self.actors[who].position, self.actors[who].facing);
        match spot.point()? {
            Some(spot) if spot.distance(at) <= REACH => Ok(vec![spot]),
            Some(spot) => Err(format!("{spot} is out of reach. Walk to within {REACH} tiles of it; you are at {at}.")),
            None => {
                let mut spots: Vec<Point> = at.around(range).collect();
                spots.sort_by_key(|spot| (spot.steps_to(at + facing.step()), spot.steps_to(at)));
                Ok(spots)
            }
        }
    }

    /// Someone else, who is present within `range`.
    fn beside(&self, who: Who, name: &str, range: i32) -> Result<Who, Refusal> {
        let found = self.called(name)?;
        let (other, at) = (&self.actors[found], self.actors[who].position);
        match other.position.distance(at) {
            _ if found == who => Err("That is you.".into()),
            _ if !other.is_present => Err(format!("{} is away.", other.name)),
            apart if apart > range => Err(format!("{} is {apart} tiles away. Walk to within {range}.", other.name)),
            _ => Ok(found),
        }
    }
}

impl Spot {
    pub(crate) fn at(Point { x, y }: Point) -> Self {
        Self { x: Some(x), y: Some(y) }
    }

    fn point(self) -> Result<Option<Point>, Refusal> {
        match (self.x, self.y) {
            (Some(x), Some(y)) => Ok(Some(Point::new(x, y).within_the_edge())),
            (None, None) => Ok(None),
            _ => Err("Give both x and y, or neither.".into()),
        }
    }
}
