//! Puts a figure in a VRM 1.0 file.

use serde_json::{Value, json};
use toolyard_kinetics::glam::{Mat4, Vec3};
use toolyard_kinetics::{Bone, Glb};

use crate::face::{AT_REST, EXPRESSIONS, EYE};
use crate::mesh::{Mesh, Parts};
use crate::{Look, body, hair, head};

const VERTICES: Option<u32> = Some(34962);
const INDICES: Option<u32> = Some(34963);
const BYTE: u32 = 5121;
const SHORT: u32 = 5123;
const FLOAT: u32 = 5126;
/// The turn of the gaze, in degrees, at which an iris has gone as far as it goes.
const GAZE_REACH: f32 = 35.0;

fn vectors(glb: &mut Glb, vectors: &[Vec3]) -> usize {
    // An accessor with no data is all zeros, as most parts are in most expressions.
    if vectors.iter().all(|vector| *vector == Vec3::ZERO) {
        let zero = [0; 3];
        let zeros = json!({"componentType": FLOAT, "type": "VEC3", "count": vectors.len(), "min": zero, "max": zero});
        return glb.push("accessors", zeros);
    }
    glb.push_floats(&vectors.iter().flat_map(Vec3::to_array).collect::<Vec<_>>(), "VEC3", VERTICES)
}

fn primitive(glb: &mut Glb, mesh: &Mesh, material: Value) -> Value {
    let (mut joints, mut weights) = (Vec::new(), Vec::new());
    for &(first, second, share) in &mesh.skins {
        let share = (share * 255.0).round() as u8;
        weights.extend([255 - share, share, 0, 0]);
        // A joint that has no weight must be 0.
        joints.extend([first as u8 * u8::from(share < 255), second as u8 * u8::from(share > 0), 0, 0]);
    }
    let [joints, weights] = [(joints, false), (weights, true)].map(|(bytes, is_fraction)| {
        let (view, count) = (glb.push_view(&bytes, VERTICES), mesh.points.len());
        let about =
            json!({"bufferView": view, "componentType": BYTE, "type": "VEC4", "count": count, "normalized": is_fraction});
        glb.push("accessors", about)
    });
    let corners: Vec<u8> = mesh.triangles.as_flattened().iter().flat_map(|corner| corner.to_le_bytes()).collect();
    let (view, count) = (glb.push_view(&corners, INDICES), 3 * mesh.triangles.len());
    json!({
        "attributes": {
            "POSITION": vectors(glb, &mesh.points),
            "NORMAL": vectors(glb, &mesh.normals),
            "JOINTS_0": joints,
            "WEIGHTS_0": weights,
        },
        "indices": glb.push("accessors", json!({"bufferView": view, "componentType": SHORT, "type": "SCALAR", "count": count})),
        "material": glb.push("materials", material),
    })
}

/// Returns its node. Each of `targets` is the same parts, in another shape.
fn add_mesh(glb: &mut Glb, look: &Look, name: &str, parts: &Parts, targets: &[(&str, Parts)]) -> usize {
    let mut about = json!({"name": name});
    let primitives = parts.0.iter().map(|(paint, mesh)| {
        let mut primitive = primitive(glb, mesh, paint.material(look));
        let shifts = targets.iter().map(|(_, target)| {
            let shifts: Vec<Vec3> = target.0[paint].points.iter().zip(&mesh.points).map(|(to, at)| to - at).collect();
            json!({"POSITION": vectors(glb, &shifts)})
        });
        if !targets.is_empty() {
            primitive["targets"] = shifts.collect();
        }
        primitive
    });
    about["primitives"] = primitives.collect();
    if !targets.is_empty() {
        about["extras"]["targetNames"] = targets.iter().map(|(name, _)| *name).collect();
    }
    let mesh = glb.push("meshes", about);
    glb.push("nodes", json!({"name": name, "mesh": mesh, "skin": 0}))
}

/// A bone's node has its number. Returns the humanoid.
fn add_skeleton(glb: &mut Glb) -> Value {
    let mut humanoid = json!({});
    for bone in Bone::ALL {
        let offset = bone.rest() - bone.parent().map_or(Vec3::ZERO, Bone::rest);
        let mut node = json!({"name": bone, "translation": offset.to_array()});
        let mut children = Bone::ALL.into_iter().filter(|child| child.parent() == Some(bone)).peekable();
        if children.peek().is_some() {
            node["children"] = children.map(|child| child as usize).collect();
        }
        humanoid["humanBones"][bone.name()]["node"] = glb.push("nodes", node).into();
    }
    let unbind = Bone::ALL.map(|bone| Mat4::from_translation(-bone.rest()).to_cols_array());
    let unbind = glb.push_floats(unbind.as_flattened(), "MAT4", None);
    glb.push("skins", json!({"joints": Bone::ALL.map(|bone| bone as usize)[..], "inverseBindMatrices": unbind}));
    humanoid
}

pub(crate) fn write(look: &Look) -> Vec<u8> {
    let (mut glb, mut parts) = (Glb::default(), Parts::default());
    body::add_to(&mut parts);
    head::add_to(&mut parts, look);
    hair::add_to(&mut parts, look.cut);
    let humanoid = add_skeleton(&mut glb);
    let body = add_mesh(&mut glb, look, "Body", &parts, &[]);
    let targets = EXPRESSIONS.map(|(name, features)| (name, features.draw(look)));
    let face = add_mesh(&mut glb, look, "Face", &AT_REST.draw(look), &targets);
    let mut presets = json!({"neutral": {}});
    for (index, (name, _)) in EXPRESSIONS.into_iter().enumerate() {
        presets[name] = json!({"morphTargetBinds": [{"node": face, "index": index, "weight": 1}]});
    }
    let range = json!({"inputMaxValue": GAZE_REACH, "outputScale": 1});
    glb.json["scene"] = glb.push("scenes", json!({"nodes": [Bone::Hips as usize, body, face]})).into();
    glb.json["extensionsUsed"] = json!(["VRMC_vrm", "VRMC_materials_mtoon"]);
    glb.json["extensions"]["VRMC_vrm"] = json!({
        "specVersion": "1.0",
        "meta": {
            "name": look.name,
            "authors": ["Toolyard"],
            "licenseUrl": "https://vrm.dev/licenses/1.0/",
            "avatarPermission": "everyone",
            "commercialUsage": "corporation",
            "creditNotation": "unnecessary",
            "allowRedistribution": true,
            "modification": "allowModificationRedistribution",
        },
        "humanoid": humanoid,
        "expressions": {"preset": presets},
        "lookAt": {
            "type": "expression",
            "offsetFromHeadBone": [0.0, EYE.y - Bone::Head.rest().y, Bone::LeftEye.rest().z],
            "rangeMapHorizontalInner": range,
            "rangeMapHorizontalOuter": range,
            "rangeMapVerticalDown": range,
            "rangeMapVerticalUp": range,
        },
    });
    glb.to_bytes()
}
