//! Buildings, roads and changes to the ground.

use super::REACH;
use crate::actions::{Build, Spot, Work};
use crate::actor::Item::{self, Flowers, Stone, Wood};
use crate::terrain::{Edit, Ground, Thing};
use crate::{Point, Refusal, Who, World, words};

/// Around a village's fire or a landmark, nothing but a road is built.
const COMMON: i32 = 3;

type Cost = &'static [(Item, u32)];

/// In the order of [`Work`].
pub(crate) const WORKS: [(Work, Thing, Cost); 12] = [
    (Work::House, Thing::House, &[(Wood, 8), (Stone, 4)]),
    (Work::Tower, Thing::Tower, &[(Wood, 4), (Stone, 12)]),
    (Work::Well, Thing::Well, &[(Stone, 4)]),
    (Work::Lamp, Thing::Lamp, &[(Wood, 1), (Stone, 1)]),
    (Work::Campfire, Thing::Campfire, &[(Wood, 2)]),
    (Work::Fence, Thing::Fence, &[(Wood, 1)]),
    (Work::Sign, Thing::Sign, &[(Wood, 1)]),
    (Work::Tree, Thing::Cherry, &[(Wood, 2)]),
    (Work::Flowers, Thing::Flowers, &[(Flowers, 1)]),
    (Work::Pond, Thing::Nothing, &[]),
    (Work::Lawn, Thing::Nothing, &[]),
    (Work::Road, Thing::Nothing, &[]),
];

impl Work {
    pub(crate) fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl World {
    pub(crate) fn build(&mut self, who: Who, Build { what, x, y, label }: Build) -> Result<String, Refusal> {
        let (_, thing, mut cost) = WORKS[what as usize];
        let (radius, actor) = (i32::from(thing.is_large()), &self.actors[who]);
        let (name, ahead) = (actor.name.clone(), actor.position + actor.facing.step().times(1 + radius));
        let mut spots = self.spots(who, Spot { x, y }, REACH)?;
        spots.sort_by_key(|spot| spot.steps_to(ahead));
        if what == Work::Road && x.is_none() {
            spots = vec![if self.map.tile(ahead).ground == Ground::Sea { ahead } else { actor.position }];
        }
        let mut check = |spot: Point| spot.around(radius).try_for_each(|at| self.check_room(who, what, at));
        let spot = match spots.iter().find(|spot| check(**spot).is_ok()) {
            Some(spot) => *spot,
            None => return check(spots[0]).map(|()| String::new()),
        };
        let before = self.map.tile(spot).ground;
        let ground = match what {
            Work::Road if before.is_water() => Some(Ground::Bridge),
            Work::Road => Some(Ground::Road),
            Work::Pond => Some(Ground::Shallows),
            Work::Lawn => Some(Ground::Meadow),
            _ => None,
        };
        if before.is_water() {
            cost = if what == Work::Road { &[(Wood, 1)] } else { &[(Stone, 1)] };
        }
        self.change(who).spend(cost)?;
        let label = label.map(|label| words::clean(&label, 80)).filter(|label| !label.is_empty());
        for at in spot.around(radius) {
            let (ground, maker) = (ground.unwrap_or(self.map.tile(at).ground), Some(name.clone()));
            let (thing, label) = if at == spot { (thing, label.clone()) } else { (Thing::Wall, None) };
            self.map.set(at, Some(Edit { ground, thing, maker, label, ..Edit::default() }));
        }
        Ok(format!("You made the {} at {spot}.", self.map.tile(spot).name()))
    }

    fn check_room(&mut self, who: Who, what: Work, at: Point) -> Result<(), Refusal> {
        let (tile, edit) = (self.map.tile(at), self.map.edit(at));
        let others = edit.and_then(|edit| edit.maker.as_ref()).filter(|maker| **maker != self.actors[who].name);
        let is_solid = !crate::terrain::Tile { thing: WORKS[what as usize].1, ..Default::default() }.is_open();
        let is_cleared = !tile.is_open() || matches!(tile.thing, Thing::Sign | Thing::Bundle | Thing::Grain);
        let fault = match what {
            _ if let Some(maker) = others => format!("{maker} has built at {at}."),
            _ if is_cleared && tile.thing != Thing::Nothing => format!("The {} at {at} is in the way.", tile.name()),
            _ if tile.ground.is_paved() => format!("There is a {} at {at}.", tile.ground.name()),
            Work::Road => return Ok(()),
            _ if tile.ground.is_water() && what != Work::Lawn => format!("There is water at {at}."),
            _ if is_solid && self.near(at, 0).next().is_some() => format!("Someone is standing at {at}."),
            _ if self.map.land.site_at(at).is_some_and(|site| site.at.distance(at) <= COMMON) => {
                "This is common ground. Build a few steps further out.".into()
            }
            _ => return Ok(()),
        };
        Err(fault)
    }

    /// What it cost comes back.
    pub(super) fn demolish(&mut self, who: Who, spot: Spot) -> Result<String, Refusal> {
        let mut spots = self.spots(who, spot, 1)?.into_iter();
        // Nobody else would clear what a banned player made, or what a character was talked into.
        let may_clear = |maker: &String| {
            *maker == self.actors[who].name
                || self.actors.iter().any(|it| it.name == *maker && (it.is_banned || it.is_character()))
        };
        let own = spots.find(|at| self.map.edit(*at).and_then(|edit| edit.maker.as_ref()).is_some_and(may_clear));
        let at = self.map.anchor(own.ok_or("Nothing there was made by you.")?);
        let tile = self.map.tile(at);
        at.around(tile.thing.is_large().into()).for_each(|at| self.map.set(at, None));
        let built = WORKS.iter().filter(|(_, thing, _)| *thing == tile.thing);
        built.flat_map(|(.., cost)| *cost).for_each(|(item, count)| self.change(who).gain(*item, *count));
        Ok(format!("You took away the {} at {at}.", tile.name()))
    }
}
