//! The source `motion`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use toolyard_app::off_the_runtime;
use toolyard_app::{Reach, input, tool};
use toolyard_types::{Call, ErrorKind, Result, Tool};

use crate::shelf::Shelf;
use crate::subject::{Subject, read_file, source_of, unreadable};
use crate::{picture, writing};

/// Which motion is meant.
#[derive(Deserialize, JsonSchema)]
struct Which {
    /// A motion: an object, a list, or JSON or YAML text. `motion::manual` has the language.
    motion: Option<Value>,
    /// Or the id of one in the library, or of a stored one.
    id: Option<String>,
    /// Or a motion's or VRMA's absolute path, in a granted folder.
    file: Option<PathBuf>,
    /// Or a VRMA file, in base64.
    vrma: Option<String>,
    /// A VRM's absolute path, in a granted folder, to retarget it to.
    model: Option<PathBuf>,
}

#[derive(Deserialize, JsonSchema)]
struct Checking {
    #[serde(flatten)]
    which: Which,
    /// Or the text of several files by their paths, as `toolyard check` sends them.
    files: Option<BTreeMap<String, String>>,
}

#[derive(Deserialize, JsonSchema)]
struct Drawing {
    #[serde(flatten)]
    which: Which,
    #[schemars(range(min = 1, max = 48))]
    moments: Option<u8>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Exporting {
    #[serde(flatten)]
    which: Which,
    /// Keeps a loop that travels where it is.
    #[serde(default)]
    in_place: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Measuring {
    #[serde(flatten)]
    which: Which,
    /// In seconds.
    #[schemars(length(min = 1, max = 100))]
    times: Vec<f32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Saving {
    #[serde(flatten)]
    which: Which,
    /// The id to store it under. The default comes from its name.
    save_as: Option<String>,
    /// Allows a stored motion of that id to be replaced.
    #[serde(default)]
    replace: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Listing {
    /// Words that each must have, such as `happy gesture`.
    #[serde(default)]
    query: String,
}

#[derive(Deserialize, JsonSchema)]
struct Creating {
    /// What the figure does, such as `waves with the left hand, then bows`.
    sentence: String,
    /// A language model, as `provider:name`.
    llm: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
struct Nothing {}

pub(crate) fn definitions() -> Vec<Tool> {
    vec![
        tool::<Checking>(
            "check",
            "Checks a human motion or VRMA animation frame by frame: joint limits, limbs through the body, feet below \
            the floor or sliding, balance and sudden jumps. Each finding has the bone, the time and the amount.",
        ),
        tool::<Creating>(
            "create",
            "Turns a sentence into an animation for a VRM avatar that has passed the motion checks.",
        ),
        tool::<Drawing>(
            "render",
            "Draws a contact sheet of a motion, from the front and the side, as a PNG in base64.",
        ),
        tool::<Exporting>(
            "export",
            "Exports a motion as a VRMA animation in base64, retargeted to a VRM model if asked.",
        ),
        tool::<Measuring>("pose", "Gives the position of each bone of a motion at some times, in metres."),
        tool::<Listing>(
            "list",
            "Lists the library of avatar motions (idles, walks, jumps, gestures) and your stored ones.",
        ),
        tool::<Which>("source", "Gives the text of a motion, or imports a VRMA animation as text that can be edited."),
        tool::<Saving>("save", "Stores a motion under an id."),
        tool::<Nothing>("manual", "Explains the language that avatar motions are written in."),
    ]
}

impl Which {
    async fn read(self, shelf: &Shelf<'_>, reach: &Reach) -> Result<Subject> {
        let file = |path: &Path| match reach.resolve(path)? {
            real if real.is_file() => read_file(&real),
            real => Err(ErrorKind::NotFound.error(format!("there is no file {}", real.display()))),
        };
        let motion = match (self.motion, self.id, self.file, self.vrma) {
            (Some(Value::String(text)), None, None, None) => text.into(),
            (Some(value), None, None, None) => value.to_string().into(),
            (None, Some(id), None, None) => shelf.find(&id).await?.0.into(),
            (None, None, Some(path), None) => file(&path)?,
            (None, None, None, Some(vrma)) => BASE64_STANDARD
                .decode(vrma.split_whitespace().collect::<String>())
                .map_err(|fault| ErrorKind::InvalidInput.error(format!("`vrma` is not base64: {fault}")))?,
            _ => return Err(ErrorKind::InvalidInput.error("give one of `motion`, `id`, `file` and `vrma`")),
        };
        Ok(Subject { motion, model: self.model.as_deref().map(file).transpose()? })
    }
}

/// As a validator of `toolyard check`: every JSON and YAML file must be a motion that passes.
fn check_files(files: BTreeMap<String, String>) -> Result<Value> {
    let is_motion = |path: &str| [".json", ".yaml", ".yml"].iter().any(|end| path.to_lowercase().ends_with(end));
    let files = files.into_iter().filter(|(path, _)| is_motion(path));
    let mut reports: Vec<_> =
        files.map(|(path, text)| Ok((Some(path), Subject::of(text).report()?))).collect::<Result<_>>()?;
    if reports.is_empty() {
        reports.push((None, unreadable(&ErrorKind::NotFound.error("there is no .json, .yaml or .yml file to check"))));
    }
    let mut violations = Vec::new();
    for (path, report) in &reports {
        for mut violation in report["violations"].as_array().into_iter().flatten().cloned() {
            violation["code"] = violation["type"].as_str().map(str::to_uppercase).into();
            violation["file"] = json!(path);
            violations.push(violation);
        }
    }
    Ok(json!({"valid": reports.iter().all(|(_, report)| report["valid"] == true), "violations": violations}))
}

pub(crate) async fn run(shelf: &Shelf<'_>, reach: &Reach, call: &Call<'_>) -> Result<Value> {
    match call.tool {
        "check" => match input(call)? {
            Checking { files: Some(_), which } if which.model.is_some() => {
                Err(toolyard_types::ErrorKind::InvalidInput.error("`model` goes with one motion, and not with `files`"))
            }
            Checking { files: Some(files), .. } => off_the_runtime(|| check_files(files)).await,
            Checking { which, .. } => {
                let subject = which.read(shelf, reach).await?;
                off_the_runtime(move || subject.report()).await
            }
        },
        "create" => {
            let Creating { sentence, llm } = input(call)?;
            let (source, report) = Box::pin(writing::create(shelf, &sentence, llm.as_deref())).await?;
            Ok(json!({"source": source, "report": report}))
        }
        "render" => {
            let Drawing { which, moments } = input(call)?;
            let subject = which.read(shelf, reach).await?;
            off_the_runtime(move || {
                let clip = subject.clip()?;
                let report = clip.check();
                let png = picture::png(&clip, &report, moments.unwrap_or(picture::MOMENTS), picture::HEIGHT)?;
                Ok(json!({"mediaType": "image/png", "base64": BASE64_STANDARD.encode(png), "report": report}))
            })
            .await
        }
        "export" => {
            let Exporting { which, in_place } = input(call)?;
            let subject = which.read(shelf, reach).await?;
            off_the_runtime(move || {
                let clip = subject.clip()?;
                let (report, clip) = (clip.check(), if in_place { clip.in_place() } else { clip });
                Ok(json!({"mediaType": "model/gltf-binary", "base64": BASE64_STANDARD.encode(clip.to_vrma()), "report": report}))
            })
            .await
        }
        "pose" => {
            let Measuring { which, times } = input(call)?;
            let subject = which.read(shelf, reach).await?;
            off_the_runtime(move || subject.positions(&times)).await
        }
        "list" => Ok(json!(shelf.list(&input::<Listing>(call)?.query).await?)),
        "source" => {
            let subject = input::<Which>(call)?.read(shelf, reach).await?;
            off_the_runtime(move || Ok(json!({"source": source_of(&subject.motion)?}))).await
        }
        "save" => {
            let Saving { which, save_as, replace } = input(call)?;
            let subject = which.read(shelf, reach).await?;
            let source = off_the_runtime(move || source_of(&subject.motion)).await?;
            Ok(json!({"id": shelf.save(save_as.as_deref(), source, replace).await?}))
        }
        "manual" => Ok(json!({"manual": writing::MANUAL})),
        other => Err(ErrorKind::NotFound.error(format!("motion has no tool {other}"))),
    }
}
