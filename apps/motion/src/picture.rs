//! A contact sheet as a PNG.

use toolyard_app::Face;
use toolyard_kinetics::{Clip, Report, Sheet};
use toolyard_types::{Context, Result};

pub(crate) const MOMENTS: u8 = 8;
pub(crate) const HEIGHT: u16 = 280;
const INK: f32 = 40.0;

/// A few moments from the front, with no words.
pub(crate) fn thumbnail(clip: &Clip) -> Result<Vec<u8>> {
    encoded(&clip.sheet(&clip.check(), 5, 200).front_row())
}

pub(crate) fn png(clip: &Clip, report: &Report, moments: u8, height: u16) -> Result<Vec<u8>> {
    let (mut sheet, face) = (clip.sheet(report, moments.into(), height.into()), Face::new(18.0, false)?);
    for (left, baseline, words) in &sheet.captions {
        face.draw(words, *left as f32, *baseline as f32, |x, y, coverage| {
            let at = 3 * (y * sheet.width + x);
            for channel in sheet.pixels.get_mut(at..at + 3).filter(|_| x < sheet.width).unwrap_or_default() {
                *channel = (f32::from(*channel) * (1.0 - coverage) + INK * coverage) as u8;
            }
        });
    }
    encoded(&sheet)
}

fn encoded(sheet: &Sheet) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, sheet.width as u32, sheet.height as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header().and_then(|mut writer| writer.write_image_data(&sheet.pixels)).cannot("draw the sheet")?;
    Ok(file)
}
