//! CSV as spreadsheets and exports write it, and the dates in it.

use chrono::Datelike;
use toolyard_files::dates::{self, Unread};
use toolyard_files::sheet;
use toolyard_types::Result;

use crate::document::{first_day, invalid};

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
    /// The header has one of `anchors`, which are bare names of one column.
    pub fn read(text: &str, name: &str, anchors: &[&str]) -> Result<Self> {
        let found = sheet::Sheet::find(text, |cell| anchors.contains(&bare(cell).as_str()).then_some(anchors[0]));
        let sheet = found.ok_or_else(|| {
            invalid(format!("{name} has no header row with a column called `{}`", anchors[0]))
                .hint("docs/resume.md lists the formats and their columns")
        })?;
        let header: Vec<String> = sheet.headings.iter().map(|heading| heading.trim().into()).collect();
        let mut rows = Vec::from_iter(sheet.rows().map_err(|it| invalid(format!("{name} {it}")).hint("close it"))?);
        rows.iter_mut().for_each(|(_, row)| row.trim());
        if let Some((line, _)) = rows.iter().find(|(_, row)| row.iter().skip(header.len()).any(|it| !it.is_empty())) {
            return Err(invalid(format!("{name}, line {line}: it has more cells than the header"))
                .hint(format!("put quotes around a cell that has `{}` in it", char::from(sheet.separator))));
        }
        Ok(Self { header, rows })
    }
}

/// As `YYYY`, `YYYY-MM` or `YYYY-MM-DD`. `day_first` settles `01/02/2024`, which is otherwise refused.
pub(crate) fn iso_date(written: &str, day_first: Option<bool>) -> Result<String, String> {
    if let Some(iso) = [written, written.get(..10).unwrap_or("")].into_iter().find(|it| first_day(it).is_some()) {
        return Ok(iso.into());
    }
    let before_time = written.split_whitespace().take_while(|word| !word.contains(':'));
    let parts = Vec::from_iter(before_time.flat_map(dates::parts).take(3));
    let first_of = |month: &str, year: &str| {
        let day = dates::day(&format!("1 {month} {year}"), Some(true)).ok();
        day.filter(|day| day.day() == 1 && year.len() == 4).ok_or(Unread::NotADay)
    };
    let read = match parts[..] {
        [one, other] => first_of(one, other).or_else(|_| first_of(other, one)),
        _ => dates::day(&parts.join(" "), day_first),
    };
    match read.map(|day| day.to_string()) {
        Ok(day) if first_day(&day).is_some() => Ok(if parts.len() == 2 { day[..7].into() } else { day }),
        Err(Unread::Either(one, other)) => {
            Err(format!("`{written}` may be {one} or {other}; write it as one of those"))
        }
        _ => Err(format!("`{}` is not a date; write it as 2026-07-31", toolyard_types::text::head(written, 60))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn empty_columns_and_repeated_headings_are_no_entries() {
        let cells = |text: &str| {
            let rows = Sheet::read(text, "it", &["name"]).unwrap().rows;
            Vec::from_iter(rows.iter().map(|(_, row)| row.iter().collect::<String>()))
        };
        for text in ["Name;;\nRust;;\n;;\n", ";Name\n;Rust", "name,level\nRust,\nname, level\n"] {
            assert_eq!(cells(text), ["Rust"], "{text}");
        }
    }

    #[test]
    fn dates_are_read_in_any_clear_spelling() {
        for written in ["2026-07-13T14:27:55+00:00", "13 July 2026", "Jul 13th, 2026", "7/13/26", "13.07.2026 09:00"] {
            assert_eq!(iso_date(written, None).as_deref(), Ok("2026-07-13"), "{written}");
        }
        for written in ["Sept 2019", "09/2019", "2019/9"] {
            assert_eq!(iso_date(written, None).as_deref(), Ok("2019-09"), "{written}");
        }
        for written in ["Sep 19", "2019-20", "13/2026", "Jul 13 09:00", "Jan 31 10am"] {
            assert!(iso_date(written, None).is_err(), "{written}");
        }
        assert!(iso_date("01/02/2024", None).unwrap_err().contains("2024-02-01 or 2024-01-02"));
        let order = dates::is_day_first(["01/02/2024", "02/25/2024"].into_iter());
        assert_eq!(iso_date("01/02/2024", order).as_deref(), Ok("2024-01-02"));
    }
}
