//! Height, climate, rivers and plants, from the seed alone. Stored worlds depend on every number here.

use fastnoise_lite::{FastNoiseLite, FractalType};

use super::{Ground, Thing, Tile};
use crate::Point;

pub struct Land {
    pub seed: u64,
    /// Where in the noise the world's origin is.
    origin: Point,
    elevation: FastNoiseLite,
    rivers: FastNoiseLite,
    warmth: FastNoiseLite,
    damp: FastNoiseLite,
    patches: FastNoiseLite,
}

fn ease(share: f32) -> f32 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}

impl Land {
    pub fn new(seed: u64) -> Self {
        let noise = |layer: i32, wavelength: f32, octaves: i32| {
            let mut noise = FastNoiseLite::with_seed(Point::new(layer, 0).hash(seed).cast_signed() >> 1);
            noise.set_frequency(Some(1.0 / wavelength));
            noise.set_fractal_type(Some(FractalType::FBm));
            noise.set_fractal_octaves(Some(octaves));
            noise
        };
        let mut land = Self {
            seed,
            origin: Point::default(),
            elevation: noise(0, 330.0, 4),
            rivers: noise(1, 260.0, 3),
            warmth: noise(2, 520.0, 1),
            damp: noise(3, 190.0, 2),
            patches: noise(4, 17.0, 1),
        };
        // Everyone starts at the origin, so it is put in a meadow, with water and woods a short walk away.
        for candidate in 0..20_000 {
            land.origin = Point::new(candidate % 200 * 23, candidate / 200 * 23);
            let ring = |radius: i32| Point::default().around(2).map(move |at| at.times(radius / 2));
            let has = |radius, ground| ring(radius).any(|at| land.wild(at).ground == ground);
            if ring(8).all(|at| land.wild(at).ground == Ground::Meadow)
                && land.is_dry(Point::default(), 12)
                && has(18, Ground::Shallows)
                && has(22, Ground::Forest)
            {
                break;
            }
        }
        land
    }

    pub(super) fn is_dry(&self, centre: Point, radius: i32) -> bool {
        Point::default().around(2).all(|at| self.wild(centre + at.times(radius / 2)).height > 1)
    }

    /// With no village, road or edit.
    pub fn wild(&self, at: Point) -> Tile {
        let Point { x, y } = at + self.origin;
        let sample = |noise: &FastNoiseLite| noise.get_noise_2d(f64::from(x), f64::from(y));
        let (elevation, patch) = (sample(&self.elevation) + 0.3, sample(&self.patches));
        // A river follows a line where its noise is zero. It widens toward the sea, and starts in the hills.
        let breadth = (0.044 - elevation * 0.03).min(0.046) - (elevation - 0.66).max(0.0) * 0.9;
        let bank = sample(&self.rivers).abs() - breadth;
        // The patches fray each biome's edge into the next.
        let (warmth, damp) =
            (sample(&self.warmth) + patch * 0.04 - (elevation - 0.4).max(0.0) * 0.4, sample(&self.damp) + patch * 0.07);
        let hills = elevation * 20.0 + (elevation - 0.55).max(0.0) * 150.0;
        let valley = ease(bank / 0.36);
        let height = (hills * valley).max(0.0) + 1.0 + (bank.min(elevation) * 30.0).min(1.5);
        let ground = match elevation + patch * 0.012 {
            ..-0.06 => Ground::Sea,
            ..0.0 => Ground::Shallows,
            _ if bank < 0.0 => Ground::Shallows,
            ..0.035 => Ground::Beach,
            _ if height + patch * 5.0 > 72.0 || warmth < -0.82 => Ground::Snow,
            _ if height + patch * 5.0 > 38.0 => Ground::Rock,
            _ if warmth < -0.42 => Ground::Pinewood,
            _ if warmth > 0.5 && damp < 0.0 => Ground::Desert,
            _ if warmth > 0.3 && damp < 0.2 => Ground::Savanna,
            ..0.2 if damp > 0.42 => Ground::Marsh,
            _ if damp > 0.1 => Ground::Forest,
            _ => Ground::Meadow,
        };
        let (height, is_shaded) = match ground {
            Ground::Sea => (-4.0 + elevation * 12.0, elevation < -0.16),
            Ground::Shallows => (-2.0, false),
            _ => (height.max(1.0), patch > 0.2),
        };
        Tile { ground, thing: self.growth(at, ground, patch, bank), height: height as i8, is_shaded }
    }

    fn growth(&self, at: Point, ground: Ground, patch: f32, bank: f32) -> Thing {
        use Thing::*;
        // In a thousand tiles: where the patch is thick, and elsewhere.
        let chances: &[(Thing, u32, u32)] = match ground {
            Ground::Meadow | Ground::Forest | Ground::Savanna if bank < 0.012 => &[(Reeds, 150, 60), (Boulder, 15, 15)],
            Ground::Meadow if patch < -0.6 => &[(Flowers, 0, 110), (Cherry, 0, 16)],
            Ground::Meadow => &[(Oak, 45, 4), (Bush, 14, 3), (Boulder, 5, 4), (Flowers, 3, 5)],
            Ground::Forest => &[(Oak, 230, 60), (Pine, 30, 8), (Mushrooms, 18, 12), (Bush, 10, 12), (Boulder, 3, 4)],
            Ground::Pinewood => &[(Pine, 260, 70), (Mushrooms, 10, 6), (Boulder, 8, 10)],
            Ground::Savanna => &[(Palm, 24, 4), (Bush, 12, 4), (Boulder, 4, 5)],
            Ground::Desert => &[(Cactus, 24, 8), (Boulder, 4, 6)],
            Ground::Marsh => &[(Reeds, 140, 30), (Mushrooms, 10, 16), (Oak, 4, 16)],
            Ground::Rock => &[(Boulder, 70, 25), (Pine, 24, 4)],
            Ground::Snow => &[(Pine, 70, 8), (Boulder, 6, 8)],
            Ground::Beach => &[(Shells, 16, 16), (Palm, 26, 4)],
            _ => &[],
        };
        let mut roll = at.hash(self.seed) % 1000;
        for &(thing, thick, thin) in chances {
            match roll.checked_sub(if patch > 0.2 { thick } else { thin }) {
                Some(rest) => roll = rest,
                // What is in the way grows on every other tile at most, which leaves paths through a wood.
                None if (Tile { thing, ..Tile::default() }).is_open() || (at.x + at.y) & 1 == 0 => return thing,
                None => break,
            }
        }
        Nothing
    }
}
