//! Pay as postings write it, as one figure for a year.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

static AMOUNT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"([0-9]{1,3}(?:(?:,[0-9]{2})*[,.' \u{a0}\u{202f}][0-9]{3})+(?-u:\b)|[0-9]+)(?:[.,]([0-9]{1,2}))? ?([km](?-u:\b))?( ?%)?";
    Regex::new(pattern).expect("the pattern is valid")
});
/// The words for a period, and how many of them a year has.
const PERIODS: [(&[&str], f64); 5] = [
    (&["year", "yr", "annual", "annually", "annum", "yearly", "pa"], 1.0),
    (&["h", "hr", "hour", "hourly"], 2080.0),
    (&["day", "daily"], 260.0),
    (&["wk", "week", "weekly"], 52.0),
    (&["mo", "month", "monthly", "pcm"], 12.0),
];
/// These may stand between an amount and its period.
const FILLERS: [&str; 8] = ["a", "an", "base", "each", "gross", "net", "p", "per"];
const CODES: &str = "aed ars aud brl cad chf clp cny cop czk dkk eur gbp hkd huf idr ils inr jpy krw mxn myr ngn nok nzd \
    php pln ron rub sar sek sgd thb twd uah usd vnd zar";
/// The letters before a `$`.
#[rustfmt::skip]
const DOLLARS: [(&str, &str); 12] = [
    ("a", "aud"), ("au", "aud"), ("c", "cad"), ("ca", "cad"), ("hk", "hkd"), ("mx", "mxn"), ("nt", "twd"), ("nz", "nzd"),
    ("r", "brl"), ("s", "sgd"), ("sg", "sgd"), ("us", "usd"),
];
const SIGNS: [(char, &str); 7] =
    [('$', "usd"), ('€', "eur"), ('£', "gbp"), ('₹', "inr"), ('¥', "jpy"), ('₩', "krw"), ('₪', "ils")];
/// The top of a range is at most so many times its bottom.
const MAX_SPREAD: f64 = 6.0;
/// Less than this for a year is a rate whose period was left out.
const LEAST: f64 = 3000.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pay {
    /// The middle of the range.
    pub yearly: u64,
    /// Empty if the posting names none.
    pub currency: String,
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|it: char| !it.is_alphabetic()).filter(|word| !word.is_empty())
}

fn is_code(word: &str) -> bool {
    CODES.split(' ').any(|code| code == word)
}

fn currency_in(written: &str) -> Option<&str> {
    let prefix = written.split_once('$').and_then(|(before, _)| before.rsplit(|it: char| !it.is_alphabetic()).next());
    let dollar = DOLLARS.iter().find(|(letters, _)| Some(*letters) == prefix).map(|(_, code)| *code);
    let sign = SIGNS.iter().find(|(sign, _)| written.contains(*sign)).map(|(_, code)| *code);
    words(written).find(|word| is_code(word)).or(dollar).or(sign)
}

fn period_of(word: &str) -> Option<f64> {
    PERIODS.iter().find(|(names, _)| names.contains(&word)).map(|(_, times)| *times)
}

pub(crate) fn pay(written: &str) -> Option<Pay> {
    let written = written.to_lowercase().replace("401k", "").replace("401(k)", "");
    let mut amounts = AMOUNT.captures_iter(&written).filter(|it| it.get(4).is_none()).filter_map(|found| {
        let (whole, fraction) = (found[1].replace(|it: char| !it.is_ascii_digit(), ""), found.get(2));
        let amount: f64 = format!("{whole}.{}", fraction.map_or("0", |it| it.as_str())).parse().ok()?;
        let scale = found.get(3).map(|letter| if letter.as_str() == "k" { 1e3 } else { 1e6 });
        Some((amount, scale, found.get(0)?.range()))
    });
    let (first, scale, place) = amounts.next()?;
    let (mut amount, mut end) = (first * scale.unwrap_or(1.0), place.end);
    if let Some((second, own_scale, next)) = amounts.next() {
        // In `160-220k`, both ends are thousands.
        let scaled =
            |it: f64, own: Option<f64>| it * own.or(scale.or(own_scale).filter(|_| it < 1000.0)).unwrap_or(1.0);
        let (low, high, between) = (scaled(first, scale), scaled(second, own_scale), &written[end..next.start]);
        let is_joined = between.contains(['-', '–', '—']) || words(between).any(|it| ["to", "and"].contains(&it));
        if between.len() < 16 && is_joined && (low..=low * MAX_SPREAD).contains(&high) {
            (amount, end) = (f64::midpoint(low, high), next.end);
        }
    }
    // Further on, a period is about something else: `150k 4 day week`.
    let after = written[end..].split(|it: char| it.is_ascii_digit() || ",;(+".contains(it)).next()?;
    let next = words(after).find(|word| !FILLERS.contains(word) && !is_code(word));
    let yearly = amount * next.into_iter().chain(words(&written[..place.start])).find_map(period_of).unwrap_or(1.0);
    let currency = currency_in(&written).unwrap_or_default().to_uppercase();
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
            ("$60k 4 day week", 60_000, "USD"),
            ("€50k full time 40h", 50_000, "EUR"),
            ("$120k - 25 days PTO", 120_000, "USD"),
            ("between $100k and $150k", 125_000, "USD"),
            ("£4000 pcm", 48_000, "GBP"),
            ("$1.2M", 1_200_000, "USD"),
            ("HK$600k", 600_000, "HKD"),
            ("R$ 10.000/month", 120_000, "BRL"),
            ("MXN $50000/month", 600_000, "MXN"),
            ("₹12,00,000", 1_200_000, "INR"),
            ("90000.50 + 10% bonus", 90_001, ""),
            ("$100k base + $20k bonus", 100_000, "USD"),
        ] {
            assert_eq!(pay(written), Some(Pay { yearly, currency: currency.into() }), "{written}");
        }
        assert_eq!(["Competitive, 401k", "0.5% equity", "45"].map(pay), [None, None, None]);
    }
}
