//! Speech, and what characters keep of it.

use std::sync::Arc;

use super::REACH;
use crate::actions::{Give, Reflect, Say};
use crate::actor::{Line, Memory};
use crate::words::{self, MAX_CHARACTERS};
use crate::{Address, Refusal, Who, World};

pub(crate) const EARSHOT: i32 = 12;
const MAX_WAITING: usize = 200;

impl World {
    /// Players hear each other anywhere. A character hears, and is heard, within earshot.
    pub fn speak(&mut self, who: Who, text: &str) {
        let text: Arc<str> = words::clean(text, MAX_CHARACTERS).into();
        if text.is_empty() {
            return;
        }
        let speaker = &mut self.actors[who];
        speaker.live.speech = Some((text.clone(), self.clock.after(4 + text.len() as u64 / 20)));
        let (at, is_player) = (speaker.position, !speaker.is_character());
        let line = Line { speaker: Some((speaker.name.as_str().into(), speaker.voice())), text };
        for hearer in self.actors.iter_mut().filter(|actor| actor.is_present) {
            if hearer.position.distance(at) <= EARSHOT || (is_player && !hearer.is_character()) {
                hearer.hear(line.clone());
            }
        }
    }

    pub(super) fn say(&mut self, who: Who, Say { text, to }: Say) -> Result<String, Refusal> {
        let text = words::clean(&text, MAX_CHARACTERS);
        if text.is_empty() {
            return Err("There are no words in that.".into());
        }
        let (speaker, lower) = (&self.actors[who], text.to_lowercase());
        let is_named = |name: &str| {
            lower.split(|it: char| !it.is_alphanumeric() && it != '_').any(|it| it.eq_ignore_ascii_case(name))
        };
        let listener = match to {
            Some(name) => Some(self.beside(who, &name, EARSHOT)?),
            None if speaker.is_character() => None,
            None => self
                .near(speaker.position, EARSHOT)
                .filter(|(_, it)| it.is_character())
                .map(|(other, it)| (!is_named(&it.name), it.position.distance(speaker.position), other))
                .filter(|(is_unnamed, apart, _)| !is_unnamed || *apart < REACH)
                .min()
                .map(|(.., other)| other),
        };
        self.speak(who, &text);
        let Some(character) = listener.filter(|other| self.actors[*other].is_character()) else {
            return Ok("You said it.".into());
        };
        self.attend(character, who);
        self.keep_quote(character, who, &text);
        // One talker takes one place. The character remembers the earlier words.
        self.addresses.retain(|it| (it.character, it.speaker) != (character, who));
        if self.addresses.len() < MAX_WAITING {
            self.addresses.push_back(Address { character, speaker: who, text });
        }
        Ok(format!("You said it to {}.", self.actors[character].name))
    }

    /// A character's answer, which another character remembers.
    pub fn reply(&mut self, who: Who, to: Who, text: &str) {
        self.speak(who, text);
        if self.actors[to].is_character() {
            self.keep_quote(to, who, text);
        }
    }

    pub fn is_owed_an_answer(&self, who: Who) -> bool {
        self.addresses.iter().any(|it| it.speaker == who) || self.actors.iter().any(|it| it.live.answers == Some(who))
    }

    /// Hands over what a character's quest asks for, or else hears of it.
    pub(super) fn greet(&mut self, who: Who, name: &str) -> Result<String, Refusal> {
        let other = self.beside(who, name, REACH)?;
        let name = self.actors[other].name.clone();
        if !self.actors[other].is_character() {
            let wave = format!("{} waves to you.", self.actors[who].name);
            self.actors[other].notice(&wave);
            return Ok(format!("You wave to {name}."));
        }
        self.attend(other, who);
        let actor = &self.actors[who];
        match self.quest_of(other) {
            Some(quest) if actor.errands.contains(&name) && actor.has(quest.item) >= quest.count => {
                self.give(who, Give { item: quest.item, count: Some(quest.count), to: Some(name) })
            }
            _ => {
                let words = self.greeting(other, who);
                self.speak(other, &words);
                Ok(format!("You greeted {name}."))
            }
        }
    }

    pub(super) fn reflect(
        &mut self,
        who: Who,
        Reflect { goal, memory, about, liking }: Reflect,
    ) -> Result<String, Refusal> {
        let about = about.map(|name| self.called(&name).map(|other| self.actors[other].name.clone())).transpose()?;
        let (day, tidy) = (self.clock.day(), |text: String| words::clean(&text, MAX_CHARACTERS));
        let mind = self.change(who).consciousness.as_mut().ok_or("Only characters keep goals and memories.")?;
        if let Some(liking) = liking {
            mind.warm_to(about.as_ref().ok_or("`liking` needs `about`.")?, liking.clamp(-20, 20).into());
        }
        if let Some(text) = memory.map(tidy) {
            mind.remember(Memory { day, about: about.map(Into::into), text: text.into(), is_quote: false });
        }
        mind.current_goal = goal.map_or(mind.current_goal.clone(), tidy);
        Ok("You will keep it in mind.".into())
    }

    pub(crate) fn keep_quote(&mut self, character: Who, speaker: Who, text: &str) {
        self.keep(character, speaker, text, true, 1);
    }

    /// Gives a character a memory about someone, and changes how it likes them.
    pub fn note(&mut self, character: Who, about: Who, text: &str, liking: i32) {
        self.keep(character, about, text, false, liking);
    }

    fn keep(&mut self, character: Who, about: Who, text: &str, is_quote: bool, liking: i32) {
        let (day, name) = (self.clock.day(), self.actors[about].name.clone());
        // What passes between characters can wait for their turn to be saved.
        let actor =
            if self.actors[about].is_character() { &mut self.actors[character] } else { self.change(character) };
        if let Some(mind) = &mut actor.consciousness {
            mind.warm_to(&name, liking);
            let text = words::clean(text, 2 * MAX_CHARACTERS).into();
            mind.remember(Memory { day, about: Some(name.into()), text, is_quote });
            self.moved.insert(character);
        }
    }
}
