//! One turn of a character's agent.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use toolyard_agent::{AgentChange, Ask, CallRecord, Extras};
use toolyard_model::Usage;
use toolyard_realm::actor::Memory;
use toolyard_realm::{Address, Who, words};
use toolyard_registry::Caller;
use toolyard_store::OWNER_ID;
use toolyard_types::{ErrorKind, Result, Scope, Silent};

use crate::host::Host;
use crate::tools::CHARACTER;

/// The agent that every character is a conversation of. Its owner may change its model and prompt.
const AGENT: &str = "world-auton";
const TOOLS: [&str; 8] = ["look", "walk", "say", "take", "give", "build", "reflect", "offerQuest"];
/// Of each: the latest, the latest about whoever speaks, and the nearest to what they say.
const MEMORIES_SHOWN: usize = 8;

/// Returns whether a model did it. With none set up, or nothing left to spend, none does.
pub(super) async fn think(host: &Host, who: Who, address: Option<&Address>) -> Result<bool> {
    let (agents, caller) = (&host.agents, Caller::with_scopes(OWNER_ID, [Scope::Search, Scope::Run]));
    let agent = match agents.definition(&caller, AGENT).await {
        Err(error) if error.kind == ErrorKind::NotFound => None,
        agent => Some(agent?),
    };
    let named = agent.as_ref().and_then(|agent| agent.model.as_deref());
    if agents.models().name(named).is_err_and(|error| error.kind == ErrorKind::NeedsConfig) {
        return Ok(false);
    }
    let has_price = agents.model(OWNER_ID, None, named).await?.has_price();
    if agent.is_none() {
        define_agent(host).await?;
    }
    let (id, message, situation) = brief(host, who, address).await?;
    let Some(share) = host.set_aside(address.is_some(), has_price).await? else { return Ok(false) };
    let extras = Extras {
        tools: TOOLS.map(|tool| format!("{}::{tool}", crate::NAME)).into(),
        system_prompt: Some(format!("{}\n{situation}", include_str!("character.md"))),
        search: Some(false),
        max_cost: has_price.then_some(share.cost),
        max_tokens: Some(share.tokens),
        // Only this task knows which character is acting.
        never_resumes: true,
        ..Extras::default()
    };
    // A conversation keeps its last cap in dollars, under which a model with no price is refused.
    let conversation = Some(if has_price { id.clone() } else { format!("{id}, unpriced") });
    let ask = Ask { message, conversation, extras: Some(extras), ..Ask::default() };
    let turn = match agents.begin(&caller, Some(AGENT), ask, &Silent).await {
        Ok(turn) => turn,
        Err(error) => return host.settle(share, Usage::default()).await.and(Err(error)),
    };
    let (ended, _, usage) = CHARACTER.scope(id, Box::pin(turn.run_and_recount(&Silent))).await;
    host.settle(share, usage).await?;
    let finished = match ended {
        Ok(finished) => finished,
        // It used up its steps or its share, which is no fault of the model's service.
        Err(error) if error.kind == ErrorKind::Limit => return Ok(false),
        Err(error) => return Err(error),
    };
    let is_speech =
        |call: &&CallRecord| !call.is_error && call.tool_id.as_ref().is_some_and(|id| id.ends_with("::say"));
    let said: Vec<&str> =
        finished.tool_calls.iter().filter(is_speech).filter_map(|call| call.input["text"].as_str()).collect();
    let text = words::clean(&finished.text, words::MAX_CHARACTERS);
    let mut world = host.world.lock();
    let Some(Address { speaker, .. }) = address else {
        world.change(who).consciousness.iter_mut().for_each(|mind| mind.last_thought = text.clone());
        return Ok(true);
    };
    let answer = if said.is_empty() { text } else { said.join(" ") };
    if !answer.is_empty() {
        let memory = format!("I answered {}: {answer}", world.actors[*speaker].name);
        world.note(who, *speaker, &memory, 0);
        if said.is_empty() {
            world.reply(who, *speaker, &answer);
        }
    }
    Ok(!answer.is_empty())
}

async fn define_agent(host: &Host) -> Result<()> {
    let fields = Map::from_iter([
        ("name".into(), AGENT.into()),
        ("description".into(), "Thinks for the characters of the world, each in a conversation of its own.".into()),
        ("maxSteps".into(), 6.into()),
        ("maxTokens".into(), 40_000.into()),
        ("maxMessagesInContext".into(), 8.into()),
    ]);
    let change = AgentChange { fields, ..AgentChange::default() };
    // Two characters may get here at once.
    static TURN: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
    let _turn = TURN.lock().await;
    match host.agents.create_agent(&Caller::owner(), Some(AGENT), None, change, &Silent).await {
        Err(error) if error.kind != ErrorKind::Conflict => Err(error),
        _ => Ok(()),
    }
}

/// The character's id, the message for it, and all that it knows.
async fn brief(host: &Host, who: Who, address: Option<&Address>) -> Result<(String, String, Value)> {
    let (actor, view, heard, speaker) = {
        let mut world = host.world.lock();
        let speaker = address.map(|address| world.actors[address.speaker].name.clone());
        (world.actors[who].clone(), world.look(who), world.take_heard(who), speaker)
    };
    let (mind, said) = (actor.consciousness.unwrap_or_default(), address.map(|address| address.text.clone()));
    let message = match speaker.as_ref().zip(said.as_ref()) {
        Some((speaker, text)) => format!("{speaker} says to you: {}", json!(text)),
        None => "It is your time to think.".into(),
    };
    let (memories, query) = (Vec::from(mind.memories), said.unwrap_or(mind.current_goal.clone()));
    let recalled = toolyard_app::off_the_runtime(move || recall(&memories, speaker.as_deref(), &query));
    let situation = json!({
        "name": actor.name,
        "persona": mind.persona,
        "home": mind.home,
        "needs": mind.needs,
        "goal": mind.current_goal,
        "lastThought": mind.last_thought,
        "yourQuest": mind.quest,
        "liking": mind.relationships,
        "memories": recalled.await?,
        "overheard": heard[heard.len().saturating_sub(MEMORIES_SHOWN)..],
        "view": view,
    });
    Ok((actor.id, message, situation))
}

/// In the order in which they were made.
fn recall(memories: &[Memory], speaker: Option<&str>, query: &str) -> Result<Vec<String>> {
    let latest = (0..memories.len()).rev();
    let shared = latest.clone().filter(|place| speaker.is_some() && memories[*place].about.as_deref() == speaker);
    let mut chosen: BTreeSet<usize> = latest.take(MEMORIES_SHOWN).chain(shared.take(MEMORIES_SHOWN)).collect();
    if chosen.len() < memories.len() {
        let texts: Vec<&str> = memories.iter().map(|memory| &*memory.text).collect();
        chosen.extend(toolyard_search::best_matches(&texts, query)?.into_iter().take(MEMORIES_SHOWN));
    }
    Ok(chosen.into_iter().map(|place| memories[place].told()).collect())
}
