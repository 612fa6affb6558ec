//! Every colour has a letter, which is how sprites, and the models that draw them, name it.

use std::sync::LazyLock;

/// One of the letters in [`PAINTS`].
pub type Paint = u8;

/// A letter, its colour, the one that stands for it on a terminal with 256, and its name.
pub const PAINTS: &[(Paint, u32, u8, &str)] = &[
    (b'0', 0x14171f, 233, "black"),
    (b'k', 0x2a2730, 235, "ink"),
    (b'K', 0x434857, 238, "slate"),
    (b's', 0x6b7078, 242, "dark stone"),
    (b'S', 0x9a9fa3, 247, "stone"),
    (b'l', 0xc8cac6, 251, "pale stone"),
    (b'w', 0xf4f4ee, 255, "white"),
    (b'x', 0xd9e3f0, 189, "shaded snow"),
    (b'j', 0x938e84, 245, "rock"),
    (b'J', 0x827e77, 244, "dark rock"),
    (b'n', 0x5e3d25, 94, "dark wood"),
    (b'N', 0xa26d3d, 130, "wood"),
    (b'z', 0x7d5a3a, 95, "soil"),
    (b't', 0xd6b685, 180, "tan"),
    (b'T', 0xbd9a68, 137, "dark tan"),
    (b'c', 0xf5e7c4, 230, "cream"),
    (b'd', 0xebd9a2, 223, "sand"),
    (b'D', 0xdfc88b, 222, "dark sand"),
    (b'r', 0xa33f35, 131, "dark red"),
    (b'R', 0xd95b49, 167, "red"),
    (b'o', 0xee8f3f, 208, "orange"),
    (b'y', 0xf5d157, 221, "yellow"),
    (b'O', 0xff7a29, 202, "flame"),
    (b'Y', 0xffe680, 227, "lamplight"),
    (b'p', 0xf5a9c8, 218, "pink"),
    (b'P', 0xd9709f, 175, "dark pink"),
    (b'v', 0x8f63d2, 98, "violet"),
    (b'b', 0x3a62c9, 26, "blue"),
    (b'B', 0x7fb4ea, 111, "sky blue"),
    (b'f', 0xf6c49f, 216, "peach"),
    (b'F', 0xb0744a, 173, "brown"),
    (b'g', 0x1f5c35, 22, "dark leaf"),
    (b'G', 0x2f8040, 28, "leaf"),
    (b'h', 0x4da548, 34, "pale leaf"),
    (b'q', 0x1b4d45, 23, "dark pine"),
    (b'Q', 0x2b705a, 29, "pine"),
    (b'm', 0x86bd5e, 107, "grass"),
    (b'M', 0x79b257, 107, "dark grass"),
    (b'e', 0x66a552, 71, "moss"),
    (b'E', 0x5a974e, 71, "dark moss"),
    (b'i', 0x7ba382, 108, "lichen"),
    (b'I', 0x6c9577, 108, "dark lichen"),
    (b'a', 0xbcbd66, 143, "dry grass"),
    (b'A', 0xadb25e, 143, "dark dry grass"),
    (b'u', 0x5f8a62, 65, "bog"),
    (b'U', 0x4d7d6c, 66, "dark bog"),
    (b'1', 0x22558f, 25, "deep water"),
    (b'2', 0x2d72b5, 32, "water"),
    (b'3', 0x4a9fd4, 74, "shallow water"),
    (b'4', 0xa9dcee, 153, "foam"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Light {
    Day,
    Dusk,
    Night,
}

/// A paint in a light.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Colour(u16);

/// How many colours a terminal shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Depth {
    Indexed,
    True,
}

#[derive(Clone, Default)]
struct Shown {
    rgb: [u8; 3],
    /// What follows `38;` or `48;`, for each depth.
    codes: [String; 2],
    /// For each depth, the first colour that looks the same.
    first_alike: [u16; 2],
}

static SHOWN: LazyLock<Vec<Shown>> = LazyLock::new(|| {
    let mut all = vec![Shown::default(); 3 << 7];
    let tints =
        [(Light::Day, [1.0; 3], 0.0), (Light::Dusk, [0.95, 0.76, 0.66], 6.0), (Light::Night, [0.3, 0.4, 0.6], 14.0)];
    for (light, tint, haze) in tints {
        for &(paint, rgb, index, _) in PAINTS {
            let [_, day @ ..] = rgb.to_be_bytes();
            let is_as_by_day = light == Light::Day || b"0OY".contains(&paint);
            let tinted = std::array::from_fn(|part| (f32::from(day[part]) * tint[part] + haze) as u8);
            let (rgb @ [red, green, blue], index) = if is_as_by_day { (day, index) } else { (tinted, nearest(tinted)) };
            // At night the nearest colour to a tree is the grass's too.
            let leaf = b"gGhqQ".iter().position(|leaf| *leaf == paint && light == Light::Night);
            let index = leaf.map_or(index, |leaf| [234, 22, 22, 233, 235][leaf]);
            let (own, codes) = (Colour::lit(paint, light).0, [format!("5;{index}"), format!("2;{red};{green};{blue}")]);
            let first_alike = [0, 1]
                .map(|depth| all.iter().position(|it| it.codes[depth] == codes[depth]).map_or(own, |it| it as u16));
            all[usize::from(own)] = Shown { rgb, codes, first_alike };
        }
    }
    all
});

/// The colour that xterm gives an index from 16 up.
pub fn of_index(index: u8) -> [u8; 3] {
    match index.saturating_sub(16) {
        cube @ ..216 => [cube / 36, cube / 6 % 6, cube % 6].map(|level| if level == 0 { 0 } else { 55 + level * 40 }),
        grey => [8 + (grey - 216) * 10; 3],
    }
}

fn nearest(rgb: [u8; 3]) -> u8 {
    let apart =
        |index: &u8| of_index(*index).iter().zip(rgb).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    // The greys are so many that one is nearest to any dark colour, which would drain the night.
    let has_hue = rgb.iter().any(|part| part.abs_diff(rgb[1]) > 24);
    let is_grey = |index: &u8| of_index(*index).iter().all(|part| *part == of_index(*index)[0]);
    (16..=255).filter(|index| !has_hue || !is_grey(index)).min_by_key(apart).unwrap_or(16)
}

pub fn is_paint(letter: u8) -> bool {
    PAINTS.iter().any(|(paint, ..)| *paint == letter)
}

impl Colour {
    pub const fn of(paint: Paint) -> Self {
        Self::lit(paint, Light::Day)
    }

    pub const fn lit(paint: Paint, light: Light) -> Self {
        Self(paint as u16 | (light as u16) << 7)
    }

    pub(crate) fn brightness(self) -> i32 {
        let [red, green, blue] = SHOWN[usize::from(self.0)].rgb.map(i32::from);
        red * 3 + green * 6 + blue
    }

    /// Colours that a terminal cannot tell apart become one, so that no byte is spent on changing between them.
    pub(crate) fn at(self, depth: Depth) -> Self {
        Self(SHOWN[usize::from(self.0)].first_alike[depth as usize])
    }

    pub(crate) fn code(self, depth: Depth) -> &'static str {
        &SHOWN[usize::from(self.0)].codes[depth as usize]
    }
}
