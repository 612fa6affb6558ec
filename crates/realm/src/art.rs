//! Sprites: rows of the palette's letters, in which a dot is clear. Four of their pixels span a tile.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::palette::is_paint;

/// Pixels across a tile.
pub const GRAIN: i32 = 4;
/// Of a landmark that a model draws.
pub const TILE_SIZE: usize = 20;

/// In the built-in ones, the digits from 5 up stand for colours that the drawer chooses.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sprite(pub Vec<String>);

static BUILT_IN: LazyLock<HashMap<&str, Sprite>> = LazyLock::new(|| {
    let named = include_str!("sprites.txt").split("# ").filter_map(|entry| entry.split_once('\n'));
    named.map(|(name, rows)| (name, Sprite(rows.split_whitespace().map(Into::into).collect()))).collect()
});

impl Sprite {
    pub fn named(name: &str) -> Option<&'static Self> {
        BUILT_IN.get(name)
    }

    /// Checks what a model drew, and drops the empty rows below it, so that it stands on the ground.
    pub fn drawn(rows: &[String]) -> Result<Self, String> {
        if rows.len() != TILE_SIZE {
            return Err(format!("it has {} rows, not {TILE_SIZE}", rows.len()));
        }
        for (row, number) in rows.iter().zip(1..) {
            if row.len() != TILE_SIZE || !row.bytes().all(|letter| letter == b'.' || is_paint(letter)) {
                return Err(format!("row {number} is not {TILE_SIZE} of the palette's letters and dots"));
            }
        }
        let last = rows.iter().rposition(|row| row.contains(|letter| letter != '.')).ok_or("it is empty")?;
        Ok(Self(rows[..=last].to_vec()))
    }
}
