//! CSV, as spreadsheets save and open it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use toolyard_files::csv::{as_text, from_text, is_formula, open_quote_in};
use toolyard_types::Result;

use super::Document;
use crate::{Body, Kind, Shape};

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 30;
/// Starts the heading of a column that is about the whole book.
const META: &str = "meta.";
/// Starts the heading of a field whose own name would be read as another's.
const LITERAL: &str = "field.";

fn reader(text: &str, separator: u8) -> csv::Reader<&[u8]> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes())
}

/// A row that names some field, under one separator.
struct Headings {
    /// How many rows are above it.
    above: usize,
    separator: u8,
    row: csv::StringRecord,
    known: usize,
    filled: usize,
}

/// A title may name a field, and so may an entry. The headings are the first such row that is as wide as the best.
fn headings_in(text: &str, shape: &Shape) -> Option<Headings> {
    let candidates = SEPARATORS.into_iter().flat_map(|separator| {
        let rows = reader(text, separator).into_records().map_while(Result::ok).take(MAX_TITLE_ROWS).enumerate();
        rows.map(move |(above, row)| {
            let known =
                row.iter().filter_map(|cell| Some(shape.field_called(cell)?.name)).collect::<HashSet<_>>().len();
            Headings { above, separator, known, filled: row.iter().filter(|cell| !cell.trim().is_empty()).count(), row }
        })
    });
    let mut all: Vec<Headings> = candidates.filter(|it| it.known > 0).collect();
    let separator = all.iter().min_by_key(|it| (it.filled < 2, it.above, Reverse(it.known)))?.separator;
    all.retain(|it| it.separator == separator);
    let width = all.iter().min_by_key(|it| (Reverse(it.known), it.filled < 2, it.above))?.filled;
    all.into_iter().find(|it| it.filled >= width)
}

pub(super) fn read(mut document: Document, text: &str, shape: &Shape) -> Result<Document> {
    let Some(Headings { above, separator, row: headings, .. }) = headings_in(text, shape) else {
        let usual = shape.on_forms().take(4).map(|field| field.name).collect::<Vec<_>>().join(",");
        return Err(document.fault("has no row of headings").hint(format!("start it with a row such as: {usual}")));
    };
    if let Some(line) = open_quote_in(text, separator) {
        return Err(document.fault(format!("has a quote that is not closed, on line {line}")).hint("close it"));
    }
    let name_of = |heading: &str| match heading.trim_start().strip_prefix(LITERAL) {
        Some(name) => name.to_owned(),
        None => shape.field_called(heading).map_or(heading.trim(), |field| field.name).to_owned(),
    };
    let columns: Vec<(String, bool)> = headings.iter().map(|it| (name_of(it), it.trim().starts_with(META))).collect();
    let mut seen = HashSet::new();
    // Of two columns that mean one field, and no list, the second keeps its own heading.
    let columns: Vec<(String, bool, Kind)> = (columns.into_iter().zip(&headings))
        .map(|((name, is_meta), heading)| match shape.kind_of(&name) {
            kind if seen.insert(name.clone()) || matches!(kind, Kind::Lines | Kind::Terms) => (name, is_meta, kind),
            _ => (heading.trim().to_owned(), is_meta, Kind::Text),
        })
        .collect();
    for row in reader(text, separator).into_records().skip(above + 1) {
        let row = row.map_err(|fault| document.fault(format!("is not CSV: {fault}")))?;
        let (line, mut body) = (row.position().map_or(0, csv::Position::line), Body::new());
        // Sheets that were joined repeat their headings, and one that was pasted from a chat ends in a fence.
        if row == headings || row.as_slice().trim() == "```" {
            continue;
        }
        for (place, cell) in row.iter().enumerate() {
            let cell = &from_text(cell);
            let column = columns.get(place).filter(|(name, ..)| !name.is_empty());
            let Some(value) = column.map_or(Kind::Text, |column| column.2).read(cell) else { continue };
            let Some((name, is_meta, _)) = column else {
                let error =
                    document.fault(format!("has a cell with no heading, in column {} of line {line}", place + 1));
                return Err(
                    error.hint("give that column a heading, or put quotes around a cell that has the separator")
                );
            };
            match (body.get_mut(name), value) {
                (_, value) if *is_meta => _ = document.meta.entry(&name[META.len()..]).or_insert(value),
                (Some(Value::Array(items)), Value::Array(more)) => items.extend(more),
                (Some(_), _) => return Err(document.fault(format!("has two columns `{name}`")).hint("rename one")),
                (None, value) => _ = body.insert(name.clone(), value),
            }
        }
        if !body.is_empty() {
            document.rows.push(body);
            document.lines.push(line);
        }
    }
    Ok(document)
}

pub(super) fn write(shape: &Shape, meta: &Body, rows: &[Body]) -> Result<String, csv::Error> {
    let mut others: BTreeSet<&str> = rows.iter().flat_map(Body::keys).map(String::as_str).collect();
    others.insert(shape.main());
    let mut names: Vec<&str> = shape.fields.iter().map(|field| field.name).filter(|name| others.remove(name)).collect();
    names.extend(others);
    let heading = |name: &&str| {
        let is_misread = shape.field_called(name).is_some_and(|field| field.name != *name)
            || [META, LITERAL].iter().any(|mark| name.starts_with(mark))
            || name.is_empty()
            || name.trim() != *name
            || is_formula(name);
        format!("{}{name}", if is_misread { LITERAL } else { "" })
    };
    let cell = |kind: Kind, value: Option<&Value>| as_text(&value.map(|value| kind.write(value)).unwrap_or_default());
    // Without the mark, Excel takes it for another encoding.
    let mut sheet = csv::Writer::from_writer("\u{feff}".as_bytes().to_vec());
    sheet.write_record(names.iter().map(heading).chain(meta.keys().map(|name| format!("{META}{name}"))))?;
    let (kinds, blank): (Vec<Kind>, _) = (names.iter().map(|name| shape.kind_of(name)).collect(), [Body::new()]);
    for (place, row) in if rows.is_empty() { &blank[..] } else { rows }.iter().enumerate() {
        let about = meta.values().map(|value| cell(Kind::Text, (place == 0).then_some(value)));
        sheet.write_record(names.iter().zip(&kinds).map(|(name, kind)| cell(*kind, row.get(*name))).chain(about))?;
    }
    sheet.flush()?;
    Ok(String::from_utf8_lossy(sheet.get_ref()).into_owned())
}
