mod land;
mod life;
mod rules;
mod screens;

use toolyard_realm::actions::{Action, Walk};
use toolyard_realm::{Saved, Who, World};

/// With one player, who has just arrived.
fn world() -> (World, Who) {
    let mut world = World::new(7, Saved::default());
    let ada = world.visit("key", "ada").unwrap();
    (world, ada)
}

/// Characters answer by rote.
fn pass(world: &mut World, ticks: u64) {
    for _ in 0..ticks {
        world.tick();
        std::mem::take(&mut world.addresses).iter().for_each(|address| world.answer_by_rote(address));
    }
}

#[track_caller]
fn walk(world: &mut World, who: Who, walk: Walk) {
    world.act(who, Action::Walk(walk)).unwrap();
    while world.actors[who].is_walking() {
        world.tick();
    }
}

#[track_caller]
fn walk_to(world: &mut World, who: Who, name: &str) {
    walk(world, who, Walk { to: Some(name.into()), ..Walk::default() });
}
