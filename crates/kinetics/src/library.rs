//! The motions that come with Toolyard. Each is a file in `library/`.

use std::sync::OnceLock;

use toolyard_types::Result;

use crate::language::{About, Motion};

#[derive(Debug)]
pub struct Entry {
    pub id: &'static str,
    /// YAML.
    pub source: &'static str,
    about: OnceLock<About>,
}

macro_rules! entries {
    ($($id:literal)*) => {
        static ENTRIES: [Entry; [$($id),*].len()] = [
            $(Entry { id: $id, source: include_str!(concat!("../library/", $id, ".yaml")), about: OnceLock::new() }),*
        ];
    };
}

entries! {
    "angry-fists" "apologize" "arms-crossed" "ask" "backflip" "basic-walk" "beckon" "bow" "bow-slight" "calm-down"
    "cheer" "clap" "confident-stance" "contemplative-lean" "count-points" "cower" "cry" "dance" "deep-breath" "explain"
    "explain-one-hand" "facepalm" "finger-wag" "fist-pump" "gasp" "giggle" "hand-on-heart" "head-shake" "head-tilt"
    "idle-breathe" "idle-hands-behind" "idle-look-around" "idle-shift" "jump" "jump-forward" "jumping-jacks" "kick"
    "laugh" "march" "nervous-fidget" "nod" "nod-eager" "pick-up" "plead" "point" "ponder-up" "present" "punch" "run"
    "sad-slump" "sad-walk" "salute" "scratch-head" "seductive-walk" "shrug" "shy" "sigh" "sit" "sit-down"
    "smoking-cigarette" "squat" "stand-up" "stomp" "stop" "stretch" "surprised" "sympathize" "think" "thumbs-up"
    "turn-around" "wave-both" "wave-goodbye" "waving"
}

/// By id.
pub fn all() -> &'static [Entry] {
    &ENTRIES
}

pub fn find(id: &str) -> Option<&'static Entry> {
    all().iter().find(|entry| entry.id.eq_ignore_ascii_case(id))
}

impl Entry {
    pub fn about(&self) -> &About {
        self.about.get_or_init(|| About::of(self.source).expect("a test reads every motion of the library"))
    }

    pub fn motion(&self) -> Result<Motion> {
        Motion::parse(self.source)
    }

    /// A loop that travels is played in place.
    pub fn vrma(&self) -> Result<Vec<u8>> {
        Ok(self.motion()?.clip().in_place().to_vrma())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_motion_exports() {
        for entry in all() {
            let clip = crate::Clip::from_vrma(&entry.vrma().unwrap()).unwrap();
            assert_eq!(clip.name, entry.about().name);
        }
    }
}
