//! Holds a model's post to the data: each number, commit and link in it must be there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use chrono::Datelike;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};
use regex::Regex;
use serde::Serialize;
use serde_json::Value;
use toolyard_app::ui::count;
use toolyard_types::text;

use crate::digest::{Activity, Digest, Totals};
use crate::entry::Kind;

const MIN_WORDS: usize = 40;
const SPELT: &str = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen \
    sixteen seventeen eighteen nineteen twenty";
const VAGUE: &str = "thirty forty fifty sixty seventy eighty ninety hundred thousand million dozen";
/// What is counted, by the start of each word for it.
const NOUNS: [(&str, &[&str]); 9] = [
    ("commits", &["commit"]),
    ("repositories", &["repos", "repo", "project"]),
    ("features", &["feature"]),
    ("fixes", &["fix", "bug"]),
    ("merges", &["merge"]),
    ("files", &["file"]),
    ("lines", &["line", "addition", "insertion", "deletion"]),
    ("people", &["people", "person", "author", "contributor"]),
    ("days", &["day"]),
];

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    pub words: usize,
    pub numbers_checked: usize,
    pub commits_cited: usize,
    /// This and the next are how many it names, and how many there are.
    pub repositories: (usize, usize),
    pub notable_commits: (usize, usize),
}

impl std::fmt::Display for Report {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { repositories: (named, all), notable_commits: (cited, notable), .. } = self;
        let (numbers, commits) = (count(self.numbers_checked, "number"), count(self.commits_cited, "commit"));
        write!(formatter, "{}. {numbers} and {commits} agree with the data. ", count(self.words, "word"))?;
        write!(formatter, "It names {named} of {all} repositories, and {cited} of {notable} notable commits.")
    }
}

type Counts = BTreeMap<&'static str, BTreeSet<u64>>;

pub(crate) struct Facts<'a> {
    digest: &'a Digest,
    /// Of the whole, and then of each active repository.
    counts: Vec<Counts>,
    /// The messages and names that the model was shown, as words with a space on either side.
    quoted: String,
}

fn words_of(text: &str) -> Vec<&str> {
    static WORD: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"https?://[^\s)>]*[^\s)>.,;:]|\d{4}-\d\d-\d\d|\w+([.,]\d\w*)*%?").expect("it is a pattern")
    });
    WORD.find_iter(text).map(|found| found.as_str()).collect()
}

fn counts_of<'a>(digest: &Digest, totals: &Totals, activities: impl Iterator<Item = &'a Activity>) -> Counts {
    let (mut counts, activities) = (Counts::new(), Vec::from_iter(activities));
    let mut add = |noun, amounts: &[usize]| counts.entry(noun).or_default().extend(amounts.iter().map(|it| *it as u64));
    add("commits", &[totals.commits, totals.by_people, totals.by_bots, totals.merges]);
    add("repositories", &[digest.active().count()]);
    add("features", &[totals.of_kind(Kind::Feature)]);
    add("fixes", &[totals.of_kind(Kind::Fix)]);
    add("merges", &[totals.merges]);
    add("people", &[totals.authors.len()]);
    let days = ((digest.period.until - digest.period.since).num_hours() + 12) / 24;
    add("days", &[totals.days.len(), days as usize]);
    if let Some(lines) = totals.lines {
        add("files", &[lines.files_changed]);
        add("lines added", &[lines.lines_added as usize]);
        add("lines removed", &[lines.lines_removed as usize]);
    }
    let is_own = |name: &String| activities.iter().any(|activity| activity.name == *name);
    for file in digest.most_changed_files.iter().filter(|file| is_own(&file.repository)) {
        add("commits of a file", &[file.commits]);
        add("lines of a file added", &[file.lines_added as usize]);
        add("lines of a file removed", &[file.lines_removed as usize]);
    }
    counts
}

/// Such a count stands only in a sentence that names one of the most-changed files.
const OF_A_FILE: &str = "of a file";
/// What a number counts is named before any of these.
const AFTER_A_COUNT: &str = "and are at by came for from in is of on or the to was were with";

/// Which way lines went.
fn direction_of(word: &&str) -> Option<&'static str> {
    let starts = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
    (starts(&["add", "insert"]).then_some("added")).or(starts(&["remov", "delet"]).then_some("removed"))
}

impl<'a> Facts<'a> {
    pub fn of(digest: &'a Digest, brief: &Value) -> Self {
        let own = digest.active().map(|activity| counts_of(digest, &activity.totals, [activity].into_iter()));
        let counts = [counts_of(digest, &digest.totals, digest.active())].into_iter().chain(own).collect();
        let listed = |list: &Value| list.as_array().cloned().unwrap_or_default();
        let commits = listed(&brief["repositories"])
            .into_iter()
            .flat_map(|it| listed(&it["commits"]))
            .chain(listed(&brief["notable"]));
        let messages =
            commits.flat_map(|it| ["subject", "body"].map(|field| it[field].as_str().unwrap_or_default().to_owned()));
        let names =
            digest.active().map(|it| it.name.clone()).chain(digest.most_changed_files.iter().map(|it| it.path.clone()));
        let quoted =
            messages.chain(names).map(|text| format!(" {} |", words_of(&text.to_lowercase()).join(" "))).collect();
        Self { digest, counts, quoted }
    }

    fn commit(&self, word: &str) -> Option<&str> {
        let mut all = self.digest.repositories.iter().flat_map(|activity| &activity.commits);
        all.find(|entry| word.len() >= 7 && entry.id.starts_with(word)).map(|entry| &*entry.id)
    }

    fn is_known_url(&self, url: &str) -> bool {
        let is_of = |activity: &Activity| match activity.url.as_ref().and_then(|own| url.strip_prefix(own)) {
            Some(rest) if let Some(id) = rest.strip_prefix("/commit/") => {
                id.len() >= 7 && activity.commits.iter().any(|entry| entry.id.starts_with(id))
            }
            rest => rest.is_some_and(|rest| ["", "/"].contains(&rest)),
        };
        self.digest.links.iter().any(|link| link == url) || self.digest.active().any(is_of)
    }

    /// A count must be of the noun after it, and of the whole or of something that its sentence names.
    fn is_known_number(&self, words: &[&str], place: usize, value: Option<u64>, sentence: &str) -> bool {
        let is_form = |word: &str, start: &&str| {
            word.strip_prefix(start).is_some_and(|end| ["", "s", "es", "itory", "itories"].contains(&end))
        };
        let noun_of = |word: &&str| {
            NOUNS.iter().find(|(_, starts)| starts.iter().any(|start| is_form(word, start))).map(|it| it.0)
        };
        let goes_on = |it: &&&str| {
            !it.starts_with(|first: char| first.is_ascii_digit()) && !AFTER_A_COUNT.split(' ').any(|end| end == **it)
        };
        let after = || words[place + 1..].iter().take(2).take_while(goes_on);
        let (noun, is_bare) = (after().find_map(noun_of), after().all(|word| direction_of(word).is_some()));
        let direction = after().chain(words[..place].iter().rev().take(2)).find_map(direction_of);
        let is_quoted = |words: &[&str]| self.quoted.contains(&format!(" {} ", words.join(" ")));
        let Some(value) = value else { return is_quoted(&words[place..=place]) };
        let names = |name: &str| sentence.contains(&name.to_lowercase());
        let named =
            self.digest.active().zip(&self.counts[1..]).filter(|(it, _)| names(&it.name)).map(|(_, counts)| counts);
        let names_a_file =
            self.digest.most_changed_files.iter().any(|it| names(it.path.rsplit('/').next().unwrap_or_default()));
        let is_of_it = |own: &str| {
            (names_a_file || !own.contains(OF_A_FILE))
                && noun.map_or(is_bare, |noun| own.starts_with(noun))
                && direction.is_none_or(|direction| !own.starts_with("lines") || own.ends_with(direction))
        };
        let mut counts = self.counts[..1].iter().chain(named).flatten();
        let is_of_theme =
            || self.digest.themes.iter().any(|it| is_of_it("commits") && it.commits as u64 == value && names(&it.name));
        let ends = [self.digest.period.since, self.digest.period.until];
        let is_of_date = ends.iter().any(|end| {
            value == end.year() as u64 || (value == u64::from(end.day()) && names(&end.format("%b").to_string()))
        });
        counts.any(|(own, values)| is_of_it(own) && values.contains(&value))
            || is_of_theme()
            || words.get(place..place + 2).is_some_and(is_quoted)
            || (noun.is_none() && (is_of_date || is_quoted(&words[place..=place])))
    }

    /// A failure lists what the data does not bear out.
    pub fn check(&self, markdown: &str) -> Result<Report, String> {
        let (mut plain, mut faults) = (String::new(), Vec::new());
        for event in Parser::new(markdown) {
            match event {
                Event::Text(text) | Event::Code(text) => plain += &text,
                Event::SoftBreak => plain.push(' '),
                Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item) | Event::HardBreak => {
                    plain.push('\n')
                }
                Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Image { .. }) => {
                    faults.push("it has HTML or an image".into())
                }
                Event::Start(Tag::Link { dest_url, .. }) if !self.is_known_url(&dest_url) => {
                    faults.push(format!("the link {dest_url} is not in the data"))
                }
                _ => {}
            }
        }
        let (mut numbers_checked, mut cited, lower) = (0, BTreeSet::new(), plain.to_lowercase());
        faults.extend(
            words_of(&plain)
                .iter()
                .filter(|it| it.contains("://") && !self.is_known_url(it))
                .map(|it| format!("the link {it} is not in the data")),
        );
        for sentence in lower.lines().flat_map(|line| line.split(". ")) {
            let words = words_of(sentence);
            for (place, word) in words.iter().copied().enumerate().filter(|(_, word)| !word.contains("://")) {
                let has_digit = word.contains(|it: char| it.is_ascii_digit());
                // "One" is as often a pronoun.
                let is_a_count = |it: &usize| *it != 1 || matches!(words[..place], [.., "only" | "just"]);
                let spelt = SPELT.split_whitespace().position(|it| it == word).filter(is_a_count).map(|it| it as u64);
                let is_vague = VAGUE.split(' ').any(|it| it == word.trim_end_matches('s'));
                if let Some(id) = self.commit(word) {
                    cited.insert(id);
                } else if let Ok(day) = word.parse::<chrono::NaiveDate>() {
                    let is_within =
                        (self.digest.period.since.date_naive()..=self.digest.period.until.date_naive()).contains(&day);
                    faults.extend(
                        (!is_within && !self.quoted.contains(word)).then(|| format!("{day} is outside the period")),
                    );
                } else if has_digit || is_vague || spelt.is_some() {
                    numbers_checked += 1;
                    let digits = ["st", "nd", "rd", "th"].iter().find_map(|end| word.strip_suffix(end)).unwrap_or(word);
                    if !self.is_known_number(&words, place, spelt.or(digits.replace(',', "").parse().ok()), sentence) {
                        faults.push(format!("the data does not have the {word} of “{}”", text::head(sentence, 120)));
                    }
                }
            }
        }
        let (words, active) = (words_of(&lower), Vec::from_iter(self.digest.active()));
        faults.extend((words.len() < MIN_WORDS).then(|| format!("it has fewer than {MIN_WORDS} words")));
        faults.extend(
            (!words.iter().any(|word| ["i", "my"].contains(word))).then(|| "it is not in the first person".into()),
        );
        if !faults.is_empty() {
            return Err(faults[..faults.len().min(20)].join("; "));
        }
        let notable = &self.digest.notable;
        Ok(Report {
            words: plain.split_whitespace().count(),
            numbers_checked,
            commits_cited: cited.len(),
            repositories: (active.iter().filter(|it| lower.contains(&it.name.to_lowercase())).count(), active.len()),
            notable_commits: (notable.iter().filter(|it| cited.contains(&*it.id)).count(), notable.len()),
        })
    }
}
