//! Steps, and what is found by taking them.

use crate::actions::{Spot, Walk};
use crate::actor::Item;
use crate::terrain::{CHUNK, Site, SiteKind};
use crate::world::START;
use crate::{Clock, Facing, Point, Refusal, Who, World, words};

pub(crate) const TICKS_A_STEP: u64 = 3;
/// Characters stroll, and all step on the same tick, so that one frame shows them all.
pub(crate) const TICKS_A_STROLL: u64 = 6;
const MAX_STEPS: usize = 60;
const SEARCH_BUDGET: usize = 4000;
const SIGHT: i32 = 24;

impl World {
    /// One step, now or as soon as one is due.
    pub(crate) fn press(&mut self, who: Who, way: Facing) {
        let live = &mut self.actors[who].live;
        (live.wish, live.path) = (Some(way), Vec::new());
        self.advance(who);
    }

    pub(crate) fn advance(&mut self, who: Who) {
        let (now, actor) = (self.clock, &mut self.actors[who]);
        if now < actor.live.next_step || (actor.is_character() && !now.0.is_multiple_of(TICKS_A_STROLL)) {
            return;
        }
        let from = actor.position;
        let Some(way) = actor.live.wish.take().or_else(|| actor.live.path.pop().map(|to| from.toward(to))) else {
            return;
        };
        let to = (from + way.step()).within_the_edge();
        actor.facing = way;
        // Whoever something has grown or been built over can walk out of it.
        if !self.map.tile(to).is_open() && (self.map.tile(from).is_open() || actor.is_character()) {
            return actor.live.path.clear();
        }
        (actor.position, actor.live.next_step) = (to, Clock(now.0 + TICKS_A_STEP));
        self.moved.insert(who);
        if !actor.is_character() {
            self.explore(who);
        }
    }

    /// A village fills as a player comes near it, and a place is found by entering it.
    pub(crate) fn explore(&mut self, who: Who) {
        let at = self.actors[who].position;
        let sites: Vec<Site> = at.over(CHUNK).around(1).flat_map(|place| self.map.chunk(place).sites.clone()).collect();
        for site in sites {
            match site.kind {
                SiteKind::Village => self.settle(&site),
                _ if self.drawings.contains_key(&site.at) || self.undrawn.len() > 100 => {}
                _ => _ = self.undrawn.insert(site.at, site.clone()),
            }
            if site.at.distance(at) <= site.radius() && !self.actors[who].found.contains(&site.at) {
                let actor = self.change(who);
                actor.found.insert(site.at);
                match site.kind {
                    SiteKind::Village => actor.notice(&format!("You have come to the village of {}.", site.name)),
                    SiteKind::Landmark { story, .. } => {
                        [(Item::Relics, 1), (Item::Coins, 3)].into_iter().for_each(|(it, count)| actor.gain(it, count));
                        actor.notice(&format!("You found {}, a relic and 3 coins! {story}", site.name));
                    }
                }
            }
        }
    }

    pub(crate) fn go_to_start(&mut self, who: Who) {
        let actor = self.change(who);
        (actor.position, actor.live.path) = (START, Vec::new());
    }

    pub(super) fn walk(&mut self, who: Who, Walk { to, x, y, direction, steps }: Walk) -> Result<String, Refusal> {
        let from = self.actors[who].position;
        let (goal, reach) = match (to, Spot { x, y }.point()?, direction) {
            (Some(name), None, None) if name.eq_ignore_ascii_case("the start") => {
                self.go_to_start(who);
                return Ok(format!("You are back at {START}."));
            }
            (Some(name), None, None) => self.find(who, &name)?,
            (None, Some(goal), None) => (goal, 0),
            (None, None, Some(way)) => (from + way.step().times(steps.unwrap_or(1).into()), 0),
            _ => return Err("Give one of `to`, `x` with `y`, and `direction`.".into()),
        };
        let tile = self.map.tile(goal);
        let reach = reach.max(i32::from(!tile.is_open()) + i32::from(tile.thing.is_large()));
        let mut path = self.map.path(from, goal, reach, SEARCH_BUDGET);
        path.drain(..path.len().saturating_sub(MAX_STEPS));
        let (end, count) = (path.first().copied().unwrap_or(from), path.len());
        self.hold_attention(who, count as u64 / 2 + 20);
        let actor = &mut self.actors[who];
        (actor.live.path, actor.facing) = (path, if goal == from { actor.facing } else { from.toward(goal) });
        match end.distance(goal) {
            left if left <= reach => Ok(format!("You walk {count} steps, to {end}.")),
            _ if count == 0 => {
                Err(format!("You find no way from {from} toward {goal}. Walking to `the start` always works."))
            }
            left => Ok(format!("You walk {count} steps, to {end}. {goal} is {left} tiles further.")),
        }
    }

    /// Where a person, a place or the nearest thing of a kind is, and how near to it to stop.
    fn find(&mut self, who: Who, name: &str) -> Result<(Point, i32), Refusal> {
        let (from, wanted) = (self.actors[who].position, name.trim().to_lowercase());
        if self.called(name).is_ok() {
            return self.beside(who, name, i32::MAX).map(|other| (self.actors[other].position, 1));
        }
        let is_it = |map: &mut crate::terrain::Map, at: Point| {
            let tile = map.tile(at);
            let product = tile.thing.harvest().map(|(item, _)| item.name());
            tile.name() == wanted
                || product.is_some_and(|product| product == wanted || (product == "wood" && wanted == "tree"))
                || (tile.ground.is_water() && ["water", "fish"].contains(&&*wanted))
        };
        let thing = from.around(SIGHT).filter(|at| is_it(&mut self.map, *at)).min_by_key(|at| at.steps_to(from));
        let site = || self.map.land.sites_near(from, 160).into_iter().find(|site| site.name.to_lowercase() == wanted);
        let found = thing.map(|at| (at, 1)).or_else(|| site().map(|site| (site.at, 2)));
        found.ok_or_else(|| format!("No person, place or thing near here is called {}.", words::clean(name, 30)))
    }
}
