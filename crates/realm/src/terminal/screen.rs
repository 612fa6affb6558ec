//! A grid of cells.

use unicode_width::UnicodeWidthChar;

use crate::Point;
use crate::palette::{Colour, Paint};

pub(super) const UPPER_HALF: char = '▀';
/// In the cell that a wide glyph's right half covers.
pub(super) const TAIL: char = '\0';
pub(super) const DARK: Paint = b'0';

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Cell {
    pub glyph: char,
    pub ink: Colour,
    pub paper: Colour,
}

#[derive(Clone, Default)]
pub(super) struct Screen {
    pub size: Point,
    pub cells: Vec<Cell>,
}

impl Cell {
    pub const fn plain(paper: Colour) -> Self {
        Self { glyph: ' ', ink: paper, paper }
    }
}

impl Screen {
    pub fn filled(size: Point, cell: Cell) -> Self {
        Self { size, cells: vec![cell; (size.x * size.y) as usize] }
    }

    pub fn row(&self, y: i32) -> &[Cell] {
        &self.cells[(y * self.size.x) as usize..][..self.size.x as usize]
    }

    pub fn row_mut(&mut self, y: i32) -> &mut [Cell] {
        &mut self.cells[(y * self.size.x) as usize..][..self.size.x as usize]
    }

    /// Off the screen, it does nothing. A wide glyph that it cuts in half goes.
    pub fn set(&mut self, Point { x, y }: Point, cell: Cell) {
        if !(0..self.size.x).contains(&x) || !(0..self.size.y).contains(&y) {
            return;
        }
        let (row, x) = (self.row_mut(y), x as usize);
        if row[x].glyph == TAIL {
            row[x - 1].glyph = ' ';
        }
        if let Some(next) = row.get_mut(x + 1).filter(|next| next.glyph == TAIL) {
            next.glyph = ' ';
        }
        row[x] = cell;
    }

    /// Only what takes up a column or two is written, so no text can reach the terminal as a command.
    /// Returns the place after it.
    pub fn write(&mut self, mut at: Point, text: &str, ink: Paint, paper: Paint) -> Point {
        let (ink, paper) = (Colour::of(ink), Colour::of(paper));
        for glyph in text.chars().filter(|glyph| !glyph.is_control()) {
            let width = glyph.width().unwrap_or(0) as i32;
            if (1..=2).contains(&width) && at.x >= 0 && at.x + width <= self.size.x {
                self.set(at, Cell { glyph, ink, paper });
                if width == 2 {
                    self.set(at + Point::new(1, 0), Cell { glyph: TAIL, ink, paper });
                }
            }
            at.x += width;
        }
        at
    }

    pub fn fill(&mut self, corner: Point, size: Point, paper: Paint) {
        for index in 0..size.x.max(0) * size.y.max(0) {
            self.set(corner + Point::new(index % size.x, index / size.x), Cell::plain(Colour::of(paper)));
        }
    }
}
