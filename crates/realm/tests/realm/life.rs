use std::collections::BTreeSet;

use toolyard_realm::actions::{Action, Named, Say};
use toolyard_realm::actor::Item;
use toolyard_realm::{Person, TICKS_A_SECOND, Who, World};

use crate::{pass, world};

/// The first character, with the player put beside it.
fn meet(world: &mut World, who: Who) -> (Who, String) {
    let other = world.actors.iter().position(|actor| actor.is_character()).unwrap();
    world.actors[who].position = world.actors[other].position;
    (other, world.actors[other].name.clone())
}

fn ask(world: &mut World, who: Who, text: &str) -> String {
    let to = Some(meet(world, who).1);
    world.act(who, Action::Say(Say { text: text.into(), to })).unwrap();
    pass(world, 1);
    world.take_heard(who).pop().unwrap()
}

#[test]
fn with_no_model_they_work_eat_talk_and_sleep_at_home() {
    let (mut world, _) = world();
    let (mut doings, mut sleepers) = (BTreeSet::new(), BTreeSet::new());
    for _ in 0..20 * 60 {
        pass(&mut world, TICKS_A_SECOND);
        for (actor, mind) in world.actors.iter().filter_map(|it| Some((it, it.consciousness.as_ref()?))) {
            doings.extend(Person::of(actor).doing);
            sleepers.extend((actor.is_asleep() && actor.position == mind.home).then(|| actor.name.clone()));
            assert!(mind.needs.hunger < 100);
        }
    }
    assert!(
        ["working", "talking", "strolling", "looking for company"].iter().all(|it| doings.contains(it)),
        "{doings:?}"
    );
    assert_eq!(sleepers.len(), 4);
    let minds = world.actors.iter().filter_map(|actor| actor.consciousness.as_ref());
    assert!(
        minds.clone().all(|mind| !mind.relationships.is_empty()) && minds.clone().any(|mind| !mind.memories.is_empty())
    );
}

#[test]
fn a_quest_comes_from_a_goal_and_pays_from_the_characters_own_purse() {
    let (mut world, ada) = world();
    let (other, name) = meet(&mut world, ada);
    let mind = world.actors[other].consciousness.clone().unwrap();
    let (quest, greet) = (mind.quest.unwrap(), Action::Greet(Named { name }));
    world.act(ada, greet.clone()).unwrap();
    assert!(world.take_heard(ada).pop().unwrap().contains(&mind.current_goal));
    world.change(ada).inventory.insert(quest.item, quest.count);
    assert!(world.act(ada, greet).unwrap().starts_with("Quest done"));
    assert_eq!([ada, other].map(|who| world.actors[who].has(Item::Coins)), [10 + quest.reward, 5 - quest.reward]);
    let mind = world.actors[other].consciousness.as_ref().unwrap();
    assert!(mind.quest.is_none() && mind.relationships["ada"] > 20);
}

#[test]
fn a_character_recalls_what_each_one_told_it_however_much_another_talks() {
    let (mut world, ada) = world();
    let bob = world.visit("other key", "bob").unwrap();
    ask(&mut world, ada, "My cat is called Biscuit");
    ask(&mut world, ada, "The weather is fine");
    for number in 0..250 {
        world.clock = world.clock.after(1);
        ask(&mut world, bob, &format!("I can count to {number}"));
    }
    let mut world = World::new(7, world.take_changes());
    assert!(ask(&mut world, ada, "What is my cat called?").contains("you told me: \"My cat is called Biscuit\""));
    assert!(!ask(&mut world, bob, "What is my cat called?").contains("Biscuit"));
}
