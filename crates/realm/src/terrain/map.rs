//! The land with its edits, and a cache of its chunks.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::{CHUNK, Chunk, Ground, Land, Thing, Tile};
use crate::actor::Item;
use crate::{Clock, Point};

/// About 20 KB each. Past this many, those that were not used lately are dropped.
const CHUNKS_KEPT: usize = 2000;

/// A tile that is no longer as the seed made it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Edit {
    pub ground: Ground,
    pub thing: Thing,
    /// The name of the only one who may undo it.
    pub maker: Option<String>,
    pub label: Option<String>,
    pub bundle: Option<(Item, u32)>,
    /// When the land grows back.
    pub until: Option<Clock>,
}

pub struct Map {
    pub land: Arc<Land>,
    /// Each with whether it has been used since the last sweep.
    chunks: HashMap<Point, (Chunk, bool)>,
    /// By chunk, and then by tile.
    edits: HashMap<Point, HashMap<Point, Edit>>,
    /// A hash of the edits that show in each chunk, so that any copy of the world gives the same.
    versions: HashMap<Point, u32>,
    pub(crate) unsaved: HashSet<Point>,
}

impl Edit {
    fn apply(&self, tile: &mut Tile) {
        (tile.ground, tile.thing) = (self.ground, self.thing);
        if !self.ground.is_water() && self.ground != Ground::Bridge {
            tile.height = tile.height.max(1);
        }
    }
}

impl Map {
    pub fn new(seed: u64, edits: impl IntoIterator<Item = (Point, Edit)>) -> Self {
        let (chunks, versions, unsaved) = Default::default();
        let mut map = Self { land: Arc::new(Land::new(seed)), chunks, edits: HashMap::default(), versions, unsaved };
        for (at, edit) in edits {
            map.set(at, Some(edit));
        }
        map.unsaved.clear();
        map
    }

    pub fn chunk(&mut self, place: Point) -> &Chunk {
        let (chunk, is_used) = self.chunks.entry(place).or_insert_with(|| {
            let mut chunk = Chunk::new(&self.land, place);
            for (at, edit) in place.around(1).filter_map(|near| self.edits.get(&near)).flatten() {
                chunk.change(*at, |tile| edit.apply(tile));
            }
            (chunk, true)
        });
        *is_used = true;
        chunk
    }

    pub(crate) fn loaded(&self, place: Point) -> Option<&Chunk> {
        self.chunks.get(&place).map(|(chunk, _)| chunk)
    }

    pub fn tile(&mut self, at: Point) -> Tile {
        self.chunk(at.over(CHUNK)).tile(at)
    }

    pub fn edit(&self, at: Point) -> Option<&Edit> {
        self.edits.get(&at.over(CHUNK))?.get(&at)
    }

    pub fn version(&self, place: Point) -> u32 {
        self.versions.get(&place).copied().unwrap_or(0)
    }

    /// Tells viewers that its chunk looks different.
    pub(crate) fn touch(&mut self, at: Point) {
        *self.versions.entry(at.over(CHUNK)).or_default() ^= at.hash(0);
    }

    /// With no edit, the tile is again as the seed made it.
    pub fn set(&mut self, at: Point, edit: Option<Edit>) {
        let mark = |edit: Option<&Edit>| edit.map_or(0, |it| at.hash(1 + (it.ground as u64) * 256 + it.thing as u64));
        let difference = mark(self.edit(at)) ^ mark(edit.as_ref());
        let holders: HashSet<Point> = at.around(1).map(|near| near.over(CHUNK)).collect();
        for place in holders {
            *self.versions.entry(place).or_default() ^= difference;
            match (&edit, self.chunks.get_mut(&place)) {
                (Some(edit), Some((chunk, _))) => chunk.change(at, |tile| edit.apply(tile)),
                _ => _ = self.chunks.remove(&place),
            }
        }
        let edits = self.edits.entry(at.over(CHUNK)).or_default();
        match edit {
            Some(edit) => _ = edits.insert(at, edit),
            None => _ = edits.remove(&at),
        }
        self.unsaved.insert(at);
    }

    /// The middle of the large thing that a tile is part of, or else that tile.
    pub(crate) fn anchor(&mut self, at: Point) -> Point {
        let is_wall = self.tile(at).thing == Thing::Wall;
        at.around(1).find(|near| is_wall && self.tile(*near).thing.is_large()).unwrap_or(at)
    }

    /// Grows back what is due, and drops chunks that nobody needs.
    pub(crate) fn sweep(&mut self, now: Clock) {
        let is_due = |edit: &Edit| edit.until.is_some_and(|until| until <= now);
        let due: Vec<Point> =
            self.edits.values().flatten().filter(|(_, edit)| is_due(edit)).map(|(at, _)| *at).collect();
        due.into_iter().for_each(|at| self.set(at, None));
        if self.chunks.len() > CHUNKS_KEPT {
            self.chunks.retain(|_, (_, is_used)| std::mem::take(is_used));
        }
    }
}
