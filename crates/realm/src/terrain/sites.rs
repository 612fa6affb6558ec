//! Villages and landmarks, one to each square of a grid, and the roads between them.

use super::{Ground, Land, Thing, Tile};
use crate::{Point, words};

const SPACING: i32 = 64;
const HOUSES: [Point; 4] = [Point::new(-6, -4), Point::new(6, -4), Point::new(-7, 5), Point::new(7, 4)];
/// A road runs straight for this long at each end, between the houses.
const STRAIGHT: i32 = 11;
/// Each one's sprite, the end of its name, and what is told of it.
const LANDMARKS: [(&str, &str, &str); 6] = [
    ("stones", "Stones", "A ring of standing stones. They hum when the wind drops."),
    ("ruin", "Ruin", "An arch is all that is left of a great hall."),
    ("elder", "Elder", "A tree older than any road, in its autumn all year."),
    ("shrine", "Shrine", "A red gate. Someone keeps its lanterns lit."),
    ("windmill", "Mill", "A windmill. The miller went for a walk years ago."),
    ("crystal", "Crystal", "A crystal as tall as a house, and warm to the touch."),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum SiteKind {
    Village,
    Landmark { sprite: &'static str, story: &'static str },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    pub at: Point,
    pub name: String,
    pub kind: SiteKind,
}

impl Site {
    pub fn is_village(&self) -> bool {
        self.kind == SiteKind::Village
    }

    pub fn radius(&self) -> i32 {
        if self.is_village() { 12 } else { 6 }
    }

    pub(crate) fn doors(&self) -> [Point; 4] {
        HOUSES.map(|house| self.at + house + Point::new(0, 2))
    }

    pub(super) fn shape(&self, at: Point, tile: &mut Tile) {
        let within @ Point { x, y } = at - self.at;
        if within.distance(Point::default()) > self.radius() {
            return;
        }
        let squared = x * x + y * y;
        if squared < self.radius().pow(2) && (!tile.is_open() || squared < 20) {
            tile.thing = Thing::Nothing;
        }
        let dry = if tile.ground.is_water() || tile.ground == Ground::Bridge { Ground::Meadow } else { tile.ground };
        let house = HOUSES.iter().map(|house| house.distance(within)).min().unwrap_or_default();
        (tile.ground, tile.thing) = match (self.is_village(), x, y) {
            (false, 0, 0) => (Ground::Square, Thing::Landmark),
            (false, -1..=1, -1..=1) => (Ground::Square, Thing::Wall),
            (false, ..) if squared <= 13 => (Ground::Square, Thing::Nothing),
            (false, ..) => return,
            _ if house <= 1 => (dry, if house == 0 { Thing::House } else { Thing::Wall }),
            (_, 0, 0) => (Ground::Square, Thing::Campfire),
            (_, -3, 4) => (dry, Thing::Well),
            (_, 3, -2) | (_, -3, -2) | (_, 10, 1) | (_, -11, 1) => (dry, Thing::Lamp),
            _ if squared <= 8 => (Ground::Square, Thing::Nothing),
            (_, -6 | 6, -2..=0) | (_, -10..=10, 0) => (Ground::Road, Thing::Nothing),
            (_, 2..=6, 7..=9) => (Ground::Field, Thing::Grain),
            (_, 2..=6, 10) => (dry, Thing::Fence),
            (_, -9, -3) | (_, 9, -3) | (_, 10, 5) => (dry, Thing::Flowers),
            (_, -3, -6) | (_, -11, 4) => (dry, Thing::Cherry),
            (_, 3, -6) | (_, 11, -6) => (dry, Thing::Oak),
            _ => return,
        };
        tile.height = tile.height.max(1);
    }
}

fn square_of(at: Point) -> Point {
    (at + Point::new(SPACING / 2, SPACING / 2)).over(SPACING)
}

impl Land {
    fn site_in(&self, square: Point) -> Option<Site> {
        let (number, is_origin) = (square.hash(self.seed ^ 1), square == Point::default());
        let (sprite, title, story) =
            LANDMARKS[(square.x + square.y * 4 + (self.seed % 6) as i32).rem_euclid(6) as usize];
        let spots = (0..6).map(|attempt| {
            let jitter = square.hash(self.seed ^ (2 + attempt));
            square.times(SPACING) + Point::new((jitter % 29) as i32 - 14, (jitter / 29 % 29) as i32 - 14)
        });
        let spot = |radius| spots.clone().find(|at| self.is_dry(*at, radius));
        let is_settled = (number >> 20).is_multiple_of(3) && square.steps_to(Point::default()) > 1;
        let village = if is_origin { Some(square) } else { is_settled.then(|| spot(10)).flatten() };
        let name = words::place_name(number);
        match village {
            Some(at) => Some(Site { at, name, kind: SiteKind::Village }),
            None => spot(4).map(|at| Site {
                at,
                name: format!("{name} {title}"),
                kind: SiteKind::Landmark { sprite, story },
            }),
        }
    }

    /// The site whose grounds that is in.
    pub fn site_at(&self, at: Point) -> Option<Site> {
        self.site_in(square_of(at)).filter(|site| site.at.distance(at) <= site.radius())
    }

    /// Those within `range`, the nearest first.
    pub fn sites_near(&self, at: Point, range: i32) -> Vec<Site> {
        let (first, last) = (square_of(at - Point::new(range, range)), square_of(at + Point::new(range, range)));
        let squares = (first.y..=last.y).flat_map(|y| (first.x..=last.x).map(move |x| Point::new(x, y)));
        let mut sites: Vec<Site> =
            squares.filter_map(|square| self.site_in(square)).filter(|site| site.at.distance(at) <= range).collect();
        sites.sort_by_key(|site| site.at.steps_to(at));
        sites
    }

    /// The sites and the road tiles that may touch a chunk with that centre.
    pub(super) fn works_near(&self, centre: Point) -> (Vec<Site>, Vec<Point>) {
        let squares: Vec<(Point, Site)> =
            square_of(centre).around(1).filter_map(|square| Some((square, self.site_in(square)?))).collect();
        let mut roads = Vec::new();
        for (square, from) in &squares {
            for (_, to) in squares.iter().filter(|(other, _)| other > square && other.steps_to(*square) == 1) {
                roads.extend(self.road(from.at, to.at));
            }
        }
        (squares.into_iter().map(|(_, site)| site).collect(), roads)
    }

    /// To the east or the south. There is none where it would cross the sea.
    fn road(&self, from: Point, to: Point) -> Vec<Point> {
        let is_southward = square_of(from).x == square_of(to).x;
        let flip = |at: Point| if is_southward { Point::new(at.y, at.x) } else { at };
        let (Point { x: length, y: drift }, bend) = (flip(to - from), (from.hash(self.seed ^ 9) % 13) as f32 - 6.0);
        let aside = |along: i32| {
            let share = ((along - STRAIGHT) as f32 / (length - 2 * STRAIGHT) as f32).clamp(0.0, 1.0);
            let arch = 4.0 * share * (1.0 - share);
            (drift as f32 * share * share * (3.0 - 2.0 * share) + bend * arch * arch).round() as i32
        };
        let across = |along: i32| aside(along).min(aside(along + 1))..=aside(along).max(aside(along + 1));
        let tiles: Vec<Point> =
            (0..length).flat_map(|along| across(along).map(move |side| from + flip(Point::new(along, side)))).collect();
        if tiles.iter().step_by(6).any(|at| self.wild(*at).ground == Ground::Sea) { Vec::new() } else { tiles }
    }
}
