//! Text in images that Toolyard draws.

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont, point};
use toolyard_types::{Context, Result, text};

/// Noto Sans, at one size and weight.
pub struct Face(PxScaleFont<FontRef<'static>>);

impl Face {
    pub fn new(size: f32, is_bold: bool) -> Result<Self> {
        let font = FontRef::try_from_slice(if is_bold { notosans::BOLD_TTF } else { notosans::REGULAR_TTF });
        Ok(Self(font.cannot("read the font")?.into_scaled(size)))
    }

    pub fn width(&self, line: &str) -> f32 {
        line.chars().map(|letter| self.0.h_advance(self.0.glyph_id(letter))).sum()
    }

    /// Up to `most` lines, the last of which is marked if it was cut.
    pub fn wrap(&self, text: &str, room: f32, most: usize) -> Vec<String> {
        let whole = text::head(text, 2000).split_whitespace().collect::<Vec<_>>().join(" ");
        let (mut rest, mut lines) = (whole.as_str(), Vec::new());
        while !rest.is_empty() && lines.len() < most {
            let mut width = 0.0;
            let overflow = rest.char_indices().find(|(_, letter)| {
                width += self.0.h_advance(self.0.glyph_id(*letter));
                width > room
            });
            let end = overflow.map_or(rest.len(), |(at, _)| rest[..at].rfind(' ').unwrap_or(at));
            let is_cut = lines.len() + 1 == most && end < rest.len();
            lines.push(format!("{}{}", &rest[..end], if is_cut { "…" } else { "" }));
            rest = rest[end..].trim_start();
        }
        lines
    }

    /// `plot` gets each pixel's column and row, and how much of it is covered.
    pub fn draw(&self, line: &str, mut left: f32, baseline: f32, mut plot: impl FnMut(usize, usize, f32)) {
        for mut glyph in line.chars().map(|letter| self.0.scaled_glyph(letter)) {
            glyph.position = point(left, baseline);
            left += self.0.h_advance(glyph.id);
            let Some(outline) = self.0.outline_glyph(glyph) else { continue };
            let corner = outline.px_bounds().min;
            outline.draw(|x, y, coverage| {
                plot(corner.x as usize + x as usize, corner.y as usize + y as usize, coverage.min(1.0))
            });
        }
    }
}
