//! The world as pixels: its ground, then things and people from back to front, then the light.

use super::camera::Viewport;
use super::screen::DARK;
use crate::actor::Actor;
use crate::art::{GRAIN, Sprite};
use crate::palette::{Colour, Light, Paint};
use crate::terrain::{CHUNK, Map, Thing, Tile};
use crate::{Point, Who, World};

/// In tiles, how far outside the view a sprite or a light can be and still reach into it.
pub(super) const MARGIN: i32 = 5;
const ROOFS: [[Paint; 2]; 4] = [*b"Rr", *b"Bb", *b"oN", *b"Rr"];
/// In pixels.
const LAMP_REACH: i32 = 15;
const LANTERN_REACH: i32 = 9;

pub(super) struct Picture {
    corner: Point,
    size: Point,
    paints: Vec<Paint>,
    lights: Vec<Light>,
}

struct Figure<'a> {
    rows: &'a [String],
    /// The middle of its base.
    foot: Point,
    /// What the digits from 5 up stand for.
    own: [Paint; 5],
    /// Rows of it that are under water.
    sunk: usize,
}

/// A tile in view coordinates, unless its chunk is still to be made.
pub(super) fn tile_at(map: &Map, view: &Viewport, at: Point) -> Option<Tile> {
    let at = at.turned(-view.camera.turn);
    Some(map.loaded(at.over(CHUNK))?.tile(at))
}

impl Picture {
    pub fn of(world: &World, view: &Viewport, own: Option<Who>) -> Self {
        let enlargement = view.camera.enlargement();
        let corner = view.dot_of(Point::default()).over(enlargement);
        let size = view.dot_of(view.size).over(enlargement) - corner + Point::new(1, 1);
        let area = (size.x * size.y) as usize;
        let light = if view.camera.grain() == 1 { Light::Day } else { world.clock.light() };
        let mut picture = Self { corner, size, paints: vec![DARK; area], lights: vec![light; area] };
        picture.lay_ground(&world.map, view);
        let people = world.actors.iter().filter(|actor| actor.is_present && view.shows(actor.position, MARGIN));
        if view.camera.grain() == 1 {
            let marks = people.map(|actor| (actor.position, if actor.is_character() { b'y' } else { b'w' }));
            for (at, paint) in marks.chain(own.map(|own| (world.actors[own].position, b'O'))) {
                picture.set(at.turned(view.camera.turn), paint);
            }
        } else {
            picture.stand(world, view, people.collect(), own.map(|own| &world.actors[own]));
        }
        picture
    }

    fn index(&self, at: Point) -> Option<usize> {
        let Point { x, y } = at - self.corner;
        ((0..self.size.x).contains(&x) && (0..self.size.y).contains(&y)).then(|| (y * self.size.x + x) as usize)
    }

    pub fn colour(&self, at: Point) -> Colour {
        self.index(at).map_or(Colour::of(DARK), |index| Colour::lit(self.paints[index], self.lights[index]))
    }

    fn set(&mut self, at: Point, paint: Paint) {
        self.index(at).into_iter().for_each(|index| self.paints[index] = paint);
    }

    fn lay_ground(&mut self, map: &Map, view: &Viewport) {
        let (grain, back) = (view.camera.grain(), -view.camera.turn);
        let (span, step) = (CHUNK * grain, Point::new(1, 0).turned(back));
        for (y, row) in (0..).zip(self.paints.chunks_mut(self.size.x as usize)) {
            // A pixel turns about its middle, and a tile about the middle of the first tile.
            let middle = Point::new(grain - 1, grain - 1);
            let mut at = (((self.corner + Point::new(0, y)).times(2) - middle).turned(back) + middle).over(2);
            let mut rest = row;
            while !rest.is_empty() {
                let (place, start) = (at.over(span), at - at.over(span).times(span));
                let along = if step.y == 0 { start.x } else { start.y };
                let length = if step.x + step.y > 0 { span - along } else { along + 1 };
                let run;
                (run, rest) = rest.split_at_mut(rest.len().min(length as usize));
                match map.loaded(place) {
                    Some(chunk) if grain == 1 => {
                        (0..).zip(run).for_each(|(x, paint)| *paint = chunk.tile(at + step.times(x)).map_paint())
                    }
                    Some(chunk) if chunk.is_painted() => {
                        let (picture, first, stride) =
                            (chunk.picture(), start.y * span + start.x, step.y * span + step.x);
                        (0..).zip(run).for_each(|(x, paint)| *paint = picture[(first + x * stride) as usize]);
                    }
                    _ => {}
                }
                at = at + step.times(length);
            }
        }
    }

    fn stand(&mut self, world: &World, view: &Viewport, people: Vec<&Actor>, own: Option<&Actor>) {
        let ((first, last), turn) = (view.tiles(), view.camera.turn);
        let foot = |at: Point| at.times(GRAIN) + Point::new(GRAIN / 2, GRAIN);
        let (mut figures, mut lights) = (Vec::new(), Vec::new());
        for at in (first.y - MARGIN..=last.y + MARGIN)
            .flat_map(|y| (first.x - MARGIN..=last.x + MARGIN).map(move |x| Point::new(x, y)))
        {
            let (thing, place) = (tile_at(&world.map, view, at).unwrap_or_default().thing, at.turned(-turn));
            let sprite = match thing {
                Thing::Nothing | Thing::Wall => continue,
                Thing::Landmark => {
                    let sites = world.map.loaded(place.over(CHUNK)).map_or(&[][..], |chunk| &chunk.sites);
                    sites.iter().find(|site| site.at == place).and_then(|site| world.sprite_of(site))
                }
                thing => Sprite::named(thing.name()),
            };
            let [roof, eaves] = ROOFS[place.hash(0) as usize % ROOFS.len()];
            let base = foot(at + Point::new(0, thing.is_large().into()));
            figures.extend(sprite.map(|it| Figure { rows: &it.0, foot: base, own: [0, 0, 0, roof, eaves], sunk: 0 }));
            lights.extend(thing.shines().then_some((foot(at), LAMP_REACH)));
        }
        let figure = |actor: &Actor| {
            let (at, [hair, skin, clothes]) = (actor.position.turned(turn), actor.paints());
            let pose = ["north", "east", "south", "west"][actor.facing.turned(turn) as usize];
            let rows = Sprite::named(if actor.is_asleep() { "asleep" } else { pose }).map_or(&[][..], |it| &it.0);
            let is_wading = tile_at(&world.map, view, at).is_some_and(|tile| tile.ground.is_water());
            Figure { rows, foot: foot(at), own: [hair, skin, clothes, 0, 0], sunk: 2 * usize::from(is_wading) }
        };
        figures.extend(people.iter().copied().filter(|actor| !actor.is_indoors()).chain(own).map(figure));
        figures.sort_by_key(|figure| figure.foot.y);
        // One's own head shows over whatever is in front.
        figures.extend(own.map(|own| Figure { sunk: 3, ..figure(own) }));
        figures.iter().for_each(|figure| self.draw(figure));
        if world.clock.light() == Light::Night {
            lights.extend(own.map(|own| (foot(own.position.turned(turn)), LANTERN_REACH)));
            lights.into_iter().for_each(|(foot, reach)| self.shine(foot - Point::new(0, GRAIN / 2), reach));
        }
    }

    fn draw(&mut self, Figure { rows, foot, own, sunk }: &Figure) {
        for (y, row) in (foot.y - rows.len() as i32..).zip(&rows[..rows.len().saturating_sub(*sunk)]) {
            for (x, letter) in (foot.x - row.len() as i32 / 2..).zip(row.bytes()) {
                match letter {
                    b'.' => {}
                    b'5'..=b'9' => self.set(Point::new(x, y), own[usize::from(letter - b'5')]),
                    paint => self.set(Point::new(x, y), paint),
                }
            }
        }
    }

    fn shine(&mut self, centre: Point, reach: i32) {
        for at in centre.around(reach) {
            let Point { x, y } = (at - centre).times(2) + Point::new(1, 1);
            if let Some(index) = self.index(at).filter(|_| x * x + y * y < 4 * reach * reach) {
                self.lights[index] = Light::Dusk;
            }
        }
    }
}
