//! Asks a chat model for the whole verdict.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use toolyard_app::Platform;
use toolyard_model::structured;
use toolyard_types::{Result, text};

use super::{Case, Method, REACTIONS, Verdict};
use crate::repertoire::Motion;

const TEXT_BYTES_SHOWN: usize = 2000;

#[derive(Deserialize, JsonSchema)]
struct Answer {
    reaction: String,
    motion: String,
    #[schemars(extend("enum" = ["neutral", "happy", "sad", "angry", "surprised", "relaxed"]))]
    expression: String,
    #[schemars(range(min = 0, max = 1))]
    intensity: f32,
}

pub(super) async fn judge(
    platform: &Platform,
    user: &str,
    case: &Case,
    motions: &[Motion],
    speech: Vec<String>,
) -> Result<Verdict> {
    let offered = motions.iter().map(|motion| &motion.item).filter(|item| case.recent.last() != Some(&item.id));
    let motions: Map<String, Value> =
        offered.map(|item| (item.id.clone(), format!("{}: {}", item.name, item.about).into())).collect();
    let reactions: Map<String, Value> = REACTIONS.iter().map(|it| (it.name.clone(), it.about.clone().into())).collect();
    let [message, reply] = [&case.message, &case.reply].map(|it| text::head(it, TEXT_BYTES_SHOWN));
    let input = json!({"reactions": reactions, "motions": motions, "message": message, "reply": reply});
    let check = |answer: &Answer| match (reactions.contains_key(&answer.reaction), motions.contains_key(&answer.motion))
    {
        (false, _) => Err("`reaction` is not one of `reactions`".to_owned()),
        (_, false) => Err("`motion` is not one of `motions`".to_owned()),
        _ => Ok(()),
    };
    let (model, budget) = (platform.model(user, None, None).await?, platform.daily_budget(user).await?);
    let Answer { reaction, motion, expression, intensity } =
        structured(&*model, include_str!("by_model.md"), &input, &budget, check).await?;
    Ok(Verdict { motion, expression, intensity, reaction, by: Method::Model, shortfall: None, speech })
}
