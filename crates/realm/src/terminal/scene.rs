//! The world as cells, in each of the three modes.

use super::camera::{Mode, Viewport};
use super::picture::{MARGIN, Picture, tile_at};
use super::screen::{Cell, DARK, Screen, UPPER_HALF};
use crate::palette::Colour;
use crate::terrain::{CHUNK, Map};
use crate::{Point, Who, World};

/// Made or painted for one frame. The rest wait for the next, so that zooming out holds nobody up.
const CHUNKS_A_FRAME: usize = 9;
/// The bit of each dot in a braille pattern, row by row.
const DOTS: [u32; 8] = [0x01, 0x08, 0x02, 0x10, 0x04, 0x20, 0x40, 0x80];

/// Returns whether all of it was ready.
pub(super) fn draw(screen: &mut Screen, world: &mut World, view: &Viewport, own: Option<Who>) -> bool {
    let is_whole = load(&mut world.map, view);
    if view.camera.mode == Mode::Text {
        letters(screen, world, view, own);
        return is_whole;
    }
    let (picture, enlargement) = (Picture::of(world, view, own), view.camera.enlargement());
    let colour = |dot: Point| picture.colour(if enlargement == 1 { dot } else { dot.over(enlargement) });
    for y in 0..view.size.y {
        for (x, cell) in (0..).zip(screen.row_mut(view.top + y)) {
            let dot = view.dot_of(Point::new(x, y));
            *cell = match view.camera.mode {
                Mode::Braille => {
                    braille(std::array::from_fn(|it| colour(dot + Point::new(it as i32 % 2, it as i32 / 2))))
                }
                _ => Cell { glyph: UPPER_HALF, ink: colour(dot), paper: colour(dot + Point::new(0, 1)) },
            };
        }
    }
    is_whole
}

fn load(map: &mut Map, view: &Viewport) -> bool {
    let ((first, last), margin) = (view.tiles(), Point::new(MARGIN, MARGIN));
    let [one, other] = [first - margin, last + margin].map(|corner| corner.turned(-view.camera.turn).over(CHUNK));
    let (needs_picture, mut room) = (view.camera.grain() > 1 && view.camera.mode != Mode::Text, CHUNKS_A_FRAME);
    for y in one.y.min(other.y)..=one.y.max(other.y) {
        for place in (one.x.min(other.x)..=one.x.max(other.x)).map(|x| Point::new(x, y)) {
            if map.loaded(place).is_none_or(|chunk| needs_picture && !chunk.is_painted()) {
                let Some(left) = room.checked_sub(1) else { return false };
                room = left;
            }
            let chunk = map.chunk(place);
            needs_picture.then(|| chunk.picture());
        }
    }
    true
}

/// A cell has two colours: the commonest, and the one that stands out most from it.
fn braille(dots: [Colour; 8]) -> Cell {
    if dots.iter().all(|dot| *dot == dots[0]) {
        return Cell::plain(dots[0]);
    }
    let paper = dots.into_iter().max_by_key(|one| dots.iter().filter(|other| *other == one).count()).unwrap_or(dots[0]);
    let apart = |one: Colour, other: Colour| (one.brightness() - other.brightness()).abs() + i32::from(one != other);
    let ink = dots.into_iter().max_by_key(|dot| apart(*dot, paper)).unwrap_or(paper);
    let raised = dots.iter().zip(DOTS).filter(|(dot, _)| apart(**dot, ink) < apart(**dot, paper));
    Cell { glyph: char::from_u32(0x2800 + raised.map(|(_, bit)| bit).sum::<u32>()).unwrap_or(' '), ink, paper }
}

/// Plain ASCII, for a terminal or a font that has nothing else.
fn letters(screen: &mut Screen, world: &World, view: &Viewport, own: Option<Who>) {
    for y in 0..view.size.y {
        for (x, cell) in (0..).zip(screen.row_mut(view.top + y)) {
            let Some(tile) = tile_at(&world.map, view, view.dot_of(Point::new(x, y)).over(view.camera.scale())) else {
                continue;
            };
            let letter = tile.letters()[if view.camera.grain() == 1 { 0 } else { ((view.origin.x + x) & 1) as usize }];
            *cell = Cell { glyph: letter.into(), ink: Colour::of(tile.paint()), paper: Colour::of(DARK) };
        }
    }
    let others = world.actors.iter().filter(|actor| actor.is_present && view.shows(actor.position, 0));
    let marks = others.map(|actor| (actor, if actor.is_character() { "&" } else { "@" }, actor.voice()));
    for (actor, mark, paint) in marks.chain(own.map(|own| (&world.actors[own], "@", b'w'))) {
        let at = view.cell_of(actor.position, Point::default());
        if (view.top..view.top + view.size.y).contains(&at.y) {
            screen.write(at, mark, DARK, paint);
        }
    }
}
