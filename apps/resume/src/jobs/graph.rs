//! Matches as a tree: each job hangs from the better match that is most like it, or else from the resume.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::matching::Match;
use super::salary::Scale;

/// So many of the best hang from the resume, whatever they are like.
const BRANCHES: usize = 6;
/// Ties go to a parent with few children, so that copies of one posting do not make one huge fan.
const CROWDING: f32 = 0.02;

fn parents(matches: &[Match]) -> Vec<Option<usize>> {
    let (mut having, mut sizes, mut children) =
        (HashMap::<String, Vec<usize>>::new(), Vec::new(), vec![0.0; matches.len()]);
    let parent_of = |(at, Match { posting, .. }): (usize, &Match)| {
        let mut features = toolyard_search::words_of(&posting.title);
        features.extend(posting.skills.iter().cloned());
        features.sort_unstable();
        features.dedup();
        sizes.push(features.len() as f32);
        let mut shared = vec![0.0_f32; at];
        for feature in features {
            let others = having.entry(feature).or_default();
            others.iter().for_each(|other| shared[*other] += 1.0);
            others.push(at);
        }
        let likeness =
            |other: usize| shared[other] / (sizes[other] + sizes[at] - shared[other]) - CROWDING * children[other];
        let related = (0..at).rev().filter(|other| at >= BRANCHES && shared[*other] > 0.0);
        let parent = related.max_by(|left, right| likeness(*left).total_cmp(&likeness(*right)))?;
        children[parent] += 1.0;
        Some(parent)
    };
    matches.iter().enumerate().map(parent_of).collect()
}

/// A parent comes before its children. `heat` is from 0 to 1, and pay past the 95th percentile has 1.
pub(crate) fn of(matches: &[Match]) -> Value {
    let scale = Scale::of(matches.iter().filter_map(|found| found.posting.pay.as_ref()));
    let (least, cap) = (scale.percentile(0).unwrap_or(0), scale.percentile(95).unwrap_or(0));
    let node = |(Match { posting, reasons, gaps, .. }, parent): (&Match, Option<usize>)| {
        let amount = posting.pay.as_ref().and_then(|pay| scale.amount(pay));
        json!({
            "id": posting.id,
            "parent": parent,
            "title": posting.title,
            "about": posting.about(),
            "isRemote": posting.remote == "Full",
            "heat": amount.map(|amount| (amount.min(cap) - least) as f64 / (cap - least).max(1) as f64),
            "reasons": reasons,
            "gaps": gaps,
        })
    };
    let nodes: Value = matches.iter().zip(parents(matches)).map(node).collect();
    json!({"nodes": nodes, "least": least, "cap": cap, "currency": scale.currency})
}
