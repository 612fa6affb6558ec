//! The time that a post covers. Days are those of this machine's time zone.

use chrono::{DateTime, Datelike, Days, Local, NaiveDate, NaiveDateTime, NaiveTime, SubsecRound, TimeDelta};
use serde::{Deserialize, Serialize};
use toolyard_types::{ErrorKind, Result, text};

const SECOND: TimeDelta = TimeDelta::seconds(1);

/// Both ends are in it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Period {
    pub since: DateTime<Local>,
    pub until: DateTime<Local>,
}

/// Where clocks skip that time, it is the hour after.
fn local(time: NaiveDateTime) -> Option<DateTime<Local>> {
    [time, time + TimeDelta::hours(1)].iter().find_map(|time| time.and_local_timezone(Local).earliest())
}

fn start_of(day: NaiveDate) -> Option<DateTime<Local>> {
    local(day.and_time(NaiveTime::MIN))
}

/// A day stands for its first second, or with `is_end` for its last.
fn moment(typed: &str, is_end: bool, now: DateTime<Local>) -> Result<DateTime<Local>> {
    let (typed, today) = (typed.trim(), now.date_naive());
    let day = match &*typed.to_lowercase() {
        "today" => Some(today),
        "yesterday" => today.pred_opt(),
        // With a year of two digits, `26-12-25` may be in either order.
        _ => toolyard_files::dates::day(typed, None).ok().filter(|day| typed.contains(&day.year().to_string())),
    };
    let of_day = |day: NaiveDate| if is_end { Some(start_of(day.succ_opt()?)? - SECOND) } else { start_of(day) };
    let of_time = || {
        let plain = |it: &&str| local(NaiveDateTime::parse_from_str(&typed.replace('T', " "), it).ok()?);
        typed.parse().ok().or_else(|| ["%F %T", "%F %R"].iter().find_map(plain))
    };
    let of_age = || {
        let age = typed.trim_end_matches("ago").replace(|it: char| it == '.' && typed.ends_with(".ago"), " ");
        now.checked_sub_signed(TimeDelta::from_std(humantime::parse_duration(age.trim()).ok()?).ok()?)
    };
    // `1d 1h 10m` has the numbers of a day too.
    of_time()
        .or_else(of_age)
        .or_else(|| day.and_then(of_day))
        .filter(|it| (1000..=9999).contains(&it.year()))
        .ok_or_else(|| {
            let error = ErrorKind::InvalidInput
                .error(format!("`{}` is not a date that reads only one way", text::head(typed, 100)));
            error.hint("write it as 2027-01-31, 31 Jan 2027, 2027-01-31 09:00, yesterday, or 2 weeks ago")
        })
}

impl Period {
    /// With no start, it is `days` long.
    pub fn parse(since: Option<&str>, until: Option<&str>, days: u16) -> Result<Self> {
        let now = Local::now().trunc_subsecs(0);
        let until = until.map_or(Ok(now), |typed| moment(typed, true, now))?;
        let usual =
            (until + SECOND).checked_sub_days(Days::new(days.into())).unwrap_or(until - TimeDelta::days(days.into()));
        let since = since.map_or(Ok(usual), |typed| moment(typed, false, now))?;
        if since > until {
            return Err(ErrorKind::InvalidInput.error(format!("it would start at {since}, after its end at {until}")));
        }
        Ok(Self { since, until })
    }

    pub fn dates(&self) -> String {
        format!("{} to {}", self.since.date_naive(), self.until.date_naive())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_read_as_people_type_it_unless_it_is_ambiguous() {
        let now = local("2027-02-14T12:00:00".parse().unwrap()).unwrap();
        let read = |typed| moment(typed, false, now).map(|time| time.format("%F %R").to_string()).ok();
        for typed in [
            "2027-01-31",
            " 2027/1/31",
            "20270131",
            "31 jan 2027",
            "January 31st, 2027",
            "31/1/2027",
            "2027-01-31T00:00",
        ] {
            assert_eq!(read(typed).unwrap(), "2027-01-31 00:00", "{typed}");
        }
        for typed in ["2 weeks ago", "14d", "2.weeks.ago"] {
            assert_eq!(read(typed).unwrap(), "2027-01-31 12:00", "{typed}");
        }
        let unclear = ["01/02/2027", "26-12-25", "January 2027", "2012-03", "Jan 31 10am"];
        for typed in unclear.into_iter().chain(["2027-02-30", "", "99999999years"]) {
            assert_eq!(read(typed), None, "{typed}");
        }
        assert_eq!(moment("yesterday", true, now).unwrap().format("%F %T").to_string(), "2027-02-13 23:59:59");
    }
}
