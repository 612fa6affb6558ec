//! Where characters come from.

use crate::actions::NewCharacter;
use crate::actor::{Actor, Item, Mind, Needs, Trade};
use crate::terrain::Site;
use crate::{Point, Refusal, Who, World, words};

/// Villages that are found after this stay empty.
const MAX_CHARACTERS: usize = 5000;
const MAX_MADE_BY_ONE: usize = 5;
const PRICE: u32 = 5;
const TEMPERS: [&str; 8] = [
    "cheerful, and talks too much",
    "gruff, but soft at heart",
    "dreamy, and easily distracted",
    "a worrier who counts everything twice",
    "proud of the village, and curious about strangers",
    "dry, and fond of a tall tale",
    "shy until the talk turns to work",
    "restless, and longs to travel",
];

impl World {
    /// Gives a village its people, once.
    pub(crate) fn settle(&mut self, village: &Site) {
        if self.hearths.contains(&village.at) || self.characters >= MAX_CHARACTERS {
            return;
        }
        let seed = self.map.land.seed;
        for (place, home) in village.doors().into_iter().enumerate() {
            let names = (0..).map(|attempt: u64| match words::given_name(home.hash(seed << 16 | attempt)) {
                name if attempt < 8 => name,
                name => format!("{name}_{}", attempt - 6),
            });
            let name = names.into_iter().find(|name| self.free_name(name).is_ok()).unwrap_or_default();
            let trade = Trade::ALL[(place + village.at.hash(seed) as usize) % Trade::ALL.len()];
            let persona =
                format!("The {} of {}: {}.", trade.name(), village.name, TEMPERS[home.hash(seed) as usize % 8]);
            self.bring_to_life(name, Mind { trade, persona, home, hearth: village.at, ..Mind::default() });
        }
    }

    /// Fills the villages nearest to the origin, until there are that many characters. Returns how many there are.
    pub fn populate(&mut self, count: usize) -> usize {
        let range = (count.min(MAX_CHARACTERS) as f32).sqrt() as i32 * 48 + 64;
        for village in self.map.land.sites_near(Point::default(), range).into_iter().filter(Site::is_village) {
            if self.characters < count {
                self.settle(&village);
            }
        }
        self.characters
    }

    pub(crate) fn create_character(&mut self, who: Who, new: NewCharacter) -> Result<String, Refusal> {
        let (name, actor) = (words::capital(&self.free_name(&new.name)?), &self.actors[who]);
        let (maker, home, persona) = (Some(actor.name.clone()), actor.position, words::clean(&new.persona, 300));
        let made = self.actors.iter().filter_map(|it| it.consciousness.as_ref()).filter(|mind| mind.maker == maker);
        if actor.is_character() || made.count() >= MAX_MADE_BY_ONE || self.characters >= MAX_CHARACTERS {
            return Err(format!(
                "A player can make {MAX_MADE_BY_ONE} characters, in a world of up to {MAX_CHARACTERS}."
            ));
        }
        self.change(who).spend(&[(Item::Coins, PRICE)])?;
        let named = Trade::ALL.into_iter().find(|trade| persona.to_lowercase().contains(&trade.name()));
        let trade = named.unwrap_or(Trade::ALL[self.chance.usize(..Trade::ALL.len())]);
        let made =
            self.bring_to_life(name.clone(), Mind { trade, persona, home, hearth: home, maker, ..Mind::default() });
        self.note(made, who, &format!("{} brought me here.", self.actors[who].name), 30);
        Ok(format!("{name} the {} now lives at {home}.", trade.name()))
    }

    fn bring_to_life(&mut self, name: String, mind: Mind) -> Who {
        let [hunger, fatigue, loneliness] = [(); 3].map(|()| self.chance.u8(..50));
        let look = self.chance.u32(..);
        let who = self.add(Actor {
            id: format!("auton:{}", name.to_lowercase()),
            name,
            position: mind.home,
            look,
            inventory: [(Item::Coins, PRICE), (Item::Berries, 2)].into(),
            is_present: true,
            consciousness: Some(Box::new(Mind { needs: Needs { hunger, fatigue, loneliness }, ..mind })),
            ..Actor::default()
        });
        self.take_up_a_goal(who);
        who
    }
}
