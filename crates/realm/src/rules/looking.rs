//! The world in words, for an agent.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::actor::{Actor, Item, Quest};
use crate::terrain::Thing;
use crate::{Facing, Point, Who, World};

const SIGHT: i32 = 16;
const MAP_RADIUS: i32 = 7;
const MAX_PEOPLE: usize = 20;
const MAX_THINGS: usize = 40;
const EACH_KIND: usize = 2;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct View {
    name: String,
    #[serde(flatten)]
    position: Point,
    facing: Facing,
    place: String,
    time: String,
    inventory: BTreeMap<Item, u32>,
    people: Vec<Person>,
    things: Vec<Sight>,
    places: Vec<Sight>,
    map: Vec<String>,
    legend: String,
}

#[derive(Serialize)]
pub struct Person {
    pub name: String,
    /// `player`, or a character's trade.
    pub role: String,
    #[serde(flatten)]
    pub position: Point,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub doing: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub quest: Option<Quest>,
}

#[derive(Serialize)]
struct Sight {
    what: String,
    #[serde(flatten)]
    position: Point,
}

impl Person {
    pub fn of(actor: &Actor) -> Self {
        let mind = actor.consciousness.as_ref();
        Self {
            name: actor.name.clone(),
            role: mind.map_or("player".into(), |mind| mind.trade.name()),
            position: actor.position,
            doing: mind.map(|_| actor.live.task.name()),
            quest: mind.and_then(|mind| mind.quest.clone()),
        }
    }
}

impl World {
    /// A site's name, or else the kind of land.
    pub fn place_name(&mut self, at: Point) -> String {
        let land = &self.map.land;
        land.site_at(at).map_or_else(|| crate::words::capital(land.wild(at).ground.name()), |site| site.name)
    }

    /// What is on a tile, with whose it is and what is written on it.
    pub(crate) fn describe(&mut self, at: Point) -> String {
        let (name, edit) = (self.map.tile(at).name(), self.map.edit(at).cloned().unwrap_or_default());
        let goods = edit.bundle.map(|(item, count)| format!(" of {}", item.counted(count)));
        let (maker, label) = (edit.maker.map(|it| format!(" by {it}")), edit.label.map(|it| format!(": \"{it}\"")));
        [Some(name.into()), goods, maker, label].into_iter().flatten().collect()
    }

    /// What it has heard since this was last asked.
    pub fn take_heard(&mut self, who: Who) -> Vec<String> {
        let live = &mut self.actors[who].live;
        let new = (live.lines - std::mem::replace(&mut live.lines_told, live.lines)) as usize;
        let lines = live.heard.iter().skip(live.heard.len().saturating_sub(new));
        lines
            .map(|it| it.speaker.as_ref().map_or(it.text.to_string(), |(name, _)| format!("{name}: {}", it.text)))
            .collect()
    }

    pub fn look(&mut self, who: Who) -> View {
        let at = self.actors[who].position;
        let mut people: Vec<Person> =
            self.near(at, SIGHT).filter(|(other, _)| *other != who).map(|(_, actor)| Person::of(actor)).collect();
        people.sort_by_key(|person| person.position.steps_to(at));
        people.truncate(MAX_PEOPLE);

        let mut tiles: Vec<Point> = at.around(SIGHT).collect();
        tiles.sort_by_key(|tile| tile.steps_to(at));
        let (mut things, mut counts) = (Vec::new(), BTreeMap::<String, usize>::new());
        for position in tiles {
            let tile = self.map.tile(position);
            if things.len() < MAX_THINGS
                && (tile.ground.is_water() || ![Thing::Nothing, Thing::Wall].contains(&tile.thing))
            {
                let what = self.describe(position);
                let count = counts.entry(what.clone()).or_default();
                *count += 1;
                things.extend((*count <= EACH_KIND).then_some(Sight { what, position }));
            }
        }

        let (mut map, mut legend) = (vec![String::new(); 2 * MAP_RADIUS as usize + 1], BTreeMap::new());
        for position in at.around(MAP_RADIUS) {
            let tile = self.map.tile(position);
            let (letter, meaning) = match people.iter().any(|person| person.position == position) {
                _ if position == at => ('@', "you"),
                true => ('&', "someone"),
                false => (char::from(tile.letters()[0]), tile.name()),
            };
            legend.insert(format!("{letter} {meaning}"), ());
            map[(position.y - at.y + MAP_RADIUS) as usize].push(letter);
        }
        let legend = format!("North is up; x grows east, y south. {}", Vec::from_iter(legend.into_keys()).join(", "));

        let places = self.map.land.sites_near(at, 100).into_iter().take(6);
        let places = places.map(|site| Sight { what: site.name, position: site.at }).collect();
        let (place, time) = (self.place_name(at), self.clock.to_string());
        let Actor { name, facing, inventory, .. } = &self.actors[who];
        let (name, facing, inventory) = (name.clone(), *facing, inventory.clone());
        View { name, position: at, facing, place, time, inventory, people, things, places, map, legend }
    }
}
