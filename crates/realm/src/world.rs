//! Everyone in the world, its tick, and what must be saved.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use foldhash::HashMap;

use crate::actor::{Actor, Item};
use crate::art::Sprite;
use crate::terrain::{Edit, Map, Site};
use crate::{Clock, Point, Refusal, TICKS_A_SECOND, words};

pub(crate) const START: Point = Point::new(0, 2);
const MAX_ACTORS: usize = 50_000;
const TICKS_BETWEEN_SWEEPS: u64 = 10 * TICKS_A_SECOND;
/// How long a player who acts through tools stays in sight.
const STAY_SECONDS: u64 = 300;
/// Of those who have only moved, so many characters are saved at a time, in turn.
const CHARACTERS_A_SAVE: usize = 40;

/// A place in [`World::actors`], which only grows.
pub type Who = usize;

/// Something said to a character, which waits for its answer.
#[derive(Clone, Debug)]
pub struct Address {
    pub character: Who,
    pub speaker: Who,
    pub text: String,
}

/// The whole of a world, or what has changed in it.
#[derive(Default)]
pub struct Saved {
    pub clock: Clock,
    pub actors: Vec<Actor>,
    pub edits: Vec<(Point, Option<Edit>)>,
    pub drawings: Vec<(Point, Sprite)>,
}

pub struct World {
    pub map: Map,
    pub clock: Clock,
    pub actors: Vec<Actor>,
    /// Whoever runs the world takes these, and has a model or [`Self::answer_by_rote`] answer each.
    pub addresses: VecDeque<Address>,
    /// Landmarks that players have come near, and that no model has drawn.
    pub undrawn: BTreeMap<Point, Site>,
    pub(crate) drawings: HashMap<Point, Sprite>,
    by_id: HashMap<String, Who>,
    /// In lower case.
    by_name: HashMap<String, Who>,
    /// Where characters have made their homes.
    pub(crate) hearths: BTreeSet<Point>,
    pub(crate) characters: usize,
    pub(crate) chance: fastrand::Rng,
    changed: BTreeSet<Who>,
    pub(crate) moved: BTreeSet<Who>,
    unsaved_drawings: Vec<Point>,
    /// The last character that was saved, and the last that decided, in turn.
    saved_up_to: Who,
    pub(crate) decided_up_to: Who,
}

impl World {
    pub fn new(seed: u64, saved: Saved) -> Self {
        let mut world = Self {
            map: Map::new(seed, saved.edits.into_iter().filter_map(|(at, edit)| Some((at, edit?)))),
            clock: saved.clock,
            actors: Vec::new(),
            addresses: VecDeque::new(),
            undrawn: BTreeMap::new(),
            drawings: saved.drawings.into_iter().collect(),
            by_id: HashMap::default(),
            by_name: HashMap::default(),
            hearths: BTreeSet::new(),
            characters: 0,
            chance: fastrand::Rng::with_seed(seed ^ saved.clock.0),
            changed: BTreeSet::new(),
            moved: BTreeSet::new(),
            unsaved_drawings: Vec::new(),
            saved_up_to: 0,
            decided_up_to: 0,
        };
        saved.actors.into_iter().for_each(|actor| _ = world.add(actor));
        world.drawings.keys().for_each(|at| world.map.touch(*at));
        world.changed.clear();
        world
    }

    pub(crate) fn add(&mut self, actor: Actor) -> Who {
        let who = self.actors.len();
        self.by_id.insert(actor.id.clone(), who);
        self.by_name.insert(actor.name.to_lowercase(), who);
        self.hearths.extend(actor.consciousness.as_ref().filter(|mind| mind.maker.is_none()).map(|mind| mind.hearth));
        self.characters += usize::from(actor.is_character());
        self.actors.push(actor);
        self.changed.insert(who);
        who
    }

    pub fn with_id(&self, id: &str) -> Option<Who> {
        self.by_id.get(id).copied()
    }

    pub fn called(&self, name: &str) -> Result<Who, Refusal> {
        let found = self.by_name.get(&name.trim().to_lowercase());
        found.copied().ok_or_else(|| format!("Nobody is called {}.", words::clean(name, 30)))
    }

    pub(crate) fn free_name(&self, typed: &str) -> Result<String, Refusal> {
        let name = words::name(typed)?;
        if self.called(&name).is_ok() { Err(format!("The name {name} is taken.")) } else { Ok(name) }
    }

    /// For a change that must be saved at once.
    pub fn change(&mut self, who: Who) -> &mut Actor {
        self.changed.insert(who);
        &mut self.actors[who]
    }

    /// Those who are present within `range`.
    pub fn near(&self, at: Point, range: i32) -> impl Iterator<Item = (Who, &Actor)> {
        self.actors.iter().enumerate().filter(move |(_, it)| it.is_present && it.position.distance(at) <= range)
    }

    pub fn players(&self) -> impl Iterator<Item = &Actor> {
        self.actors.iter().filter(|actor| actor.is_present && !actor.is_character())
    }

    pub fn register(&mut self, id: &str, name: &str) -> Result<Who, Refusal> {
        if let Some(who) = self.with_id(id) {
            return Ok(who);
        }
        if self.actors.len() >= MAX_ACTORS {
            return Err(format!("This world is full, at {MAX_ACTORS} names."));
        }
        let inventory = [(Item::Coins, 10), (Item::Wood, 10), (Item::Stone, 5)].into();
        let (name, look) = (self.free_name(name)?, self.chance.u32(..));
        let position = START + Point::new([0, 2, -2, 1, -1][self.actors.len() % 5], 0);
        Ok(self.add(Actor { id: id.into(), name, position, look, inventory, ..Actor::default() }))
    }

    /// For a player who acts through tools. A newcomer gets the nearest name to `wanted` that is free.
    pub fn visit(&mut self, id: &str, wanted: &str) -> Result<Who, Refusal> {
        let stem: String =
            wanted.chars().map(|it| if it.is_ascii_alphanumeric() { it } else { '_' }).take(11).collect();
        let mut names = [stem.clone()].into_iter().chain((2..10_000).map(|number| format!("{stem:_<2}{number}")));
        let name = names.find(|name| self.with_id(id).is_some() || self.free_name(name).is_ok());
        let who = self.register(id, &name.unwrap_or_default())?;
        self.appear(who)?;
        self.actors[who].live.stays_until = self.clock.after(STAY_SECONDS);
        Ok(who)
    }

    /// For a world that was saved with players in it.
    pub fn clear_out_players(&mut self) {
        for who in 0..self.actors.len() {
            if self.actors[who].is_present && !self.actors[who].is_character() {
                self.change(who).is_present = false;
            }
        }
    }

    pub(crate) fn appear(&mut self, who: Who) -> Result<(), Refusal> {
        if self.actors[who].is_banned {
            return Err("You have been banned from this world.".into());
        }
        if !self.actors[who].is_present {
            let name = &self.actors[who].name;
            self.announce(&format!("{name} has arrived."));
            self.change(who).is_present = true;
            self.explore(who);
        }
        Ok(())
    }

    fn announce(&mut self, text: &str) {
        let players = self.actors.iter_mut().filter(|actor| actor.is_present && !actor.is_character());
        players.for_each(|player| player.notice(text));
    }

    pub fn set_drawing(&mut self, at: Point, drawing: Sprite) {
        self.drawings.insert(at, drawing);
        self.unsaved_drawings.push(at);
        self.map.touch(at);
    }

    /// A landmark's own, or else the one that is built in for its kind.
    pub fn sprite_of(&self, site: &Site) -> Option<&Sprite> {
        let crate::terrain::SiteKind::Landmark { sprite, .. } = site.kind else { return None };
        self.drawings.get(&site.at).or_else(|| Sprite::named(sprite))
    }

    pub fn tick(&mut self) {
        self.clock.0 += 1;
        for who in 0..self.actors.len() {
            let actor = &self.actors[who];
            let has_gone = actor.live.connections == 0 && actor.live.stays_until < self.clock;
            if actor.is_present && !actor.is_character() && (has_gone || actor.is_banned) {
                let actor = self.change(who);
                (actor.is_present, actor.live.path) = (false, Vec::new());
                let farewell = format!("{} has left.", actor.name);
                self.announce(&farewell);
            } else if actor.is_present {
                self.advance(who);
            }
        }
        self.decide();
        if self.clock.0.is_multiple_of(TICKS_BETWEEN_SWEEPS) {
            self.map.sweep(self.clock);
        }
    }

    pub fn has_changes(&self) -> bool {
        !self.changed.is_empty() || !self.map.unsaved.is_empty() || !self.unsaved_drawings.is_empty()
    }

    /// The next save will have every player who has moved, and some of the characters; or else all of them.
    pub fn keep_places(&mut self, of_all: bool) {
        let (mut room, after) = (if of_all { usize::MAX } else { CHARACTERS_A_SAVE }, self.saved_up_to + 1);
        for who in self.moved.range(after..).chain(self.moved.range(..after)).copied() {
            if !self.actors[who].is_character() {
                self.changed.insert(who);
            } else if room > 0 {
                (room, self.saved_up_to) = (room - 1, who);
                self.changed.insert(who);
            }
        }
        self.moved.retain(|who| !self.changed.contains(who));
    }

    pub fn take_changes(&mut self) -> Saved {
        let (actors, edits) = (std::mem::take(&mut self.changed), std::mem::take(&mut self.map.unsaved));
        Saved {
            clock: self.clock,
            actors: actors.into_iter().map(|who| self.actors[who].clone()).collect(),
            edits: edits.into_iter().map(|at| (at, self.map.edit(at).cloned())).collect(),
            drawings: self.unsaved_drawings.drain(..).map(|at| (at, self.drawings[&at].clone())).collect(),
        }
    }
}
