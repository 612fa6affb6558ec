use std::collections::BTreeSet;

use toolyard_realm::Point;
use toolyard_realm::art::Sprite;
use toolyard_realm::palette::is_paint;
use toolyard_realm::terrain::{CHUNK, Chunk, Ground, Land, Map, SiteKind, Thing};

/// Edits are stored against the land that a seed gives, so a change here moves the ground under them.
#[test]
fn a_seed_gives_the_land_that_it_always_has() {
    let mut map = Map::new(7, []);
    let tiles = Point::default().around(40).map(|at| map.tile(at));
    let hash = tiles.fold(0, |hash, it| Point::new(it.ground as i32, it.thing as i32).hash(hash).into());
    assert_eq!(hash, 3_756_760_727);
}

#[test]
fn neighbouring_chunks_agree_on_their_edges() {
    let land = Land::new(3);
    for place in Point::new(0, 0).around(2).chain([Point::new(Point::EDGE / CHUNK, -Point::EDGE / CHUNK)]) {
        let own = Chunk::new(&land, place);
        for (beyond, along) in [(Point::new(1, 0), Point::new(0, 1)), (Point::new(0, 1), Point::new(1, 0))] {
            let next = Chunk::new(&land, place + beyond);
            for at in (0..CHUNK).map(|step| (place + beyond).times(CHUNK) + along.times(step)) {
                assert_eq!([own.tile(at), own.tile(at - beyond)], [next.tile(at), next.tile(at - beyond)], "{at}");
            }
        }
    }
}

#[test]
fn every_biome_is_within_reach_and_comes_in_regions() {
    let land = Land::new(11);
    let samples: Vec<_> = Point::default().around(60).map(|at| at.times(15)).collect();
    let kinds: BTreeSet<_> = samples.iter().map(|at| land.wild(*at).ground.name()).collect();
    assert_eq!(kinds.len(), 11, "{kinds:?}");
    let alike = samples.iter().filter(|at| land.wild(**at).ground == land.wild(**at + Point::new(1, 0)).ground);
    assert!(alike.count() * 100 > samples.len() * 90);
}

#[test]
fn any_seed_starts_in_a_village_on_a_meadow() {
    for seed in 0..25 {
        let mut map = Map::new(seed, []);
        assert_eq!(map.land.wild(Point::default()).ground, Ground::Meadow, "{seed}");
        assert_eq!(map.tile(Point::default()).thing, Thing::Campfire);
        assert!((-2..=2).all(|x| map.tile(Point::new(x, 2)).is_open()));
    }
}

#[test]
fn all_that_stands_has_a_sprite_in_the_palette() {
    let landmarks = Land::new(7).sites_near(Point::default(), 200).into_iter().filter_map(|site| match site.kind {
        SiteKind::Landmark { sprite, .. } => Some(sprite),
        SiteKind::Village => None,
    });
    let things = Thing::ALL.iter().filter(|it| ![Thing::Nothing, Thing::Wall, Thing::Landmark].contains(it));
    for name in things.map(|thing| thing.name()).chain(landmarks) {
        let rows = &Sprite::named(name).expect(name).0;
        assert!(rows.iter().all(|row| row.len() == rows[0].len()), "{name}");
        assert!(rows.concat().bytes().all(|letter| is_paint(letter) || b".89".contains(&letter)), "{name}");
    }
    assert!(Sprite::drawn(&vec!["\x1b[2J".repeat(5); 20]).is_err());
}
