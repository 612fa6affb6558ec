//! Needs, the day's round, and the goals that become quests.

use crate::actions::{Build, Work};
use crate::actor::{Item, Mind, Quest};
use crate::palette::Light;
use crate::rules::{EARSHOT, TICKS_A_STROLL, WORKS};
use crate::{Clock, Point, Who, World};

/// So that no tick is long, however many characters there are.
const DECISIONS_A_TICK: usize = 16;
const SEARCH_BUDGET: usize = 500;
const ROAMING: i32 = 16;
const PRESSING: u8 = 70;
const FOOD: [Item; 4] = [Item::Berries, Item::Mushrooms, Item::Fish, Item::Grain];
/// What a character may want, for what, and what then appears by its door.
const GOALS: [(Item, u32, &str, Option<Work>); 9] = [
    (Item::Wood, 4, "put a lamp by my door", Some(Work::Lamp)),
    (Item::Stone, 4, "dig a well of my own", Some(Work::Well)),
    (Item::Flowers, 3, "plant a flower bed", Some(Work::Flowers)),
    (Item::Berries, 4, "bake a pie for the neighbours", None),
    (Item::Fish, 2, "cook a proper supper", None),
    (Item::Mushrooms, 2, "make my grandmother's soup", None),
    (Item::Grain, 3, "brew something for the festival", None),
    (Item::Relics, 1, "learn who lived here before us", None),
    (Item::Wood, 6, "plant a cherry tree", Some(Work::Tree)),
];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Task {
    #[default]
    Strolling,
    Working,
    Foraging,
    Meeting,
    Sleeping,
    Attending,
    /// What its neighbour has just said.
    Answering(Who),
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Strolling => "strolling",
            Self::Working => "working",
            Self::Foraging => "looking for food",
            Self::Meeting => "looking for company",
            Self::Sleeping => "sleeping",
            Self::Attending | Self::Answering(_) => "talking",
        }
    }
}

impl World {
    pub(super) fn mind(&mut self, who: Who) -> &mut Mind {
        self.actors[who].consciousness.as_mut().expect("only characters have routines")
    }

    /// Each character that has finished something starts the next thing.
    pub(crate) fn decide(&mut self) {
        let (count, mut room) = (self.actors.len(), DECISIONS_A_TICK);
        for who in (self.decided_up_to..count).chain(0..self.decided_up_to) {
            let actor = &self.actors[who];
            if actor.is_character() && actor.live.busy_until <= self.clock && !actor.live.is_thinking {
                self.moved.insert(who);
                if self.finish_task(who) {
                    self.start_task(who);
                }
                (room, self.decided_up_to) = (room - 1, who);
                if room == 0 {
                    break;
                }
            }
        }
    }

    /// Keeps a character from its routine for a while.
    pub(crate) fn hold_attention(&mut self, who: Who, seconds: u64) {
        let live = &mut self.actors[who].live;
        (live.task, live.busy_until, live.path) = (Task::Attending, self.clock.after(seconds), Vec::new());
    }

    pub(crate) fn attend(&mut self, character: Who, other: Who) {
        self.hold_attention(character, 15);
        self.actors[character].facing = self.actors[character].position.toward(self.actors[other].position);
        self.mind(character).needs.loneliness = 0;
    }

    /// Returns whether it is now free.
    fn finish_task(&mut self, who: Who) -> bool {
        let (task, product) = (self.actors[who].live.task, self.mind(who).trade.product());
        let needs = &mut self.mind(who).needs;
        for (need, rise) in [(&mut needs.hunger, 4), (&mut needs.fatigue, 1), (&mut needs.loneliness, 9)] {
            *need = (*need + rise).min(100);
        }
        let actor = &mut self.actors[who];
        match task {
            // What it does not need is sold.
            Task::Working if actor.has(product) < 5 => actor.gain(product, 1),
            Task::Working => actor.gain(Item::Coins, u32::from(actor.has(Item::Coins) < 30)),
            Task::Foraging => actor.gain(Item::Berries, 2),
            Task::Sleeping => self.mind(who).needs.fatigue = 0,
            Task::Meeting => return !self.start_chat(who),
            Task::Answering(other) => self.answer_neighbour(who, other),
            Task::Strolling | Task::Attending => self.hail(who),
        }
        if self.mind(who).needs.hunger >= PRESSING
            && FOOD.iter().any(|food| self.actors[who].spend(&[(*food, 1)]).is_ok())
        {
            self.mind(who).needs.hunger = 0;
        }
        if self.quest_of(who).is_none() && self.chance.u8(..10) == 0 {
            self.take_up_a_goal(who);
        }
        true
    }

    fn start_task(&mut self, who: Who) {
        let Mind { needs, home, hearth, trade, .. } = *self.mind(who);
        let (task, goal, reach, seconds) = match self.clock.part_of_day() {
            _ if self.clock.light() == Light::Night || needs.fatigue == 100 => (Task::Sleeping, home, 0, 30),
            _ if needs.hunger >= PRESSING => (Task::Foraging, self.spot_for(home, Some(Item::Berries)), 1, 4),
            part if needs.loneliness >= PRESSING || part == "evening" => {
                (Task::Meeting, hearth + Point::new(2, self.chance.i32(-1..=1)).turned(self.chance.i32(0..4)), 0, 8)
            }
            _ if self.chance.bool() => (Task::Working, self.spot_for(home, Some(trade.product())), 1, 10),
            _ => (Task::Strolling, self.spot_for(hearth, None), 0, 5),
        };
        let path = self.map.path(self.actors[who].position, goal, reach, SEARCH_BUDGET);
        let until =
            Clock(self.clock.0 + path.len() as u64 * TICKS_A_STROLL).after(seconds + self.chance.u64(..seconds));
        let live = &mut self.actors[who].live;
        (live.task, live.path, live.busy_until) = (task, path, until);
    }

    /// Where that can be had near `centre`, or else anywhere close.
    fn spot_for(&mut self, centre: Point, wanted: Option<Item>) -> Point {
        for _ in 0..wanted.map_or(0, |_| 150) {
            let at = centre + Point::new(self.chance.i32(-ROAMING..=ROAMING), self.chance.i32(-ROAMING..=ROAMING));
            let tile = self.map.tile(at);
            if tile.thing.harvest().map(|(item, _)| item).or(tile.ground.is_water().then_some(Item::Fish)) == wanted {
                return at;
            }
        }
        centre + Point::new(self.chance.i32(-9..=9), self.chance.i32(-6..=6))
    }

    /// Two who meet talk, if either has anything to say.
    fn start_chat(&mut self, who: Who) -> bool {
        let is_free = |task| matches!(task, Task::Meeting | Task::Strolling | Task::Working);
        let mut near = self.near(self.actors[who].position, EARSHOT / 2);
        let other = near.find(|(other, it)| *other != who && it.is_character() && is_free(it.live.task));
        let other = other.map(|(other, _)| other).filter(|_| self.actors[who].live.quiet_until <= self.clock);
        drop(near);
        let Some(other) = other else { return false };
        for (one, another, seconds) in [(who, other, 10), (other, who, 4)] {
            self.attend(one, another);
            let live = &mut self.actors[one].live;
            (live.busy_until, live.quiet_until) = (self.clock.after(seconds), self.clock.after(45));
        }
        self.actors[other].live.task = Task::Answering(who);
        self.gossip(who, other);
        true
    }

    pub(super) fn take_up_a_goal(&mut self, who: Who) {
        let (first, own) = (self.chance.usize(..GOALS.len()), self.mind(who).trade.product());
        let goal = GOALS.iter().cycle().skip(first).find(|(item, ..)| *item != own);
        let Some(&(item, count, purpose, _)) = goal else { return };
        let reward = self.actors[who].has(Item::Coins).min(count + 4);
        let mind = self.mind(who);
        mind.current_goal = purpose.into();
        mind.quest = (reward > 1).then(|| Quest { item, count, reward, purpose: purpose.into() });
    }

    /// Its quest is done. If that was for something to build, it goes up by its door.
    pub(crate) fn fulfil(&mut self, who: Who) {
        let mind = self.mind(who);
        let (purpose, home) = (mind.quest.take().map(|quest| quest.purpose), mind.home);
        mind.current_goal = "enjoy the day".into();
        let Some(&(.., Some(what))) = GOALS.iter().find(|goal| Some(goal.2) == purpose.as_deref()) else { return };
        let actor = &mut self.actors[who];
        let (position, inventory) = (std::mem::replace(&mut actor.position, home), actor.inventory.clone());
        WORKS[what as usize].2.iter().for_each(|(item, count)| actor.gain(*item, *count));
        // Where there is no room, it goes without.
        let _ = self.build(who, Build { what, x: None, y: None, label: None });
        (self.actors[who].position, self.actors[who].inventory) = (position, inventory);
    }
}
