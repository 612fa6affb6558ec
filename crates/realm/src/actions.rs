//! All that anyone can do. Keys, tools and characters come to the same rules through these.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Facing;
use crate::actor::{Item, Quest};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "tool", content = "input", rename_all = "camelCase")]
pub enum Action {
    Walk(Walk),
    Say(Say),
    Take(Spot),
    Give(Give),
    Build(Build),
    Demolish(Spot),
    Greet(Named),
    CreateCharacter(NewCharacter),
    Reflect(Reflect),
    OfferQuest(Quest),
}

/// Give `to`, or `x` and `y`, or `direction`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Walk {
    /// The name of a person or a place, or a kind of thing such as "oak", to walk up to the nearest.
    pub to: Option<String>,
    pub x: Option<i32>,
    pub y: Option<i32>,
    pub direction: Option<Facing>,
    /// In that direction. The default is 1.
    #[schemars(range(min = 1, max = 60))]
    pub steps: Option<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Say {
    #[schemars(length(min = 1, max = 300))]
    pub text: String,
    /// Someone within 12 tiles. Without it, a character answers if it is named or is right beside you.
    pub to: Option<String>,
}

/// A tile within 3 of you. Without one, the nearest that will do.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Spot {
    pub x: Option<i32>,
    pub y: Option<i32>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Give {
    pub item: Item,
    /// The default is 1.
    #[schemars(range(min = 1))]
    pub count: Option<u32>,
    /// Someone within 3 tiles. Without it, you leave a bundle on the ground.
    pub to: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    House,
    Tower,
    Well,
    Lamp,
    Campfire,
    Fence,
    Sign,
    Tree,
    Flowers,
    Pond,
    Lawn,
    Road,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Build {
    pub what: Work,
    /// With `y`, a tile within 3 of you. Without them, in front of you or else nearby; a road goes under your feet.
    pub x: Option<i32>,
    pub y: Option<i32>,
    /// A building's name, or a sign's text.
    #[schemars(length(max = 80))]
    pub label: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Named {
    pub name: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NewCharacter {
    /// 3 to 16 of a-z, 0-9 and _.
    pub name: String,
    /// Who they are, such as "a shy fisher who collects shells".
    #[schemars(length(max = 300))]
    pub persona: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reflect {
    /// What you now mean to do, to follow "I want to".
    pub goal: Option<String>,
    /// Something to keep in mind.
    pub memory: Option<String>,
    /// The name of whoever that is about.
    pub about: Option<String>,
    /// How much more, or less, you now like them.
    #[schemars(range(min = -20, max = 20))]
    pub liking: Option<i8>,
}
