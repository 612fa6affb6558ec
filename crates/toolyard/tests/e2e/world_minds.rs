//! The world's characters, and its tools.

use serde_json::{Value, json};

use crate::model_mock::{ModelMock, calls, says};
use crate::server::column;
use crate::yard::{TestYard, eventually};

impl TestYard {
    #[track_caller]
    fn act(&self, tool: &str, input: Value) -> Value {
        self.call(&format!("world::{tool}"), input).json()
    }

    fn character(&self, name: &str) -> Value {
        let all = self.shell("world characters --json").json();
        all.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap().clone()
    }
}

fn when(text: &str, mut reply: Value) -> Value {
    reply["when"] = text.into();
    reply
}

#[test]
fn a_character_recalls_a_talk_after_a_restart_on_another_node() {
    let mock = ModelMock::start();
    let yard = TestYard::new().on_postgres().with_models(&mock).with_world("think_every = '100years'");
    let (mut first, port) = yard.serve_world();
    let (_second, line) = yard.start_world();
    assert!(line.contains("Standing by"), "{line}");

    let ada = yard.connect("ada", port).named("ada");
    mock.script([calls("world--give", json!({"item": "berries", "to": "ada"})), says("A fine name\x1b[2J for a cat.")]);
    ada.press("npip\ra mason who loves cats\rtPip, my cat is called Biscuit\r");
    ada.sees("Pip gave you 1 berry").sees("Pip: A fine name[2J for a cat.");
    assert_eq!(mock.last_request()["tools"].as_array().unwrap().len(), 8);
    yard.act("walk", json!({"x": -9, "y": 9}));
    yard.act("build", json!({"what": "house", "x": -9, "y": 11, "label": "Inn"}));
    first.stop();

    let mut port = None;
    eventually("the other node's port", || {
        port = yard.world_status()["address"].as_str().and_then(|address| address.rsplit(':').next()?.parse().ok());
        port.is_some()
    });
    // The client refuses a host key other than the first node's.
    let ada = yard.connect("ada", port.unwrap());
    mock.script([says("Biscuit, of course.")]);
    ada.sees("ada   5 coins")
        .press("i")
        .sees("berries")
        .press("itPip, what is my cat called?\r")
        .sees("Pip: Biscuit, of course.");
    let instructions = mock.last_request()["messages"][0]["text"].to_string();
    assert!(
        instructions.contains("ada said to me: Pip, my cat is called Biscuit") && instructions.contains("loves cats")
    );
    assert!(column(&yard.act("look", json!({}))["things"], "what").contains(&"house by owner: \"Inn\""));

    // With its model down, it still remembers.
    mock.script([json!({"status": 400, "repeats": true})]);
    ada.press("tPip, do you remember my cat?\r").sees("you told me: \"Pip, my cat is called Biscuit\"");
}

#[test]
fn an_outside_agent_plays_over_mcp_with_no_server_and_no_model() {
    let yard = TestYard::new().with_world("");
    let mut agent = yard.mcp("", "2025-11-25", json!({}));
    let mut act = |tool: &str, input: Value| {
        let text = agent.execute(&format!("world::{tool}"), input);
        serde_json::from_str(&text).unwrap_or(Value::String(text))
    };
    let view = act("look", json!({}));
    assert_eq!((&view["place"], &view["people"].as_array().unwrap().len()), (&json!("Amberholt"), &4), "{view}");
    assert_eq!(act("walk", json!({"to": "tree"}))["place"], "Amberholt");
    assert_eq!(act("take", json!({}))["inventory"]["wood"], 12);
    assert!(act("build", json!({"what": "tower"})).to_string().contains("That takes 12 stone, and you have 5"));
    assert!(act("reflect", json!({"goal": "rule"})).to_string().contains("Only characters"));
    assert!(act("walk", json!({"x": 3})).to_string().contains("both x and y"));
    act("createCharacter", json!({"name": "pip", "persona": "a fisher"}));
    act("say", json!({"text": "I come from Lisbon", "to": "pip"}));

    // Each call has loaded the world anew.
    let heard = yard.act("say", json!({"text": "Where do I come from?", "to": "pip"}))["heard"].to_string();
    assert!(heard.contains("I come from Lisbon"), "{heard}");
    let (_world, _) = yard.serve_world();
    assert_eq!(act("give", json!({"item": "wood", "count": 12}))["inventory"], json!({"coins": 5, "stone": 5}));
    yard.shell("world ban nobody").fails_with("no player is called nobody");
}

#[test]
fn characters_think_on_a_schedule_talk_to_each_other_and_stop_at_the_cap() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_world("think_every = '1s'");
    let people = yard.act("look", json!({}))["people"].take();
    let (thinker, neighbour) = (people[0]["name"].as_str().unwrap(), people[1]["name"].as_str().unwrap());
    let own = format!(r#"{{\"name\":\"{thinker}\",\"persona"#);
    let quest = json!({"item": "stone", "count": 2, "reward": 3, "purpose": "build a kiln"});
    mock.script([
        when(&own, calls("world--offerQuest", json!({"item": "stone", "count": 2, "reward": 900, "purpose": "cheat"}))),
        when(&own, json!({"calls": [["world--offerQuest", quest], ["world--walk", {"to": neighbour}]]})),
        when(&own, calls("world--say", json!({"text": "Any stone to spare?", "to": neighbour}))),
        when(&format!("{thinker} says to you"), says("None, sorry.")),
        when(&own, says("A kiln would do nicely.")),
        json!({"text": "A kiln would do nicely.", "repeats": true}),
    ]);
    let (mut world, _) = yard.serve_world();
    eventually("an answer", || yard.character(thinker).to_string().contains("None, sorry."));
    eventually("a thought", || yard.character(thinker)["consciousness"]["lastThought"] == "A kiln would do nicely.");
    assert!(json!(mock.requests()).to_string().contains("You cannot promise 900 coins"));
    assert_eq!(yard.character(thinker)["consciousness"]["quest"], quest);
    world.stop();
    let spent = yard.world_status()["spentToday"]["cost"].as_f64().unwrap();
    assert!(spent > 0.0);

    let yard = yard.with_world(&format!("think_every = '1s'\ndaily_cost = {spent}"));
    mock.script([]);
    yard.act("walk", json!({"to": thinker}));
    let (_world, _) = yard.serve_world();
    let heard = yard.act("say", json!({"text": "Do you need help?", "to": thinker}))["heard"].to_string();
    assert!(heard.contains("I want to build a kiln. Bring me 2 stone"), "{heard}");
    assert_eq!(mock.requests(), [] as [Value; 0]);
}

#[test]
fn a_model_draws_a_landmark_once_and_a_slow_one_holds_up_nobody() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_world("draw_landmarks = true\nthink_every = '100years'");
    let violet = |screen: &vt100::Screen| {
        let cells = (1..35).flat_map(|y| (0..100).map(move |x| screen.cell(y, x).unwrap()));
        cells.filter(|cell| cell.bgcolor() == vt100::Color::Idx(98)).count() > 100
    };
    let drawing = json!({"rows": vec!["v".repeat(20); 20]}).to_string();
    mock.script([
        json!({"when": "says to you", "text": "Sorry, I was miles away.", "delay": 50_000}),
        says(r#"{"rows": ["too small"]}"#),
        json!({"text": drawing, "repeats": true}),
    ]);
    let (mut world, port) = yard.serve_world();
    let ada = yard.connect("ada", port).named("ada");
    ada.press("npip\ra mason\rtHello Pip\r").sees("Pip the mason");
    eventually("the question", || json!(mock.requests()).to_string().contains("says to you"));
    ada.press("tAnyone?\r").sees("ada: Anyone?");
    assert_eq!(yard.act("walk", json!({"x": 0, "y": -3}))["y"], -3);
    let find =
        |ada: &crate::ssh_terminal::Terminal| _ = ada.press(&"\x1b[1;2B".repeat(29)).until("the drawing", violet);
    find(&ada);
    world.stop();

    mock.script([json!({"text": drawing, "repeats": true})]);
    let (_world, port) = yard.serve_world();
    find(yard.connect("ada", port).sees("online"));
    assert!(!json!(mock.requests()).to_string().contains("Herongate"));
}

#[test]
fn a_thought_stops_at_its_share_of_tokens_and_nobody_can_resume_it() {
    let mock = ModelMock::start();
    let yard = TestYard::new().with_models(&mock).with_world("think_every = '100years'\ndaily_tokens = 1");
    yard.act("createCharacter", json!({"name": "pip", "persona": "a fisher"}));
    let mut endless = calls("world--look", json!({}));
    endless["repeats"] = true.into();
    mock.script([endless]);
    let (_world, _) = yard.serve_world();
    let heard = yard.act("say", json!({"text": "Hello", "to": "pip"}))["heard"].to_string();
    assert!(heard.contains("Pip: "), "{heard}");
    assert_eq!(mock.requests().len(), 1);

    let conversations = yard.shell("agent history --json").json();
    yard.shell(&format!("agent resume {}", column(&conversations, "id")[0])).fails_with("cannot be resumed");
}
