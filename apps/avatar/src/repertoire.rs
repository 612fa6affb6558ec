//! The characters and motions that one user has: ours, and then that user's own.

use std::sync::LazyLock;

use serde::Serialize;
use toolyard_app::Platform;
use toolyard_app::off_the_runtime;
use toolyard_figure::{LOOKS, Look};
use toolyard_kinetics::{Terms, library};
use toolyard_types::{ContentHash, ErrorKind, Result, text};

use crate::judge::REACTIONS;
use crate::uploads::{self, Kind, Upload};

#[derive(Serialize)]
pub(crate) struct Repertoire {
    pub characters: Vec<Character>,
    pub motions: Vec<Motion>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    pub id: String,
    pub name: String,
    pub about: String,
    pub url: String,
    pub is_upload: bool,
}

#[derive(Serialize)]
pub(crate) struct Character {
    #[serde(flatten)]
    pub item: Item,
    /// What an uploaded model's maker allows.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub terms: Option<Terms>,
}

#[derive(Serialize)]
pub(crate) struct Motion {
    #[serde(flatten)]
    pub item: Item,
    pub tags: Vec<String>,
    /// Those that the judge may pick it for.
    pub reactions: Vec<String>,
    /// An upload has none, and suits any.
    #[serde(skip)]
    pub intensity: Option<f32>,
    pub loops: bool,
}

impl Item {
    fn new(id: &str, name: &str, about: &str, is_upload: bool) -> Self {
        // An upload's id names its content. Ours change with the program.
        static BUILD: LazyLock<ContentHash> = LazyLock::new(|| {
            let program = std::env::current_exe().and_then(|file| file.metadata()).ok();
            ContentHash::of(format!("{:?}", program.map(|it| (it.len(), it.modified().ok()))))
        });
        let version = if is_upload { String::new() } else { format!("?v={}", BUILD.short()) };
        let url = format!("/apps/avatar/api/files/{id}{version}");
        Self { id: id.into(), name: name.into(), about: about.into(), url, is_upload }
    }
}

fn of_character(terms: &Terms, expressions: &[String]) -> String {
    let lacks = |name: &str| !expressions.iter().any(|it| it == name);
    let maker = (!terms.authors.is_empty()).then(|| format!("By {}.", text::head(&terms.authors.join(", "), 200)));
    let shortfalls = [("aa", "Its lips cannot move."), ("blink", "It cannot blink."), ("happy", "It cannot smile.")];
    let shortfalls = shortfalls.into_iter().filter(|(name, _)| lacks(name)).map(|(_, words)| words.to_owned());
    maker.into_iter().chain(shortfalls).collect::<Vec<_>>().join(" ")
}

impl Repertoire {
    pub async fn of(platform: &Platform, user: &str) -> Result<Self> {
        Ok(Self::with(uploads::all(platform, user).await?))
    }

    pub fn with(mut uploads: Vec<Upload>) -> Self {
        let character = |look: &Look| Character { item: Item::new(look.id, look.name, look.about, false), terms: None };
        let motions = library::all().iter().map(|entry| {
            let about = entry.about();
            let reactions = REACTIONS.iter().filter(|reaction| reaction.rank_of(entry.id).is_some());
            Motion {
                item: Item::new(entry.id, &about.name, &about.description, false),
                tags: about.tags.clone(),
                reactions: reactions.map(|reaction| reaction.name.clone()).collect(),
                intensity: Some(about.intensity),
                loops: about.loops,
            }
        });
        let mut all = Self { characters: LOOKS.iter().map(character).collect(), motions: motions.collect() };
        uploads.sort_by_cached_key(|upload| upload.name.to_lowercase());
        for Upload { id, name, kind, .. } in uploads {
            match kind {
                Kind::Character { terms, expressions } => {
                    let item = Item::new(&id, &name, &of_character(&terms, &expressions), true);
                    all.characters.push(Character { item, terms: Some(*terms) });
                }
                Kind::Motion { seconds, reaction } => {
                    let purpose = reaction.as_ref().map(|name| format!(", for {name}")).unwrap_or_default();
                    let item = Item::new(&id, &name, &format!("A clip of {seconds:.1} s{purpose}."), true);
                    let reactions = reaction.into_iter().collect();
                    all.motions.push(Motion { item, tags: Vec::new(), reactions, intensity: None, loops: false });
                }
            }
        }
        all
    }
}

/// A character's VRM, or a motion's VRMA.
pub(crate) async fn file(platform: &Platform, user: &str, id: &str) -> Result<Vec<u8>> {
    match (Look::named(id), library::find(id)) {
        (Some(look), _) => off_the_runtime(|| Ok(look.vrm())).await,
        (_, Some(entry)) => off_the_runtime(|| entry.vrma()).await,
        _ => uploads::content(platform, user, id).await.map_err(|error| match error.kind {
            ErrorKind::NotFound => {
                let message = format!("there is no character or motion {}", text::head(id, 100));
                ErrorKind::NotFound.error(message).hint("toolyard avatar list")
            }
            _ => error,
        }),
    }
}
