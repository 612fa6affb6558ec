//! Takes secrets out of results, logs and records.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};
use toolyard_types::{Error, Fields, Json, Listener, Original, Outcome, Result, Wishes};

use crate::replace::Replacer;

/// Replaces exact values with `[secret NAME]`, and leaves all else as it is.
#[derive(Clone, Default)]
pub struct Scrubber(Replacer);

impl Scrubber {
    pub fn add(&mut self, name: &str, value: &str) {
        self.0.add(value, format!("[secret {name}]"), true);
    }

    pub fn text(&self, text: &mut String) {
        if let Cow::Owned(scrubbed) = self.0.replace(text.as_bytes()) {
            *text = String::from_utf8_lossy(&scrubbed).into_owned();
        }
    }

    /// The start of `text`. Only a whole value changes it, so it tells nothing to someone who guesses at a part of one.
    pub fn start_of(&self, text: &str, max_bytes: usize) -> String {
        String::from_utf8_lossy(&self.0.replace_start(text.as_bytes(), text.floor_char_boundary(max_bytes)))
            .into_owned()
    }

    pub fn outcome(&self, outcome: &mut Outcome) {
        if self.0.is_empty() {
            return;
        }
        self.text(&mut outcome.log);
        match &mut outcome.result {
            Ok(value) => self.value(value),
            Err(error) => self.error(error),
        }
    }

    pub fn error(&self, error: &mut Error) {
        let texts = [Some(&mut error.message), error.detail.as_mut(), error.hint.as_mut()];
        texts.into_iter().flatten().for_each(|text| self.text(text));
        if let Some(Original::Result(json) | Original::Error(json)) = error.original.as_deref_mut() {
            self.value(json);
        }
    }

    pub fn value(&self, value: &mut Json) {
        if self.0.is_empty() {
            return;
        }
        value.change_strings(|text| match self.0.replace(text.as_bytes()) {
            Cow::Owned(scrubbed) => Some(String::from_utf8_lossy(&scrubbed).into_owned()),
            Cow::Borrowed(_) => None,
        });
    }
}

/// Scrubs all that a running call says to its caller.
pub struct Scrubbing<'a>(pub Option<&'a Scrubber>, pub &'a dyn Listener);

impl Scrubbing<'_> {
    fn scrubbed(&self, mut fields: Fields) -> Fields {
        self.0.iter().for_each(|scrubber| fields.values_mut().for_each(|value| scrubber.value(value)));
        fields
    }
}

#[async_trait::async_trait]
impl Listener for Scrubbing<'_> {
    fn notify(&self, method: &str, params: Fields) {
        self.1.notify(method, self.scrubbed(params));
    }

    async fn ask(&self, questions: Fields) -> Result<Fields> {
        self.1.ask(self.scrubbed(questions)).await
    }

    fn wishes(&self) -> Wishes {
        self.1.wishes()
    }
}

/// What their groups match is context, and stays.
static KEY_PATTERNS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = RegexBuilder::new(include_str!("key-patterns.regex")).unicode(false).ignore_whitespace(true).build();
    patterns.expect("the patterns are fixed, and tested")
});

/// Replaces whatever looks like a key. It is for logs and records, never for results.
pub fn scrub_key_patterns(text: &mut String) {
    if let Cow::Owned(scrubbed) = KEY_PATTERNS.replace_all(text.as_bytes(), b"${1}${2}[redacted]${3}") {
        *text = String::from_utf8_lossy(&scrubbed).into_owned();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn exact_values_go_from_strings_and_keys_in_any_spelling() {
        let mut scrubber = Scrubber::default();
        scrubber.add("K", "a/b\"c d");
        let mut value = json!({"first": ["x a/b\"c d y", "?k=a%2Fb%22c+d"], "a/b\"c d": 1, "last": "a/b"}).into();
        scrubber.value(&mut value);
        assert_eq!(value.to_string(), r#"{"first":["x [secret K] y","?k=[secret K]"],"[secret K]":1,"last":"a/b"}"#);
        assert_eq!(
            [scrubber.start_of("cut at a/b\"c d!", 9), scrubber.start_of("cut at a/b?", 9)],
            ["cut at [secret K]", "cut at a/"]
        );
    }

    #[test]
    fn usual_keys_go_and_ordinary_text_stays() {
        let run = "A1b2".repeat(10);
        for (before, key, after) in [
            ("using ", format!("sk-proj-{run}"), "."),
            ("", format!("ghp_{run}"), ""),
            ("id ", format!("AKIA{}", "A1B2".repeat(4)), ""),
            ("", format!("eyJ{run}.eyJ{run}.{run}"), " sent"),
            ("authorization: Bearer ", run.clone(), "\n"),
            ("{\"apiKey\":\"", run.clone(), "\"}"),
            ("DIFY_KEY=", run.clone(), " next"),
            ("https://h/?access_token=", run.clone(), "&a=b"),
            ("postgres://me:", "pass".into(), "@db/x"),
            ("", format!("-----BEGIN RSA PRIVATE KEY-----\n{run}\n-----END RSA PRIVATE KEY-----"), "\nmore"),
        ] {
            let mut text = format!("{before}{key}{after}");
            scrub_key_patterns(&mut text);
            assert_eq!(text, format!("{before}[redacted]{after}"));
        }
        for ordinary in [
            "risk-assessment-for-the-next-quarter",
            "{\"maxTokens\":1000,\"key\":\"colour\"}",
            "http://host:8080/a@b",
            "żółw",
            &run,
        ] {
            let mut text = ordinary.to_owned();
            scrub_key_patterns(&mut text);
            assert_eq!(text, ordinary);
        }
    }
}
