//! The tools through which outside agents, and the characters, act.

use std::sync::Arc;

use schemars::JsonSchema;
use serde_json::json;
use toolyard_agent::Agents;
use toolyard_app::tool;
use toolyard_realm::actions::{Build, Give, Named, NewCharacter, Reflect, Say, Spot, Walk};
use toolyard_realm::actor::Quest;
use toolyard_types::{Call, ErrorKind, Json, Result, Tool};

use crate::relay;
use crate::requests::Request;

tokio::task_local! {
    /// The id of the character whose agent makes the call. No caller can set it.
    pub(crate) static CHARACTER: String;
}

#[derive(JsonSchema)]
#[schemars(deny_unknown_fields)]
struct Nothing {}

pub(crate) fn definitions() -> Vec<Tool> {
    vec![
        tool::<Nothing>(
            "look",
            "Looks around in the shared game world: where you are, what you carry, who and what is near, places to \
            walk to, a small map, and what you have heard. Your first call makes your player.",
        ),
        tool::<Walk>(
            "walk",
            "Walks through the game world to a person, place, thing or tile, up to 60 steps a call, and then looks around.",
        ),
        tool::<Say>("say", "Says something aloud in the game world. A character's answer comes back in `heard`."),
        tool::<Spot>(
            "take",
            "Gathers from a tile beside you in the game world: wood from a tree, stone from a boulder, a plant, a \
            bundle, or a fish from water.",
        ),
        tool::<Give>(
            "give",
            "Gives items to someone in the game world, or leaves them on the ground. What a quest asks for earns its reward.",
        ),
        tool::<Build>(
            "build",
            "Builds in the game world. A house takes 8 wood and 4 stone, a tower 4 and 12, a well 4 stone, a lamp 1 \
            of each; a campfire or tree 2 wood, a fence or sign 1; flowers 1 flower. A road, pond or lawn is free.",
        ),
        tool::<Spot>("demolish", "Takes away something that you built in the game world, and returns its materials."),
        tool::<Named>(
            "greet",
            "Greets someone within 3 tiles in the game world. A character tells of its quest, or takes what it asked for.",
        ),
        tool::<NewCharacter>(
            "createCharacter",
            "Makes a character who lives where you stand in the game world, for 5 coins.",
        ),
        tool::<Reflect>("reflect", "For a character of the game world: sets your goal, or keeps a memory."),
        tool::<Quest>("offerQuest", "For a character of the game world: asks players for what your goal needs."),
    ]
}

pub(crate) async fn call(agents: &Arc<Agents>, call: Call<'_>) -> Result<Json> {
    let action = (call.tool != "look").then(|| serde_json::from_value(json!({"tool": call.tool, "input": call.input})));
    let action =
        action.transpose().map_err(|fault| ErrorKind::InvalidInput.error(format!("invalid input: {fault}")))?;
    let (id, name) = match CHARACTER.try_with(String::clone) {
        Ok(id) => (id, String::new()),
        Err(_) if call.caller.is_empty() => return Err(ErrorKind::Unauthenticated.error("playing needs an account")),
        Err(_) => (format!("user:{}", call.caller), agents.name_of(call.caller).await?),
    };
    relay::ask(agents, Request::Play { id, name, action }).await.map(|answer| Json::of(&answer))
}
