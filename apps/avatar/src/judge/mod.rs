//! Picks a motion and an expression for a reply: first what the reply does, then how strongly, then a motion for that.

mod by_model;
mod choice;
mod classifier;
mod local;
mod reactions;
mod wording;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolyard_app::Platform;
use toolyard_types::{ErrorKind, Result};

pub(crate) use self::local::prepare;
pub(crate) use self::reactions::{REACTIONS, Reaction};
use crate::repertoire::Repertoire;
use crate::speech;

const MAX_REPLY_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Method {
    /// The search model, or words where there is none
    #[default]
    Embeddings,
    /// Words alone
    Words,
    /// The default chat model, at the caller's cost
    Model,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Case {
    /// What the avatar is about to say, in Markdown.
    pub reply: String,
    /// The user's message that it answers.
    #[serde(default)]
    pub message: String,
    /// The motions that were just played, the latest last. That one is not picked.
    #[serde(default)]
    pub recent: Vec<String>,
    #[serde(default)]
    pub by: Method,
}

#[derive(Serialize)]
pub(crate) struct Verdict {
    pub motion: String,
    /// A preset of VRM 1.0.
    pub expression: String,
    #[serde(serialize_with = "in_hundredths")]
    pub intensity: f32,
    pub reaction: String,
    pub by: Method,
    /// Why `by` is not what was asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shortfall: Option<String>,
    /// What to say aloud. The rest of a local verdict is for the first of these.
    pub speech: Vec<String>,
}

fn in_hundredths<S: serde::Serializer>(value: &f32, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64((f64::from(*value) * 100.0).round() / 100.0)
}

pub(crate) async fn judge(platform: &Platform, user: &str, case: Case) -> Result<Verdict> {
    if case.reply.len() > MAX_REPLY_BYTES {
        return Err(ErrorKind::TooLarge.error(format!("the reply passes the limit of {} KiB", MAX_REPLY_BYTES >> 10)));
    }
    let motions = Repertoire::of(platform, user).await?.motions;
    let (names, mut acted) = (choice::Names::of(&motions), None);
    let speech = speech::passages(&case.reply, |italics| {
        names.acted(italics).inspect(|motion| acted = acted.or(Some(*motion))).is_some()
    });
    if case.by == Method::Model {
        return by_model::judge(platform, user, &case, &motions, speech).await;
    }
    let opening = speech.first().map_or("", String::as_str);
    let message = &case.message[..case.message.floor_char_boundary(speech::PASSAGE_CHARACTERS)];
    let (reaction, by, shortfall) = local::reaction(platform, opening, message, case.by).await?;
    let intensity = wording::intensity(opening, reaction.intensity);
    let asked = || names.asked(message).filter(|_| reaction.name != "refusal");
    let motion = acted.or_else(asked).or_else(|| choice::best(&motions, reaction, intensity, &case.recent));
    let motion = motion.ok_or_else(|| ErrorKind::System.error(format!("no motion suits {}", reaction.name)))?;
    let (motion, expression, reaction) = (motion.item.id.clone(), reaction.mood.clone(), reaction.name.clone());
    Ok(Verdict { motion, expression, intensity, reaction, by, shortfall, speech })
}
