//! The image that stands for a page when its link is shared.

use ab_glyph::{Font, FontRef, PxScaleFont, ScaleFont, point};
use toolyard_types::{Context, Result, text};

const WIDTH: usize = 1200;
const HEIGHT: usize = 630;
const MARGIN: f32 = 80.0;
const STRIPE: usize = 14;
/// The palette has this many steps from the paper to each ink.
const SHADES: u8 = 64;
const PAPER: [u8; 3] = [0x14, 0x17, 0x16];
const INKS: [[u8; 3]; 3] = [[0xec, 0xef, 0xed], [0xa3, 0xad, 0xa8], [0x5e, 0xd3, 0xb0]];

#[derive(Clone, Copy)]
enum Ink {
    Text,
    Muted,
    Accent,
}

pub struct Card<'a> {
    pub above: &'a str,
    pub title: &'a str,
    pub description: &'a str,
    pub below: &'a str,
}

impl Card<'_> {
    pub fn png(&self) -> Result<Vec<u8>> {
        let [regular, bold] = [notosans::REGULAR_TTF, notosans::BOLD_TTF].map(FontRef::try_from_slice);
        let (regular, bold) = (regular.cannot("read the font")?, bold.cannot("read the font")?);
        let mut pixels = vec![0; WIDTH * HEIGHT];
        pixels[..WIDTH * STRIPE].fill(shade(Ink::Accent, 1.0));
        let blocks = [
            (self.above, &regular, 46.0, Ink::Muted, 130.0, 1),
            (self.title, &bold, 104.0, Ink::Text, 230.0, 1),
            (self.description, &regular, 50.0, Ink::Text, 320.0, 3),
            (self.below, &bold, 42.0, Ink::Accent, 560.0, 1),
        ];
        for (text, font, size, ink, baseline, most) in blocks {
            let font = font.as_scaled(size);
            for (line, row) in wrap(&font, text, most).iter().zip(0u8..) {
                draw(&mut pixels, &font, line, baseline + f32::from(row) * size * 1.1, ink);
            }
        }
        let mix = |ink: [u8; 3], step: u8| {
            let share = f32::from(step) / f32::from(SHADES - 1);
            [0, 1, 2].map(|channel| (f32::from(PAPER[channel]) * (1.0 - share) + f32::from(ink[channel]) * share) as u8)
        };
        let mut file = Vec::new();
        let mut encoder = png::Encoder::new(&mut file, WIDTH as u32, HEIGHT as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_compression(png::Compression::Fast);
        encoder
            .set_palette(INKS.iter().flat_map(|ink| (0..SHADES).flat_map(|step| mix(*ink, step))).collect::<Vec<_>>());
        encoder.write_header().and_then(|mut writer| writer.write_image_data(&pixels)).cannot("draw the card")?;
        Ok(file)
    }
}

fn shade(ink: Ink, coverage: f32) -> u8 {
    ink as u8 * SHADES + (coverage.min(1.0) * f32::from(SHADES - 1)) as u8
}

fn wrap(font: &PxScaleFont<&FontRef>, text: &str, most: usize) -> Vec<String> {
    let (whole, room) = (text::head(text, 1000), WIDTH as f32 - 2.5 * MARGIN);
    let whole = whole.split_whitespace().collect::<Vec<_>>().join(" ");
    let (mut rest, mut lines) = (whole.as_str(), Vec::new());
    while !rest.is_empty() && lines.len() < most {
        let mut width = 0.0;
        let overflow = rest.char_indices().find(|(_, letter)| {
            width += font.h_advance(font.glyph_id(*letter));
            width > room
        });
        let end = overflow.map_or(rest.len(), |(at, _)| rest[..at].rfind(' ').unwrap_or(at));
        let is_cut = lines.len() + 1 == most && end < rest.len();
        lines.push(format!("{}{}", &rest[..end], if is_cut { "…" } else { "" }));
        rest = rest[end..].trim_start();
    }
    lines
}

fn draw(pixels: &mut [u8], font: &PxScaleFont<&FontRef>, line: &str, baseline: f32, ink: Ink) {
    let mut left = MARGIN;
    for mut glyph in line.chars().map(|letter| font.scaled_glyph(letter)) {
        glyph.position = point(left, baseline);
        left += font.h_advance(glyph.id);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, coverage| {
            let place = (corner.y as usize + y as usize) * WIDTH + corner.x as usize + x as usize;
            if let Some(pixel) = pixels.get_mut(place).filter(|_| coverage > 0.02) {
                *pixel = shade(ink, coverage).max(*pixel);
            }
        });
    }
}
