//! Which motion to play.

use std::sync::OnceLock;

use toolyard_search::words_of;

use super::{Reaction, wording};
use crate::repertoire::Motion;

/// What surrounds a motion's name when someone asks for it, beside the words that search drops.
const FILLER: &str = "again another go now ok okay perform show try let's see hey";
/// These stand for something else, as in "run it".
const POINTERS: [&str; 6] = ["it", "this", "that", "them", "these", "those"];
const RECENT_COUNTED: usize = 6;

/// The best for that reaction and intensity. It is never the last one played, and seldom one of those before.
pub(super) fn best<'a>(
    all: &'a [Motion],
    reaction: &Reaction,
    intensity: f32,
    recent: &[String],
) -> Option<&'a Motion> {
    let score = |motion: &Motion| {
        // A user's own clip comes first.
        let rank = reaction.rank_of(&motion.item.id).map_or(-1.0, |rank| rank as f32);
        let is_stale = recent.iter().rev().take(RECENT_COUNTED).any(|id| *id == motion.item.id);
        let misfit = motion.intensity.map_or(0.0, |own| (own - intensity).abs());
        -0.12 * rank - misfit - if is_stale { 0.25 } else { 0.0 }
    };
    let suited = all.iter().filter(|it| it.reactions.contains(&reaction.name) && recent.last() != Some(&it.item.id));
    suited.max_by(|left, right| score(left).total_cmp(&score(right)))
}

/// A motion, and the stems of its id or of its name.
type Name<'a> = (&'a Motion, Vec<String>);

/// Finds a motion that is named outright. Most replies name none, so the names are stemmed only when needed.
pub(super) struct Names<'a> {
    motions: &'a [Motion],
    stemmed: OnceLock<Vec<Name<'a>>>,
}

impl<'a> Names<'a> {
    pub fn of(motions: &'a [Motion]) -> Self {
        Self { motions, stemmed: OnceLock::new() }
    }

    /// The shortest name that has all of these words, if they are at least half of it.
    fn having(&self, words: &[String]) -> Option<&'a Motion> {
        let fits = |(_, name): &&Name<'a>| name.len() <= 2 * words.len() && words.iter().all(|it| name.contains(it));
        if !(1..=4).contains(&words.len()) {
            return None;
        }
        let names = |motion: &'a Motion| [&motion.item.name, &motion.item.id].map(|name| (motion, words_of(name)));
        let stemmed = self.stemmed.get_or_init(|| self.motions.iter().flat_map(names).collect());
        stemmed.iter().filter(fits).min_by_key(|(_, name)| name.len()).map(|(motion, _)| *motion)
    }

    /// By a message that asks for nothing else, such as "can you do a backflip?"
    pub fn asked(&self, message: &str) -> Option<&'a Motion> {
        let (mut words, filler) = (words_of(message), words_of(FILLER));
        words.retain(|word| !filler.contains(word));
        let points = wording::tokens(message).iter().any(|token| POINTERS.contains(&token.as_str()));
        // "I am angry" asks for nothing.
        let is_of_the_user = ["i am ", "i'm ", "i’m ", "im ", "i feel ", "i was "]
            .iter()
            .any(|start| message.trim().to_lowercase().starts_with(start));
        if points || is_of_the_user { None } else { self.having(&words) }
    }

    /// By an action that a reply has in italics, such as "nods" or "waves happily".
    pub fn acted(&self, italics: &str) -> Option<&'a Motion> {
        let verb = italics.split(' ').next().filter(|verb| verb.ends_with('s'))?;
        self.having(&words_of(italics)).or_else(|| self.having(&words_of(verb)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::judge::REACTIONS;
    use crate::repertoire::Repertoire;

    #[test]
    fn no_motion_comes_twice_in_a_row() {
        let motions = Repertoire::with(Vec::new()).motions;
        for reaction in REACTIONS.iter() {
            let mut recent = Vec::new();
            for turn in 0..20 {
                recent.push(best(&motions, reaction, (turn / 5) as f32 / 3.0, &recent).unwrap().item.id.clone());
            }
            assert!(recent.windows(2).all(|pair| pair[0] != pair[1]), "{recent:?}");
        }
    }

    #[test]
    fn a_motion_is_found_only_where_it_is_meant() {
        let motions = Repertoire::with(Vec::new()).motions;
        let (names, id) = (Names::of(&motions), |motion: Option<&Motion>| motion.map(|it| it.item.id.clone()));
        assert_eq!(id(names.asked("Can you do a backflip for me, please?")).unwrap(), "backflip");
        assert_eq!(id(names.asked("now wave")).unwrap(), "waving");
        assert_eq!(id(names.asked("I am angry")), None);
        assert_eq!(id(names.acted("shrugs helplessly")).unwrap(), "shrug");
        for other in ["run it", "run the tests", "how high can a flea jump?", "hi", ""] {
            assert_eq!(id(names.asked(other)), None, "{other}");
        }
        assert_eq!([id(names.acted("think")), id(names.acted("always"))], [None, None]);
    }
}
