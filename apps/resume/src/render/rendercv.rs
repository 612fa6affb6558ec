//! RenderCV's input file.

use serde_json::{Value, json};

use super::outline::{Entry, Outline};
use crate::document::{Loose, joined};

/// It refuses any other network.
const NETWORKS: [&str; 9] =
    ["LinkedIn", "GitHub", "GitLab", "Instagram", "ORCID", "ResearchGate", "YouTube", "Telegram", "X"];

fn without_blanks(mut value: Value) -> Value {
    if let Some(members) = value.as_object_mut() {
        members.retain(|_, member| *member != "" && *member != json!([]));
    }
    value
}

fn entry(entry: &Entry) -> Value {
    let summary =
        joined([entry.subtitle.as_str()].into_iter().chain(entry.paragraphs.iter().map(String::as_str)), ". ");
    let (tags, is_period) = (entry.tags.join(", "), !entry.start.is_empty());
    without_blanks(json!({
        "name": if entry.title.is_empty() { "-" } else { &entry.title },
        "date": if is_period { "" } else { &entry.dates },
        "start_date": entry.start,
        "end_date": if !is_period { "" } else if entry.end.is_empty() { "present" } else { &entry.end },
        "summary": summary,
        "highlights": entry.bullets.iter().chain([&tags]).filter(|text| !text.is_empty()).collect::<Vec<_>>(),
    }))
}

pub(super) fn of(resume: &Value) -> Value {
    let (outline, basics) = (Outline::of(resume), &resume["basics"]);
    let mut sections = without_blanks(
        json!({"Summary": if outline.summary.is_empty() { json!([]) } else { json!([outline.summary]) }}),
    );
    for section in &outline.sections {
        let brief = |entry: &Entry| json!({"label": entry.title, "details": entry.aside()});
        sections[section.title] = section.entries.iter().map(if section.is_brief { brief } else { entry }).collect();
    }
    let networks = basics.list("profiles").iter().filter_map(|profile| {
        let named = profile.text("network").to_lowercase().replace("twitter", "x");
        let network = NETWORKS.iter().find(|known| known.eq_ignore_ascii_case(&named))?;
        Some(json!({"network": network, "username": profile.get("username")?}))
    });
    let cv = json!({
        "name": outline.name,
        "headline": outline.label,
        "location": joined(["city", "region"].map(|key| basics["location"].text(key)), ", "),
        "email": basics.text("email"),
        // It refuses a number that has no country code.
        "phone": if basics.text("phone").starts_with('+') { basics.text("phone") } else { "" },
        "website": basics.text("url"),
        "social_networks": networks.collect::<Value>(),
        "sections": sections,
    });
    json!({"cv": without_blanks(cv), "design": {"theme": "classic"}})
}
