//! VRM animations.

use glam::{Quat, Vec3, Vec4};
use serde_json::{Value, json};
use toolyard_types::{ErrorKind, Result, text};

use super::glb::{Glb, damaged, index, items};
use super::scene::{humanoid, numbers};
use super::tracks::{Recorder, Track};
use crate::clip::{Clip, EXPRESSIONS, Flaw, FlawKind, MAX_SECONDS, Pose, RATE};
use crate::rig::{Bone, PerBone, Skeleton};

const EXTENSION: &str = "VRMC_vrm_animation";

fn is_eye(bone: Bone) -> bool {
    bone.on_left() == Bone::LeftEye
}

fn first_flaw(track: &Track, bone: Bone, is_rotation: bool) -> Option<Flaw> {
    track.keys().find_map(|(time, value)| {
        let kind = match (value.is_nan(), is_rotation) {
            (true, true) => FlawKind::NanRotation,
            (true, false) => FlawKind::NanPosition,
            _ if !value.length().is_finite() => FlawKind::Infinite,
            (_, true) if (value.length() - 1.0).abs() > 0.01 => FlawKind::Unnormalized(value.length()),
            _ => return None,
        };
        Some(Flaw { bone, time, kind })
    })
}

impl Clip {
    /// The first animation of a `.vrma` file, on the skeleton that it was made for.
    pub fn from_vrma(bytes: &[u8]) -> Result<Self> {
        let glb = Glb::read(bytes)?;
        let (extensions, animation) = (&glb.json["extensions"], &glb.json["animations"][0]);
        let about = &extensions[EXTENSION];
        if !about.is_object() {
            let is_model = extensions["VRMC_vrm"].is_object() || extensions["VRM"].is_object();
            let what = if is_model { "a model (VRM), not an animation" } else { "plain glTF, not a VRM animation" };
            return Err(ErrorKind::InvalidInput.error(format!("the file is {what}")).hint("choose a .vrma file"));
        }
        let bones = &about["humanoid"]["humanBones"];
        // An animation of the face alone has no humanoid.
        let (nodes, skeleton) = match bones.is_object() {
            true => humanoid(&glb.json, |bone| index(&bones[bone.name()]["node"]), Quat::IDENTITY)?,
            false => (PerBone::from_fn(|_| None), Skeleton::standard()),
        };
        let track = |node: Option<usize>, path: &str| -> Result<Option<Track>> {
            let is_it = |channel: &&Value| {
                node.is_some() && index(&channel["target"]["node"]) == node && channel["target"]["path"] == path
            };
            let Some(channel) = items(&animation["channels"]).iter().find(is_it) else { return Ok(None) };
            let sampler = index(&channel["sampler"]).ok_or_else(|| damaged("a channel has no sampler"))?;
            Track::read(&glb, &animation["samplers"][sampler], path == "rotation").map(Some)
        };

        type Setter = Box<dyn Fn(&mut Pose, Vec4)>;
        let (mut tracks, mut flaws) = (Vec::<(Track, Setter)>::new(), Vec::new());
        for (bone, node) in Bone::ALL.into_iter().filter_map(|bone| Some((bone, nodes[bone]?))) {
            if let Some(track) = track(Some(node.index), "rotation")?.filter(|_| !is_eye(bone)) {
                let (before, after) = node.frames();
                flaws.extend(first_flaw(&track, bone, true));
                tracks.push((track, Box::new(move |pose, it| pose.turns[bone] = before * Quat::from_vec4(it) * after)));
            }
            if let Some(track) = track(Some(node.index).filter(|_| bone == Bone::Hips), "translation")? {
                flaws.extend(first_flaw(&track, bone, false));
                tracks.push((track, Box::new(move |pose, it| pose.hips = node.above.transform_point3(it.truncate()))));
            }
        }
        for (slot, name) in EXPRESSIONS.into_iter().enumerate() {
            if let Some(track) = track(index(&about["expressions"]["preset"][name]["node"]), "translation")? {
                tracks.push((track, Box::new(move |pose, it| pose.face[slot] = it.x.clamp(0.0, 1.0))));
            }
        }
        if let Some(track) = track(index(&about["lookAt"]["node"]), "rotation")? {
            tracks.push((track, Box::new(|pose, it| pose.gaze = Quat::from_vec4(it))));
        }

        let Some(end) = tracks.iter().map(|(track, _)| track.end()).reduce(f32::max) else {
            let error = ErrorKind::InvalidInput.error("the animation moves no bone, preset expression or gaze");
            return Err(error.hint("export it with its keyframes"));
        };
        if end > MAX_SECONDS {
            let error =
                ErrorKind::TooLarge.error(format!("the animation lasts {end:.0} s; the limit is {MAX_SECONDS} s"));
            return Err(error.hint("export it in parts"));
        }
        let (duration, mut pose) = (end.max(1.0 / RATE), Pose::at_rest(&skeleton));
        let frames = Self::times(duration).map(|time| {
            for (track, set) in &tracks {
                if let Some(value) = track.at(time) {
                    set(&mut pose, value);
                }
            }
            pose.clone()
        });
        let extra = |key: &str| animation["extras"][key].as_f64().map(|it| it as f32).filter(|it| it.is_finite());
        Ok(Self {
            name: text::head(animation["name"].as_str().unwrap_or_default(), 200),
            frames: frames.collect(),
            loops: animation["extras"]["loop"] == true,
            travel: extra("travel").unwrap_or(0.0),
            seat: numbers(&animation["extras"]["seat"]).map(Vec3::from_array),
            skeleton,
            duration,
            flaws,
        })
    }

    pub fn to_vrma(&self) -> Vec<u8> {
        let (mut glb, skeleton) = (Glb::default(), &self.skeleton);
        let bones: Vec<Bone> = Bone::ALL.into_iter().filter(|bone| skeleton.has[*bone] && !is_eye(*bone)).collect();
        let mut about = json!({"specVersion": "1.0"});
        for bone in &bones {
            let from = skeleton.parent(*bone).map_or(Vec3::ZERO, |parent| skeleton.rest[parent]);
            let mut node = json!({"name": bone, "translation": (skeleton.rest[*bone] - from).to_array()});
            let children: Vec<usize> =
                (0..bones.len()).filter(|at| skeleton.parent(bones[*at]) == Some(*bone)).collect();
            if !children.is_empty() {
                node["children"] = children.into();
            }
            about["humanoid"]["humanBones"][bone.name()] = json!({"node": glb.push("nodes", node)});
        }
        let mut shown = Vec::new();
        for (slot, name) in EXPRESSIONS.into_iter().enumerate() {
            if self.frames.iter().any(|frame| frame.face[slot] > 0.0) {
                let node = glb.push("nodes", json!({"name": name}));
                about["expressions"]["preset"][name] = json!({"node": node});
                shown.push((slot, node));
            }
        }
        let is_turned = |turn: Quat| turn.xyz().length() > 1e-6;
        let looks = self.frames.iter().any(|frame| is_turned(frame.gaze));
        let gaze = looks.then(|| glb.push("nodes", json!({"name": "lookAt"})));
        if let Some(node) = gaze {
            about["lookAt"] = json!({"node": node});
        }
        let roots: Vec<usize> = [0].into_iter().chain(shown.iter().map(|(_, node)| *node)).chain(gaze).collect();
        glb.json["scene"] = glb.push("scenes", json!({"nodes": roots})).into();
        glb.json["extensionsUsed"] = json!([EXTENSION]);
        glb.json["extensions"][EXTENSION] = about;

        let (mut recorder, frames) = (Recorder::new(&mut glb, self), self.frames.iter());
        recorder.translation(0, frames.clone().map(|frame| frame.hips));
        for (node, bone) in bones.into_iter().enumerate() {
            if bone.is_required() || frames.clone().any(|frame| is_turned(frame.turns[bone])) {
                recorder.rotation(node, frames.clone().map(|frame| frame.turns[bone]));
            }
        }
        for (slot, node) in shown {
            recorder.translation(node, frames.clone().map(|frame| Vec3::X * frame.face[slot]));
        }
        if let Some(node) = gaze {
            recorder.rotation(node, frames.map(|frame| frame.gaze));
        }
        recorder.finish();
        glb.to_bytes()
    }
}
