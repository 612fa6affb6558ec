//! Each page's title, address and parent. Headings, links and breadcrumbs all come from here.

use toolyard_app::ui;
use toolyard_community::web::{self, Place as _};

use crate::dictionary::Dictionary;

pub(crate) enum Place<'a> {
    Home,
    Language(&'a Dictionary),
    Letter(&'a Dictionary, String),
    Word(&'a Dictionary, String),
    /// With its word.
    Entry(&'a Dictionary, String, u32),
    Translate(&'a Dictionary),
    Suggest(&'a Dictionary),
    Settings(&'a Dictionary),
    History(&'a Dictionary),
}

impl Place<'_> {
    pub fn below(&self, rest: &str) -> String {
        format!("{}/{rest}", self.path())
    }

    /// A title and a path.
    pub fn link(&self) -> (String, String) {
        (self.title(), self.path())
    }
}

impl web::Place for Place<'_> {
    fn title(&self) -> String {
        match self {
            Self::Home => "Dictionaries".into(),
            Self::Language(dictionary) => dictionary.book().name(),
            Self::Letter(_, text) | Self::Word(_, text) => text.clone(),
            Self::Entry(_, word, _) => format!("Improve “{word}”"),
            Self::Translate(_) => "Translate".into(),
            Self::Suggest(_) => "Suggest a word".into(),
            Self::Settings(_) => "Settings".into(),
            Self::History(_) => "History".into(),
        }
    }

    fn path(&self) -> String {
        let (dictionary, rest) = match self {
            Self::Home => return "/apps/dictionary".into(),
            Self::Language(dictionary) => return Self::Home.below(&dictionary.book().code),
            Self::Letter(dictionary, letter) => (dictionary, format!("letters/{}", ui::segment(letter))),
            Self::Word(dictionary, word) => (dictionary, format!("words/{}", ui::segment(word))),
            Self::Entry(dictionary, _, number) => (dictionary, format!("entries/{number}")),
            Self::Translate(dictionary) => (dictionary, "translate".into()),
            Self::Suggest(dictionary) => (dictionary, "suggest".into()),
            Self::Settings(dictionary) => (dictionary, "settings".into()),
            Self::History(dictionary) => (dictionary, "history".into()),
        };
        Self::Language(dictionary).below(&rest)
    }

    fn above(&self) -> Option<Self> {
        Some(match self {
            Self::Home => return None,
            Self::Language(_) => Self::Home,
            Self::Word(dictionary, word) => {
                let alphabet = &dictionary.index.alphabet;
                Self::Letter(dictionary, alphabet.letter(alphabet.places(word)[0]))
            }
            Self::Entry(dictionary, word, _) => Self::Word(dictionary, word.clone()),
            Self::Letter(dictionary, _)
            | Self::Translate(dictionary)
            | Self::Suggest(dictionary)
            | Self::Settings(dictionary)
            | Self::History(dictionary) => Self::Language(dictionary),
        })
    }
}
