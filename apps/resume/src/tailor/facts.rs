//! Catches facts that a model has made up in prose: figures, names, titles, degrees and links.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::jobs::{skills, titles};

static FIGURE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) ([$€£¥₹]?) (\d+(?:[.,]\d+)*) [\x20-]?
        (%|percent\b|per\x20cent\b|×|(?:k|m|mm|b|bn|x|thousand|million|billion|(?:dollar|euro|pound)s?|[kmgtp]b|ms|(?:second|minute|hour|day|week|month|year)s?)\b)?";
    Regex::new(pattern).expect("the pattern is valid")
});
static ADDRESS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"://|@|^[\w.-]+\.[a-z]{2,}(/|$)").expect("the pattern is valid"));
/// `One` is a figure only before a unit.
static NUMBER_WORD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(one)([ -](?:hour|day|week|month|year))|[a-z]+").expect("the pattern is valid"));
const SMALL_NUMBERS: &str = "two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen \
    seventeen eighteen nineteen twenty";
/// The starts of words that state an amount.
const AMOUNTS: &str = "thirty forty fifty sixty seventy eighty ninety hundred thousand million billion trillion dozen decade \
    doubl tripl quadrupl halv half twice thrice tenfold";
/// These and the senior ranks are claims in any case of letters.
const CLAIMS: &str = "manager professor phd doctorate doctoral mba msc bsc bachelor bachelors masters certified patent \
    patented";
/// They may do something to `me`, and be no name.
const PRONOUNS: &str = "each everyone he it please she that these they this those what which who you";

/// Each with its currency and unit, in one spelling: `$2 million` and `$2M` are equal, and so are `five` and `5`.
fn figures(text: &str) -> Vec<String> {
    let lower = text.to_lowercase();
    let in_digits = NUMBER_WORD.replace_all(&lower, |word: &regex::Captures| {
        if let Some(unit) = word.get(2) {
            return format!("1{}", unit.as_str());
        }
        SMALL_NUMBERS
            .split(' ')
            .position(|name| name == &word[0])
            .map_or_else(|| word[0].to_owned(), |at| (at + 2).to_string())
    });
    let figure = |found: regex::Captures| {
        let unit = match found.get(3).map_or("", |unit| unit.as_str()) {
            "percent" | "per cent" => "%",
            "thousand" => "k",
            "million" | "mm" => "m",
            "billion" | "bn" => "b",
            "×" => "x",
            "ms" => "ms",
            unit => unit.trim_end_matches('s'),
        };
        let has_thousands =
            found[2].split(',').skip(1).all(|group| group.split('.').next().is_some_and(|it| it.len() == 3));
        format!("{}{}{unit}", &found[1], if has_thousands { found[2].replace(',', "") } else { found[2].into() })
    };
    FIGURE.captures_iter(&in_digits).map(figure).collect()
}

fn amounts(text: &str) -> Vec<&'static str> {
    let words = FIGURE.replace_all(&text.to_lowercase(), " ").into_owned();
    AMOUNTS.split(' ').filter(|amount| words_in(&words).any(|word| word.starts_with(amount))).collect()
}

fn words_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// A figure may be left out. The rest keep their order, or `from 10 to 20` could become `from 20 to 10`.
pub(crate) fn check_figures(before: &str, after: &str) -> Result<(), String> {
    let (given, known) = (figures(before), amounts(before));
    let (mut rest, mut used) = (given.iter(), figures(after).into_iter());
    match (
        used.find(|figure| !rest.any(|own| own == figure)),
        amounts(after).into_iter().find(|it| !known.contains(it)),
    ) {
        (Some(figure), _) if given.contains(&figure) => {
            Err(format!("the figure {figure} must keep its order among the others, and come once"))
        }
        (Some(figure), _) => Err(format!("the figure {figure} is not in the original")),
        (None, Some(amount)) => Err(format!("the amount `{amount}…` is not in the original")),
        (None, None) => Ok(()),
    }
}

/// All that some documents say.
pub(crate) struct Facts {
    text: String,
    words: HashSet<String>,
    skills: skills::Skills,
}

fn add_texts(value: &Value, all: &mut String) {
    match value {
        Value::String(text) => all.extend([text, "\n"]),
        Value::Array(items) => items.iter().for_each(|item| add_texts(item, all)),
        Value::Object(members) => members.values().for_each(|member| add_texts(member, all)),
        _ => {}
    }
}

fn stem(word: &str) -> String {
    word.to_lowercase().trim_end_matches('s').into()
}

impl Facts {
    pub fn of<'a>(documents: impl IntoIterator<Item = &'a Value>) -> Self {
        let (mut text, mut skills) = (String::new(), skills::Skills::default());
        documents.into_iter().for_each(|document| add_texts(document, &mut text));
        skills.add_mentions(&text);
        let words = words_in(&text)
            .chain(words_in(&text.replace('.', "")))
            .chain(skills.names().flat_map(words_in))
            .map(stem)
            .collect();
        Self { text, words, skills }
    }

    /// For a text of its own, such as a letter, whose figures may come from anywhere.
    pub fn check_figures(&self, text: &str) -> Result<(), String> {
        let known = figures(&self.text);
        figures(text)
            .into_iter()
            .find(|it| !known.contains(it))
            .map_or(Ok(()), |it| Err(format!("the figure {it} was not given")))
    }

    /// A name is a word with a capital that does not merely start a sentence.
    pub fn check_names(&self, text: &str) -> Result<(), String> {
        let mut starts_sentence = true;
        let mut tokens = text.lines().flat_map(|line| line.split_whitespace().chain(["."]));
        while let Some(token) = tokens.next() {
            let bare = token.trim_matches(|letter: char| !letter.is_alphanumeric());
            if ADDRESS.is_match(bare) && !self.text.contains(bare) && !self.skills.has(bare) {
                return Err(format!("the address {bare} is not in the original"));
            }
            // As in `Globex hired me`.
            let object = tokens.clone().nth(1).map(|object| object.trim_end_matches(['.', ',']));
            let is_subject = object == Some("me") && !PRONOUNS.split(' ').any(|it| it.eq_ignore_ascii_case(bare));
            let degree = bare.to_lowercase().replace(['.', '\'', '’'], "");
            for (at, word) in words_in(token).enumerate().chain([(0, degree.as_str())]) {
                let is_first = starts_sentence && at == 0;
                let capitals = word.chars().skip(usize::from(is_first && !is_subject)).any(char::is_uppercase);
                // `Lead` and `Architect` are also verbs.
                let ranks = titles::senior_ranks().filter(|rank| !is_first || !["lead", "architect"].contains(rank));
                let is_claim = CLAIMS.split(' ').chain(ranks).any(|claim| claim.eq_ignore_ascii_case(word));
                let is_name = capitals && word != "I" && !word.starts_with(|first: char| first.is_ascii_digit());
                if (is_name || is_claim) && !self.words.contains(&stem(word)) && !self.skills.has(word) {
                    return Err(format!("`{word}` is a name, title or degree that the original does not have"));
                }
            }
            starts_sentence =
                bare.is_empty() || token.trim_end_matches(['"', '”', ')']).ends_with(['.', '!', '?', ':']);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn wording_may_change_and_facts_may_not() {
        let before =
            "Led five people, and cut builds from 40 minutes to 8 minutes with JS, which saved $1,200,000 or 12%.";
        let facts = Facts::of([&json!({"name": "Acme", "summary": before})]);
        let check = |after: &str| check_figures(before, after).and(facts.check_names(after));
        for after in ["Guided 5 people at Acme. Saved 12 percent.", "I took a 40-minute JavaScript build to 8 minutes."]
        {
            assert_eq!(check(after), Ok(()), "{after}");
        }
        for (after, fault) in [
            ("Led six people.", "figure 6 is not"),
            ("Led 5 people for 12 years.", "12year"),
            ("Saved €1,200,000.", "€1200000"),
            ("From 8 minutes to 40 minutes.", "keep its order"),
            ("Served as head of builds.", "head"),
            ("Cut builds in one week.", "1week"),
            ("Made builds twice as fast.", "twice"),
            ("Led 5 trillion people.", "trillion"),
            ("Globex hired me.", "Globex"),
            ("See elsewhere.test/cv", "address"),
            ("Doubled the speed.", "doubl"),
            ("Led people at Globex.", "Globex"),
            ("As director, led people.", "director"),
            ("Led people with a master's degree.", "masters"),
            ("Led people with a ph.d.", "phd"),
            ("See https://elsewhere.test", "address"),
        ] {
            assert!(check(after).is_err_and(|error| error.contains(fault)), "{after}: {:?}", check(after));
        }
    }
}
