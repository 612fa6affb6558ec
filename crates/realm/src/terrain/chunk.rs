//! A square of tiles, and the picture of its ground.

use std::sync::OnceLock;

use super::{Ground, Land, Site, Thing, Tile};
use crate::Point;
use crate::art::GRAIN;
use crate::palette::Paint;

pub const CHUNK: i32 = 32;
/// It also holds its neighbours' nearest tiles, so that edges blend with no seam.
const SPAN: i32 = CHUNK + 2;
const PIXELS: i32 = CHUNK * GRAIN;

pub struct Chunk {
    corner: Point,
    tiles: Vec<Tile>,
    pub sites: Vec<Site>,
    picture: OnceLock<Vec<Paint>>,
}

impl Chunk {
    pub fn new(land: &Land, place: Point) -> Self {
        let corner = place.times(CHUNK);
        let points = (0..SPAN * SPAN).map(|index| corner + Point::new(index % SPAN - 1, index / SPAN - 1));
        let (mut sites, roads) = land.works_near(corner + Point::new(CHUNK / 2, CHUNK / 2));
        let tiles = points.clone().map(|at| land.wild(at)).collect();
        let mut chunk = Self { corner, tiles, sites: Vec::new(), picture: OnceLock::new() };
        for at in roads {
            chunk.change(at, |tile| {
                let is_wet = tile.ground.is_water() || tile.ground == Ground::Bridge;
                (tile.ground, tile.thing) = (if is_wet { Ground::Bridge } else { Ground::Road }, Thing::Nothing);
            });
        }
        for (at, tile) in points.zip(&mut chunk.tiles) {
            sites.iter().for_each(|site| site.shape(at, tile));
        }
        sites.retain(|site| site.at.over(CHUNK) == place);
        Self { sites, ..chunk }
    }

    fn index(&self, at: Point) -> usize {
        ((at.y - self.corner.y + 1) * SPAN + at.x - self.corner.x + 1) as usize
    }

    /// Does nothing to a tile that it does not hold.
    pub(super) fn change(&mut self, at: Point, change: impl FnOnce(&mut Tile)) {
        let Point { x, y } = at - self.corner;
        if (-1..=CHUNK).contains(&x) && (-1..=CHUNK).contains(&y) {
            let index = self.index(at);
            let before = self.tiles[index].ground;
            change(&mut self.tiles[index]);
            if self.tiles[index].ground != before {
                self.picture.take();
            }
        }
    }

    /// Of its own, or one beyond its edge.
    pub fn tile(&self, at: Point) -> Tile {
        self.tiles[self.index(at)]
    }

    pub(crate) fn is_painted(&self) -> bool {
        self.picture.get().is_some()
    }

    /// Row by row, with [`GRAIN`] pixels across each tile.
    pub fn picture(&self) -> &[Paint] {
        let corner = self.corner.times(GRAIN);
        let paint = |index| self.blend(corner + Point::new(index % PIXELS, index / PIXELS));
        self.picture.get_or_init(|| (0..PIXELS * PIXELS).map(paint).collect())
    }

    /// The four nearest tiles vote by how near they are, which rounds every corner.
    fn blend(&self, pixel: Point) -> Paint {
        let own = self.tile(pixel.over(GRAIN));
        let [plain, _, fleck] = own.ground.paints();
        match own.ground {
            Ground::Bridge => return if (pixel.x & 3 == 3) != (pixel.y & 3 == 3) { fleck } else { plain },
            Ground::Field => return plain,
            _ => {}
        }
        let from_centres = pixel - Point::new(GRAIN / 2, GRAIN / 2);
        let (first, [right, down]) =
            (from_centres.over(GRAIN), [from_centres.x, from_centres.y].map(|it| (it & 3) * 2 + 1));
        let voters = [
            (0, 0, (8 - right) * (8 - down)),
            (1, 0, right * (8 - down)),
            (0, 1, (8 - right) * down),
            (1, 1, right * down),
        ]
        .map(|(x, y, weight)| (self.tile(first + Point::new(x, y)), weight))
        .map(|(tile, weight)| match tile.ground {
            Ground::Bridge | Ground::Field => (own, weight),
            _ => (tile, weight),
        });
        let share = |is_it: &dyn Fn(Tile) -> bool| voters.iter().filter(|it| is_it(it.0)).map(|it| it.1).sum::<i32>();
        let mut winner = own;
        if voters.iter().any(|(tile, _)| tile.ground_paint() != own.ground_paint()) {
            let votes = |tile: &Tile| {
                share(&|other| other.ground_paint() == tile.ground_paint())
                    + if tile.ground.is_paved() { 12 } else { 0 }
            };
            winner = voters.map(|(tile, _)| tile).into_iter().max_by_key(votes).unwrap_or(own);
            if winner.ground.is_water() && share(&|tile| !tile.ground.is_water()) > 14 {
                return b'4';
            }
        }
        // A fleck is two pixels wide, on the odd tile.
        let is_flecked =
            pixel.y & 3 == 1 && (1..3).contains(&(pixel.x & 3)) && pixel.over(GRAIN).hash(0).is_multiple_of(13);
        if is_flecked { winner.ground.paints()[2] } else { winner.ground_paint() }
    }
}
