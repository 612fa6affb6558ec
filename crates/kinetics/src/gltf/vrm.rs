//! A VRM model: its humanoid, its expressions and its terms of use.

use glam::Quat;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolyard_types::{ErrorKind, Result, text};

use super::glb::{Glb, index, items};
use super::scene::{Node, humanoid};
use super::tracks::Recorder;
use crate::clip::Clip;
use crate::rig::{Bone, PerBone, Skeleton};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum VrmVersion {
    #[serde(rename = "0.x")]
    Zero,
    #[serde(rename = "1.0")]
    One,
}

impl VrmVersion {
    /// Turns a model of this version to face +Z, and back.
    fn facing(self) -> Quat {
        if self == Self::Zero { Quat::from_xyzw(0.0, 1.0, 0.0, 0.0) } else { Quat::IDENTITY }
    }
}

/// What a model's maker allows, in the file's own words. Where VRM 1.0 has a default, that is filled in.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Terms {
    pub name: String,
    pub authors: Vec<String>,
    /// An address in 1.0, and a name such as `CC_BY` in 0.x.
    pub license: Option<String>,
    pub other_license_url: Option<String>,
    /// Who may act as this avatar, such as `everyone` or `onlyAuthor`.
    pub avatar_permission: Option<String>,
    pub commercial_usage: Option<String>,
    /// Nothing, if a 0.x model leaves it to another licence.
    pub allow_redistribution: Option<bool>,
    pub modification: Option<String>,
    pub credit_notation: Option<String>,
}

impl Terms {
    fn read(meta: &Value, version: VrmVersion) -> Self {
        let words = |value: &Value| value.as_str().filter(|it| !it.trim().is_empty()).map(|it| text::head(it, 2000));
        let field = |key: &str| words(&meta[key]);
        let or = |key: &str, default: &str| field(key).or_else(|| Some(default.to_owned()));
        if version == VrmVersion::One {
            return Self {
                name: field("name").unwrap_or_default(),
                authors: items(&meta["authors"]).iter().filter_map(words).take(100).collect(),
                license: field("licenseUrl"),
                other_license_url: field("otherLicenseUrl"),
                avatar_permission: or("avatarPermission", "onlyAuthor"),
                commercial_usage: or("commercialUsage", "personalNonProfit"),
                allow_redistribution: Some(meta["allowRedistribution"] == true),
                modification: or("modification", "prohibited"),
                credit_notation: or("creditNotation", "required"),
            };
        }
        let license = field("licenseName");
        let named = license.as_deref().unwrap_or_default();
        Self {
            name: field("title").unwrap_or_default(),
            authors: field("author").into_iter().collect(),
            other_license_url: field("otherLicenseUrl").or_else(|| field("otherPermissionUrl")),
            avatar_permission: field("allowedUserName"),
            commercial_usage: field("commercialUssageName"),
            allow_redistribution: (named.starts_with("CC") || named == "Redistribution_Prohibited")
                .then(|| named.starts_with("CC")),
            modification: named.ends_with("_ND").then(|| "prohibited".to_owned()),
            credit_notation: named.starts_with("CC_BY").then(|| "required".to_owned()),
            license,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Vrm {
    pub version: VrmVersion,
    pub terms: Terms,
    /// Facing +Z, whichever the version.
    pub skeleton: Skeleton,
    /// Presets have their names of VRM 1.0.
    pub expressions: Vec<String>,
    pub glb: Glb,
    nodes: PerBone<Option<Node>>,
}

/// VRM 0.x counts the thumb's bones as it does a finger's.
fn old_name(bone: Bone) -> String {
    bone.name().replace("ThumbProximal", "ThumbIntermediate").replace("ThumbMetacarpal", "ThumbProximal")
}

fn old_expression(group: &Value) -> Option<&str> {
    Some(match group["presetName"].as_str().unwrap_or("unknown") {
        "joy" => "happy",
        "sorrow" => "sad",
        "fun" => "relaxed",
        "a" => "aa",
        "i" => "ih",
        "u" => "ou",
        "e" => "ee",
        "o" => "oh",
        "blink_l" => "blinkLeft",
        "blink_r" => "blinkRight",
        "lookup" => "lookUp",
        "lookdown" => "lookDown",
        "lookleft" => "lookLeft",
        "lookright" => "lookRight",
        "unknown" => group["name"].as_str()?,
        same => same,
    })
}

impl Vrm {
    pub fn read(bytes: &[u8]) -> Result<Self> {
        let glb = Glb::read(bytes)?;
        let extensions = &glb.json["extensions"];
        let (version, vrm) = match (&extensions["VRMC_vrm"], &extensions["VRM"]) {
            (vrm @ Value::Object(_), _) => (VrmVersion::One, vrm),
            (_, vrm @ Value::Object(_)) => (VrmVersion::Zero, vrm),
            _ if extensions["VRMC_vrm_animation"].is_object() => {
                let error = ErrorKind::InvalidInput.error("the file is an animation (VRMA), not a model");
                return Err(error.hint("choose a .vrm file"));
            }
            _ => {
                let error = ErrorKind::InvalidInput.error("the file is plain glTF, with no VRM humanoid");
                return Err(error.hint("export it as VRM 0.x or 1.0"));
            }
        };
        let bones = &vrm["humanoid"]["humanBones"];
        let node_of = |bone: Bone| match version {
            VrmVersion::One => index(&bones[bone.name()]["node"]),
            VrmVersion::Zero => {
                let name = old_name(bone);
                index(&items(bones).iter().find(|entry| entry["bone"] == name)?["node"])
            }
        };
        let (nodes, skeleton) = humanoid(&glb.json, node_of, version.facing())?;
        let new = ["preset", "custom"].into_iter().filter_map(|kind| vrm["expressions"][kind].as_object());
        let old = items(&vrm["blendShapeMaster"]["blendShapeGroups"]).iter().filter_map(old_expression);
        let expressions = new.flat_map(|named| named.keys().cloned()).chain(old.map(str::to_owned)).collect();
        Ok(Self { version, terms: Terms::read(&vrm["meta"], version), skeleton, expressions, nodes, glb })
    }

    /// The model, with `clip` as an ordinary glTF animation of its own nodes. The clip must be for its skeleton.
    pub fn animated(&self, clip: &Clip) -> Vec<u8> {
        let (mut glb, facing) = (self.glb.clone(), self.version.facing());
        let mut recorder = Recorder::new(&mut glb, clip);
        let moved = Bone::ALL.into_iter().filter_map(|bone| Some((bone, self.nodes[bone]?)));
        for (bone, node) in moved.clone() {
            let (before, after) = node.frames();
            let (before, after) = (before.conjugate() * facing.conjugate(), facing * after.conjugate());
            recorder.rotation(node.index, clip.frames.iter().map(|frame| before * frame.turns[bone] * after));
            if bone == Bone::Hips {
                let inward = node.above.inverse();
                let places = clip.frames.iter().map(|frame| inward.transform_point3(facing * frame.hips));
                recorder.translation(node.index, places);
            }
        }
        recorder.finish();
        // A node that is animated may not have a matrix.
        for (_, node) in moved {
            if let Some(fields) = glb.json["nodes"][node.index].as_object_mut()
                && fields.shift_remove("matrix").is_some()
            {
                let (scale, turn, at) = (node.above.inverse() * node.world).to_scale_rotation_translation();
                fields.insert("scale".into(), scale.to_array().into());
                fields.insert("rotation".into(), turn.normalize().to_array().into());
                fields.insert("translation".into(), at.to_array().into());
            }
        }
        glb.to_bytes()
    }
}
