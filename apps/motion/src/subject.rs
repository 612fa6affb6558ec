//! The motion that is being worked on, and the model that it is for.

use std::io::Read;
use std::path::Path;

use serde_json::{Value, json};
use toolyard_kinetics::{Bone, Clip, Glb, MAX_GLB_BYTES, Motion, Vrm};
use toolyard_types::{Context, Error, ErrorKind, Result, text};

#[derive(Default)]
pub(crate) struct Subject {
    /// JSON, YAML or VRMA.
    pub motion: Vec<u8>,
    /// A VRM to retarget it to.
    pub model: Option<Vec<u8>>,
}

pub(crate) fn read_file(file: &Path) -> Result<Vec<u8>> {
    let shown = text::head(&file.to_string_lossy(), 1000);
    if file.is_dir() || !file.exists() {
        return Err(ErrorKind::NotFound.error(format!("there is no file {shown}")));
    }
    std::fs::File::open(file).cannot(format_args!("read {shown}")).and_then(|file| read_all(file, &shown))
}

pub(crate) fn read_all(input: impl Read, name: &str) -> Result<Vec<u8>> {
    let bytes = toolyard_files::read_bounded(input, MAX_GLB_BYTES).cannot(format_args!("read {name}"))?;
    if bytes.len() > MAX_GLB_BYTES {
        return Err(ErrorKind::TooLarge.error(format!("{name} passes the limit of {} MiB", MAX_GLB_BYTES >> 20)));
    }
    Ok(bytes)
}

/// The text of a motion, or a VRMA written as one.
pub(crate) fn source_of(bytes: &[u8]) -> Result<String> {
    if Glb::is_one(bytes) {
        return Ok(Clip::from_vrma(bytes)?.to_source());
    }
    let not_text = || ErrorKind::InvalidInput.error("the motion is neither text nor VRMA").hint("save it as UTF-8");
    Ok(text::decode(bytes).ok_or_else(not_text)?.into_owned())
}

/// A motion that cannot be read, in the shape of a finding.
pub(crate) fn unreadable(error: &Error) -> Value {
    let violation =
        json!({"type": "invalid_motion", "severity": "error", "message": error.message, "suggestion": error.hint});
    let stats = json!({"framesChecked": 0, "totalViolations": 1, "errorCount": 1, "warningCount": 0, "duration": 0});
    json!({"valid": false, "violations": [violation], "stats": stats})
}

impl Subject {
    pub fn of(motion: impl Into<Vec<u8>>) -> Self {
        Self { motion: motion.into(), model: None }
    }

    pub fn vrm(&self) -> Result<Option<Vrm>> {
        let named = |error: Error| Error { message: format!("the model: {}", error.message), ..error };
        self.model.as_deref().map(Vrm::read).transpose().map_err(named)
    }

    pub fn clip_on(&self, model: Option<&Vrm>) -> Result<Clip> {
        let clip = match Glb::is_one(&self.motion) {
            true => Clip::from_vrma(&self.motion)?,
            false => Motion::parse(&source_of(&self.motion)?)?.clip(),
        };
        Ok(if let Some(model) = model { clip.retarget(&model.skeleton) } else { clip })
    }

    pub fn clip(&self) -> Result<Clip> {
        self.clip_on(self.vrm()?.as_ref())
    }

    /// A motion that cannot be read is a finding, and a model that cannot be read is an error.
    pub fn report(&self) -> Result<Value> {
        Ok(self.clip_on(self.vrm()?.as_ref()).map_or_else(|error| unreadable(&error), |clip| json!(clip.check())))
    }

    /// Where each bone is at those seconds.
    pub fn positions(&self, times: &[f32]) -> Result<Value> {
        let clip = self.clip()?;
        let each = times.iter().map(|time| {
            if !(0.0..=clip.duration + 0.001).contains(time) {
                let message = format!("{time} s is outside the motion, which lasts {:.3} s", clip.duration);
                return Err(ErrorKind::InvalidInput.error(message));
            }
            let at = clip.at(*time).place(&clip.skeleton).at;
            let point = |bone: Bone| at[bone].to_array().map(|metres| (f64::from(metres) * 1e5).round() / 1e5 + 0.0);
            let bones = Bone::ALL.into_iter().filter(|bone| clip.skeleton.has[*bone]);
            let bones: Value = bones.map(|bone| (bone.name(), json!(point(bone)))).collect();
            Ok(json!({"time": (f64::from(*time) * 1e6).round() / 1e6, "bones": bones}))
        });
        each.collect()
    }
}
