//! One connection's state, and its frames.

use super::camera::{Camera, Viewport};
use super::delta::{Painter, Scroll};
use super::keys::Keyboard;
use super::screen::{Cell, DARK, Screen};
use super::{lettering, panels, scene};
use crate::actions::Work;
use crate::actor::Actor;
use crate::palette::{Colour, Depth};
use crate::rules::{TICKS_A_STEP, WORKS};
use crate::{Clock, Facing, Point, Who, World};

/// To the other screen, with no cursor and no wrapping; and back.
pub const ENTER: &str = "\x1b[?1049h\x1b[?25l\x1b[?7l\x1b[2J";
pub const LEAVE: &str = "\x1b[m\x1b[?7h\x1b[?25h\x1b[?1049l";
const MAX_SIZE: Point = Point::new(400, 150);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Panel {
    Help,
    Players,
    Bag,
    Build,
    Menu,
}

/// What is being typed.
pub(super) enum Question {
    Name,
    Say,
    Label(Work),
    CharacterName,
    Persona(String),
}

pub struct Session {
    pub(super) account: String,
    pub(super) player: Option<Who>,
    size: Point,
    pub(super) keyboard: Keyboard,
    pub(super) last_key: Clock,
    pub(super) painter: Painter,
    pub(super) camera: Camera,
    pub(super) panel: Option<Panel>,
    pub(super) choice: usize,
    pub(super) has_minimap: bool,
    pub(super) question: Option<Question>,
    pub(super) typed: String,
    /// Why the name that was typed will not do.
    pub(super) fault: String,
    /// The next frame is owed to the player's own act, and does not wait for the beat.
    pub(super) is_owed: bool,
    drawn_at: Clock,
    drawn_view: Option<Viewport>,
    drawn_pose: (Point, Facing),
    place: Option<(Point, String)>,
    /// Once it is over, its last words.
    pub farewell: Option<String>,
}

impl Panel {
    /// The rows that can be chosen.
    pub(super) fn choices(self, me: &Actor) -> usize {
        match self {
            Self::Help | Self::Players => 0,
            Self::Bag => me.inventory.len(),
            Self::Build => WORKS.len() + 1,
            Self::Menu => 5,
        }
    }
}

impl Session {
    /// Call [`Self::close`] at its end.
    pub fn open(world: &mut World, account: &str, depth: Depth) -> Self {
        let mut session = Self {
            account: account.into(),
            player: None,
            size: Point::new(80, 24),
            keyboard: Keyboard::default(),
            last_key: world.clock,
            painter: Painter::new(depth),
            camera: Camera::new(),
            panel: None,
            choice: 0,
            has_minimap: false,
            question: Some(Question::Name),
            typed: String::new(),
            fault: String::new(),
            is_owed: true,
            drawn_at: world.clock,
            drawn_view: None,
            drawn_pose: Default::default(),
            place: None,
            farewell: None,
        };
        world.with_id(account).into_iter().for_each(|who| session.enter(world, who));
        session
    }

    pub(super) fn enter(&mut self, world: &mut World, who: Who) {
        // A ban ends it at its first frame.
        let _ = world.appear(who);
        world.actors[who].live.connections += 1;
        (self.player, self.question, self.camera.centre) = (Some(who), None, world.actors[who].position);
    }

    pub fn close(&mut self, world: &mut World) {
        self.player.take().into_iter().for_each(|who| world.actors[who].live.connections -= 1);
    }

    /// A size of zero means that it is not known.
    pub fn resize(&mut self, columns: u32, rows: u32) {
        if columns > 0 && rows > 0 {
            self.size = Point::new(columns.min(MAX_SIZE.x as u32) as i32, rows.min(MAX_SIZE.y as u32) as i32);
        }
        // Terminals keep different parts of a screen that is resized.
        self.redraw(self.painter.depth);
    }

    pub(super) fn redraw(&mut self, depth: Depth) {
        (self.painter, self.is_owed) = (Painter::new(depth), true);
    }

    /// What to send now, if a frame is due. A frame that is not asked for is dropped: the next has all its changes.
    ///
    /// The player's own acts show at once. All else waits for one step's time, and so shares a packet.
    pub fn frame(&mut self, world: &mut World) -> Option<String> {
        if world.clock.0 > self.last_key.0 + 1 {
            self.keyboard.give_up().into_iter().for_each(|key| self.press(world, key));
        }
        let me = self.player.map(|who| &world.actors[who]);
        if me.is_some_and(|me| me.is_banned) {
            self.farewell = Some("You have been banned from this world.".into());
        }
        let pose = me.map(|me| (me.position, me.facing)).unwrap_or_default();
        if !self.is_owed && pose == self.drawn_pose && world.clock.0 < self.drawn_at.0 + TICKS_A_STEP {
            return None;
        }
        (self.drawn_at, self.drawn_pose) = (world.clock, pose);

        let talk_rows = if self.player.is_some() { (self.size.y / 10).clamp(1, 4) } else { 0 };
        let size = Point::new(self.size.x, (self.size.y - 2 - talk_rows).max(0));
        self.camera.follow(pose.0, size);
        let (mut screen, view) = (Screen::filled(self.size, Cell::plain(Colour::of(DARK))), self.camera.on(1, size));
        self.is_owed = !scene::draw(&mut screen, world, &view, self.player);
        self.dress(&mut screen, world, &view);

        let by = self.drawn_view.replace(view).map_or(Point::default(), |last| last.origin - view.origin);
        let pinned = if self.has_minimap { panels::MINIMAP + 1 } else { 0 };
        Some(self.painter.paint(screen, Scroll { rows: 1..1 + size.y, by, pinned }))
    }

    fn dress(&mut self, screen: &mut Screen, world: &mut World, view: &Viewport) {
        match self.player {
            None => panels::welcome(screen, &self.fault),
            Some(own) => {
                lettering::draw(screen, world, view, own);
                if self.has_minimap && view.size.y > panels::MINIMAP / 2 {
                    panels::minimap(screen, world, own, self.camera.mode);
                }
                let at = world.actors[own].position;
                self.place.take_if(|(known, _)| *known != at);
                let (_, place) = self.place.get_or_insert_with(|| (at, world.place_name(at)));
                let me = &world.actors[own];
                panels::header(screen, world, me, place);
                panels::talk(screen, me, view.top + view.size.y);
                panels::panel(screen, world, self, me);
            }
        }
        panels::footer(screen, self);
    }
}
