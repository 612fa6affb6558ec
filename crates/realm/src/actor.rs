//! Players and characters. This is also their stored form.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::life::Task;
use crate::palette::Paint;
use crate::{Clock, Facing, Point, Refusal, Who};

const MAX_MEMORIES: usize = 200;
const MAX_RELATIONSHIPS: usize = 200;
const LINES_KEPT: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Item {
    Coins,
    Wood,
    Stone,
    Berries,
    Mushrooms,
    Fish,
    Grain,
    Flowers,
    Shells,
    Relics,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Actor {
    /// A key's fingerprint, `user:` and a user's id, or `auton:` and a name.
    pub id: String,
    pub name: String,
    pub position: Point,
    pub facing: Facing,
    /// Picks its hair, skin and clothes.
    pub look: u32,
    pub inventory: BTreeMap<Item, u32>,
    /// The sites that it has been to.
    pub found: BTreeSet<Point>,
    /// The characters whose quests it has heard.
    pub errands: BTreeSet<String>,
    pub is_banned: bool,
    /// A character always is. A player is while connected, and for a while after calling a tool.
    pub is_present: bool,
    /// Only a character has one.
    pub consciousness: Option<Box<Mind>>,
    #[serde(skip)]
    pub live: Live,
}

/// What a restart forgets.
#[derive(Clone, Debug, Default)]
pub struct Live {
    pub(crate) connections: u32,
    pub(crate) stays_until: Clock,
    /// The steps that are left, the last one first.
    pub(crate) path: Vec<Point>,
    pub(crate) next_step: Clock,
    /// A key that was pressed before the next step was due.
    pub(crate) wish: Option<Facing>,
    /// When it will have been quiet for as long as its acts have cost.
    pub(crate) rested_at: Clock,
    pub(crate) speech: Option<(Arc<str>, Clock)>,
    pub(crate) heard: VecDeque<Line>,
    /// All the lines that it has ever heard, and how many of those a tool has told it.
    pub(crate) lines: u64,
    pub(crate) lines_told: u64,
    pub(crate) task: Task,
    pub(crate) busy_until: Clock,
    pub(crate) quiet_until: Clock,
    /// A model is at work for it, and its routine waits.
    pub is_thinking: bool,
    /// Whom that model is answering.
    pub answers: Option<Who>,
}

#[derive(Clone, Debug)]
pub(crate) struct Line {
    /// With none, the world itself tells it.
    pub speaker: Option<(Arc<str>, Paint)>,
    pub text: Arc<str>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Mind {
    pub trade: Trade,
    pub persona: String,
    pub home: Point,
    /// Where it meets the others.
    pub hearth: Point,
    /// The player who made it.
    pub maker: Option<String>,
    pub current_goal: String,
    pub last_thought: String,
    /// When a model last thought for it on its schedule, in seconds since 1970.
    pub thought_at: i64,
    pub memories: VecDeque<Memory>,
    /// By name, from -100 to 100.
    pub relationships: BTreeMap<String, i32>,
    pub quest: Option<Quest>,
    pub needs: Needs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trade {
    #[default]
    Farmer,
    Woodcutter,
    Fisher,
    Herbalist,
    Mason,
}

/// Each rises to 100 until it is met.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Needs {
    pub hunger: u8,
    pub fatigue: u8,
    pub loneliness: u8,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Memory {
    pub day: u64,
    /// The name of whoever it is about.
    pub about: Option<Arc<str>>,
    pub text: Arc<str>,
    /// The text is what that one said.
    pub is_quote: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Quest {
    /// What is wanted.
    pub item: Item,
    #[schemars(range(min = 1, max = 20))]
    pub count: u32,
    /// In coins, from your own.
    pub reward: u32,
    /// What it is for, to follow "I want to", such as "mend my roof".
    pub purpose: String,
}

impl Item {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn counted(self, count: u32) -> String {
        let name = self.name();
        match (count, self) {
            (1, Self::Berries) => "1 berry".into(),
            (1, _) => format!("1 {}", name.trim_end_matches('s')),
            _ => format!("{count} {name}"),
        }
    }
}

impl Trade {
    pub(crate) const ALL: [Self; 5] = [Self::Farmer, Self::Woodcutter, Self::Fisher, Self::Herbalist, Self::Mason];

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(crate) fn product(self) -> Item {
        [Item::Grain, Item::Wood, Item::Fish, Item::Flowers, Item::Stone][self as usize]
    }
}

impl Memory {
    pub fn told(&self) -> String {
        match self.about.as_ref().filter(|_| self.is_quote) {
            Some(speaker) => format!("Day {}: {speaker} said to me: {}", self.day, self.text),
            None => format!("Day {}: {}", self.day, self.text),
        }
    }
}

impl Mind {
    /// When it is full, the oldest memory of whoever fills most of it goes, so that no one talker wipes out the rest.
    pub(crate) fn remember(&mut self, memory: Memory) {
        self.memories.retain(|known| known.text != memory.text || known.about != memory.about);
        self.memories.push_back(memory);
        if self.memories.len() > MAX_MEMORIES {
            let mut counts = BTreeMap::<_, usize>::new();
            self.memories.iter().for_each(|memory| *counts.entry(&memory.about).or_default() += 1);
            let most = counts.values().max().copied().unwrap_or(0);
            let oldest = self.memories.iter().position(|memory| counts[&memory.about] == most);
            self.memories.remove(oldest.unwrap_or(0));
        }
    }

    pub(crate) fn warm_to(&mut self, name: &str, by: i32) {
        if self.relationships.len() >= MAX_RELATIONSHIPS && !self.relationships.contains_key(name) {
            let faintest = self.relationships.iter().min_by_key(|(_, it)| it.abs()).map(|(name, _)| name.clone());
            self.relationships.remove(&faintest.unwrap_or_default());
        }
        let feeling = self.relationships.entry(name.into()).or_default();
        *feeling = (*feeling + by).clamp(-100, 100);
    }
}

impl Actor {
    pub fn is_character(&self) -> bool {
        self.consciousness.is_some()
    }

    /// Its hair, skin and clothes.
    pub fn paints(&self) -> [Paint; 3] {
        let pick = |paints: &[u8], shift: u32| paints[(self.look >> shift) as usize % paints.len()];
        [pick(b"knnryl", 0), pick(b"ffF", 8), pick(b"RbvoPwB", 16)]
    }

    /// Its name in talk, on a dark ground.
    pub(crate) fn voice(&self) -> Paint {
        if self.is_character() { b'y' } else { b'B' }
    }

    pub fn speech(&self, now: Clock) -> Option<&str> {
        self.live.speech.as_ref().filter(|(_, until)| now < *until).map(|(text, _)| &**text)
    }

    pub fn is_walking(&self) -> bool {
        !self.live.path.is_empty()
    }

    pub fn is_asleep(&self) -> bool {
        self.live.task == Task::Sleeping && !self.is_walking()
    }

    /// A villager sleeps in its house, behind the door that it stands at.
    pub fn is_indoors(&self) -> bool {
        let is_at_home = |mind: &Mind| mind.maker.is_none() && mind.home == self.position;
        self.is_asleep() && self.consciousness.as_deref().is_some_and(is_at_home)
    }

    pub fn has(&self, item: Item) -> u32 {
        self.inventory.get(&item).copied().unwrap_or(0)
    }

    pub(crate) fn gain(&mut self, item: Item, count: u32) {
        if count > 0 {
            self.inventory.insert(item, self.has(item).saturating_add(count));
        }
    }

    /// All of it, or none.
    pub(crate) fn spend(&mut self, cost: &[(Item, u32)]) -> Result<(), Refusal> {
        if let Some((item, count)) = cost.iter().find(|(item, count)| self.has(*item) < *count) {
            return Err(format!("That takes {}, and you have {}.", item.counted(*count), self.has(*item)));
        }
        cost.iter().for_each(|(item, count)| *self.inventory.entry(*item).or_default() -= count);
        self.inventory.retain(|_, count| *count > 0);
        Ok(())
    }

    pub(crate) fn hear(&mut self, line: Line) {
        self.live.lines += 1;
        self.live.heard.push_back(line);
        if self.live.heard.len() > LINES_KEPT {
            self.live.heard.pop_front();
        }
    }

    pub(crate) fn notice(&mut self, text: &str) {
        self.hear(Line { speaker: None, text: text.into() });
    }
}
