//! An amount of prepaid credit. It is a whole number of millionths, so sums are exact.

use std::fmt::{self, Display};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, ErrorKind, text};

const PLACES: usize = 6;
const WHOLE: u64 = 1_000_000;
const MAX_WHOLE_DIGITS: usize = 12;

/// A decimal number as text, with up to six places.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Credit(pub i64);

impl Display for Credit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (sign, size) = (if self.0 < 0 { "-" } else { "" }, self.0.unsigned_abs());
        let fraction = format!("{:0PLACES$}", size % WHOLE);
        write!(formatter, "{sign}{}.{:0<2}", size / WHOLE, fraction.trim_end_matches('0'))
    }
}

impl FromStr for Credit {
    type Err = Error;

    fn from_str(typed: &str) -> Result<Self, Error> {
        let typed = typed.trim();
        let (sign, digits) = typed.strip_prefix('-').map_or(("", typed), |digits| ("-", digits));
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
        let is_plain = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit())
            && whole.len() + fraction.len() > 0
            && whole.len() <= MAX_WHOLE_DIGITS
            && fraction.len() <= PLACES;
        let millionths = format!("{sign}{whole}{fraction:0<PLACES$}").parse().ok().filter(|_| is_plain);
        millionths.map(Self).ok_or_else(|| {
            ErrorKind::Usage.error(format!(
                "`{}` is not an amount: write it like 1200.05, with no commas and at most {PLACES} places",
                text::head(typed, 40)
            ))
        })
    }
}

impl TryFrom<String> for Credit {
    type Error = Error;

    fn try_from(typed: String) -> Result<Self, Error> {
        typed.parse()
    }
}

impl From<Credit> for String {
    fn from(amount: Credit) -> Self {
        amount.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::Credit;

    #[test]
    fn amounts_are_exact_and_a_doubtful_one_is_refused() {
        for (typed, millionths, shown) in
            [("0.1", 100_000, "0.10"), (" 12 ", 12_000_000, "12.00"), ("-.000001", -1, "-0.000001")]
        {
            assert_eq!((typed.parse(), Credit(millionths).to_string()), (Ok(Credit(millionths)), shown.into()));
        }
        for typed in ["", ".", "1,200", "1e3", "0.0000001", "--1", "+1", "1.2.3", "9999999999999"] {
            assert!(typed.parse::<Credit>().is_err(), "{typed}");
        }
    }
}
