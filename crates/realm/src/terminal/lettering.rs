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
    // The middle of each line that is written, and its width.
    let mut taken = Vec::new();
    for actor in people.iter().rev().filter(|actor| actor.id != me.id) {
        let has_quest = actor.consciousness.as_ref().is_some_and(|mind| mind.quest.is_some());
        let is_near = actor.position.distance(me.position) <= NAME_RANGE[usize::from(actor.is_character())];
        match above(actor.position) {
            at if overlaps(&taken, at, actor.name.len()) => {}
            at if actor.live.is_thinking => write(at, " ... ", DARK, b'c'),
            at if actor.is_asleep() && !is_near => write(at, "zZ", b'B', DARK),
            at if is_near => {
                write(at, &actor.name, actor.voice(), DARK);
                taken.push((at, actor.name.len()));
            }
            at if has_quest && !me.errands.contains(&actor.name) && camera.grain() > 1 => write(at, "!", DARK, b'y'),
            _ => {}
        }
    }
    let speeches = people.iter().filter_map(|actor| Some((actor.position, actor.speech(world.clock)?, b'c')));
    let labels = me.position.around(2).filter_map(|at| Some((at, world.map.edit(at)?.label.as_deref()?, b't')));
    let bubbles: Vec<_> = labels.chain(speeches).collect();
    for (at, text, paper) in bubbles.iter().rev().take(MAX_BUBBLES) {
        let mut lines = words::wrap(text, BUBBLE_COLUMNS);
        if lines.len() > BUBBLE_LINES {
            lines.truncate(BUBBLE_LINES);
            lines[BUBBLE_LINES - 1].push_str("...");
        }
        let (width, height) = (lines.iter().map(|line| words::width(line)).max().unwrap_or(0), lines.len() as i32);
        let mut top = above(*at) - Point::new(0, height);
        while (0..height).any(|row| overlaps(&taken, top + Point::new(0, row), width + 2)) {
            top.y -= 1;
        }
        for (middle, line) in (0..).map(|row| top + Point::new(0, row)).zip(lines) {
            write(middle, &format!(" {line}{} ", " ".repeat(width - words::width(&line))), b'k', *paper);
            taken.push((middle, width + 2));
        }
    }
}

fn overlaps(taken: &[(Point, usize)], middle: Point, width: usize) -> bool {
    taken.iter().any(|(other, own)| other.y == middle.y && 2 * middle.x.abs_diff(other.x) as usize <= own + width)
}
