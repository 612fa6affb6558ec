//! Gathering, giving and quests.

use super::REACH;
use crate::actions::{Give, Spot};
use crate::actor::{Item, Quest};
use crate::terrain::{Edit, Thing};
use crate::{Point, Refusal, Who, World, words};

const REGROWTH_SECONDS: u64 = 10 * 60;

impl World {
    pub(super) fn take(&mut self, who: Who, spot: Spot) -> Result<String, Refusal> {
        let spots = self.spots(who, spot, 1)?;
        if let Some((item, count)) = spots.iter().find_map(|at| self.gather(*at)) {
            self.change(who).gain(item, count);
            return Ok(format!("You got {}, and have {}.", item.counted(count), self.actors[who].has(item)));
        }
        if !spots.iter().any(|at| self.map.tile(*at).ground.is_water()) {
            return Err("There is nothing to take there. Stand by a tree, a boulder, a plant or water.".into());
        }
        if self.chance.u8(..3) > 0 {
            return Ok("You cast a line. Nothing bites yet.".into());
        }
        self.change(who).gain(Item::Fish, 1);
        Ok(format!("You caught a fish, and have {}.", self.actors[who].has(Item::Fish)))
    }

    fn gather(&mut self, at: Point) -> Option<(Item, u32)> {
        let tile = self.map.tile(at);
        let (found, thing) = match self.map.edit(at) {
            // What someone has planted stays.
            Some(edit) => (edit.bundle?, Thing::Nothing),
            None => match tile.thing.harvest()? {
                found @ (Item::Wood, _) => (found, Thing::Stump),
                found => (found, Thing::Nothing),
            },
        };
        let until = Some(self.clock.after(REGROWTH_SECONDS));
        self.map.set(at, Some(Edit { ground: tile.ground, thing, until, ..Edit::default() }));
        Some(found)
    }

    pub(super) fn give(&mut self, who: Who, Give { item, count, to }: Give) -> Result<String, Refusal> {
        let count = count.unwrap_or(1).max(1);
        let goods = item.counted(count);
        let Some(name) = to else {
            let is_bare = |world: &mut Self, at: Point| {
                let (tile, maker) = (world.map.tile(at), world.map.edit(at).and_then(|edit| edit.maker.as_ref()));
                tile.thing == Thing::Nothing && !tile.ground.is_water() && maker.is_none()
            };
            let spot = self.spots(who, Spot::default(), 1)?.into_iter().find(|at| is_bare(self, *at));
            let at = spot.ok_or("There is no bare ground here to leave it on.")?;
            self.change(who).spend(&[(item, count)])?;
            let (ground, bundle) = (self.map.tile(at).ground, Some((item, count)));
            self.map.set(at, Some(Edit { ground, thing: Thing::Bundle, bundle, ..Edit::default() }));
            return Ok(format!("You left {goods} at {at}."));
        };
        let other = self.beside(who, &name, REACH)?;
        let quest = self.quest_of(other).filter(|quest| quest.item == item && quest.count <= count).cloned();
        self.change(who).spend(&[(item, count)])?;
        self.change(other).gain(item, count);
        let (giver, taker) = (self.actors[who].name.clone(), self.actors[other].name.clone());
        self.actors[other].notice(&format!("{giver} gave you {goods}."));
        let Some(quest) = quest else {
            self.note(other, who, &format!("{giver} gave me {goods}."), 3);
            if self.actors[other].is_character() {
                self.speak(other, &format!("For me? Thank you, {giver}."));
            }
            return Ok(format!("You gave {taker} {goods}."));
        };
        let paid = quest.reward.min(self.actors[other].has(Item::Coins));
        self.change(other).spend(&[(Item::Coins, paid), (item, quest.count)])?;
        self.change(who).gain(Item::Coins, paid);
        self.actors.iter_mut().for_each(|actor| _ = actor.errands.remove(&taker));
        self.note(other, who, &format!("{giver} brought me {goods}, so that I could {}.", quest.purpose), 20);
        self.speak(other, &format!("Now I can {}! I won't forget this, {giver}.", quest.purpose));
        self.fulfil(other);
        Ok(format!("Quest done: you gave {taker} {goods}, and got {}.", Item::Coins.counted(paid)))
    }

    pub(crate) fn quest_of(&self, who: Who) -> Option<&Quest> {
        self.actors[who].consciousness.as_ref()?.quest.as_ref()
    }

    pub(crate) fn offer_quest(&mut self, who: Who, quest: Quest) -> Result<String, Refusal> {
        let (coins, purpose) = (self.actors[who].has(Item::Coins), words::clean(&quest.purpose, 100));
        let mind = self.change(who).consciousness.as_mut().ok_or("Only characters offer quests.")?;
        if quest.reward > coins {
            return Err(format!("You cannot promise {}: you have {coins}.", Item::Coins.counted(quest.reward)));
        }
        if !(1..=20).contains(&quest.count) || quest.item == Item::Coins || purpose.is_empty() {
            return Err("A quest asks for 1 to 20 of something other than coins, and has a purpose.".into());
        }
        mind.current_goal = purpose.clone();
        mind.quest = Some(Quest { purpose, ..quest });
        Ok("Whoever greets you will hear of it.".into())
    }
}
