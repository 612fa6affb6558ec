//! CSV, as spreadsheets save and open it.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;
use toolyard_files::csv::{as_text, from_text, is_formula};
use toolyard_files::sheet::Sheet;
use toolyard_types::Result;

use super::Document;
use crate::{Body, Kind, Shape};

/// Starts the heading of a column that is about the whole book.
const META: &str = "meta.";
/// Starts the heading of a field whose own name would be read as another's.
const LITERAL: &str = "field.";

pub(super) fn read(mut document: Document, text: &str, shape: &Shape) -> Result<Document> {
    let Some(sheet) = Sheet::find(text, |heading| Some(shape.field_called(heading)?.name)) else {
        let usual = shape.on_forms().take(4).map(|field| field.name).collect::<Vec<_>>().join(",");
        return Err(document.fault("has no row of headings").hint(format!("start it with a row such as: {usual}")));
    };
    let (headings, rows) = (&sheet.headings, sheet.rows().map_err(|fault| document.fault(fault).hint("close it"))?);
    let name_of = |heading: &str| match heading.trim_start().strip_prefix(LITERAL) {
        Some(name) => name.to_owned(),
        None => shape.field_called(heading).map_or(heading.trim(), |field| field.name).to_owned(),
    };
    let columns: Vec<(String, bool)> = headings.iter().map(|it| (name_of(it), it.trim().starts_with(META))).collect();
    let mut seen = HashSet::new();
    // Of two columns that mean one field, and no list, the second keeps its own heading.
    let columns: Vec<(String, bool, Kind)> = (columns.into_iter().zip(headings))
        .map(|((name, is_meta), heading)| match shape.kind_of(&name) {
            kind if seen.insert(name.clone()) || matches!(kind, Kind::Lines | Kind::Terms) => (name, is_meta, kind),
            _ => (heading.trim().to_owned(), is_meta, Kind::Text),
        })
        .collect();
    for (line, row) in rows {
        let mut body = Body::new();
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
