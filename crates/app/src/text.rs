//! Numbers, times and states, as people read them.

use std::borrow::Borrow;
use std::fmt::Display;

use askama::Template;
use chrono::{DateTime, Utc};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::Html;

const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@');
const IN_SOURCE: &AsciiSet = &IN_SEGMENT.remove(b'/');

/// For one part of a path, or a value in a query.
pub fn segment(text: impl Display) -> String {
    utf8_percent_encode(&text.to_string(), IN_SEGMENT).to_string()
}

/// The page of a tool, by its id, or of a source.
pub fn tool_path(id: impl Display) -> String {
    let id = id.to_string();
    let (source, tool) =
        id.split_once("::").map_or((&*id, String::new()), |(source, tool)| (source, format!("::{}", segment(tool))));
    format!("/tools/{}{tool}", utf8_percent_encode(source, IN_SOURCE))
}

/// A whole number, with its thousands set apart.
pub fn number(number: impl Display) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

pub fn count(amount: impl Display, noun: &str) -> String {
    let amount = number(amount);
    format!("{amount} {noun}{}", if amount == "1" { "" } else { "s" })
}

pub fn duration(milliseconds: impl Borrow<f64>) -> String {
    match *milliseconds.borrow() {
        time if time < 1.0 => format!("{time:.2} ms"),
        time if time < 10.0 => format!("{time:.1} ms"),
        time if time < 1000.0 => format!("{time:.0} ms"),
        time => format!("{:.1} s", time / 1000.0),
    }
}

pub fn or_blank(value: &Option<impl Display>) -> String {
    value.as_ref().map(ToString::to_string).unwrap_or_default()
}

pub fn json(value: impl Serialize) -> String {
    serde_json::to_string_pretty(&value).unwrap_or_default()
}

/// JSON is laid out. The start of some, which a record may be, is left as it is.
pub fn laid_out(text: &str) -> String {
    let has_long_number = text.split(|letter: char| !letter.is_ascii_digit()).any(|digits| digits.len() > 18);
    let value = serde_json::from_str::<serde_json::Value>(text).ok().filter(|_| !has_long_number);
    value.map_or_else(|| text.into(), json)
}

/// How long ago, or how soon, which needs no time zone.
pub fn time(time: impl Borrow<DateTime<Utc>>) -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<time datetime="{{ at.format("%FT%TZ") }}" title="{{ at.format("%F %T UTC") }}">{{ text }}</time>"#
    )]
    struct Time {
        at: DateTime<Utc>,
        text: String,
    }
    let (at, now) = (*time.borrow(), Utc::now());
    let relative = |span: String| if at < now { format!("{span} ago") } else { format!("in {span}") };
    let text = match (now - at).abs() {
        span if span.num_minutes() == 0 => if at < now { "just now" } else { "in a moment" }.into(),
        span if span.num_hours() == 0 => relative(count(span.num_minutes(), "minute")),
        span if span.num_days() == 0 => relative(count(span.num_hours(), "hour")),
        span if span.num_days() < 30 => relative(count(span.num_days(), "day")),
        _ => at.format("%-d %b %Y").to_string(),
    };
    Html::of(&Time { at, text })
}

/// `tone` is `good`, `warn`, `bad`, or empty.
pub fn badge(tone: &str, text: impl Display) -> Html {
    #[derive(Template)]
    #[template(ext = "html", source = r#"<span class="badge {{ self.0 }}">{{ self.1 }}</span>"#)]
    struct Badge<'a>(&'a str, String);
    Html::of(&Badge(tone, text.to_string()))
}

/// A badge for a state, as the API spells it.
pub fn state(state: impl Display) -> Html {
    let state = state.to_string().to_lowercase().replace('_', " ");
    let tone = match &*state {
        "working" | "ok" | "approved" | "answered" | "pass" | "success" | "done" | "live" => "good",
        "needs config" | "pending" | "waiting" | "running" | "planned" | "proposed" | "building" | "review" => "warn",
        "broken" | "failed" | "rejected" | "stopped" | "fail" | "error" | "failure" => "bad",
        _ => "",
    };
    badge(tone, state)
}

/// A unified diff, with its lines coloured.
pub fn patch(diff: impl AsRef<str>) -> Html {
    #[derive(Template)]
    #[template(
        ext = "html",
        source = r#"<pre class="patch">{% for (tone, line) in self.0 %}<span class="{{ tone }}">{{ line }}</span>{% endfor %}</pre>"#
    )]
    struct Patch<'a>(Vec<(&'a str, &'a str)>);
    let tone = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', b' ', ..] | [b'-', b'-', b'-', b' ', ..] | [b'@', ..] => "muted",
        [b'+', ..] => "good",
        [b'-', ..] => "bad",
        _ => "",
    };
    Html::of(&Patch(diff.as_ref().lines().map(|line| (tone(line), line)).collect()))
}

/// A rating out of five.
pub fn stars(rating: impl Borrow<i64>) -> Html {
    let rating = (*rating.borrow()).clamp(0, 5) as usize;
    let (full, hollow) = ("★".repeat(rating), "☆".repeat(5 - rating));
    Html(format!(r#"<span class="rating" role="img" aria-label="{rating} out of 5">{full}{hollow}</span>"#))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_cannot_leave_its_place_in_an_address() {
        assert_eq!(super::tool_path("@a/b@1.0.0::x/../y?z#"), "/tools/@a/b@1.0.0::x%2F..%2Fy%3Fz%23");
        assert_eq!([super::count(1, "tool"), super::count(1_234_567, "tool")], ["1 tool", "1,234,567 tools"]);
    }
}
