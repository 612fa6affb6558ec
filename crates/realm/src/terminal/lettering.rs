//! Names, speech and signs, over the scene.

use super::camera::{Mode, Viewport};
use super::screen::{DARK, Screen};
use crate::art::GRAIN;
use crate::palette::Paint;
use crate::{Point, Who, World, words};

const BUBBLE_COLUMNS: usize = 30;
const BUBBLE_LINES: usize = 4;
const MAX_BUBBLES: usize = 5;
/// In tiles, how near a player and a character must be for their names to show.
const NAME_RANGE: [i32; 2] = [6, 3];

pub(super) fn draw(screen: &mut Screen, world: &World, view: &Viewport, own: Who) {
    let (me, camera) = (&world.actors[own], view.camera);
    let head = if camera.mode == Mode::Text || camera.grain() == 1 { 0 } else { camera.scale() * 2 / GRAIN };
    let above = |at: Point| view.cell_of(at, Point::new(camera.scale() / 2, -head)) - Point::new(0, 1);
    let mut write = |middle: Point, text: &str, ink: Paint, paper: Paint| {
        let width = words::width(text) as i32;
        if (view.top..view.top + view.size.y).contains(&middle.y) {
            screen.write(
                Point::new((middle.x - width / 2).min(view.size.x - width).max(0), middle.y),
                text,
                ink,
                paper,
            );
        }
    };
    let mut people: Vec<_> = world.actors.iter().filter(|it| it.is_present && view.shows(it.position, 0)).collect();
    people.sort_by_key(|actor| -actor.position.steps_to(me.position));
    let mut named = Vec::<(Point, usize)>::new();
    for actor in people.iter().rev().filter(|actor| actor.id != me.id) {
        let has_quest = actor.consciousness.as_ref().is_some_and(|mind| mind.quest.is_some());
        let is_near = actor.position.distance(me.position) <= NAME_RANGE[usize::from(actor.is_character())];
        let is_covered = |at: Point| {
            let overlaps =
                |(other, length): &(Point, usize)| 2 * at.x.abs_diff(other.x) as usize <= length + actor.name.len();
            named.iter().filter(|(other, _)| other.y == at.y).any(overlaps)
        };
        match above(actor.position) {
            at if is_covered(at) => {}
            at if actor.live.is_thinking => write(at, " ... ", DARK, b'c'),
            at if actor.is_asleep() && !is_near => write(at, "zZ", b'B', DARK),
            at if is_near => {
                write(at, &actor.name, actor.voice(), DARK);
                named.push((at, actor.name.len()));
            }
            at if has_quest && !me.errands.contains(&actor.name) && camera.grain() > 1 => write(at, "!", DARK, b'y'),
            _ => {}
        }
    }
    let speeches = people.iter().filter_map(|actor| Some((actor.position, actor.speech(world.clock)?, b'c')));
    let labels = me.position.around(2).filter_map(|at| Some((at, world.map.edit(at)?.label.as_deref()?, b't')));
    let bubbles: Vec<_> = labels.chain(speeches).collect();
    for (at, text, paper) in &bubbles[bubbles.len().saturating_sub(MAX_BUBBLES)..] {
        let mut lines = words::wrap(text, BUBBLE_COLUMNS);
        if lines.len() > BUBBLE_LINES {
            lines.truncate(BUBBLE_LINES);
            lines[BUBBLE_LINES - 1].push_str("...");
        }
        let width = lines.iter().map(|line| words::width(line)).max().unwrap_or(0);
        for (rise, line) in (1..).zip(lines.iter().rev()) {
            let padded = format!(" {line}{} ", " ".repeat(width - words::width(line)));
            write(above(*at) - Point::new(0, rise), &padded, b'k', *paper);
        }
    }
}
