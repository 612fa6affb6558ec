//! A TrueType font in a PDF: only the glyphs that are used, each tied to its character so that text can be selected.

use std::collections::BTreeMap;
use std::io::Write;

use pdf_writer::types::{CidFontType, FontFlags, SystemInfo, UnicodeCmap};
use pdf_writer::{Filter, Name, Pdf, Rect, Ref, Str};
use subsetter::GlyphRemapper;
use toolyard_types::{Context, Result};
use ttf_parser::{Face, GlyphId};

use crate::document::invalid;

const SYSTEM: SystemInfo = SystemInfo { registry: Str(b"Adobe"), ordering: Str(b"Identity"), supplement: 0 };

pub(super) struct Font<'a> {
    pub name: &'static str,
    data: &'a [u8],
    face: Face<'a>,
    remapper: GlyphRemapper,
    /// By the glyph's number in the subset.
    letters: BTreeMap<u16, char>,
}

pub(super) fn write_packed(pdf: &mut Pdf, id: Ref, data: &[u8]) -> Result<()> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::default());
    let packed = encoder.write_all(data).and_then(|()| encoder.finish()).cannot("write the PDF")?;
    pdf.stream(id, &packed).filter(Filter::FlateDecode);
    Ok(())
}

impl<'a> Font<'a> {
    pub fn new(name: &'static str, data: &'a [u8]) -> Result<Self> {
        let face = Face::parse(data, 0).ok().filter(|face| face.tables().glyf.is_some());
        let face = face.ok_or_else(|| invalid("`pdf_font` must be a font with TrueType outlines"))?;
        Ok(Self { name, data, face, remapper: GlyphRemapper::new(), letters: BTreeMap::new() })
    }

    /// In ems, if it has that letter.
    pub fn width(&self, letter: char) -> Option<f32> {
        Some(self.advance(self.face.glyph_index(letter)?))
    }

    fn advance(&self, glyph: GlyphId) -> f32 {
        f32::from(self.face.glyph_hor_advance(glyph).unwrap_or(0)) / f32::from(self.face.units_per_em())
    }

    pub fn encode(&mut self, letter: char) -> [u8; 2] {
        let code = self.remapper.remap(self.face.glyph_index(letter).unwrap_or_default().0);
        self.letters.entry(code).or_insert(letter);
        code.to_be_bytes()
    }

    /// Returns its id, unless it was never used.
    pub fn embed(&self, pdf: &mut Pdf, next: &mut Ref) -> Result<Option<Ref>> {
        if self.letters.is_empty() {
            return Ok(None);
        }
        let [font, descendant, descriptor, unicode, file] = [(); 5].map(|()| next.bump());
        let full_name = format!("RESUME+{}", self.name);
        let (name, scale) = (Name(full_name.as_bytes()), 1000.0 / f32::from(self.face.units_per_em()));
        (pdf.type0_font(font).base_font(name).encoding_predefined(Name(b"Identity-H")))
            .descendant_font(descendant)
            .to_unicode(unicode);
        (pdf.cid_font(descendant).subtype(CidFontType::Type2).base_font(name).system_info(SYSTEM))
            .font_descriptor(descriptor)
            .cid_to_gid_map_predefined(Name(b"Identity"))
            .widths()
            .consecutive(0, self.remapper.remapped_gids().map(|glyph| 1000.0 * self.advance(GlyphId(glyph))));
        let (bounds, scaled) = (self.face.global_bounding_box(), |units: i16| f32::from(units) * scale);
        (pdf.font_descriptor(descriptor).name(name).flags(FontFlags::SYMBOLIC).italic_angle(0.0).stem_v(80.0))
            .bbox(Rect::new(scaled(bounds.x_min), scaled(bounds.y_min), scaled(bounds.x_max), scaled(bounds.y_max)))
            .ascent(scaled(self.face.ascender()))
            .descent(scaled(self.face.descender()))
            .cap_height(scaled(self.face.capital_height().unwrap_or(self.face.ascender())))
            .font_file2(file);
        let mut map = UnicodeCmap::new(Name(b"Custom"), SYSTEM);
        self.letters.iter().for_each(|(code, letter)| map.pair(*code, *letter));
        pdf.cmap(unicode, &map.finish());
        write_packed(pdf, file, &subsetter::subset(self.data, 0, &self.remapper).cannot("embed the font")?)?;
        Ok(Some(font))
    }
}
