//! Places and directions. `x` grows to the east, and `y` to the south.

use std::fmt::{self, Display};
use std::ops::{Add, Sub};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Facing {
    North,
    East,
    #[default]
    South,
    West,
}

impl Point {
    /// No coordinate passes this, which is over 100 days' walk. It keeps sums and pixels within an `i32`.
    pub const EDGE: i32 = 50_000_000;

    pub const fn new(x: i32, y: i32) -> Self {
        Self { x, y }
    }

    pub fn within_the_edge(self) -> Self {
        Self::new(self.x.clamp(-Self::EDGE, Self::EDGE), self.y.clamp(-Self::EDGE, Self::EDGE))
    }

    /// A diagonal counts as one.
    pub fn distance(self, other: Self) -> i32 {
        (self.x - other.x).abs().max((self.y - other.y).abs())
    }

    pub fn steps_to(self, other: Self) -> i32 {
        (self.x - other.x).abs() + (self.y - other.y).abs()
    }

    pub fn times(self, factor: i32) -> Self {
        Self::new(self.x * factor, self.y * factor)
    }

    /// The square of that size which it is in.
    pub fn over(self, size: i32) -> Self {
        Self::new(self.x.div_euclid(size), self.y.div_euclid(size))
    }

    /// By quarter turns, clockwise about the origin.
    pub fn turned(self, quarters: i32) -> Self {
        let Self { x, y } = self;
        [Self::new(x, y), Self::new(-y, x), Self::new(-x, -y), Self::new(y, -x)][(quarters & 3) as usize]
    }

    /// The square around it, row by row.
    pub fn around(self, radius: i32) -> impl Iterator<Item = Self> {
        (-radius..=radius).flat_map(move |y| (-radius..=radius).map(move |x| self + Self::new(x, y)))
    }

    pub fn toward(self, other: Self) -> Facing {
        let Self { x, y } = other - self;
        match x.abs() > y.abs() {
            true if x > 0 => Facing::East,
            true => Facing::West,
            false if y < 0 => Facing::North,
            false => Facing::South,
        }
    }

    /// One of eight directions, in words.
    pub fn bearing(self, other: Self) -> &'static str {
        let Self { x, y } = other - self;
        let side = |along: i32, across: i32| if along.abs() * 2 > across.abs() { along.signum() + 1 } else { 1 };
        [["north-west", "north", "north-east"], ["west", "here", "east"], ["south-west", "south", "south-east"]]
            [side(y, x) as usize][side(x, y) as usize]
    }

    /// The same for the same place and salt, on every machine and in every release: terrain is made from it.
    pub fn hash(self, salt: u64) -> u32 {
        let mut mixed = (u64::from(self.x.cast_unsigned()) << 32 | u64::from(self.y.cast_unsigned()))
            ^ salt.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        for _ in 0..2 {
            mixed = (mixed ^ mixed >> 32).wrapping_mul(0xd6e8_feb8_6659_fd93);
        }
        (mixed >> 32) as u32
    }
}

impl Facing {
    pub const ALL: [Self; 4] = [Self::North, Self::East, Self::South, Self::West];

    pub fn step(self) -> Point {
        Point::new(0, -1).turned(self as i32)
    }

    pub fn turned(self, quarters: i32) -> Self {
        Self::ALL[((self as i32 + quarters) & 3) as usize]
    }
}

impl Add for Point {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.x + other.x, self.y + other.y)
    }
}

impl Sub for Point {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.x - other.x, self.y - other.y)
    }
}

impl Display for Point {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.x, self.y)
    }
}
