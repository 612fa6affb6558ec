//! Finds the table in a CSV file, whatever its separator, and under any title.

use std::cmp::Reverse;
use std::collections::HashSet;

use csv::StringRecord;

const SEPARATORS: [u8; 4] = *b",;\t|";
const MAX_TITLE_ROWS: usize = 30;

pub struct Sheet<'a> {
    text: &'a str,
    pub separator: u8,
    pub headings: StringRecord,
    /// How many rows are above the headings.
    above: usize,
    /// How many fields they name.
    known: usize,
    filled: usize,
}

/// Text that is split at ASCII bytes, into rows of any width, has no faults to report.
fn records(text: &str, separator: u8) -> impl Iterator<Item = StringRecord> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes()).into_records().flatten()
}

fn filled(row: &StringRecord) -> usize {
    row.iter().filter(|cell| !cell.trim().is_empty()).count()
}

impl<'a> Sheet<'a> {
    /// A title may name a field, and so may an entry. The headings are the first such row that is as wide as the best.
    pub fn find<'f>(text: &'a str, field_called: impl Fn(&str) -> Option<&'f str>) -> Option<Self> {
        let candidates = SEPARATORS.into_iter().flat_map(|separator| {
            records(text, separator).take(MAX_TITLE_ROWS).enumerate().map(move |(above, row)| (separator, above, row))
        });
        let sheet = |(separator, above, headings): (u8, usize, StringRecord)| {
            let known = headings.iter().filter_map(&field_called).collect::<HashSet<_>>().len();
            Self { text, separator, above, known, filled: filled(&headings), headings }
        };
        let mut all: Vec<Self> = candidates.map(sheet).filter(|it| it.known > 0).collect();
        let rank = |it: &&Self| (it.filled < 2, it.above, Reverse((it.known, it.headings.len())));
        let separator = all.iter().min_by_key(rank)?.separator;
        all.retain(|it| it.separator == separator);
        let width = all.iter().min_by_key(|it| (Reverse(it.known), it.filled < 2, it.above))?.filled;
        all.into_iter().find(|it| it.filled >= width)
    }

    /// Each with the number of its line. The error follows a file's name.
    pub fn rows(&self) -> Result<impl Iterator<Item = (u64, StringRecord)>, String> {
        if let Some(line) = crate::csv::open_quote_in(self.text, self.separator) {
            return Err(format!("has a quote that is not closed, on line {line}"));
        }
        // Sheets that were joined repeat their headings, and one that was pasted from a chat ends in a fence.
        let is_entry = |row: &StringRecord| {
            let is_repeat = row.iter().map(str::trim).eq(self.headings.iter().map(str::trim));
            filled(row) > 0 && !is_repeat && row.as_slice().trim() != "```"
        };
        let rows = records(self.text, self.separator).skip(self.above + 1).filter(is_entry);
        Ok(rows.map(|row| (row.position().map_or(0, csv::Position::line), row)))
    }
}
