//! Turns what a terminal shows into what it should show, in few bytes.

use std::fmt::Write;
use std::ops::Range;

use super::screen::{Cell, DARK, Screen, TAIL, UPPER_HALF};
use crate::Point;
use crate::palette::{Colour, Depth};

const UNKNOWN: Cell = Cell { glyph: '\u{1}', ..Cell::plain(Colour::of(DARK)) };
/// Shifting a row costs about as much as writing this many cells.
const SHIFT_COST: usize = 2;
/// A gap this short is cheaper to write again than to jump.
const SHORT_GAP: i32 = 3;

/// How far the picture has moved since the last frame.
#[derive(Default)]
pub(super) struct Scroll {
    pub rows: Range<i32>,
    pub by: Point,
    /// A panel at the left edge may cover this many columns, which then need not move.
    pub pinned: i32,
}

/// What is known of the terminal.
pub(super) struct Painter {
    pub depth: Depth,
    shown: Screen,
    row: Option<i32>,
    column: Option<i32>,
    ink: Option<Colour>,
    paper: Option<Colour>,
    out: String,
}

fn differences(one: &[Cell], other: &[Cell]) -> usize {
    one.iter().zip(other).filter(|(one, other)| one != other).count()
}

/// The same, were `old` first moved along by `by` cells.
fn differences_after(by: i32, old: &[Cell], new: &[Cell]) -> usize {
    let gap = (by.unsigned_abs() as usize).min(old.len());
    gap + if by > 0 { differences(old, &new[gap..]) } else { differences(&old[gap..], new) }
}

fn shift(cells: &mut [Cell], by: i32) {
    let (gap, length) = (by.unsigned_abs() as usize, cells.len());
    if by > 0 {
        cells.rotate_right(gap);
        cells[..gap].fill(UNKNOWN);
    } else {
        cells.rotate_left(gap);
        cells[length - gap..].fill(UNKNOWN);
    }
}

fn has_wide(row: &[Cell]) -> bool {
    row.iter().any(|cell| cell.glyph == TAIL)
}

impl Painter {
    /// Its first frame is drawn whole.
    pub fn new(depth: Depth) -> Self {
        Self { depth, shown: Screen::default(), row: None, column: None, ink: None, paper: None, out: String::new() }
    }

    pub fn paint(&mut self, mut next: Screen, scroll: Scroll) -> String {
        for cell in &mut next.cells {
            (cell.ink, cell.paper) = (cell.ink.at(self.depth), cell.paper.at(self.depth));
            if cell.glyph == ' ' || (cell.ink == cell.paper && cell.glyph == UPPER_HALF) {
                *cell = Cell::plain(cell.paper);
            }
        }
        if self.shown.size == next.size {
            self.scroll_rows(&next, &scroll);
            self.scroll_columns(&next, &scroll);
        } else {
            *self = Self { shown: Screen::filled(next.size, UNKNOWN), ..Self::new(self.depth) };
        }
        let shown = std::mem::take(&mut self.shown);
        for y in (0..next.size.y).filter(|y| shown.row(*y) != next.row(*y)) {
            self.paint_row(y, shown.row(y), next.row(y));
        }
        self.shown = next;
        std::mem::take(&mut self.out)
    }

    fn scroll_rows(&mut self, next: &Screen, Scroll { rows, by, .. }: &Scroll) {
        let width = next.size.x;
        let cells = (rows.start * width) as usize..(rows.end * width) as usize;
        if by.y == 0 || by.y.abs() >= rows.len() as i32 || by.x.abs() >= width {
            return;
        }
        let (old, new) = (&mut self.shown.cells[cells.clone()], &next.cells[cells]);
        if differences_after(by.y * width + by.x, old, new) < differences_after(by.x, old, new) {
            shift(old, by.y * width);
            let way = if by.y > 0 { 'T' } else { 'S' };
            let _ = write!(self.out, "\x1b[{};{}r\x1b[{}{way}\x1b[r", rows.start + 1, rows.end, by.y.abs());
            (self.row, self.column) = (None, None);
        }
    }

    /// Few terminals scroll sideways, but all can insert and delete characters in a row.
    fn scroll_columns(&mut self, next: &Screen, Scroll { rows, by, pinned }: &Scroll) {
        if by.x == 0 || by.x.abs() + pinned >= next.size.x {
            return;
        }
        for y in rows.clone() {
            let (old, new) = (self.shown.row(y), next.row(y));
            let cost = |from: usize| {
                differences(&old[..from], new) + differences_after(by.x, &old[from..], &new[from..]) + SHIFT_COST
            };
            let from = std::cmp::min_by_key(0, *pinned as usize, |from| cost(*from));
            if cost(from) < differences(old, new) && !has_wide(old) {
                self.go_to(from as i32, y);
                let _ = write!(self.out, "\x1b[{}{}", by.x.abs(), if by.x > 0 { '@' } else { 'P' });
                shift(&mut self.shown.row_mut(y)[from..], by.x);
            }
        }
    }

    fn paint_row(&mut self, y: i32, old: &[Cell], new: &[Cell]) {
        // Terminals disagree on the width of some glyphs. Writing the whole row keeps any slip within it.
        let is_whole = has_wide(old) || has_wide(new);
        for (x, cell) in (0..).zip(new).filter(|(x, cell)| is_whole || old[*x as usize] != **cell) {
            if cell.glyph != TAIL {
                let gap = self.column.filter(|from| self.row == Some(y) && (1..=SHORT_GAP).contains(&(x - from)));
                match gap.map(|from| &new[from as usize..x as usize]) {
                    Some(gap) if gap.iter().all(|it| it.glyph == ' ' && Some(it.paper) == self.paper) => {
                        gap.iter().for_each(|it| self.put(*it))
                    }
                    _ => self.go_to(x, y),
                }
                self.put(*cell);
            }
            (self.row, self.column) = (Some(y), Some(x + 1).filter(|next| *next < new.len() as i32));
        }
        self.column.take_if(|_| is_whole);
    }

    fn go_to(&mut self, x: i32, y: i32) {
        let _ = match (self.row.map(|row| y - row), self.column.map(|column| x - column)) {
            (Some(down @ 0..=2), across) => {
                self.out.extend(std::iter::repeat_n('\n', down as usize));
                match across {
                    Some(0) => Ok(()),
                    _ if x == 0 => write!(self.out, "\r"),
                    Some(back @ -3..0) => write!(self.out, "{}", "\x08".repeat(-back as usize)),
                    Some(back @ ..0) => write!(self.out, "\x1b[{}D", -back),
                    Some(on) => write!(self.out, "\x1b[{on}C"),
                    None => write!(self.out, "\x1b[{}G", x + 1),
                }
            }
            _ => write!(self.out, "\x1b[{};{}H", y + 1, x + 1),
        };
        (self.row, self.column) = (Some(y), Some(x));
    }

    /// A run of one colour sets it once.
    fn put(&mut self, Cell { mut glyph, mut ink, mut paper }: Cell) {
        let kept = |ink, paper| 2 * u8::from(self.paper == Some(paper)) + u8::from(self.ink == Some(ink));
        if glyph == UPPER_HALF && kept(paper, ink) > kept(ink, paper) {
            (glyph, ink, paper) = ('▄', paper, ink);
        }
        let new_ink = (glyph != ' ' && self.ink.replace(ink) != Some(ink)).then(|| ink.code(self.depth));
        let new_paper = (self.paper.replace(paper) != Some(paper)).then(|| paper.code(self.depth));
        match (new_ink, new_paper) {
            (Some(ink), Some(paper)) => self.out.extend(["\x1b[38;", ink, ";48;", paper, "m"]),
            (Some(ink), None) => self.out.extend(["\x1b[38;", ink, "m"]),
            (None, Some(paper)) => self.out.extend(["\x1b[48;", paper, "m"]),
            (None, None) => {}
        }
        self.out.push(glyph);
    }
}
