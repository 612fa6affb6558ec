//! All printing. Text from packages passes through here, and never reaches a terminal as commands.

use std::fmt::Write as _;
use std::io::{self, IsTerminal, Write};

use std::sync::atomic::{AtomicBool, Ordering};

use chrono::{DateTime, Local, Utc};
use serde::Serialize;
use toolyard_types::{Context, Error, Json, Result};

use crate::cli::Format;

/// Prints data, ending it with a new line.
pub fn text(text: &str) -> Result<()> {
    write_data(&printable(text))
}

/// Prints a part of a line at once.
pub fn piece(text: &str) {
    crate::progress::clear_spinner();
    let _ = write!(io::stdout(), "{}", printable(text)).and_then(|()| io::stdout().flush());
}

/// Indented for a person, and on one line for a program.
pub fn json(value: &impl Serialize) -> Result<()> {
    if !io::stdout().is_terminal() {
        return write_data(&serde_json::to_string(value).cannot("print JSON")?);
    }
    text(&serde_json::to_string_pretty(value).cannot("print JSON")?)
}

/// A tool's output, which is parsed only to be indented.
pub fn raw_json(value: &Json) -> Result<()> {
    if !io::stdout().is_terminal() {
        return write_data(value.as_str());
    }
    value.to_value().map_or_else(|_| text(value.as_str()), |value| json(&value))
}

fn write_data(data: &str) -> Result<()> {
    crate::progress::clear_spinner();
    match writeln!(io::stdout().lock(), "{data}") {
        // The reader has what it wanted, as with `| head`.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.cannot("print"),
    }
}

/// Prints a list as JSON or as a table. An empty table gives way to a remark.
pub fn list<T: Serialize>(
    items: &[T],
    format: Format,
    if_empty: &str,
    cells: impl Fn(&T) -> Vec<String>,
) -> Result<()> {
    if format.json {
        return json(&items);
    }
    if items.is_empty() {
        remark(if_empty);
        return Ok(());
    }
    text(&table(&items.iter().map(cells).collect::<Vec<_>>()))
}

pub fn time(time: DateTime<Utc>) -> String {
    time.with_timezone(&Local).format("%Y-%m-%d %H:%M:%S").to_string()
}

/// The target of remarks that go in the log.
pub const REMARKS: &str = "toolyard_remarks";
static IS_LOGGING: AtomicBool = AtomicBool::new(false);

/// A server whose log is JSON prints nothing else.
pub fn remark_in_log(is_logging: bool) {
    IS_LOGGING.store(is_logging, Ordering::Relaxed);
}

/// Prints something that is not data.
pub fn remark(text: &str) {
    if IS_LOGGING.load(Ordering::Relaxed) {
        return tracing::info!(target: REMARKS, "{text}");
    }
    crate::progress::clear_spinner();
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

pub fn error(error: &Error) {
    match IS_LOGGING.load(Ordering::Relaxed) {
        true => tracing::error!(target: REMARKS, "{}", error.in_full()),
        false => remark(&error_text(error)),
    }
}

pub fn error_text(error: &Error) -> String {
    let mut text = format!("error: {}", indent(&error.message, 2).trim_start());
    text.extend(error.detail.iter().map(|detail| format!("\n{}", indent(detail, 2))));
    text.extend(error.hint.iter().map(|hint| format!("\nhint: {hint}")));
    text
}

pub fn indent(text: &str, spaces: usize) -> String {
    text.trim_end().lines().map(|line| format!("{:spaces$}{line}", "")).collect::<Vec<_>>().join("\n")
}

/// Lines up columns. Each cell is put on one line.
pub fn table(rows: &[Vec<String>]) -> String {
    let one_line = |cell: &String| cell.split_whitespace().collect::<Vec<_>>().join(" ");
    let rows: Vec<Vec<String>> = rows.iter().map(|row| row.iter().map(one_line).collect()).collect();
    let columns = rows.iter().map(Vec::len).max().unwrap_or(0);
    let width = |column| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..columns).filter_map(width).collect();
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        cells.join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Spells out control characters, and those that reorder text, as JSON would.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (character.is_control() && character != '\n' && character != '\t') {
            let _ = write!(printable, "\\u{:04x}", u32::from(character));
        } else {
            printable.push(character);
        }
    }
    printable
}
