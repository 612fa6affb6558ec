//! What surrounds and covers the scene: the bars, the talk, the lists and the minimap.

use super::camera::Mode;
use super::screen::{Cell, DARK, Screen, UPPER_HALF};
use super::session::{Panel, Question, Session};
use crate::actor::{Actor, Item};
use crate::palette::{Colour, Depth, Paint};
use crate::rules::WORKS;
use crate::terrain::CHUNK;
use crate::{Point, Who, World, words};

const BAR: Paint = b'k';
/// In pixels, each of which is [`MINIMAP_SCALE`] tiles.
pub(super) const MINIMAP: i32 = 24;
const MINIMAP_SCALE: i32 = 4;
/// It moves in jumps of this many tiles, so that most steps leave it as it is.
const MINIMAP_JUMP: i32 = 16;
const HINTS: &str = "arrows walk  E use  T talk  B build  I bag  M map  ? help  Q leave";
const HELP: &str = "\
arrows, W A S D | walk
E, Enter | greet, gather, fish, hand over a quest
T, / | talk; a character beside you answers
I / M / Tab | bag and quests / minimap / who is here
B / N | build / make a character
r / R | lay / lift a road
+ / - | zoom in / out
[ / ] | turn the camera
C / Shift+arrows | free the camera / move it
H, Home | centre it on you
V | half-blocks, braille or text
. | change your looks
Esc / Q | menu / leave";

type Row = (String, String);

fn row(first: impl Into<String>, second: impl Into<String>) -> Row {
    (first.into(), second.into())
}

pub(super) fn header(screen: &mut Screen, world: &World, me: &Actor, place: &str) {
    screen.fill(Point::default(), Point::new(screen.size.x, 1), BAR);
    let (clock, coins) = (world.clock, Item::Coins.counted(me.has(Item::Coins)));
    let facts = format!("{}   {coins}   {} found   {} online ", me.name, me.found.len(), world.players().count());
    screen.write(Point::new(screen.size.x - facts.len() as i32, 0), &facts, b'l', BAR);
    let after = screen.write(Point::default(), &format!(" {place}   "), b'y', BAR);
    screen.write(after, &format!("{clock}  "), b'l', BAR);
}

/// The last lines that fit, from the row `top` down to the footer.
pub(super) fn talk(screen: &mut Screen, me: &Actor, top: i32) {
    let mut y = screen.size.y - 1;
    for line in me.live.heard.iter().rev() {
        let (name, voice) = line.speaker.as_ref().map_or((String::new(), 0), |(name, it)| (format!("{name}: "), *it));
        let parts = words::wrap(&format!("{name}{}", line.text), screen.size.x.max(4) as usize - 2);
        for (place, part) in parts.iter().enumerate().rev() {
            y -= 1;
            if y < top {
                return;
            }
            screen.write(Point::new(1, y), part, if name.is_empty() { b'm' } else { b'w' }, DARK);
            screen.write(Point::new(1, y), if place == 0 { name.trim_end() } else { "" }, voice, DARK);
        }
    }
}

pub(super) fn footer(screen: &mut Screen, session: &Session) {
    let (start, width) = (Point::new(0, screen.size.y - 1), screen.size.x);
    screen.fill(start, Point::new(width, 1), BAR);
    let prompt = match &session.question {
        None => {
            let hints = if session.camera.is_free { "Shift+arrows move the camera  C follow" } else { HINTS };
            screen.write(start + Point::new(1, 0), hints, b'S', BAR);
            return;
        }
        Some(Question::Name) => "Your name",
        Some(Question::Say) => "Say",
        Some(Question::Label(_)) => "Its name or text",
        Some(Question::CharacterName) => "The new character's name (5 coins)",
        Some(Question::Persona(_)) => "Who are they",
    };
    let after = screen.write(start, &format!(" {prompt}: "), b'y', BAR);
    let mut typed = session.typed.chars();
    while after.x + words::width(typed.as_str()) as i32 >= width && typed.next().is_some() {}
    let cursor = screen.write(after, typed.as_str(), b'w', BAR);
    screen.write(cursor, " ", BAR, b'w');
}

pub(super) fn welcome(screen: &mut Screen, fault: &str) {
    let lines = ["A world that goes on without you.", "Your SSH key is your account here.", ""];
    let rows = lines.into_iter().chain(["Choose a name: 3 to 16 of a-z, 0-9 and _"]).map(|line| row("", line));
    list(screen, "Welcome", rows.chain((!fault.is_empty()).then(|| row("", fault))).collect(), None);
}

pub(super) fn panel(screen: &mut Screen, world: &World, session: &Session, me: &Actor) {
    let Some(panel) = session.panel else { return };
    let whereabouts = |other: &Actor| match me.position.steps_to(other.position) {
        0 => format!("at {}", other.position),
        steps => format!("{steps} steps {}", me.position.bearing(other.position)),
    };
    let (title, rows) = match panel {
        Panel::Help => ("Keys", HELP.lines().filter_map(|it| it.split_once(" | ")).map(|it| row(it.0, it.1)).collect()),
        Panel::Players => {
            let mut players: Vec<&Actor> = world.players().collect();
            players.sort_by_key(|player| player.position.steps_to(me.position));
            ("Who is here", players.into_iter().map(|player| row(&player.name, whereabouts(player))).collect())
        }
        Panel::Bag => {
            let mut rows: Vec<Row> =
                me.inventory.iter().map(|(item, count)| row(item.name(), count.to_string())).collect();
            for who in me.errands.iter().filter_map(|name| world.called(name).ok()) {
                let (giver, Some(quest)) = (&world.actors[who], world.quest_of(who)) else { continue };
                let (goods, held) = (quest.item.counted(quest.count), me.has(quest.item));
                rows.push(row(
                    format!("for {}", giver.name),
                    format!("{goods} (you have {held}), {}", whereabouts(giver)),
                ));
            }
            ("Bag and quests: Enter gives one to whoever is near, or drops it", rows)
        }
        Panel::Build => {
            let cost = |items: &[(Item, u32)]| items.iter().map(|it| it.0.counted(it.1)).collect::<Vec<_>>().join(", ");
            let works = WORKS
                .iter()
                .map(|(work, _, items)| row(work.name(), if items.is_empty() { "free".into() } else { cost(items) }));
            ("Build in front of you", works.chain([row("demolish", "something of yours")]).collect())
        }
        Panel::Menu => {
            let colours = if session.painter.depth == Depth::True { "16 million" } else { "256" };
            let rows =
                [("Go on", ""), ("Keys", ""), ("Colours", colours), ("Back to the first village", ""), ("Leave", "")];
            ("Menu", rows.map(|(first, second)| row(first, second)).into())
        }
    };
    list(screen, title, rows, (panel.choices(me) > 0).then_some(session.choice));
}

/// In the middle of the screen. A long one shows the part around what is chosen.
fn list(screen: &mut Screen, title: &str, rows: Vec<Row>, chosen: Option<usize>) {
    let widest = |part: fn(&Row) -> &String| rows.iter().map(|row| words::width(part(row))).max().unwrap_or(0) as i32;
    let indent = Some(widest(|row| &row.0)).filter(|width| *width > 0).map_or(0, |width| width + 2);
    let room = rows.len().min(screen.size.y.max(6) as usize - 5);
    let size = Point::new((indent + widest(|row| &row.1)).max(title.len() as i32).max(20) + 4, room as i32 + 3);
    let Point { x, y } = (screen.size - size).over(2);
    let corner = Point::new(x.max(0), (y - 1).max(0));
    screen.fill(corner, size, DARK);
    screen.fill(corner, Point::new(size.x, 1), b'y');
    screen.write(corner + Point::new(2, 0), title, DARK, b'y');
    let skipped = chosen.map_or(0, |chosen| (chosen + 1).saturating_sub(room));
    for (y, (place, (first, second))) in (2..).zip(rows.iter().enumerate().skip(skipped).take(room)) {
        let paper = if chosen == Some(place) { b'b' } else { DARK };
        screen.fill(corner + Point::new(1, y), Point::new(size.x - 2, 1), paper);
        screen.write(corner + Point::new(2, y), first, b'w', paper);
        screen.write(corner + Point::new(2 + indent, y), second, b'l', paper);
    }
    if rows.len() > room + skipped {
        screen.write(
            corner + Point::new(2, size.y - 1),
            &format!("and {} more", rows.len() - room - skipped),
            b'S',
            DARK,
        );
    }
}

/// North is always up.
pub(super) fn minimap(screen: &mut Screen, world: &mut World, own: Who, mode: Mode) {
    let at = world.actors[own].position;
    let centre = (at + Point::new(MINIMAP_JUMP / 2, MINIMAP_JUMP / 2)).over(MINIMAP_JUMP).times(MINIMAP_JUMP);
    let corner = centre - Point::new(MINIMAP, MINIMAP).times(MINIMAP_SCALE / 2);
    let mut pixels = [[DARK; MINIMAP as usize]; MINIMAP as usize];
    for (y, row) in (0..).zip(&mut pixels) {
        for (x, pixel) in (0..).zip(row) {
            // A road shows if any of it is within the pixel.
            let first = corner + Point::new(x, y).times(MINIMAP_SCALE);
            let (chunk, steps) = (world.map.chunk(first.over(CHUNK)), 0..MINIMAP_SCALE);
            let tiles = steps.clone().flat_map(|y| steps.clone().map(move |x| chunk.tile(first + Point::new(x, y))));
            *pixel = tiles.min_by_key(|tile| !tile.ground.is_paved()).unwrap_or_default().ground.paints()[0];
        }
    }
    let chunks = centre.over(CHUNK).around(2).filter_map(|place| world.map.loaded(place));
    let sites =
        chunks.flat_map(|chunk| &chunk.sites).map(|site| (site.at, if site.is_village() { b'r' } else { b'v' }));
    for (place, paint) in sites.chain(world.players().map(|player| (player.position, b'b'))).chain([(at, b'w')]) {
        let Point { x, y } = (place - corner).over(MINIMAP_SCALE);
        pixels.get_mut(y as usize).and_then(|row| row.get_mut(x as usize)).into_iter().for_each(|it| *it = paint);
    }
    screen.fill(Point::new(0, 1), Point::new(MINIMAP + 1, MINIMAP / 2 + 1), BAR);
    for (y, [upper, lower]) in (1..).zip(pixels.as_chunks().0) {
        for (x, (&upper, &lower)) in (0..).zip(upper.iter().zip(lower)) {
            let halves = Cell { glyph: UPPER_HALF, ink: Colour::of(upper), paper: Colour::of(lower) };
            let whole = Cell::plain(Colour::of(if b"wbrv".contains(&lower) { lower } else { upper }));
            screen.set(Point::new(x, y), if mode == Mode::Text { whole } else { halves });
        }
    }
    screen.write(Point::new(1, MINIMAP / 2 + 1), &at.to_string(), b'l', BAR);
}
