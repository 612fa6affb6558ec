//! A* with a budget.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::HashMap;

use super::Map;
use crate::{Facing, Point};

impl Map {
    /// The steps to within `reach` of a goal, the last one first. Where `budget` tiles show no way, they lead as near
    /// as those get. Roads are preferred, and water avoided.
    pub(crate) fn path(&mut self, from: Point, goal: Point, reach: i32, budget: usize) -> Vec<Point> {
        let mut reached: HashMap<Point, (i32, Point)> = [(from, (0, from))].into_iter().collect();
        let (mut open, mut nearest) = (BinaryHeap::from([Reverse((0, from))]), from);
        while let Some(Reverse((_, at))) = open.pop().filter(|_| reached.len() < budget) {
            if at.distance(goal) <= reach {
                nearest = at;
                break;
            }
            nearest = std::cmp::min_by_key(nearest, at, |it| it.steps_to(goal));
            for next in Facing::ALL.map(|way| at + way.step()) {
                let tile = self.tile(next);
                let effort = if tile.ground.is_paved() { 2 } else { 3 + 5 * i32::from(tile.ground.is_water()) };
                let cost = reached[&at].0 + effort;
                if tile.is_open() && reached.get(&next).is_none_or(|(known, _)| cost < *known) {
                    reached.insert(next, (cost, at));
                    open.push(Reverse((cost + 3 * next.steps_to(goal), next)));
                }
            }
        }
        std::iter::successors(Some(nearest), |at| Some(reached[at].1)).take_while(|at| *at != from).collect()
    }
}
