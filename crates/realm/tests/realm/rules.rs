use toolyard_realm::actions::{Action, Build, Give, NewCharacter, Say, Spot, Walk, Work};
use toolyard_realm::actor::Item;
use toolyard_realm::terrain::{Ground, Thing};
use toolyard_realm::{Point, World};

use crate::{pass, walk, walk_to, world};

fn build(what: Work, x: i32, y: i32) -> Action {
    Action::Build(Build { what, x: Some(x), y: Some(y), label: None })
}

fn spot(x: i32, y: i32) -> Spot {
    Spot { x: Some(x), y: Some(y) }
}

#[test]
fn a_building_costs_materials_and_only_its_maker_takes_it_down() {
    let (mut world, ada) = world();
    let bob = world.visit("other key", "bob").unwrap();
    assert!(world.act(ada, build(Work::Fence, 3, 3)).unwrap_err().contains("common ground"));
    assert!(world.act(ada, build(Work::House, i32::MIN, i32::MAX)).unwrap_err().contains("out of reach"));
    for who in [ada, bob] {
        walk(&mut world, who, Walk { x: Some(-9), y: Some(9), ..Walk::default() });
    }
    assert!(world.act(ada, build(Work::Tower, -9, 11)).unwrap_err().contains("takes 12 stone, and you have 5"));
    assert!(world.act(ada, build(Work::House, -9, 10)).unwrap_err().contains("standing"));
    world.act(ada, build(Work::House, -9, 11)).unwrap();
    assert_eq!([Item::Wood, Item::Stone].map(|item| world.actors[ada].has(item)), [2, 1]);
    assert!(world.act(bob, build(Work::Pond, -8, 10)).unwrap_err().contains("ada has built"));
    assert!(world.act(bob, Action::Demolish(spot(-8, 10))).is_err());

    let mut world = World::new(7, world.take_changes());
    assert_eq!(world.map.tile(Point::new(-9, 11)).thing, Thing::House);
    world.act(ada, Action::Demolish(spot(-8, 10))).unwrap();
    assert!(Point::new(-9, 11).around(1).all(|at| world.map.tile(at).is_open()));
    assert_eq!([Item::Wood, Item::Stone].map(|item| world.actors[ada].has(item)), [10, 5]);
}

#[test]
fn a_road_over_water_is_a_bridge() {
    let (mut world, ada) = world();
    walk_to(&mut world, ada, "water");
    let Point { x, y } = world.actors[ada].position.around(1).find(|at| world.map.tile(*at).ground.is_water()).unwrap();
    world.act(ada, build(Work::Road, x, y)).unwrap();
    assert_eq!((world.map.tile(Point::new(x, y)).ground, world.actors[ada].has(Item::Wood)), (Ground::Bridge, 9));
}

#[test]
fn what_is_taken_is_gone_until_it_grows_back() {
    let (mut world, ada) = world();
    let take = |world: &mut World| world.act(ada, Action::Take(spot(2, 7)));
    walk(&mut world, ada, Walk { x: Some(0), y: Some(7), ..Walk::default() });
    assert_eq!(take(&mut world).unwrap(), "You got 1 grain, and have 1.");
    assert!(take(&mut world).is_err());
    world.clock = world.clock.after(600);
    pass(&mut world, 150);
    assert_eq!(take(&mut world).unwrap(), "You got 1 grain, and have 2.");
}

#[test]
fn items_change_hands_and_are_never_made_by_it() {
    let (mut world, ada) = world();
    let bob = world.visit("other key", "bob").unwrap();
    let give =
        |count, to: Option<&str>| Action::Give(Give { item: Item::Wood, count: Some(count), to: to.map(Into::into) });
    assert!(world.act(ada, give(11, Some("bob"))).is_err());
    assert!(world.act(ada, give(1, Some("ada"))).is_err());
    world.act(ada, give(3, Some("BOB"))).unwrap();
    world.act(ada, give(2, None)).unwrap();
    world.act(bob, Action::Take(spot(0, 3))).unwrap();
    assert!(world.act(ada, Action::Take(spot(0, 3))).is_err());
    assert_eq!([ada, bob].map(|who| world.actors[who].has(Item::Wood)), [5, 15]);
}

#[test]
fn talk_and_new_characters_have_limits() {
    let (mut world, ada) = world();
    let said = (0..30).filter(|_| world.act(ada, Action::Say(Say { text: "spam".into(), to: None })).is_ok());
    assert_eq!(said.count(), 11);
    pass(&mut world, 150);
    world.change(ada).inventory.insert(Item::Coins, 100);
    let mut make = |name: &str| {
        world.act(ada, Action::CreateCharacter(NewCharacter { name: name.into(), persona: "a mason".into() }))
    };
    assert!(make("Ada").unwrap_err().contains("taken") && make("a b c").is_err());
    assert_eq!((0..7).filter(|number| make(&format!("twin{number}")).is_ok()).count(), 5);
}

#[test]
fn anyone_may_clear_what_a_banned_player_built() {
    let (mut world, ada) = world();
    let bob = world.visit("other key", "bob").unwrap();
    for who in [ada, bob] {
        walk(&mut world, who, Walk { x: Some(-9), y: Some(9), ..Walk::default() });
    }
    world.act(ada, build(Work::Fence, -9, 10)).unwrap();
    assert!(world.act(bob, Action::Demolish(spot(-9, 10))).unwrap_err().contains("made by you"));
    world.change(ada).is_banned = true;
    world.act(bob, Action::Demolish(spot(-9, 10))).unwrap();
    assert!(world.map.tile(Point::new(-9, 10)).is_open());
}

#[test]
fn a_player_who_is_fenced_in_can_go_back_to_the_start() {
    let (mut world, ada) = world();
    let start = world.actors[ada].position;
    walk(&mut world, ada, Walk { x: Some(-9), y: Some(10), ..Walk::default() });
    for (x, y) in [(-10, 10), (-8, 10), (-9, 9), (-9, 11)] {
        world.act(ada, build(Work::Fence, x, y)).unwrap();
    }
    let out = Walk { x: Some(start.x), y: Some(start.y), ..Walk::default() };
    assert!(world.act(ada, Action::Walk(out)).unwrap_err().contains("`the start`"));
    walk_to(&mut world, ada, "The Start");
    assert_eq!(world.actors[ada].position, start);
}
