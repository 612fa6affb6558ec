//! How a tool is put to the search index.

use serde_json::Value;
use toolyard_search::{Document, spaced};
use toolyard_types::{Health, text};

use super::Hit;

/// Small enough that quality only settles near ties.
const BONUS_FOR_QUALITY: f32 = 0.02;
/// A tool that someone has chosen, and that is nearly as good a match, comes before a starter or an app's.
const BONUS_FOR_A_STARTER: f32 = -0.15;
const MAX_CHOICES: usize = 20;
const MAX_TEXT_BYTES: usize = 16 * 1024;

/// A starter has no owner, and goes by its name where a source goes by its id.
pub(super) fn document(hit: &Hit, owner: Option<&str>) -> Document {
    let (Hit { package, entry }, tool) = (hit, &hit.entry.tool);
    let group = if package.is_installed() { &package.source_id } else { &package.name };
    let mut labels = vec![
        format!("source:{group}"),
        format!("name:{}", package.name),
        format!("tool:{group}::{}", tool.name),
        format!("id:{}", entry.id),
        format!("health:{}", entry.health.as_str()),
        format!("category:{}", package.about.category.as_deref().unwrap_or("utilities").to_lowercase()),
    ];
    labels.extend(owner.map(|owner| format!("owner:{owner}")));
    labels.extend(package.is_public.then(|| "public".into()));
    labels.extend((!package.is_installed()).then(|| "starter".into()));
    let is_an_apps = package.origin.starts_with("app:");
    labels.extend(is_an_apps.then(|| "app".into()));
    labels.extend(package.about.keywords.iter().map(|tag| format!("tag:{}", tag.to_lowercase())));
    let mut parameters = Vec::new();
    describe_parameters(&tool.input_schema, &mut parameters);
    let (name, parameters) = (spaced(&tool.name), text::head(&parameters.join(" "), MAX_TEXT_BYTES));
    let about = [&tool.name, &tool.description, &parameters, &package.name]
        .into_iter()
        .chain(&package.about.keywords)
        .chain(&package.about.description);
    // What it does and what it takes count the same, however long the list of parameters is.
    let passages = [
        text::head(&tool.description, MAX_TEXT_BYTES),
        if parameters.is_empty() { name.clone() } else { format!("{name}: {parameters}") },
    ];
    Document {
        group: group.clone(),
        exact: [&entry.id, &package.name, &tool.name].into_iter().chain(&tool.aliases).cloned().collect(),
        text: about.map(String::as_str).collect::<Vec<_>>().join("\n"),
        passages: passages.into_iter().filter(|passage| !passage.trim().is_empty()).collect(),
        labels,
        bonus: if package.is_installed() && !is_an_apps {
            BONUS_FOR_QUALITY * entry.quality as f32
        } else {
            BONUS_FOR_A_STARTER
        },
        is_demoted: entry.health == Health::Broken,
        payload: serde_json::to_vec(hit).unwrap_or_default(),
    }
}

fn describe_parameters(schema: &Value, words: &mut Vec<String>) {
    let fields = |keyword: &str| schema[keyword].as_object().into_iter().flatten();
    let branches = ["anyOf", "oneOf", "allOf"].into_iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let unnamed =
        branches.chain(schema.get("items")).chain(fields("$defs").chain(fields("definitions")).map(|(_, inner)| inner));
    for (name, inner) in
        fields("properties").map(|(name, inner)| (Some(name), inner)).chain(unnamed.map(|inner| (None, inner)))
    {
        let choices = inner["enum"].as_array().into_iter().flatten().filter_map(Value::as_str).take(MAX_CHOICES);
        words.extend(name.map(|name| spaced(name)));
        words.extend(inner["description"].as_str().into_iter().chain(choices).map(str::to_owned));
        describe_parameters(inner, words);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn parameters_are_found_in_branches_lists_and_definitions() {
        let schema = json!({
            "properties": {"shipId": {"anyOf": [{"description": "zeppelin"}, {"items": {"enum": ["red"]}}]}},
            "$defs": {"Pet": {"properties": {"tusk": {}}}},
        });
        let mut words = Vec::new();
        super::describe_parameters(&schema, &mut words);
        assert_eq!(words, ["ship Id", "zeppelin", "red", "tusk"]);
    }
}
