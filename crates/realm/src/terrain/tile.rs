//! What a tile can be. The order of each list is how the 3D view is told of it.

use serde::{Deserialize, Serialize};

use crate::actor::Item;
use crate::palette::Paint;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tile {
    pub ground: Ground,
    pub thing: Thing,
    /// In quarters of a tile above the water.
    pub height: i8,
    pub is_shaded: bool,
}

/// Declares an enum, with a row of facts for each variant.
macro_rules! kinds {
    ($name:ident: $facts:ty { $first:ident = $first_facts:expr, $($variant:ident = $row:expr,)* }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "lowercase")]
        pub enum $name { #[default] $first, $($variant,)* }

        impl $name {
            pub const ALL: &[Self] = &[Self::$first, $(Self::$variant,)*];

            fn facts(self) -> &'static $facts {
                const FACTS: &[$facts] = &[$first_facts, $($row,)*];
                &FACTS[self as usize]
            }
        }
    };
}

// Its name, its letters in text, and its paints: plain, shaded and flecked.
kinds!(Ground: (&'static str, &'static str, [Paint; 3]) {
    Meadow = ("meadow", ". ", *b"mMe"),
    Forest = ("forest", ", ", *b"eEG"),
    Pinewood = ("pinewood", ", ", *b"iIu"),
    Savanna = ("savanna", ". ", *b"aAT"),
    Desert = ("desert", ". ", *b"dDt"),
    Marsh = ("marsh", ", ", *b"uU3"),
    Rock = ("mountain", ". ", *b"jJs"),
    Snow = ("snow", ". ", *b"wxx"),
    Beach = ("beach", ". ", *b"ddD"),
    Shallows = ("shallows", "~ ", *b"334"),
    Sea = ("deep water", "~~", *b"213"),
    Road = ("road", "::", *b"ttT"),
    Square = ("square", "::", *b"ttT"),
    Bridge = ("bridge", "==", *b"NNn"),
    Field = ("field", "__", *b"zzz"),
});

// Its name, which is also its sprite's, its letters in text, its paint on a map, and whether it is in the way.
kinds!(Thing: (&'static str, &'static str, Paint, bool) {
    Nothing = ("nothing", "", 0, false),
    Oak = ("oak", "T ", b'G', true),
    Cherry = ("cherry", "T ", b'p', true),
    Pine = ("pine", "A ", b'Q', true),
    Palm = ("palm", "T ", b'h', true),
    Cactus = ("cactus", "Y ", b'h', true),
    Bush = ("bush", "% ", b'h', false),
    Boulder = ("boulder", "o ", b'S', true),
    Flowers = ("flowers", "* ", b'p', false),
    Mushrooms = ("mushrooms", "m ", b'R', false),
    Reeds = ("reeds", "; ", b'A', false),
    Shells = ("shells", "c ", b'p', false),
    Grain = ("grain", "\"\"", b'y', false),
    Stump = ("stump", "n ", b'N', false),
    House = ("house", "HH", b'R', true),
    Tower = ("tower", "II", b'b', true),
    Well = ("well", "U ", b'l', true),
    Lamp = ("lamp", "i ", b'Y', true),
    Campfire = ("campfire", "^ ", b'O', true),
    Fence = ("fence", "++", b'N', true),
    Sign = ("sign", "P ", b'N', false),
    Bundle = ("bundle", "$ ", b't', false),
    Landmark = ("landmark", "??", b'v', true),
    Wall = ("wall", "##", b'r', true),
});

impl Ground {
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    pub fn paints(self) -> [Paint; 3] {
        self.facts().2
    }

    pub fn is_water(self) -> bool {
        matches!(self, Self::Shallows | Self::Sea)
    }

    pub fn is_paved(self) -> bool {
        matches!(self, Self::Road | Self::Square | Self::Bridge)
    }
}

impl Thing {
    pub fn name(self) -> &'static str {
        self.facts().0
    }

    /// It covers three tiles by three. Those around its own are [`Self::Wall`].
    pub fn is_large(self) -> bool {
        matches!(self, Self::House | Self::Tower | Self::Landmark)
    }

    pub fn shines(self) -> bool {
        matches!(self, Self::Lamp | Self::Campfire | Self::Landmark)
    }

    pub fn harvest(self) -> Option<(Item, u32)> {
        Some(match self {
            Self::Oak | Self::Cherry | Self::Pine | Self::Palm => (Item::Wood, 2),
            Self::Boulder => (Item::Stone, 2),
            Self::Bush | Self::Cactus => (Item::Berries, 2),
            Self::Flowers => (Item::Flowers, 1),
            Self::Mushrooms => (Item::Mushrooms, 1),
            Self::Shells => (Item::Shells, 1),
            Self::Grain => (Item::Grain, 1),
            _ => return None,
        })
    }
}

impl Tile {
    pub fn is_open(self) -> bool {
        !self.thing.facts().3 && self.ground != Ground::Sea
    }

    pub fn name(self) -> &'static str {
        if self.thing == Thing::Nothing { self.ground.name() } else { self.thing.name() }
    }

    /// Two of them.
    pub fn letters(self) -> &'static [u8] {
        if self.thing == Thing::Nothing { self.ground.facts().1 } else { self.thing.facts().1 }.as_bytes()
    }

    pub fn ground_paint(self) -> Paint {
        self.ground.paints()[usize::from(self.is_shaded)]
    }

    pub fn paint(self) -> Paint {
        if self.thing == Thing::Nothing { self.ground_paint() } else { self.thing.facts().2 }
    }

    /// From far off, where small things do not show.
    pub fn map_paint(self) -> Paint {
        if self.is_open() { self.ground_paint() } else { self.paint() }
    }
}
