//! What each key does.

use super::camera::Mode;
use super::keys::Key;
use super::session::{Panel, Question, Session};
use crate::actions::{Action, Build, Give, Named, NewCharacter, Say, Spot, Work};
use crate::palette::Depth;
use crate::rules::WORKS;
use crate::words::MAX_CHARACTERS;
use crate::{Facing, Point, Who, World};

/// Of one read. Nobody types more, and a paste of more would not fit a line.
const MAX_KEYS: usize = 1024;
const MAX_COMMANDS: usize = 64;
const FIRST_STEPS: &str = "Walk up to someone with a ! and press E. Roads lead to places worth finding.";

/// Tells the player how it went. Of what can be seen to have worked, only a failure is told.
fn attempt(world: &mut World, who: Who, action: Action) {
    let is_evident = matches!(action, Action::Say(_) | Action::Build(Build { what: Work::Road, .. }));
    let (is_greeting, before) = (matches!(action, Action::Greet(_)), world.actors[who].inventory.clone());
    let lines = world.actors[who].live.lines;
    match world.act(who, action) {
        Ok(_) if is_evident => {}
        // An answer says enough, unless a quest was handed over.
        Ok(_) if is_greeting && world.actors[who].live.lines > lines && world.actors[who].inventory == before => {}
        Ok(told) | Err(told) => world.actors[who].notice(&told),
    }
}

fn build(what: Work, label: Option<String>) -> Action {
    Action::Build(Build { what, x: None, y: None, label })
}

/// The name of whoever is nearest within two tiles, a character before a player, and how far off they are.
fn neighbour(world: &World, who: Who) -> Option<(String, i32)> {
    let at = world.actors[who].position;
    let others = world.near(at, 2).filter(|(other, _)| *other != who).map(|(_, actor)| actor);
    others
        .min_by_key(|it| (!it.is_character(), it.position.steps_to(at)))
        .map(|it| (it.name.clone(), it.position.distance(at)))
}

impl Session {
    pub fn input(&mut self, world: &mut World, bytes: &[u8]) {
        self.last_key = world.clock;
        // A long paste is for a line of text. A command may look at every actor, under the world's lock.
        let mut commands = 0;
        for key in self.keyboard.read(bytes).into_iter().take(MAX_KEYS) {
            commands += usize::from(self.question.is_none());
            if commands > MAX_COMMANDS || self.player.is_some_and(|who| world.actors[who].is_banned) {
                break;
            }
            self.press(world, key);
        }
    }

    pub(super) fn press(&mut self, world: &mut World, key: Key) {
        let walked = match key {
            Key::Arrow(way) => Some(way),
            Key::Letter(letter) => "wdsa".find(letter.to_ascii_lowercase()).map(|place| Facing::ALL[place]),
            _ => None,
        };
        match (key, self.player) {
            (Key::Interrupt, _) => self.leave(),
            (Key::Redraw, _) => self.redraw(self.painter.depth),
            _ if self.question.is_some() => self.type_in(world, key),
            (_, None) => {}
            (_, Some(who)) => {
                let choices = self.panel.map_or(0, |panel| panel.choices(&world.actors[who]));
                match walked {
                    Some(Facing::North) if choices > 0 => self.choice = (self.choice + choices - 1) % choices,
                    Some(_) if choices > 0 => self.choice = (self.choice + 1) % choices,
                    // A held key repeats faster than steps are taken, and only a step is worth a frame.
                    Some(way) => return world.press(who, way.turned(-self.camera.turn)),
                    None if choices > 0 && matches!(key, Key::Enter | Key::Letter('e' | 'E')) => {
                        self.choose(world, who)
                    }
                    None => self.command(world, who, key),
                }
            }
        }
        self.is_owed = true;
    }

    fn leave(&mut self) {
        self.farewell = Some("The world goes on. Come back soon.".into());
    }

    fn toggle(&mut self, panel: Panel) {
        (self.panel, self.choice) = (Some(panel).filter(|panel| self.panel != Some(*panel)), 0);
    }

    fn command(&mut self, world: &mut World, who: Who, key: Key) {
        let (at, camera) = (world.actors[who].position, &mut self.camera);
        let letter = match key {
            Key::Letter('R') => {
                let spot = road_near(world, who);
                return attempt(world, who, Action::Demolish(spot));
            }
            Key::Letter(letter) => letter.to_ascii_lowercase(),
            Key::ShiftArrow(way) => {
                let step = way.turned(-camera.turn).step().times((8 / camera.scale()).max(1));
                return (camera.is_free, camera.centre) = (true, camera.centre + step);
            }
            Key::Escape if self.panel.is_some() => return self.panel = None,
            Key::Escape => return self.toggle(Panel::Menu),
            Key::Tab => return self.toggle(Panel::Players),
            Key::Home => 'h',
            Key::Enter => 'e',
            _ => return,
        };
        match letter {
            '+' | '=' => camera.zoom_by(1),
            '-' | '_' => camera.zoom_by(-1),
            '[' => camera.turn = (camera.turn + 3) % 4,
            ']' => camera.turn = (camera.turn + 1) % 4,
            'c' => camera.is_free ^= true,
            'h' => camera.centre = at,
            'v' => camera.mode = [Mode::Braille, Mode::Text, Mode::HalfBlocks][camera.mode as usize],
            'm' => self.has_minimap ^= true,
            'i' => self.toggle(Panel::Bag),
            'b' => self.toggle(Panel::Build),
            '?' => self.toggle(Panel::Help),
            't' | '/' => self.question = Some(Question::Say),
            'n' => self.question = Some(Question::CharacterName),
            'r' => attempt(world, who, build(Work::Road, None)),
            '.' => world.change(who).look = world.chance.u32(..),
            'q' => self.leave(),
            'e' => {
                let ahead = world.map.tile(at + world.actors[who].facing.step());
                let is_tempting = ahead.thing.harvest().is_some() || ahead.ground.is_water();
                match neighbour(world, who).filter(|(_, apart)| *apart < 2 || !is_tempting) {
                    Some((name, _))
                        if !is_tempting || world.called(&name).is_ok_and(|it| world.actors[it].is_character()) =>
                    {
                        attempt(world, who, Action::Greet(Named { name }))
                    }
                    _ => attempt(world, who, Action::Take(Spot::default())),
                }
            }
            _ => {}
        }
    }

    fn choose(&mut self, world: &mut World, who: Who) {
        match (self.panel.take(), self.choice) {
            (Some(Panel::Bag), choice) => {
                if let Some(&item) = world.actors[who].inventory.keys().nth(choice) {
                    let to = neighbour(world, who).map(|(name, _)| name);
                    attempt(world, who, Action::Give(Give { item, count: None, to }));
                }
            }
            (Some(Panel::Build), choice) => match WORKS.get(choice).map(|(work, ..)| *work) {
                Some(work @ (Work::House | Work::Tower | Work::Sign)) => self.question = Some(Question::Label(work)),
                Some(work) => attempt(world, who, build(work, None)),
                None => attempt(world, who, Action::Demolish(Spot::default())),
            },
            (_, 0) => {}
            (_, 1) => self.toggle(Panel::Help),
            (menu, 2) => {
                self.redraw(if self.painter.depth == Depth::True { Depth::Indexed } else { Depth::True });
                self.panel = menu;
            }
            (_, 3) => world.go_to_start(who),
            _ => self.leave(),
        }
    }

    fn type_in(&mut self, world: &mut World, key: Key) {
        match key {
            Key::Letter(letter) if self.typed.chars().count() < MAX_CHARACTERS => self.typed.push(letter),
            Key::Backspace => _ = self.typed.pop(),
            Key::Escape if self.player.is_some() => (self.question, self.typed) = (None, String::new()),
            Key::Enter => {
                let typed = std::mem::take(&mut self.typed);
                self.question = self.question.take().and_then(|question| self.answer(world, question, typed));
            }
            _ => {}
        }
    }

    /// Returns the next question.
    fn answer(&mut self, world: &mut World, question: Question, typed: String) -> Option<Question> {
        let Some(who) = self.player else {
            match world.register(&self.account, &typed) {
                Ok(who) => {
                    self.enter(world, who);
                    world.actors[who].notice(FIRST_STEPS);
                }
                Err(fault) => self.fault = fault,
            }
            return self.player.is_none().then_some(Question::Name);
        };
        match question {
            Question::Label(work) => attempt(world, who, build(work, Some(typed))),
            Question::Persona(name) => {
                attempt(world, who, Action::CreateCharacter(NewCharacter { name, persona: typed }))
            }
            _ if typed.trim().is_empty() => {}
            Question::CharacterName => match world.free_name(&typed) {
                Ok(name) => return Some(Question::Persona(name)),
                Err(fault) => world.actors[who].notice(&fault),
            },
            Question::Say | Question::Name => attempt(world, who, Action::Say(Say { text: typed, to: None })),
        }
        None
    }
}

/// The road underfoot, or else the one in front.
fn road_near(world: &World, who: Who) -> Spot {
    let (at, ahead) = (world.actors[who].position, world.actors[who].facing.step());
    let is_laid = |at: &Point| world.map.edit(*at).is_some_and(|edit| edit.ground.is_paved());
    Spot::at([at, at + ahead].into_iter().find(is_laid).unwrap_or(at))
}
