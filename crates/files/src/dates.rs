//! Days, as people and spreadsheets spell them.

use chrono::{Datelike, NaiveDate};

const CLEAR_LAYOUTS: [&str; 6] = ["%Y %m %d", "%d %B %Y", "%B %d %Y", "%d %B %y", "%B %d %y", "%Y%m%d"];

pub enum Unread {
    NotADay,
    Either(NaiveDate, NaiveDate),
}

fn without_ending<'a>(text: &'a str, ending: &str) -> Option<&'a str> {
    let (rest, end) = text.split_at_checked(text.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending).then_some(rest)
}

/// Its numbers and names, with no punctuation and no `th`.
pub fn parts(written: &str) -> impl Iterator<Item = &str> {
    let parts = written.split(|letter: char| !letter.is_alphanumeric()).filter(|part| !part.is_empty());
    parts.map(|part| match part.starts_with(|first: char| first.is_ascii_digit()) {
        true => ["st", "nd", "rd", "th"].iter().find_map(|end| without_ending(part, end)).unwrap_or(part),
        false if part.eq_ignore_ascii_case("sept") => "Sep",
        false => part,
    })
}

/// `day_first` settles `01/02/2024`, which is otherwise refused.
pub fn day(written: &str, day_first: Option<bool>) -> Result<NaiveDate, Unread> {
    let parts = Vec::from_iter(parts(written));
    // A space in a layout also matches nothing, so `March 2027` would be read as March 20, 27.
    if parts.len() == 2 || (parts.len() == 1 && parts[0].len() != "20270131".len()) {
        return Err(Unread::NotADay);
    }
    let text = parts.join(" ");
    let read = |layout: &&str| NaiveDate::parse_from_str(&text, layout).ok().filter(|it| it.year() >= 1000);
    let any = |layouts: &[&str]| layouts.iter().find_map(read);
    if let Some(day) = any(&CLEAR_LAYOUTS) {
        return Ok(day);
    }
    match (any(&["%d %m %Y", "%d %m %y"]), any(&["%m %d %Y", "%m %d %y"]), day_first) {
        (Some(one), Some(other), None) if one != other => Err(Unread::Either(one, other)),
        (one, other, Some(false)) => other.or(one).ok_or(Unread::NotADay),
        (one, other, _) => one.or(other).ok_or(Unread::NotADay),
    }
}

/// Whether a column's dates put the day first, if those that can be read only one way agree.
pub fn is_day_first<'a>(dates: impl Iterator<Item = &'a str>) -> Option<bool> {
    let mut orders = dates.filter_map(|date| {
        let numbers: Vec<u32> = parts(date).take(3).map(|part| part.parse().ok()).collect::<Option<_>>()?;
        match numbers[..] {
            [13..=31, 1..=12, _] => Some(true),
            [1..=12, 13..=31, _] => Some(false),
            _ => None,
        }
    });
    orders.next().filter(|first| orders.all(|other| other == *first))
}
