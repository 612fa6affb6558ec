//! Pay as postings write it, as one figure for a year.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"([0-9]{1,3}(?:(?:,[0-9]{2})*[,.' \u{a0}\u{202f}][0-9]{3})+(?-u:\b)|[0-9]+)(?:[.,]([0-9]{1,2}))? ?(k(?-u:\b))?( ?%)?";
    Regex::new(pattern).expect("the pattern is valid")
});
/// The words for a period, and how many of them a year has.
const PERIODS: [(&[&str], f64); 5] = [
    (&["year", "yr", "annual", "annually", "annum", "yearly"], 1.0),
    (&["h", "hr", "hour", "hourly"], 2080.0),
    (&["day", "daily"], 260.0),
    (&["wk", "week", "weekly"], 52.0),
    (&["mo", "month", "monthly"], 12.0),
];
const CODES: [&str; 14] =
    ["usd", "eur", "gbp", "cad", "aud", "nzd", "chf", "sek", "nok", "dkk", "pln", "inr", "jpy", "sgd"];
const SIGNS: [(&str, &str); 9] = [
    ("ca$", "cad"),
    ("c$", "cad"),
    ("au$", "aud"),
    ("a$", "aud"),
    ("$", "usd"),
    ("€", "eur"),
    ("£", "gbp"),
    ("₹", "inr"),
    ("¥", "jpy"),
];
/// Less than this for a year is a rate whose period was left out.
const LEAST: f64 = 3000.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pay {
    /// The middle of the range.
    pub yearly: u64,
    /// Empty if the posting names none.
    pub currency: String,
}

pub(crate) fn pay(written: &str) -> Option<Pay> {
    let written = written.to_lowercase();
    let written = written.replace("401k", "").replace("401(k)", "");
    let amounts = AMOUNT.captures_iter(&written).filter(|it| it.get(4).is_none()).filter_map(|found| {
        let (whole, fraction) = (found[1].replace(|it: char| !it.is_ascii_digit(), ""), found.get(2));
        let amount: f64 = format!("{whole}.{}", fraction.map_or("0", |it| it.as_str())).parse().ok()?;
        Some((amount, found.get(3).is_some(), found.get(0)?.range()))
    });
    let mut amounts: Vec<_> = amounts.take(2).collect();
    if let [low, high] = &amounts[..] {
        let between = &written[low.2.end..high.2.start];
        amounts.truncate(if between.len() < 16 && (between.contains(['-', '–', '—']) || between.contains("to")) {
            2
        } else {
            1
        });
    }
    // In `160-220k`, both ends are thousands.
    let is_thousands = amounts.iter().any(|amount| amount.1);
    let sum: f64 =
        amounts.iter().map(|(it, own, _)| if *own || (is_thousands && *it < 1000.0) { it * 1000.0 } else { *it }).sum();
    let words = |text| str::split(text, |it: char| !it.is_alphabetic()).filter(|word| !word.is_empty());
    // Further on, a period is about something else: `150k, 4 day week`.
    let (before, after) = (&written[..amounts.first()?.2.start], &written[amounts.last()?.2.end..]);
    let near = words(after.split([',', ';', '(', '+']).next()?).take(3).chain(words(before));
    let times = near.filter_map(|word| PERIODS.iter().find(|(names, _)| names.contains(&word))).next();
    let yearly = sum / amounts.len() as f64 * times.map_or(1.0, |period| period.1);
    let sign = || SIGNS.iter().find(|(sign, _)| written.contains(sign)).map(|(_, code)| *code);
    let currency = words(&written).find(|word| CODES.contains(word)).or_else(sign).unwrap_or_default().to_uppercase();
    (yearly >= LEAST).then(|| Pay { yearly: yearly.round() as u64, currency })
}

/// Amounts in the commonest currency, which is all that can be compared without rates of exchange.
pub(crate) struct Scale {
    pub currency: String,
    amounts: Vec<u64>,
}

impl Scale {
    pub fn of<'a>(all: impl Iterator<Item = &'a Pay> + Clone) -> Self {
        let named = all.clone().map(|pay| pay.currency.as_str()).filter(|currency| !currency.is_empty());
        let currency = super::by_count(named).first().map(|(currency, _)| currency.to_string()).unwrap_or_default();
        let mut scale = Self { currency, amounts: Vec::new() };
        scale.amounts = all.filter_map(|pay| scale.amount(pay)).collect();
        scale.amounts.sort_unstable();
        scale
    }

    pub fn amount(&self, pay: &Pay) -> Option<u64> {
        (pay.currency.is_empty() || pay.currency == self.currency).then_some(pay.yearly)
    }

    pub fn percentile(&self, percent: usize) -> Option<u64> {
        self.amounts.get(self.amounts.len().checked_sub(1)? * percent / 100).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_periods_and_separators_are_read() {
        for (written, yearly, currency) in [
            ("$140-200K+", 170_000, "USD"),
            ("€2.5k–€3.5k/mo", 36_000, "EUR"),
            ("50 to 70 CAD per hour", 124_800, "CAD"),
            ("60.000 - 80.000 €", 70_000, "EUR"),
            ("£55 000, 4 day week", 55_000, "GBP"),
            ("₹12,00,000", 1_200_000, "INR"),
            ("90000.50 + 10% bonus", 90_001, ""),
            ("$100k base + $20k bonus", 100_000, "USD"),
        ] {
            assert_eq!(pay(written), Some(Pay { yearly, currency: currency.into() }), "{written}");
        }
        assert_eq!(["Competitive, 401k", "0.5% equity", "45"].map(pay), [None, None, None]);
    }
}
