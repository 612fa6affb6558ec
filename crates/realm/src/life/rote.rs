//! What characters say with no model: lines made from their memories, goals and surroundings.

use crate::actor::{Item, Memory, Trade};
use crate::{Address, Who, World, words};

const QUOTED_CHARACTERS: usize = 140;

fn words_of(text: &str) -> Vec<String> {
    text.split(|it: char| !it.is_alphanumeric()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
}

fn shop_talk(trade: Trade) -> [&'static str; 3] {
    match trade {
        Trade::Farmer => ["The grain is coming on well.", "We could do with rain.", "Something has been at my field."],
        Trade::Woodcutter => {
            ["Cut a tree, and it is back by supper.", "Oak burns longest.", "My axe wants sharpening."]
        }
        Trade::Fisher => ["They bite if you keep casting.", "I nearly had a big one today.", "You can wade any river."],
        Trade::Herbalist => {
            ["Mushrooms like the deep woods.", "The cherries are in bloom.", "Never eat the blue ones."]
        }
        Trade::Mason => ["Good stone lies up in the hills.", "Twelve stones make a tower.", "That well is my work."],
    }
}

impl World {
    fn one_of<const N: usize>(&mut self, lines: [&str; N]) -> String {
        lines[self.chance.usize(..N)].into()
    }

    pub fn answer_by_rote(&mut self, Address { character, speaker, text }: &Address) {
        let (said, who, other) = (words_of(text), *character, *speaker);
        let has = |any: &str| any.split(' ').any(|word| said.iter().any(|it| it == word));
        let answer = match self.recall(who, other, text, has("remember recall told said")) {
            Some(memory) if has("remember recall told said") || text.ends_with('?') => memory,
            _ if has("remember recall") && text.ends_with('?') => "I don't think you have told me that.".into(),
            _ if has("quest help need job work want") => self.plea(who, other),
            _ if has("where way go explore see") => self.directions(who, other),
            _ if has("who yourself") => format!("I am {}. {}", self.actors[who].name.clone(), self.mind(who).persona),
            _ if has("news gossip heard") => self.news(who, other),
            _ if has("hello hi hey morning afternoon evening") && said.len() < 4 => self.greeting(who, other),
            _ if has("bye goodbye thanks thank") => self.one_of(["Safe roads!", "Come by again.", "Any time."]),
            _ if text.ends_with('?') => "I couldn't say. Ask me the way, or the news, or what I need.".into(),
            _ => self.one_of(["Is that so? I'll remember it.", "Well, I never.", "I'll keep that in mind."]),
        };
        self.speak(who, &answer);
    }

    /// What someone told it that shares most words with what they say now, or else, if `any` will do, the latest.
    fn recall(&mut self, who: Who, other: Who, now: &str, any: bool) -> Option<String> {
        let (name, own) = (self.actors[other].name.clone(), self.actors[who].name.to_lowercase());
        let asked: Vec<String> = words_of(now).into_iter().filter(|word| word.len() > 2 && *word != own).collect();
        let is_telling =
            |word: &&String| asked.contains(word) && !["the", "you", "and", "what"].contains(&word.as_str());
        let shared = |memory: &&Memory| words_of(&memory.text).iter().filter(is_telling).count();
        let told = self.mind(who).memories.iter().filter(|it| it.is_quote && it.about.as_deref() == Some(&name));
        let statements = told.filter(|it| *it.text != *now && !it.text.ends_with('?'));
        let best = statements.max_by_key(shared).filter(|best| any || shared(best) > 0)?;
        Some(format!("On day {} you told me: \"{}\"", best.day, words::clean(&best.text, QUOTED_CHARACTERS)))
    }

    pub(crate) fn greeting(&mut self, who: Who, other: Who) -> String {
        let (own, name) = (self.actors[who].name.clone(), self.actors[other].name.clone());
        let (liking, trade) = (self.mind(who).relationships.get(&name).copied(), self.mind(who).trade);
        let hello = match liking {
            None => format!("Hello, stranger. I'm {own}, the {}.", trade.name()),
            Some(..0) => "Oh. You again.".into(),
            Some(0..20) => format!("Hello again, {name}."),
            Some(_) => format!("{name}, my friend!"),
        };
        if liking.is_none() {
            self.note(who, other, &format!("I met {name}."), 1);
        }
        let has_heard = self.actors[other].errands.contains(&own);
        let rest = match self.chance.u8(..4) {
            roll if self.quest_of(who).is_some() && (!has_heard || roll == 0) => self.plea(who, other),
            0 | 1 => self.directions(who, other),
            2 => self.news(who, other),
            _ => self.one_of(shop_talk(trade)),
        };
        format!("{hello} {rest}")
    }

    fn plea(&mut self, who: Who, other: Who) -> String {
        let Some(quest) = self.quest_of(who).cloned() else { return "I have all I need, for now.".into() };
        let own = self.actors[who].name.clone();
        self.change(other).errands.insert(own);
        let (goods, reward) = (quest.item.counted(quest.count), Item::Coins.counted(quest.reward));
        format!("I want to {}. Bring me {goods}, and I'll pay {reward}.", quest.purpose)
    }

    /// To the nearest place that the other has not found.
    fn directions(&mut self, who: Who, other: Who) -> String {
        let (at, found) = (self.actors[who].position, &self.actors[other].found);
        match self.map.land.sites_near(at, 110).into_iter().find(|site| !found.contains(&site.at)) {
            Some(site) => {
                format!("Have you seen {}? It lies {} steps {}.", site.name, at.steps_to(site.at), at.bearing(site.at))
            }
            None => "You have seen more of these parts than I have.".into(),
        }
    }

    /// What someone else has lately done for it. What it was told stays between the two of them.
    fn deed(&mut self, who: Who, listener: Who) -> Option<Memory> {
        let name = self.actors[listener].name.clone();
        let is_news = |it: &&Memory| {
            !it.is_quote && it.about.as_deref().is_some_and(|about| about != name && it.text.starts_with(about))
        };
        self.mind(who).memories.iter().rev().take(5).find(is_news).cloned()
    }

    fn news(&mut self, who: Who, other: Who) -> String {
        let trade = self.mind(who).trade;
        self.deed(who, other)
            .map_or_else(|| self.one_of(shop_talk(trade)), |deed| format!("Did you hear? {}", deed.text))
    }

    pub(super) fn gossip(&mut self, who: Who, other: Who) {
        let (name, trade) = (self.actors[other].name.clone(), self.mind(who).trade);
        let line = match (self.deed(who, other), self.chance.u8(..3)) {
            (Some(deed), 0 | 1) => {
                // A good name spreads.
                self.mind(other).warm_to(deed.about.as_deref().unwrap_or_default(), 2);
                format!("Did you hear, {name}? {}", deed.text)
            }
            (_, 0) => format!("One day I'll {}, {name}.", self.mind(who).current_goal),
            _ => self.one_of(shop_talk(trade)),
        };
        self.speak(who, &line);
        self.keep_quote(other, who, &line);
    }

    pub(super) fn answer_neighbour(&mut self, who: Who, other: Who) {
        let name = self.actors[other].name.clone();
        self.mind(who).warm_to(&name, 1);
        let line =
            self.one_of(["So you always say, NAME.", "You don't say!", "True enough, NAME.", "Tell me more tonight."]);
        self.speak(who, &line.replace("NAME", &name));
    }

    /// A word to a player who is passing.
    pub(super) fn hail(&mut self, who: Who) {
        let (actor, now) = (&self.actors[who], self.clock);
        let passing = self.near(actor.position, 4).find(|(_, it)| !it.is_character()).map(|(_, it)| it.name.clone());
        if let Some(name) =
            passing.filter(|_| actor.live.quiet_until <= now && actor.live.task == super::Task::Strolling)
        {
            let name = if self.mind(who).relationships.contains_key(&name) { &name } else { "traveller" };
            self.speak(who, &format!("Fine {}, {name}.", now.part_of_day()));
            self.actors[who].live.quiet_until = now.after(90);
        }
    }
}
