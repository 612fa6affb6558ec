//! The kinds of reply that the judge tells apart. `reactions.toml` says what each field means.

use std::sync::LazyLock;

use serde::Deserialize;
use toolyard_types::{ErrorKind, Result, text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Reaction {
    pub name: String,
    pub about: String,
    pub mood: String,
    pub intensity: f32,
    #[serde(default)]
    pub carries: bool,
    motions: String,
    cues: String,
}

pub(crate) static REACTIONS: LazyLock<Vec<Reaction>> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        reaction: Vec<Reaction>,
    }
    toml::from_str::<File>(include_str!("reactions.toml")).expect("a test reads this file").reaction
});

impl Reaction {
    pub fn named(name: &str) -> Result<&'static Self> {
        REACTIONS.iter().find(|reaction| reaction.name.eq_ignore_ascii_case(name)).ok_or_else(|| {
            let names: Vec<&str> = REACTIONS.iter().map(|reaction| reaction.name.as_str()).collect();
            let error = ErrorKind::Usage.error(format!("there is no reaction {}", text::head(name, 100)));
            error.hint(format!("use one of: {}", names.join(", ")))
        })
    }

    /// Among its gestures, of which 0 is the most fitting.
    pub fn rank_of(&self, motion: &str) -> Option<usize> {
        self.motions.split(' ').position(|id| id == motion)
    }

    /// Whether one of its cues is among these tokens.
    pub fn is_cued_by(&self, tokens: &[String]) -> bool {
        let line = format!(" {} ", tokens.join(" "));
        self.cues.split(", ").any(|cue| line.contains(&format!(" {} ", cue.replace('^', "^ "))))
    }
}

/// Each reply that the judge learns from, with the place of its reaction.
pub(super) fn examples() -> Vec<(String, usize)> {
    let all: toml::Table = toml::from_str(include_str!("examples.toml")).expect("a test reads this file");
    let of = |(place, reaction): (usize, &Reaction)| {
        let lines = all.get(&reaction.name).and_then(toml::Value::as_array).into_iter().flatten();
        lines.filter_map(move |line| Some((line.as_str()?.rsplit(" => ").next()?.to_owned(), place)))
    };
    REACTIONS.iter().enumerate().flat_map(of).collect()
}

#[cfg(test)]
mod tests {
    use toolyard_kinetics::{EXPRESSIONS, library};

    use super::*;

    #[test]
    fn each_reaction_has_examples_a_mood_and_a_choice_of_gestures() {
        let examples = examples();
        for (place, reaction) in REACTIONS.iter().enumerate() {
            assert!(examples.iter().filter(|(_, of)| *of == place).count() >= 20, "{}", reaction.name);
            assert!(EXPRESSIONS.contains(&reaction.mood.as_str()) && reaction.motions.contains(' '));
            for id in reaction.motions.split(' ') {
                assert!(library::find(id).is_some_and(|entry| !entry.about().loops), "{id}");
            }
        }
    }
}
