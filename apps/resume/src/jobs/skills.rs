//! One name for each skill, however it is spelt, and the skills that a text mentions.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use serde_json::Value;

use crate::document::Loose;

pub(crate) const VOCABULARY: &str = include_str!("skills.txt");
const MOST_WORDS: usize = 4;
const MAX_NAME_BYTES: usize = 60;

#[derive(Clone, Copy)]
pub(crate) struct Skill {
    pub name: &'static str,
    pub field: &'static str,
    pub implies: Option<&'static str>,
    /// The only spelling that counts in prose, if this one is also an ordinary word.
    exactly: Option<&'static str>,
}

static KNOWN: LazyLock<HashMap<String, Skill>> = LazyLock::new(|| {
    let (mut known, mut field) = (HashMap::new(), "");
    for line in VOCABULARY.lines().filter(|line| !line.starts_with('#')) {
        if line.starts_with('[') {
            field = line.trim_matches(['[', ']']);
            continue;
        }
        for entry in line.split(", ") {
            let (spellings, implies) = entry.split_once(" > ").map_or((entry, None), |(all, more)| (all, Some(more)));
            let name = spellings.split('|').next().unwrap_or_default().trim_start_matches('!');
            for spelling in spellings.split('|') {
                let exactly = spelling.strip_prefix('!').map(|word| word.trim_start_matches('.'));
                known.insert(squeezed(spelling).collect(), Skill { name, field, implies, exactly });
            }
        }
    }
    known
});

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '+' || letter == '#'
}

fn squeezed(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|letter| is_in_word(*letter)).flat_map(char::to_lowercase)
}

pub(crate) fn known(spelling: &str) -> Option<Skill> {
    KNOWN.get(&squeezed(spelling).collect::<String>()).copied()
}

/// Equal for two spellings of one skill.
pub(crate) fn key(spelling: &str) -> String {
    let key: String = squeezed(known(spelling).map_or(spelling, |skill| skill.name)).collect();
    if key.is_empty() { spelling.into() } else { key }
}

pub(crate) struct Mention {
    pub skill: Skill,
    pub place: Range<usize>,
}

/// The longest phrase wins, so `React Native` is not also `React`.
pub(crate) fn mentions(text: &str) -> Vec<Mention> {
    let range = |word: &str| text.substr_range(word).map(|it| it.start..it.end).unwrap_or_default();
    let words: Vec<Range<usize>> = text.split(|it| !is_in_word(it)).filter(|it| !it.is_empty()).map(range).collect();
    let (mut found, mut next, mut phrase) = (Vec::new(), 0, String::new());
    while let Some(first) = words.get(next) {
        let mut longest = None;
        phrase.clear();
        for (at, word) in words.iter().enumerate().skip(next).take(MOST_WORDS) {
            if at > next && !matches!(&text[words[at - 1].end..word.start], " " | "-" | "/" | ".") {
                break;
            }
            phrase.extend(squeezed(&text[word.clone()]));
            let place = first.start..word.end;
            if let Some(skill) = KNOWN.get(&phrase).filter(|skill| is_meant(skill, text, &place)) {
                longest = Some((at, Mention { skill: *skill, place }));
            }
        }
        next = longest.as_ref().map_or(next, |(at, _)| *at) + 1;
        found.extend(longest.map(|(_, mention)| mention));
    }
    found
}

/// `Go` is a language in "Python or Go", and not in "Go further" or "Go-to-market".
fn is_meant(skill: &Skill, text: &str, place: &Range<usize>) -> bool {
    let Some(word) = skill.exactly else { return true };
    let (before, after) = (text[..place.start].trim_end_matches(' '), &text[place.end..]);
    let starts_sentence = before.is_empty() || before.ends_with(['.', '!', '?', '\n']);
    let is_listed = after.is_empty() || after.starts_with([',', '/', '\n']) || after.starts_with(" and");
    let is_part = word.len() <= 2 && (after.starts_with('&') || after.starts_with("-to") || before.ends_with("Series"));
    let is_plain_letter = word.len() == 1 && after.starts_with('-');
    let is_capitals = word.len() > 1 && !word.contains(char::is_lowercase);
    text[place.clone()] == *word && !is_part && !is_plain_letter && (!starts_sentence || is_listed || is_capitals)
}

/// Skills in the order that they were met, each once, as its key and its name.
#[derive(Default)]
pub(crate) struct Skills(pub indexmap::IndexMap<String, String>);

impl Skills {
    pub fn add(&mut self, name: &str) {
        let name = known(name).map_or(name, |skill| skill.name);
        if !name.is_empty() && name.len() <= MAX_NAME_BYTES {
            self.0.entry(key(name)).or_insert_with(|| name.into());
        }
    }

    pub fn add_mentions(&mut self, text: &str) {
        mentions(text).iter().for_each(|mention| self.add(mention.skill.name));
    }

    /// An item of a list of skills, such as `HTML/CSS` or `Vue 3`. False means that it has no known skill.
    pub fn add_if_known(&mut self, listed: &str) -> bool {
        let whole = known(listed).or_else(|| known(listed.trim_end_matches(|it: char| !it.is_alphabetic())));
        let found: Vec<Skill> =
            whole.map_or_else(|| mentions(listed).iter().map(|it| it.skill).collect(), |it| vec![it]);
        found.iter().for_each(|skill| self.add(skill.name));
        !found.is_empty()
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(&key(name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(String::as_str)
    }

    /// A job's unknown skill counts only if its keywords say no more: otherwise it is a heading.
    pub fn of_job(job: &Value) -> Self {
        let mut skills = Self::default();
        for skill in job.list("skills") {
            let names = [skill.text("name")].into_iter().chain(skill.texts("keywords"));
            if names.filter(|name| skills.add_if_known(name)).count() == 0 {
                skills.add(skill.text("name"));
            }
        }
        let prose = job.texts("qualifications").chain(job.texts("responsibilities"));
        // Beside a list of skills, the description is mostly about the company.
        let description = if skills.0.is_empty() { job.text("description") } else { "" };
        prose.chain([job.text("title"), description]).for_each(|text| skills.add_mentions(text));
        skills
    }

    /// What a job or a project shows.
    pub fn add_entry(&mut self, entry: &Value) {
        entry.texts("keywords").for_each(|keyword| self.add_listed(keyword));
        let prose = ["position", "label", "summary", "area"].map(|key| entry.text(key));
        // A job's description is of the employer, and a project's of the work.
        let description = if entry.get("position").is_some() { "" } else { entry.text("description") };
        let prose =
            prose.into_iter().chain([description]).chain(entry.texts("highlights")).chain(entry.texts("courses"));
        prose.for_each(|text| self.add_mentions(text));
    }

    fn add_listed(&mut self, listed: &str) {
        if !self.add_if_known(listed) {
            self.add(listed);
        }
    }

    pub fn of_resume(resume: &Value) -> Self {
        let mut skills = Self::default();
        for skill in resume.list("skills") {
            if !skills.add_if_known(skill.text("name")) && skill.list("keywords").is_empty() {
                skills.add(skill.text("name"));
            }
            skills.add_entry(skill);
        }
        let entries =
            ["work", "projects", "volunteer", "education"].into_iter().flat_map(|section| resume.list(section));
        entries.chain([&resume["basics"]]).for_each(|entry| skills.add_entry(entry));
        resume.list("certificates").iter().for_each(|certificate| skills.add_mentions(certificate.text("name")));
        skills
    }

    /// With what follows from them: PostgreSQL gives SQL.
    pub fn with_implied(mut self) -> Self {
        let mut at = 0;
        while let Some((_, name)) = self.0.get_index(at) {
            self.add(known(name).and_then(|skill| skill.implies).unwrap_or_default());
            at += 1;
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_are_one_skill_and_ordinary_words_are_none() {
        let found = |text| mentions(text).iter().map(|it| it.skill.name).collect::<Vec<_>>();
        assert_eq!(
            found("JS, node.js, K8s, C/C++ or Go with React Native"),
            ["JavaScript", "Node.js", "Kubernetes", "C", "C++", "Go", "React Native"]
        );
        assert_eq!(found("Go further in R&D, excel at Go-to-market, and rest. Series C, C-level."), [""; 0]);
        assert!(key("Java Script") == key("js") && key("C") != key("C#") && key("Java") != key("JS"));
        assert!(KNOWN.values().filter_map(|skill| skill.implies).all(|name| known(name).is_some()));
    }
}
