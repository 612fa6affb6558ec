//! The image that stands for a page when its link is shared.

use toolyard_types::{Context, Result};

use crate::Face;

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
        let mut pixels = vec![0; WIDTH * HEIGHT];
        pixels[..WIDTH * STRIPE].fill(shade(Ink::Accent, 1.0));
        let blocks = [
            (self.above, false, 46.0, Ink::Muted, 130.0, 1),
            (self.title, true, 104.0, Ink::Text, 230.0, 1),
            (self.description, false, 50.0, Ink::Text, 320.0, 3),
            (self.below, true, 42.0, Ink::Accent, 560.0, 1),
        ];
        for (text, is_bold, size, ink, baseline, most) in blocks {
            let face = Face::new(size, is_bold)?;
            for (line, row) in face.wrap(text, WIDTH as f32 - 2.5 * MARGIN, most).iter().zip(0u8..) {
                face.draw(line, MARGIN, baseline + f32::from(row) * size * 1.1, |x, y, coverage| {
                    if let Some(pixel) = pixels.get_mut(y * WIDTH + x).filter(|_| coverage > 0.02) {
                        *pixel = shade(ink, coverage).max(*pixel);
                    }
                });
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
