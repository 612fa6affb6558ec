//! Puts panels on a page, two to a row, with the speech above each drawing so that it covers no face.

use tiny_skia::{
    Color, FillRule, FilterQuality, Paint, PathBuilder, Pattern, Pixmap, Rect, SpreadMode, Stroke, Transform,
};
use toolyard_app::Face;
use toolyard_types::{Context, ErrorKind, Result};

use super::{Explanation, Panel, Screenplay};

const PANEL_WIDTH: f32 = 660.0;
const ART_HEIGHT: f32 = 440.0;
const GUTTER: f32 = 28.0;
const TITLE_HEIGHT: f32 = 104.0;
const PADDING: f32 = 16.0;
const LINE_HEIGHT: f32 = 32.0;
const NAME_HEIGHT: f32 = 24.0;
const TAIL: f32 = 18.0;
const CORNER: f32 = 18.0;
const SPEECH_WIDTH: f32 = 520.0;
const INK: [u8; 3] = [0x1c, 0x1f, 0x1e];
const MUTED: [u8; 3] = [0x5b, 0x66, 0x61];
const PAPER: [u8; 3] = [0xfb, 0xf8, 0xf0];
const SKY: [u8; 3] = [0xe6, 0xf0, 0xf2];
const NOTE: [u8; 3] = [0xff, 0xf0, 0xbf];
const WHITE: [u8; 3] = [0xff; 3];

struct Sheet {
    pixels: Pixmap,
    heading: Face,
    speech: Face,
    name: Face,
}

fn paint([red, green, blue]: [u8; 3]) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color_rgba8(red, green, blue, 255);
    paint
}

fn balloon_height(lines: usize) -> f32 {
    NAME_HEIGHT + lines as f32 * LINE_HEIGHT + 1.5 * PADDING
}

fn write(pixels: &mut Pixmap, face: &Face, line: &str, (left, baseline): (f32, f32), ink: [u8; 3]) {
    let (width, bytes) = (pixels.width() as usize, pixels.data_mut());
    face.draw(line, left, baseline, |x, y, coverage| {
        for (byte, ink) in bytes.iter_mut().skip((y * width + x) * 4).zip(ink) {
            *byte = (f32::from(*byte) * (1.0 - coverage) + f32::from(ink) * coverage) as u8;
        }
    });
}

/// As a PNG. There is a drawing for each panel.
pub(super) fn page(play: &Screenplay, drawings: &[Vec<u8>]) -> Result<Vec<u8>> {
    let (speech, unfit) = (Face::new(30.0, false)?, || ErrorKind::Limit.error("the comic does not fit on a page"));
    let speech_height = |panel: &Panel| {
        panel
            .lines
            .iter()
            .map(|line| balloon_height(speech.wrap(&line.text, SPEECH_WIDTH, 9).len()) + TAIL + 6.0)
            .sum::<f32>()
    };
    let cells = play.panels.len() + usize::from(play.explanation.is_some());
    let height_of =
        |row: usize| ART_HEIGHT + play.panels.iter().skip(2 * row).take(2).map(speech_height).fold(0.0, f32::max);
    let heights: Vec<f32> = (0..cells.div_ceil(2)).map(height_of).collect();
    let (width, height) =
        (2.0 * PANEL_WIDTH + 3.0 * GUTTER, TITLE_HEIGHT + heights.iter().map(|height| height + GUTTER).sum::<f32>());
    let pixels = Pixmap::new(width as u32, height as u32).ok_or_else(unfit)?;
    let mut sheet = Sheet { pixels, heading: Face::new(54.0, true)?, speech, name: Face::new(23.0, true)? };
    sheet.pixels.fill(Color::from_rgba8(PAPER[0], PAPER[1], PAPER[2], 255));
    for line in sheet.heading.wrap(&play.title, width - 3.0 * GUTTER, 1) {
        write(&mut sheet.pixels, &sheet.heading, &line, (GUTTER, TITLE_HEIGHT - 36.0), INK);
    }
    for cell in 0..cells {
        // One that is alone in its row is centred.
        let column = if cell + 1 == cells && cell % 2 == 0 { 0.5 } else { (cell % 2) as f32 };
        let top = TITLE_HEIGHT + heights[..cell / 2].iter().map(|height| height + GUTTER).sum::<f32>();
        let frame = Rect::from_xywh(GUTTER + column * (PANEL_WIDTH + GUTTER), top, PANEL_WIDTH, heights[cell / 2])
            .ok_or_else(unfit)?;
        match (play.panels.get(cell), &play.explanation) {
            (Some(panel), _) => {
                sheet.panel(frame, panel, &Pixmap::decode_png(&drawings[cell]).cannot("read a drawing")?)
            }
            (None, explanation) => explanation.iter().for_each(|explanation| sheet.explanation(frame, explanation)),
        }
        sheet.outline(&PathBuilder::from_rect(frame), 4.0);
    }
    sheet.pixels.encode_png().cannot("write the comic")
}

impl Sheet {
    fn outline(&mut self, path: &tiny_skia::Path, width: f32) {
        self.pixels.stroke_path(path, &paint(INK), &Stroke { width, ..Stroke::default() }, Transform::identity(), None);
    }

    fn panel(&mut self, frame: Rect, panel: &Panel, drawing: &Pixmap) {
        self.pixels.fill_rect(frame, &paint(SKY), Transform::identity(), None);
        let (scale, top) = (
            (PANEL_WIDTH / drawing.width() as f32).max(ART_HEIGHT / drawing.height() as f32),
            frame.bottom() - ART_HEIGHT,
        );
        let place = Transform::from_row(
            scale,
            0.0,
            0.0,
            scale,
            frame.left() - (drawing.width() as f32 * scale - PANEL_WIDTH) / 2.0,
            top,
        );
        let shader = Pattern::new(drawing.as_ref(), SpreadMode::Pad, FilterQuality::Bilinear, 1.0, place);
        for art in Rect::from_xywh(frame.left(), top, PANEL_WIDTH, ART_HEIGHT).iter() {
            self.pixels.fill_rect(
                *art,
                &Paint { shader: shader.clone(), ..Paint::default() },
                Transform::identity(),
                None,
            );
        }
        let mut top = frame.top() + PADDING;
        for line in &panel.lines {
            let (rows, name) = (
                self.speech.wrap(&line.text, SPEECH_WIDTH, 9),
                self.name.wrap(&line.speaker, SPEECH_WIDTH, 1).concat(),
            );
            let width = rows.iter().map(|row| self.speech.width(row)).fold(self.name.width(&name).max(80.0), f32::max)
                + 2.0 * PADDING;
            let place = panel
                .cast
                .iter()
                .position(|login| *login == line.speaker)
                .map_or(0.5, |place| (place as f32 + 0.5) / panel.cast.len() as f32);
            let mouth = frame.left() + place * PANEL_WIDTH;
            let left = (mouth - width / 2.0).min(frame.right() - PADDING - width).max(frame.left() + PADDING);
            let bottom = top + balloon_height(rows.len());
            self.balloon([left, top, left + width, bottom], mouth);
            write(&mut self.pixels, &self.name, &name, (left + PADDING, top + NAME_HEIGHT + 4.0), MUTED);
            for (row, number) in rows.iter().zip(1_u8..) {
                write(
                    &mut self.pixels,
                    &self.speech,
                    row,
                    (left + PADDING, top + NAME_HEIGHT + 4.0 + f32::from(number) * LINE_HEIGHT),
                    INK,
                );
            }
            top = bottom + TAIL + 6.0;
        }
    }

    /// Its tail points at whoever stands at `mouth`.
    fn balloon(&mut self, [left, top, right, bottom]: [f32; 4], mouth: f32) {
        let (mut path, tail) = (PathBuilder::new(), mouth.min(right - CORNER - TAIL).max(left + CORNER + TAIL));
        path.move_to(left + CORNER, top);
        path.line_to(right - CORNER, top);
        path.quad_to(right, top, right, top + CORNER);
        path.line_to(right, bottom - CORNER);
        path.quad_to(right, bottom, right - CORNER, bottom);
        for (x, y) in
            [(tail + TAIL / 1.5, bottom), (tail, bottom + TAIL), (tail - TAIL / 1.5, bottom), (left + CORNER, bottom)]
        {
            path.line_to(x, y);
        }
        path.quad_to(left, bottom, left, bottom - CORNER);
        path.line_to(left, top + CORNER);
        path.quad_to(left, top, left + CORNER, top);
        path.close();
        if let Some(path) = path.finish() {
            self.pixels.fill_path(&path, &paint(WHITE), FillRule::Winding, Transform::identity(), None);
            self.outline(&path, 2.5);
        }
    }

    fn explanation(&mut self, frame: Rect, Explanation { heading, text }: &Explanation) {
        self.pixels.fill_rect(frame, &paint(NOTE), Transform::identity(), None);
        let (left, room, mut baseline) =
            (frame.left() + 2.0 * PADDING, PANEL_WIDTH - 4.0 * PADDING, frame.top() + PADDING);
        for (face, words, step, most) in [(&self.heading, heading, 56.0, 2), (&self.speech, text, LINE_HEIGHT, 9)] {
            for row in face.wrap(words, room, most) {
                baseline += step;
                write(&mut self.pixels, face, &row, (left, baseline), INK);
            }
            baseline += PADDING / 2.0;
        }
    }
}
