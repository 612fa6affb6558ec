//! The built-in theme as a PDF: one column of real text, which a screening program reads in order.

use pdf_writer::types::{ActionType, AnnotationType};
use pdf_writer::{Content, Name, Pdf, Rect, Ref, Str, TextStr};
use toolyard_types::{Context, ErrorKind, Result};
use unicode_normalization::UnicodeNormalization;

use super::outline::{Entry, Outline};
use super::pdf_font::{Font, write_packed};
use crate::document::joined;
use crate::settings::Settings;

/// A4, in points.
const PAGE: (f32, f32) = (595.0, 842.0);
const MARGIN: f32 = 52.0;
const RIGHT: f32 = PAGE.0 - MARGIN;
const LEADING: f32 = 1.42;
const INDENT: f32 = 12.0;
/// A heading goes to the next page unless this much fits under it.
const KEPT_TOGETHER: f32 = 56.0;
const REGULAR: usize = 0;
const BOLD: usize = 1;
const INK: [f32; 3] = [0.1, 0.12, 0.11];
const GREY: [f32; 3] = [0.35, 0.38, 0.36];
const GREEN: [f32; 3] = [0.04, 0.43, 0.35];

/// A font, a size and a colour.
#[derive(Clone, Copy)]
struct Style(usize, f32, [f32; 3]);

const BODY: Style = Style(REGULAR, 9.5, INK);
const QUIET: Style = Style(REGULAR, 9.0, GREY);

struct Page {
    content: Content,
    links: Vec<(Rect, String)>,
}

struct Writer<'a> {
    /// Regular, bold, and any from the settings.
    fonts: Vec<Font<'a>>,
    pages: Vec<Page>,
    /// Of the last line's baseline.
    height: f32,
    missing: String,
}

impl Writer<'_> {
    fn font_for(&self, letter: char, style: Style) -> Option<(usize, f32)> {
        let mut places = [style.0].into_iter().chain(BOLD + 1..self.fonts.len());
        places.find_map(|at| Some((at, self.fonts[at].width(letter)? * style.1)))
    }

    fn width(&self, text: &str, style: Style) -> f32 {
        text.chars().filter_map(|letter| self.font_for(letter, style)).map(|(_, width)| width).sum()
    }

    /// With signs that no font has spelt out. Emoji are left out, and a missing letter is noted.
    fn drawable(&mut self, text: &str) -> String {
        let mut drawn = String::new();
        for letter in text.chars() {
            match letter {
                _ if letter.is_whitespace() => drawn.push(' '),
                _ if letter.is_control() => {}
                _ if self.font_for(letter, BODY).is_some() => drawn.push(letter),
                '→' | '⇒' | '➔' | '➜' | '⟶' | '⟹' | '➡' => drawn.push_str("->"),
                '←' => drawn.push_str("<-"),
                '↔' => drawn.push_str("<->"),
                '↑' => drawn.push_str("up "),
                '↓' => drawn.push_str("down "),
                '≥' | '⩾' => drawn.push_str(">="),
                '≤' | '⩽' => drawn.push_str("<="),
                '≈' => drawn.push('~'),
                '‑' | '‐' | '−' => drawn.push('-'),
                '☆' | '○' | '□' => drawn.push('o'),
                '★' | '■'..='◿' => drawn.push('•'),
                // Emoji, what joins and colours them, and the icons of private fonts.
                '⌚'..='⏿' | '☀'..='➿' | '⬀'..='⯿' | '\u{20e3}' | '\u{e000}'..='\u{f8ff}' => {}
                '\u{fe00}'..='\u{fe0f}' | '\u{1f000}'..='\u{1faff}' | '\u{e0020}'..='\u{e007f}' => {}
                _ if letter.nfkc().all(|plain| self.font_for(plain, BODY).is_some()) => drawn.extend(letter.nfkc()),
                '\u{200b}'..='\u{200f}' => {}
                _ if self.missing.len() < 60 && !self.missing.contains(letter) => self.missing.push(letter),
                _ => {}
            }
        }
        drawn
    }

    fn keep_room(&mut self, room: f32) {
        if self.height - room < MARGIN {
            self.pages.push(Page { content: Content::new(), links: Vec::new() });
            self.height = PAGE.1 - MARGIN;
        }
    }

    fn new_line(&mut self, style: Style) {
        self.keep_room(style.1 * LEADING);
        self.height -= style.1 * LEADING;
    }

    /// On the current line. Returns where it ends.
    fn draw(&mut self, text: &str, left: f32, style: Style, url: &str) -> f32 {
        let letters: Vec<(usize, char)> =
            text.chars().filter_map(|it| Some((self.font_for(it, style)?.0, it))).collect();
        let (end, Style(_, size, [red, green, blue])) = (left + self.width(text, style), style);
        let Some(Page { content, links }) = self.pages.last_mut().filter(|_| !text.is_empty()) else { return end };
        content.set_fill_rgb(red, green, blue).begin_text().set_text_matrix([1.0, 0.0, 0.0, 1.0, left, self.height]);
        for run in letters.chunk_by(|one, next| one.0 == next.0) {
            let font = &mut self.fonts[run[0].0];
            let codes: Vec<u8> = run.iter().flat_map(|(_, letter)| font.encode(*letter)).collect();
            content.set_font(Name(font.name.as_bytes()), size).show(Str(&codes));
        }
        content.end_text();
        links.extend(
            (!url.is_empty()).then(|| (Rect::new(left, self.height - 2.0, end, self.height + size), url.into())),
        );
        end
    }

    /// Goes on from `at`, with further lines between `left` and `right`. Returns where it ends.
    fn flow(&mut self, text: &str, mut at: f32, (left, right): (f32, f32), style: Style, url: &str) -> f32 {
        let text = self.drawable(text);
        let mut rest = text.as_str();
        loop {
            let mut end = at;
            let overflow = rest.char_indices().find(|(_, letter)| {
                end += self.font_for(*letter, style).map_or(0.0, |(_, width)| width);
                end > right
            });
            let Some((over, letter)) = overflow else { return self.draw(rest, at, style, url) };
            // A word that is longer than a line is cut.
            let whole_line = if at > left {
                0
            } else if over == 0 {
                letter.len_utf8()
            } else {
                over
            };
            let cut = rest[..over + letter.len_utf8()].rfind(' ').unwrap_or(whole_line);
            self.draw(&rest[..cut], at, style, url);
            (rest, at) = (rest[cut..].trim_start(), left);
            self.new_line(style);
        }
    }

    fn paragraph(&mut self, text: &str, style: Style) {
        for line in text.lines().filter(|line| !line.trim().is_empty()) {
            self.new_line(style);
            self.flow(line, MARGIN, (MARGIN, RIGHT), style, "");
        }
    }

    fn heading(&mut self, title: &str) {
        self.height -= 12.0;
        self.keep_room(KEPT_TOGETHER + 30.0);
        self.paragraph(&title.to_uppercase(), Style(BOLD, 9.5, GREEN));
        self.height -= 5.0;
        if let Some(Page { content, .. }) = self.pages.last_mut() {
            content
                .set_stroke_gray(0.8)
                .set_line_width(0.6)
                .move_to(MARGIN, self.height)
                .line_to(RIGHT, self.height)
                .stroke();
        }
    }

    fn entry(&mut self, entry: &Entry) {
        let (title, dates) = (Style(BOLD, 10.5, INK), self.drawable(&toolyard_types::text::head(&entry.dates, 60)));
        let dates_start = RIGHT - self.width(&dates, QUIET).min(PAGE.0 / 2.0);
        self.height -= 5.0;
        self.keep_room(KEPT_TOGETHER);
        self.new_line(title);
        self.flow(&entry.title, MARGIN, (MARGIN, dates_start - INDENT), title, &entry.url);
        self.draw(&dates, dates_start, QUIET, "");
        self.paragraph(&entry.subtitle, Style(REGULAR, 9.5, GREY));
        entry.paragraphs.iter().for_each(|text| self.paragraph(text, BODY));
        for bullet in &entry.bullets {
            self.new_line(BODY);
            self.draw("•", MARGIN + 2.0, BODY, "");
            self.flow(bullet, MARGIN + INDENT, (MARGIN + INDENT, RIGHT), BODY, "");
        }
        self.paragraph(&entry.tags.join(", "), QUIET);
    }

    fn lay_out(&mut self, outline: &Outline) {
        let whole = (MARGIN, RIGHT);
        self.keep_room(0.0);
        self.height += 12.0;
        self.paragraph(&outline.name, Style(BOLD, 22.0, INK));
        self.height -= 2.0;
        self.paragraph(&outline.label, Style(REGULAR, 12.0, GREEN));
        self.height -= 2.0;
        self.new_line(QUIET);
        let mut at = MARGIN;
        for (text, url) in &outline.contacts {
            if at > MARGIN && at + self.width(text, QUIET) + INDENT > RIGHT {
                self.new_line(QUIET);
                at = MARGIN;
            }
            at = if at > MARGIN { self.draw(" · ", at, QUIET, "") } else { at };
            at = self.flow(text, at, whole, QUIET, url);
        }
        self.height -= 6.0;
        self.paragraph(&outline.summary, BODY);
        for section in &outline.sections {
            self.heading(section.title);
            for entry in &section.entries {
                if !section.is_brief {
                    self.entry(entry);
                    continue;
                }
                self.height -= 2.0;
                self.new_line(BODY);
                let (aside, at) = (entry.aside(), self.flow(&entry.title, MARGIN, whole, Style(BOLD, 9.5, INK), ""));
                self.flow(&if aside.is_empty() { aside } else { format!(": {aside}") }, at, whole, BODY, "");
            }
        }
    }
}

pub(super) fn of(outline: &Outline, settings: &Settings) -> Result<Vec<u8>> {
    let extra = settings.pdf_font.as_ref().map(std::fs::read).transpose().cannot("read `pdf_font`")?;
    let mut fonts =
        vec![Font::new("NotoSans", notosans::REGULAR_TTF)?, Font::new("NotoSans-Bold", notosans::BOLD_TTF)?];
    fonts.extend(extra.as_ref().map(|data| Font::new("Extra", data)).transpose()?);
    let mut writer = Writer { fonts, pages: Vec::new(), height: 0.0, missing: String::new() };
    writer.lay_out(outline);
    if !writer.missing.is_empty() {
        return Err(ErrorKind::NeedsConfig
            .error(format!("the PDF's font cannot draw these: {}", writer.missing))
            .hint("set `pdf_font` under [apps.resume] to a TrueType font that has them"));
    }
    let (mut pdf, mut next, mut fonts, mut pages) = (Pdf::new(), Ref::new(1), Vec::new(), Vec::new());
    let tree = next.bump();
    pdf.catalog(next.bump()).pages(tree);
    pdf.document_info(next.bump())
        .title(TextStr(&joined([&*outline.name, "Resume"], ": ")))
        .author(TextStr(&outline.name));
    for font in &writer.fonts {
        fonts.extend(font.embed(&mut pdf, &mut next)?.map(|id| (Name(font.name.as_bytes()), id)));
    }
    for Page { content, links } in writer.pages {
        let (id, stream, link_ids): (_, _, Vec<Ref>) =
            (next.bump(), next.bump(), links.iter().map(|_| next.bump()).collect());
        write_packed(&mut pdf, stream, &content.finish())?;
        for ((area, url), id) in links.iter().zip(&link_ids) {
            let mut link = pdf.annotation(*id);
            link.subtype(AnnotationType::Link).rect(*area).border(0.0, 0.0, 0.0, None);
            link.action().action_type(ActionType::Uri).uri(Str(url.as_bytes()));
        }
        let mut page = pdf.page(id);
        page.parent(tree).media_box(Rect::new(0.0, 0.0, PAGE.0, PAGE.1)).contents(stream).annotations(link_ids);
        page.resources().fonts().pairs(fonts.iter().copied());
        pages.push(id);
    }
    pdf.pages(tree).count(pages.len() as i32).kids(pages);
    Ok(pdf.finish())
}
