//! CSV as spreadsheets and exports write it, and the dates in it.

use chrono::NaiveDate;
use toolyard_types::Result;

use crate::document::{first_day, invalid};

/// A title or notes may come before the header.
const LINES_BEFORE_HEADER: usize = 20;

pub(crate) struct Sheet {
    pub header: Vec<String>,
    /// Each with the number of its line.
    pub rows: Vec<(u64, csv::StringRecord)>,
}

/// A column's name, without case, spaces or punctuation.
pub(crate) fn bare(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

impl Sheet {
    /// The header is the first row that has one of `anchors`, which are bare names. It also shows the separator.
    pub fn read(text: &str, name: &str, anchors: &[&str]) -> Result<Self> {
        let records = |separator: u8| {
            let mut reader = csv::ReaderBuilder::new();
            reader.has_headers(false).flexible(true).delimiter(separator).trim(csv::Trim::All);
            reader.from_reader(text.as_bytes()).into_records().filter_map(Result::ok)
        };
        let is_header = |row: &csv::StringRecord| row.iter().any(|cell| anchors.contains(&bare(cell).as_str()));
        let headers = b"|\t;,".iter().filter_map(|separator| {
            let (at, header) = records(*separator).take(LINES_BEFORE_HEADER).enumerate().find(|it| is_header(&it.1))?;
            Some((*separator, at, header))
        });
        let (separator, at, header) = headers.max_by_key(|(_, _, header)| header.len()).ok_or_else(|| {
            invalid(format!("{name} has no header row with a column called `{}`", anchors[0]))
                .hint("docs/resume.md lists the formats and their columns")
        })?;
        if let Some(line) = toolyard_files::csv::open_quote_in(text, separator) {
            return Err(invalid(format!("{name}, line {line}: a quote is not closed")).hint("close it"));
        }
        let rows = records(separator).skip(at + 1).filter(|row| row.iter().any(|cell| !cell.is_empty()));
        let rows: Vec<_> = (rows.filter(|row| !row.iter().eq(&header)))
            .map(|row| (row.position().map_or(0, csv::Position::line), row))
            .collect();
        if let Some((line, _)) = rows.iter().find(|(_, row)| row.iter().skip(header.len()).any(|it| !it.is_empty())) {
            return Err(invalid(format!("{name}, line {line}: it has more cells than the header"))
                .hint(format!("put quotes around a cell that has `{}` in it", char::from(separator))));
        }
        Ok(Self { header: header.iter().map(String::from).collect(), rows })
    }
}

/// As `YYYY`, `YYYY-MM` or `YYYY-MM-DD`. `day_first` settles `01/02/2024`, which is otherwise refused.
pub(crate) fn iso_date(written: &str, day_first: Option<bool>) -> Result<String, String> {
    if let Some(iso) = [written, written.get(..10).unwrap_or("")].into_iter().find(|it| first_day(it).is_some()) {
        return Ok(iso.into());
    }
    let parts = date_parts(written);
    let read = |text: &str, layout: &str| {
        NaiveDate::parse_from_str(text, layout).ok().map(|day| day.to_string()).filter(|it| first_day(it).is_some())
    };
    let any = |text: &str, layouts: &[&str]| layouts.iter().find_map(|layout| read(text, layout));
    let (text, unknown) = (parts.join(" "), || {
        format!("`{}` is not a date; write it as 2026-07-31", toolyard_types::text::head(written, 60))
    });
    if parts.len() == 2 {
        let month = any(&format!("1 {text}"), &["%d %B %Y", "%d %m %Y", "%d %Y %m"]);
        return month.map(|day| day[..7].to_owned()).ok_or_else(unknown);
    }
    if let Some(day) = any(&text, &["%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%B %d %y", "%Y%m%d"]) {
        return Ok(day);
    }
    match (any(&text, &["%d %m %Y", "%d %m %y"]), any(&text, &["%m %d %Y", "%m %d %y"]), day_first) {
        (Some(one), Some(other), None) if one != other => {
            Err(format!("`{written}` may be {one} or {other}; write it as one of those"))
        }
        (one, other, Some(false)) => other.or(one).ok_or_else(unknown),
        (one, other, _) => one.or(other).ok_or_else(unknown),
    }
}

fn date_parts(written: &str) -> Vec<&str> {
    let parts = written.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty());
    let parts = parts.map(|part| match part.starts_with(|first: char| first.is_ascii_digit()) {
        true => part.trim_end_matches(char::is_alphabetic),
        false if part.eq_ignore_ascii_case("sept") => "Sep",
        false => part,
    });
    parts.take(3).collect()
}

/// Whether a column's dates put the day first, if those that can be read only one way agree.
pub(crate) fn is_day_first<'a>(dates: impl Iterator<Item = &'a str>) -> Option<bool> {
    let mut orders = dates.filter_map(|date| {
        let numbers: Vec<u32> = date_parts(date).iter().map(|part| part.parse().ok()).collect::<Option<_>>()?;
        match numbers[..] {
            [13..=31, 1..=12, _] => Some(true),
            [1..=12, 13..=31, _] => Some(false),
            _ => None,
        }
    });
    orders.next().filter(|first| orders.all(|other| other == *first))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_in_any_clear_spelling() {
        for written in ["2026-07-13T14:27:55+00:00", "13 July 2026", "Jul 13th, 2026", "7/13/26", "13.07.2026 09:00"] {
            assert_eq!(iso_date(written, None).as_deref(), Ok("2026-07-13"), "{written}");
        }
        assert_eq!(iso_date("Sept 2019", None).as_deref(), Ok("2019-09"));
        assert!(iso_date("01/02/2024", None).unwrap_err().contains("2024-02-01 or 2024-01-02"));
        let order = is_day_first(["01/02/2024", "02/25/2024"].into_iter());
        assert_eq!(iso_date("01/02/2024", order).as_deref(), Ok("2024-01-02"));
    }
}
