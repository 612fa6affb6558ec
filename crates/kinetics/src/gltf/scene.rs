//! A document's nodes, and the humanoid that is made of them.

use glam::{Mat4, Quat, Vec3};
use serde_json::Value;
use toolyard_types::{ErrorKind, Result};

use super::glb::{damaged, index, items};
use crate::rig::{Bone, PerBone, Skeleton};

/// A node at rest.
#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub index: usize,
    /// From its parent's frame to the world's.
    pub above: Mat4,
    pub world: Mat4,
}

fn rotation_of(matrix: Mat4) -> Quat {
    matrix.to_scale_rotation_translation().1.normalize()
}

impl Node {
    /// The rotations that go before and after the node's own, to make it a turn from the T pose.
    pub fn frames(&self) -> (Quat, Quat) {
        (rotation_of(self.above), rotation_of(self.world).conjugate())
    }
}

pub(super) fn numbers<const N: usize>(value: &Value) -> Option<[f32; N]> {
    let numbers: Option<Vec<f32>> = value.as_array()?.iter().map(|number| Some(number.as_f64()? as f32)).collect();
    numbers?.try_into().ok()
}

fn own_matrix(node: &Value) -> Mat4 {
    numbers(&node["matrix"]).map(|columns| Mat4::from_cols_array(&columns)).unwrap_or_else(|| {
        Mat4::from_scale_rotation_translation(
            numbers(&node["scale"]).map_or(Vec3::ONE, Vec3::from_array),
            numbers(&node["rotation"]).map_or(Quat::IDENTITY, |turn| Quat::from_array(turn).normalize()),
            numbers(&node["translation"]).map_or(Vec3::ZERO, Vec3::from_array),
        )
    })
}

/// Finds the node of each bone, and their proportions. `facing` turns the figure to face +Z.
pub(super) fn humanoid(
    json: &Value,
    node_of: impl Fn(Bone) -> Option<usize>,
    facing: Quat,
) -> Result<(PerBone<Option<Node>>, Skeleton)> {
    let missing = Bone::ALL.into_iter().filter(|bone| bone.is_required() && node_of(*bone).is_none());
    let missing: Vec<&str> = missing.map(Bone::name).collect();
    if !missing.is_empty() {
        let error = ErrorKind::InvalidInput.error(format!("the humanoid has no {}", missing.join(", ")));
        return Err(error.hint("map those bones in the program that made it, and export it again"));
    }
    let nodes = items(&json["nodes"]);
    let mut parents = vec![None; nodes.len()];
    for (parent, node) in nodes.iter().enumerate() {
        for child in items(&node["children"]).iter().filter_map(index) {
            *parents.get_mut(child).ok_or_else(|| damaged(format_args!("there is no node {child}")))? = Some(parent);
        }
    }
    let mut found = PerBone::from_fn(|_| None);
    for bone in Bone::ALL {
        let Some(index) = node_of(bone) else { continue };
        let fault = |cause: &str| damaged(format_args!("the node of {} {cause}", bone.name()));
        let own = own_matrix(nodes.get(index).ok_or_else(|| fault("is missing"))?);
        let mut ancestors = std::iter::successors(parents[index], |node| parents[*node]);
        let chain = ancestors.by_ref().take(1000);
        let above = chain.fold(Mat4::IDENTITY, |below, node| own_matrix(&nodes[node]) * below);
        if ancestors.next().is_some() {
            return Err(fault("is its own ancestor"));
        }
        let world = above * own;
        if !world.is_finite() || !world.determinant().is_normal() {
            return Err(fault("has no size"));
        }
        found[bone] = Some(Node { index, above, world });
    }
    let joints = PerBone::from_fn(|bone| found[bone].map(|node| facing * node.world.w_axis.truncate()));
    let skeleton = Skeleton::from_joints(&joints);
    if skeleton.rest[Bone::Hips].y < 0.001 {
        let error = ErrorKind::InvalidInput.error("the humanoid's hips are not above the floor at rest");
        return Err(error.hint("export it standing in a T pose, with its feet at height 0"));
    }
    Ok((found, skeleton))
}
