//! Job titles: how senior one is, and how alike two are.

use std::collections::HashSet;

use toolyard_search::words_of;

use super::skills;

/// From an intern to an executive. A title with none of these words is at `USUAL_LEVEL`.
const LEVELS: [&[&str]; 7] = [
    &["intern", "trainee", "apprentice", "student"],
    &["junior", "jr", "graduate", "assistant", "entry"],
    &[],
    &["senior", "sr", "founding"],
    &["lead", "staff", "principal", "architect", "supervisor"],
    &["head", "director"],
    &["vp", "president", "chief", "ceo", "cto", "cfo", "coo", "founder", "cofounder"],
];
const USUAL_LEVEL: u8 = 2;
/// The words of rank in these are no ranks.
const UNRANKED: [&str; 7] = [
    "technical staff",
    "staff accountant",
    "staff nurse",
    "staff writer",
    "lead generation",
    "data entry",
    "student service",
];

pub(crate) fn senior_ranks() -> impl Iterator<Item = &'static str> {
    LEVELS[USUAL_LEVEL as usize..].iter().copied().flatten().copied()
}

pub(crate) struct Title {
    /// As it is searched for.
    pub searched: String,
    pub level: u8,
    words: HashSet<String>,
}

impl Title {
    pub fn of(title: &str) -> Self {
        let lower = title.to_lowercase().replace("engineering manager", "lead");
        let lower = UNRANKED.iter().fold(lower, |title, phrase| title.replace(phrase, ""));
        // What follows is whom it serves, as in `Director of Student Services`.
        let lower =
            [" of ", " to ", " for "].iter().fold(&*lower, |title, mark| title.split(mark).next().unwrap_or(title));
        let has = |names: &&[&str]| lower.split(|it: char| !it.is_alphanumeric()).any(|word| names.contains(&word));
        // An `Assistant Director` is an assistant.
        let level = LEVELS[..2].iter().position(has).or(LEVELS.iter().rposition(has));
        let searched = singular(without_exceptions(title));
        Self {
            level: level.map_or(USUAL_LEVEL, |it| it as u8),
            words: words_of(&searched).into_iter().collect(),
            searched,
        }
    }

    /// The share of the other's words that this has.
    pub fn likeness(&self, other: &Self) -> f32 {
        self.words.intersection(&other.words).count() as f32 / other.words.len().max(1) as f32
    }
}

/// What follows `except` is what is not wanted.
fn without_exceptions(title: &str) -> &str {
    let lower = title.to_ascii_lowercase();
    let end = [" except ", ", all other"].iter().filter_map(|mark| lower.find(mark)).min();
    title[..end.unwrap_or(title.len())].trim_end_matches(',')
}

/// Postings are for one person, and the model takes `Nurses` for a heading and not for a job.
fn singular(title: &str) -> String {
    let word = |piece: &str| {
        let word = piece.trim_end_matches(|it: char| !it.is_alphanumeric());
        let is_plural = word.len() > 4
            && word.ends_with('s')
            && !["ss", "us", "is", "ics", "'s"].iter().any(|it| word.ends_with(it));
        if !is_plural || skills::known(word).is_some() {
            return piece.to_owned();
        }
        let endings = [("ies", "y"), ("sses", "ss"), ("ches", "ch"), ("s", "")];
        let stem = endings.iter().find_map(|(plural, one)| Some(format!("{}{one}", word.strip_suffix(plural)?)));
        stem.unwrap_or_default() + &piece[word.len()..]
    };
    title.split_inclusive([' ', '/']).map(word).collect()
}

/// A title without its team, place or further roles: `Senior Engineer (Payments) / Remote` is a `Senior Engineer`.
pub(crate) fn role(title: &str) -> &str {
    let marks = [" / ", " - ", " – ", " — ", "(", ",", ";", ":", " | "];
    title[..marks.iter().filter_map(|mark| title.find(mark)).min().unwrap_or(title.len())].trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn titles_are_levelled_and_made_singular() {
        let titles = ["Assistant to the CEO", "Member of Technical Staff", "Sr. Baker", "Engineering Manager"];
        assert_eq!(titles.map(|title| Title::of(title).level), [1, 2, 3, 4]);
        let titles = ["Director of Student Affairs", "Staff Accountant", "Lead Generation Specialist"];
        assert_eq!(titles.map(|title| Title::of(title).level), [5, 2, 2]);
        assert_eq!(
            Title::of("Secretaries and Kubernetes Coaches, Except Legal").searched,
            "Secretary and Kubernetes Coach"
        );
    }
}
