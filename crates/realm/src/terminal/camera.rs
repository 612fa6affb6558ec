//! Which part of the world is shown, how large, and which way up.
//!
//! View coordinates are the world's, turned by the camera. They do not move with it, so a frame is the last one shifted.

use crate::Point;
use crate::art::GRAIN;

/// Pixels drawn across a tile, and how many times each is then enlarged.
const ZOOMS: [(i32, i32); 5] = [(1, 1), (1, 2), (GRAIN, 1), (GRAIN, 2), (GRAIN, 3)];
/// The player can stray this far from the middle before the view follows.
const SLACK: Point = Point::new(3, 2);
/// The free camera stays this near to the player.
const LEASH: i32 = 300;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    HalfBlocks,
    Braille,
    Text,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Camera {
    pub centre: Point,
    pub is_free: bool,
    pub turn: i32,
    pub zoom: usize,
    pub mode: Mode,
}

/// A camera on a part of the screen.
#[derive(Clone, Copy)]
pub(super) struct Viewport {
    pub camera: Camera,
    /// The screen's row that it starts at.
    pub top: i32,
    /// This and the next are in cells.
    pub size: Point,
    pub origin: Point,
}

impl Camera {
    pub const fn new() -> Self {
        Self { centre: Point::new(0, 0), is_free: false, turn: 0, zoom: 2, mode: Mode::HalfBlocks }
    }

    pub fn zoom_by(&mut self, steps: isize) {
        self.zoom = self.zoom.saturating_add_signed(steps).min(ZOOMS.len() - 1);
    }

    pub fn grain(self) -> i32 {
        ZOOMS[self.zoom].0
    }

    pub fn enlargement(self) -> i32 {
        ZOOMS[self.zoom].1
    }

    /// Dots across a tile.
    pub fn scale(self) -> i32 {
        self.grain() * self.enlargement()
    }

    /// Dots in a cell.
    pub fn cell(self) -> Point {
        if self.mode == Mode::HalfBlocks { Point::new(1, 2) } else { Point::new(2, 4) }
    }

    /// Keeps the player in a view of that many cells.
    pub fn follow(&mut self, player: Point, size: Point) {
        let room = |cells: i32, dots: i32, most: i32| {
            if self.is_free { LEASH } else { most.min(cells * dots / self.scale() / 7) }
        };
        let slack = Point::new(room(size.x, self.cell().x, SLACK.x), room(size.y, self.cell().y, SLACK.y));
        let Point { x, y } = (self.centre - player).turned(self.turn);
        self.centre = player + Point::new(x.clamp(-slack.x, slack.x), y.clamp(-slack.y, slack.y)).turned(-self.turn);
    }

    pub fn on(self, top: i32, size: Point) -> Viewport {
        let mut view = Viewport { camera: self, top: 0, size, origin: Point::default() };
        let middle = view.cell_of(self.centre, Point::new(self.scale() / 2, self.scale() / 2));
        (view.top, view.origin) = (top, middle - size.over(2));
        view
    }
}

impl Viewport {
    /// On the screen, for a dot that is `offset` from a tile's top left.
    pub fn cell_of(&self, tile: Point, offset: Point) -> Point {
        let (dot, cell) = (tile.turned(self.camera.turn).times(self.camera.scale()) + offset, self.camera.cell());
        Point::new(dot.x.div_euclid(cell.x), dot.y.div_euclid(cell.y) + self.top) - self.origin
    }

    /// The first dot of a cell, counted from the viewport's corner.
    pub fn dot_of(&self, cell: Point) -> Point {
        let (Point { x, y }, dots) = (self.origin + cell, self.camera.cell());
        Point::new(x * dots.x, y * dots.y)
    }

    /// The first and last tiles that show, in view coordinates.
    pub fn tiles(&self) -> (Point, Point) {
        (self.dot_of(Point::default()).over(self.camera.scale()), self.dot_of(self.size).over(self.camera.scale()))
    }

    pub fn shows(&self, tile: Point, margin: i32) -> bool {
        let ((first, last), Point { x, y }) = (self.tiles(), tile.turned(self.camera.turn));
        (first.x - margin..=last.x + margin).contains(&x) && (first.y - margin..=last.y + margin).contains(&y)
    }
}
