//! The graph. Repositories stand on a ring by name, so none moves when a score does.

use std::f64::consts::TAU;

use crate::report::{Bond, Report};

const MAX_EDGES: usize = 120;
/// Between neighbours on the ring.
const SPACING: f64 = 34.0;
const LABEL_ROOM: f64 = 170.0;

pub(crate) struct Graph<'a> {
    pub view_box: String,
    pub nodes: Vec<Node<'a>>,
    /// The weakest first, so that the strongest lie on top.
    pub edges: Vec<Edge<'a>>,
}

pub(crate) struct Node<'a> {
    pub name: &'a str,
    pub at: (i32, i32),
    pub radius: i32,
    pub label_at: (i32, i32),
    /// On a crowded ring, labels point away from the centre.
    pub turn: i32,
    pub anchor: &'static str,
}

pub(crate) struct Edge<'a> {
    pub bond: &'a Bond<'a>,
    pub from: (i32, i32),
    pub to: (i32, i32),
    pub width: i32,
}

pub(crate) fn lay_out<'a>(report: &'a Report, bonds: &'a [Bond<'a>]) -> Graph<'a> {
    let count = report.repositories.len() as f64;
    let (ring, is_crowded) = ((count * SPACING / TAU).max(130.0), count > 12.0);
    let largest = report.repositories.iter().map(|it| it.lines).max().unwrap_or(0).max(1) as f64;
    let mut nodes = Vec::new();
    for (place, repository) in report.repositories.iter().enumerate() {
        let angle = TAU * (place as f64 / count - 0.5);
        let at = |distance: f64| ((angle.cos() * distance).round() as i32, (angle.sin() * distance).round() as i32);
        let is_left = at(ring).0 < 0;
        nodes.push(Node {
            name: &repository.name,
            at: at(ring),
            radius: (5.0 + 9.0 * (repository.lines as f64 / largest).sqrt()) as i32,
            label_at: at(ring + 24.0),
            turn: if is_crowded { angle.to_degrees() as i32 + if is_left { 180 } else { 0 } } else { 0 },
            anchor: if is_left {
                "end"
            } else if at(ring).0 > 0 || is_crowded {
                "start"
            } else {
                "middle"
            },
        });
    }
    let at = |name: &str| nodes.iter().find(|node| node.name == name).map_or((0, 0), |node| node.at);
    let edge = |bond: &'a Bond<'a>| Edge {
        bond,
        from: at(bond.source),
        to: at(bond.target),
        width: 1 + (bond.score() * 12.0) as i32,
    };
    let edges = bonds.iter().take(MAX_EDGES).rev().map(edge).collect();
    let highest = nodes.iter().map(|node| node.at.1.abs()).max().unwrap_or(0);
    let (width, height) = ((ring + LABEL_ROOM) as i32, highest + if is_crowded { LABEL_ROOM as i32 } else { 44 });
    Graph { view_box: format!("-{width} -{height} {} {}", 2 * width, 2 * height), nodes, edges }
}
